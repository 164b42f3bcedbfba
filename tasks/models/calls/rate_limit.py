"""The line to one model: how many calls it takes at once, when to wait, and when to give up on it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sonoforge.tasks.core.cancellation import Cancellation
from sonoforge.warehouse.files import write_text

# After this many requests in a row have used up their attempts, the model is taken to be down.
_DOWN_AFTER = 8


class Lane:
    """What several models' lines share: how many calls are in flight, and how often one starts."""

    def __init__(self, width: int, per_minute: float | None = None) -> None:
        self.slots = threading.Semaphore(width)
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


class RateLimit:
    def __init__(
        self, lane: Lane, cancellation: Cancellation, proof: Path, admit: Callable[[], None]
    ) -> None:
        """`proof` is a file that exists once the model has answered in any build.

        `admit` raises if the budget does not cover another attempt.
        """
        self.takes_schema = True
        self.answers = 0
        self.has_told_of_a_wait = False
        self._proof = proof
        self._lane = lane
        self._admit = admit
        self._cancellation = cancellation
        self._first = threading.Lock()
        self._quiet_until = 0.0
        self._failures = 0

    @property
    def is_down(self) -> bool:
        return self._failures >= _DOWN_AFTER

    @property
    def has_ever_answered(self) -> bool:
        return self._proof.exists()

    def answered(self) -> None:
        if not self.answers:
            write_text(self._proof, "")
        self.answers, self._failures = self.answers + 1, 0

    def gave_up(self) -> None:
        self._failures += 1

    def keep_quiet(self, seconds: float) -> None:
        """A provider's wait holds for every call, not only for the one that got it."""
        self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Until the model has answered once, calls go one by one, so that a bad key is sent only once."""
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
        with self._lane.slots:
            while wait := max(self._quiet_until - time.monotonic(), 0) or self._lane.take_start():
                self._cancellation.sleep(wait)
            self._cancellation.check()
            self._admit()
            yield
