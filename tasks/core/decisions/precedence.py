"""Which of the decisions that reach a question hold. A later one wins, whoever made it."""

from collections.abc import Iterable, Sequence

from sonoforge.schemas.names import name_key
from sonoforge.schemas.questions import Wording
from sonoforge.schemas.reviews import Action, Remark, Review, SpotMark
from sonoforge.tasks.core.candidate import tidy_option
from sonoforge.tasks.core.decisions.reach import Bearing, Drafted, are_neighbours, bearings, is_same_question
from sonoforge.tasks.core.review_state import ReviewState


def live(remarks: Sequence[Remark]) -> list[Remark]:
    """The decisions that are not undone, and the marks by which a person last called a key wrong."""
    undone = {each.undoes for each in remarks if isinstance(each, Review)}
    marks = [each for each in remarks if isinstance(each, SpotMark)]
    latest = {(name_key(each.reviewer), each.question_id, each.revision): each for each in marks}
    decisions = (each for each in _reviews(remarks) if each.action is not Action.UNDO)
    return [
        *(each for each in decisions if each.review_id not in undone),
        *(each for each in latest.values() if each.key_is_right is False),
    ]


def standing(question: Drafted, remarks: Sequence[Remark]) -> ReviewState:
    """`remarks` may hold those on other questions."""
    remarks = sorted(remarks, key=lambda each: each.created_at)
    if not (reaching := list(bearings(question, remarks))):
        return ReviewState()
    alive = set(map(id, live(remarks)))
    said = [each for each in reaching if id(each.remark) in alive]
    wording, edits = _wording(question, said)
    key = wording.answer if wording else tidy_option(question.footage.answer)
    is_corrected = any(each.corrects for each in edits)
    objections = [
        each
        for each in said
        if _stands_against(each, key, is_corrected, question)
        and not any(_lifts(other, each, key) for other in said)
    ]
    rejections = [each for each in objections if each.is_same and each.action is Action.REJECT]
    refuted = [each for each in objections if each.is_same and each.action is None and each.key == key]
    holds = [each for each in objections if each not in (*rejections, *refuted)]
    acceptances = [] if objections else _acceptances(said)
    shown = _reviews(each.remark for each in reaching if _is_shown(each, question))
    names = {each.review_id for each in shown if each.action is not Action.UNDO}
    is_settled = any(each.is_own and each.action for each in said)
    lapsed = [each for each in said if each.remark.question_id == question.question_id and not each.is_same]
    return ReviewState(
        edit=_reviews(each.remark for each in edits)[-1] if edits else None,
        wording=wording,
        rejection=(rejections or refuted)[-1].remark if rejections or refuted else None,
        hold=holds[-1].remark if holds else None,
        acceptances=_reviews(each.remark for each in acceptances),
        in_force=_reviews(each.remark for each in (*edits, *rejections, *acceptances)),
        outdated=_reviews(
            each.remark for each in said if each in holds or (each in lapsed and not is_settled)
        ),
        reviews=tuple(each for each in _reviews(remarks) if (each.undoes or each.review_id) in names),
        wrong_marks=tuple(each.remark for each in objections if isinstance(each.remark, SpotMark)),
    )


def _wording(question: Drafted, said: Sequence[Bearing]) -> tuple[Wording | None, list[Bearing]]:
    """With the edits that it comes from. A stem and wrong options are for one format, a key for both."""
    edits = [each for each in said if each.is_same and each.action is Action.EDIT]
    own = next((each for each in reversed(edits) if each.is_own), None)
    correction = next((each for each in reversed(edits) if each.corrects), None)
    used = [each for each in edits if each in (own, correction)]
    if not (worded := own or correction) or not (written := worded.wording):
        return None, []
    answer = (correction or worded).key
    if own is None:
        # A stem that was drafted for another key may ask for something else than the person has answered.
        is_twin = tidy_option(question.footage.answer) in (answer, *(each.seen_key for each in edits))
        return Wording(stem=question.stem if is_twin else written.stem, answer=answer), used
    wrong = written.distractors
    fits = wrong and answer.casefold() not in {tidy_option(each).casefold() for each in wrong}
    return Wording(stem=written.stem, answer=answer, options=(answer, *wrong) if fits else ()), used


def _stands_against(bearing: Bearing, key: str, is_corrected: bool, question: Drafted) -> bool:
    if bearing.action is None:
        # A writer's other words mend nothing. An image's other label does, since people gave it.
        is_relabelled = question.footage.is_image and bool(bearing.key)
        return bearing.key == key or not (is_corrected or is_relabelled)
    if bearing.action is Action.REJECT:
        return True
    return bearing.corrects and not bearing.is_same and bearing.key != key


def _lifts(answer: Bearing, objection: Bearing, key: str) -> bool:
    """Whether an acceptance or an edit sets the objection aside for the question whose key is `key`."""
    if answer.action not in (Action.ACCEPT, Action.EDIT):
        return False
    is_later = answer.remark.created_at > objection.remark.created_at
    is_rejection = objection.action is Action.REJECT
    # Someone may reject one format for its options and accept the other, so that lifts nothing.
    has_format = (answer.footage.format, answer.is_own) == (objection.footage.format, objection.is_own)
    if is_later and is_same_question(answer.footage, objection.footage):
        is_overruled = answer.action is Action.ACCEPT and answer.key == objection.key
        if is_rejection and has_format and (is_overruled or answer.action is Action.EDIT):
            return True
        if objection.action is None and is_overruled:
            return True
    if not answer.is_same or answer.key != key:
        return False
    if is_rejection and objection.is_same:
        return is_later and answer.is_own
    is_about_another_key = (
        not objection.is_same
        and objection.seen_key != key
        and are_neighbours(answer.footage, objection.footage)
    )
    return (answer.action is Action.ACCEPT or answer.corrects) and (is_later or is_about_another_key)


def _acceptances(said: Sequence[Bearing]) -> list[Bearing]:
    """Those since the question was last rejected or edited."""
    found: list[Bearing] = []
    for each in said:
        if each.is_own and each.action is Action.ACCEPT:
            found.append(each)
        elif each.is_same and each.action and (each.is_own or each.objects):
            found = []
    return found


def _is_shown(bearing: Bearing, question: Drafted) -> bool:
    return bearing.is_own or bearing.objects or bearing.remark.question_id == question.question_id


def _reviews(remarks: Iterable[Remark]) -> tuple[Review, ...]:
    return tuple(each for each in remarks if isinstance(each, Review))
