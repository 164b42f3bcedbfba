import pytest

from sonoforge.schemas.questions import Format
from sonoforge.tasks.screening.vetting import reject_duplicates
from tests.projects import candidate

GAIN = "Increase the gain to brighten the image"


@pytest.mark.parametrize(
    ("answer", "where", "kind", "is_duplicate"),
    [
        (GAIN, {"video": "other"}, "action_goal", False),
        (GAIN, {"at": 3}, "action_goal", False),
        (GAIN, {"form": Format.FREE}, "action_goal", False),
        ("Raise the gain to make the image brighter", {"at": 2}, "action_goal", True),
        ("Freeze the picture to record it", {"at": 2}, "action_goal", False),
        ("Freeze the picture to record it", {"at": 0.2}, "artifact_resolution", True),
        ("Survey the organ, then freeze", {"at": 0.2}, "procedure_planning", False),
    ],
)
def test_a_duplicate_asks_the_same_of_the_same_footage(kit, answer, where, kind, is_duplicate):
    first, second = candidate(kit, GAIN), candidate(kit, answer, **where)
    second.question_type = kind
    reject_duplicates(kit, [first, second], published={first.question_id})
    assert (first.is_open, second.is_open) == (True, not is_duplicate)
    assert (first.question_id in second.decisions[-1].detail) is is_duplicate


@pytest.mark.parametrize("stays", [0, 1])
@pytest.mark.parametrize("is_published", [True, False])
def test_of_two_duplicates_the_published_one_stays_or_else_the_one_in_a_set(kit, stays, is_published):
    questions = [candidate(kit, GAIN, at=at) for at in (0, 1)]
    questions[1 - stays if is_published else stays].written_set = "set"
    reject_duplicates(kit, questions, published={questions[stays].question_id} if is_published else ())
    assert [question.is_open for question in questions] == [stays == 0, stays == 1]
