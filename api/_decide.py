"""People's decisions on questions."""

from collections.abc import Sequence
from pathlib import Path

from sonoforge.schemas.reviews import Review
from sonoforge.schemas.turns import is_opening
from sonoforge.warehouse.project import Project


def decide(
    project: str | Path,
    question_id: str,
    action: str,
    *,
    reviewer: str,
    reason: str = "",
    question: str | None = None,
    answer: str | None = None,
    wrong: Sequence[str] = (),
) -> Review:
    """Stores `accept`, `reject`, `edit` or `undo` in reviews/. It takes effect in the next build.

    A rejection or a corrected answer of a video's question holds for its clip in both formats, and for the
    questions that later builds write on that clip.

    An edit gives a new question, answer or three wrong options; what it leaves out stays. For a fetal
    question it gives only an answer, which is a label of its task. A chest case cannot be edited, and a
    decision on any of its turns is stored for its opening question and holds for them all.
    """
    from sonoforge.tasks.review import deciding
    from sonoforge.warehouse.history import history

    opened = Project.open(project)
    found = history(opened, question_id, None)
    if (turn := found.candidate.turn) and not is_opening(turn):
        found = history(opened, turn.case_id, None)
    return deciding.decide(
        opened, found, action, reviewer, note=reason, question=question, answer=answer, wrong=wrong
    )
