"""The match stage: has the judge read proposed sets, in a few passes, and keeps the sound ones.

A pass is one round of requests. The first reads the sets that the writer wrote, and the second those that it
groups across videos. Each pass also tries what a search by tags can make of the questions that are left.
"""

import threading
from collections.abc import Collection, Sequence

from sonoforge.schemas.calls import ModelFaultError, ModelRefusalError, Role
from sonoforge.schemas.questions import Finding, Format, Reason, Status
from sonoforge.schemas.record import grouped
from sonoforge.schemas.tables import PairEntry
from sonoforge.tasks.core.candidate import Candidate, unanswered
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.sets.compatibility import has_own_wording, pool_key, sound_parts
from sonoforge.tasks.screening.sets.judging import Evener, JudgedSet, apply_verdicts, judge_set, pair_entries
from sonoforge.tasks.screening.sets.proposals import BLOCK, Earlier, Proposal, by_tags, by_writer

_PASSES = 3
# Pools take turns to compute. All at once, they would starve the threads that make the calls.
_COMPUTING = threading.Lock()


def match(
    kit: Toolkit,
    candidates: Sequence[Candidate],
    earlier: Earlier | None = None,
    unfinished_categories: Collection[str] = (),
    evener: Evener | None = None,
) -> tuple[PairEntry, ...]:
    """Keeps the questions that form sets and leaves the rest open. Gives every pairwise verdict."""
    choices = sorted(
        (each for each in candidates if each.format is Format.MCQ and each.revisions),
        key=lambda each: each.tie_break,
    )
    earlier, evener = earlier or Earlier.of(None), evener or Evener()
    pools = [
        _Pool(kit, members, earlier, evener, members[0].source.category in unfinished_categories)
        for members in grouped(choices, pool_key).values()
    ]
    entries = [entry for found in kit.gateway.map(_Pool.match, pools, "match") for entry in found]
    return tuple(sorted(entries, key=lambda entry: (entry.question_id, entry.option_of, entry.attempt)))


class _Pool:
    """The questions that may share a set."""

    def __init__(
        self,
        kit: Toolkit,
        candidates: Sequence[Candidate],
        earlier: Earlier,
        evener: Evener,
        is_unfinished: bool,
    ) -> None:
        self._kit, self._earlier, self._evener = kit, earlier, evener
        self._candidates = [each for each in candidates if not has_own_wording(kit, each)]
        # Without its pending questions, a pool would form other sets across videos than with them.
        self._is_whole = not is_unfinished and all(each.status is not Status.PENDING for each in candidates)
        known = {each.question_id: each for each in self._candidates if earlier.knows(each)}
        # The last release's proposals are read again unchanged, so their stored replies give the same sets.
        self._repeated = [
            (attempt, tuple(known[each] for each in ids))
            for attempt, ids in earlier.proposals
            if all(each in known for each in ids)
        ]
        self._across_videos: list[Proposal] = []
        self._clashes: set[frozenset[Candidate]] = set()

    def match(self) -> list[PairEntry]:
        entries: list[PairEntry] = []
        for attempt in range(1, _PASSES + 1):
            proposals, is_answered = self._propose(attempt)
            for proposal, judged in zip(proposals, self._kit.gateway.map(self._try, proposals), strict=True):
                if isinstance(judged, JudgedSet):
                    entries += pair_entries(self._kit, judged, attempt)
                    self._clashes |= judged.clashes
                    apply_verdicts(self._kit, judged, self._evener)
                else:
                    is_answered = False
                    for member in (each for each in proposal if each.is_open):
                        member.require([unanswered("option_false", judged)])
            if not is_answered:
                break
        if not (is_answered and self._is_whole):
            self._wait()
        # A failed set uses up a rewrite, and a published question may need that rewrite to stay.
        for candidate in self._candidates:
            if candidate.question_id in self._earlier.published:
                candidate.failed_sets = 0
        return entries

    def _try(self, proposal: Proposal) -> JudgedSet | ModelFaultError:
        try:
            return judge_set(self._kit, proposal)
        except ModelFaultError as error:
            return error

    def _propose(self, attempt: int) -> tuple[list[Proposal], bool]:
        """The sets for this pass, and whether the writer has answered all that it was asked."""
        repeated = [group for when, group in self._repeated if when == attempt]
        reserved = {each for when, group in self._repeated if when >= attempt for each in group}
        free = [each for each in self._candidates if each.is_open and each not in reserved]
        written = grouped((each for each in free if each.written_set), lambda each: each.written_set)
        suggested = written.values() if attempt == 1 else self._across_videos if attempt == 2 else ()
        proposals = []
        # Every combination is tried, so only the start of a very long list is looked at.
        limit = 2 * max(self._kit.settings.screening.set_sizes)
        for group in suggested:
            while part := next(sound_parts(self._kit, [each for each in group if each in free][:limit]), ()):
                proposals.append(part)
                free = [each for each in free if each not in part]
        is_answered = True
        if self._is_whole:
            if attempt == 1:
                free, is_answered = self._ask_writer(free)
            with _COMPUTING:
                proposals += by_tags(self._kit, free, self._may_meet)
        return [group for group in repeated if any(each.is_open for each in group)] + proposals, is_answered

    def _may_meet(self, one: Candidate, other: Candidate) -> bool:
        return frozenset((one, other)) not in self._clashes and self._evener.may_fit((one, other))

    def _ask_writer(self, free: Sequence[Candidate]) -> tuple[list[Candidate], bool]:
        """Has the writer group each organ's leftovers. Returns the rest, and whether it answered."""
        if self._kit.is_small(Role.WRITER):
            return list(free), True
        blocks = [
            block
            for organ, own in grouped(free, lambda each: each.clip.organ).items()
            for block in (own[start : start + BLOCK] for start in range(0, len(own), BLOCK))
            if organ
            and len({each.source.video_id for each in block}) > 1
            and not all(map(self._earlier.has_settled, block))
        ]

        def ask(block: Sequence[Candidate]) -> list[Proposal] | None:
            try:
                return by_writer(self._kit, block)
            except ModelRefusalError:
                # The search by tags gets them in the next pass.
                return []
            except ModelFaultError:
                return None

        replies = self._kit.gateway.map(ask, blocks)
        self._across_videos = [group for reply in replies for group in reply or ()]
        asked = {each for block in blocks for each in block}
        return [each for each in free if each not in asked], None not in replies

    def _wait(self) -> None:
        """Makes the open questions pending, except published ones: those go through the blind loop."""
        detail = "Questions or sources that it could form a set with are not finished."
        finding = Finding(check_name="balanced_set", passed=None, detail=detail, reason=Reason.POOL_WAITING)
        for candidate in self._candidates:
            if candidate.is_open and candidate.question_id not in self._earlier.published:
                candidate.require([finding])
