"""Reads the output and error files of OpenAI's batches, and the output of `vllm run-batch`."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.models.calls.provider_errors import TransportError, diagnosed
from sonoforge.warehouse.reading.json_files import parse_json


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0, lt=2**31)
    completion_tokens: int | None = Field(default=None, ge=0, lt=2**31)


class _Body(BaseModel):
    id: str | None = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


class _Response(BaseModel):
    status_code: int = 200
    body: _Body | None = None


class ReplyLine(BaseModel):
    """What came back for one request. Providers add fields of their own, which are ignored."""

    custom_id: str
    id: str | None = None
    response: _Response | None = None
    error: Any = None

    @property
    def body(self) -> _Body:
        return (self.response and self.response.body) or _Body()

    @property
    def choice(self) -> _Choice | None:
        """None if the request failed."""
        return next(iter(self.body.choices or ()), None)

    @property
    def cause(self) -> str:
        """Why it failed."""
        error = self.error or self.body.error
        while isinstance(error, dict) and (inner := error.get("error") or _worded(error)):
            error = inner
        status = self.response.status_code if self.response else 200
        return str(error or ("the line holds no reply" if status == 200 else f"HTTP {status}"))

    @property
    def failure(self) -> TransportError | None:
        """The error, diagnosed as that of a direct call is. One without a status counts as HTTP 400."""
        status = max(self.response.status_code if self.response else 0, 400)
        return None if self.choice else diagnosed(status, self.cause, {})


@dataclass
class ReplyFile:
    name: str
    lines: dict[int, ReplyLine] = field(default_factory=dict)
    """By line number."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """What is wrong with each of the other lines."""


def read_replies(name: str, data: bytes) -> ReplyFile:
    """A line that cannot be read, as when a download is cut off, costs none of the others."""
    file = ReplyFile(name)
    for number, text in enumerate(data.splitlines(), 1):
        if not text.strip():
            continue
        try:
            value = parse_json(text.decode("utf-8-sig"))
        except ValueError:
            file.unreadable[number] = "it is cut off, or is not JSON in UTF-8"
            continue
        if not (isinstance(value, dict) and value.keys() & {"response", "error"}):
            _refuse_requests(name, value)
            file.unreadable[number] = 'it has neither "response" nor "error"'
            continue
        try:
            file.lines[number] = ReplyLine.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
            file.unreadable[number] = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    if file.unreadable and not file.lines:
        number, cause = next(iter(file.unreadable.items()))
        raise InputError(
            f"{name} holds no batch replies (line {number}: {cause}). Name the output of an OpenAI batch or "
            'of `vllm run-batch`: one JSON object a line, with "custom_id" and "response".'
        )
    return file


def _refuse_requests(name: str, value: object) -> None:
    if isinstance(value, dict) and {"custom_id", "body"} <= value.keys():
        raise InputError(
            f"{name} holds requests, not replies. Have it answered, with `sonoforge batch submit` or "
            "`vllm run-batch`, and import the file that comes back."
        )


def _worded(error: dict[str, Any]) -> str:
    return ": ".join(str(error[part]) for part in ("code", "message") if error.get(part))
