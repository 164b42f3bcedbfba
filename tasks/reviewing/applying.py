"""What people's decisions do to a build. Overruling itself happens in `Candidate`, as checks are made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sonoforge.schemas.questions import Finding, Reason, Status, Verified, Wording
from sonoforge.schemas.reviews import Review, SpotMark, SpotResult, basis_of
from sonoforge.tasks.core.candidate import REVIEW, Candidate, ordered, tidy_option
from sonoforge.tasks.core.standing import standing
from sonoforge.tasks.screening.checkers import wilson


def apply_reviews(candidate: Candidate, reviews: Mapping[str, Sequence[Review]], seed: int) -> None:
    """Comes after the question's first revision, and before any check."""
    first, spec = candidate.revisions[0], candidate.spec
    basis = basis_of(first.answer, spec.start_s, spec.end_s)
    candidate.reviews = now = standing(reviews.get(candidate.question_id, ()), basis, first.revision)
    if now.edit and (edit := now.edit.wording):
        options = ordered(map(tidy_option, edit.options), seed, candidate.question_id)
        candidate.revise(Wording(stem=edit.stem, answer=tidy_option(edit.answer), options=options), "edit")
        candidate.note([Finding(check_name=REVIEW, passed=None, detail=_told("Edited", now.edit))])
    if now.rejection:
        candidate.require([Finding.of(REVIEW, Reason.REJECTED_BY_PERSON, _told("Rejected", now.rejection))])


def hold_unaccepted(candidates: Sequence[Candidate]) -> None:
    """Half a set would not be balanced, so a set waits for all its members."""
    kept = [candidate for candidate in candidates if candidate.status is Status.KEPT]
    waiting = {each.set_id or each.question_id for each in kept if not each.acceptance}
    for candidate in kept:
        if (candidate.set_id or candidate.question_id) in waiting:
            detail = (
                "Others in its set are not accepted yet."
                if candidate.acceptance
                else "Nobody has accepted it."
            )
            finding = Finding(check_name=REVIEW, passed=None, detail=detail, reason=Reason.AWAITING_REVIEW)
            candidate.require([finding])


def credit_acceptances(candidates: Sequence[Candidate]) -> None:
    for candidate in candidates:
        if candidate.status is Status.KEPT and (review := candidate.acceptance):
            candidate.verified = Verified.PERSON
            candidate.note([Finding(check_name=REVIEW, passed=True, detail=_told("Accepted", review))])


def spot_results(marks: Sequence[SpotMark]) -> tuple[SpotResult, ...]:
    """Questions count as they were when checked: leaving out those mended since would flatter the rest."""
    latest = {(mark.reviewer, mark.question_id, mark.revision): mark for mark in marks}
    results = []
    for kept in (True, False):
        own = [mark for mark in latest.values() if mark.was_kept is kept]
        verdicts: defaultdict[tuple[str, str], set[bool | None]] = defaultdict(set)
        for mark in own:
            verdicts[mark.question_id, mark.revision].add(mark.key_is_right)
        unsure = sum(each == {None} for each in verdicts.values())
        checked, wrong = len(verdicts) - unsure, sum(False in each for each in verdicts.values())
        if own:
            low, high = wilson(wrong, checked)
            reviewers = len({mark.reviewer for mark in own})
            results.append(
                SpotResult(
                    kept=kept,
                    checked=checked,
                    wrong=wrong,
                    unsure=unsure,
                    low=low,
                    high=high,
                    reviewers=reviewers,
                )
            )
    return tuple(results)


def _told(verb: str, review: Review) -> str:
    reason = f": {review.note}" if review.note else "."
    return f"{verb} by {review.reviewer} on {review.created_at:%Y-%m-%d}{reason}"
