"""What the pages read: the project's newest state, loaded again only when it has changed."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Request

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.names import name_key
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Decision, id_of
from sonoforge.schemas.tables import CandidateEntry, SourceEntry
from sonoforge.tasks.core.decisions.footage import FootageLookup, find_footage
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.review.applied import AppliedDecisions, Command, awaiting, read_applied
from sonoforge.tasks.review.deciding import with_reviews
from sonoforge.tasks.review.exam import ExamQuestions
from sonoforge.tasks.review.previews import Originals, Previews
from sonoforge.tasks.review.review_status import ReviewStatus, find_reviewed
from sonoforge.tasks.review.spot_check import Orders, drawing_orders
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import list_releases
from sonoforge.warehouse.reviews import reviews_stamp
from sonoforge.warehouse.snapshot import Snapshot, snapshot_stamp, take_snapshot
from sonoforge.web.rendering import compile_templates
from sonoforge.web.sentences import shown_as

T = TypeVar("T")


@dataclass(frozen=True)
class JustMade:
    """The decision that a person has just made or undone, which the next page names and offers to reverse."""

    decision: Decision
    decision_id: str
    is_undo: bool
    question: CandidateEntry


class AppState:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root = root
        self.previews = Previews(self.project, scratch)
        self.kind = self.previews.project.kind
        self.storing = threading.Lock()
        """Held from when a question is read until the decision on it is stored."""
        self._cache: dict[str, tuple[object, Any]] = {}
        self._loading = threading.RLock()

    @property
    def project(self) -> Project:
        """The project, as its files are now."""
        return Project.open(self.root)

    @property
    def snapshot(self) -> Snapshot:
        return self._from_builds("snapshot", None, take_snapshot)

    @property
    def review_status(self) -> ReviewStatus:
        snapshot, applied = self.snapshot, self.applied

        def load() -> ReviewStatus:
            decisions = load_decisions(self.project, find=self._find_footage)
            _, earlier = self._cache.get("review_status", (None, None))
            unapplied = awaiting(self.previews.project, applied, decisions.all)
            reviewed = find_reviewed(snapshot, decisions, earlier)
            return ReviewStatus(snapshot, decisions, unapplied, shown_as(), reviewed)

        return self._cached("review_status", (snapshot, reviews_stamp(self.root), applied), load)

    @property
    def decisions(self) -> Decisions:
        return self.review_status.decisions

    @property
    def command(self) -> Command:
        """The command that applies decisions. A build never opens imported questions."""
        return "build" if self.snapshot.origin == "build" else "repair"

    @property
    def applied(self) -> AppliedDecisions:
        return read_applied(self.previews.project.store, self.command)

    @property
    def exam_questions(self) -> ExamQuestions | None:
        if not (releases := list_releases(self.root)):
            return None
        newest, seed = releases[-1], self.project.settings.seed
        return self._cached("exam_questions", (newest, seed), lambda: ExamQuestions(newest, seed))

    @property
    def spot_orders(self) -> Orders:
        snapshot, seed = self.snapshot, self.project.settings.seed
        return self._cached("orders", (snapshot, seed), lambda: drawing_orders(snapshot, seed))

    @property
    def originals(self) -> Originals:
        snapshot = self.snapshot
        return self._cached("originals", snapshot, lambda: Originals(snapshot))

    def history(self, question_id: str) -> History:
        """For a later turn of a case, it is the history of the opening question."""
        status = self.review_status
        if (later := status.snapshot.later_turn(question_id)) and later.turn:
            question_id = later.turn.case_id
        if (candidate := status.snapshot.candidate(question_id)) is None:
            raise HTTPException(
                404, "The newest build has no such question. `sonoforge why` finds older ones."
            )
        return with_reviews(status.snapshot.history(candidate), status.decisions)

    def source(self, source_id: str) -> SourceEntry:
        if source := self.snapshot.sources.get(source_id):
            return source
        raise HTTPException(404, "The newest build has no such source.")

    def just_made(self, reviewer: str, decisions: Sequence[Decision], done: str) -> JustMade | None:
        """None unless `done` names this person's last one, since Back also brings up older addresses."""
        if not done:
            return None
        name = name_key(reviewer)
        last = next((each for each in reversed(decisions) if name_key(each.reviewer) == name), None)
        if last is None or id_of(last) != done or any(each.undoes == done for each in decisions):
            return None
        decision = next((each for each in decisions if id_of(each) == (last.undoes or done)), None)
        if decision is None or (question := self.snapshot.candidate(last.question_id)) is None:
            return None
        return JustMade(decision, id_of(decision), bool(last.undoes), self.review_status.now(question))

    def warm_up(self) -> None:
        """Loads what the pages need, so that the first visitor need not wait."""
        compile_templates()
        _ = self.review_status.counts("status"), self.spot_orders, self.snapshot.sources
        _ = self.snapshot.other_words
        if questions := self.exam_questions:
            questions.sample(1)

    def _find_footage(self, _: Project, lacking: Sequence[Decision]) -> FootageLookup:
        return self._from_builds("footage", lacking, lambda project: find_footage(project, lacking))

    def _from_builds(self, name: str, inputs: object, load: Callable[[Project], T]) -> T:
        project = self.previews.project
        stamp = snapshot_stamp(project)
        try:
            return self._cached(name, (stamp, inputs), lambda: load(project))
        except (SonoforgeError, OSError):
            if snapshot_stamp(project) == stamp:
                raise
            return self._from_builds(name, inputs, load)  # A build replaced the files while they were read.

    def _cached(self, name: str, stamp: object, load: Callable[[], T]) -> T:
        with self._loading:
            if name not in self._cache or self._cache[name][0] != stamp:
                self._cache[name] = stamp, load()
            value: T = self._cache[name][1]
            return value


def app_of(request: Request) -> AppState:
    app: AppState = request.app.state.app
    return app


App = Annotated[AppState, Depends(app_of)]
