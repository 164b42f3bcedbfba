"""Questions that are only tried out."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.results import Pilot, PilotQuestion
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.core.decisions.footage import keep_footage
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.release.publishing import rows
from sonoforge.tasks.video.candidates import open_ledger
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.secret import PRIVATE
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


def trial_ledger(project: Project, works: Sequence[SourceWork]) -> Ledger:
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


def pilot_report(project: Project, category: str, ledger: Ledger) -> Pilot:
    candidates = {each.question_id: each for each in ledger.candidates}
    entries = rows.trail(ledger.candidates, ()).candidates
    questions = tuple(
        PilotQuestion(
            **dict(entry),
            uri=candidates[entry.question_id].source.uri,
            options=candidates[entry.question_id].wording.options if entry.revision else (),
            clip=candidates[entry.question_id].clip_path,
        )
        for entry in sorted(entries, key=lambda entry: (entry.source_id, entry.start_s, entry.format))
    )
    listed = sum(row.category == category for row in project.sources)
    return Pilot(category=category, tried=len(ledger.log.sources), listed=listed, questions=questions)
