"""Which of a question's decisions hold. The latest wins, whoever made it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sonoforge.schemas.reviews import Action, Review, ReviewEntry


@dataclass(frozen=True)
class Standing:
    edit: Review | None = None
    rejection: Review | None = None
    acceptances: tuple[Review, ...] = ()
    """Each is of one revision. Overruling a draft's rejection can lead to another revision to accept."""

    @property
    def reviews(self) -> list[Review]:
        return [review for review in (self.edit, self.rejection, *self.acceptances) if review]

    def acceptance(self, revision: str | None) -> Review | None:
        return next((review for review in reversed(self.acceptances) if review.revision == revision), None)


def by_question(reviews: Iterable[Review]) -> dict[str, list[Review]]:
    found: defaultdict[str, list[Review]] = defaultdict(list)
    for review in reviews:
        found[review.question_id].append(review)
    return dict(found)


def live(reviews: Sequence[Review]) -> list[Review]:
    undone = {review.undoes for review in reviews}
    return [each for each in reviews if each.action is not Action.UNDO and each.review_id not in undone]


def standing(reviews: Sequence[Review], basis: str, first_revision: str) -> Standing:
    """`reviews` are one question's, oldest first. A repair starts from the revision that was published."""
    now = Standing()
    for review in live(reviews):
        if not _concerns(review, basis, first_revision):
            continue
        if review.action is Action.EDIT:
            now = Standing(edit=review)
        elif review.action is Action.REJECT:
            now = Standing(edit=now.edit, rejection=review)
        else:
            now = Standing(edit=now.edit, acceptances=(*now.acceptances, review))
    return now


def entries(
    reviews: Sequence[Review], basis: str, first_revision: str, revision: str | None
) -> list[ReviewEntry]:
    """The decisions, each with its state beside the question as it is now."""
    holding, alive = standing(reviews, basis, first_revision).reviews, live(reviews)

    def state(review: Review) -> str:
        if review not in alive:
            return "undone"
        if not _concerns(review, basis, first_revision):
            return "stale"
        if review not in holding:
            return "replaced"
        return "stale" if review.action is Action.ACCEPT and review.revision != revision else "standing"

    decisions = (review for review in reviews if review.action is not Action.UNDO)
    return [ReviewEntry.model_validate({**dict(review), "state": state(review)}) for review in decisions]


def _concerns(review: Review, basis: str, first_revision: str) -> bool:
    return review.basis == basis or review.revision == first_revision
