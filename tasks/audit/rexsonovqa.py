"""The ReXSonoVQA folder as it is published: segments, their event logs and their questions."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import AliasChoices, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.gate import GateItem
from sonoforge.schemas.media import Rect
from sonoforge.schemas.record import Record
from sonoforge.tasks.audit.inline import split_options
from sonoforge.tasks.audit.records import Benchmark, UnusableRowError
from sonoforge.tasks.core.addresses import canonical_url
from sonoforge.warehouse.reading.json_files import json_values

METADATA = "video_metadata_new.json"
QUESTIONS = "benchmark_questions"
EVENTS = "gt_all"

Format = Literal["mcq", "free"]
FORMATS: tuple[Format, ...] = ("mcq", "free")
Shape = TypeVar("Shape")


class ProportionalRoi(Record):
    x_prop: float
    y_prop: float
    w_prop: float
    h_prop: float


class PixelRoi(Record):
    x: int
    y: int
    w: int
    h: int


class PublishedSegment(Record):
    """An entry of the metadata file. Fields beyond these, such as alignment scores, are kept as extras."""

    model_config = ConfigDict(extra="allow")

    youtube_url: str
    start_time: float = Field(validation_alias=AliasChoices("start_time", "time_offset"))
    """On the video's timeline. It can be slightly negative."""
    end_time: float | None = None
    roi: ProportionalRoi | PixelRoi | None = None

    @model_validator(mode="after")
    def _roi_fits(self) -> Self:
        try:
            _ = self.rect
        except ValidationError:
            raise ValueError("its roi does not lie inside the frame") from None
        return self

    @property
    def rect(self) -> Rect | None:
        """None also for an ROI in pixels, which can't be converted without the video."""
        if not isinstance(roi := self.roi, ProportionalRoi):
            return None
        return Rect(x=roi.x_prop, y=roi.y_prop, w=roi.w_prop, h=roi.h_prop)


class PublishedEvent(Record):
    """Times are relative to the segment's start."""

    model_config = ConfigDict(extra="allow")

    start: float
    end: float
    action: str
    interpretation: str


class PublishedQuestion(Record):
    """Dumps to the object that was read. Times are relative to the segment's start."""

    model_config = ConfigDict(extra="allow")

    question: str
    answer: str
    groundtruth: str
    time_start: float
    time_end: float
    keep: bool = True
    question_type: str
    masks: tuple[Rect, ...] = Field(default=(), exclude_if=lambda masks: not masks)
    """Our addition to the layout."""


class RexQuestion(Record):
    question_id: str
    """SEGMENT/FORMAT/N, where N counts from 1 in the file."""
    format: Format
    stem: str
    options: tuple[str, ...]
    answer_index: int | None
    answer: str
    """The right option's text, or the reference answer."""
    published: PublishedQuestion


class RexSegment(Record):
    name: str
    """As the question files spell it."""
    metadata_key: str
    events_file: str | None
    published: PublishedSegment
    events: tuple[PublishedEvent, ...]
    questions: tuple[RexQuestion, ...]


def is_rexsonovqa(folder: Path) -> bool:
    return (folder / METADATA).is_file() or (folder / QUESTIONS).is_dir()


def read_rexsonovqa(folder: Path) -> tuple[RexSegment, ...]:
    metadata = read_published(folder / METADATA, dict[str, PublishedSegment])
    keys = _by_segment(METADATA, metadata)
    logs = _files(folder / EVENTS, keys)
    files = {format: _files(folder / QUESTIONS / format, keys) for format in FORMATS}
    segments = []
    for plain, key in keys.items():
        own = {format: paths[plain] for format, paths in files.items() if plain in paths}
        name = next((path.stem for path in own.values()), key)
        log = logs.get(plain)
        segments.append(
            RexSegment(
                name=name,
                metadata_key=key,
                events_file=log.name if log else None,
                published=metadata[key],
                events=read_published(log, tuple[PublishedEvent, ...]) if log else (),
                questions=tuple(
                    _question(path, f"{name}/{format}/{number}", format, published)
                    for format, path in own.items()
                    for number, published in enumerate(read_published(path, list[PublishedQuestion]), 1)
                ),
            )
        )
    return tuple(segments)


def kept_multiple_choice(folder: Path) -> Benchmark:
    segments = read_rexsonovqa(folder)
    items = tuple(
        GateItem(
            question_id=question.question_id,
            question=question.stem,
            options=question.options,
            answer_index=question.answer_index,
            question_type=question.published.question_type,
            group=canonical_url(segment.published.youtube_url),
            duration_s=max(question.published.time_end - question.published.time_start, 0),
        )
        for segment in segments
        for question in segment.questions
        if question.published.keep and question.answer_index is not None
    )
    if not items:
        raise InputError(f"{folder / QUESTIONS / 'mcq'} holds no kept question. Download the folder again.")
    kept = [question.published.keep for segment in segments for question in segment.questions]
    videos = len({item.group for item in items})
    notes = (
        f"Read {len(items)} kept multiple-choice questions of ReXSonoVQA, grouped by their {videos} videos.",
        f"Left out {sum(kept) - len(items)} of free response and {kept.count(False)} with keep: false.",
    )
    return Benchmark(items=items, notes=notes)


def _question(path: Path, question_id: str, format: Format, published: PublishedQuestion) -> RexQuestion:
    stem = re.sub(r"^\s*\[(MCQ|FREE)\]\s*", "", published.question)
    options: list[str] = []
    index = None
    if format == "mcq":
        place = f"{path} question {question_id.rpartition('/')[2]}"
        try:
            stem, options = split_options(stem)
        except UnusableRowError as error:
            raise InputError(f"{place} has {error}. Correct it.") from error
        letters = [chr(ord("A") + slot) for slot in range(len(options))]
        if published.answer.strip().upper() not in letters:
            raise InputError(
                f'{place}: the answer "{published.answer}" is not the letter of one of its '
                f"{len(options)} options. Correct it."
            )
        index = letters.index(published.answer.strip().upper())
    return RexQuestion(
        question_id=question_id,
        format=format,
        stem=stem,
        options=tuple(options),
        answer_index=index,
        answer=published.answer if index is None else options[index],
        published=published,
    )


def _files(folder: Path, segments: Iterable[str]) -> dict[str, Path]:
    # Archives made on a Mac add a hidden twin of every file.
    paths = {path.stem: path for path in sorted(folder.glob("[!.]*.json"))}
    found = {plain: paths[name] for plain, name in _by_segment(str(folder), paths).items()}
    if strays := sorted(found.keys() - set(segments)):
        raise InputError(
            f"{found[strays[0]]} belongs to no segment in {METADATA}. Add its entry, or remove the file."
        )
    return found


def _by_segment(place: str, names: Iterable[str]) -> dict[str, str]:
    """Each name by its plain form, since the folders differ by stray spaces, a prefix and a suffix."""
    found: dict[str, str] = {}
    for name in names:
        plain = "".join(name.split()).removeprefix("gt_").removesuffix("_CC")
        if found.setdefault(plain, name) != name:
            raise InputError(f'{place}: "{found[plain]}" and "{name}" name the same segment. Rename one.')
    return found


def read_published(path: Path, shape: type[Shape]) -> Shape:
    values = [value for _, value in json_values(path)]
    try:
        return TypeAdapter(shape).validate_python(values[0] if len(values) == 1 else values or None)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(f"item {part + 1}" if isinstance(part, int) else part for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{path} {where}: {cause}. Restore the file as it was published.") from error
