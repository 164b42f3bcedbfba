"""Notes whose keys each page shows to whom, and keeps such a page from spoiling a test that is under way.

It reads the ids in the finished page, so that a new page cannot forget to say what it shows.
"""

import logging
import re
import secrets
from urllib.parse import urlsplit

from fastapi import Request
from fastapi.responses import Response
from starlette.concurrency import run_in_threadpool
from starlette.middleware.base import RequestResponseEndpoint

from sonoforge.schemas.evals import Mode
from sonoforge.schemas.exams import Glimpse
from sonoforge.tasks.review.exam import person_run
from sonoforge.tasks.review.exam_progress import Taker
from sonoforge.tasks.review.seen_keys import given_away, keys_in_call, keys_of
from sonoforge.warehouse.visits import Visits
from sonoforge.web.app_state import AppState
from sonoforge.web.rendering import page, remembered

logger = logging.getLogger(__name__)
_BROWSER_COOKIE = "sonoforge-browser"
_YEAR_S = 365 * 24 * 3600
_QUESTION_ID = re.compile(r'(?:/questions/|/media/|name="question_id" value=")(\w+)')


def taker_of(request: Request, name: str) -> Taker | None:
    """None before the first release. The first name that a browser gives takes over what it was shown."""
    app_state: AppState = request.app.state.app_state
    if token := request.cookies.get(_BROWSER_COOKIE):
        Visits.of_person(app_state.root, remembered(request) or name).take_over(
            Visits.of_browser(app_state.root, token)
        )
    if (paper := app_state.paper) is None:
        return None
    review_status = app_state.review_status
    spelling = person_run(app_state.root, name, Mode.BLIND).run.model
    return Taker(app_state.root, spelling, paper, review_status.snapshot, review_status.decisions)


async def watch_for_keys(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = await call_next(request)
    is_page = response.headers.get("content-type", "").startswith("text/html") and response.status_code <= 400
    if not is_page or request.scope["path"].startswith("/test"):
        return response
    body = b"".join([chunk async for chunk in response.body_iterator])  # type: ignore[attr-defined]
    whole = Response(body, response.status_code)
    whole.raw_headers = response.raw_headers
    return await run_in_threadpool(_watched, request, whole)


def _watched(request: Request, response: Response) -> Response:
    app_state: AppState = request.app.state.app_state
    path = request.scope["path"]
    if path.startswith("/calls/"):
        keys = keys_in_call(app_state.snapshot, path.removeprefix("/calls/"))
    else:
        named = _QUESTION_ID.findall(f"{path} {bytes(response.body).decode()}")
        keys = keys_of(app_state.snapshot, named) if named else []
    if not keys:
        return response
    if name := remembered(request):
        if warning := _warning(request, name, keys):
            return warning
        visits = Visits.of_person(app_state.root, name)
    else:
        token = request.cookies.get(_BROWSER_COOKIE) or secrets.token_hex(16)
        response.set_cookie(_BROWSER_COOKIE, token, _YEAR_S, httponly=True, samesite="lax")
        visits = Visits.of_browser(app_state.root, token)
    try:
        visits.add(keys)
    except OSError as error:
        # A project that cannot be written to can still be read, and nobody can take a test in it.
        logger.warning("The keys that %s shows could not be noted as seen: %s", path, error)
    return response


def _warning(request: Request, name: str, keys: list[Glimpse]) -> Response | None:
    """In the place of the page. Someone who only looked at the first question some time ago gets none."""
    sitting = (
        Visits.of_person(request.app.state.app_state.root, name).sitting if request.method == "GET" else None
    )
    if sitting is None or sitting.is_over or (taker := taker_of(request, name)) is None:
        return None
    if not (urlsplit(request.headers.get("referer", "")).path == "/test" or taker.is_under_way(sitting)):
        return None
    progress, told = taker.progress(sitting.exam), given_away(taker.snapshot, taker.paper, keys)
    if not (at_stake := sum(each.question_id in told for each in progress.left)):
        return None
    wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
    return page(
        request,
        "test_warning",
        name=name,
        exam=sitting.exam,
        progress=progress,
        at_stake=at_stake,
        then=wanted,
    )
