"""A spoken lesson through a project as `init` leaves it: Whisper, the default local model, OCR and ffmpeg.

No setting is changed and nobody reviews. The checks leave the wording to the model, since its choice of words
differs between processors.
"""

import pytest

from sonoforge import api
from sonoforge.samples.script import NECK_VESSELS, Timeline
from sonoforge.schemas.settings import DEFAULT_LOCAL_MODEL
from tests.projects import list_source

pytestmark = [pytest.mark.real_models, pytest.mark.own_media]
_, *_SCANS = Timeline.model_validate_json(NECK_VESSELS.timeline_path.read_bytes()).scenes
# Each further step would cost a minute.
SCENES = dict(zip(("slide", "compress"), _SCANS, strict=False))
WORDS = {"slide": ("slid", "artery"), "compress": ("press", "vein")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("real") / "project"
    api.init(root)
    list_source(root, NECK_VESSELS.path, category=NECK_VESSELS.category, end=SCENES["compress"].end_s)
    return root, api.build(root)


def shown(row):
    """The step whose scene holds the row's span."""
    [step] = [
        step
        for step, scene in SCENES.items()
        if scene.start_s - 0.1 <= row["start_s"] < row["end_s"] <= scene.end_s + 0.1
    ]
    return step


def told(text):
    """The steps whose action and aim the text names."""
    return [step for step, words in WORDS.items() if all(word in text.lower() for word in words)]


def test_a_spoken_lesson_becomes_a_set_whose_keys_are_true_of_their_clips(built):
    root, result = built
    assert (result.release, result.failed_sources, result.incomplete) == ("v1", (), False)
    assert api.verify(root).ok

    events = api.sql(root, "FROM events ORDER BY start_s")
    assert [event["manoeuvre"] for event in events] == list(map(shown, events)) == list(SCENES)
    for event, (step, scene) in zip(events, SCENES.items(), strict=True):
        assert told(event["quote"]) == told(f"{event['action']} {event['interpretation']}") == [step]
        spoken = (scene.speech.start_s, scene.speech.end_s)
        assert (event["start_s"], event["end_s"]) == pytest.approx(spoken, abs=0.7)

    questions = api.sql(root, "FROM questions ORDER BY start_s")
    for question in questions:
        assert told(question["answer"]) == [shown(question)]
        assert (root / "releases/v1" / question["file_name"]).stat().st_size > 0
    in_set = [question for question in questions if question["set_id"]]
    assert list(map(shown, in_set)) == list(SCENES)
    assert len({(each["set_id"], each["question"], *each["options"]) for each in in_set}) == 1
    assert [told(each["options"][each["answer_index"]]) for each in in_set] == [[step] for step in SCENES]

    [wrong_keys] = [each for each in result.screening.checkers if each.fault == "wrong key"]
    assert wrong_keys.caught == wrong_keys.planted >= len(SCENES)

    calls = api.sql(root, "SELECT DISTINCT role, model FROM model_calls WHERE completion_tokens > 0")
    roles = ("events", "writer", "blind", "judge")
    assert {each["role"]: each["model"] for each in calls} == dict.fromkeys(roles, DEFAULT_LOCAL_MODEL)
    assert "small demo model" in (root / "releases/v1/README.md").read_text()

    live = {
        check.name: check.status for check in api.doctor(root, live=True).checks if "call as" in check.name
    }
    assert live == {f"call as {role}": "ok" for role in roles}
