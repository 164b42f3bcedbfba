"""The state of each decision on a question, and which decisions need another look."""

from collections.abc import Collection, Iterator, Sequence

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.questions import Reason
from sonoforge.schemas.reviews import Action, Remark, Review, ReviewEntry, SpotMark
from sonoforge.tasks.core.about import Clip
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.core.review_state import ReviewState

_NAMED = 10


def entries(now: ReviewState, revision: str | None) -> list[ReviewEntry]:
    """The decisions, each with its state beside the question as it is now."""
    undone = {review.undoes for review in now.reviews}

    def state(review: Review) -> str:
        if review.review_id in undone:
            return "undone"
        if review in now.outdated:
            return "stale"
        if review not in now.in_force:
            return "replaced"
        return "stale" if review.action is Action.ACCEPT and review.revision != revision else "standing"

    decisions = (review for review in now.reviews if review.action is not Action.UNDO)
    return [ReviewEntry.model_validate({**dict(review), "state": state(review)}) for review in decisions]


def to_look_at(now: ReviewState, revision: str | None, reason: str | None) -> list[Remark]:
    """What a person should weigh again beside this question. Empty once they have settled it."""
    if isinstance(now.rejection, Review) or now.acceptance(revision):
        return []
    # An acceptance reaches every copy of a question, and is looked at beside the one that is used.
    acceptances = () if reason == Reason.DUPLICATE_QUESTION else now.acceptances
    return [*now.outdated, *acceptances, *now.wrong_marks]


def idle_edits(decisions: Decisions, used: Collection[str], video_ids: Collection[str]) -> list[Remark]:
    """The edits of these videos on whose footage no question stands. `used` has the ids of the others."""
    return [
        each
        for each in decisions.live
        if isinstance(each, Review) and each.wording and each.review_id not in used
        if not decisions.goes_by_id and each.footage and each.footage.video_id in video_ids
    ]


def attention_notes(
    decisions: Decisions, candidates: Sequence[Candidate], video_ids: Collection[str]
) -> Iterator[str]:
    """For the end of a build."""
    due = {
        each: remarks
        for each in candidates
        if (remarks := to_look_at(each.reviews, each.revision, each.verdict.reason if each.verdict else None))
    }
    if due:
        count = len({(remark.created_at, remark.reviewer) for remarks in due.values() for remark in remarks})
        held = sum(bool(each.reviews.hold or each.reviews.rejection) for each in due)
        yield (
            f"Decisions that need another look: {count}. Questions that they concern: {len(due)}, with "
            f"{held} held back until then. `sonoforge review` lists them."
        )
    names = {each.question_id for each in candidates}
    if unplaced := [each for each in decisions.unplaced if each.question_id not in names]:
        yield (
            f"Decisions whose footage was not found: {len(unplaced)} ({_named(unplaced)}). No release or "
            "build here has their questions, so a new question on the same clip is not held to them. Restore "
            "the release that they were made on, or decide again and delete their lines from reviews/. "
            "The review app's overview names them all."
        )
    used = {review.review_id for each in candidates for review in each.reviews.reviews}
    if idle := idle_edits(decisions, used, video_ids):
        yield (
            f"Edits on whose clip no question stands now: {len(idle)} ({_named(idle)}). They are kept, and "
            "hold again when one does."
        )


def refuse_newly_placed(candidates: Sequence[Candidate]) -> SonoforgeError | None:
    """A decision that only this build's ids have placed came too late for the other questions on its clip."""
    late = {
        remark: None
        for each in candidates
        for remark in (each.reviews.edit, each.reviews.rejection, *each.reviews.wrong_marks)
        if remark and remark.footage is None
        if remark.question_id == each.question_id and isinstance(each.about, Clip)
    }
    if not late:
        return None
    return SonoforgeError(
        f"Nothing was published: only this build has shown which clips some decisions are about "
        f"({_named(list(late))}). The work is stored. Build again, so that they hold for every question on "
        "those clips."
    )


def name_of(remark: Remark) -> str:
    what = "spot check" if isinstance(remark, SpotMark) else remark.action
    return f"{what} of {remark.question_id} on {remark.created_at:%Y-%m-%d}"


def _named(remarks: Sequence[Remark]) -> str:
    rest = [f"and {len(remarks) - _NAMED} more"] if remarks[_NAMED:] else []
    return "; ".join([*map(name_of, remarks[:_NAMED]), *rest])
