"""Tells by the words which lesson a transcript is of, so that one lesson has one split and is asked once."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

from sonoforge.schemas.media import Word
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.video.sources.transcripts import stored_words
from sonoforge.warehouse.project import Project

_Phrases = frozenset[tuple[str, ...]]
"""Every three words in a row. Two lessons on one subject share many pairs of words, but few of these."""
_SHARED = 0.5
# A shorter text may be a greeting, with which every lesson of a course begins.
_MIN_PHRASES = 30


class Match(NamedTuple):
    checksum: str
    shares_id: bool
    """False for a video that is only a part of the transcript, or the reverse. That shares its split."""


def match_new_files(
    project: Project, works: Sequence[SourceWork], known: Collection[str]
) -> dict[str, Match]:
    """By checksum: for a new video its known transcript, and for a new transcript its video or its like.

    `known` are the checksums that have an id. Their files need not be listed any more.
    """
    new = [work for work in works if work.video and work.video.checksum not in known]
    stored = {each: stored_words(project.store, each) for each in known} if new else {}
    transcripts = {checksum: _phrases(words) for checksum, words in stored.items() if words}
    matches = {
        work.fetched.checksum: match
        for work in new
        if transcripts and _has_picture(work) and (match := _transcript_of(project, work, transcripts))
    }
    if new := [work for work in new if work.row.is_transcript]:
        videos = [(work.fetched.checksum, _heard(work)) for work in works if _has_picture(work)]
        subtitled = {
            _subtitles(project, each.row): each.fetched.checksum for each in works if _has_picture(each)
        }
        for checksum in dict.fromkeys(work.fetched.checksum for work in new):
            own = _phrases(stored_words(project.store, checksum))
            alike = (other for other, phrases in (*videos, *transcripts.items()) if _overlap(own, phrases))
            if other := subtitled.get(checksum) or next(alike, None):
                matches[checksum] = Match(other, shares_id=True)
            transcripts[checksum] = own
    return matches


def find_repeats(
    works: Sequence[SourceWork], video_ids: Sequence[str], order: Sequence[int]
) -> dict[int, int]:
    """By line, for each transcript that has one: its video, or another file of it that is earlier in `order`.

    A video that fails still takes its transcript's place, or its questions would lose their clips.
    """
    due = [line for line in order if works[line].row.is_transcript and works[line].video]
    if not due:
        return {}
    heard = [_heard(work) for work in works]
    standing = [line for line in order if not works[line].row.is_transcript]
    standing = [line for line in standing if _has_picture(works[line]) or works[line].video is None]

    def repeats(line: int, other: int) -> bool:
        own, its = works[line], works[other]
        if its.row.is_transcript:
            return own.fetched.checksum != its.fetched.checksum and _overlap(heard[line], heard[other])
        is_linked = video_ids[line] == video_ids[other] and _share_time(own.row, its.row)
        return is_linked or _overlap(heard[line], heard[other])

    found = {}
    for line in due:
        if (other := next((each for each in standing if repeats(line, each)), None)) is None:
            standing.append(line)
        else:
            found[line] = other
    return found


def _transcript_of(project: Project, work: SourceWork, transcripts: dict[str, _Phrases]) -> Match | None:
    if (subtitles := _subtitles(project, work.row)) and subtitles in transcripts:
        return Match(subtitles, shares_id=True)
    own = _heard(work)
    for checksum, phrases in transcripts.items():
        if _overlap(own, phrases):
            return Match(checksum, shares_id=len(own & phrases) > _SHARED * max(len(own), len(phrases)))
    return None


def _subtitles(project: Project, row: SourceRow) -> str | None:
    """The checksum of a row's subtitles. The transcribe stage reports a file that cannot be read."""
    with suppress(OSError):
        return project.store.checksum(project.locate(row.subtitles)) if row.subtitles else None
    return None


def _has_picture(work: SourceWork) -> bool:
    return work.video is not None and work.video.info.picture is not None


def _share_time(one: SourceRow, other: SourceRow) -> bool:
    return max(one.start or 0, other.start or 0) < min(one.end or inf, other.end or inf)


def _heard(work: SourceWork) -> _Phrases:
    return _phrases(work.transcript.words if work.transcript else ())


def _phrases(words: Iterable[Word]) -> _Phrases:
    texts = re.findall(r"\w+", " ".join(word.text for word in words).lower())
    return frozenset(zip(texts, texts[1:], texts[2:], strict=False))


def _overlap(one: _Phrases, other: _Phrases) -> bool:
    """Whether the shorter text is within the longer, allowing for Whisper's errors."""
    shorter = min(len(one), len(other))
    return len(one & other) >= _SHARED * shorter if shorter >= _MIN_PHRASES else bool(one) and one == other
