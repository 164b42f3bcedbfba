"""The list of questions, and the queue of those that nobody has decided on."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import ValidationError

from sonoforge.schemas.questions import Reason
from sonoforge.schemas.tables import CandidateEntry, EventEntry
from sonoforge.warehouse.history import among_passed_over
from sonoforge.warehouse.selection import Selection, following, from_on
from sonoforge.warehouse.snapshot import records
from sonoforge.web import rendering
from sonoforge.web.app_state import WithState
from sonoforge.web.latest_step import latest_step
from sonoforge.web.pictures import measurements_of
from sonoforge.web.rendering import PAGE_SIZE, Paging, address, go_on

routes = APIRouter()


def _selection(request: Request) -> Selection:
    try:
        return Selection.model_validate(dict(request.query_params))
    except ValidationError as error:
        faults = [{**fault, "loc": ("query", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from error


Selected = Annotated[Selection, Depends(_selection)]


@routes.get("/questions")
def questions(
    request: Request, app_state: WithState, selection: Selected, page: int = 1, at: str = "", done: str = ""
) -> Response:
    """With `at`, the page is the one that holds that question, or held it before a decision."""
    verdicts = app_state.verdicts
    review_status = verdicts.review_status
    rows, counts = verdicts.select(selection), verdicts.counts("reason", "question_type", "category")
    if origin := review_status.snapshot.candidate(at) if at else None:
        page = (len(rows) - len(from_on(rows, origin))) // PAGE_SIZE + 1
    paging = Paging(len(rows), page)
    shown = records(CandidateEntry, rows.slice(paging.start, PAGE_SIZE))
    reasons, types, categories = (sorted({each[place] for each in counts} - {None}) for place in range(3))
    return rendering.page(
        request,
        "questions",
        review_status=review_status,
        unsettled=verdicts.unsettled,
        filters=dict(selection),
        paging=paging,
        rows=shown,
        measurements=measurements_of(app_state, shown),
        events=review_status.snapshot.rows(EventEntry, among_passed_over(shown)),
        reasons=[Reason(each) for each in reasons],
        types=types,
        categories=categories,
        step=latest_step(request, app_state, review_status.decisions.reviews, done),
    )


@routes.get("/next")
def next_unreviewed(app_state: WithState, selection: Selected, after: str = "", done: str = "") -> Response:
    queue = selection.model_copy(update={"review": "stale" if selection.review == "stale" else "open"})
    found = following(app_state.verdicts.select(queue), app_state.snapshot.candidate(after))
    return go_on(address(f"/questions/{found}" if found else "/questions", dict(queue), done=done))
