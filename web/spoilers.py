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
from sonoforge.tasks.review.exam import keys_in_call, keys_of, person_run
from sonoforge.tasks.review.examinee import Examinee
from sonoforge.warehouse.visits import ExamAttempt, SeenItem, Visits
from sonoforge.web.app_state import app_of
from sonoforge.web.rendering import page, remembered, set_cookie

logger = logging.getLogger(__name__)
_BROWSER_COOKIE = "sonoforge-browser"
_QUESTION_ID = re.compile(r'(?:/questions/|/media/|name="question_id" value=")(\w+)')


def examinee_of(request: Request, name: str) -> Examinee | None:
    """None before the first release. The first name that a browser gives takes over what it was shown."""
    app = app_of(request)
    if token := request.cookies.get(_BROWSER_COOKIE):
        visits = Visits.of_person(app.root, remembered(request) or name)
        visits.take_over(Visits.of_browser(app.root, token))
    if (questions := app.exam_questions) is None:
        return None
    spelling, status = person_run(app.root, name, Mode.BLIND).run.model, app.review_status
    return Examinee(app.root, spelling, questions, status.snapshot, status.decisions)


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
    app, path = app_of(request), request.scope["path"]
    if path.startswith("/calls/"):
        keys = keys_in_call(app.snapshot, path.removeprefix("/calls/"))
    else:
        named = _QUESTION_ID.findall(f"{path} {bytes(response.body).decode()}")
        keys = keys_of(app.snapshot, named) if named else []
    if not keys:
        return response
    if name := remembered(request):
        visits = Visits.of_person(app.root, name)
        if request.method == "GET" and (warning := _warning(request, name, visits.attempt, keys)):
            return warning
    else:
        token = request.cookies.get(_BROWSER_COOKIE) or secrets.token_hex(16)
        set_cookie(response, _BROWSER_COOKIE, token)
        visits = Visits.of_browser(app.root, token)
    try:
        visits.add(keys)
    except OSError as error:
        # A project that cannot be written to can still be read, and nobody can take a test in it.
        logger.warning("The keys that %s shows could not be noted as seen: %s", path, error)
    return response


def _warning(
    request: Request, name: str, attempt: ExamAttempt | None, keys: list[SeenItem]
) -> Response | None:
    """A page to show instead. Someone who only looked at the first question some time ago gets none."""
    if attempt is None or attempt.is_over or (examinee := examinee_of(request, name)) is None:
        return None
    if not (urlsplit(request.headers.get("referer", "")).path == "/test" or examinee.is_under_way(attempt)):
        return None
    progress, told = examinee.progress(attempt.exam), examinee.questions.given_away(examinee.snapshot, keys)
    if not (at_stake := sum(each.question_id in told for each in progress.left)):
        return None
    then = f"{request.url.path}?{request.url.query}".rstrip("?")
    return page(
        request, "test_warning", name=name, exam=attempt.exam, progress=progress, at_stake=at_stake, then=then
    )
