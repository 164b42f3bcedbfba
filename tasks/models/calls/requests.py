"""A prompt as the request that a local or a hosted model is sent."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, create_model

from sonoforge.schemas.calls import Message, Prompt
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.calls.context import context_tokens, reply_tokens
from sonoforge.tasks.models.calls.replies import BadReplyError, Reply, schema_of

# Hosted models may spend thousands of tokens on thinking before they answer.
_HOSTED_TOKENS = 4096
_SHORT_REPLY_TOKENS = 1000
# Room for the reply doubles when it was cut off, up to this many times the first allowance.
_MAX_ROOM = 4
LEAST_ROOM = 256
"""Where the room for the reply does not fit beside the prompt, it is halved down to this."""


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    """The room for the reply, without any for thinking."""
    schema: dict[str, Any] | None = None
    labels: tuple[str, ...] = ()
    """For llama.cpp: the reply is one of these, and comes with its probability."""


class Vote(Reply):
    """A hosted model's choice. The explanation comes first, so that it leads to the answer."""

    # Claude takes a field named `reasoning` for an attempt to extract its thinking, and may refuse. Stored
    # votes have that name, and so may the replies to a project's own prompts.
    explanation: Annotated[
        str,
        Field(
            validation_alias=AliasChoices("explanation", "reasoning"),
            description="One short sentence that explains the answer.",
        ),
    ]
    answer: str


@cache
def vote_among(labels: tuple[str, ...]) -> type[Vote]:
    answer: Any = Literal.__getitem__(labels)
    return create_model("Choice", __base__=Vote, answer=(answer, ...))


@cache
def format_1_vote_among(labels: tuple[str, ...]) -> type[Reply]:
    """Never asked for. Its schema is part of the key under which format 1 stored a vote."""
    answer: Any = Literal.__getitem__(labels)
    return create_model("Choice", __base__=Reply, reasoning=(str, ...), answer=(answer, ...))


def for_record(model: ModelSettings, prompt: Prompt, record: type[Reply], room: int) -> Request:
    schema = schema_of(record)
    if model.is_local:
        # llama.cpp enforces the schema, so the prompt needn't spend tokens on it.
        return Request(prompt.messages, min(room, context_tokens(model) // 2), schema)
    rule = f"Reply with one JSON object that follows this schema: {json.dumps(schema)}"
    tokens = reply_tokens(model, _HOSTED_TOKENS + room * (room > _SHORT_REPLY_TOKENS))
    return Request(_with_rule(prompt.messages, rule), tokens, schema)


def for_prose(model: ModelSettings, prompt: Prompt, room: int) -> Request:
    return Request(prompt.messages, room if model.is_local else max(room, _HOSTED_TOKENS))


def for_label(prompt: Prompt, labels: Sequence[str]) -> Request:
    """A request for one token, which only a local model can be held to."""
    return Request(_with_rule(prompt.messages, f"Reply only {' or '.join(labels)}."), 1, labels=tuple(labels))


def messages_json(messages: tuple[Message, ...]) -> str:
    """The messages as the table `model_calls` holds them."""
    return json.dumps([message.model_dump() for message in messages], ensure_ascii=False)


def repaired(first: Request, last: Request, text: str, error: BadReplyError) -> Request:
    """The attempt that follows a bad reply to `last`: with more room, or told what was wrong."""
    if error.needs_room and last.max_tokens < first.max_tokens * _MAX_ROOM:
        return replace(last, max_tokens=last.max_tokens * 2)
    correction = (
        Message(role="assistant", content=text[:1000].strip() or "…"),
        Message(role="user", content=f"That cannot be used: {error}. Answer again, briefly."),
    )
    return replace(last, messages=first.messages + correction)


def _with_rule(messages: tuple[Message, ...], rule: str) -> tuple[Message, ...]:
    """Adds to the system message, so that requests of one kind share as long a start as they can."""
    first, *rest = messages
    if first.role != "system":
        return Message(role="system", content=rule), *messages
    return Message(role="system", content=f"{first.content}\n{rule}"), *rest
