"""Which decisions the last finished build has taken in, and why a later one published nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.record import Record
from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.reviews import Remark, Review
from sonoforge.tasks.core.decisions.precedence import live
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import list_releases
from sonoforge.warehouse.reviews import read_reviews, read_spot_marks
from sonoforge.warehouse.store import Store

Command = Literal["build", "repair"]
_KIND = "intake"


class Setback(Record):
    """A build that should have published, and did not."""

    at: datetime
    message: str


class Intake(Record):
    """Of the builds, or of the repairs."""

    remarks: tuple[str, ...] | None = None
    """The ids of the decisions and wrong marks that held when the last one to finish began."""
    latest_release: str | None = None
    """When that one had ended."""
    setback: Setback | None = None


def id_of(remark: Remark) -> str:
    return remark.review_id if isinstance(remark, Review) else remark.mark_id


def read_intake(store: Store, command: Command) -> Intake:
    return store.get(_KIND, command, Intake) or Intake()


class IntakeRecorder:
    def __init__(self, project: Project, command: Command) -> None:
        self._store, self._command = project.store, command
        self._before = read_intake(project.store, command)
        self.remarks: Sequence[Remark] = ()

    def ended_with(self, result: BuildResult) -> None:
        if result.awaiting:
            self.set_back("It waits for a model's answers to its batch files.")
            return
        is_empty = result.latest_release and not result.funnel.kept
        taken = Intake(remarks=tuple(map(id_of, self.remarks)), latest_release=result.latest_release)
        self._record(taken, f"It kept no question, so {result.latest_release} stays." if is_empty else None)

    def set_back(self, problem: str) -> None:
        self._record(self._before, problem)

    def _record(self, intake: Intake, problem: str | None) -> None:
        setback = Setback(at=datetime.now(UTC), message=problem) if problem else None
        if (intake := intake.model_copy(update={"setback": setback})) != self._before:
            self._store.put(_KIND, self._command, intake)


@contextmanager
def recording_intake(project: Project, command: Command) -> Iterator[IntakeRecorder]:
    """Goes around a whole build or repair, and records an error that ends it. The caller holds the lock."""
    for release in list_releases(project.root)[-1:]:
        _ = release.manifest  # Refuses a newer program's release, before anything is written.
    recorder = IntakeRecorder(project, command)
    try:
        recorder.remarks = live([*read_reviews(project.root), *read_spot_marks(project.root)])
        yield recorder
    except Exception as error:
        is_explained = isinstance(error, SonoforgeError | OSError)
        # On a full disk, the build's own error is the one to tell.
        with suppress(OSError):
            recorder.set_back(
                str(error) if is_explained else f"It met a fault in sonoforge ({type(error).__name__})."
            )
        raise


def awaiting(project: Project, intake: Intake, remarks: Sequence[Remark]) -> frozenset[str]:
    """The ids of the decisions and wrong marks that were made or undone since the last finished build."""
    taken, releases = set(intake.remarks or ()), list_releases(project.root)
    if releases and (intake.remarks is None or intake.latest_release != releases[-1].name):
        # The release was built on another machine, or by a program that kept no such record.
        ended = releases[-1].manifest.created_at + timedelta(seconds=1)  # It is cut to whole seconds.
        taken |= set(map(id_of, live([each for each in remarks if each.created_at < ended])))
    return frozenset(taken ^ set(map(id_of, live(remarks))))
