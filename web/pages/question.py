"""One question: its clip or pictures, its history, and people's decisions on it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response
from pydantic import BaseModel

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.questions import FINAL_REASONS
from sonoforge.schemas.reviews import Action
from sonoforge.schemas.tables import CandidateEntry, PairEntry
from sonoforge.tasks.reviewing import deciding
from sonoforge.warehouse.selection import Selection
from sonoforge.warehouse.snapshot import among
from sonoforge.web.desk import AtDesk, Desk
from sonoforge.web.evidence import evidence_of
from sonoforge.web.marking import changes
from sonoforge.web.pages.listing import Selected
from sonoforge.web.pictures import conversation_of, pictures_of
from sonoforge.web.rendering import address, go_on, page, person

routes = APIRouter()


class DecisionForm(BaseModel):
    action: Action
    reviewer: str = ""
    revision: str
    """The one that was on the page."""
    decisions: int | None = None
    """How many the question had when the page was made."""
    note: str = ""
    question: str = ""
    answer: str = ""
    wrong: list[str] = []


@routes.get("/questions/{question_id}")
def question(
    request: Request, desk: AtDesk, question_id: str, selection: Selected, done: str = ""
) -> Response:
    last = desk.docket.reviews.get(done, [None])[-1]
    return _show(request, desk, question_id, selection, 200, done=last, typed=None)


@routes.post("/questions/{question_id}")
def decide(
    request: Request,
    desk: AtDesk,
    question_id: str,
    selection: Selected,
    form: Annotated[DecisionForm, Form()],
) -> Response:
    is_edit, history = form.action is Action.EDIT, desk.history(question_id)
    question_id = history.candidate.question_id
    try:
        review = deciding.decide(
            desk.project,
            history,
            form.action,
            person(form.reviewer),
            note=form.note,
            question=form.question if is_edit and (form.question or desk.kind is Kind.VIDEO) else None,
            answer=form.answer if is_edit else None,
            wrong=[each for each in form.wrong if is_edit and each.strip()],
            seen_revision=form.revision,
            seen_reviews=form.decisions,
            decisions=desk.docket.decisions,
        )
    except InputError as error:
        kept = {"typed": form, "reviewer": form.reviewer}
        return _show(request, desk, question_id, selection, 400, error=str(error), done=None, **kept)
    queue = selection.review in ("open", "stale")
    if queue and form.action in (Action.ACCEPT, Action.REJECT):
        return go_on(address("/next", dict(selection), after=question_id, done=question_id), review.reviewer)
    return go_on(address(f"/questions/{question_id}", dict(selection), done=question_id), review.reviewer)


def _show(
    request: Request, desk: Desk, question_id: str, selection: Selection, status: int, **values: object
) -> Response:
    history, docket = desk.history(question_id), desk.docket
    candidate, snapshot = history.candidate, docket.snapshot
    members = snapshot.rows(CandidateEntry, set_id=candidate.set_id) if candidate.set_id else []
    options = history.revisions[-1].options if history.revisions else ()
    members.sort(key=lambda each: options.index(each.answer) if each.answer in options else len(options))
    names = [each.question_id for each in members]
    pairs = snapshot.rows(PairEntry, among("question_id", names) & among("option_of", names)) if names else []
    now = deciding.standing_of(history, docket.decisions)
    own = now.reviews
    if desk.kind is Kind.VIDEO:
        values["evidence"] = evidence_of(desk, history)
    else:
        values |= {"pictures": pictures_of(desk, history), "conversation": conversation_of(desk, history)}
    if desk.kind is Kind.FETAL:
        terms = deciding.terms_of(desk.project, candidate.question_type)
        values["labels"] = [term.name for term in terms.labels] if terms else []
    return page(
        request,
        "question",
        status,
        history=history,
        filters=dict(selection),
        wording=deciding.current_wording(history, own) if history.revisions else None,
        is_edited=not deciding.is_built(now, history.revisions),
        can_undo=deciding.to_undo(history, now) is not None,
        can_accept=candidate.reason not in FINAL_REASONS,
        decisions=len(own),
        changes=changes(history.revisions),
        members=members,
        pairs=pairs,
        **values,
    )
