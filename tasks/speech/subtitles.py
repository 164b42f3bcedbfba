"""Words from a subtitle file, in place of Whisper's."""

import html
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import Word
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.warehouse.tables import read_text

MAX_BYTES = 50_000_000
# Parsed here because pysubs2 takes a WebVTT line with two word times for a new cue, and loses its text.
_TIME = r"(?:\d+:)?\d+:\d\d(?:[.,]\d+)?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})")
_WORD_TIME = re.compile(rf"<({_TIME})>")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^}]*\}")
_NOT_SPOKEN = re.compile(r"\[[^\]<]*\]|\([A-Z ]{4,}\)|♪|>>|^\s*- ", re.MULTILINE)
# A cue stays on the screen through the pause after its last word.
_MAX_WORD_S = 1.5
_ROLLING_GAP_S = 0.05
_FIX = "Give an SRT, WebVTT or json3 file, or leave subtitles empty in sources.csv to use Whisper"


@dataclass(frozen=True)
class _Cue:
    start_s: float
    end_s: float
    lines: tuple[str, ...]


@dataclass(frozen=True)
class _Phrase:
    """Words whose own times are not known."""

    start_s: float
    end_s: float
    text: str


def read_subtitles(path: Path, fix: str = _FIX) -> tuple[Word, ...]:
    """Reads SRT, WebVTT or json3, told apart by content. Untimed words share their cue by their length."""
    try:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
        text = unicodedata.normalize("NFC", read_text(path))
        phrases = _json3_phrases(text) if text.lstrip().startswith("{") else _cue_phrases(text)
        words = tuple(_words(sorted(phrases, key=lambda phrase: phrase.start_s)))
    except InputError as error:
        raise SourceError(SourceReason.BAD_SUBTITLES, str(error)) from error
    except ValueError as error:
        raise _unusable(path, str(error).splitlines()[0], fix) from error
    if not words:
        raise _unusable(path, "it holds no timed words", fix)
    return words


def _unusable(path: Path, cause: str, fix: str) -> SourceError:
    return SourceError(
        SourceReason.BAD_SUBTITLES, f"{path.name} cannot be used as subtitles: {cause}. {fix}."
    )


def _cue_phrases(text: str) -> Iterator[_Phrase]:
    for cue in _unrolled(list(_cues(text))):
        parts = _WORD_TIME.split("\n".join(cue.lines))
        times = [cue.start_s, *map(_seconds, parts[1::2]), cue.end_s]
        for (start_s, end_s), part in zip(pairwise(times), parts[::2], strict=True):
            yield _Phrase(start_s, end_s, html.unescape(part))


def _cues(text: str) -> Iterator[_Cue]:
    lines = text.split("\n")
    starts = [at for at, line in enumerate(lines) if "-->" in line and re.match(r"\s*-?\d+:", line)]
    is_numbered = text.split(maxsplit=1)[:1] in (["0"], ["1"])
    for first, following in pairwise([*starts, len(lines)]):
        timing = _TIMING.match(lines[first])
        if not timing or _seconds(timing[2]) < _seconds(timing[1]):
            raise ValueError(f"line {first + 1} does not give a start and a later end")
        body = _cue_text(lines[first + 1 : following], following == len(lines), is_numbered)
        bare = (_MARKUP.sub("", line).strip() for line in body)
        yield _Cue(_seconds(timing[1]), _seconds(timing[2]), tuple(filter(None, bare)))


def _cue_text(lines: list[str], is_last: bool, is_numbered: bool) -> list[str]:
    """Of all that stands between two timings. Empty lines end no text, since some files are double-spaced."""
    own, *later = re.split(r"\n{2,}", "\n" + "\n".join(lines))
    blocks = [own, *(block for block in later if not re.match(r"(NOTE|STYLE|REGION)(\s|$)", block))]
    text = [line for block in blocks for line in block.split("\n") if line.strip()]
    # The next cue's name stands alone just above its timing. A number may lack an empty line, or have two.
    is_name = lines[-2:-1] == [""] and text[-1:] == lines[-1:]
    is_number = bool(text) and text[-1].strip().isdigit() and (is_numbered or text[-1] == lines[-1])
    return text[:-1] if not is_last and (is_name or is_number) else text


def _unrolled(cues: Sequence[_Cue]) -> Iterator[_Cue]:
    """In rolling captions a cue first shows again the lines that ended the one before."""
    carried = [0, *(_carried_lines(before, cue) for before, cue in pairwise(cues))][: len(cues)]
    # Elsewhere a line that comes twice was said twice; only rolling files follow it with a new one.
    rolls = sum(0 < count < len(cue.lines) for count, cue in zip(carried, cues, strict=True))
    is_rolling = rolls > 0 and sum(map(bool, carried)) >= len(cues) / 2
    for count, cue in zip(carried, cues, strict=True):
        yield _Cue(cue.start_s, cue.end_s, cue.lines[count:]) if is_rolling else cue


def _carried_lines(before: _Cue, cue: _Cue) -> int:
    if cue.start_s - before.end_s > _ROLLING_GAP_S:
        return 0
    # A line that is shown again has lost its word times; one that has them is new.
    shown = tuple(_WORD_TIME.sub("", line) for line in before.lines)
    counts = range(min(len(shown), len(cue.lines)), 0, -1)
    return next((count for count in counts if shown[-count:] == cue.lines[:count]), 0)


def _json3_phrases(text: str) -> Iterator[_Phrase]:
    try:
        for event in json.loads(text)["events"]:
            segments = event.get("segs") or []
            if segments:
                offsets = [*(each.get("tOffsetMs", 0) for each in segments), event.get("dDurationMs", 0)]
                times = [(event["tStartMs"] + offset) / 1000 for offset in offsets]
                for (start_s, end_s), segment in zip(pairwise(times), segments, strict=True):
                    yield _Phrase(start_s, end_s, segment["utf8"].strip())
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise ValueError("it is not complete json3") from error


def _words(phrases: Iterable[_Phrase]) -> Iterator[Word]:
    spoken = [(each, texts) for each in phrases if (texts := _NOT_SPOKEN.sub(" ", each.text).split())]
    reached_s = 0.0
    for at, (phrase, texts) in enumerate(spoken):
        start_s, end_s = max(phrase.start_s, reached_s), phrase.end_s
        if at + 1 < len(spoken) and spoken[at + 1][0].start_s > start_s:
            end_s = min(end_s, spoken[at + 1][0].start_s)
        per_letter_s = max(min(end_s - start_s, _MAX_WORD_S * len(texts)), 0) / sum(map(len, texts))
        for text in texts:
            reached_s = start_s + per_letter_s * len(text)
            yield Word(text=text, start_s=round(start_s, 3), end_s=round(reached_s, 3))
            start_s = reached_s


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
