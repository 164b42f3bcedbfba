"""One question: its clip or pictures, its history and model calls, and the form for a decision."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request
from fastapi.responses import Response
from pydantic import BaseModel, TypeAdapter, model_validator

from sonoforge.schemas.calls import Message, ModelCall
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import name_key
from sonoforge.schemas.questions import FINAL_REASONS
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Action, Decision, Review, id_of
from sonoforge.schemas.tables import CandidateEntry, PairEntry
from sonoforge.tasks.review import deciding
from sonoforge.tasks.review.new_times import new_times
from sonoforge.tasks.review.spot_check import restore_mark, undo_mark
from sonoforge.warehouse.selection import Selection
from sonoforge.warehouse.snapshot import among
from sonoforge.web.app_state import App, AppState
from sonoforge.web.evidence import conversation_of, evidence_of, measurements_of
from sonoforge.web.pages.listing import Selected
from sonoforge.web.rendering import address, go_on, keep_typed, page, person, remembered
from sonoforge.web.stretch import stretch_of
from sonoforge.web.wording import Editor, changes, differences

routes = APIRouter()
_UNSAVED = (
    "Nothing is stored yet, because you have entered a correction that this button would drop. "
    "Save the correction, or discard it and decide again."
)


@routes.get("/questions/{question_id}")
def question(request: Request, app: App, question_id: str, selection: Selected, done: str = "") -> Response:
    made = app.just_made(remembered(request), app.decisions.reviews, done)
    return _show(request, app, question_id, selection, {}, {}, just_made=made)


def _show(
    request: Request,
    app: AppState,
    question_id: str,
    selection: Selection,
    correction: dict[int, str],
    times: dict[str, str],
    **values: object,
) -> Response:
    """`correction` and `times` are what the person has typed, and `error` why it was not stored."""
    history, status = app.history(question_id), app.review_status
    built, now = history.candidate, deciding.state_in(history, status.decisions)
    members = app.snapshot.rows(CandidateEntry, set_id=built.set_id) if built.set_id else []
    options = history.revisions[-1].options if history.revisions else ()
    members.sort(key=lambda each: options.index(each.answer) if each.answer in options else len(options))
    names = [each.question_id for each in members]
    is_pair = among("question_id", names) & among("option_of", names)
    wording = deciding.current_wording(history, now) if history.revisions else None
    labels = _labels_of(app, history)
    return page(
        request,
        "question",
        history=history,
        evidence=evidence_of(app, history),
        stretch=stretch_of(app, history, now, times),
        conversation=conversation_of(app, history),
        candidate=status.now(built),
        awaits=built.question_id in status.unsettled,
        is_stale=built.question_id in status.stale,
        acceptance=now.acceptance(built.revision),
        filters=dict(selection),
        wording=wording,
        editor=Editor.of(wording, built.format, labels, correction) if wording else None,
        labels=labels,
        is_reworded=bool(history.revisions and deciding.unbuilt_wording(now, history.revisions)),
        undoable=deciding.undoable(built.question_id, history.reviews),
        can_accept=built.reason not in FINAL_REASONS,
        decisions=len(now.reviews),
        changes=changes(history.revisions),
        members=list(map(status.now, members)),
        measurements=measurements_of(app, [built, *members]),
        pairs=app.snapshot.rows(PairEntry, is_pair) if members else [],
        **{"just_made": None, "note": ""} | values,
    )


def _labels_of(app: AppState, history: History) -> list[str] | None:
    """The labels that a reviewer may choose. None if this kind's answers are no labels."""
    if not app.kind.has_labels:
        return None
    terms = app.project.labels.get(history.candidate.question_type)
    return [term.name for term in terms.labels] if terms else []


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
    """What the editor's fields held when the page was made, like `shown_start` and `shown_end`."""
    start: str = ""
    end: str = ""
    shown_start: str = ""
    shown_end: str = ""

    @model_validator(mode="before")
    @classmethod
    def _names_a_button(cls, fields: dict[str, object]) -> dict[str, object]:
        """The buttons beside a decision or a mark send no `action`."""
        return {**fields, "action": Action.UNDO} if fields.get("undo") or fields.get("restore") else fields

    @property
    def texts(self) -> list[str]:
        return [self.question, self.answer, *self.wrong]

    @property
    def times(self) -> dict[str, str]:
        """The start and end that were typed in. A field that was left alone holds a rounded time."""
        fields = (("start", self.start, self.shown_start), ("end", self.end, self.shown_end))
        return {name: typed for name, typed, shown in fields if typed.strip() != shown}


@routes.post("/questions/{question_id}")
def decide(
    request: Request, app: App, question_id: str, selection: Selected, form: Annotated[DecisionForm, Form()]
) -> Response:
    """If nothing is stored, the page comes back with what was typed."""
    keep_typed(request, form.note, *differences(form.shown, form.texts).values(), *form.times.values())
    # Of two presses, the second must find the first one's decision.
    with app.storing:
        history = app.history(question_id)
        question_id = history.candidate.question_id
        correction = (
            differences(form.shown, form.texts) if form.shown else _changed_fields(app, history, form)
        )
        drops_correction = bool(correction or form.times) and form.action is not Action.EDIT
        try:
            stored = _store(app, history, form, drops_correction)
        except InputError as error:
            typed = {"note": form.note, "reviewer": form.reviewer}
            return _show(
                request, app, question_id, selection, correction, form.times, error=str(error), **typed
            )
    done = id_of(stored)
    if selection.review in ("open", "stale") and form.action in (Action.ACCEPT, Action.REJECT):
        return go_on(address("/next", dict(selection), after=question_id, done=done), stored.reviewer)
    return go_on(address(f"/questions/{question_id}", dict(selection), done=done), stored.reviewer)


def _changed_fields(app: AppState, history: History, form: DecisionForm) -> dict[int, str]:
    """The fields that were sent, and that differ from the question as it is now."""
    if not history.revisions:
        return {}
    wording = deciding.current_wording(history, deciding.state_in(history, app.decisions))
    now = Editor.of(wording, history.candidate.format, _labels_of(app, history), {}).shown
    return {place: text for place, text in differences(now, form.texts).items() if text}


def _store(app: AppState, history: History, form: DecisionForm, drops_correction: bool) -> Decision:
    is_about_mark = (target := form.undo or form.restore) in {each.mark_id for each in history.marks}
    if form.restore and not is_about_mark:
        form = _made_again(app, history, form)
    if not drops_correction and (earlier := _repeated(app, history, form)):
        return earlier
    # This comes before any other objection, since the page that tells one counts the news as seen.
    if drops_correction or not (form.undo or is_about_mark):
        _refuse_unseen(app, history, form)
    if drops_correction:
        raise InputError(_UNSAVED)
    name, is_edit = person(form.reviewer), form.action is Action.EDIT
    if is_about_mark:
        return (undo_mark if form.undo else restore_mark)(app.project, history, target, name, form.note)
    is_worded = is_edit and (any(form.texts) or not form.times)
    return deciding.decide(
        app.project,
        history,
        form.action,
        name,
        note=form.note,
        question=form.question if is_worded and (form.question or not app.kind.has_labels) else None,
        answer=form.answer if is_worded else None,
        wrong=[each for each in form.wrong if is_edit and each.strip()],
        start=form.times.get("start"),
        end=form.times.get("end"),
        undoes=form.undo or None,
        seen_revision=None if form.undo else form.revision,
        decisions=app.decisions,
    )


def _refuse_unseen(app: AppState, history: History, form: DecisionForm) -> None:
    """Refuses to overrule what was not on the page. Two people may accept, or reject, at once."""
    reviews = deciding.state_in(history, app.decisions).reviews
    advice = "so your decision is not stored yet. Read theirs, then decide again."
    for unseen in reviews[form.decisions :] if form.decisions is not None else ():
        if unseen.action is not form.action or form.action in (Action.EDIT, Action.UNDO):
            raise InputError(f"{unseen.reviewer} has just decided on this question, {advice}")
    if form.wrong_marks is not None and (marks := history.wrong_marks[form.wrong_marks :]):
        raise InputError(f"{marks[0].reviewer} has just found this answer wrong in a spot check, {advice}")


def _made_again(app: AppState, history: History, form: DecisionForm) -> DecisionForm:
    """The form that would repeat an undone decision."""
    undone = next((each for each in history.reviews if each.review_id == form.restore), None)
    if undone is None:
        raise InputError("This question has no such decision.")
    fields: dict[str, object] = {"action": undone.action, "note": f"{undone.note} {form.note}".strip()}
    if wording := undone.wording:
        stem = "" if app.kind.has_labels else wording.stem
        fields |= {"question": stem, "answer": wording.answer, "wrong": list(wording.distractors)}
    if times := undone.times:
        fields |= {"start": str(times.start_s), "end": str(times.end_s), "shown_start": "", "shown_end": ""}
    return form.model_copy(update=fields)


def _repeated(app: AppState, history: History, form: DecisionForm) -> Review | None:
    """The person's own last review of the question, if this form would only say it again."""
    last = history.reviews[-1] if history.reviews else None
    if form.undo:
        undo = next((each.undo for each in history.reviews if each.review_id == form.undo), None)
        return undo if undo and _is_alike(undo, form) else None
    if last is None or last.state != "standing" or history.wrong_marks or not _is_alike(last, form):
        return None
    is_same = (last.action, last.question_id) == (form.action, history.candidate.question_id)
    is_new = form.action is Action.EDIT and (
        _is_new_wording(last, form, app, history) or _has_new_times(form, app, history)
    )
    return last if is_same and last.revision == form.revision and not is_new else None


def _has_new_times(form: DecisionForm, app: AppState, history: History) -> bool:
    now, clips = deciding.state_in(history, app.decisions), app.project.settings.clips
    return new_times(history, now, form.times.get("start"), form.times.get("end"), clips) is not None


def _is_new_wording(edit: Review, form: DecisionForm, app: AppState, history: History) -> bool:
    """An edit that changes only the answer of a set's member is stored without the options."""
    kept = edit.wording.distractors if edit.wording else ()
    built = history.revisions[-1]
    options = kept or [each for each in built.options if each != built.answer]
    wrong = sorted(" ".join(each.split()) for each in form.wrong if each.strip())
    texts = _changed_fields(app, history, form.model_copy(update={"wrong": []}))
    return bool(texts) or wrong not in ([], sorted(options))


def _is_alike(review: Review, form: DecisionForm) -> bool:
    return name_key(review.reviewer) == name_key(form.reviewer) and form.note.strip() in ("", review.note)


@routes.get("/calls/{call_id}")
def call(request: Request, app: App, call_id: str) -> Response:
    is_id = re.fullmatch(r"[0-9a-f]{32}(-[0-9a-f]{8})?", call_id)
    if not is_id or not (found := app.project.store.get("calls", call_id, ModelCall)):
        raise HTTPException(
            404, "This project's store/ does not hold that call. It may have been built elsewhere."
        )
    return page(request, "call", call=found, messages=TypeAdapter(list[Message]).validate_json(found.request))
