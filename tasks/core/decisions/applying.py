"""What people's decisions do to a build. Overruling itself happens in `Candidate`, as checks are made."""

from collections import defaultdict
from collections.abc import Sequence

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.names import name_key
from sonoforge.schemas.questions import Finding, Reason, Status, Verified, Wording
from sonoforge.schemas.reviews import Action, Footage, Remark, Review, SpotMark, SpotResult
from sonoforge.schemas.turns import is_opening
from sonoforge.tasks.core.about import Clip, as_stored
from sonoforge.tasks.core.candidate import REVIEW, Candidate, ordered, tidy_option
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.core.decisions.reach import Drafted
from sonoforge.tasks.core.intervals import wilson


def apply_reviews(candidate: Candidate, reviews: Decisions, seed: int) -> None:
    """Comes after the question's first revision, and before any check."""
    if not (reviews.reviews or reviews.marks):
        return
    candidate.reviews = now = reviews.standing(_drafted(candidate))
    if now.edit and (edit := now.wording):
        options = ordered(map(tidy_option, edit.options), seed, candidate.tie_break)
        candidate.revise(Wording(stem=edit.stem, answer=edit.answer, options=options), "edit")
        candidate.note([Finding(check_name=REVIEW, passed=None, detail=_told("Edited", now.edit))])
    if isinstance(now.rejection, Review):
        candidate.require([Finding.of(REVIEW, Reason.REJECTED_BY_PERSON, _told("Rejected", now.rejection))])
    elif now.rejection:
        problem = f"A spot check on {now.rejection.created_at:%Y-%m-%d} found this key wrong."
        candidate.require([Finding.of(REVIEW, Reason.REJECTED_BY_PERSON, problem)])
    elif now.hold:
        candidate.require([Finding.of(REVIEW, Reason.NEEDS_ANOTHER_LOOK, _why_held(now.hold))])


def refuse_overtaken(candidates: Sequence[Candidate], reviews: Decisions) -> SonoforgeError | None:
    """A build may take hours, and people go on reviewing meanwhile."""

    def is_overtaken(candidate: Candidate) -> bool:
        now = reviews.standing(_drafted(candidate))
        return bool(now.rejection or now.hold) or now.edit != candidate.reviews.edit

    kept = (each for each in candidates if each.status is Status.KEPT and (reviews.reviews or reviews.marks))
    decidable = (each for each in kept if is_opening(each.turn))
    if not (late := [each.question_id for each in decidable if is_overtaken(each)]):
        return None
    return SonoforgeError(
        f"Nothing was published: people have just rejected or changed {len(late)} of the questions, such as "
        f"{late[0]}. The work is stored. Run the command again, to take in their decisions."
    )


def _drafted(candidate: Candidate) -> Drafted:
    first, name = candidate.revisions[0], candidate.question_id
    spec, box = as_stored(candidate.about)
    footage = Footage(
        video_id=candidate.source.group_id,
        checksum=candidate.source.checksum,
        start_s=spec.start_s,
        end_s=spec.end_s,
        question_type=candidate.question_type,
        format=candidate.format,
        answer=first.answer,
        narration=candidate.evidence if isinstance(candidate.about, Clip) else "",
        box=box,
    )
    return Drafted(name, first.revision, first.question, footage)


def _why_held(remark: Remark) -> str:
    if isinstance(remark, SpotMark):
        what = "a spot check found the key of {} wrong"
    else:
        what = "a reviewer rejected {}" if remark.action is Action.REJECT else "a reviewer corrected {}"
    return (
        f"On {remark.created_at:%Y-%m-%d} {what.format(remark.question_id)}, which was about the same "
        "footage. Accept, correct or reject this question."
    )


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
        elif candidate.verified is Verified.PERSON and candidate.reviews.reviews:
            # A repair has carried it over, and its acceptance was taken back since.
            candidate.verified = Verified.NONE


def spot_results(marks: Sequence[SpotMark]) -> tuple[SpotResult, ...]:
    """Questions count as they were when checked: leaving out those mended since would flatter the rest."""
    latest = {(name_key(mark.reviewer), mark.question_id, mark.revision): mark for mark in marks}
    results = []
    for kept in (True, False):
        own = [mark for mark in latest.values() if mark.was_kept is kept]
        verdicts: defaultdict[object, set[bool | None]] = defaultdict(set)
        for mark in own:
            verdicts[_key_checked(mark)].add(mark.key_is_right)
        unsure = sum(each == {None} for each in verdicts.values())
        checked, wrong = len(verdicts) - unsure, sum(False in each for each in verdicts.values())
        if own:
            low, high = wilson(wrong, checked)
            reviewers = len({name_key(mark.reviewer) for mark in own})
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


def _key_checked(mark: SpotMark) -> object:
    """The two formats of a clip have one key."""
    if (seen := mark.footage) and not seen.is_image:
        return seen.video_id, seen.start_s, seen.end_s, seen.answer
    return mark.question_id, mark.revision


def _told(verb: str, review: Review) -> str:
    reason = f": {review.note}" if review.note else "."
    return f"{verb} by {review.reviewer} on {review.created_at:%Y-%m-%d}{reason}"
