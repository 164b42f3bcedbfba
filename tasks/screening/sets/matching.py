"""The match stage: forms as many balanced sets as it can, by choice within one video, else one organ."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from sonoforge.schemas.calls import ModelFaultError, Role
from sonoforge.schemas.questions import CLIP_SCOPES, Finding, Format, Reason, SetScope, Status, Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.schemas.tables import PairEntry, QuestionEntry
from sonoforge.tasks.core.candidate import Candidate, ordered, tidy_option, unanswered
from sonoforge.tasks.screening.exclusion import Exclusion
from sonoforge.tasks.screening.sets.member import (
    Member,
    affinity,
    are_compatible,
    members_of,
    pool_key,
    scopes_shared,
)
from sonoforge.tasks.screening.sets.packing import Group, groups_among, pack
from sonoforge.tasks.screening.sets.referee import Referee
from sonoforge.tasks.toolkit import Toolkit

# Larger pools are matched in blocks, so that the work grows in step with their size.
_BLOCK = 48
# Sets that may fail in a block. Bounds what a judge that objects to nearly everything can cost.
_MAX_FAILURES = 24
_SCOPE_WORTH = {SetScope.VIDEO: 1.0, SetScope.ORGAN: 0.5, SetScope.CATEGORY: 0.0}


def match(
    kit: Toolkit,
    candidates: Sequence[Candidate],
    previous: Sequence[QuestionEntry] = (),
    unfinished_categories: Collection[str] = (),
) -> tuple[PairEntry, ...]:
    """Keeps the questions that form sets and leaves the rest open. Gives every pairwise verdict."""
    choices = [candidate for candidate in candidates if candidate.format is Format.MCQ]
    matcher = _Matcher(kit, choices, previous)
    matcher.restore()
    matcher.fill(unfinished_categories)
    return matcher.referee.entries


class _Matcher:
    def __init__(
        self, kit: Toolkit, candidates: Sequence[Candidate], previous: Sequence[QuestionEntry]
    ) -> None:
        self._exclusion = Exclusion(kit.tagger)
        # Blocks take turns to compute. All at once, they would starve the threads that make the calls.
        self._computing = threading.Lock()
        self.referee = Referee(kit, self._exclusion)
        self._kit, self._candidates, self._previous = kit, candidates, previous
        self._published = {question.question_id for question in previous}
        due = sorted((each for each in candidates if each.is_open), key=lambda each: each.question_id)
        self._members = {each.candidate.question_id: each for each in members_of(kit, due, self._exclusion)}

    def restore(self) -> None:
        """The last release's sets come first. Each stands or falls whole."""
        earlier: defaultdict[str, list[Member]] = defaultdict(list)
        for question in self._previous:
            if question.set_id and (member := self._members.get(question.question_id)):
                earlier[question.set_id].append(member)
        groups = [members for members in earlier.values() if self._may_form(members)]
        for members, is_confirmed in zip(groups, self._kit.gateway.map(self._confirm, groups), strict=True):
            if is_confirmed:
                self._form(members)

    def fill(self, unfinished_categories: Collection[str]) -> None:
        # A pool that is matched without its pending members would form other sets than with them.
        waiting = {pool_key(each) for each in self._candidates if each.status is Status.PENDING}
        pools: defaultdict[object, list[Member]] = defaultdict(list)
        for member in self._members.values():
            candidate = member.candidate
            if not candidate.is_open:
                continue
            if pool_key(candidate) in waiting or candidate.source.category in unfinished_categories:
                self._wait(candidate, "Its category has questions or sources that are not finished.")
            else:
                pools[pool_key(candidate)].append(member)
        blocks = [block for pool in pools.values() for block in _blocks(pool)]
        self._kit.gateway.map(self._match, blocks, "match")
        # What the blocks of a large pool leave over may still fit together.
        rests = [
            [each for each in pool if each.candidate.is_open] for pool in pools.values() if len(pool) > _BLOCK
        ]
        self._kit.gateway.map(
            self._match, [block for rest in rests for block in _blocks(rest)], "match the rest"
        )

    def _match(self, block: Sequence[Member]) -> None:
        with self._computing:
            allowed = {
                (row, column): scopes_shared(block[row], block[column])
                for row, column in combinations(range(len(block)), 2)
                if are_compatible(block[row], block[column], self._exclusion)
            }
        failures = 0
        while failures < _MAX_FAILURES:
            with self._computing:
                groups = [[block[index] for index in group] for group in pack(self._options(block, allowed))]
            outcomes = self._confirm_round(groups)
            failures += outcomes.count(False)
            for members, is_confirmed in zip(groups, outcomes, strict=False):
                if is_confirmed:
                    self._form(members)
                elif failures < _MAX_FAILURES or None in outcomes:
                    # After an objection the rest is packed anew, since the three others are free again.
                    break
            if None in outcomes:
                for member in block:
                    if member.candidate.is_open:
                        self._wait(member.candidate, "The judge failed on a question of its pool.")
            if None in outcomes or all(outcomes):
                return

    def _confirm_round(self, groups: Sequence[Sequence[Member]]) -> list[bool | None]:
        """A hosted judge takes them all at once. A local one is spared what follows its first objection."""
        if self._kit.gateway.is_hosted(Role.JUDGE):
            self.referee.ask_ahead(groups)
            return [self._confirm(members) for members in groups]
        outcomes = []
        for members in groups:
            outcomes.append(self._confirm(members))
            if not outcomes[-1]:
                break
        return outcomes

    def _options(
        self, block: Sequence[Member], allowed: Mapping[tuple[int, int], frozenset[SetScope]]
    ) -> dict[Group, float]:
        """The sets that could still be formed, and what each is worth."""
        compatible = {scope: np.zeros((len(block), len(block)), dtype=bool) for scope in CLIP_SCOPES}
        alike = np.zeros((len(block), len(block)))
        for (row, column), scopes in allowed.items():
            one, other = block[row], block[column]
            verdict = self.referee.verdict(one.candidate, other.candidate)
            if one.candidate.is_open and other.candidate.is_open and verdict is not False:
                for scope in scopes:
                    compatible[scope][row, column] = compatible[scope][column, row] = True
                # A pair that the judge has passed costs nothing more, and one that tags tell apart is safer.
                is_sure = self._exclusion.rules_out(one.claim, other.clip) and self._exclusion.rules_out(
                    other.claim, one.clip
                )
                alike[row, column] = alike[column, row] = (affinity(one, other) + bool(verdict) + is_sure) / 3
        return {
            group: (worth + _SCOPE_WORTH[scope]) / 2
            for scope in reversed(CLIP_SCOPES)
            for group, worth in groups_among(compatible[scope], alike, OPTION_COUNT).items()
        }

    def _may_form(self, members: Sequence[Member]) -> bool:
        return (
            len(members) == OPTION_COUNT
            and len({pool_key(member.candidate) for member in members}) == 1
            and bool(_scopes(members))
            and all(are_compatible(one, other, self._exclusion) for one, other in combinations(members, 2))
        )

    def _confirm(self, members: Sequence[Member]) -> bool | None:
        """None if the judge could not be asked."""
        try:
            return self.referee.confirm(_by_id(members))
        except ModelFaultError as error:
            for member in members:
                member.candidate.require([unanswered("option_false", error)])
            return None

    def _form(self, members: Sequence[Member]) -> None:
        candidates, scope = [member.candidate for member in _by_id(members)], _scopes(members)[0]
        ids = [each.question_id for each in candidates]
        set_id, seed = digest("set", ids, length=12), self._kit.settings.seed
        kind = self._kit.project.question_types[candidates[0].question_type]
        stems = kind.stems if all(member.claim.is_tagged for member in members) else kind.open_stems
        stem = ordered(stems, seed, set_id)[0]
        options = ordered((tidy_option(each.answer) for each in candidates), seed, set_id)
        detail = f"In set {set_id}, from one {scope}: each option is the answer for one of {', '.join(ids)}."
        verdict = Finding(check_name="balanced_set", passed=True, detail=detail)
        for each in candidates:
            each.set_id, each.set_scope = set_id, scope
            each.revise(Wording(stem=stem, answer=tidy_option(each.answer), options=options), "set")
            each.note([*self.referee.findings(each, candidates), verdict])
            each.close(verdict)

    def _wait(self, candidate: Candidate, detail: str) -> None:
        """A published question is not withdrawn for waiting: it goes through the blind loop instead."""
        if candidate.question_id not in self._published:
            finding = Finding(
                check_name="balanced_set", passed=None, detail=detail, reason=Reason.POOL_WAITING
            )
            candidate.require([finding])


def _by_id(members: Sequence[Member]) -> list[Member]:
    return sorted(members, key=lambda each: each.candidate.question_id)


def _scopes(members: Sequence[Member]) -> list[SetScope]:
    """Those that hold for the whole set, the narrowest first."""
    return [
        scope
        for scope in CLIP_SCOPES
        if all(scope in scopes_shared(*pair) for pair in combinations(members, 2))
    ]


def _blocks(pool: list[Member]) -> Iterator[list[Member]]:
    """An organ's questions stay together, and within it a video's."""
    pool = sorted(pool, key=lambda each: (each.candidate.organ or "", each.candidate.source.video_id))
    count = -(-len(pool) // _BLOCK)
    return (pool[len(pool) * index // count : len(pool) * (index + 1) // count] for index in range(count))
