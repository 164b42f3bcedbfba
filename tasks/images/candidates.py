"""Images as the sources and candidates that the rest of a build works with."""

from collections.abc import Iterable, Iterator, Sequence

from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.schemas.sources import SourceReason, collection_name
from sonoforge.schemas.tables import Log, MeasurementEntry, SourceEntry
from sonoforge.schemas.work import SourceFault, SourceStatus
from sonoforge.tasks.core.about import Image
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.core.redaction import without_folders
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.tasks.images.splitting import split_notes

UNBALANCED = (Reason.ONE_LABEL, Reason.TOO_FEW_OPTIONS, Reason.SURPLUS)
_IN_ANOTHER_SPLIT = (SourceReason.DUPLICATE, SourceReason.SPLIT_CONFLICT)


def source_entry(image: ImageRecord) -> SourceEntry:
    row, fault, credit = image.listing.row, image.fault, image.credit
    return SourceEntry(
        source_id=image.source_id,
        video_id=image.group_id,
        uri=image.uri,
        category=row.category,
        status=fault.status if fault else SourceStatus.OK,
        reason=fault.reason if fault else None,
        detail=fault.detail if fault else None,
        split=image.split,
        title=credit.title,
        uploader=credit.makers,
        licence=row.licence or credit.licence,
        checksum=image.look.checksum if image.look else None,
        phantom=credit.phantom,
        duplicate_of=image.original.source_id if image.original else None,
    )


def image_candidate(question_id: str, task: str, source: SourceEntry, evidence: str) -> Candidate:
    return Candidate(
        question_id=question_id,
        format=Format.MCQ,
        question_type=task,
        source=source,
        about=Image(),
        evidence=evidence,
    )


def image_faults(source: SourceEntry) -> list[Finding]:
    detail = without_folders(source.detail or "")
    if source.reason in _IN_ANOTHER_SPLIT:
        return [Finding.of("one_split", Reason.STRADDLES_SPLITS, detail)]
    return [Finding.of("image", Reason.IMAGE_UNUSABLE, detail)] if source.reason else []


def lose_image(image: ImageRecord, fault: SourceFault, candidates: Iterable[Candidate]) -> None:
    """For an image that fails only when its pictures are made."""
    image.fault = fault
    for each in candidates:
        each.require([Finding.of("image", Reason.IMAGE_UNUSABLE, without_folders(fault.detail))])


def collection_of(candidate: Candidate) -> str:
    return collection_name(candidate.source.uri)


def image_ledger(
    images: Sequence[ImageRecord],
    candidates: list[Candidate],
    notes: Iterable[str],
    measurements: Sequence[MeasurementEntry] = (),
) -> Ledger:
    entries = {each.source.source_id: each.source for each in candidates}
    # An image may have failed since its candidates were drafted.
    sources = {
        each: (not each.fault and entries.get(each.source_id)) or source_entry(each) for each in images
    }
    delayed = (source for each, source in sources.items() if each.fault and each.fault.passing)
    log = Log(sources=tuple(sources.values()), chest_measurements=tuple(measurements))
    given = {each.source_id: each.split_given_by for each in images if each.split_given_by}
    notes = (*notes, *split_notes(images), *_unbalanced_tasks(candidates))
    return Ledger(log, [], candidates, tuple(delayed), notes, given_splits=given)


def _unbalanced_tasks(candidates: Sequence[Candidate]) -> Iterator[str]:
    """Sentences on the tasks that have labels, and yet no set."""
    told = {each.question_type for each in candidates if each.set_id}
    for each in candidates:
        if each.question_type not in told and each.verdict and each.verdict.reason in UNBALANCED:
            told.add(each.question_type)
            yield f"{each.question_type} is rejected ({each.verdict.reason}). {each.verdict.detail}"
