"""The vocabulary stands in for the tags that a small model cannot give, and reins in what it makes up."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.core.words import content, words
from sonoforge.tasks.video.narration.steps import NONE, BareStep, Step, TaggedMove

_CHANNEL_TALK = re.compile(
    r"\b(hello|hi|hey|welcome|goodbye|bye|thanks?( you)? for|subscribe|see you|my name is|sponsor\w*"
    r"|(that is|that's) (all|it)|(in|for) (this|today's) (video|lesson|tutorial)|today,? (we|I))\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"\b(if|whenever|unless|usually|sometimes|often|normally|in case)\b", re.IGNORECASE)
# Not "In obese patients I…" or "Later I…".
_OPENING = r"(?:^|[.!?] |\b(?:so|now|then|next|first|finally|here|and),? )"
_INSTRUMENT = re.compile(r"\b(probe|transducer|scanner)\b", re.IGNORECASE)


def is_channel_talk(line: str, tagger: Tagger) -> bool:
    """Small models log greetings however they are asked not to."""
    is_idle = all(tagger.manoeuvre(move).vague for move in tagger.tags(line).moves)
    return bool(_CHANNEL_TALK.search(line)) and is_idle


def tagged_steps(steps: Sequence[BareStep], lines: Sequence[str], tagger: Tagger) -> Iterator[Step]:
    for step in steps:
        first, last = _cited(step, lines)
        cited = lines[first - 1 : last]
        quote, near = " ".join(cited), " ".join(lines[max(first - 2, 0) : last + 1])
        if all(is_channel_talk(line, tagger) for line in cited) or not _is_grounded(step.action, near):
            continue
        # Asked for an aim that is in the action already, or that was never given, it repeats the action.
        adds_nothing = tagger.has_goal(step.action) or not tagger.particulars(step.aim)
        is_repeat = adds_nothing and bool(content(step.aim) & content(step.action))
        aim = step.aim if _is_grounded(step.aim, near) and not is_repeat else ""
        tags = tagger.tags(step.action, aim)
        is_posture = step.kind == "posture" and not _INSTRUMENT.search(step.action)
        # "Move" and "place" are said of the patient's arm too.
        moves = [move for move in tags.moves if not (is_posture and tagger.manoeuvre(move).by_target)]
        yield Step(
            first_line=first,
            first_words="",
            last_line=last,
            last_words="",
            action=step.action,
            aim=aim,
            kind=_kind(step, quote),
            seen="hand" if step.kind == "posture" and not moves else "scan",
            moves=[TaggedMove(manoeuvre=move.manoeuvre, direction=move.direction or NONE) for move in moves],
            organ=next(iter(tags.organs), NONE),
            target=next(iter(tags.targets), ""),
            type=NONE,
        )


def _cited(step: BareStep, lines: Sequence[str]) -> tuple[int, int]:
    """Small models miscount lines, which would put one step's key on another's clip."""
    first, last = min(step.lines), max(step.lines)
    if _is_grounded(step.action, " ".join(lines[first - 1 : last])):
        return first, last
    holding = [number for number, line in enumerate(lines, 1) if _is_grounded(step.action, line)]
    nearest = min(holding, key=lambda number: abs(number - first), default=None)
    return (first, last) if nearest is None else (nearest, nearest)


def _kind(step: BareStep, quote: str) -> Literal["done", "advised", "pointing"]:
    verb = re.escape(step.action.split()[0])
    # A plain "I freeze the image" is done, whatever the model says.
    is_owned = re.search(rf"{_OPENING}I(?: now)? {verb}\b", quote, re.IGNORECASE) and not _HEDGE.search(quote)
    return "done" if step.kind == "posture" or is_owned else step.kind


def _is_grounded(text: str, narration: str) -> bool:
    """Small models supply aims and steps that nobody gave. Half the words must have been said."""
    # The stems are English ones. A degree sign or a curly apostrophe does not make a text foreign.
    is_foreign = not all(map(str.isascii, words(text)))
    return is_foreign or len(content(text) & content(narration)) * 2 >= len(content(text))
