"""One conversation with a model: which question follows which, and how a reply is marked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from string import ascii_uppercase

from sonoforge.schemas.calls import Message, ModelFaultError, Prompt
from sonoforge.schemas.conversations import Conversation, Route, Said
from sonoforge.schemas.evals import Outcome
from sonoforge.schemas.settings import FORMAT_VERSION
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import NONE_OF_THESE, UNSURE, Range, TurnStage
from sonoforge.tasks.chest.conversation.cases import DIRECT, GUIDED, Case, turn_of
from sonoforge.tasks.chest.conversation.choices import all_of, one_of
from sonoforge.tasks.chest.conversation.numbers import numbers_in
from sonoforge.tasks.evaluation.asking import reply_to
from sonoforge.tasks.evaluation.stills import IN_CONVERSATION, NoPictureError, still_of
from sonoforge.tasks.llm.replies import reads_as_refusal
from sonoforge.tasks.toolkit import Toolkit
from sonoforge.warehouse.releases import Release
from sonoforge.warehouse.replies.thinking import without_thinking

_PROMPT = "eval_turn"
# A range's ends are sums of floats, and far coarser than this.
_SLACK = 1e-9


@dataclass
class Dialogue:
    kit: Toolkit
    release: Release
    blind: bool
    case: Case
    earlier: Conversation | None = None
    """The guided conversation that a re-evaluation continues."""
    _history: list[Message] = field(default_factory=list)
    _said: list[Said] = field(default_factory=list)
    _ranges: list[Range] = field(default_factory=list)
    """Those that the model has chosen."""
    _route: Route = Route.DIRECT

    def hold(self) -> Conversation:
        error = None
        try:
            if self.earlier:
                self._re_evaluate(self.earlier)
            else:
                self._first_pass()
        except (ModelFaultError, NoPictureError) as fault:
            error = str(fault)
        return Conversation(
            format_version=FORMAT_VERSION,
            case_id=self.case.case_id,
            revision=self.case.revision,
            after=self.earlier.name if self.earlier else None,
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

    def _re_evaluate(self, earlier: Conversation) -> None:
        self._route = Route.AGAIN
        for each in earlier.turns:
            self._history += [self._shown(each.asked, each.pictures), _own_words(each.reply)]
        has_refined = self.case.rounds(TurnStage.REFINED_CRITERION)
        criterion = TurnStage.REFINED_CRITERION if has_refined else TurnStage.CRITERION
        self._passes(TurnStage.OPENING, criterion, *DIRECT[1:])

    def _passes(self, *stages: TurnStage) -> bool:
        """Asks until the first failure."""
        return all(self._ask(row).right for stage in stages for row in self.case.rounds(stage))

    def _ask(self, row: QuestionEntry) -> Said:
        turn = turn_of(row)
        pictures = () if self.blind else turn.pictures
        asked, reply, declined, call_id = self._say(
            self._prompt(row, "all" if turn.pick_all else "one"), pictures
        )
        declined = declined or reads_as_refusal(reply)
        if turn.pick_all:
            chosen = all_of(reply, row.options)
        else:
            chosen = () if (index := one_of(reply, row.options, declined)) is None else (index,)
        right = (
            set(chosen) == set(turn.right) if turn.pick_all else any(each in turn.right for each in chosen)
        )
        words = [row.options[index] for index in chosen]
        if right and turn.ranges:
            self._ranges.append(turn.ranges[chosen[0]])
        numbers = numbers_in(reply, turn.numbers) if turn.numbers else ()
        said = Said(
            question_id=row.question_id,
            revision=row.revision,
            stage=turn.stage,
            round=turn.round,
            asked=asked,
            pictures=pictures,
            reply=reply,
            call_id=call_id,
            status=Outcome.OK if chosen else Outcome.REFUSED if declined else Outcome.UNPARSED,
            chosen=chosen,
            right=right,
            unsure=words == [UNSURE],
            numbers=numbers,
            consistent=all(map(_holds, self._ranges, numbers)) if numbers else None,
        )
        self._said.append(said)
        if NONE_OF_THESE in words and not right:
            explanation = self._say(self._prompt(row, "explanation"), ())[1]
            self._said[-1] = said.model_copy(update={"explanation": explanation})
        return said

    def _prompt(self, row: QuestionEntry, form: str) -> Prompt:
        turn = turn_of(row)
        return self.kit.prompt(
            _PROMPT,
            form=form,
            is_new_case=self.earlier is not None and turn.stage is TurnStage.OPENING,
            blind=self.blind,
            pictures=len(turn.pictures),
            stem=row.question,
            options=list(zip(ascii_uppercase, row.options, strict=False)),
            numbers=turn.numbers,
        )

    def _say(self, prompt: Prompt, pictures: Sequence[str]) -> tuple[str, str, bool, str | None]:
        """The words that were sent, and then what `reply_to` gives."""
        *lead, last = prompt.messages
        self._history.append(self._shown(last.content, pictures))
        reply, declined, call_id = reply_to(
            self.kit, Prompt(name=prompt.name, messages=(*lead, *self._history))
        )
        self._history.append(_own_words(reply))
        return last.content, reply, declined, call_id

    def _shown(self, text: str, pictures: Sequence[str]) -> Message:
        media = tuple(still_of(self.release.folder / name, IN_CONVERSATION) for name in pictures)
        return Message(role="user", content=text, media=media)


def _own_words(reply: str) -> Message:
    # Providers refuse an empty message.
    return Message(role="assistant", content=without_thinking(reply).strip() or "…")


def _holds(chosen: Range, number: float | None) -> bool:
    return number is not None and chosen.low - _SLACK <= number <= chosen.high + _SLACK
