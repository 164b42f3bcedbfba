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
from sonoforge.warehouse.snapshot import among
from sonoforge.web.app_state import AppState, WithState
from sonoforge.web.evidence import evidence_of
from sonoforge.web.latest_step import latest_step
from sonoforge.web.pictures import measurements_of, pictures_of
from sonoforge.web.rendering import address, go_on, keep_typed, page, person

routes = APIRouter()
_IS_RIGHT = {"right": True, "wrong": False, "unsure": None}
_SIZE_COOKIE = "sonoforge-spot-check-size"


class SpotCheckForm(BaseModel):
    name: str = ""
    size: int = Field(default=30, ge=1, le=500)
    question: str = ""
    """Each question has its own address, so that Back comes to it again. Empty for the first unmarked one."""
    done: str = ""

    @property
    def fields(self) -> dict[str, object]:
        return {"name": self.name, "size": self.size}


class Judgement(BaseModel):
    question_id: str
    revision: str
    verdict: Literal["right", "wrong", "unsure"] | None = None
    undo: str = ""
    """The id of a mark, like `restore`."""
    restore: str = ""
    note: str = ""


@routes.get("/spot-check")
def spot_check(
    request: Request, app_state: WithState, sitting: Annotated[SpotCheckForm, Query()]
) -> Response:
    return _show(request, app_state, sitting)


@routes.post("/spot-check")
def judge(
    request: Request,
    app_state: WithState,
    sitting: Annotated[SpotCheckForm, Query()],
    form: Annotated[Judgement, Form()],
) -> Response:
    keep_typed(request, form.note)
    here = sitting.model_copy(update={"question": form.question_id})
    with app_state.storing:
        name, history = person(sitting.name), app_state.history(form.question_id)
        try:
            line = _store(app_state, history, form, name)
        except InputError as error:
            return _show(request, app_state, here, error=str(error), note=form.note)
    question = form.question_id if form.undo else ""
    response = go_on(address("/spot-check", sitting.fields, question=question, done=line.mark_id), name)
    response.set_cookie(_SIZE_COOKIE, str(sitting.size), 30 * 24 * 3600, httponly=True, samesite="lax")
    return response


def _store(app_state: AppState, history: History, form: Judgement, name: str) -> SpotMark:
    if form.undo or form.restore:
        act = undo_mark if form.undo else restore_mark
        return act(app_state.project, history, form.undo or form.restore, name, form.note)
    if form.verdict is None:
        raise InputError("Say whether the answer is right.")
    if history.candidate.revision != form.revision:
        raise InputError("A build has changed this question since it was shown. Read it, and mark it again.")
    own = _marks_by(app_state, name).get((form.question_id, form.revision))
    if own and own.key_is_right is _IS_RIGHT[form.verdict] and form.note.strip() in ("", own.note):
        return own
    return mark(app_state.project, history, name, _IS_RIGHT[form.verdict], form.note)


def _marks_by(app_state: AppState, name: str) -> dict[tuple[str, str | None], SpotMark]:
    """The person's latest mark on each wording."""
    own = (
        each for each in app_state.review_status.decisions.marks if name_key(each.reviewer) == name_key(name)
    )
    return {(each.question_id, each.revision): each for each in own}


def _show(request: Request, app_state: AppState, sitting: SpotCheckForm, **values: object) -> Response:
    status, sample = 400 if "error" in values else 200, []
    step = latest_step(request, app_state, app_state.review_status.decisions.spot_lines, sitting.done)
    values = {"sitting": sitting.fields, "step": step, "note": ""} | values
    if sitting.name:
        marked = _marks_by(app_state, person(sitting.name))
        sample = spot_sample(app_state.spot_orders, sitting.size, app_state.project.settings.seed)
        drawn = app_state.snapshot.rows(CandidateEntry, among("question_id", sample))
        left = {each.question_id for each in drawn if (each.question_id, each.revision) not in marked}
        if wanted := sitting.question or min(left, key=sample.index, default=None):
            history = app_state.history(wanted)
            candidate = history.candidate
            decided = app_state.review_status.decided.get(wanted)
            place = sample.index(wanted) if wanted in sample else None
            return page(
                request,
                "spot_check",
                status,
                own_address=address("/spot-check", sitting.fields, question=wanted, done=sitting.done),
                question=candidate,
                # Only a chosen case is worded anew, which would tell its verdict.
                wording=history.revisions[0] if app_state.kind.has_cases and history.revisions else candidate,
                measurement=measurements_of(app_state, [candidate]).get(wanted),
                events=history.events,
                evidence=pictures_of(app_state, history, impartial=True)
                if candidate.is_image
                else evidence_of(app_state, history),
                # Passing over it would leave the likeliest wrong keys out of the sample.
                is_corrected=bool(decided and decided.wording and decided.wording.answer != candidate.answer),
                own=marked.get((wanted, candidate.revision)),
                number=None if place is None else place + 1,
                previous=sample[place - 1] if place else None,
                total=len(sample),
                **values,
            )
    elif (size := request.cookies.get(_SIZE_COOKIE, "")).isdecimal() and "size" not in request.query_params:
        values["sitting"] = sitting.fields | {"size": size}
    decisions = app_state.review_status.decisions
    wrong = [each for each in decisions.live if isinstance(each, SpotMark)]
    known = app_state.snapshot.rows(
        CandidateEntry, among("question_id", [each.question_id for each in wrong])
    )
    return page(
        request,
        "spot_start",
        status,
        results=spot_results(decisions.marks),
        wrong=wrong,
        known={each.question_id for each in known},
        finished=len(sample),
        last=sample[-1] if sample else None,
        has_questions=any(app_state.spot_orders),
        **values,
    )
