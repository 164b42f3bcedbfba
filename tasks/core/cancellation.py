"""Stops every thread of a build once one of them meets an error that dooms them all."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from sonoforge.schemas.errors import SonoforgeError

T = TypeVar("T")
# A reply that is on its way has been paid for, so Ctrl-C gives it a moment.
_GRACE_S = 3


class Cancellation:
    def __init__(self) -> None:
        self._event = threading.Event()
        self._error: BaseException | None = None

    def cancel(self, error: BaseException) -> None:
        if self._error is None:
            self._error = error
        self._event.set()

    @contextmanager
    def on_fatal_error(self) -> Iterator[None]:
        try:
            yield
        except (SonoforgeError, OSError) as error:
            self.cancel(error)
            raise

    def check(self) -> None:
        """Raises the first error, so that the cause is what the user reads."""
        if self._error is not None:
            raise self._error

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    def unless_interrupted(self, work: Callable[[], T]) -> T:
        """Waits for work that cannot be stopped, such as a request. After Ctrl-C it is left behind."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
        while not wait([future], 0.5).done:
            is_interrupted = self._error is not None and not isinstance(self._error, Exception)
            if is_interrupted and not wait([future], _GRACE_S).done:
                self.check()
        return future.result()
