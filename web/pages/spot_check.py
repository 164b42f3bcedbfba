"""Spot check: a person judges keys without knowing which questions were kept."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import name_key
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import SpotMark
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.core.decisions.applying import spot_results
from sonoforge.tasks.review.spot_check import mark, restore_mark, spot_sample, undo_mark
from sonoforge.web.app_state import App, AppState
from sonoforge.web.evidence import evidence_of, measurements_of
from sonoforge.web.rendering import address, go_on, keep_typed, page, person, remembered, set_cookie

routes = APIRouter()
_IS_RIGHT = {"right": True, "wrong": False, "unsure": None}
_SIZE_COOKIE = "sonoforge-spot-check-size"


class SpotCheckQuery(BaseModel):
    """The sample that an address asks for."""

    name: str = ""
    size: int = Field(default=30, ge=1, le=500)
    question: str = ""
    """Each question has its own address, so that Back comes to it again. Empty for the first unmarked one."""
    done: str = ""

    @property
    def fields(self) -> dict[str, object]:
        return {"name": self.name, "size": self.size}


class MarkForm(BaseModel):
    question_id: str
    revision: str
    verdict: Literal["right", "wrong", "unsure"] | None = None
    undo: str = ""
    """The id of a mark, like `restore`."""
    restore: str = ""
    note: str = ""


@routes.get("/spot-check")
def spot_check(request: Request, app: App, query: Annotated[SpotCheckQuery, Query()]) -> Response:
    return _show(request, app, query)


@routes.post("/spot-check")
def judge(
    request: Request, app: App, query: Annotated[SpotCheckQuery, Query()], form: Annotated[MarkForm, Form()]
) -> Response:
    keep_typed(request, form.note)
    here = query.model_copy(update={"question": form.question_id})
    with app.storing:
        name, history = person(query.name), app.history(form.question_id)
        try:
            stored = _store(app, history, form, name)
        except InputError as error:
            return _show(request, app, here, error=str(error), note=form.note)
    question = form.question_id if form.undo else ""
    response = go_on(address("/spot-check", query.fields, question=question, done=stored.mark_id), name)
    set_cookie(response, _SIZE_COOKIE, str(query.size), days=30)
    return response


def _store(app: AppState, history: History, form: MarkForm, name: str) -> SpotMark:
    if form.undo or form.restore:
        act = undo_mark if form.undo else restore_mark
        return act(app.project, history, form.undo or form.restore, name, form.note)
    if form.verdict is None:
        raise InputError("Say whether the answer is right.")
    if history.candidate.revision != form.revision:
        raise InputError("A build has changed this question since it was shown. Read it, and mark it again.")
    own = _marks_by(app, name).get((form.question_id, form.revision))
    if own and own.key_is_right is _IS_RIGHT[form.verdict] and form.note.strip() in ("", own.note):
        return own
    return mark(app.project, history, name, _IS_RIGHT[form.verdict], form.note)


def _marks_by(app: AppState, name: str) -> dict[tuple[str, str | None], SpotMark]:
    """The person's latest mark on each wording."""
    own = (each for each in app.decisions.marks if name_key(each.reviewer) == name_key(name))
    return {(each.question_id, each.revision): each for each in own}


def _show(request: Request, app: AppState, query: SpotCheckQuery, **values: object) -> Response:
    sample = []
    made = app.just_made(remembered(request), app.decisions.marks_and_undos, query.done)
    values = {"query": query.fields, "just_made": made, "note": ""} | values
    if query.name:
        marked = _marks_by(app, person(query.name))
        sample = spot_sample(app.spot_orders, query.size, app.project.settings.seed)
        drawn = app.snapshot.rows_about(CandidateEntry, sample)
        left = {each.question_id for each in drawn if (each.question_id, each.revision) not in marked}
        if wanted := query.question or min(left, key=sample.index, default=None):
            history = app.history(wanted)
            candidate = history.candidate
            decided = app.review_status.decided.get(wanted)
            place = sample.index(wanted) if wanted in sample else None
            return page(
                request,
                "spot_check",
                own_address=address("/spot-check", query.fields, question=wanted, done=query.done),
                question=candidate,
                # Only a chosen case is worded anew, which would tell its verdict.
                wording=history.revisions[0] if app.kind.has_cases and history.revisions else candidate,
                measurement=measurements_of(app, [candidate]).get(wanted),
                events=history.events,
                evidence=evidence_of(app, history, impartial=True),
                # Passing over it would leave the likeliest wrong keys out of the sample.
                is_corrected=bool(decided and decided.wording and decided.wording.answer != candidate.answer),
                own=marked.get((wanted, candidate.revision)),
                number=None if place is None else place + 1,
                previous=sample[place - 1] if place else None,
                total=len(sample),
                **values,
            )
    elif (size := request.cookies.get(_SIZE_COOKIE, "")).isdecimal() and "size" not in request.query_params:
        values["query"] = query.fields | {"size": size}
    wrong = [each for each in app.decisions.active if isinstance(each, SpotMark)]
    known = app.snapshot.rows_about(CandidateEntry, [each.question_id for each in wrong])
    return page(
        request,
        "spot_start",
        results=spot_results(app.decisions.marks),
        wrong=wrong,
        known={each.question_id for each in known},
        finished=len(sample),
        last=sample[-1] if sample else None,
        has_questions=any(app.spot_orders),
        **values,
    )
