"""The judge's reading: which options are true of which clips, by a judge that does not know the keys.

A large judge reads all the clips and options at once. A small one is given one clip and one option at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from string import ascii_uppercase
from typing import Annotated, Any, Literal

from pydantic import Field, create_model, field_validator

from sonoforge.schemas.calls import Role
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.tasks.core.candidate import KEY_CHECK, WORTH_CHECK, Candidate, ordered, tidy_option
from sonoforge.tasks.models.calls.replies import Reply
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening import judge

_FAULTS = {"garbled": Reason.DOUBTFUL_NARRATION, "trivial": Reason.TRIVIAL, "invisible": Reason.NOT_VISIBLE}
_TOKENS_PER_CLIP = 120


class ClipReply(Reply):
    clip: int
    explanation: str
    true: list[str]
    maybe: list[str]


class FaultReply(Reply):
    option: str
    explanation: str
    fault: Literal["garbled", "trivial", "invisible"]


class ReadingReply(Reply):
    clips: Sequence[ClipReply]
    faulty: Sequence[FaultReply]

    @field_validator("clips")
    @classmethod
    def _each_once(cls, clips: Sequence[ClipReply]) -> Sequence[ClipReply]:
        if len({each.clip for each in clips}) < len(clips):
            raise ValueError("each clip must be given once")
        return clips


@dataclass(frozen=True)
class Fit:
    """How one option fits one clip."""

    verdict: Literal["true", "maybe", "false"]
    explanation: str
    call_id: str
    probability: float | None = None


@dataclass(frozen=True)
class JudgeReading:
    fits: Mapping[tuple[Candidate, str], Fit]
    faults: Mapping[str, Finding] = field(default_factory=dict)
    """Of the options that could be nobody's key."""

    def of_key(self, clip: Candidate) -> list[Finding]:
        answer = tidy_option(clip.answer)
        fit = self.fits[clip, answer]
        passed = fit.verdict == "true"
        supported = Finding(
            check_name=KEY_CHECK,
            passed=passed,
            detail=f"Is the key right? {fit.explanation}",
            reason=None if passed else Reason.UNSUPPORTED_ANSWER,
            call_id=fit.call_id,
        )
        return [supported, *([self.faults[answer]] if answer in self.faults else [])]

    def of_distractor(self, clip: Candidate, option: str) -> Finding:
        fit = self.fits[clip, tidy_option(option)]
        passed = fit.verdict == "false"
        return Finding(
            check_name="option_false",
            passed=passed,
            detail=f'Does "{option}" fit the clip too? {fit.explanation}',
            reason=None if passed else Reason.SECOND_TRUE_OPTION,
            call_id=fit.call_id,
        )


def read(kit: Toolkit, stem: str, clips: Sequence[Candidate], options: Sequence[str]) -> JudgeReading:
    """Raises NoAnswerError."""
    options = ordered(set(map(tidy_option, options)), kit.settings.seed, "options")
    if kit.is_small(Role.JUDGE):
        pairs = [(clip, option) for clip in clips for option in options]
        choices = kit.gateway.together(Role.JUDGE, lambda pair: judge.fits(kit, *pair), pairs)
        return JudgeReading(
            {
                pair: Fit(
                    "true" if each.label == judge.YES else "false", str(each), each.call_id, each.probability
                )
                for pair, each in zip(pairs, choices, strict=True)
            }
        )
    # Clips go by their narration and options by their text, so neither order tells of the other.
    clips = sorted(clips, key=lambda clip: (clip.log, clip.spec.start_s))
    letters = dict(zip(ascii_uppercase, options, strict=False))
    prompt = kit.prompt(
        "read",
        stem=stem,
        options=list(letters.items()),
        clips=[clip.narration for clip in clips],
        crop=kit.settings.clips.crop,
    )
    shape = reading_of(len(clips), tuple(letters))
    answer = kit.gateway.ask(Role.JUDGE, prompt, shape, _TOKENS_PER_CLIP * (len(clips) + 1))
    fits = {
        (clips[each.clip - 1], option): _fit(each, letter, answer.call_id)
        for each in answer.value.clips
        for letter, option in letters.items()
    }
    faults = {
        letters[each.option]: Finding(
            check_name=WORTH_CHECK,
            passed=False,
            detail=f"The judge finds the key {each.fault}. {each.explanation}",
            reason=_FAULTS[each.fault],
            call_id=answer.call_id,
        )
        for each in answer.value.faulty
    }
    return JudgeReading(fits, faults)


def _fit(clip: ClipReply, letter: str, call_id: str) -> Fit:
    explanation = " ".join(clip.explanation.split())
    if letter in clip.maybe:
        return Fit("maybe", f"maybe (as option {letter}): {explanation}", call_id)
    if letter in clip.true:
        return Fit("true", f"yes (as option {letter}): {explanation}", call_id)
    return Fit("false", f"no (as option {letter}): {explanation}", call_id)


@cache
def reading_of(clips: int, letters: tuple[str, ...]) -> type[ReadingReply]:
    letter: Any = Literal.__getitem__(letters)
    clip: Any = create_model(
        "Clip",
        __base__=ClipReply,
        clip=(Annotated[int, Field(ge=1, le=clips)], ...),
        true=(list[letter], ...),
        maybe=(list[letter], ...),
    )
    fault: Any = create_model("Fault", __base__=FaultReply, option=(letter, ...))
    return create_model(
        "Reading",
        __base__=ReadingReply,
        clips=(list[clip], Field(min_length=clips, max_length=clips)),
        faulty=(list[fault], ...),
    )
