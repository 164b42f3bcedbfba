"""The one retry policy, for calls to models and for files and batches. litellm retries nothing."""

import random
from collections.abc import Callable

from tenacity import RetryCallState, Retrying, retry_if_exception

from sonoforge.schemas.settings import CallSettings
from sonoforge.tasks.models.calls.provider_errors import TransportError, Trouble
from sonoforge.tasks.models.calls.replies import BadReplyError

_MAX_BACKOFF_S = 60
# Limits are by the minute, and overloads last as long. From 8 s, five attempts span two minutes.
_BUSY_BACKOFF = 8


def may_go_better(error: BaseException) -> bool:
    return isinstance(error, BadReplyError) or (isinstance(error, TransportError) and error.trouble.may_pass)


def retrying(
    settings: CallSettings,
    sleep: Callable[[float], None],
    when: Callable[[BaseException], bool] = may_go_better,
    excused: Callable[[], int] = lambda: 0,
) -> Retrying:
    """`excused` gives the number of failures so far that are not to count as attempts."""

    def wait(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        failures = max(state.attempt_number - excused(), 1)
        return pause_s(settings, error, failures) if isinstance(error, TransportError) else 0

    return Retrying(
        retry=retry_if_exception(when),
        stop=lambda state: state.attempt_number - excused() >= settings.attempts,
        wait=wait,
        sleep=sleep,
        reraise=True,
    )


def pause_s(settings: CallSettings, error: TransportError, failures: int = 1) -> float:
    """What the provider asks for, or else a wait that doubles with each failure."""
    if error.wait_s is None:
        return _backoff_s(settings, error, failures)
    # A wait of milliseconds that did not help would otherwise use up every attempt at once.
    return max(error.wait_s, _backoff_s(settings, error, failures - 1) if failures > 1 else 0)


def _backoff_s(settings: CallSettings, error: TransportError, failures: int) -> float:
    first = settings.backoff_s * (1 if error.trouble is Trouble.PASSING else _BUSY_BACKOFF)
    return min(first * 2.0 ** min(failures - 1, 50), _MAX_BACKOFF_S) * random.uniform(0.75, 1.25)
