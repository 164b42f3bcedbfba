"""The pages, put together behind the guard."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.web.app_state import AppState
from sonoforge.web.guard import Guard
from sonoforge.web.pages import calls, decision, exam, listing, media, overview, question, sources, spot_check
from sonoforge.web.rendering import page
from sonoforge.web.spoilers import watch_for_keys


def make_app(app_state: AppState, token: str | None) -> Guard:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.app_state = app_state
    for module in (overview, listing, question, decision, calls, sources, exam, spot_check, media):
        app.include_router(module.routes)
    app.middleware("http")(watch_for_keys)
    # An editable install links to each file.
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static", follow_symlink=True))
    for kind in (HTTPException, RequestValidationError, SonoforgeError, OSError):
        app.add_exception_handler(kind, _explain)
    return Guard(app, token)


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
    return page(request, "problem", status, error=message, typed=getattr(request.state, "typed", ()))
