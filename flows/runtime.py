"""How sonoforge's work meets Prefect. Results and their keys stay in the store; Prefect orchestrates."""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext
from prefect.settings import PREFECT_API_URL, temporary_settings

from sonoforge.flows.server import temporary_server
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.progress import Progress, no_progress
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.models.calls.meter import charged_to

T = TypeVar("T")

_progress: ContextVar[Progress] = ContextVar("progress", default=no_progress)


def current_progress() -> Progress:
    """Not a flow's parameter, which Prefect would store, nor its global, which Dask would pickle."""
    return _progress.get()


class _Sealed:
    """Prefect would otherwise walk through every record of an argument or a result, looking for futures."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __reduce__(self) -> tuple[Any, ...]:
        """Prefect sends the calling task's arguments along to a Dask worker, which has no use for them."""
        return _Sealed, (None,)


@task(cache_policy=NO_CACHE, persist_result=False)
def _call(work: _Sealed) -> _Sealed:
    return _Sealed(work.content())


def run(name: str, work: Callable[[], T]) -> T:
    """Does the work as a Prefect task, in this thread. Its model calls are charged to `name`."""
    with charged_to(str(name)):
        if FlowRunContext.get() is None:
            # A plan goes through the stages too, and leaves no record.
            return work()
        result: T = _call.with_options(name=name)(_Sealed(work)).content
    return result


def submit(name: str, work: Callable[[], T]) -> Callable[[], T]:
    """Hands the work to the flow's task runner. Gives a function that waits for the result."""
    future = _call.with_options(name=name).submit(_Sealed(work))
    return lambda: future.result().content


@contextmanager
def short_pauses() -> Iterator[None]:
    """Spares the garbage collector all that exists by now.

    Looking through Prefect's and litellm's objects stops every model call for 0.4 s at a time.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def connected(progress: Progress) -> Iterator[None]:
    """Starts a temporary server, unless PREFECT_API_URL or a profile names one."""
    with ExitStack() as stack:
        progress("  start Prefect", 0, None)
        if not PREFECT_API_URL.value():
            stack.enter_context(temporary_settings({PREFECT_API_URL: temporary_server().api_url}))
        if error := server_fault():
            raise SonoforgeError(
                f"Prefect's server does not answer: {error}. Start the server that PREFECT_API_URL or your "
                "Prefect profile names, or unset it to have one started."
            )
        progress("  start Prefect", 1, 1)
        stack.callback(_progress.reset, _progress.set(progress))
        yield


def server_fault() -> str | None:
    try:
        with get_client(sync_client=True) as client:
            error = client.api_healthcheck()
    except Exception as failure:
        error = failure
    return without_secrets(str(error) or repr(error)) if error else None
