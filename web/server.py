"""Runs the review app until it is interrupted."""

import gc
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.project import Project
from sonoforge.web.app import make_app
from sonoforge.web.app_state import AppState
from sonoforge.web.guard import is_loopback
from sonoforge.web.rendering import address

_TOKEN = "SONOFORGE_REVIEW_TOKEN"
_SHORTEST_TOKEN = 16


def serve(project: Path, host: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` is given the address to open."""
    root, token = Project.open(project).root, _token(host)
    with listen(host, port) as listener, TemporaryDirectory(prefix="sonoforge-review-") as scratch:
        app_state = AppState(root, Path(scratch))
        app_state.warm_up()
        # Otherwise a full collection walks all that was just loaded, which stalls a page now and then.
        gc.freeze()
        # No access log: the first address holds the token.
        config = uvicorn.Config(
            make_app(app_state, token),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=2,
        )
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{listener.getsockname()[1]}{address('/', token=token)}")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _token(host: str) -> str | None:
    given = os.environ.get(_TOKEN, "").strip()
    if given and len(given) < _SHORTEST_TOKEN:
        raise InputError(f"{_TOKEN} is too short to be safe. Use at least {_SHORTEST_TOKEN} characters.")
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {(error.strerror or str(error)).partition(' (')[0]}. "
            "Choose another --port or --host; --port 0 takes any free one."
        ) from error
    # asyncio sets this only on sockets of its own. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
