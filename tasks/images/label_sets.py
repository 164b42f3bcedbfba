"""Balanced sets of labelled images, in which each option is the answer for exactly one image."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sonoforge.schemas.labels import TaskTerms
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.schemas.record import digest, grouped
from sonoforge.tasks.core.candidate import Candidate, ordered
from sonoforge.tasks.images.build import SET_CHECK, collection_of, keep_in_set, scope_of
from sonoforge.warehouse.former_ids import image_set_id

Members = Sequence[Candidate]
_BY_PHANTOM = {True: "phantom images", False: "clinical images", None: "images"}


@dataclass(frozen=True)
class SetMaker:
    """Makes the sets of one task."""

    terms: TaskTerms
    seed: int
    mixes_collections: bool
    labels_file: str

    def match(
        self, candidates: Members, earlier: Iterable[Sequence[str]], draw: Callable[[Members], None]
    ) -> None:
        """Keeps or rejects every candidate. `earlier` has the ids in each of the last release's sets.

        `draw` makes the pictures, and may reject some. It is slow, so only those in a set get it.
        """
        by_id = {each.question_id: each for each in candidates}
        sets = [[by_id[one] for one in ids] for ids in earlier if all(one in by_id for one in ids)]
        drawn: set[Candidate] = set()
        while True:
            sets = list(filter(self._is_sound, sets))
            sets += self._new_sets(_unplaced(candidates, sets))
            if not (new := [each for members in sets for each in members if each not in drawn]):
                break
            draw(new)
            drawn.update(new)
        for pool in _pools([each for each in candidates if each.is_open], self.mixes_collections):
            finding = self._why_left_over(pool)
            for each in _unplaced(pool, sets):
                each.require([finding])
        for members in sets:
            self._keep(members)

    def _is_sound(self, members: Members) -> bool:
        return (
            all(each.is_open for each in members)
            and len(_pools(members, self.mixes_collections)) == 1
            and len(members) == self.terms.options
            and self._options([each.answer for each in members]) is not None
        )

    def _new_sets(self, candidates: Members) -> list[list[Candidate]]:
        waiting = sorted(candidates, key=lambda each: digest(self.seed, each.tie_break))
        sets: list[list[Candidate]] = []
        for mixed in (False, True) if self.mixes_collections else (False,):
            sets += [each for pool in _pools(_unplaced(waiting, sets), mixed) for each in self._pack(pool)]
        return sets

    def _pack(self, pool: Members) -> Iterator[list[Candidate]]:
        """Takes the labels with most images left, which gives the most sets. The least used wins a tie."""
        stacks = grouped(pool, lambda each: each.answer)
        sizes = {label: len(stack) for label, stack in stacks.items()}

        def urgency(label: str) -> tuple[int, int]:
            return -len(stacks[label]), sizes[label]

        while labels := self._options(sorted(filter(stacks.get, stacks), key=urgency)):
            yield [stacks[label].pop() for label in labels]

    def _options(self, labels: Sequence[str], chosen: tuple[str, ...] = ()) -> tuple[str, ...] | None:
        """The first choice of enough labels that all exclude one another."""
        if not (needed := self.terms.options - len(chosen)):
            return chosen
        for place, label in enumerate(labels):
            rest = [other for other in labels[place + 1 :] if self.terms.exclude(label, other)]
            if 1 + len(rest) >= needed and (found := self._options(rest, (*chosen, label))):
                return found
        return None

    def _why_left_over(self, pool: Members) -> Finding:
        labels, source = sorted({each.answer for each in pool}), pool[0].source
        which = f"the {_BY_PHANTOM[source.phantom]} for this task in {source.split}"
        if len(labels) == 1:
            return Finding.of(SET_CHECK, Reason.ONE_LABEL, f'All {which} are "{labels[0]}".')
        if self._options(labels) is None:
            problem = (
                f"A set needs {self.terms.options} labels that exclude one another, and {which} have only: "
                f"{'; '.join(labels)}. Add a collection, or lower the task's options in {self.labels_file}."
            )
            return Finding.of(SET_CHECK, Reason.TOO_FEW_OPTIONS, problem)
        return Finding.of(SET_CHECK, Reason.SURPLUS, f"Among {which}, too few with other labels are left.")

    def _keep(self, members: Members) -> None:
        ids = sorted(each.question_id for each in members)
        set_id, tie_break = image_set_id(ids), image_set_id(each.tie_break for each in members)
        options = ordered((each.answer for each in members), self.seed, tie_break)
        for each in members:
            each.set_id, each.set_scope = set_id, scope_of(members)
            wording = Wording(stem=self.terms.question, answer=each.answer, options=options)
            keep_in_set(each, wording, f"It is in set {set_id}: {', '.join(ids)}.")


def _pools(candidates: Members, mixed: bool) -> list[list[Candidate]]:
    """The groups within which sets are made. Phantoms never meet clinical images."""

    def pool(each: Candidate) -> object:
        return each.source.split, each.source.phantom, None if mixed else collection_of(each)

    return list(grouped(candidates, pool).values())


def _unplaced(candidates: Members, sets: Sequence[Members]) -> list[Candidate]:
    placed = {each for members in sets for each in members}
    return [each for each in candidates if each.is_open and each not in placed]
