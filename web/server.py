"""Puts the pages together behind the guard, and serves them until it is interrupted."""

import gc
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.warehouse.project import Project
from sonoforge.web.app_state import AppState
from sonoforge.web.guard import Guard, is_loopback
from sonoforge.web.pages import exam, listing, media, question, sources, spot_check
from sonoforge.web.rendering import address, page
from sonoforge.web.spoilers import watch_for_keys

_TOKEN = "SONOFORGE_REVIEW_TOKEN"
_SHORTEST_TOKEN = 16


def serve(project: Path, host: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` is given the address to open."""
    root, token = Project.open(project).root, _token(host)
    with listen(host, port) as listener, TemporaryDirectory(prefix="sonoforge-review-") as scratch:
        app = AppState(root, Path(scratch))
        app.warm_up()
        # Otherwise a full collection walks all that was just loaded, which stalls a page now and then.
        gc.freeze()
        # No access log: the first address holds the token.
        config = uvicorn.Config(
            make_app(app, token),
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


def make_app(app: AppState, token: str | None) -> Guard:
    site = FastAPI(openapi_url=None, redirect_slashes=False)
    site.state.app = app
    for module in (listing, question, sources, exam, spot_check, media):
        site.include_router(module.routes)
    site.middleware("http")(watch_for_keys)
    # An editable install links to each file.
    site.mount("/static", StaticFiles(directory=Path(__file__).parent / "static", follow_symlink=True))
    for kind in (HTTPException, RequestValidationError, SonoforgeError, OSError):
        site.add_exception_handler(kind, _explain)
    return Guard(site, token)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        status, message = 400, f'"{fault["loc"][1]}" is not right: {fault["msg"]}.'
    elif isinstance(error, OSError):
        status, message = 500, f"{error}. Check the project folder's rights and the free disk space."
    else:
        status, message = 409, str(error)
    response = page(request, "problem", error=message, typed=getattr(request.state, "typed", ()))
    response.status_code = status
    return response
