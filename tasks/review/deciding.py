"""Checks a person's decision against the question, and stores it."""

import uuid
from collections.abc import Sequence

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.questions import FINAL_REASONS, Format, Wording
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Action, Review, ReviewEntry, ReviewState
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.schemas.tables import CandidateEntry, RevisionEntry
from sonoforge.tasks.core.candidate import tidy_option
from sonoforge.tasks.core.decisions.footage import draft_of, footage_of, key_of
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.core.decisions.related import DraftedQuestion
from sonoforge.tasks.review.new_times import Time, new_times, unbuilt_times
from sonoforge.tasks.review.spot_check import mark_entries
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import add_decision

_MAX_TEXT = 1000


def state_in(history: History, decisions: Decisions) -> ReviewState:
    return decisions.state_of(_drafted(history)) if history.revisions else ReviewState()


def with_reviews(history: History, decisions: Decisions) -> History:
    """Adds the reviews and spot checks that concern the question, under whichever id they were made."""
    now = state_in(history, decisions)
    reviews = tuple(now.entries(history.candidate.revision))
    marks = tuple(mark_entries(history, decisions.marks_and_undos, now.wrong_marks))
    return history.model_copy(update={"reviews": reviews, "wrong_marks": now.wrong_marks, "marks": marks})


def undoable(question_id: str, reviews: Sequence[ReviewEntry]) -> list[ReviewEntry]:
    """Oldest first. A review of another question can be undone here only while it acts on this one."""
    return [
        each
        for each in reviews
        if each.state in ("standing", "stale")
        or (each.state == "replaced" and each.question_id == question_id)
    ]


def decide(
    project: Project,
    history: History,
    action: str,
    reviewer: str,
    *,
    note: str = "",
    question: str | None = None,
    answer: str | None = None,
    wrong: Sequence[str] = (),
    start: Time | None = None,
    end: Time | None = None,
    undoes: str | None = None,
    seen_revision: str | None = None,
    decisions: Decisions | None = None,
) -> Review:
    """Stores a review of the question, or raises `InputError` if it cannot be made.

    `seen_revision` tells what was on the page, so that nobody decides on a wording that they did not see.
    `undoes` names the decision that an undo takes back, which is otherwise the last one.
    `decisions` saves reading them again, for a caller that has them up to date.
    """
    candidate = history.candidate
    if action not in list(Action):
        raise InputError(f'There is no decision "{action}". {did_you_mean(action, Action)}')
    if candidate.revision is None:
        lack = "has no label" if project.kind.is_measured else "was never written"
        raise InputError(
            f"{candidate.question_id} {lack}, so there is nothing to decide on. {candidate.detail}"
        )
    if action == Action.EDIT and project.kind.is_measured:
        raise InputError(
            f"A {project.kind} case cannot be edited, since all its keys follow from the measurement. "
            "Reject it, or correct its masks or thresholds.yaml."
        )
    if action == Action.EDIT and candidate.is_twin:
        raise InputError(
            f"{candidate.question_id} is a twin, and cannot be edited: its times and both keys follow from "
            "what was measured. Reject it, which takes out both twins."
        )
    if seen_revision not in (None, candidate.revision):
        raise InputError("The question has changed since it was shown. Read it again, then decide.")
    if action != Action.EDIT and (question is not None or answer is not None or wrong):
        raise InputError(f'A new wording goes with "edit", not with "{action}".')
    if action != Action.EDIT and (start, end) != (None, None):
        raise InputError(f'A new start or end goes with "edit", not with "{action}".')
    if action == Action.REJECT and not note.strip():
        raise InputError("A rejection needs a reason. Say what is wrong with the question.")
    if action == Action.ACCEPT and candidate.reason in FINAL_REASONS:
        raise InputError(f"{candidate.reason.meaning}, which accepting cannot mend. {candidate.detail}")
    before = state_in(history, decisions or load_decisions(project))
    unbuilt = unbuilt_wording(before, history.revisions)
    if action == Action.ACCEPT and (unbuilt or unbuilt_times(before, candidate)):
        raise InputError("This question has an edit that no build has screened. Build, then accept it.")
    undone = _to_undo(candidate, before, undoes) if action == Action.UNDO else None
    times = new_times(history, before, start, end, project.settings.clips)
    wording, old = None, current_wording(history, before)
    if action == Action.EDIT and project.kind.has_labels:
        wording = _relabelled(project, candidate.question_type, old, question, answer, wrong)
    elif action == Action.EDIT:
        wording = _edited(history, old, question, answer, wrong)
        if not (wording or times):
            raise InputError(
                "The edit changes nothing. Give a new question, answer, wrong options, start or end."
            )
    seen_key = unbuilt.answer if unbuilt else key_of(history.revisions)
    return add_decision(
        project.root,
        Review,
        after=(*before.reviews, *before.wrong_marks),
        review_id=uuid.uuid4().hex[:16],
        reviewer=reviewer,
        action=Action(action),
        question_id=candidate.question_id,
        revision=candidate.revision,
        basis=_drafted(history).basis,
        note=note.strip(),
        wording=wording,
        times=times,
        undoes=undone.review_id if undone else None,
        footage=footage_of(candidate, history.source, history.events, seen_key),
    )


def _to_undo(candidate: CandidateEntry, now: ReviewState, wanted: str | None) -> Review:
    known = undoable(candidate.question_id, now.entries(candidate.revision))
    if found := [each for each in known if wanted in (None, each.review_id)]:
        return found[-1]
    if undo := next((each for each in now.reviews if wanted and each.undoes == wanted), None):
        raise InputError(f"{undo.reviewer} has undone that decision already.")
    raise InputError(f"{candidate.question_id} has no {'such ' * bool(wanted)}decision to undo.")


def unbuilt_wording(now: ReviewState, revisions: Sequence[RevisionEntry]) -> Wording | None:
    """The wording that an edit or its undo has given the question, if no build has taken that in yet."""
    edited = [each for each in revisions if each.origin == "edit"]
    if (edit := now.wording) is None:
        return _wording_of(revisions[0]) if now.reviews and edited else None
    wanted = edit.stem, edit.answer, sorted(map(tidy_option, edit.options))
    return None if wanted in [(each.question, each.answer, sorted(each.options)) for each in edited] else edit


def current_wording(history: History, now: ReviewState) -> Wording:
    return unbuilt_wording(now, history.revisions) or _wording_of(history.revisions[-1])


def _wording_of(revision: RevisionEntry) -> Wording:
    return Wording(stem=revision.question, answer=revision.answer, options=revision.options)


def _drafted(history: History) -> DraftedQuestion:
    return draft_of(history.candidate, history.source, history.events, history.revisions[0])


def _edited(
    history: History, old: Wording, question: str | None, answer: str | None, wrong: Sequence[str]
) -> Wording | None:
    """None if nothing changes.

    Options are left for the build to order. A set's member whose answer alone changes is matched anew.
    """
    candidate = history.candidate
    stem = old.stem if question is None else _text(question, "question")
    key = old.answer if answer is None else _text(answer, "answer")
    distractors = tuple(_text(each, "wrong option") for each in wrong) or old.distractors
    if (stem, key, sorted(distractors)) == (old.stem, old.answer, sorted(old.distractors)):
        return None
    if candidate.format is Format.FREE and wrong:
        raise InputError("A free-response question has no options.")
    built = _wording_of(history.revisions[-1])
    is_rematched = candidate.set_id and (stem, sorted(distractors)) == (built.stem, sorted(built.distractors))
    if is_rematched or not distractors:
        return Wording(stem=stem, answer=key)
    # Outside a set only the blind votes guard a question, and on fewer options they would tell little.
    if len(distractors) != OPTION_COUNT - 1:
        leaving = f"This edit takes the question out of its set, and alone it needs {OPTION_COUNT} options. "
        fix = f"Give {OPTION_COUNT - 1} wrong options, not {len(distractors)}."
        raise InputError(leaving + fix if candidate.set_id else fix)
    if len({each.casefold().rstrip(". ") for each in (key, *distractors)}) <= len(distractors):
        raise InputError("Two options are the same. Change one of them.")
    return Wording(stem=stem, answer=key, options=(key, *distractors))


def _relabelled(
    project: Project, task: str, old: Wording, question: str | None, answer: str | None, wrong: Sequence[str]
) -> Wording:
    """The wording with another label. It has no options, so the build finds a new set for it."""
    file = project.kind.labels_file
    if answer is None or wrong or question not in (None, old.stem):
        raise InputError(
            f"An edit of a {project.kind} question gives a new answer, and nothing else. Its stem is in "
            f"{file}, and its options are the answers of its set."
        )
    if (terms := project.labels.get(task)) is None:
        raise InputError(f"{file} no longer has the task {task}. Restore it, or build again.")
    if (label := terms.meaning(answer)) is None:
        hint = did_you_mean(answer, [term.name for term in terms.labels])
        raise InputError(f'"{answer}" is not a label of {task} in {file}. {hint}')
    if label == old.answer:
        raise InputError(f'The edit changes nothing: the answer is "{label}" already.')
    return Wording(stem=terms.question, answer=label)


def _text(text: str, what: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text.strip(" .;!")) <= _MAX_TEXT:
        raise InputError(f"The {what} must have 1 to {_MAX_TEXT} characters.")
    return text
