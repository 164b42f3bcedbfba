"""Filters and searches the questions and sources that the review app lists."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ConfigDict

from sonoforge.schemas.questions import Format, Reason, Status
from sonoforge.schemas.record import Record
from sonoforge.schemas.sources import SourceReason
from sonoforge.schemas.tables import CandidateEntry, SourceEntry
from sonoforge.warehouse.snapshot import Snapshot, among

_COLUMNS = {
    "status": "status",
    "reason": "reason",
    "type": "question_type",
    "category": "category",
    "format": "format",
    "source": "source_id",
}
_SEARCHED = ("question", "answer", "reason", "detail", "question_id", "question_type", "category")
_SEARCHED_IN_SOURCES = ("uri", "title", "reason", "detail", "source_id", "video_id")
_QUOTES = "\"'\u201c\u201d\u2018\u2019"


class Selection(Record):
    """The filters of the list, named as in the app's addresses. An empty field selects everything."""

    model_config = ConfigDict(defer_build=False)  # FastAPI reads the query's fields from the signature.

    q: str = ""
    status: Status | Literal[""] = ""
    reason: Reason | Literal[""] = ""
    type: str = ""
    category: str = ""
    format: Format | Literal[""] = ""
    source: str = ""
    group: Literal["", "sets", "singles"] = ""
    """A group of questions that the gate judged."""
    review: Literal["", "open", "decided", "stale", "awaiting"] = ""


def select(
    snapshot: Snapshot, rows: Any, selection: Selection, reviewed: Mapping[str, Collection[str]], texts: Any
) -> Any:
    """Filters `rows`, an Arrow table of the snapshot's candidates with their verdicts as they are now.

    `reviewed` has the ids for each value of `review` but `open`. A search needs `texts` from `searchable`.
    """
    where = pc.scalar(True)
    for name, column in _COLUMNS.items():
        if value := getattr(selection, name):
            where &= pc.field(column) == str(value)
    if selection.group:
        where &= among("question_id", _gated(snapshot, in_sets=selection.group == "sets"))
    if selection.review == "open":
        where &= ~among("question_id", reviewed["decided"]) & can_be_judged()
    elif selection.review:
        where &= among("question_id", reviewed[selection.review])
    return _matching(selection.q, rows, texts).filter(where)


def _gated(snapshot: Snapshot, in_sets: bool) -> list[str]:
    in_set = pc.field("set_id").is_valid()
    where = among("status", [Status.KEPT]) | among("reason", [Reason.GATE_FAILED])
    where &= among("format", [Format.MCQ]) & (in_set if in_sets else ~in_set)
    return list(snapshot.tables[CandidateEntry].filter(where)["question_id"].to_pylist())


def searchable(snapshot: Snapshot, rows: Any, more: Mapping[str, Mapping[str, str]]) -> Any:
    """A text for each of the snapshot's candidates. `more` has, by column, words that go with its values."""
    looked_up = (_looked_up(rows[column], words) for column, words in more.items())
    return _joined(*(rows[name] for name in _SEARCHED), snapshot.other_words, *looked_up)


def can_be_judged() -> Any:
    """A filter that leaves out questions which were never written, or have no picture to go by."""
    return pc.field("revision").is_valid() & ~among("reason", [Reason.IMAGE_UNUSABLE, Reason.NO_REGION])


def select_sources(snapshot: Snapshot, q: str, status: str, category: str) -> Any:
    """An Arrow table of sources. A search also finds the sentence that is shown for a reason."""
    found = snapshot.tables[SourceEntry]
    for column, value in (("status", status), ("category", category)):
        found = found.filter(pc.field(column) == value) if value else found
    if not q:
        return found
    columns: Sequence[Any] = [found[name] for name in _SEARCHED_IN_SOURCES]
    reasons = {reason: reason.meaning for reason in SourceReason}
    return _matching(q, found, _joined(*columns, _looked_up(found["reason"], reasons)))


def _looked_up(keys: Any, texts: Mapping[Any, str]) -> Any:
    places = pc.index_in(keys, pa.array(list(texts), pa.string()))
    return pa.array(list(texts.values()), pa.string()).take(places)


def _joined(*columns: Any) -> Any:
    return pc.utf8_lower(pc.binary_join_element_wise(*columns, " ", null_handling="replace"))


def _matching(q: str, rows: Any, texts: Any) -> Any:
    """The rows whose text has each word. Punctuation is ignored, since a copied sentence brings it along."""
    words = {word.strip(f"{_QUOTES}.,:;?!()") or word for word in q.split()}
    # A long word rules out most rows, and leaves the others little to do.
    for word in sorted(words, key=len, reverse=True):
        hits = pc.match_substring(texts, pc.utf8_lower(pa.scalar(word)).as_py())
        rows, texts = rows.filter(hits), texts.filter(hits)
    return rows


def from_on(rows: Any, candidate: CandidateEntry) -> Any:
    """The rows from this candidate's place on, whether or not it is among them."""
    source, start, name = (pc.field(column) for column in ("source_id", "start_s", "question_id"))
    in_source = (start > candidate.start_s) | ((start == candidate.start_s) & (name >= candidate.question_id))
    return rows.filter((source > candidate.source_id) | ((source == candidate.source_id) & in_source))


def following(rows: Any, after: CandidateEntry | None) -> str | None:
    """The id of the next of these candidates, going round at the end."""
    if after:
        later = from_on(rows, after).filter(pc.field("question_id") != after.question_id)
        rows = later if len(later) else rows
    return str(rows["question_id"][0].as_py()) if len(rows) else None
