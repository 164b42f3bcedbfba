"""The one way to a language model: by role, validated, cached per request, and within limits and budget."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from sonoforge.schemas.calls import (
    AwaitingBatchError,
    CallStatus,
    ModelCall,
    ModelFaultError,
    ModelRefusalError,
    Prompt,
    Role,
)
from sonoforge.schemas.cost import Budget
from sonoforge.schemas.progress import Progress, no_progress
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import CallSettings, Models, ModelSettings
from sonoforge.tasks.core.cancellation import Cancellation
from sonoforge.tasks.models.batches.queue import BatchQueue
from sonoforge.tasks.models.calls import requests
from sonoforge.tasks.models.calls.exchange import Exchange
from sonoforge.tasks.models.calls.meter import STAGE, Meter, charged_to, priced
from sonoforge.tasks.models.calls.model_identity import Addresses
from sonoforge.tasks.models.calls.rate_limit import ModelState, Throttle
from sonoforge.tasks.models.calls.replies import BadReplyError, R, parse
from sonoforge.tasks.models.calls.reply_store import ReplyStore, Validate
from sonoforge.tasks.models.calls.requests import Request
from sonoforge.tasks.models.local.servers import LocalServers
from sonoforge.warehouse.store import Store

In = TypeVar("In")
Out = TypeVar("Out")
_USUAL_ROOM = 150


@dataclass(frozen=True)
class ModelReply(Generic[R]):
    value: R
    call_id: str


@dataclass(frozen=True)
class ModelChoice:
    label: str
    call_id: str
    probability: float | None = None
    """Only a local model gives one."""
    explanation: str = ""
    """A hosted model's reason, or why a local model's label was changed."""

    def odds(self, label: str) -> float:
        """The probability of one of two labels. A model that gives none is taken at its word."""
        sure = 1.0 if self.probability is None else self.probability
        return sure if self.label == label else 1 - sure

    def __str__(self) -> str:
        if self.explanation or self.probability is None:
            return f"{self.label}{': ' if self.explanation else ''}{self.explanation}"
        return f"{self.label} (p={self.probability:.2f})"


class Gateway:
    """Safe to share between threads. A failed request raises NoAnswerError; a fatal error cancels all."""

    def __init__(
        self,
        models: Models,
        settings: CallSettings,
        store: Store,
        root: Path,
        progress: Progress = no_progress,
        subject: ModelSettings | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.cancellation = Cancellation()
        self.meter = Meter(budget or Budget(), self.cancellation)
        self.faults = 0
        """Requests that got no answer, for a reason that may pass."""
        self.batches = BatchQueue(store, settings.attempts)
        self.addresses = Addresses(store)
        self._models, self._settings, self._store = models, settings, store
        self._replies = ReplyStore(store, root, self.addresses)
        self._report, self._subject = progress, subject
        self._servers = LocalServers(root, self.progress)
        hosted, local = Throttle(settings.concurrency, settings.per_minute), Throttle(1)
        used = [model for model in (*dict(models).values(), subject) if model is not None]
        self._states = {
            digest(model): ModelState(
                local if model.is_local else hosted,
                self.cancellation,
                store.path("models", digest(model), ".answered"),
                partial(self.meter.admit, model),
            )
            for model in used
        }
        # Twice the calls in flight, so that the next request is ready when a reply comes.
        threads = 2 * settings.concurrency
        self._width = 1 if all(model.is_local for model in used) else threads
        self._askers = ThreadPoolExecutor(threads)
        self._lock = threading.Lock()
        self._in_flight: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def new_calls(self) -> int:
        """The calls that this run has made, failed attempts included."""
        return self.meter.calls

    @property
    def awaiting(self) -> int:
        """Distinct requests to batch models that have no reply yet."""
        return len(self.batches.waiting)

    def progress(self, label: str, done: float, total: float | None) -> None:
        """Reports progress, and raises if the run was cancelled, so that long work stops soon."""
        self.cancellation.check()
        self._report(label, done, total)

    def close(self) -> None:
        self._servers.close()

    def ask(self, role: Role, prompt: Prompt, record: type[R], room: int = _USUAL_ROOM) -> ModelReply[R]:
        """`room` is the tokens that a good reply takes at most."""
        request = requests.for_record(self._model(role), prompt, record, room)
        call = self._call(role, prompt.name, request, lambda text: parse(text, record))
        return ModelReply(parse(call.reply or "", record), call.call_id)

    def say(self, role: Role, prompt: Prompt, room: int = 300, variant: tuple[object, ...] = ()) -> ModelCall:
        """A reply in the model's own words, which may be cut off. Another `variant` is another request."""

        def validate(text: str) -> None:
            if not text.strip():
                raise BadReplyError("the reply is empty", needs_room=True)

        request = requests.for_prose(self._model(role), prompt, room)
        return self._call(role, prompt.name, request, validate, *variant)

    def choose(self, role: Role, prompt: Prompt, labels: Sequence[str]) -> ModelChoice:
        """One of a few one-token labels. A local model gives it unexplained, which is far quicker."""
        if self.is_hosted(role):
            vote = self._vote(role, prompt, tuple(labels))
            return ModelChoice(
                vote.value.answer, vote.call_id, explanation=" ".join(vote.value.explanation.split())
            )

        def validate(text: str) -> None:
            if text not in labels:
                raise BadReplyError(f"the reply must be one of {', '.join(labels)}", needs_room=True)

        call = self._call(role, prompt.name, requests.for_label(prompt, labels), validate)
        return ModelChoice(call.reply or "", call.call_id, call.probability)

    def map(self, work: Callable[[In], Out], items: Sequence[In], label: str | None = None) -> list[Out]:
        """Does work that calls models, as many items at a time as the models take."""
        results: list[Out] = []
        if label and items:
            self.progress(label, 0, len(items))
        pool = ThreadPoolExecutor(self._width)
        try:
            for result in pool.map(partial(self._in_stage, STAGE.get(), work), items):
                results.append(result)
                if label:
                    self.progress(label, len(results), len(items))
        except BaseException as error:
            self.cancellation.cancel(error)
            self.close()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def together(self, role: Role, ask: Callable[[In], Out], items: Iterable[In]) -> Iterator[Out]:
        """Asks a hosted model about all the items at once, and a local one about each when its turn comes.

        Results and errors come in the items' order. `ask` may not call this itself.
        """
        if not self.is_hosted(role):
            return map(ask, items)
        futures = [self._askers.submit(self._in_stage, STAGE.get(), ask, item) for item in items]
        wait(futures)
        return (future.result() for future in futures)

    def is_hosted(self, role: Role) -> bool:
        return not self._model(role).is_local

    def _in_stage(self, stage: str | None, work: Callable[[In], Out], item: In) -> Out:
        """Runs on a pool's thread, which does not inherit the stage that its calls are charged to."""
        self.cancellation.check()
        with charged_to(stage):
            return work(item)

    def _model(self, role: Role) -> ModelSettings:
        return self._subject if role is Role.SUBJECT and self._subject else self._models.of(role)

    def _vote(self, role: Role, prompt: Prompt, labels: tuple[str, ...]) -> ModelReply[requests.Vote]:
        """A vote that format 1 asked for in other words is not paid for again, unless it was refused."""
        model, record = self._model(role), requests.vote_among(labels)
        earlier = requests.for_record(model, prompt, requests.format_1_vote_among(labels), _USUAL_ROOM)
        call = self._replies.answered(self._replies.key(role, model, earlier), partial(parse, record=record))
        if call is None:
            return self.ask(role, prompt, record)
        self._count_as_used(call, role)
        return ModelReply(parse(call.reply or "", record), call.call_id)

    def _call(
        self, role: Role, prompt: str, request: Request, validate: Validate, *variant: object
    ) -> ModelCall:
        model = self._model(role)
        key = self._replies.key(role, model, request, *variant)
        with self._lock:
            same_request = self._in_flight[key]
        with same_request:
            call = self._replies.reusable(key, validate)
            if call is None and model.is_batch and (call := self.batches.imported(key, validate)):
                self._replies.asked_anew.add(key)
            if call is None:
                call = self._exchange(key, role, prompt, request, validate)
            self._count_as_used(call, role)
        if call.status is CallStatus.REFUSED:
            cause = " ".join((call.reply or call.error or "content filter").split())[:200]
            raise ModelRefusalError(f"{model.public_name} declined: {cause}", call.call_id)
        return call

    def _exchange(self, key: str, role: Role, prompt: str, request: Request, validate: Validate) -> ModelCall:
        model = self._model(role)
        exchange = Exchange(
            key, role, prompt, model, request, validate,
            self._settings, self._states[digest(model)], self._servers, self.cancellation,
            self.meter, self._save,
        )  # fmt: skip
        try:
            if model.is_batch:
                raise self.batches.ask(key, role, prompt, model, request, validate)
            call = exchange.run()
        except ModelFaultError as error:
            with self._lock:
                self.faults += not isinstance(error, AwaitingBatchError)
            raise
        self._replies.asked_anew.add(key)
        # This very call may have shown that the budget cannot be kept.
        self.cancellation.check()
        return call

    def _count_as_used(self, call: ModelCall, role: Role) -> None:
        self.meter.reuse(call if call.cost is not None else priced(call, self._model(role)), role)

    def _save(self, call: ModelCall) -> None:
        self._store.put("calls", call.call_id, call)
        self._report("model calls", self.new_calls, None)
