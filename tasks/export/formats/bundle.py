"""What every format is written from, with all that a blind test set must not hold taken out in one place."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from sonoforge.schemas.kinds import Kind, Medium
from sonoforge.schemas.questions import mean_chance
from sonoforge.schemas.release import Contents
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import Log, QuestionEntry
from sonoforge.schemas.turns import TurnStage
from sonoforge.warehouse.clips import clip_name
from sonoforge.warehouse.parquet import table
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import Release

# These name what may be shown, so that a column that is added later is hidden until someone decides.
_BLIND = ("question_id", "split", "format", "question_type", "category", "question", "options", "file_name")
_WHEREABOUTS = ("video_id", "source_uri", "start_s", "end_s", "roi", "masks")


class EvalCode(Protocol):
    """How `eval` asks and scores, for the formats that do so too."""

    def prompts(self, question: QuestionEntry, with_key: bool) -> dict[str, list[dict[str, str]]]: ...

    def code(self) -> str: ...


@dataclass(frozen=True)
class Bundle:
    project: Project
    release: Release
    public: Contents
    """The release as it may leave the project. Formats take names, texts and ids from nowhere else."""
    questions: Sequence[QuestionEntry]
    """With their keys, whatever is hidden. Formats write `table`."""
    clips: Mapping[str, Path]
    """Those that go into the export, by their name there."""
    hide_answers: bool
    hide_sources: bool
    """Narration and labels say the answers, so a source is named only if clips have to be remade from it."""
    eval_code: EvalCode

    @property
    def title(self) -> str:
        return f"{self.release.manifest.settings.get('name') or 'sonoforge benchmark'} {self.release.name}"

    @property
    def slug(self) -> str:
        """The title as an identifier."""
        name = re.sub(r"[^a-z0-9]+", "_", self.title.lower()).strip("_")
        return name if name[0].isalpha() and name != self.release.name else f"benchmark_{name}"

    @property
    def splits(self) -> list[str]:
        return sorted({question.split for question in self.questions})

    @property
    def kind(self) -> Kind:
        return self.release.manifest.kind

    @property
    def is_from_transcripts(self) -> bool:
        return all(is_transcript(question.source_uri) for question in self.questions)

    @property
    def medium(self) -> Medium:
        return self.kind.medium

    @property
    def option_counts(self) -> list[int]:
        """The numbers of options that its multiple-choice questions have."""
        return sorted({len(question.options) for question in self.questions} - {0})

    @property
    def chance(self) -> float | None:
        return mean_chance(question.options for question in self.questions)

    @property
    def log(self) -> Log:
        return self.public.log

    @property
    def collections(self) -> list[str]:
        used = {question.source_id for question in self.questions}
        return sorted({each.title for each in self.log.sources if each.title and each.source_id in used})

    def table(self, split: str, beside_files: bool = False) -> Any:
        """In the order of the ids, or of cases and turns. `file_name` is where the clip is, or will be."""
        folder = "" if beside_files else f"{split_folder(split)}/"
        own = sorted((question for question in self.questions if question.split == split), key=_place)
        whole = table(QuestionEntry, [_moved(question, folder) for question in own])
        if not self.hide_answers:
            return whole
        return whole.select([*_BLIND, *(() if self.hide_sources else _WHEREABOUTS)])


@dataclass(frozen=True)
class ExportFormat:
    write: Callable[[Bundle, Path], str]
    """Writes the format's own files, and gives the Markdown that says how to use them."""
    front_matter: Callable[[Bundle], dict[str, Any]] | None = None
    needs_sources: bool = False
    """The layout names each source, even in a blind test set."""
    objection: Callable[[Kind], str | None] | None = None
    """Says why it cannot hold a kind of release, and what to do instead. It gives None for one that fits."""


def split_folder(split: str) -> str:
    return f"data/{split}"


def file_name(question: QuestionEntry) -> str:
    """The same in every format."""
    return f"{split_folder(question.split)}/{clip_name(question)}"


def picture_names(question: QuestionEntry) -> dict[str, str]:
    """Each picture's name in the release, by its name in an export."""
    names = filter(None, (question.file_name, *(question.turn.pictures if question.turn else ())))
    return {f"{split_folder(question.split)}/{PurePosixPath(name).name}": name for name in names}


def _place(question: QuestionEntry) -> tuple[str, int, int]:
    if turn := question.turn:
        return turn.case_id, list(TurnStage).index(turn.stage), turn.round
    return question.question_id, 0, 0


def _moved(question: QuestionEntry, folder: str) -> QuestionEntry:
    if turn := question.turn:
        pictures = tuple(folder + PurePosixPath(name).name for name in turn.pictures)
        turn = turn.model_copy(update={"pictures": pictures})
    return question.model_copy(update={"file_name": folder + clip_name(question), "turn": turn})
