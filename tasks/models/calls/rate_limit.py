"""When a call to a model may start: within the limits on calls, and after any wait that was asked for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sonoforge.tasks.core.cancellation import Cancellation
from sonoforge.warehouse.files import write_text

# After this many requests in a row have used up their attempts, the model is taken to be down.
_DOWN_AFTER = 8


class Throttle:
    """Limits how many calls are in flight, and how often one starts. Several models share one."""

    def __init__(self, concurrency: int, per_minute: float | None = None) -> None:
        self.slots = threading.Semaphore(concurrency)
        self._gap_s = 60 / per_minute if per_minute else 0.0
        self._next_start = 0.0
        self._lock = threading.Lock()

    def take_start(self) -> float:
        """0 if a call may start now, or else the seconds until it is worth asking again.

        Calls are spread evenly, since providers hold a limit per minute over shorter spans too.
        """
        with self._lock:
            now = time.monotonic()
            if now < self._next_start:
                return self._next_start - now
            self._next_start = now + self._gap_s
            return 0


class ModelState:
    """What the calls to one model have shown so far: whether it answers, and how long it wants to wait."""

    def __init__(
        self, throttle: Throttle, cancellation: Cancellation, marker: Path, admit: Callable[[], None]
    ) -> None:
        """`marker` is a file that exists once the model has answered in any build.

        `admit` raises if the budget does not cover another attempt.
        """
        self.takes_schema = True
        self.answers = 0
        self.has_logged_wait = False
        self._marker = marker
        self._throttle = throttle
        self._admit = admit
        self._cancellation = cancellation
        self._first = threading.Lock()
        self._paused_until = 0.0
        self._failures = 0

    @property
    def is_down(self) -> bool:
        return self._failures >= _DOWN_AFTER

    @property
    def has_ever_answered(self) -> bool:
        return self._marker.exists()

    def note_answer(self) -> None:
        if not self.answers:
            write_text(self._marker, "")
        self.answers, self._failures = self.answers + 1, 0

    def note_failure(self) -> None:
        self._failures += 1

    def pause(self, seconds: float) -> None:
        """Holds back every call to the model, not only the one that was told to wait."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits until a call may go. Before the first answer they go singly, so a bad key is sent once."""
        if not self.answers:
            with self._first:
                if not self.answers:
                    with self._slot():
                        yield
                    return
        with self._slot():
            yield

    @contextmanager
    def _slot(self) -> Iterator[None]:
        with self._throttle.slots:
            while wait := max(self._paused_until - time.monotonic(), 0) or self._throttle.take_start():
                self._cancellation.sleep(wait)
            self._cancellation.check()
            self._admit()
            yield
