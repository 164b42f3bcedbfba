"""Has the judge confirm a proposed set pair by pair, and remembers every verdict."""

from collections.abc import Sequence
from itertools import permutations

from sonoforge.schemas.calls import ModelFaultError, ModelRefusalError, Role
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.schemas.tables import PairEntry
from sonoforge.tasks.core.candidate import Candidate, unanswered
from sonoforge.tasks.screening import judge
from sonoforge.tasks.screening.exclusion import Exclusion
from sonoforge.tasks.screening.sets.member import Member
from sonoforge.tasks.toolkit import Toolkit


class Referee:
    def __init__(self, kit: Toolkit, exclusion: Exclusion) -> None:
        self._kit, self._exclusion = kit, exclusion
        self._findings: dict[tuple[Candidate, Candidate], Finding] = {}
        self._entries: list[PairEntry] = []
        self._faults: dict[Candidate, ModelFaultError] = {}

    @property
    def entries(self) -> tuple[PairEntry, ...]:
        return tuple(sorted(self._entries, key=lambda entry: (entry.question_id, entry.option_of)))

    def verdict(self, one: Candidate, other: Candidate) -> bool | None:
        """Whether each one's answer is false of the other's clip; None while that is not known."""
        both = [self._findings.get(pair) for pair in ((one, other), (other, one))]
        if any(finding and not finding.passed for finding in both):
            return False
        return True if all(both) else None

    def findings(self, member: Candidate, members: Sequence[Candidate]) -> list[Finding]:
        return [self._findings[member, other] for other in members if other is not member]

    def ask_ahead(self, groups: Sequence[Sequence[Member]]) -> None:
        """Asks at once all that `confirm` may need of these groups, which have no member in common."""

        def ask(pair: tuple[Member, Member]) -> None:
            shown, offered = pair
            try:
                if shown is offered:
                    self._owns_answer(shown.candidate)
                else:
                    self._excludes(shown, offered)
            except ModelFaultError as error:
                self._faults[shown.candidate] = error

        def ask_all(pairs: list[tuple[Member, Member]]) -> None:
            list(self._kit.gateway.together(Role.JUDGE, ask, pairs))

        ask_all([(each, each) for group in groups for each in group if not each.candidate.key_checked])
        whole = (group for group in groups if all(each.candidate.key_checked for each in group))
        ask_all([pair for group in whole for pair in permutations(group, 2)])

    def confirm(self, members: Sequence[Member]) -> bool:
        """Stops at the first objection. Raises ModelFaultError."""
        for member in members:
            if fault := self._faults.get(member.candidate):
                raise fault
        if not all(member.candidate.is_open for member in members):
            return False
        return all(
            self._owns_answer(member.candidate)
            and all(self._excludes(member, other) for other in members if other is not member)
            for member in members
        )

    def _owns_answer(self, member: Candidate) -> bool:
        """Where no key check came first, a member's own option must at least fit its clip."""
        if member.key_checked:
            return True
        try:
            fits = judge.fits_clip(self._kit, member.log, member.answer)
        except ModelRefusalError as error:
            return member.require([unanswered("option_true", error)])
        passed = fits.label == judge.YES
        finding = Finding(
            check_name="option_true",
            passed=passed,
            detail=f"Does the answer fit the clip's events? {fits}",
            reason=None if passed else Reason.UNSUPPORTED_ANSWER,
            call_id=fits.call_id,
        )
        member.key_checked = member.require([finding])
        return member.key_checked

    def _excludes(self, shown: Member, offered: Member) -> bool:
        member, other = shown.candidate, offered.candidate
        if (member, other) not in self._findings:
            probability, by_tags = None, self._exclusion.rules_out(offered.claim, shown.clip)
            try:
                fits = judge.fits_clip(self._kit, member.log, other.answer, is_sole_check=not by_tags)
                finding, probability = judge.as_distractor(other.answer, fits), fits.probability
            except ModelRefusalError as error:
                finding = unanswered("option_false", error)
            self._findings[member, other] = finding
            self._entries.append(
                PairEntry(
                    question_id=member.question_id,
                    option_of=other.question_id,
                    exclusive=bool(finding.passed),
                    by_tags=by_tags,
                    probability=probability,
                    call_id=finding.call_id or "",
                )
            )
        return bool(self._findings[member, other].passed)
