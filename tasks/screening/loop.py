"""The blind loop, for free response and for multiple choice that fits no set."""

import re
from collections.abc import Iterator, Sequence

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.candidate import Candidate, open_by_format, unanswered
from sonoforge.tasks.llm.meter import charged_to
from sonoforge.tasks.screening import blind, judge, rewriter, rules
from sonoforge.tasks.screening.exclusion import Exclusion
from sonoforge.tasks.toolkit import Toolkit

_WRITER_PROMPTS = ("draft", "distractors", "rewrite_mcq")


def screen(kit: Toolkit, candidates: Sequence[Candidate], rewrite: bool = True) -> None:
    """Keeps or rejects each open question. Without `rewrite`, one with faults to mend is left open."""
    examples = _examples(kit)

    def settle(candidate: Candidate) -> None:
        _screen_one(kit, candidate, examples)
        while rewrite and candidate.faults:
            with charged_to(Stage.REFINE.value):
                _refine_one(kit, candidate)
            if candidate.is_open:
                _screen_one(kit, candidate, examples)

    kit.gateway.map(settle, open_by_format(candidates), "screen")


def _screen_one(kit: Toolkit, candidate: Candidate, examples: Sequence[str]) -> None:
    faults: list[Finding] = []
    step = "distractors"
    try:
        if candidate.format is Format.MCQ and not candidate.wording.options:
            rewriter.add_distractors(kit, candidate)
        # Cheapest first: once one step has found a fault, the rewrite makes the later ones moot.
        steps = {
            "rules": _rules(kit, candidate, examples),
            "answer_supported": _key(kit, candidate),
            "option_false": _distractors(kit, candidate),
            "blind": blind.attempts(kit, candidate.wording),
        }
        for step in steps:
            for finding in steps[step]:
                faults += candidate.note([finding])
                last = finding
            if faults:
                break
    except NoAnswerError as error:
        candidate.require([unanswered(step, error)])
        return
    if not faults:
        candidate.close(last)
    # No model rewrites a person's words.
    elif candidate.round >= kit.settings.screening.rewrite_rounds or candidate.reviews.edit:
        candidate.close(faults[0])
    else:
        candidate.faults = faults


def _rules(kit: Toolkit, candidate: Candidate, examples: Sequence[str]) -> list[Finding]:
    subject = rules.Subject(candidate.wording, candidate.evidence, kit.tagger, examples, candidate.organ)
    return rules.apply(rules.STEM_RULES | (rules.OPTION_RULES if subject.wording.options else {}), subject)


def _key(kit: Toolkit, candidate: Candidate) -> Iterator[Finding]:
    if not candidate.key_checked:
        finding = judge.check_key(kit, candidate.evidence, candidate.wording.stem, candidate.answer)
        candidate.key_checked = bool(finding.passed)
        yield finding


def _distractors(kit: Toolkit, candidate: Candidate) -> Iterator[Finding]:
    exclusion = Exclusion(kit.tagger)
    clip = exclusion.happenings(candidate)

    def check(option: str) -> Finding:
        claim = exclusion.claim(option)
        is_tagged = claim.is_tagged and bool(clip.moves)
        if is_tagged and not exclusion.rules_out(claim, clip):
            problem = f'"{option}" may look the same as what the clip shows.'
            return Finding.of("option_false", Reason.SECOND_TRUE_OPTION, problem)
        return judge.as_distractor(option, judge.fits_clip(kit, candidate.log, option, not is_tagged))

    yield from kit.gateway.together(Role.JUDGE, check, candidate.wording.distractors)


def _refine_one(kit: Toolkit, candidate: Candidate) -> None:
    try:
        wording, call_id = rewriter.rewritten(kit, candidate)
    except NoAnswerError as error:
        candidate.require([unanswered("rewrite", error)])
        return
    if any((wording.stem, wording.options) == (old.question, old.options) for old in candidate.revisions):
        detail = "The rewrite brought nothing new."
        candidate.note([Finding(check_name="rewrite", passed=False, detail=detail, call_id=call_id)])
        candidate.close(candidate.faults[0])
        return
    candidate.round += 1
    candidate.revise(wording, "rewrite", call_id)
    candidate.faults, candidate.key_checked = [], False


def _examples(kit: Toolkit) -> list[str]:
    """The types' worked examples, and whatever stands in quotation marks in the writer's prompts."""
    quoted = [text for name in _WRITER_PROMPTS for text in re.findall(r'"([^"\n]*)"', kit.prompts.text(name))]
    examples = [kind.example for kind in kit.project.question_types.values()]
    shown = [text for example in examples for text in (example.answer, *example.wrong)]
    return shown + [text for text in quoted if len(text.split()) >= 3]
