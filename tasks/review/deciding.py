"""Checks a person's decision against the question, and stores it."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.questions import FINAL_REASONS, Format, Wording
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Action, Review, ReviewEntry, basis_of
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.schemas.tables import CandidateEntry, RevisionEntry
from sonoforge.tasks.core.candidate import tidy_option
from sonoforge.tasks.core.decisions.footage import footage_of, key_of
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.core.decisions.outdated import entries
from sonoforge.tasks.core.decisions.reach import Drafted
from sonoforge.tasks.core.review_state import ReviewState
from sonoforge.tasks.review.spot_check import mark_entries
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import append

_MAX_TEXT = 1000


def standing_of(history: History, decisions: Decisions) -> ReviewState:
    return decisions.standing(_drafted(history)) if history.revisions else ReviewState()


def with_reviews(history: History, decisions: Decisions) -> History:
    """Adds the decisions and spot checks that concern the question, under whichever id they were made."""
    now = standing_of(history, decisions)
    undos = {each.undoes: each for each in reversed(now.reviews)}
    reviews = (
        each.model_copy(update={"undo": undos.get(each.review_id)})
        for each in entries(now, history.candidate.revision)
    )
    marks = mark_entries(history, decisions.spot_lines, now.wrong_marks)
    return history.model_copy(
        update={"reviews": tuple(reviews), "wrong_marks": now.wrong_marks, "marks": tuple(marks)}
    )


def undoable(question_id: str, reviews: Sequence[ReviewEntry]) -> list[ReviewEntry]:
    """Oldest first. A decision on another question counts only while it acts on this one."""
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
    undoes: str | None = None,
    seen_revision: str | None = None,
    decisions: Decisions | None = None,
) -> Review:
    """`seen_revision` tells what was on the page, so that nobody decides on a wording that they did not see.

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
    if seen_revision not in (None, candidate.revision):
        raise InputError("The question has changed since it was shown. Read it again, then decide.")
    if action != Action.EDIT and (question is not None or answer is not None or wrong):
        raise InputError(f'A new wording goes with "edit", not with "{action}".')
    if action == Action.REJECT and not note.strip():
        raise InputError("A rejection needs a reason. Say what is wrong with the question.")
    if action == Action.ACCEPT and candidate.reason in FINAL_REASONS:
        raise InputError(f"{candidate.reason.meaning}, which accepting cannot mend. {candidate.detail}")
    before = standing_of(history, decisions or load_decisions(project))
    earlier = before.reviews
    unbuilt = unbuilt_wording(before, history.revisions)
    if action == Action.ACCEPT and unbuilt:
        raise InputError("This question has an edit that no build has screened. Build, then accept it.")
    undone = _to_undo(candidate, before, undoes) if action == Action.UNDO else None
    # Another reviewer's clock may be ahead, and this decision still comes after theirs.
    times = (each.created_at for remarks in (earlier, before.wrong_marks) for each in remarks)
    now = max([datetime.now(UTC), *(time + timedelta(microseconds=1) for time in times)])
    wording, old = None, unbuilt or _built(history)
    if action == Action.EDIT and project.kind.has_labels:
        wording = _relabelled(project, history, old, question, answer, wrong)
    elif action == Action.EDIT:
        wording = _edited(history, old, question, answer, wrong)
    try:
        review = Review(
            review_id=uuid.uuid4().hex[:16],
            created_at=now,
            reviewer=reviewer,
            action=Action(action),
            question_id=candidate.question_id,
            revision=candidate.revision,
            basis=_basis(history),
            note=note.strip(),
            wording=wording,
            undoes=undone.review_id if undone else None,
            footage=footage_of(
                candidate,
                history.source,
                history.events,
                unbuilt.answer if unbuilt else key_of(history.revisions),
            ),
        )
    except ValidationError as error:
        raise InputError(f"The {error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
    append(project.root, review)
    return review


def _to_undo(candidate: CandidateEntry, now: ReviewState, wanted: str | None) -> Review:
    known = undoable(candidate.question_id, entries(now, candidate.revision))
    if found := [each for each in known if wanted in (None, each.review_id)]:
        return found[-1]
    if undo := next((each for each in now.reviews if wanted and each.undoes == wanted), None):
        raise InputError(f"{undo.reviewer} has undone that decision already.")
    raise InputError(f"{candidate.question_id} has no {'such ' * bool(wanted)}decision to undo.")


def unbuilt_wording(now: ReviewState, revisions: Sequence[RevisionEntry]) -> Wording | None:
    """The wording that an edit or its undo has given the question, if no build has taken that in yet."""
    if now.wording is None and now.reviews and any(each.origin == "edit" for each in revisions):
        first = revisions[0]
        return Wording(stem=first.question, answer=first.answer, options=first.options)
    return None if is_built(now, revisions) else now.wording


def is_built(now: ReviewState, revisions: Sequence[RevisionEntry]) -> bool:
    """Whether the revisions hold all that people have edited."""
    if (edit := now.wording) is None:
        return True
    wanted = edit.stem, edit.answer, sorted(map(tidy_option, edit.options))
    return any(
        (each.question, each.answer, sorted(each.options)) == wanted
        for each in revisions
        if each.origin == "edit"
    )


def current_wording(history: History, now: ReviewState) -> Wording:
    return unbuilt_wording(now, history.revisions) or _built(history)


def _built(history: History) -> Wording:
    latest = history.revisions[-1]
    return Wording(stem=latest.question, answer=latest.answer, options=latest.options)


def _drafted(history: History) -> Drafted:
    first, candidate = history.revisions[0], history.candidate
    footage = footage_of(candidate, history.source, history.events, first.answer)
    return Drafted(candidate.question_id, first.revision, first.question, footage)


def _basis(history: History) -> str:
    return basis_of(history.revisions[0].answer, history.candidate.start_s, history.candidate.end_s)


def _edited(
    history: History,
    old: Wording,
    question: str | None,
    answer: str | None,
    wrong: Sequence[str],
) -> Wording:
    """Options are left for the build to order. A set's member whose answer alone changes is matched anew."""
    candidate = history.candidate
    stem = old.stem if question is None else _text(question, "question")
    key = old.answer if answer is None else _text(answer, "answer")
    distractors = tuple(_text(each, "wrong option") for each in wrong) or old.distractors
    if (stem, key, sorted(distractors)) == (old.stem, old.answer, sorted(old.distractors)):
        raise InputError("The edit changes nothing. Give a new question, answer or wrong options.")
    if candidate.format is Format.FREE and wrong:
        raise InputError("A free-response question has no options.")
    built = _built(history)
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
    project: Project,
    history: History,
    old: Wording,
    question: str | None,
    answer: str | None,
    wrong: Sequence[str],
) -> Wording:
    """It has no options, so the build matches it anew."""
    task = history.candidate.question_type
    if answer is None or wrong or question not in (None, old.stem):
        raise InputError(
            "An edit of a fetal question gives a new answer, and nothing else. Its stem is in "
            "vocabulary.yaml, and its options are the answers of its set."
        )
    if (terms := project.labels.get(task)) is None:
        raise InputError(f"vocabulary.yaml no longer has the task {task}. Restore it, or build again.")
    if (label := terms.meaning(answer)) is None:
        hint = did_you_mean(answer, [term.name for term in terms.labels])
        raise InputError(f'"{answer}" is not a label of {task} in vocabulary.yaml. {hint}')
    if label == old.answer:
        raise InputError(f'The edit changes nothing: the answer is "{label}" already.')
    return Wording(stem=terms.question, answer=label)


def _text(text: str, what: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text.strip(" .;!")) <= _MAX_TEXT:
        raise InputError(f"The {what} must have 1 to {_MAX_TEXT} characters.")
    return text
