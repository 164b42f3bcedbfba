"""Loads a project's decisions with their footage, and indexes them by the questions that they concern."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from sonoforge.schemas.kinds import Medium
from sonoforge.schemas.labels import TaskTerms
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Decision, Footage, FoundCopy, Review, ReviewState, SpotMark
from sonoforge.tasks.core.decisions.footage import FootageLookup, find_footage
from sonoforge.tasks.core.decisions.precedence import active, review_state
from sonoforge.tasks.core.decisions.related import DraftedQuestion
from sonoforge.warehouse.former_ids import ids_as_in
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.renaming import renamed
from sonoforge.warehouse.reviews import (
    add_found,
    not_undone,
    read_all,
    read_marks_and_undos,
    read_reviews,
)

D = TypeVar("D", Review, SpotMark)


class Decisions:
    """A project's reviews and spot-check marks. `state_of` says what they come to for one question."""

    def __init__(
        self,
        reviews: Sequence[Review],
        marks: Sequence[SpotMark],
        found: FootageLookup,
        medium: Medium,
        copies: Sequence[FoundCopy],
        labels: Mapping[str, TaskTerms],
    ) -> None:
        """`found` has the footage of the decisions that were stored without it."""
        self.reviews = list(_with_earlier_edits(reviews, found))
        self.marks_and_undos = [_with_footage(each, found) for each in marks]
        self.marks = not_undone(self.marks_and_undos)
        self.all: list[Decision] = [*self.reviews, *self.marks]
        self.goes_by_id = not medium.is_timed
        """A question about an image keeps its id. One about a clip gets a new one when its times change."""
        self._copies, self._labels = grouped(copies, lambda each: each.original), labels
        filed = ((name, each) for each in self.all for name in self.filed_under(each))
        self._by_name = grouped(filed, lambda pair: pair[0])
        self._undos = grouped(self.reviews, lambda each: each.undoes)

    def filed_under(self, decision: Decision) -> set[str | None]:
        """The id of its image's question or of its video, and its files' checksums. None for any video."""
        if (seen := decision.footage) is None:
            return {decision.question_id if self.goes_by_id else None}
        return {decision.question_id if self.goes_by_id else seen.video_id, *self._checksums(seen)}

    def state_of(self, question: DraftedQuestion) -> ReviewState:
        here = question.footage
        names = (question.question_id if self.goes_by_id else here.video_id, here.checksum, None)
        found = {id(each): each for name in names for _, each in self._by_name.get(name, ())}
        decided = [each.review_id for each in found.values() if isinstance(each, Review)]
        # An undo is filed with the page that it was made on, which need not be where its decision is.
        found |= {id(undo): undo for each in decided for undo in self._undos.get(each, ())}
        return review_state(question, [self._as_made_on(here, each) for each in found.values()])

    @cached_property
    def active(self) -> list[Decision]:
        """The reviews that are not undone, and the marks that call a key wrong."""
        return active(self.all)

    @cached_property
    def has_moves(self) -> bool:
        return any(each.times for each in self.reviews)

    @property
    def without_footage(self) -> list[Decision]:
        return [each for each in self.active if each.footage is None]

    def idle_edits(self, states: Iterable[ReviewState], video_ids: Collection[str]) -> list[Decision]:
        """The edits on these videos that concern none of the questions, whose states are given."""
        used = {review.review_id for each in states for review in each.reviews}
        return [
            each
            for each in self.active
            if isinstance(each, Review) and (each.wording or each.times) and each.review_id not in used
            if not self.goes_by_id and each.footage and each.footage.video_id in video_ids
        ]

    def _checksums(self, footage: Footage) -> set[str]:
        """The checksums of its file, and of the other files in which a build has found the same footage."""
        if footage.checksum is None:
            return set()
        return {footage.checksum, *(each.checksum for each in self._copies.get(footage.checksum, ()))}

    def _as_made_on(self, here: Footage, decision: Decision) -> Decision:
        """A decision on an image, as if it had been made on this copy of it and with today's vocabulary."""
        if (seen := decision.footage) is None or not seen.is_image:
            return decision
        changes: dict[str, object] = {}
        if here.checksum in self._checksums(seen):
            seen = seen.model_copy(update={"checksum": here.checksum})
        if terms := self._labels.get(seen.question_type):
            # A label that the vocabulary has lost may be any of today's, so a new name mends no wrong key.
            lost = seen.answer if isinstance(decision, Review) else ""
            seen = seen.model_copy(update={"answer": terms.meaning(seen.answer) or lost})
            if isinstance(decision, Review) and (given := decision.wording):
                label = terms.meaning(given.answer) or given.answer
                changes["wording"] = given.model_copy(update={"answer": label})
        return decision.model_copy(update=changes | {"footage": seen})


def load_decisions(
    project: Project,
    release: str | None = None,
    find: Callable[[Project, Sequence[Decision]], FootageLookup] = find_footage,
) -> Decisions:
    """The decisions, with the question ids of that release, or else of the latest build. Writes nothing.

    `find` is for a caller that loads them often, and keeps what `find_footage` has found.
    """
    reviews, marks = read_reviews(project.root), read_marks_and_undos(project.root)
    stored: list[Decision] = [*reviews, *marks]
    found = find(project, [each for each in stored if each.footage is None])
    ids = ids_as_in(project.root, release, {each.question_id for each in stored})
    reviews, marks = [renamed(each, ids) for each in reviews], [renamed(each, ids) for each in marks]
    found = {(ids.get(name, name), ids.get(seen, seen)): each for (name, seen), each in found.items()}
    copies = read_all(project.root, FoundCopy)
    return Decisions(reviews, marks, found, project.kind.medium, copies, project.labels)


def _with_footage(decision: D, found: FootageLookup) -> D:
    footage = decision.footage or found.get((decision.question_id, decision.revision))
    return decision if footage is decision.footage else decision.model_copy(update={"footage": footage})


def _with_earlier_edits(reviews: Sequence[Review], found: FootageLookup) -> Iterator[Review]:
    """Adds the footage. After an edit, the reviewer saw the edited key and not that of the last build."""
    undone = {each.undoes for each in reviews}
    shown = dict(found)
    for review in reviews:
        placed = _with_footage(review, shown)
        if placed.footage and review.wording and review.review_id not in undone:
            edited = placed.footage.model_copy(update={"answer": review.wording.answer})
            shown[review.question_id, review.revision] = edited
        yield placed


def decided_footage(project: Project) -> Iterator[tuple[str, Footage]]:
    footage = (each.footage for each in load_decisions(project).active)
    return ((each.checksum, each) for each in footage if each and each.checksum)


def add_copies(project: Project, pairs: Iterable[tuple[str, str]]) -> None:
    """Stores pairs of checksums in reviews/copies/, where the review app and the team find them too."""
    found = {FoundCopy(original=original, checksum=copy) for original, copy in pairs if original != copy}
    new = found - set(read_all(project.root, FoundCopy))
    add_found(project.root, sorted(new, key=lambda each: (each.original, each.checksum)))
