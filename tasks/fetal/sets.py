"""The match stage: balanced sets, in which each option is the answer for exactly one image."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from sonoforge.schemas.fetal_vocabulary import TaskTerms
from sonoforge.schemas.questions import Finding, Reason, SetScope, Wording
from sonoforge.schemas.record import digest, grouped
from sonoforge.schemas.settings import Settings
from sonoforge.tasks.core.candidate import Candidate, ordered
from sonoforge.tasks.images.candidates import collection_of
from sonoforge.warehouse.former_ids import image_set_id

Members = Sequence[Candidate]
_CHECK = "balanced_set"
_SETTINGS = {True: "phantom images", False: "clinical images", None: "images"}


def match(
    candidates: Members,
    terms: TaskTerms,
    earlier: Iterable[Sequence[str]],
    settings: Settings,
    prepare: Callable[[Members], None],
) -> None:
    """Closes all of one task's candidates. `earlier` has the ids in each of the last release's sets.

    `prepare` makes the pictures, and may reject some. It is slow, so only those in a set get it.
    """
    by_id = {each.question_id: each for each in candidates}
    sets = [[by_id[member] for member in ids] for ids in earlier if all(member in by_id for member in ids)]
    prepared: set[Candidate] = set()
    while True:
        sets = [members for members in sets if _is_sound(members, terms, settings)]
        sets += _new_sets(_unplaced(candidates, sets), terms, settings)
        if not (new := [each for members in sets for each in members if each not in prepared]):
            break
        prepare(new)
        prepared.update(new)
    _reject_rest([each for each in candidates if each.is_open], sets, terms, settings)
    for members in sets:
        _close(members, terms, settings.seed)


def _pool(candidate: Candidate, mixed: bool) -> Hashable:
    """Phantoms never meet clinical images, so each kind is balanced in itself."""
    source = candidate.source
    return source.split, source.phantom, None if mixed else collection_of(candidate)


def _pools(candidates: Members, mixed: bool) -> Iterable[list[Candidate]]:
    return grouped(candidates, lambda each: _pool(each, mixed)).values()


def _unplaced(candidates: Members, sets: Sequence[Members]) -> list[Candidate]:
    placed = {each for members in sets for each in members}
    return [each for each in candidates if each.is_open and each not in placed]


def _is_sound(members: Members, terms: TaskTerms, settings: Settings) -> bool:
    return (
        all(each.is_open for each in members)
        and len({_pool(each, settings.fetal.mix_collections) for each in members}) == 1
        and len(members) == terms.options
        and _options([each.answer for each in members], terms) is not None
    )


def _new_sets(candidates: Members, terms: TaskTerms, settings: Settings) -> list[list[Candidate]]:
    waiting = sorted(candidates, key=lambda each: digest(settings.seed, each.tie_break))
    sets: list[list[Candidate]] = []
    for mixed in (False, True) if settings.fetal.mix_collections else (False,):
        sets += [each for pool in _pools(_unplaced(waiting, sets), mixed) for each in _pack(pool, terms)]
    return sets


def _pack(pool: Members, terms: TaskTerms) -> Iterator[list[Candidate]]:
    """The labels with most images left give the most sets. Among equals, the least used goes first."""
    stacks = grouped(pool, lambda each: each.answer)
    sizes = {label: len(stack) for label, stack in stacks.items()}

    def urgency(label: str) -> tuple[int, int]:
        return -len(stacks[label]), sizes[label]

    while labels := _options(sorted(filter(stacks.get, stacks), key=urgency), terms):
        yield [stacks[label].pop() for label in labels]


def _options(labels: Sequence[str], terms: TaskTerms, chosen: tuple[str, ...] = ()) -> tuple[str, ...] | None:
    """The first choice of enough labels that all exclude one another."""
    if len(chosen) == terms.options:
        return chosen
    for place, label in enumerate(labels):
        rest = [other for other in labels[place + 1 :] if terms.exclude(label, other)]
        if len(chosen) + 1 + len(rest) >= terms.options and (
            found := _options(rest, terms, (*chosen, label))
        ):
            return found
    return None


def _reject_rest(candidates: Members, sets: Sequence[Members], terms: TaskTerms, settings: Settings) -> None:
    placed = {each for members in sets for each in members}
    for pool in _pools(candidates, settings.fetal.mix_collections):
        labels, source = sorted({each.answer for each in pool}), pool[0].source
        which = f"the {_SETTINGS[source.phantom]} for this task in {source.split}"
        if len(labels) == 1:
            finding = Finding.of(_CHECK, Reason.ONE_LABEL, f'All {which} are "{labels[0]}".')
        elif _options(labels, terms) is None:
            problem = (
                f"A set needs {terms.options} labels that exclude one another, and {which} have only: "
                f"{'; '.join(labels)}. Add a collection, or lower the task's options in vocabulary.yaml."
            )
            finding = Finding.of(_CHECK, Reason.TOO_FEW_OPTIONS, problem)
        else:
            finding = Finding.of(
                _CHECK, Reason.SURPLUS, f"Among {which}, too few with other labels are left."
            )
        for each in pool:
            if each not in placed:
                each.require([finding])


def _close(members: Members, terms: TaskTerms, seed: int) -> None:
    ids = sorted(each.question_id for each in members)
    set_id = image_set_id(ids)
    options = ordered(
        (each.answer for each in members), seed, image_set_id(each.tie_break for each in members)
    )
    scope = SetScope.COLLECTION if len(set(map(collection_of, members))) == 1 else SetScope.MIXED
    verdict = Finding(check_name=_CHECK, passed=True, detail=f"It is in set {set_id}: {', '.join(ids)}.")
    for each in members:
        each.set_id, each.set_scope = set_id, scope
        each.revise(Wording(stem=terms.question, answer=each.answer, options=options), "set")
        each.note([verdict])
        each.close(verdict)
