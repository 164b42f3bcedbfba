"""One request, attempted until it gives a valid reply. This is the only layer that retries."""

import json
import random
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from sonoforge.schemas.calls import (
    CallStatus,
    MediaRefusedError,
    Message,
    ModelAccessError,
    ModelCall,
    ModelFaultError,
    Role,
)
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import CallSettings, ModelSettings
from sonoforge.tasks.halt import Halt
from sonoforge.tasks.llm.line import Line
from sonoforge.tasks.llm.local import LocalServers
from sonoforge.tasks.llm.media import could_be_text_alone, media_of, with_filler
from sonoforge.tasks.llm.replies import BadReplyError, reads_as_refusal
from sonoforge.tasks.llm.transport import Completion, Request, TransportError, Trouble, complete
from sonoforge.tasks.models.context import context_tokens

_MAX_WAIT_S = 600
_MAX_BACKOFF_S = 60
_LOCAL_TIMEOUT_S = 1800
# calls.timeout_s is for a reply of this length. A whole lesson's log gets longer in proportion.
_TIMED_TOKENS = 4096
# Room for the reply doubles when it was cut off, up to this many times the first allowance.
_MAX_ROOM = 4
_CONTROL_TOKENS = 16
# Prose and JSON of a reply's length shrink to about a half.
_LOOP_RATIO = 4
# The models and kinds of media for which a control request has been made by this process.
_cleared: set[str] = set()


@dataclass
class Exchange:
    key: str
    role: Role
    prompt: str
    model: ModelSettings
    request: Request
    validate: Callable[[str], object]
    """Raises BadReplyError."""
    settings: CallSettings
    line: Line
    servers: LocalServers
    halt: Halt
    charge: Callable[[ModelCall], None]
    """Is given every attempt before the next call may go out."""
    keep: Callable[[ModelCall], None]
    """Is given it afterwards, so that no call waits for the disk."""

    def __post_init__(self) -> None:
        self._next = self.request
        self._last_id: str | None = None
        self._unkept: list[ModelCall] = []

    def run(self) -> ModelCall:
        """The attempt that answered or refused."""
        if self.line.is_down:
            raise ModelFaultError(f"{self.model.public_name} was not asked, since it has stopped answering")
        retrying = Retrying(
            retry=retry_if_exception(_is_worth_retrying),
            stop=stop_after_attempt(self.settings.attempts),
            wait=self._wait_s,
            sleep=self.halt.sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt)
        except (TransportError, BadReplyError) as error:
            if isinstance(error, BadReplyError) and self.model.is_local:
                # It samples nothing, so the next build would only get the same replies again.
                with self._keeping():
                    return self._note(CallStatus.REFUSED, time.monotonic(), error=error)
            if isinstance(error, TransportError) and error.trouble is Trouble.PASSING:
                self.line.gave_up()
            raise ModelFaultError(
                f"{self.model.public_name} gave no usable reply: {error}", self._last_id
            ) from error

    def _attempt(self) -> ModelCall:
        # The halt is tripped before the turn ends, so that no waiting call goes out.
        with self._keeping(), self.line.turn(), self.halt.on_fatal_error():
            return self._send()

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        try:
            yield
        finally:
            with self.halt.on_fatal_error():
                while self._unkept:
                    self.keep(self._unkept.pop(0))

    def _send(self) -> ModelCall:
        sees = bool(media_of(self.request.messages))
        local = (
            self.servers.endpoint(self.model.name, sees, context_tokens(self.model))
            if self.model.is_local
            else None
        )
        request = self._next if self.line.takes_schema else replace(self._next, schema=None)
        started = time.monotonic()
        timeout_s = (
            _LOCAL_TIMEOUT_S
            if local
            else self.settings.timeout_s * max(self.request.max_tokens / _TIMED_TOKENS, 1)
        )
        try:
            reply = self.halt.unless_interrupted(lambda: complete(self.model, local, request, timeout_s))
        except TransportError as error:
            if error.trouble is Trouble.REFUSED:
                return self._note(CallStatus.REFUSED, started, error=error)
            self._note(CallStatus.ERROR, started, error=error)
            if error.trouble is Trouble.NO_SCHEMA and request.schema:
                # The prompt spells the schema out too, and every reply is validated here.
                self.line.takes_schema = False
                return self._send()
            self._stop_if_hopeless(error)
            self.line.keep_quiet(min(error.retry_after_s or 0, _MAX_WAIT_S))
            raise
        if sees and not local and not reply.refused:
            self._confirm_sight(request, started, reply)
        self.line.answered()
        if reply.refused or reads_as_refusal(reply.text):
            return self._note(CallStatus.REFUSED, started, reply)
        if reply.is_cut_off and not (self.request.schema or self.request.labels):
            return self._note(CallStatus.CUT_OFF, started, reply)
        try:
            self.validate(reply.text)
        except BadReplyError as error:
            if local and _is_looping(reply.text):
                # With more room it would only go round for longer.
                return self._note(CallStatus.REFUSED, started, reply, Exception("the reply repeats itself"))
            self._note(CallStatus.INVALID, started, reply, error)
            self._next = repaired(self.request, self._next, reply.text, error)
            raise
        return self._note(CallStatus.OK, started, reply)

    def _confirm_sight(self, request: Request, started: float, reply: Completion) -> None:
        """A gateway or a text-only model may drop the media and answer all the same.

        Tokenizers differ too much for one count to prove that, so a low one is held against a control.
        """
        subject = digest(self.model, media_of(request.messages)[0].mime_type)
        if subject in _cleared or not could_be_text_alone(request.messages, reply.prompt_tokens):
            return
        control = replace(request, messages=with_filler(request.messages), max_tokens=_CONTROL_TOKENS)
        control_started = time.monotonic()
        try:
            counted = complete(self.model, None, control, self.settings.timeout_s)
        except TransportError as error:
            self._note(CallStatus.ERROR, control_started, error=error, request=control)
            self._note(CallStatus.INVALID, started, reply, Exception("the media may not have been read"))
            raise
        self._note(CallStatus.INVALID, control_started, counted, Exception("only a token count"), control)
        if (counted.prompt_tokens or 0) > (reply.prompt_tokens or 0):
            dropped = MediaRefusedError(
                f'"{self.model.name}" answered without reading the media: it counted {reply.prompt_tokens} '
                f"prompt tokens with them, and {counted.prompt_tokens} with a few words in their place. "
                "Name a vision model, and check that no proxy drops pictures or video."
            )
            self._note(CallStatus.INVALID, started, reply, dropped)
            raise dropped
        _cleared.add(subject)

    def _stop_if_hopeless(self, error: TransportError) -> None:
        if error.trouble is Trouble.NO_MEDIA:
            media = media_of(self.request.messages)
            fix = f" that takes {len(media)} pictures in a request, or send fewer" * (len(media) > 1)
            raise MediaRefusedError(
                f'"{self.model.name}" does not take the media: {str(error).rstrip(".")}. '
                f"Name a vision model{', or send frames instead of video' if media[0].is_video else fix}."
            ) from error
        setting = "--model" if self.role is Role.SUBJECT else f"models.{self.role} in sonoforge.yaml"
        never_worked = error.trouble is not Trouble.PASSING and not self.line.has_ever_answered
        if error.trouble is Trouble.NO_ACCESS or never_worked:
            raise ModelAccessError(
                f'The {self.role} model "{self.model.name}" cannot be used: {str(error).rstrip(".")}. '
                f"Check the API key in your environment and {setting}, "
                "then try again. What was finished is stored."
            ) from error

    def _wait_s(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, TransportError) or error.retry_after_s is not None:
            return 0
        doubled = self.settings.backoff_s * 2.0 ** (state.attempt_number - 1)
        return min(doubled, _MAX_BACKOFF_S) * random.uniform(0.75, 1.25)

    def _note(
        self,
        status: CallStatus,
        started: float,
        reply: Completion | None = None,
        error: Exception | None = None,
        request: Request | None = None,
    ) -> ModelCall:
        messages = (request or self._next).messages
        is_final = status in (CallStatus.OK, CallStatus.REFUSED, CallStatus.CUT_OFF)
        self._last_id = self.key if is_final else f"{self.key}-{uuid.uuid4().hex[:8]}"
        call = ModelCall(
            call_id=self._last_id,
            role=self.role,
            prompt=self.prompt,
            model=reply.model if reply else self.model.public_name,
            request=json.dumps([message.model_dump() for message in messages], ensure_ascii=False),
            sent=json.dumps(reply.sent) if reply and reply.sent is not None else None,
            reply=reply.text.encode(errors="replace").decode() if reply else None,
            probability=reply.probability if reply else None,
            status=status,
            error=str(error) if error else None,
            prompt_tokens=reply.prompt_tokens if reply else None,
            completion_tokens=reply.completion_tokens if reply else None,
            cost=reply.cost if reply else None,
            seconds=round(time.monotonic() - started, 3),
            created_at=datetime.now(UTC),
        )
        self._unkept.append(call)
        self.charge(call)
        return call


def repaired(first: Request, last: Request, text: str, error: BadReplyError) -> Request:
    """The attempt that follows a bad reply to `last`: with more room, or told what was wrong."""
    if error.needs_room and last.max_tokens < first.max_tokens * _MAX_ROOM:
        return replace(last, max_tokens=last.max_tokens * 2)
    correction = (
        Message(role="assistant", content=text[:1000].strip() or "…"),
        Message(role="user", content=f"That cannot be used: {error}. Answer again, briefly."),
    )
    return replace(last, messages=first.messages + correction)


def _is_looping(text: str) -> bool:
    data = text.encode(errors="replace")
    return len(data) > _LOOP_RATIO * len(zlib.compress(data))


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, BadReplyError) or (
        isinstance(error, TransportError) and error.trouble is Trouble.PASSING
    )
