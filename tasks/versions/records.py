"""One release's records, by question and by source."""

import math
from collections.abc import Iterator

from pydantic import JsonValue

from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.tables import (
    CandidateEntry,
    DecisionEntry,
    EventEntry,
    Log,
    PairEntry,
    QuestionEntry,
    RevisionEntry,
)
from sonoforge.warehouse.parquet import read_bundle, read_rows
from sonoforge.warehouse.releases import Release


class Records:
    def __init__(self, release: Release) -> None:
        self.manifest = manifest = release.manifest
        self.name = manifest.release
        self.settings = dict(_flattened("", manifest.settings))
        """By dotted name."""
        self.questions = {each.question_id: each for each in release.questions()}
        self.sets = grouped(self.questions.values(), lambda each: each.set_id)

        log, audit = read_bundle(release.audit, Log), release.audit
        self.sources = {each.source_id: each for each in log.sources}
        self.videos = grouped(log.sources, lambda each: each.video_id)
        self.scenes = grouped(log.scenes, lambda each: each.source_id)
        self.events = grouped(log.events, lambda each: each.source_id)

        self.measurements = {each.question_id: each for each in log.chest_measurements}

        candidates = read_rows(audit / "candidates.parquet", CandidateEntry)
        self.candidates = {each.question_id: each for each in candidates}
        self.drafted = grouped(candidates, lambda each: each.source_id)
        self.revisions = grouped(read_rows(audit / "revisions.parquet", RevisionEntry), _question_id)
        self.decisions = grouped(read_rows(audit / "decisions.parquet", DecisionEntry), _question_id)
        pairs = read_rows(audit / "pairs.parquet", PairEntry)
        self.pairs = {(each.question_id, each.option_of): each for each in pairs}

    def number(self, setting: str) -> float:
        value = self.settings.get(setting)
        return value if isinstance(value, int | float) else math.nan

    def events_of(self, question_id: str) -> list[EventEntry]:
        candidate = self.candidates[question_id]
        return [each for each in self.events[candidate.source_id] if each.event_id in candidate.event_ids]

    def set_of(self, question_id: str) -> list[QuestionEntry]:
        question = self.questions.get(question_id)
        return self.sets[question.set_id] if question and question.set_id else []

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
