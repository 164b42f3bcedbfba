"""Finds footage that people have decided on in other files: a re-saved image, or a part cut from a video.

What a build finds goes to reviews/copies/, so that the review app and the rest of the team know it too.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial

from pydantic import ConfigDict

from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.record import Record
from sonoforge.schemas.reviews import Footage, FoundCopy
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.images.batches import ever_shelved
from sonoforge.tasks.images.signature import Look, copies_among
from sonoforge.tasks.reviewing.decisions import load_decisions
from sonoforge.tasks.reviewing.reach import says_alike, word_pairs
from sonoforge.tasks.sources.copies import shows_clip
from sonoforge.tasks.sources.signature import stored_signature
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import add_found, read_found_copies

_LOOKS = "decided_looks"
_TELLING_PAIRS = 8
"""So many pairs of words in common mark a passage of a transcript, where there is no picture to compare."""


class _Surveyed(Record):
    model_config = ConfigDict(extra="ignore")

    look: Look


def keep_looks(project: Project) -> None:
    """Of the images that were decided on. It comes before a survey, which forgets a file that has changed."""
    decided = {checksum for checksum, _ in _decided(project)}
    if lacking := {each for each in decided if not project.store.path(_LOOKS, each).exists()}:
        for each in ever_shelved(project, "looks", _Surveyed):
            if each.look.checksum in lacking:
                project.store.put(_LOOKS, each.look.checksum, each.look)


def trace_pictures(project: Project, looks: Iterable[Look | None]) -> None:
    present = {each.checksum: each for each in looks if each}
    decided = dict.fromkeys(checksum for checksum, _ in _decided(project))
    originals = filter(None, (present.get(each) or project.store.get(_LOOKS, each, Look) for each in decided))
    pairs = copies_among(list(originals), list(present.values()))
    _add(project, ((original.checksum, copy.checksum) for original, copy in pairs))


def trace_clips(project: Project, works: Sequence[SourceWork]) -> None:
    """The words say where to look, and the picture whether it is the same footage or only the same phrase."""
    if decided := set(_decided(project)):
        _add(project, _clips_found(project, decided, [each for each in works if each.video]))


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


def _decided(project: Project) -> Iterator[tuple[str, Footage]]:
    footage = (each.footage for each in load_decisions(project).live)
    return ((each.checksum, each) for each in footage if each and each.checksum)


def _add(project: Project, pairs: Iterable[tuple[str, str]]) -> None:
    found = {FoundCopy(original=original, checksum=copy) for original, copy in pairs if original != copy}
    new = found - set(read_found_copies(project.root))
    add_found(project.root, sorted(new, key=lambda each: (each.original, each.checksum)))
