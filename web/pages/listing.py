"""The list of questions, and the queue of those that nobody has decided on."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import ValidationError

from sonoforge.schemas.questions import Reason
from sonoforge.schemas.tables import CandidateEntry, EventEntry
from sonoforge.warehouse.history import among_passed_over
from sonoforge.warehouse.selection import Selection, following
from sonoforge.warehouse.snapshot import records
from sonoforge.web import rendering
from sonoforge.web.desk import AtDesk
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
def questions(request: Request, desk: AtDesk, selection: Selected, page: int = 1, done: str = "") -> Response:
    docket = desk.docket
    rows, counts = docket.select(selection), docket.snapshot.counts("reason", "question_type", "category")
    paging = Paging(len(rows), page)
    shown = records(CandidateEntry, rows.slice(paging.start, PAGE_SIZE))
    reasons, types, categories = (sorted({each[place] for each in counts} - {None}) for place in range(3))
    return rendering.page(
        request,
        "questions",
        docket=docket,
        filters=dict(selection),
        paging=paging,
        rows=shown,
        events=docket.snapshot.rows(EventEntry, among_passed_over(shown)),
        reasons=[Reason(each) for each in reasons],
        types=types,
        categories=categories,
        done=docket.reviews.get(done, [None])[-1],
    )


@routes.get("/next")
def next_unreviewed(desk: AtDesk, selection: Selected, after: str = "", done: str = "") -> Response:
    docket = desk.docket
    queue = selection.model_copy(update={"review": "stale" if selection.review == "stale" else "open"})
    found = following(docket.select(queue), docket.snapshot.candidate(after))
    return go_on(address(f"/questions/{found}" if found else "/questions", dict(queue), done=done))
