"""One question: its clip or pictures, its history, and people's decisions on it."""

from fastapi import APIRouter, Request
from fastapi.responses import Response

from sonoforge.schemas.questions import FINAL_REASONS
from sonoforge.schemas.results import History
from sonoforge.schemas.tables import CandidateEntry, PairEntry
from sonoforge.tasks.review import deciding
from sonoforge.warehouse.selection import Selection
from sonoforge.warehouse.snapshot import among
from sonoforge.web.app_state import AppState, WithState
from sonoforge.web.editor import Editor
from sonoforge.web.evidence import evidence_of
from sonoforge.web.latest_step import latest_step
from sonoforge.web.marking import changes
from sonoforge.web.pages.listing import Selected
from sonoforge.web.pictures import conversation_of, measurements_of, pictures_of
from sonoforge.web.rendering import page

routes = APIRouter()


@routes.get("/questions/{question_id}")
def question(
    request: Request, app_state: WithState, question_id: str, selection: Selected, done: str = ""
) -> Response:
    step = latest_step(request, app_state, app_state.review_status.decisions.reviews, done)
    return show(request, app_state, question_id, selection, {}, step=step)


def show(
    request: Request,
    app_state: AppState,
    question_id: str,
    selection: Selection,
    correction: dict[int, str],
    **values: object,
) -> Response:
    """`correction` is what the person has typed into the editor, and `error` why it was not stored."""
    history, verdicts = app_state.history(question_id), app_state.verdicts
    built, now = history.candidate, deciding.standing_of(history, verdicts.review_status.decisions)
    members = app_state.snapshot.rows(CandidateEntry, set_id=built.set_id) if built.set_id else []
    options = history.revisions[-1].options if history.revisions else ()
    members.sort(key=lambda each: options.index(each.answer) if each.answer in options else len(options))
    names = [each.question_id for each in members]
    is_pair = among("question_id", names) & among("option_of", names)
    wording = deciding.current_wording(history, now) if history.revisions else None
    labels = labels_of(app_state, history)
    if app_state.kind.medium.is_timed:
        values["evidence"] = evidence_of(app_state, history)
    else:
        values |= {
            "pictures": pictures_of(app_state, history),
            "conversation": conversation_of(app_state, history),
        }
    return page(
        request,
        "question",
        400 if "error" in values else 200,
        history=history,
        candidate=verdicts.now(built),
        awaits=built.question_id in verdicts.unsettled,
        is_stale=built.question_id in verdicts.review_status.stale,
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
        members=list(map(verdicts.now, members)),
        measurements=measurements_of(app_state, [built, *members]),
        pairs=app_state.snapshot.rows(PairEntry, is_pair) if members else [],
        **{"step": None, "note": ""} | values,
    )


def labels_of(app_state: AppState, history: History) -> list[str] | None:
    """Those that a reviewer may give it. None if this kind's answers are no labels."""
    if not app_state.kind.has_labels:
        return None
    terms = app_state.project.labels.get(history.candidate.question_type)
    return [term.name for term in terms.labels] if terms else []
