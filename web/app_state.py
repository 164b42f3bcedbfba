"""What the pages read: the project's newest state, loaded again only when it has changed."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Remark
from sonoforge.tasks.core.decisions.footage import Lookup, find_footage
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.review.deciding import with_reviews
from sonoforge.tasks.review.exam import Paper
from sonoforge.tasks.review.intake import Command, Intake, awaiting, read_intake
from sonoforge.tasks.review.originals import Originals
from sonoforge.tasks.review.previews import Previews
from sonoforge.tasks.review.review_status import ReviewStatus
from sonoforge.tasks.review.spot_check import Orders, drawing_orders
from sonoforge.tasks.review.verdicts import Verdicts
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import list_releases
from sonoforge.warehouse.reviews import reviews_stamp
from sonoforge.warehouse.snapshot import Snapshot, snapshot_stamp, take_snapshot
from sonoforge.web.rendering import compile_templates
from sonoforge.web.sentences import shown_as

T = TypeVar("T")


class AppState:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root = root
        self.previews = Previews(self.project, scratch)
        self.kind = self.previews.project.kind
        self.storing = threading.Lock()
        """Held from the look at a question until the decision on it is stored."""
        self._held: dict[str, tuple[object, Any]] = {}
        self._loading = threading.RLock()

    @property
    def project(self) -> Project:
        """As its files are now."""
        return Project.open(self.root)

    @property
    def snapshot(self) -> Snapshot:
        return self._from_trails("snapshot", None, take_snapshot)

    @property
    def review_status(self) -> ReviewStatus:
        snapshot = self.snapshot
        stamp = snapshot, reviews_stamp(self.root)
        _, earlier = self._held.get("review_status", (None, None))
        return self._kept(
            "review_status", stamp, lambda: ReviewStatus.of(snapshot, self._decisions(), earlier)
        )

    @property
    def command(self) -> Command:
        """That which takes decisions in. A build never opens imported questions."""
        return "build" if self.snapshot.origin == "build" else "repair"

    @property
    def intake(self) -> Intake:
        return read_intake(self.previews.project.store, self.command)

    @property
    def verdicts(self) -> Verdicts:
        review_status, intake = self.review_status, self.intake

        def load() -> Verdicts:
            remarks: list[Remark] = [*review_status.decisions.reviews, *review_status.decisions.marks]
            return Verdicts.of(review_status, awaiting(self.previews.project, intake, remarks), shown_as())

        return self._kept("verdicts", (review_status, intake), load)

    @property
    def paper(self) -> Paper | None:
        if not (releases := list_releases(self.root)):
            return None
        paper = Paper(releases[-1], self.project.settings.seed)
        return self._kept("paper", (paper.release, paper.seed), lambda: paper)

    @property
    def spot_orders(self) -> Orders:
        snapshot, seed = self.snapshot, self.project.settings.seed
        return self._kept("orders", (snapshot, seed), lambda: drawing_orders(snapshot, seed))

    @property
    def originals(self) -> Originals:
        snapshot = self.snapshot
        return self._kept("originals", snapshot, lambda: Originals(snapshot))

    def history(self, question_id: str) -> History:
        """For a later turn of a chest case, that of its opening question."""
        review_status = self.review_status
        if (later := review_status.snapshot.later_turn(question_id)) and later.turn:
            question_id = later.turn.case_id
        if (candidate := review_status.snapshot.candidate(question_id)) is None:
            raise HTTPException(
                404, "The newest build has no such question. `sonoforge why` finds older ones."
            )
        return with_reviews(review_status.snapshot.history(candidate), review_status.decisions)

    def warm_up(self) -> None:
        """So that the first visitor need not wait."""
        compile_templates()
        _ = self.verdicts.counts("status"), self.spot_orders, self.snapshot.sources
        _ = self.snapshot.other_words
        if paper := self.paper:
            paper.questions(1)

    def _decisions(self) -> Decisions:
        def find(_: Project, needy: Sequence[Remark]) -> Lookup:
            return self._from_trails("footage", needy, lambda project: find_footage(project, needy))

        return load_decisions(self.project, find=find)

    def _from_trails(self, name: str, inputs: object, load: Callable[[Project], T]) -> T:
        project = self.previews.project
        stamp = snapshot_stamp(project)
        try:
            return self._kept(name, (stamp, inputs), lambda: load(project))
        except (SonoforgeError, OSError):
            if snapshot_stamp(project) == stamp:
                raise
            return self._from_trails(name, inputs, load)  # A build replaced the files while they were read.

    def _kept(self, name: str, stamp: object, load: Callable[[], T]) -> T:
        with self._loading:
            if name not in self._held or self._held[name][0] != stamp:
                self._held[name] = stamp, load()
            value: T = self._held[name][1]
            return value


def _app_state(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


WithState = Annotated[AppState, Depends(_app_state)]
