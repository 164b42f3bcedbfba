"""Spot check: a person judges keys without knowing which questions were kept."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.people import name_key
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.reviewing.applying import spot_results
from sonoforge.tasks.reviewing.spot_check import mark, spot_sample
from sonoforge.warehouse.reviews import read_spot_marks
from sonoforge.warehouse.snapshot import among
from sonoforge.web.desk import AtDesk
from sonoforge.web.evidence import evidence_of
from sonoforge.web.pictures import pictures_of
from sonoforge.web.rendering import address, go_on, page, person

routes = APIRouter()
_IS_RIGHT = {"right": True, "wrong": False, "unsure": None}


class Sitting(BaseModel):
    name: str = ""
    size: int = Field(default=30, ge=1, le=500)


class Judgement(BaseModel):
    question_id: str
    revision: str
    verdict: Literal["right", "wrong", "unsure"]
    note: str = Field(default="", max_length=2000)


@routes.get("/spot-check")
def spot_check(request: Request, desk: AtDesk, sitting: Annotated[Sitting, Query()]) -> Response:
    marks, sample = read_spot_marks(desk.root), []
    if sitting.name:
        name, sample = (
            person(sitting.name),
            spot_sample(desk.spot_orders, sitting.size, desk.project.settings.seed),
        )
        marked = {
            (each.question_id, each.revision) for each in marks if name_key(each.reviewer) == name_key(name)
        }
        drawn = desk.snapshot.rows(CandidateEntry, among("question_id", sample))
        left = {each.question_id for each in drawn if (each.question_id, each.revision) not in marked}
        if left:
            history = desk.history(min(left, key=sample.index))
            candidate, of_images = history.candidate, desk.kind.has_images
            return page(
                request,
                "spot_check",
                sitting=dict(sitting),
                question=candidate,
                # Only a chosen case is worded anew, which would tell its verdict.
                wording=history.revisions[0] if desk.kind is Kind.CHEST else candidate,
                events=history.events,
                evidence=pictures_of(desk, history, impartial=True)
                if of_images
                else evidence_of(desk, history),
                number=len(sample) - len(left) + 1,
                total=len(sample),
            )
    values = {"results": spot_results(marks), "finished": len(sample), "has_questions": any(desk.spot_orders)}
    return page(request, "spot_start", 200, sitting=dict(sitting), **values)


@routes.post("/spot-check")
def judge(desk: AtDesk, sitting: Annotated[Sitting, Query()], form: Annotated[Judgement, Form()]) -> Response:
    name, history = person(sitting.name), desk.history(form.question_id)
    if history.candidate.revision != form.revision:
        raise InputError("A build has changed that question since it was shown. Go back and reload the page.")
    mark(desk.project, history, name, _IS_RIGHT[form.verdict], form.note)
    return go_on(address("/spot-check", dict(sitting)), name)
