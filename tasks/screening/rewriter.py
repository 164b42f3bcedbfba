"""The writer's part in screening: first distractors, and rewrites. It never touches the answer."""

from pydantic import Field

from sonoforge.schemas.calls import Role
from sonoforge.schemas.catalog import Trigger
from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.tasks.core.candidate import Candidate, ordered, tidy_option
from sonoforge.tasks.llm.replies import Line, Reply
from sonoforge.tasks.screening.exclusion import Exclusion
from sonoforge.tasks.toolkit import Toolkit

_WRONG = OPTION_COUNT - 1


class Distractors(Reply):
    wrong: list[Line] = Field(min_length=_WRONG, max_length=_WRONG)


class NewStem(Reply):
    question: Line


class Rewrite(Reply):
    question: Line
    wrong: list[Line] = Field(min_length=_WRONG, max_length=_WRONG)


def add_distractors(kit: Toolkit, candidate: Candidate) -> None:
    prompt = kit.prompt("distractors", **_values(kit, candidate))
    reply = kit.gateway.ask(Role.WRITER, prompt, Distractors, room=250)
    wording = _with_options(kit, candidate, candidate.wording.stem, reply.value.wrong)
    candidate.revise(wording, "distractors", reply.call_id)


def rewritten(kit: Toolkit, candidate: Candidate) -> tuple[Wording, str]:
    values = _values(kit, candidate) | {"faults": [fault.detail for fault in candidate.faults]}
    if candidate.format is Format.FREE:
        stem = kit.gateway.ask(Role.WRITER, kit.prompt("rewrite_free", **values), NewStem)
        return Wording(stem=stem.value.question, answer=candidate.answer), stem.call_id
    reply = kit.gateway.ask(Role.WRITER, kit.prompt("rewrite_mcq", **values), Rewrite, room=300)
    return _with_options(kit, candidate, reply.value.question, reply.value.wrong), reply.call_id


def _values(kit: Toolkit, candidate: Candidate) -> dict[str, object]:
    wording = candidate.wording
    return {
        "type": kit.project.question_types[candidate.question_type],
        "category": kit.project.categories[candidate.source.category],
        "stem": wording.stem,
        "answer": wording.answer,
        # A small model that sees the old ones gives them again.
        "distractors": () if kit.settings.models.writer.is_local else wording.distractors,
        "ideas": _ideas(kit, candidate),
    }


def _ideas(kit: Toolkit, candidate: Candidate) -> list[str]:
    """Actions that the clip does not hold. Left to itself, a small model paraphrases the answer."""
    exclusion = Exclusion(kit.tagger)
    clip = exclusion.happenings(candidate)
    absent = {
        cue: name
        for name, manoeuvre in kit.project.vocabulary.manoeuvres.items()
        for cue in manoeuvre.cues
        if exclusion.rules_out(exclusion.claim(cue), clip)
    }
    steps = len(exclusion.claim(candidate.answer).steps)
    drawn = ordered(absent, kit.settings.seed, candidate.question_id, len(candidate.revisions))
    # The answer would stand out as the only change of a setting, or as the only move of the probe.
    claimed = {
        manoeuvre: name
        for name, kind in kit.project.question_types.items()
        for manoeuvre in (kind.when.manoeuvres if isinstance(kind.when, Trigger) else ())
    }
    own = next((claimed.get(move.manoeuvre) for move in kit.tagger.tags(candidate.answer).moves), None)
    if steps == 1:
        drawn = tuple(sorted(drawn, key=lambda cue: claimed.get(absent[cue]) != own))
    if len(drawn) < _WRONG * steps:
        return []
    return [", then ".join(drawn[index * steps : (index + 1) * steps]) for index in range(_WRONG)]


def _with_options(kit: Toolkit, candidate: Candidate, stem: str, wrong: list[str]) -> Wording:
    answer = tidy_option(candidate.answer)
    options = ordered([answer, *map(tidy_option, wrong)], kit.settings.seed, candidate.question_id)
    return Wording(stem=stem, answer=answer, options=options)
