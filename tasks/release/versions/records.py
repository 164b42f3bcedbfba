"""One release's records, by question and by source."""

import math
from collections.abc import Iterator

from pydantic import JsonValue

from sonoforge.schemas.record import grouped
from sonoforge.schemas.release import Contents
from sonoforge.schemas.settings import is_small
from sonoforge.schemas.tables import (
    DecisionEntry,
    EventEntry,
    QuestionEntry,
    RevisionEntry,
)

CHOSEN = "chosen"
"""The check that an event fails when the writer asks nothing about it."""


class Records:
    def __init__(self, contents: Contents) -> None:
        manifest, questions, log, trail = contents
        self.manifest = manifest
        self.name = manifest.release
        self.settings = dict(_flattened("", manifest.settings))
        """By dotted name."""
        self.questions = {each.question_id: each for each in questions}
        self.sets = grouped(self.questions.values(), lambda each: each.set_id)

        self.sources = {each.source_id: each for each in log.sources}
        self.videos = grouped(log.sources, lambda each: each.video_id)
        self.scenes = grouped(log.scenes, lambda each: each.source_id)
        self.events = grouped(log.events, lambda each: each.source_id)

        self.measurements = {each.question_id: each for each in log.chest_measurements}

        candidates = trail.candidates
        self.candidates = {each.question_id: each for each in candidates}
        self.drafted = grouped(candidates, lambda each: each.source_id)
        self.revisions = grouped(trail.revisions, _question_id)
        self.decisions = grouped(trail.decisions, _question_id)
        self.pairs = grouped(trail.pairs, lambda each: (each.question_id, each.option_of))
        """A pair has a verdict from each proposed set that held both."""

    def number(self, setting: str) -> float:
        value = self.settings.get(setting)
        return value if isinstance(value, int | float) else math.nan

    def events_of(self, question_id: str) -> list[EventEntry]:
        candidate = self.candidates[question_id]
        return [each for each in self.events[candidate.source_id] if each.event_id in candidate.event_ids]

    def set_of(self, question_id: str) -> list[QuestionEntry]:
        question = self.questions.get(question_id)
        return self.sets[question.set_id] if question and question.set_id else []

    def draft_calls(self, source_id: str) -> set[str | None]:
        """Those in which the writer worded the source's answers, or passed over its events."""
        ids = [each.question_id for each in self.drafted[source_id]]
        worded = {row.call_id for each in ids for row in self.revisions[each] if row.origin == "draft"}
        return worded | {
            row.call_id for each in ids for row in self.decisions[each] if row.check_name == CHOSEN
        }

    def has_small(self, role: str) -> bool:
        return is_small(self.manifest.models.get(role, ""))

    def clip_checksum(self, question: QuestionEntry) -> str | None:
        return self.manifest.files.get(question.file_name or "")

    def is_repair_of(self, other: "Records") -> bool:
        return self.manifest.origin.split()[:2] == ["repair", other.name]


def _question_id(row: RevisionEntry | DecisionEntry) -> str:
    return row.question_id


def _flattened(name: str, value: JsonValue) -> Iterator[tuple[str, JsonValue]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = {str(each.get("name")): each for each in value if isinstance(each, dict)}
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _flattened(f"{name}.{key}" if name else key, each)
    elif value is not None:
        yield name, value
