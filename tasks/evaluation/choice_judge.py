"""The judge says which option a reply chooses, where code cannot. It sees neither the key nor the clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from string import ascii_uppercase
from typing import Any, Literal, TypeVar

from pydantic import create_model

from sonoforge.schemas.calls import AwaitingBatchError, ModelAccessError, NoAnswerError, Role
from sonoforge.schemas.conversations import Said
from sonoforge.schemas.evals import Answer, Outcome
from sonoforge.schemas.settings import DEFAULT_LOCAL_MODEL, LOCAL_PREFIX
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.marking import judge_signature
from sonoforge.tasks.models.calls.context import context_tokens
from sonoforge.tasks.models.calls.replies import Reply, reads_as_refusal
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.models.weights.hub import cache_path
from sonoforge.warehouse.replies.letters import states_an_answer
from sonoforge.warehouse.replies.naming import OptionNames
from sonoforge.warehouse.replies.thinking import without_thinking
from sonoforge.warehouse.replies.wording import takes_back, unadorned

Item = TypeVar("Item")
_PROMPT = "eval_choice"
_NONE = "none"
# A local judge gives its probability. docs/evaluation.md has the trial of this limit.
_SURE = 0.95
_CHARACTERS_PER_TOKEN = 1.5


@dataclass(frozen=True)
class JudgedChoice:
    status: Outcome
    chosen: tuple[int, ...]
    """Places among the options as they were shown."""
    detail: str


@dataclass
class ChoiceJudge:
    kit: Toolkit
    faults: list[str] = field(default_factory=list)
    """The error for each reply that it failed on."""
    notes: list[str] = field(default_factory=list)
    has_stopped: bool = False
    """It cannot be used at all, and the gateway then takes no more requests."""

    @cached_property
    def signature(self) -> dict[str, str]:
        return judge_signature(self.kit, _PROMPT)

    def has_to_read(self, stored: Answer | Said) -> bool:
        return stored.status is Outcome.UNREAD or (
            stored.judge_setup is not None and stored.judge_setup != self.signature["judge_setup"]
        )

    def read_all(self, work: Callable[[Item], None], items: Sequence[Item]) -> None:
        """`work` calls `read`. Without a judge at hand the replies stay unread, and the run goes on."""
        if items and not self._is_at_hand:
            self.notes.append(
                "No judge was asked to read replies, since sonoforge.yaml names none and the local one "
                "has not been downloaded. Name one, as in models: {judge: NAME}."
            )
            return
        done: list[Item] = []

        def attempt(item: Item) -> None:
            try:
                work(item)
            except AwaitingBatchError:
                self.faults.append("The judge's readings wait for a batch.")
            except NoAnswerError as error:
                self.faults.append(f"The judge {error}")
            done.append(item)

        try:
            self.kit.gateway.map(attempt, items, "readings")
        except ModelAccessError as error:
            self.faults += [str(error)] * (len(items) - len(done))
            self.has_stopped = True

    def read(self, question: QuestionEntry, options: Sequence[str], reply: str) -> JudgedChoice | None:
        """None if a small or local judge cannot be relied on for this reply."""
        is_small, text = self.kit.settings.models.judge.is_small, unadorned(reply)
        # A small model repeats a stated answer whatever puts it in doubt, and is sure of it.
        if is_small and (states_an_answer(text, options) or takes_back(text)):
            return self._give_up()
        letters = tuple(ascii_uppercase[: len(options)])
        pick_all = bool(question.turn and question.turn.pick_all)
        prompt = self.kit.prompt(
            _PROMPT,
            stem=question.question,
            options=list(zip(letters, options, strict=True)),
            reply=self._fitted(without_thinking(reply)),
            pick_all=pick_all,
        )
        if pick_all:
            selection = self.kit.gateway.ask(Role.JUDGE, prompt, _selection_among(letters)).value.model_dump()
            named, detail = set(selection["letters"]), ""
            # A list comes with no probability.
            if is_small and named != {letters[place] for place in OptionNames(options).mentioned(text)}:
                return self._give_up()
        else:
            choice = self.kit.gateway.choose(Role.JUDGE, prompt, (*letters, _NONE))
            if choice.odds(choice.label) < _SURE:
                return self._give_up()
            named, detail = {choice.label}, str(choice)
        chosen = tuple(place for place, letter in enumerate(letters) if letter in named)
        status = Outcome.OK if chosen else Outcome.REFUSED if reads_as_refusal(reply) else Outcome.UNPARSED
        return JudgedChoice(status, chosen, detail)

    def _give_up(self) -> JudgedChoice | None:
        self.notes.append(
            "The judge is not sure enough of some replies, which stay unread. Name a stronger one in "
            "sonoforge.yaml, as in models: {judge: NAME}, and run eval again."
        )
        return None

    @property
    def _is_at_hand(self) -> bool:
        """One odd reply is no reason to download gigabytes that nobody asked for."""
        is_named = "judge" in self.kit.settings.models.model_fields_set
        return is_named or cache_path(DEFAULT_LOCAL_MODEL.removeprefix(LOCAL_PREFIX), "").exists()

    def _fitted(self, text: str) -> str:
        """A reply too long for the judge loses its middle, since a choice stands at one of its ends."""
        third = int(context_tokens(self.kit.settings.models.judge) * _CHARACTERS_PER_TOKEN / 3)
        return text if len(text) <= 3 * third else f"{text[:third]} [\u2026] {text[-2 * third :]}"


@cache
def _selection_among(letters: tuple[str, ...]) -> type[Reply]:
    letter: Any = Literal.__getitem__(letters)
    return create_model("Selection", __base__=Reply, letters=(list[letter], ...))
