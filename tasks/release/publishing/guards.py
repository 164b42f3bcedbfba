"""What is checked about a release as a whole, before anyone relies on it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.questions import Reason, Status
from sonoforge.schemas.results import ThinCategory
from sonoforge.schemas.settings import public_path
from sonoforge.schemas.sources import collection_name
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.work import SourceStatus
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.release.publishing.rows import without_later_turns
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import Release

_CAUSES_SHOWN = 8


class LossError(SonoforgeError):
    """The release would have lacked too much of the last one."""


def refuse_loss(project: Project, ledger: Ledger, earlier: Release | None) -> LossError | None:
    """New questions don't make up for lost ones, since scores and reviews belong to the old."""
    kept = {each.question_id for each in ledger.candidates if each.status is Status.KEPT}
    if earlier is None or not kept:
        return None
    before = earlier.questions()
    lost = [question for question in before if question.question_id not in kept]
    limit = project.settings.guards.max_loss
    delayed = _delayed(lost, ledger) if limit < 1 else 0
    if not lost or (len(lost) / len(before) <= limit and not delayed):
        return None
    causes = Counter(_causes(lost, ledger)).most_common()
    lines = [f"  {count} {cause}" for cause, count in causes[:_CAUSES_SHOWN]]
    if rest := sum(count for _, count in causes[_CAUSES_SHOWN:]):
        lines.append(f"  {rest} for other causes")
    share, added = len(lost) / len(before), len(kept) - len(before) + len(lost)
    objection = (
        f"guards.max_loss allows a loss of {limit:.0%}"
        if share > limit
        else f"{delayed} of them only through a fault that may pass"
    )
    fault = (
        f"Nothing was published: {len(lost)} of the {len(before)} questions of {earlier.name} ({share:.0%}) "
        f"would be lost and {added} added, and {objection}."
    )
    fix = (
        "The work is stored, and `sonoforge rejected` shows the verdicts. "
        "Mend the cause and build again, or publish with `build --allow-loss`."
    )
    return LossError("\n".join([fault, *lines, fix]))


def _delayed(lost: Sequence[QuestionEntry], ledger: Ledger) -> int:
    """A release without these would break up their sets for good, though they are back tomorrow."""
    reasons = (Reason.MODEL_FAULT, Reason.POOL_WAITING)
    pending = {
        each.question_id for each in ledger.candidates if each.verdict and each.verdict.reason in reasons
    }
    uris = {public_path(source.uri) for source in ledger.delayed_sources}
    return sum(each.question_id in pending or not uris.isdisjoint(_addresses(each)) for each in lost)


def _addresses(question: QuestionEntry) -> tuple[str, str]:
    """Of its source, and of the collection that an image is in."""
    return question.source_uri, f"{collection_name(question.source_uri)}/"


def _causes(lost: Sequence[QuestionEntry], ledger: Ledger) -> Iterator[str]:
    candidates = {each.question_id: each for each in ledger.candidates}
    # A source that cannot be read may have another id, since a video goes by its content.
    sources = {
        name: source
        for source in reversed(ledger.log.sources)
        for name in (source.source_id, public_path(source.uri))
    }
    for question in lost:
        candidate = candidates.get(question.question_id)
        candidate = candidate or (candidates.get(question.turn.case_id) if question.turn else None)
        source = next(filter(None, map(sources.get, (question.source_id, *_addresses(question)))), None)
        is_image = question.is_image
        where = _addresses(question)[is_image]
        if candidate and candidate.verdict and (reason := candidate.verdict.reason):
            yield f"{candidate.status} as {reason}: {reason.meaning}"
        elif source is None:
            lack = " with these images" if is_image else ""
            yield f"from {where}, which sources.csv no longer lists{lack}"
        elif source.status is SourceStatus.OK:
            yield f"from {where}, whose {'labels' if is_image else 'events or question types'} are now others"
        else:
            yield f"from {where} ({source.status}: {source.reason}): {source.detail}"


def thin_categories(project: Project, ledger: Ledger) -> tuple[ThinCategory, ...]:
    """A chest case counts once, as it does in a score. A build that kept nothing has no score to warn of."""
    sources = Counter(source.category for source in ledger.log.sources)
    scored = without_later_turns(ledger.candidates)
    kept = Counter(each.source.category for each in scored if each.status is Status.KEPT)
    return tuple(
        ThinCategory(category=name, questions=kept[name], sources=count)
        for name, count in sorted(sources.items())
        if kept and kept[name] < project.settings.guards.thin_category
    )
