"""Questions that are only tried out."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.results import BuildResult, Pilot, PilotQuestion
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.core.decisions.footage import keep_footage
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.release.publishing import rows
from sonoforge.tasks.release.publishing.call_rates import learn_rates
from sonoforge.tasks.release.publishing.ending import result_of
from sonoforge.tasks.video.build import VideoBuild
from sonoforge.tasks.video.candidates import open_ledger
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.secret import PRIVATE, load_secret
from sonoforge.warehouse.store import Store

PILOT_SOURCES = 3


@dataclass(frozen=True, kw_only=True)
class _Aside(Project):
    """A project that was read already, with another folder for what would be written beside its settings."""

    real: Project

    @property
    def store(self) -> Store:
        return self.real.store

    def locate(self, path: str) -> Path:
        return self.real.locate(path)


class TrialBuild(VideoBuild):
    """A build that assigns no split."""

    def open_ledger(self, works: list[SourceWork]) -> Ledger:
        return _trial_ledger(self.project, works)


class PilotBuild(TrialBuild):
    """Takes the first few sources of one category. It stores what it makes, for the build that follows."""

    def __init__(self, kit: Toolkit, category: str) -> None:
        super().__init__(kit)
        self.category = category
        own = [pair for pair in self.works.items() if pair[1].row.category == category]
        self.works = dict(own[:PILOT_SOURCES])
        # The ids that it shows are keyed, and must be those of the build that follows.
        load_secret(self.project.root)

    def result(self) -> BuildResult:
        learn_rates(self.kit, self.ledger, is_sample=True)
        pilot = _pilot_report(self.project, self.category, self.ledger)
        return result_of(self).model_copy(update={"pilot": pilot})


def _trial_ledger(project: Project, works: Sequence[SourceWork]) -> Ledger:
    """Leaves splits.csv alone: a split is for good, and is chosen with all the videos in view."""
    with TemporaryDirectory(prefix="sonoforge-") as scratch:
        with suppress(FileNotFoundError):
            shutil.copyfile(project.root / "splits.csv", Path(scratch) / "splits.csv")
        for name in ("reviews", PRIVATE):
            with suppress(FileNotFoundError):
                shutil.copytree(project.root / name, Path(scratch) / name)
        (Path(scratch) / "releases").symlink_to(project.root / "releases", target_is_directory=True)
        keep_footage(project, Path(scratch))
        aside = _Aside(Path(scratch), real=project)
        for name in ("settings", "categories", "vocabulary", "question_types", "sources"):
            vars(aside)[name] = getattr(project, name)
        return open_ledger(aside, works)


def pilot_rows(project: Project, category: str) -> list[SourceRow]:
    if category not in project.categories:
        raise InputError(
            f'Category "{category}" is not defined. {did_you_mean(category, project.categories)}'
        )
    listed = [row for row in project.sources if row.category == category]
    if not listed:
        raise InputError(
            f'Category "{category}" has no source. Run `sonoforge add FILE_OR_URL --category {category}`.'
        )
    return listed[:PILOT_SOURCES]


def _pilot_report(project: Project, category: str, ledger: Ledger) -> Pilot:
    candidates = {each.question_id: each for each in ledger.candidates}
    entries = rows.trail(ledger.candidates, ()).candidates
    questions = tuple(
        PilotQuestion(
            **dict(entry),
            uri=candidates[entry.question_id].source.uri,
            options=candidates[entry.question_id].wording.options if entry.revision else (),
            clip=candidates[entry.question_id].clip.path,
        )
        for entry in sorted(entries, key=lambda entry: (entry.source_id, entry.start_s, entry.format))
    )
    listed = sum(row.category == category for row in project.sources)
    return Pilot(category=category, tried=len(ledger.log.sources), listed=listed, questions=questions)
