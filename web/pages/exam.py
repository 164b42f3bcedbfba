"""Take the test: a person answers a sample, and never sees a key."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.evals import Mode
from sonoforge.schemas.questions import Format
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.report import layout
from sonoforge.tasks.evaluation.report.text_tables import TextTable
from sonoforge.tasks.review.exam import ExamQuestions, finished_sections
from sonoforge.tasks.review.examinee import Examinee
from sonoforge.warehouse.visits import MAX_SIZE, USUAL_SIZE, Exam
from sonoforge.web.app_state import App, AppState, app_of
from sonoforge.web.evidence import clip_evidence
from sonoforge.web.rendering import address, go_on, page, person, remember, remembered
from sonoforge.web.spoilers import examinee_of

routes = APIRouter()


class ExamQuery(BaseModel):
    """The test that an address asks for."""

    name: str = ""
    mode: Literal["", "video", "image", "blind"] = ""
    format: Format = Format.MCQ
    size: int = Field(default=USUAL_SIZE, ge=1, le=MAX_SIZE)
    question: str = ""
    """Gives each question an address of its own, to which Back leads."""

    def exam(self, app: AppState) -> Exam:
        mode = Mode.BLIND if self.mode == "blind" else app.kind.medium.modes[0]
        return Exam(mode=mode, format=self.format, size=self.size)


class AnswerForm(BaseModel):
    question_id: str
    revision: str
    reply: str = ""


@routes.get("/test")
def test(request: Request, app: App, query: Annotated[ExamQuery, Query()]) -> Response:
    name = person(query.name) if query.name else remembered(request)
    examinee = examinee_of(request, name) if name else None
    if examinee is None or not query.name:
        return _start_page(request, examinee)
    wanted = query.exam(app)
    answered = _answered_page(request, examinee, wanted, query.question) if query.question else None
    response = answered or _next_page(request, examinee, wanted)
    remember(response, name)
    return response


@routes.post("/test")
def answer(
    request: Request, app: App, query: Annotated[ExamQuery, Query()], form: Annotated[AnswerForm, Form()]
) -> Response:
    examinee, wanted = _examinee(request, query.name), query.exam(app)
    question = next(iter(examinee.questions.named([form.question_id])), None)
    try:
        if question is None or question.revision != form.revision:
            raise InputError("A new release has changed that question, so your answer was not counted.")
        if (first := examinee.answers(wanted.mode).get((form.question_id, form.revision, 0))) is None:
            examinee.answer(wanted, question, form.reply)
        elif first.reply != form.reply.strip():
            error = "You had answered this question already, and your first answer stands."
            return _answered_page(request, examinee, wanted, form.question_id, error) or go_on("/test")
    except InputError as error:
        return _next_page(request, examinee, wanted, str(error), form)
    return go_on(address("/test", dict(wanted), name=examinee.name), examinee.name)


@routes.post("/test/end")
def end(
    request: Request, name: str, then: Annotated[str, Query(pattern=r"^/([\w?].*)?$")] = "/test"
) -> Response:
    examinee = _examinee(request, name)
    if attempt := examinee.open_attempt():
        examinee.end(attempt)
    return go_on(then, examinee.name)


def _examinee(request: Request, name: str) -> Examinee:
    if examinee := examinee_of(request, person(name)):
        return examinee
    raise HTTPException(404, "This project has no release yet.")


def _next_page(
    request: Request,
    examinee: Examinee,
    wanted: Exam,
    error: str | None = None,
    form: AnswerForm | None = None,
) -> Response:
    attempt = examinee.begin(wanted)
    progress = examinee.progress(attempt.exam)
    if not progress.left:
        examinee.end(attempt)
        return _start_page(request, examinee, error)
    question, number = progress.left[0], len(progress.done) + 1
    _require_picture(app_of(request), examinee, question, attempt.exam.mode)
    examinee.note_asked(question, attempt.exam.mode)
    typed = form.reply if form and form.question_id == question.question_id else ""
    values = {"number": number, "typed": typed, "is_resumed": attempt.exam != wanted, "error": error}
    return _question_page(request, examinee, attempt.exam, question, progress=progress, **values)


def _answered_page(
    request: Request, examinee: Examinee, wanted: Exam, question_id: str, error: str | None = None
) -> Response | None:
    progress = examinee.progress(wanted)
    for number, (question, given) in enumerate(progress.done, 1):
        if question.question_id == question_id:
            values = {"number": number, "typed": given.reply or "", "is_answered": True, "error": error}
            return _question_page(request, examinee, wanted, question, progress=progress, **values)
    return None


def _question_page(
    request: Request, examinee: Examinee, exam: Exam, question: QuestionEntry, **values: object
) -> Response:
    return page(
        request,
        "test",
        own_address=address("/test", dict(exam), name=examinee.name, question=question.question_id),
        name=examinee.name,
        exam=exam,
        question=question,
        release=examinee.questions.release.name,
        **{"is_answered": False, "is_resumed": False} | values,
    )


def _require_picture(app: AppState, examinee: Examinee, question: QuestionEntry, mode: Mode) -> None:
    release = examinee.questions.release
    if mode is Mode.VIDEO and app.snapshot.release == release.name:
        evidence = clip_evidence(app, app.history(question.question_id))
        if not evidence.has_clip:
            raise InputError(f"The next question's clip is not on this machine. {evidence.no_video}")
    if mode is Mode.IMAGE and not (release.folder / (question.file_name or "")).is_file():
        raise InputError(f"Release {release.name} has lost {question.file_name}. Restore it from a copy.")


def _start_page(request: Request, examinee: Examinee | None, error: str | None = None) -> Response:
    """The start page, with this person's last test. While that goes on, no score is shown."""
    app = app_of(request)
    questions, going_on = app.exam_questions, examinee.open_attempt() if examinee else None
    last = going_on or (examinee.visits.attempt if examinee else None)
    progress = examinee.progress(last.exam) if examinee and last else None
    return page(
        request,
        "test_start",
        error=error,
        release=questions and questions.release.name,
        name=examinee.name if examinee else "",
        exam=last.exam if last else Exam(mode=app.kind.medium.modes[0]),
        progress=progress,
        is_going_on=going_on is not None,
        result=layout.result_of(progress.done) if progress and not going_on else "",
        tables=[] if going_on or questions is None else _results(app, questions),
    )


def _results(app: AppState, questions: ExamQuestions) -> list[tuple[str, TextTable]]:
    return [
        (layout.section_title(section), table)
        for section in finished_sections(app.root, questions)
        for table in (layout.people(section), layout.agreement(section))
        if table.rows
    ]
