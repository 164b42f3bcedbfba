"""Narration and scenes with known times."""

from itertools import pairwise

from sonoforge.schemas.media import Rect, Scene, Transcript, Word
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork

ROI = Rect(x=0.1, y=0.1, w=0.5, h=0.5)
GAIN, DEPTH = "I increase the gain, to see more.", "Then I reduce the depth, to get closer."


def scenes(*cuts, cards=()):
    return tuple(
        Scene(start_s=start, end_s=end, is_scan=index not in cards, roi=None if index in cards else ROI)
        for index, (start, end) in enumerate(pairwise(cuts))
    )


def spoken(**sentences):
    """`at2="Hello."` starts at 2 s. Each word takes a quarter of a second."""
    return tuple(
        Word(text=text, start_s=int(at[2:]) + index / 4, end_s=int(at[2:]) + (index + 1) / 4)
        for at, sentence in sentences.items()
        for index, text in enumerate(sentence.split())
    )


def in_a_row(sentences):
    """One sentence every five seconds, from 1 s on."""
    return spoken(**{f"at{1 + 5 * index}": sentence for index, sentence in enumerate(sentences)})


def work(words, shots=None):
    """Without `shots`, all of it is one scan."""
    return SourceWork(
        row=SourceRow(uri="x.mp4", category="abdominal"),
        scenes=shots or scenes(0, words[-1].end_s + 5),
        transcript=Transcript(words=words, language="en"),
    )


def bare(*lines, action="tilt the probe", aim="", kind="done"):
    """One step of a small model's reply."""
    return {"lines": lines, "action": action, "aim": aim, "kind": kind}
