"""Finds the clips that people have decided on in other videos, such as a part that was cut from one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Footage
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.core.decisions.loading import add_copies, decided_footage
from sonoforge.tasks.core.decisions.related import says_alike, word_pairs
from sonoforge.tasks.video.sources.copies import shows_clip
from sonoforge.tasks.video.sources.signature import stored_signature
from sonoforge.warehouse.project import Project

_TELLING_PAIRS = 8
"""So many pairs of words in common mark a passage of a transcript, where there is no picture to compare."""


def trace_clips(project: Project, works: Sequence[SourceWork]) -> None:
    """Records the copies. Like words say where to look, and the pictures whether the footage is the same."""
    if decided := set(decided_footage(project)):
        add_copies(project, _clips_found(project, decided, [each for each in works if each.video]))


def _clips_found(
    project: Project, decided: Iterable[tuple[str, Footage]], works: Sequence[SourceWork]
) -> Iterator[tuple[str, str]]:
    listed = {work.fetched.checksum for work in works}
    clips = [
        (work.fetched.checksum, draft.spec.start_s, " ".join(event.evidence for event in draft.events))
        for work in works
        for draft in work.drafts
    ]
    filed = ((pair, place) for place, (*_, words) in enumerate(clips) for pair in word_pairs(words))
    places = {pair: [place for _, place in own] for pair, own in grouped(filed, lambda each: each[0]).items()}
    signature = lru_cache(maxsize=64)(partial(stored_signature, project.store))
    for original, seen in decided:
        shared = Counter(place for pair in word_pairs(seen.narration) for place in places.get(pair, ()))
        for place, count in shared.items():
            checksum, start_s, words = clips[place]
            if checksum == original or not says_alike(seen.narration, words):
                continue
            if (first := signature(original)) is not None and (second := signature(checksum)) is not None:
                is_found = shows_clip(first, seen, second, start_s)
            else:
                is_found = original not in listed and count >= _TELLING_PAIRS
            if is_found:
                yield original, checksum
