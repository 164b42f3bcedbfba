"""The writer's part in the blind loop: wrong options for a question that fits no set.

It never touches the answer, and a faulty stem gives way to the type's neutral one.
"""

from pydantic import Field

from sonoforge.schemas.calls import Role
from sonoforge.schemas.catalog import Seen
from sonoforge.schemas.events import Event, EventKind
from sonoforge.schemas.media import UNCLEAR
from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.tasks.core.candidate import Candidate, ordered, tidy_option
from sonoforge.tasks.models.calls.replies import Line, Reply
from sonoforge.tasks.models.toolkit import Toolkit

_WRONG = OPTION_COUNT - 1
# How many of the lesson's steps the writer is shown, the nearest first.
_STEPS_SHOWN, _STEPS_SHOWN_TO_SMALL = 30, 5


class Distractors(Reply):
    wrong: list[Line] = Field(min_length=_WRONG, max_length=_WRONG)


def add_distractors(kit: Toolkit, candidate: Candidate) -> None:
    """Gives a question its draft's wrong options, or new ones if its answer changed. Raises NoAnswerError."""
    draft, stem = candidate.revisions[0], candidate.wording.stem
    wrong, call_id = candidate.drafted_distractors, draft.call_id
    if not wrong or candidate.answer != draft.answer:
        wrong, call_id = _ask(kit, candidate, stem)
    candidate.revise(_with_options(kit, candidate, stem, wrong), "distractors", call_id)


def rewritten(kit: Toolkit, candidate: Candidate) -> tuple[Wording, str | None]:
    """The question's next wording, and the id of the call that wrote it, if any. Raises NoAnswerError."""
    stem = kit.project.question_types[candidate.question_type].stems[0]
    if candidate.format is Format.FREE:
        return Wording(stem=stem, answer=candidate.answer), None
    wrong, call_id = _ask(kit, candidate, stem)
    return _with_options(kit, candidate, stem, wrong), call_id


def _ask(kit: Toolkit, candidate: Candidate, stem: str) -> tuple[tuple[str, ...], str]:
    prompt = kit.prompt(
        "distractors_small" if kit.is_small(Role.WRITER) else "distractors",
        type=kit.project.question_types[candidate.question_type],
        category=kit.project.categories[candidate.source.category],
        lesson=_lesson(kit, candidate),
        shown=candidate.clip.events,
        stem=stem,
        answer=tidy_option(candidate.answer),
        distractors=candidate.wording.distractors,
        faults=[fault.detail for fault in candidate.faults],
    )
    reply = kit.gateway.ask(Role.WRITER, prompt, Distractors, room=250)
    return tuple(reply.value.wrong), reply.call_id


def _lesson(kit: Toolkit, candidate: Candidate) -> list[Event]:
    """The events that the writer is shown. A small one would copy the clip's own, so it gets only others."""
    nearest = sorted(
        candidate.clip.lesson, key=lambda event: abs(event.start_s - candidate.clip.spec.start_s)
    )
    if not kit.is_small(Role.WRITER):
        return sorted(nearest[:_STEPS_SHOWN], key=lambda event: event.start_s)
    done = (event for event in nearest if event.kind is EventKind.DONE and event.seen is Seen.SCAN)
    others = [event for event in done if event not in candidate.clip.events]
    others.sort(key=lambda event: not event.interpretation)
    return [event for event in others if UNCLEAR not in event.log_line][:_STEPS_SHOWN_TO_SMALL]


def _with_options(kit: Toolkit, candidate: Candidate, stem: str, wrong: tuple[str, ...]) -> Wording:
    answer = tidy_option(candidate.answer)
    options = ordered([answer, *map(tidy_option, wrong)], kit.settings.seed, candidate.tie_break)
    return Wording(stem=stem, answer=answer, options=options)
