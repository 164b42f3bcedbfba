"""Take the test: a person answers a sample, and never sees a key."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Mode, modes_of
from sonoforge.schemas.questions import Format
from sonoforge.schemas.reviews import Review, SpotMark
from sonoforge.schemas.sources import is_transcript
from sonoforge.tasks.evaluation import layout
from sonoforge.tasks.evaluation.text_tables import Table
from sonoforge.tasks.reviewing import exam
from sonoforge.warehouse.reviews import read_spot_marks
from sonoforge.web.desk import AtDesk, Desk
from sonoforge.web.evidence import evidence_of
from sonoforge.web.rendering import address, go_on, page, person

routes = APIRouter()


class Sitting(BaseModel):
    name: str = ""
    mode: Literal["", "video", "image", "blind"] = ""
    format: Format = Format.MCQ
    size: int = Field(default=20, ge=1, le=500)


class Reply(BaseModel):
    question_id: str
    revision: str
    reply: str = ""


@routes.get("/test")
def test(request: Request, desk: AtDesk, sitting: Annotated[Sitting, Query()]) -> Response:
    return _show(request, desk, sitting, None, "")


@routes.post("/test")
def answer(
    request: Request, desk: AtDesk, sitting: Annotated[Sitting, Query()], form: Annotated[Reply, Form()]
) -> Response:
    if (paper := desk.paper) is None:
        raise HTTPException(404, "This project has no release yet.")
    name, question = person(sitting.name), next(iter(paper.named([form.question_id])), None)
    try:
        if question is None or question.revision != form.revision:
            raise InputError("A new release has changed that question, so your answer was not counted.")
        exam.answer(exam.person_run(desk.root, name, _mode(desk, sitting)), question, form.reply)
    except InputError as error:
        return _show(request, desk, sitting, str(error), form.reply)
    return go_on(address("/test", dict(sitting)), name)


def _mode(desk: Desk, sitting: Sitting) -> Mode:
    return Mode.BLIND if sitting.mode == "blind" else modes_of(desk.kind)[0]


def _show(request: Request, desk: Desk, sitting: Sitting, error: str | None, typed: str) -> Response:
    paper, status = desk.paper, 400 if error else 200
    values = {"error": error, "sitting": dict(sitting), "release": paper and paper.release.name}
    if paper is None or not sitting.name:
        return page(request, "test_start", status, finished=None, tables=_results(desk), **values)
    name, mode = person(sitting.name), _mode(desk, sitting)
    drawn = paper.questions(sitting.size, sitting.format)
    if mode is Mode.VIDEO and drawn:
        drawn = [each for each in drawn if not is_transcript(each.source_uri)]
        if not drawn:
            raise InputError("These questions come from transcripts, and have no clips. Take the test blind.")
    given = exam.person_run(desk.root, name, mode).answers()
    done = [each for each in drawn if (each.question_id, each.revision, 0) in given]
    spoiled = paper.told_by(_seen(desk, name, mode) | _options_read(desk, paper, name, sitting.format))
    left = [each for each in drawn if each not in done and each.question_id not in spoiled]
    if not left:
        finished = {"answered": len(done), "skipped": len(drawn) - len(done)}
        return page(request, "test_start", status, finished=finished, tables=_results(desk), **values)
    if mode is Mode.VIDEO and desk.snapshot.release == paper.release.name:
        evidence = evidence_of(desk, desk.history(left[0].question_id))
        if not evidence.has_clip:
            raise InputError(f"The next question's clip is not on this machine. {evidence.no_video}")
    if mode is Mode.IMAGE and not (paper.release.folder / (left[0].file_name or "")).is_file():
        raise InputError(
            f"Release {paper.release.name} has lost {left[0].file_name}. Restore it from a copy."
        )
    place = {"number": len(done) + 1, "total": len(done) + len(left)}
    return page(request, "test", status, question=left[0], typed=typed, **place, **values)


def _seen(desk: Desk, name: str, mode: Mode) -> set[str]:
    """The questions whose keys this person has had before them; for a blind test, also whose clips."""
    works: list[Review | SpotMark] = [each for own in desk.docket.reviews.values() for each in own]
    works += read_spot_marks(desk.root)
    seen = {each.question_id for each in works if each.reviewer.casefold() == name.casefold()}
    seen |= desk.docket.reached_by(name)
    # A rejected question is in no release, and may have the key of one that is.
    seen |= desk.snapshot.on_same_clips(seen)
    if mode is Mode.BLIND:
        seen |= {key[0] for key in exam.person_run(desk.root, name, modes_of(desk.kind)[0]).answers()}
    return seen


def _options_read(desk: Desk, paper: exam.Paper, name: str, form: Format) -> set[str]:
    """The options of multiple choice hold the keys of free response."""
    modes = (Mode.VIDEO, Mode.BLIND) if form is Format.FREE else ()
    answered = {key[0] for mode in modes for key in exam.person_run(desk.root, name, mode).answers()}
    return {each.question_id for each in paper.named(answered) if each.options}


def _results(desk: Desk) -> list[tuple[str, Table]]:
    sections = exam.people_sections(desk.root, paper) if (paper := desk.paper) else []
    return [
        (layout.section_title(section), table)
        for section in sections
        for table in (layout.brief_leaderboard(section), layout.agreement(section))
        if table.rows
    ]
