"""What a person had before them, read from a question's trail for the lines that do not say so themselves."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sonoforge.schemas.questions import Reason
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Footage, FoundFootage, Remark, Review, basis_of
from sonoforge.schemas.tables import CandidateEntry, EventEntry, RevisionEntry, SourceEntry
from sonoforge.warehouse.history import places
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import add_found, read_found_footage, read_reviews, read_spot_marks
from sonoforge.warehouse.snapshot import among

Lookup = dict[tuple[str, str], Footage]
"""By a question's id and the revision that was seen."""


def footage_of(
    candidate: CandidateEntry, source: SourceEntry, events: Sequence[EventEntry], answer: str
) -> Footage:
    return Footage(
        video_id=source.video_id,
        checksum=source.checksum,
        start_s=candidate.start_s,
        end_s=candidate.end_s,
        question_type=candidate.question_type,
        format=candidate.format,
        answer=answer,
        narration=narration_of(each for each in events if each.event_id in candidate.event_ids),
        box=candidate.box,
        is_contested=candidate.reason in (Reason.CONFLICTING_LABELS, Reason.STRADDLES_SPLITS),
    )


def narration_of(events: Iterable[EventEntry]) -> str:
    return " ".join(each.quote or each.action for each in events)


def key_of(revisions: Sequence[RevisionEntry]) -> str:
    """The drafted answer, or a person's. A set may word it otherwise, as a chest case's does its label."""
    return next((each for each in reversed(revisions) if each.origin == "edit"), revisions[0]).answer


def without_footage(reviews: Sequence[Review], marks: Sequence[Remark]) -> list[Remark]:
    return [each for remarks in (reviews, marks) for each in remarks if each.footage is None]


def find_footage(project: Project, remarks: Sequence[Remark]) -> Lookup:
    """From what earlier builds have found, then from the releases and the last build."""
    found = {(each.question_id, each.revision): each.footage for each in read_found_footage(project.root)}
    if missing := [each for each in remarks if (each.question_id, each.revision) not in found]:
        # The sort is stable, so of equally good matches the newest trail's is written last, and stays.
        # Only a trail from before the decision can tell that an image's label was contested.
        matches = sorted(_matches(project, missing), key=lambda match: (match[0], match[2].is_contested))
        found |= {(remark.question_id, remark.revision): footage for _, remark, footage in matches}
    return found


def keep_footage(project: Project, root: Path) -> None:
    """Writes what it finds to reviews/ under `root`, where it outlasts the trail that it is from."""
    remarks = without_footage(read_reviews(project.root), read_spot_marks(project.root))
    known = {(each.question_id, each.revision) for each in read_found_footage(root)}
    add_found(
        root,
        [
            FoundFootage(question_id=question_id, revision=revision, footage=footage)
            for (question_id, revision), footage in find_footage(project, remarks).items()
            if (question_id, revision) not in known
        ],
    )


def _matches(project: Project, remarks: Sequence[Remark]) -> Iterator[tuple[int, Remark, Footage]]:
    """From the oldest trail on, each with a rank: 2 for the same revision, 1 for the draft, 0 for the id."""
    wanted = grouped(remarks, lambda each: each.question_id)
    where = among("question_id", wanted)
    for place in reversed(places(project, None)):
        if not (candidates := read_rows(place.folder / "candidates.parquet", CandidateEntry, where)):
            continue
        of_them = among("source_id", {each.source_id for each in candidates})
        entries = read_rows(place.folder / "sources.parquet", SourceEntry, of_them)
        sources = {each.source_id: each for each in entries}
        cited = among("event_id", {name for each in candidates for name in each.event_ids})
        events = read_rows(place.folder / "events.parquet", EventEntry, cited)
        rows = read_rows(place.folder / "revisions.parquet", RevisionEntry, where)
        revisions = grouped(rows, lambda each: each.question_id)
        for candidate in candidates:
            for remark in wanted[candidate.question_id]:
                rank, answer = _seen_key(remark, candidate, revisions[candidate.question_id])
                yield rank, remark, footage_of(candidate, sources[candidate.source_id], events, answer)


def _seen_key(remark: Remark, candidate: CandidateEntry, trail: Sequence[RevisionEntry]) -> tuple[int, str]:
    for count, revision in enumerate(trail, 1):
        if revision.revision == remark.revision:
            return 2, key_of(trail[:count])
    basis = basis_of(trail[0].answer, candidate.start_s, candidate.end_s) if trail else None
    if isinstance(remark, Review) and remark.basis == basis:
        return 1, trail[0].answer
    # An id derives from the video, the narration's times and the type, so it gives all but the key.
    return 0, ""
