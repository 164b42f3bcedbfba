"""The model under evaluation: its replies, and the settings that they were really asked with."""

import json
from dataclasses import dataclass, replace

from sonoforge.schemas.calls import CallStatus, ModelCall, ModelFaultError, ModelRefusalError, Prompt, Role
from sonoforge.schemas.conversations import Said
from sonoforge.schemas.evals import READER, Answer, Outcome
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.calls.context import context_tokens, reply_tokens, token_limit
from sonoforge.tasks.models.calls.media import media_of
from sonoforge.tasks.models.calls.provider_errors import TransportError
from sonoforge.tasks.models.calls.replies import reads_as_refusal
from sonoforge.tasks.models.calls.sent_settings import Sent, dropped_options
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.warehouse.evals import RunFolder
from sonoforge.warehouse.replies.thinking import ends_in_thinking

# In tokens: at first, and for a reply that was cut off.
_LOCAL_ROOMS = 300, 2048
_HOSTED_ROOMS = 4096, 16_384
_VARYING = ("frames", "max_tokens")


@dataclass(frozen=True)
class TestedReply:
    text: str
    call_id: str | None
    sent: Sent
    declined: bool = False
    is_cut_off: bool = False
    """Even with more room."""
    detail: str = ""


@dataclass(frozen=True)
class TestedModel:
    kit: Toolkit
    model: ModelSettings
    folder: RunFolder

    def reply_to(self, prompt: Prompt) -> TestedReply:
        """Asks once more, with more room, if the reply is cut off. Raises ModelFaultError."""
        first, more = self._rooms
        reply = self._say(prompt, first)
        if not reply.is_cut_off or token_limit(self.model, more) <= token_limit(self.model, first):
            return reply
        try:
            return self._say(prompt, more, "more room")
        except ModelFaultError as error:
            if not isinstance(error.__cause__, TransportError) or error.__cause__.trouble.may_pass:
                raise
            # A server whose context is not stated refuses a request for more than it has.
            return replace(reply, detail=f"With room for {more} tokens, {error}")

    def is_due(self, stored: Answer | Said) -> bool:
        """Whether a question that has this answer is asked again."""
        if stored.status is Outcome.ERROR:
            return True
        if stored.reader < READER and stored.call_id:
            call = self.kit.project.store.get("calls", stored.call_id, ModelCall)
            if stored.status is Outcome.CUT_OFF or (call and self._filled_its_room(call)):
                return True
        return self.kit.project.retry_failed and stored.status in (Outcome.REFUSED, Outcome.CUT_OFF)

    @property
    def _rooms(self) -> tuple[int, int]:
        first, more = _LOCAL_ROOMS if self.model.is_local else _HOSTED_ROOMS
        return first, reply_tokens(self.model, more)

    def _filled_its_room(self, call: ModelCall) -> bool:
        """The first release kept no finish reason, but it kept the count of tokens."""
        return call.sent is None and call.completion_tokens == token_limit(self.model, self._rooms[0])

    def _say(self, prompt: Prompt, room: int, *variant: object) -> TestedReply:
        # Replies from another context may be to a prompt that was cut.
        variant += (context,) if (context := self.folder.run.context) else ()
        try:
            call = self.kit.gateway.say(Role.SUBJECT, prompt, room, variant)
        except ModelRefusalError as error:
            if not (refusal := self.kit.project.store.get("calls", error.call_id or "", ModelCall)):
                return TestedReply("", error.call_id, {}, declined=True)
            call = refusal
        text = call.reply or ""
        # A local model that stays silent has not declined, though it is not asked again either.
        is_refusal = call.status is CallStatus.REFUSED and not (call.error or "").startswith("the reply")
        is_cut_off = (
            call.status is CallStatus.CUT_OFF or self._filled_its_room(call) or ends_in_thinking(text)
        )
        return TestedReply(
            text, call.call_id, self._sent(prompt, call), is_refusal or reads_as_refusal(text), is_cut_off
        )

    def _sent(self, prompt: Prompt, call: ModelCall) -> Sent:
        """Also notes it in the run's description."""
        if call.sent is None:
            return {}
        sent: Sent = json.loads(call.sent)
        if self.model.is_local:
            sent["context"] = context_tokens(self.model)
        if self.folder.run.frames:
            sent["frames"] = len(media_of(prompt.messages))
        constant = {name: value for name, value in sent.items() if name not in _VARYING}
        self.folder.note_sent(constant, dropped_options(self.model.options, sent))
        return sent
