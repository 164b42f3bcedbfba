"""Takes in the form of a question's page. If nothing is stored, the page comes back with what was typed."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import Response
from pydantic import BaseModel, model_validator

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import name_key
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Action, Remark, Review
from sonoforge.tasks.review import deciding
from sonoforge.tasks.review.intake import id_of
from sonoforge.tasks.review.spot_check import restore_mark, undo_mark
from sonoforge.web.app_state import AppState, WithState
from sonoforge.web.editor import Editor, differences
from sonoforge.web.pages.listing import Selected
from sonoforge.web.pages.question import labels_of, show
from sonoforge.web.rendering import address, go_on, keep_typed, person

routes = APIRouter()
_UNSAVED = (
    "Nothing is stored yet, because you have entered a correction that this button would drop. "
    "Save the correction, or discard it and decide again."
)


class DecisionForm(BaseModel):
    action: Action
    undo: str = ""
    """The id of the decision or mark whose button was pressed, like `restore`."""
    restore: str = ""
    reviewer: str = ""
    revision: str
    """The one that was on the page."""
    decisions: int | None = None
    """How many the question had when the page was made, like `wrong_marks`."""
    wrong_marks: int | None = None
    note: str = ""
    question: str = ""
    answer: str = ""
    wrong: list[str] = []
    shown: list[str] = []
    """What the editor's fields held when the page was made."""

    @model_validator(mode="before")
    @classmethod
    def _names_a_button(cls, fields: dict[str, object]) -> dict[str, object]:
        """The buttons beside a decision or a mark send no `action`."""
        return {**fields, "action": Action.UNDO} if fields.get("undo") or fields.get("restore") else fields

    @property
    def texts(self) -> list[str]:
        return [self.question, self.answer, *self.wrong]


@routes.post("/questions/{question_id}")
def decide(
    request: Request,
    app_state: WithState,
    question_id: str,
    selection: Selected,
    form: Annotated[DecisionForm, Form()],
) -> Response:
    keep_typed(request, form.note, *differences(form.shown, form.texts).values())
    # Of two presses, the second must find the first one's line.
    with app_state.storing:
        history = app_state.history(question_id)
        question_id = history.candidate.question_id
        correction = (
            differences(form.shown, form.texts) if form.shown else _unlike_now(app_state, history, form)
        )
        try:
            line = _store(
                app_state, history, form, drops_correction=bool(correction) and form.action is not Action.EDIT
            )
        except InputError as error:
            typed = {"note": form.note, "reviewer": form.reviewer}
            return show(request, app_state, question_id, selection, correction, error=str(error), **typed)
    done = id_of(line)
    if selection.review in ("open", "stale") and form.action in (Action.ACCEPT, Action.REJECT):
        return go_on(address("/next", dict(selection), after=question_id, done=done), line.reviewer)
    return go_on(address(f"/questions/{question_id}", dict(selection), done=done), line.reviewer)


def _unlike_now(app_state: AppState, history: History, form: DecisionForm) -> dict[int, str]:
    """The fields that were sent, and that differ from the question as it is now."""
    if not history.revisions:
        return {}
    wording = deciding.current_wording(
        history, deciding.standing_of(history, app_state.review_status.decisions)
    )
    now = Editor.of(wording, history.candidate.format, labels_of(app_state, history), {}).shown
    return {place: text for place, text in differences(now, form.texts).items() if text}


def _store(app_state: AppState, history: History, form: DecisionForm, drops_correction: bool) -> Remark:
    is_about_mark = (target := form.undo or form.restore) in {each.mark_id for each in history.marks}
    if form.restore and not is_about_mark:
        form = _made_again(app_state, history, form)
    if not drops_correction and (earlier := _same_step(app_state, history, form)):
        return earlier
    # This comes before any other objection, since the page that tells one counts the news as seen.
    if drops_correction or not (form.undo or is_about_mark):
        _refuse_unseen(app_state, history, form)
    if drops_correction:
        raise InputError(_UNSAVED)
    name, is_edit = person(form.reviewer), form.action is Action.EDIT
    if is_about_mark:
        return (undo_mark if form.undo else restore_mark)(app_state.project, history, target, name, form.note)
    return deciding.decide(
        app_state.project,
        history,
        form.action,
        name,
        note=form.note,
        question=form.question if is_edit and (form.question or not app_state.kind.has_labels) else None,
        answer=form.answer if is_edit else None,
        wrong=[each for each in form.wrong if is_edit and each.strip()],
        undoes=form.undo or None,
        seen_revision=None if form.undo else form.revision,
        decisions=app_state.review_status.decisions,
    )


def _refuse_unseen(app_state: AppState, history: History, form: DecisionForm) -> None:
    """Nobody overrules what was not on their page. Two people may accept, or reject, at once."""
    reviews = deciding.standing_of(history, app_state.review_status.decisions).reviews
    advice = "so your decision is not stored yet. Read theirs, then decide again."
    for unseen in reviews[form.decisions :] if form.decisions is not None else ():
        if unseen.action is not form.action or form.action in (Action.EDIT, Action.UNDO):
            raise InputError(f"{unseen.reviewer} has just decided on this question, {advice}")
    if form.wrong_marks is not None and (marks := history.wrong_marks[form.wrong_marks :]):
        raise InputError(f"{marks[0].reviewer} has just found this answer wrong in a spot check, {advice}")


def _made_again(app_state: AppState, history: History, form: DecisionForm) -> DecisionForm:
    """The form that would repeat an undone decision."""
    undone = next((each for each in history.reviews if each.review_id == form.restore), None)
    if undone is None:
        raise InputError("This question has no such decision.")
    fields: dict[str, object] = {"action": undone.action, "note": f"{undone.note} {form.note}".strip()}
    if wording := undone.wording:
        stem = "" if app_state.kind.has_labels else wording.stem
        fields |= {"question": stem, "answer": wording.answer, "wrong": list(wording.distractors)}
    return form.model_copy(update=fields)


def _same_step(app_state: AppState, history: History, form: DecisionForm) -> Review | None:
    """The person's own last line on the question, if this form would only say it again."""
    last = history.reviews[-1] if history.reviews else None
    if form.undo:
        undo = next((each.undo for each in history.reviews if each.review_id == form.undo), None)
        return undo if undo and _is_alike(undo, form) else None
    if last is None or last.state != "standing" or history.wrong_marks or not _is_alike(last, form):
        return None
    is_same = (last.action, last.question_id) == (form.action, history.candidate.question_id)
    is_reworded = form.action is Action.EDIT and _is_new_wording(last, form, app_state, history)
    return last if is_same and last.revision == form.revision and not is_reworded else None


def _is_new_wording(edit: Review, form: DecisionForm, app_state: AppState, history: History) -> bool:
    """An edit that changes only the answer of a set's member is stored without the options."""
    kept = edit.wording.distractors if edit.wording else ()
    built = history.revisions[-1]
    options = kept or [each for each in built.options if each != built.answer]
    wrong = sorted(" ".join(each.split()) for each in form.wrong if each.strip())
    texts = _unlike_now(app_state, history, form.model_copy(update={"wrong": []}))
    return bool(texts) or wrong not in ([], sorted(options))


def _is_alike(line: Review, form: DecisionForm) -> bool:
    return name_key(line.reviewer) == name_key(form.reviewer) and form.note.strip() in ("", line.note)
