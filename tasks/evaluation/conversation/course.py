"""Which question of a case follows which, whether the replies come from a model or from evals/."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sonoforge.schemas.calls import ModelFaultError
from sonoforge.schemas.conversations import Conversation, Route, Said
from sonoforge.schemas.evals import READER, Outcome
from sonoforge.schemas.record import FORMAT_VERSION
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import UNSURE, Range, TurnStage
from sonoforge.tasks.evaluation.conversation.cases import DIRECT, GUIDED, PublishedCase, turn_of
from sonoforge.tasks.evaluation.conversation.numbers import numbers_in
from sonoforge.tasks.evaluation.stills import NoPictureError
from sonoforge.warehouse.replies.scoring import choice_in, is_right

# A range's ends are sums of floats, and far coarser than this.
_SLACK = 1e-9
_WITHOUT_SCORE = {Outcome.UNREAD: "A reply waits for the judge.", Outcome.CUT_OFF: "A reply was cut off."}


class _BrokenOffError(Exception):
    """The next question depends on a reply that is missing or unread."""


@dataclass
class Course:
    case: PublishedCase
    after: str | None
    """The name of the guided conversation that a re-evaluation continues."""
    answer: Callable[[QuestionEntry], Said]
    _said: list[Said] = field(default_factory=list)
    _ranges: list[Range] = field(default_factory=list)
    """Those that the model has chosen."""
    _route: Route = Route.DIRECT

    def follow(self) -> Conversation:
        error = None
        try:
            if self.after:
                self._re_evaluate()
            else:
                self._first_pass()
        except (ModelFaultError, NoPictureError, _BrokenOffError) as fault:
            error = str(fault)
        return Conversation(
            format_version=FORMAT_VERSION,
            case_id=self.case.case_id,
            revision=self.case.revision,
            after=self.after,
            route=self._route,
            turns=tuple(self._said),
            error=error,
            created_at=datetime.now(UTC).replace(microsecond=0),
        )

    def _first_pass(self) -> None:
        opening = self._ask(self.case.opening)
        if not opening.unsure:
            if opening.status is not Outcome.OK or not self._passes(TurnStage.CRITERION):
                return
            if self._passes(TurnStage.RULE):
                self._passes(*DIRECT[1:])
                return
        self._route = Route.GUIDED
        self._passes(*GUIDED)

    def _re_evaluate(self) -> None:
        self._route = Route.AGAIN
        has_refined = self.case.rounds(TurnStage.REFINED_CRITERION)
        criterion = TurnStage.REFINED_CRITERION if has_refined else TurnStage.CRITERION
        self._passes(TurnStage.OPENING, criterion, *DIRECT[1:])

    def _passes(self, *stages: TurnStage) -> bool:
        """Asks until the first failure."""
        return all(self._ask(row).right for stage in stages for row in self.case.rounds(stage))

    def _ask(self, row: QuestionEntry) -> Said:
        said, turn = self.answer(row), turn_of(row)
        if said.right and turn.ranges:
            self._ranges.append(turn.ranges[said.chosen[0]])
        if turn.numbers and said.status.has_score:
            numbers = numbers_in(said.reply, turn.numbers)
            consistent = all(map(_holds, self._ranges, numbers))
            said = said.model_copy(update={"numbers": numbers, "consistent": consistent})
        self._said.append(said)
        if said.status in _WITHOUT_SCORE:
            raise _BrokenOffError(_WITHOUT_SCORE[said.status])
        return said


def with_reading(said: Said, row: QuestionEntry, status: Outcome, chosen: Sequence[int]) -> Said:
    unsure = [row.options[index] for index in chosen] == [UNSURE]
    fields = {"status": status, "chosen": tuple(chosen), "right": is_right(row, chosen), "unsure": unsure}
    return said.model_copy(update=fields)


def is_to(said: Said, row: QuestionEntry) -> bool:
    return (said.stage, said.round) == (turn_of(row).stage, turn_of(row).round)


def replayed(case: PublishedCase, stored: Conversation) -> Conversation:
    """The course that the stored replies take, as they are read now. It may end earlier, or break off."""
    turns = iter(stored.turns)

    def answer(row: QuestionEntry) -> Said:
        said = next(turns, None)
        if said is None or not is_to(said, row):
            raise _BrokenOffError(
                stored.error or "A reply is now read otherwise, and leads to another question."
            )
        if said.reader >= READER:
            return said
        reading = choice_in(said.reply, row.options, turn_of(row).pick_all, said.status is Outcome.REFUSED)
        is_anew = reading != (said.status, said.chosen)
        return with_reading(said, row, *reading).model_copy(update={"is_read_anew": is_anew})

    return Course(case, stored.after, answer).follow().model_copy(update={"created_at": stored.created_at})


def _holds(chosen: Range, number: float | None) -> bool:
    return number is not None and chosen.low - _SLACK <= number <= chosen.high + _SLACK
