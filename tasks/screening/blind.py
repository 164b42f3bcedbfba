"""A text-only solver's attempts at a question. Findings are yielded as they come, so a fault loses none."""

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase

from sonoforge.schemas.calls import Role
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.tasks.models.calls.replies import Line, Reply
from sonoforge.tasks.models.gateway import ModelChoice, ModelReply
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening import judge
from sonoforge.tasks.screening.embeddings import embed

# A guess that is less like the key than this, as a cosine, cannot say the same, and is not sent to the judge.
_WORTH_MARKING = 0.5


class Guess(Reply):
    answer: Line


class Explanation(Reply):
    reason: Line


def vote(kit: Toolkit, role: Role, stem: str, options: Sequence[str]) -> tuple[str, ModelChoice]:
    """The option that is picked. An empty stem shows the options alone."""
    letters = ascii_uppercase[: len(options)]
    prompt = kit.prompt("blind_vote", stem=stem, options=list(zip(letters, options, strict=True)))
    choice = kit.gateway.choose(role, prompt, tuple(letters))
    return options[letters.index(choice.label)], choice


def guess(kit: Toolkit, role: Role, wording: Wording) -> tuple[ModelReply[Guess], ModelChoice]:
    """A free answer, and the judge's mark for it."""
    answer = _answer(kit, role, wording.stem)
    return answer, judge.grade(kit, wording.stem, wording.answer, answer.value.answer)


def attempts(kit: Toolkit, wording: Wording) -> Iterator[Finding]:
    if not wording.options:
        yield from _free_response(kit, wording)
        return
    yield from _rotations(kit, wording, "blind", wording.stem)
    if kit.settings.screening.options_only:
        yield from _rotations(kit, wording, "options_only", "")


def _votes(kit: Toolkit, stem: str, options: tuple[str, ...]) -> Iterator[tuple[str, ModelChoice]]:
    rotations = (options[turn:] + options[:turn] for turn in range(len(options)))
    return kit.gateway.together(Role.BLIND, partial(vote, kit, Role.BLIND, stem), rotations)


def _rotations(kit: Toolkit, wording: Wording, mode: str, stem: str) -> Iterator[Finding]:
    options, hits, asked = wording.options, [], 0
    needed = kit.settings.screening.solvable_votes
    for picked, choice in _votes(kit, stem, options):
        is_right = picked == wording.answer
        hits += [choice] * is_right
        detail = f'{"Right" if is_right else "Wrong"}, "{picked}" as {choice}'
        yield Finding(check_name=f"{mode}_vote", passed=not is_right, detail=detail, call_id=choice.call_id)
        asked += 1
        # A local solver is asked vote by vote, and is spared those that can no longer change the outcome.
        if not kit.gateway.is_hosted(Role.BLIND) and not needed - len(options) + asked <= len(hits) < needed:
            break
    tally = f"The blind solver was right in {len(hits)} of {asked} rotations."
    if len(hits) < needed:
        yield Finding(check_name=mode, passed=True, detail=tally)
        return
    reasoning, call_id = hits[0].explanation, hits[0].call_id
    if not reasoning:
        prompt = kit.prompt("blind_reason", stem=stem, answer=wording.answer, distractors=wording.distractors)
        explanation = kit.gateway.ask(Role.BLIND, prompt, Explanation)
        reasoning, call_id = explanation.value.reason, explanation.call_id
    detail = f"{tally} Its reasoning: {reasoning}"
    yield Finding(check_name=mode, passed=False, detail=detail, reason=Reason.BLIND_SOLVABLE, call_id=call_id)


def _free_response(kit: Toolkit, wording: Wording) -> Iterator[Finding]:
    answer = _answer(kit, Role.BLIND, wording.stem)
    told = f'Without the clip, the solver answered "{answer.value.answer}".'
    guessed, key = embed(kit, [answer.value.answer, wording.answer])
    mark = None
    if (likeness := float(guessed @ key)) >= _WORTH_MARKING:
        mark = judge.grade(kit, wording.stem, wording.answer, answer.value.answer)
    solved = mark is not None and mark.label == judge.YES
    yield Finding(
        check_name="blind_answer", passed=not solved, detail=answer.value.answer, call_id=answer.call_id
    )
    yield Finding(
        check_name="blind",
        passed=not solved,
        detail=f"{told} Full marks? {mark}"
        if mark
        else f"{told} That is far from the key (cosine {likeness:.2f}).",
        reason=Reason.BLIND_SOLVABLE if solved else None,
        call_id=mark.call_id if mark else None,
    )


def _answer(kit: Toolkit, role: Role, stem: str) -> ModelReply[Guess]:
    return kit.gateway.ask(role, kit.prompt("blind_answer", stem=stem), Guess, room=80)
