"""The phrases of YouTube's json3, and of the JSON that Whisper and its ports write."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, Field, TypeAdapter, ValidationError

_MAX_TEXT = 200_000
_Number = Annotated[float, Field(allow_inf_nan=False)]
_TEXT = AliasChoices("word", "text")
_START = AliasChoices("start", AliasPath("timestamp", 0))
_END = AliasChoices("end", AliasPath("timestamp", 1))


class UntimedPhrase(NamedTuple):
    """Words whose own times are not known."""

    start_s: float
    end_s: float
    text: str


class _Piece(BaseModel):
    utf8: str
    offset_ms: _Number = Field(0, alias="tOffsetMs")


class _Event(BaseModel):
    start_ms: _Number = Field(alias="tStartMs")
    duration_ms: _Number = Field(0, alias="dDurationMs")
    segs: list[_Piece]


class _Word(BaseModel):
    text: str = Field(validation_alias=_TEXT, max_length=_MAX_TEXT)
    start: _Number | None = None
    """WhisperX gives numbers no times."""
    end: _Number | None = None


class _Segment(BaseModel):
    text: str = Field(validation_alias=_TEXT, max_length=_MAX_TEXT)
    start: _Number = Field(validation_alias=_START)
    end: _Number | None = Field(validation_alias=_END)
    """transformers leaves the last one open."""
    words: list[_Word] | None = None


def json_phrases(value: Any) -> list[UntimedPhrase]:
    """The phrases of a parsed file. A ValueError says what is wrong with it."""
    try:
        if isinstance(value, dict) and "events" in value:
            return list(_of_json3(value["events"]))
        return list(_of_whisper({"segments": value} if isinstance(value, list) else value))
    except (ValidationError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("it is neither complete json3 nor Whisper's JSON with times") from error


def _of_json3(events: Any) -> Iterator[UntimedPhrase]:
    for event in (_Event.model_validate(each) for each in events if each.get("segs")):
        offsets = [*(piece.offset_ms for piece in event.segs), event.duration_ms]
        times = [(event.start_ms + offset) / 1000 for offset in offsets]
        for (start_s, end_s), piece in zip(pairwise(times), event.segs, strict=True):
            yield UntimedPhrase(start_s, end_s, piece.utf8.strip())


def _of_whisper(result: Any) -> Iterator[UntimedPhrase]:
    if "transcription" in result:
        listed = _of_whisper_cpp(result["transcription"])
    else:
        listed = result[next((key for key in ("segments", "chunks", "words") if result.get(key)), "segments")]
    segments = [_Segment.model_validate(each) for each in listed]
    if any(each.end is not None and each.end < each.start for each in segments):
        raise ValueError("one of its segments ends before it starts")
    # OpenAI's API lists the words beside the segments, without their punctuation.
    beside = _by_letter(TypeAdapter(list[_Word]).validate_python(result.get("words") or []))
    # If it was asked for words alone, only the whole text has the punctuation.
    if listed is result.get("words") and beside[0] and beside[0] == _letters(result.get("text") or ""):
        segments = [_Segment(text=result["text"], start=segments[0].start, end=segments[-1].end)]
    taken = 0
    for segment in segments:
        letters = _letters(segment.text)
        part = slice(taken, taken := taken + len(letters))
        heard, owners = _by_letter(segment.words) if segment.words else (beside[0][part], beside[1][part])
        end_s = float("inf") if segment.end is None else segment.end
        # A text that was corrected by hand counts for more than the words that were heard.
        if letters and letters == heard:
            yield from _timed(segment, end_s, owners)
        else:
            yield UntimedPhrase(segment.start, end_s, segment.text.strip())


def _of_whisper_cpp(pieces: Any) -> list[dict[str, Any]]:
    """Joins whisper.cpp's pieces, which `--max-len` cuts within words. A word begins with a space."""
    has_spaces = 2 * sum(each["text"].startswith(" ") for each in pieces) >= len(pieces)
    segments: list[dict[str, Any]] = []
    for each in pieces:
        text, start_s, end_s = each["text"], each["offsets"]["from"] / 1000, each["offsets"]["to"] / 1000
        if has_spaces and segments and text[:1].strip() and segments[-1]["end"] == start_s:
            segments[-1]["pieces"].append(text)
            segments[-1]["end"] = end_s
        else:
            segments.append({"pieces": [text], "start": start_s, "end": end_s})
    return [each | {"text": "".join(each["pieces"])} for each in segments]


def _timed(segment: _Segment, last_s: float, owners: Sequence[_Word]) -> Iterator[UntimedPhrase]:
    """The segment's own text, timed by the word that each of its letters belongs to."""
    at, reached_s = 0, segment.start
    untimed: list[str] = []
    for token in segment.text.split():
        own = owners[at : (at := at + len(_letters(token)))]
        if not own or own[0].start is None or own[-1].end is None:
            untimed.append(token)
            continue
        if untimed:
            yield UntimedPhrase(min(reached_s, own[0].start), own[0].start, " ".join(untimed))
        yield UntimedPhrase(own[0].start, own[-1].end, token)
        untimed, reached_s = [], own[-1].end
    if untimed:
        yield UntimedPhrase(reached_s, last_s, " ".join(untimed))


def _by_letter(words: Sequence[_Word]) -> tuple[str, list[_Word]]:
    """The words' letters, and the word that each letter belongs to."""
    spelt = [_letters(word.text) for word in words]
    return "".join(spelt), [word for word, letters in zip(words, spelt, strict=True) for _ in letters]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
