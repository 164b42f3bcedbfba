"""The events stage: a model cites sentences, and code turns them into timed, tagged events."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from sonoforge.schemas.calls import ModelFaultError, ModelRefusalError, NoAnswerError, Role
from sonoforge.schemas.catalog import Seen
from sonoforge.schemas.events import Event, Tags
from sonoforge.schemas.media import WHOLE_FRAME, Span
from sonoforge.schemas.sources import SourceError, SourceReason, unanswered_source
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.core.words import content, words
from sonoforge.tasks.drafting.sentences import Window, windows
from sonoforge.tasks.llm.replies import Line, Reply
from sonoforge.tasks.toolkit import Toolkit

_CHANNEL_TALK = re.compile(
    r"\b(hello|hi|hey|welcome|goodbye|bye|thanks?( you)? for|subscribe|see you|my name is"
    r"|(that is|that's) (all|it)|(in|for) (this|today's) (video|lesson|tutorial)|today,? (we|I))\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(r"\b(if|when|whenever|unless|usually|sometimes|often|normally|in case)\b", re.IGNORECASE)
_INSTRUMENT = re.compile(r"\b(probe|transducer|scanner)\b", re.IGNORECASE)
_TOKENS_PER_EVENT = 90


class LoggedStep(Reply):
    sentences: list[int]
    action: Line
    goal: str
    # Asked outright where a step can be seen, small models say "in the hand" of every one.
    kind: Literal["done", "posture", "hypothetical"]


class EventLog(Reply):
    events: Sequence[LoggedStep]


@cache
def _log_citing(count: int) -> type[EventLog]:
    """With the sentences' range in the schema, a model that follows it cannot cite one that isn't there."""
    number: Any = Annotated[int, Field(ge=1, le=count)]
    step: Any = create_model(
        "LoggedStep", __base__=LoggedStep, sentences=(list[number], Field(min_length=1, max_length=count))
    )
    return create_model("EventLog", __base__=EventLog, events=(list[step], ...))


def log_events(kit: Toolkit, work: SourceWork) -> SourceWork:
    narration = work.transcript.words if work.transcript else ()
    spoken = [window for window in windows(narration, work.scenes) if window.scene.is_scan]
    if not any(scene.is_scan for scene in work.scenes):
        raise SourceError(
            SourceReason.NO_SCAN,
            "No scene shows a scan. If one does, fill in scans and roi in sources.csv.",
        )
    outcomes = list(kit.gateway.together(Role.EVENTS, lambda window: _try_window(kit, window), spoken))
    events = [event for outcome in outcomes if isinstance(outcome, list) for event in outcome]
    # A log with holes would make "no event says so" an unsafe ground for a distractor.
    for outcome in outcomes:
        if isinstance(outcome, ModelFaultError):
            raise unanswered_source(outcome)
    refusals = [
        f"{window.sentences[0].start_s:.0f} to {window.sentences[-1].end_s:.0f} s: {outcome}"
        for window, outcome in zip(spoken, outcomes, strict=True)
        if isinstance(outcome, ModelRefusalError)
    ]
    if not events and refusals:
        raise SourceError(SourceReason.MODEL_REFUSED, f"{refusals[0]} Try another events model.")
    if not events:
        raise SourceError(SourceReason.NO_EVENTS, "The narration describes nothing that is done on a scan.")
    return work.model_copy(update={"events": tuple(events), "notes": (*work.notes, *refusals)})


def _try_window(kit: Toolkit, window: Window) -> list[Event] | NoAnswerError:
    texts = [sentence.text for sentence in window.sentences]
    if all(_is_channel_talk(text, kit.tagger) for text in texts):
        return []
    prompt = kit.prompt("events", sentences=texts, before=window.before)
    try:
        answer = kit.gateway.ask(
            Role.EVENTS, prompt, _log_citing(len(texts)), _TOKENS_PER_EVENT * (len(texts) + 1)
        )
    except NoAnswerError as error:
        return error
    steps = [
        step
        for step in answer.value.events
        if not all(_is_channel_talk(texts[number - 1], kit.tagger) for number in step.sentences)
    ]
    events = (_event(group, window, answer.call_id, kit.tagger) for group in _by_narration(steps))
    return [event for event in events if event is not None]


def _is_channel_talk(sentence: str, tagger: Tagger) -> bool:
    """Small models log greetings however they are asked not to."""
    if not _CHANNEL_TALK.search(sentence):
        return False
    return (
        all(tagger.manoeuvre(move).vague for move in tagger.tags(sentence).moves)
        and len(sentence.split()) < 20
    )


def _by_narration(steps: Sequence[LoggedStep]) -> list[list[LoggedStep]]:
    """Steps that share a sentence cannot be timed apart, so they are one event."""
    groups: list[list[LoggedStep]] = []
    reached = 0
    for step in sorted(steps, key=lambda step: min(step.sentences)):
        if min(step.sentences) > reached:
            groups.append([])
        groups[-1].append(step)
        reached = max(reached, *step.sentences)
    return groups


def _event(steps: Sequence[LoggedStep], window: Window, call_id: str, tagger: Tagger) -> Event | None:
    numbers = [number for step in steps for number in step.sentences]
    cited = window.sentences[min(numbers) - 1 : max(numbers)]
    scene = window.scene
    start_s, end_s = max(cited[0].start_s, scene.start_s), min(cited[-1].end_s, scene.end_s)
    if end_s <= start_s:
        return None
    quote = " ".join(sentence.text for sentence in cited)
    # If no step was narrated the event stays, so that its questions are rejected on the record.
    steps = [step for step in steps if _is_grounded(step.action, window)] or steps
    done = [step for step in steps if step.kind != "hypothetical" or _is_owned(step.action, quote)]
    *earlier, last = done or steps
    before = [
        f"{step.action} {step.goal}"
        if step.goal != last.goal and _is_grounded(step.goal, window)
        else step.action
        for step in earlier
    ]
    action = " and ".join(dict.fromkeys(map(_phrase, [*before, last.action])))
    # A model that has put the goal into the action goes on to give it a second time.
    is_repeat = tagger.has_goal(last.action) and bool(content(last.goal) & content(last.action))
    interpretation = _phrase(last.goal) if _is_grounded(last.goal, window) and not is_repeat else ""
    claimed = Seen.NARRATION_ONLY if not done else Seen.HAND if last.kind == "posture" else Seen.SCAN
    tags = tagger.tags(action, interpretation)
    return Event(
        start_s=round(start_s, 3),
        end_s=round(end_s, 3),
        action=action,
        interpretation=interpretation,
        quote=quote,
        seen=_where_seen(action, tags, tagger, claimed),
        tags=tags,
        scene=Span(start_s=scene.start_s, end_s=scene.end_s),
        roi=scene.roi or WHOLE_FRAME,
        call_id=call_id,
    )


def _where_seen(action: str, tags: Tags, tagger: Tagger, claimed: Seen) -> Seen:
    """Only the model can tell advice from action; where a known manoeuvre shows, the vocabulary knows."""
    manoeuvres = [tagger.manoeuvre(move) for move in tags.moves]
    if claimed is Seen.HAND and not _INSTRUMENT.search(action):
        # "Move" and "place" are said of the patient's arm too.
        manoeuvres = [manoeuvre for manoeuvre in manoeuvres if not manoeuvre.by_target]
    if claimed is Seen.NARRATION_ONLY or not manoeuvres:
        return claimed
    return min((manoeuvre.seen for manoeuvre in manoeuvres), key=list(Seen).index)


def _is_owned(action: str, quote: str) -> bool:
    """A plain "I freeze the image" is no mere tip, whatever the model says."""
    verb = re.escape(action.split()[0])
    return bool(re.search(rf"\bI {verb}\b", quote, re.IGNORECASE)) and not _HEDGE.search(quote)


def _is_grounded(text: str, window: Window) -> bool:
    """Models supply goals and steps that nobody gave. Half the words must have been said."""
    said = content(" ".join([window.before, *(sentence.text for sentence in window.sentences)]))
    # The stems are English ones. A degree sign or a curly apostrophe does not make a text foreign.
    is_foreign = not all(map(str.isascii, words(text)))
    return is_foreign or len(content(text) & said) * 2 >= len(content(text))


def _phrase(text: str) -> str:
    return " ".join(text.split()).rstrip(".")
