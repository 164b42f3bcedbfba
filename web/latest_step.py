"""The step that a person has just made, which the next page names and offers to undo."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import Request

from sonoforge.schemas.names import name_key
from sonoforge.schemas.reviews import Remark
from sonoforge.schemas.tables import CandidateEntry
from sonoforge.tasks.review.intake import id_of
from sonoforge.web.app_state import AppState
from sonoforge.web.rendering import remembered


@dataclass(frozen=True)
class LatestStep:
    remark: Remark
    """The decision or mark. For an undo, the one that it took back."""
    is_undo: bool
    question: CandidateEntry

    @property
    def remark_id(self) -> str:
        return id_of(self.remark)


def latest_step(
    request: Request, app_state: AppState, lines: Sequence[Remark], done: str
) -> LatestStep | None:
    """None unless `done` names this person's last line, since Back also brings up older addresses."""
    if not done:
        return None
    name = name_key(remembered(request))
    last = next((each for each in reversed(lines) if name_key(each.reviewer) == name), None)
    if last is None or id_of(last) != done or any(each.undoes == done for each in lines):
        return None
    remark = next((each for each in lines if id_of(each) == last.undoes), None) if last.undoes else last
    question = app_state.snapshot.candidate(last.question_id)
    return (
        LatestStep(remark, bool(last.undoes), app_state.verdicts.now(question))
        if remark and question
        else None
    )
