"""Take the test: a person answers a sample, and never sees a key."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Mode
from sonoforge.schemas.exams import MAX_SIZE, USUAL_SIZE, Exam
from sonoforge.schemas.questions import Format
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.report import layout, people
from sonoforge.tasks.evaluation.report.text_tables import TextTable
from sonoforge.tasks.review import exam
from sonoforge.tasks.review.exam_progress import Progress, Taker
from sonoforge.web.app_state import AppState, WithState
from sonoforge.web.evidence import evidence_of
from sonoforge.web.rendering import address, go_on, page, person, remember, remembered
from sonoforge.web.spoilers import taker_of

routes = APIRouter()


class Wish(BaseModel):
    """The test that an address asks for."""

    name: str = ""
    mode: Literal["", "video", "image", "blind"] = ""
    format: Format = Format.MCQ
    size: int = Field(default=USUAL_SIZE, ge=1, le=MAX_SIZE)
    question: str = ""
    """Gives each question an address of its own, to which Back leads."""

    def exam(self, app_state: AppState) -> Exam:
        mode = Mode.BLIND if self.mode == "blind" else app_state.kind.medium.modes[0]
        return Exam(mode=mode, format=self.format, size=self.size)


class AnswerForm(BaseModel):
    question_id: str
    revision: str
    reply: str = ""


@routes.get("/test")
def test(request: Request, app_state: WithState, wish: Annotated[Wish, Query()]) -> Response:
    name = person(wish.name) if wish.name else remembered(request)
    taker = taker_of(request, name) if name else None
    if taker is None or not wish.name:
        return _start_page(request, app_state, taker)
    wanted = wish.exam(app_state)
    response = (wish.question and _answered_page(request, taker, wanted, wish.question)) or _next_page(
        request, app_state, taker, wanted
    )
    remember(response, name)
    return response


@routes.post("/test")
def answer(
    request: Request,
    app_state: WithState,
    wish: Annotated[Wish, Query()],
    form: Annotated[AnswerForm, Form()],
) -> Response:
    taker, wanted = _taker(request, wish.name), wish.exam(app_state)
    question = next(iter(taker.paper.named([form.question_id])), None)
    try:
        if question is None or question.revision != form.revision:
            raise InputError("A new release has changed that question, so your answer was not counted.")
        if (first := taker.answers(wanted.mode).get((form.question_id, form.revision, 0))) is None:
            _count(taker, wanted, question, form.reply)
        elif first.reply != form.reply.strip():
            error = "You had answered this question already, and your first answer stands."
            return _answered_page(request, taker, wanted, form.question_id, error) or go_on("/test")
    except InputError as error:
        return _next_page(request, app_state, taker, wanted, str(error), form)
    return go_on(address("/test", dict(wanted), name=taker.name), taker.name)


@routes.post("/test/end")
def end(
    request: Request, name: str, then: Annotated[str, Query(pattern=r"^/([\w?].*)?$")] = "/test"
) -> Response:
    taker = _taker(request, name)
    if sitting := taker.open_sitting():
        taker.end(sitting)
    return go_on(then, taker.name)


def _taker(request: Request, name: str) -> Taker:
    if taker := taker_of(request, person(name)):
        return taker
    raise HTTPException(404, "This project has no release yet.")


def _count(taker: Taker, wanted: Exam, question: QuestionEntry, reply: str) -> None:
    if taker.sit(wanted).exam != wanted:
        raise InputError(
            "That page was from another test than the one you are taking, so it was not counted."
        )
    if question not in taker.progress(wanted).left:
        raise InputError("Another page has given that question away since, so your answer was not counted.")
    exam.answer(exam.person_run(taker.root, taker.name, wanted.mode), question, reply)


def _next_page(
    request: Request,
    app_state: AppState,
    taker: Taker,
    wanted: Exam,
    error: str | None = None,
    form: AnswerForm | None = None,
) -> Response:
    sitting = taker.sit(wanted)
    progress = taker.progress(sitting.exam)
    if not progress.left:
        taker.end(sitting)
        return _start_page(request, app_state, taker, error)
    question = progress.left[0]
    _require_picture(app_state, taker, question, sitting.exam.mode)
    taker.note_asked(question, sitting.exam.mode)
    return _question_page(
        request,
        taker,
        sitting.exam,
        progress,
        error,
        question,
        number=len(progress.done) + 1,
        typed=form.reply if form and form.question_id == question.question_id else "",
        is_answered=False,
        is_resumed=sitting.exam != wanted,
    )


def _answered_page(
    request: Request, taker: Taker, wanted: Exam, question_id: str, error: str | None = None
) -> Response | None:
    progress = taker.progress(wanted)
    for number, (question, given) in enumerate(progress.done, 1):
        if question.question_id == question_id:
            values: dict[str, object] = {"typed": given.reply or "", "is_answered": True, "is_resumed": False}
            return _question_page(request, taker, wanted, progress, error, question, number=number, **values)
    return None


def _question_page(
    request: Request,
    taker: Taker,
    taken: Exam,
    progress: Progress,
    error: str | None,
    question: QuestionEntry,
    **values: object,
) -> Response:
    own_address = address("/test", dict(taken), name=taker.name, question=question.question_id)
    values |= {"question": question, "own_address": own_address}
    values |= {"name": taker.name, "exam": taken, "progress": progress, "release": taker.paper.release.name}
    return page(request, "test", 400 if error else 200, error=error, **values)


def _require_picture(app_state: AppState, taker: Taker, question: QuestionEntry, mode: Mode) -> None:
    release = taker.paper.release
    if mode is Mode.VIDEO and app_state.snapshot.release == release.name:
        evidence = evidence_of(app_state, app_state.history(question.question_id))
        if not evidence.has_clip:
            raise InputError(f"The next question's clip is not on this machine. {evidence.no_video}")
    if mode is Mode.IMAGE and not (release.folder / (question.file_name or "")).is_file():
        raise InputError(f"Release {release.name} has lost {question.file_name}. Restore it from a copy.")


def _start_page(
    request: Request, app_state: AppState, taker: Taker | None, error: str | None = None
) -> Response:
    """With the state of this person's last test. While that goes on, no score is shown."""
    paper, going_on = app_state.paper, taker.open_sitting() if taker else None
    last = going_on or (taker.visits.sitting if taker else None)
    progress = taker.progress(last.exam) if taker and last else None
    return page(
        request,
        "test_start",
        400 if error else 200,
        error=error,
        release=paper and paper.release.name,
        name=taker.name if taker else "",
        exam=last.exam if last else Exam(mode=app_state.kind.medium.modes[0]),
        progress=progress,
        is_going_on=going_on is not None,
        result=people.result_of(progress.done) if progress and not going_on else "",
        tables=[] if going_on or paper is None else _results(app_state, paper),
    )


def _results(app_state: AppState, paper: exam.Paper) -> list[tuple[str, TextTable]]:
    return [
        (layout.section_title(section), table)
        for section in exam.finished_sections(app_state.root, paper)
        for table in (layout.people(section), layout.agreement(section))
        if table.rows
    ]
