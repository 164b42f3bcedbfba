"""The key under which a request's reply is stored, and whether a stored reply can be used again."""

from collections.abc import Callable
from pathlib import Path

from sonoforge.schemas.calls import CallStatus, ModelCall, Role
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.calls.model_identity import Addresses
from sonoforge.tasks.models.calls.replies import BadReplyError
from sonoforge.tasks.models.calls.requests import Request
from sonoforge.tasks.models.weights.chat_models import on_disk
from sonoforge.warehouse.store import Store

Validate = Callable[[str], object]
"""Checks the text of a reply, and raises BadReplyError if it cannot be used."""


class ReplyStore:
    """Threads may share it, as long as each key is in one thread at a time."""

    def __init__(self, store: Store, root: Path, addresses: Addresses) -> None:
        self.asked_anew: set[str] = set()
        """The keys that this run has had answered, and so does not retry."""
        self._store, self._root, self._addresses = store, root, addresses

    def key(self, role: Role, model: ModelSettings, request: Request, *variant: object) -> str:
        # A file may be replaced under its old name.
        path = on_disk(model.name, self._root) if model.is_local else None
        weights = self._store.weights(path) if path else []
        identity = model.name, self._addresses.home(role, model), model.options, weights
        return digest(identity, request.messages, request.schema, request.labels, *variant)

    def reusable(self, key: str, validate: Validate) -> ModelCall | None:
        """The stored call that answers the request. None if it is to be asked, or asked again."""
        call = self._store.get("calls", key, ModelCall)
        if call is None:
            return None
        if call.status in (CallStatus.REFUSED, CallStatus.CUT_OFF):
            if not self._store.retry_failed or key in self.asked_anew:
                return call
        elif not fault_in(call, validate):
            return call
        # The new reply takes this one's place, but the attempt was made and stays on record.
        old_id = f"{key}-{digest(call, length=8)}"
        self._store.put("calls", old_id, call.model_copy(update={"call_id": old_id}))
        return None

    def answered(self, key: str, validate: Validate) -> ModelCall | None:
        """The stored call, only if it is a valid reply and no refusal."""
        call = self._store.get("calls", key, ModelCall)
        return call if call and call.status is CallStatus.OK and not fault_in(call, validate) else None


def fault_in(call: ModelCall, validate: Validate) -> BadReplyError | None:
    try:
        validate(call.reply or "")
    except BadReplyError as error:
        return error
    return None
