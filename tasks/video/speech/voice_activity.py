"""Finds where someone speaks, and packs that into passages that fit Whisper's window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from sonoforge.tasks.media.decoding.audio import RATE, Samples

# Whisper's window is 30 s; it tends to lose words at the very end.
_PASSAGE_S = 29.0
_BLOCK_S = 120
_MARGIN_S = 0.4
# The detector is a little late for soft beginnings and early for soft endings.
_LEEWAY_S = 0.1
_DETECTOR = VadOptions(
    min_speech_duration_ms=100,
    max_speech_duration_s=_PASSAGE_S - 2 * _MARGIN_S,
    min_silence_duration_ms=200,
    speech_pad_ms=0,
)


@dataclass(frozen=True)
class Utterance:
    """Speech between two pauses, with a margin of sound around it. Times are the source's."""

    samples: Samples
    start_s: float
    voice_start_s: float
    voice_end_s: float

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE


@dataclass(frozen=True)
class Passage:
    """Utterances played one after another, without the long pauses between them."""

    utterances: Sequence[Utterance]

    @property
    def samples(self) -> Samples:
        return np.concatenate([utterance.samples for utterance in self.utterances])

    @property
    def end_s(self) -> float:
        return self.utterances[-1].voice_end_s

    def place(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Moves a word from the passage's clock to the source's, and into the voice that it overlaps most.

        Whisper counts a pause to the word after it, which would put that word into the previous scene.
        """
        choices, played_s = [], 0.0
        for utterance in self.utterances:
            shift_s = utterance.start_s - played_s
            played_s += utterance.duration_s
            earliest = max(utterance.voice_start_s - _LEEWAY_S, utterance.start_s)
            latest = min(utterance.voice_end_s + _LEEWAY_S, utterance.start_s + utterance.duration_s)
            first, last = start_s + shift_s, end_s + shift_s
            overlap = min(last, latest) - max(first, earliest)
            choices.append((overlap, min(max(first, earliest), latest), max(min(last, latest), earliest)))
        return max(choices)[1:]

    def after(self, time_s: float) -> "Passage":
        """What is left to hear after a word that ends at this time of the source."""
        rest = []
        for each in self.utterances:
            if each.voice_end_s > time_s:
                start_s = max(each.start_s, time_s)
                samples = each.samples[round((start_s - each.start_s) * RATE) :]
                rest.append(Utterance(samples, start_s, max(each.voice_start_s, start_s), each.voice_end_s))
        return Passage(rest)

    @property
    def voice_s(self) -> float:
        return sum(utterance.voice_end_s - utterance.voice_start_s for utterance in self.utterances)


def find_passages(sound: Iterable[Samples], start_s: float) -> Iterator[Passage]:
    """The speech in the sound. Only a few minutes are held at a time, however long the source is."""
    waiting: list[Utterance] = []
    for utterance in _utterances(sound, start_s):
        waiting.append(utterance)
        while len(waiting) > 1 and sum(each.duration_s for each in waiting) > _PASSAGE_S:
            cut = _best_cut(waiting)
            yield Passage(waiting[:cut])
            waiting = waiting[cut:]
    if waiting:
        yield Passage(waiting)


def _best_cut(utterances: Sequence[Utterance]) -> int:
    """Where to end a passage: at a long pause, late in the window, since Whisper ends a sentence there."""
    filled = np.cumsum([utterance.duration_s for utterance in utterances])

    def merit(cut: int) -> tuple[bool, float]:
        pause_s = utterances[cut].voice_start_s - utterances[cut - 1].voice_end_s
        share = float(filled[cut - 1]) / _PASSAGE_S
        return share > 0.5, min(pause_s, 1.0) * share

    return max(range(1, len(utterances)), key=merit)


def _utterances(sound: Iterable[Samples], start_s: float) -> Iterator[Utterance]:
    pieces: list[Samples] = []
    held = 0
    for piece in sound:
        pieces.append(piece)
        held += len(piece)
        if held >= _BLOCK_S * RATE:
            block = np.concatenate(pieces)
            found = _detect(block, start_s)
            # Speech that may go on past the block's end is judged again with the next block.
            keep_from_s = start_s + held / RATE - _MARGIN_S
            if found and found[-1].voice_end_s + _MARGIN_S > keep_from_s:
                keep_from_s = found.pop().start_s
            yield from found
            done = round((keep_from_s - start_s) * RATE)
            pieces, held, start_s = [block[done:]], held - done, start_s + done / RATE
    if held:
        yield from _detect(np.concatenate(pieces), start_s)


def _detect(block: Samples, start_s: float) -> list[Utterance]:
    # The detector misses a quiet recording that Whisper hears well.
    gain = float(np.clip(0.25 / max(np.quantile(np.abs(block[::8]), 0.999), 1e-9), 1, 30))
    voices = [(each["start"], each["end"]) for each in get_speech_timestamps(block * gain, _DETECTOR)]
    margin = round(_MARGIN_S * RATE)
    utterances = []
    for number, (first, last) in enumerate(voices):
        earliest = (voices[number - 1][1] + first) // 2 if number else 0
        latest = (last + voices[number + 1][0]) // 2 if number + 1 < len(voices) else len(block)
        begin, end = max(first - margin, earliest), min(last + margin, latest)
        times = (start_s + sample / RATE for sample in (begin, first, last))
        utterances.append(Utterance(block[begin:end] * gain, *times))
    return utterances
