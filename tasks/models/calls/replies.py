"""From a reply's text to a validated record."""

import json
import re
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from sonoforge.warehouse.replies.thinking import without_thinking

_REFUSAL = re.compile(
    r"\W*(I['\u2019]?m sorry|I am sorry|sorry|I apologi[sz]e)?\W*(but )?"
    r"I ?(can['\u2019]?t|cannot|won['\u2019]t|"
    r"(am|['\u2019]m) (unable|not able) to) (help|assist|provide|comply|give medical)",
    re.IGNORECASE,
)
# Reasons for a reply's end that mean a fault of the server. litellm reports them all as "stop".
_BROKEN_OFF = ("abort", "error", "network_error", "insufficient_system_resource", "malformed_response")


class Reply(BaseModel):
    """What a model is asked to return. Fields that it adds of its own accord are ignored."""

    model_config = ConfigDict(frozen=True, json_schema_extra={"additionalProperties": False})


R = TypeVar("R", bound=Reply)


def _one_line(text: str) -> str:
    if not re.search(r"\w", text):
        raise ValueError("it may not be empty")
    if len(text) > 600:
        raise ValueError("it must be much shorter")
    return " ".join(text.split())


Line = Annotated[str, AfterValidator(_one_line)]


class BadReplyError(Exception):
    def __init__(self, message: str, needs_room: bool = False) -> None:
        super().__init__(message)
        self.needs_room = needs_room


def storable(text: str) -> str:
    """The text without halves of surrogate pairs, which JSON can spell and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def reads_as_refusal(text: str) -> bool:
    return "{" not in text and _REFUSAL.match(text) is not None


def is_broken_off(finish_reason: str | None) -> bool:
    return (finish_reason or "").lower() in _BROKEN_OFF


def parse(text: str, record: type[R]) -> R:
    """Finds the JSON among fences and chatter. Half an object counts as cut off, whatever the API says."""
    text = without_thinking(text)
    if not text.strip():
        raise BadReplyError("the reply was empty", needs_room=True)
    # Only the outermost object counts: an inner one may be whole in a reply that is not.
    start = re.search(r'\{\s*("|\}|$)', text)
    if start is None:
        raise BadReplyError("the reply holds no JSON object")
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        # JSON can spell half of a surrogate pair, which could not be stored.
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="ignore"))
    except json.JSONDecodeError as error:
        raise BadReplyError(f"the JSON is cut off or broken ({error.msg})", needs_room=True) from error
    except (ValueError, RecursionError) as error:
        raise BadReplyError("the JSON has an endless run of digits or brackets") from error
    try:
        return record.model_validate(value)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        raise BadReplyError("; ".join(problems)) from error


@cache
def schema_of(record: type[Reply]) -> dict[str, Any]:
    return record.model_json_schema()
