"""A project's decisions and spot checks, each with its footage, and found by the question that is asked."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from sonoforge.schemas.kinds import Medium
from sonoforge.schemas.record import grouped
from sonoforge.schemas.reviews import Remark, Review, SpotMark
from sonoforge.tasks.core.decisions.aliases import Aliases
from sonoforge.tasks.core.decisions.footage import Lookup, find_footage, without_footage
from sonoforge.tasks.core.decisions.precedence import live, standing
from sonoforge.tasks.core.decisions.reach import Drafted
from sonoforge.tasks.core.review_state import ReviewState
from sonoforge.warehouse.former_ids import ids_as_in
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.renaming import renamed
from sonoforge.warehouse.reviews import not_undone, read_found_copies, read_reviews, read_spot_lines

Line = TypeVar("Line", Review, SpotMark)


class Decisions:
    def __init__(
        self,
        reviews: Sequence[Review],
        marks: Sequence[SpotMark],
        found: Lookup,
        medium: Medium,
        aliases: Aliases,
    ) -> None:
        """`found` has the footage of the lines that do not carry their own."""
        self.reviews = list(_with_earlier_edits(reviews, found))
        self.spot_lines = [_placed(each, found) for each in marks]
        self.marks = not_undone(self.spot_lines)
        self.goes_by_id = not medium.is_timed
        """A question about an image keeps its id. One about a clip gets a new one when its times change."""
        remarks: list[Remark] = [*self.reviews, *self.marks]
        self._aliases = aliases
        filed = ((name, each) for each in remarks for name in self.filed_under(each))
        self._by_name = grouped(filed, lambda pair: pair[0])
        self._undos = grouped(self.reviews, lambda each: each.undoes)

    def filed_under(self, remark: Remark) -> set[str | None]:
        """The id of its image's question or of its video, and its files' checksums. None for any video."""
        if (seen := remark.footage) is None:
            return {remark.question_id if self.goes_by_id else None}
        return {remark.question_id if self.goes_by_id else seen.video_id, *self._aliases.checksums(seen)}

    def standing(self, question: Drafted) -> ReviewState:
        here = question.footage
        names = (question.question_id if self.goes_by_id else here.video_id, here.checksum, None)
        found = {id(each): each for name in names for _, each in self._by_name.get(name, ())}
        decided = [each.review_id for each in found.values() if isinstance(each, Review)]
        # An undo is filed with the page that it was made on, which need not be where its decision is.
        found |= {id(undo): undo for each in decided for undo in self._undos.get(each, ())}
        return standing(question, [self._aliases.as_seen_from(here, each) for each in found.values()])

    @cached_property
    def live(self) -> list[Remark]:
        """The decisions that are not undone, and the marks that call a key wrong."""
        return live([*self.reviews, *self.marks])

    @property
    def unplaced(self) -> list[Remark]:
        """Those whose footage was not found."""
        return [each for each in self.live if each.footage is None]


def load_decisions(
    project: Project,
    release: str | None = None,
    find: Callable[[Project, Sequence[Remark]], Lookup] = find_footage,
) -> Decisions:
    """Under the ids of that release, or else of the latest build. Writes nothing.

    `find` is for a caller that loads them often, and keeps what `find_footage` has found.
    """
    reviews, marks = read_reviews(project.root), read_spot_lines(project.root)
    found = find(project, without_footage(reviews, marks))
    ids = ids_as_in(project.root, release, {each.question_id for lines in (reviews, marks) for each in lines})
    reviews, marks = [renamed(each, ids) for each in reviews], [renamed(each, ids) for each in marks]
    found = {(ids.get(name, name), ids.get(seen, seen)): each for (name, seen), each in found.items()}
    aliases = Aliases(read_found_copies(project.root), project.labels)
    return Decisions(reviews, marks, found, project.kind.medium, aliases)


def _placed(line: Line, found: Lookup) -> Line:
    footage = line.footage or found.get((line.question_id, line.revision))
    return line if footage is line.footage else line.model_copy(update={"footage": footage})


def _with_earlier_edits(reviews: Sequence[Review], found: Lookup) -> Iterator[Review]:
    """A page shows an edit at once, while a trail has the key of the last build."""
    undone = {each.undoes for each in reviews}
    shown = dict(found)
    for review in reviews:
        placed = _placed(review, shown)
        if placed.footage and review.wording and review.review_id not in undone:
            edited = placed.footage.model_copy(update={"answer": review.wording.answer})
            shown[review.question_id, review.revision] = edited
        yield placed
