"""Checks that need no model. A rule gives the problem in words, or None."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from sonoforge.schemas.media import UNCLEAR
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.core.words import content, likeness, stems

_NARRATION = re.compile(
    r"\b(narrat\w+|voice[- ]?over|audio|transcript|subtitles?|the (speaker|log)"
    r"|(instructor|operator|presenter|sonographer|teacher|he|she) "
    r"(says?|said|mention\w*|states?|stated|explain\w*)"
    r"|as (mentioned|stated|said|explained)|you hear)\b",
    re.IGNORECASE,
)
_READOUT = re.compile(
    r"\d\s*(mm|cm|ml|cc|mhz|hz|db|bpm|m/s|%|(milli|centi)met(er|re)s?|megahertz)(?!\w)", re.IGNORECASE
)
_ASKS_READOUT = re.compile(
    r"\b(what|which) (is the |are the )?(\w+ )?(value|number|reading|label|caption|text)s?\b"
    r"|\b(written|printed|labell?ed) (on|in) the (screen|image|display)|\bon-screen (text|label|number)"
    r"|\bhow many (milli|centi|mm|cm)",
    re.IGNORECASE,
)
_CATCH_ALL = re.compile(
    r"\b(all|none|both|neither) of (the above|these)\b|\bboth [A-D] and [A-D]\b", re.IGNORECASE
)
# Any question may use these without hinting at anything.
_GENERIC = content(
    "probe transducer scanner operator sonographer clip video image picture screen view scan ultrasound step "
    "action change adjust improve examination exam first next follow show see make better use perform patient"
)
_LENGTH_RATIO = 1.6


@dataclass(frozen=True)
class RuleInput:
    """What a rule looks at."""

    wording: Wording
    evidence: str
    tagger: Tagger
    examples: Sequence[str] = ()
    """The texts that the writer's prompts show."""
    organ: str | None = None
    """What is being scanned, if the log says."""

    @property
    def texts(self) -> tuple[str, ...]:
        return self.wording.stem, self.wording.answer, *self.wording.distractors


def mentions_narration(subject: RuleInput) -> str | None:
    found = _NARRATION.search("\n".join(subject.texts))
    return f'"{found[0]}" refers to sound, and the clip has none.' if found else None


def reads_screen(subject: RuleInput) -> str | None:
    found = _ASKS_READOUT.search(subject.wording.stem) or _READOUT.search(subject.wording.answer)
    return f'"{found[0]}" would have to be read off the screen.' if found else None


def answer_in_stem(subject: RuleInput) -> str | None:
    wording, tagger = subject.wording, subject.tagger

    def manoeuvres(text: str) -> set[str]:
        return {move.manoeuvre for move in tagger.tags(text).moves if not tagger.manoeuvre(move).vague}

    def only_in_answer(features: Callable[[str], frozenset[str] | set[str]]) -> set[str]:
        """What every option shares tells none of them apart."""
        own = set(features(wording.answer))
        return own - own.intersection(*map(features, wording.distractors)) if wording.distractors else own

    named = only_in_answer(manoeuvres) & manoeuvres(wording.stem)
    # "Which step follows?" and "How does the probe move?" name no manoeuvre in particular.
    if named and content(wording.stem) & content(wording.answer) - _GENERIC - content("move"):
        return f"The question names the answer's manoeuvre ({', '.join(sorted(named))})."
    telling = only_in_answer(content) - _GENERIC
    shared = telling & content(wording.stem)
    if shared and len(shared) >= min(2, len(telling)) and len(shared) >= len(telling) / 3:
        return "The question repeats words of the answer."
    return None


def duplicate_options(subject: RuleInput) -> str | None:
    for one, other in combinations(subject.wording.options, 2):
        # The same words in another order are another option when they name steps in turn.
        in_turn = "then" in stems(one) and stems(one) != stems(other)
        if likeness(one, other) >= 0.9 and not in_turn:
            return f'"{one}" and "{other}" say the same.'
    return None


def option_shape(subject: RuleInput) -> str | None:
    wording = subject.wording
    if found := _CATCH_ALL.search("\n".join(wording.options)):
        return f'"{found[0]}" loses its sense when the options are reordered.'
    if any(UNCLEAR in distractor for distractor in wording.distractors):
        return f'A wrong option has "{UNCLEAR}" from the transcript.'
    lengths = [len(distractor) for distractor in wording.distractors]
    if lengths and len(wording.answer) > max(lengths) * _LENGTH_RATIO:
        return "The right answer is much longer than the wrong options."
    if lengths and len(wording.answer) * _LENGTH_RATIO < min(lengths):
        return "The right answer is much shorter than the wrong options."
    return None


def copied_example(subject: RuleInput) -> str | None:
    def organs(*texts: str) -> set[str]:
        return {organ for text in texts for organ in subject.tagger.tags(text).organs}

    foreign = organs(*subject.examples) - organs(subject.evidence, subject.wording.answer) - {subject.organ}
    for distractor in subject.wording.distractors:
        if borrowed := organs(distractor) & foreign:
            shown = f" This clip shows the {subject.organ}." if subject.organ else ""
            return f"The {min(borrowed)} comes from an example in a prompt.{shown}"
        for example in subject.examples:
            shared = content(distractor) & content(example)
            if likeness(distractor, example) >= 0.6 or len(shared) == len(content(distractor)) >= 4:
                return f'"{distractor}" comes from an example in a prompt.'
    return None


Rules = dict[Callable[[RuleInput], str | None], Reason]

ANSWER_RULES: Rules = {
    mentions_narration: Reason.MENTIONS_NARRATION,
    reads_screen: Reason.READS_SCREEN,
}
"""For the answer alone. No rewrite changes the answer, so a failure here is final."""
STEM_RULES: Rules = {
    mentions_narration: Reason.MENTIONS_NARRATION,
    reads_screen: Reason.READS_SCREEN,
    answer_in_stem: Reason.ANSWER_IN_STEM,
}
OPTION_RULES: Rules = {
    duplicate_options: Reason.DUPLICATE_OPTIONS,
    option_shape: Reason.OPTION_SHAPE,
    copied_example: Reason.COPIED_EXAMPLE,
}


def apply(rules: Rules, subject: RuleInput) -> list[Finding]:
    return [Finding.of(rule.__name__, reason, rule(subject)) for rule, reason in rules.items()]
