"""`repair --redraft`: new questions from a release's event logs."""

from collections import Counter

import av
import numpy as np
import pytest

from sonoforge import api
from sonoforge.warehouse.releases import find_release
from tests.projects import SETTINGS_LESSON, configure, list_lesson, make_lesson
from tests.scripted_model import HONEST
from tests.video import makers

pytestmark = pytest.mark.slow


def card(root, release):
    return (root / "releases" / release / "README.md").read_text()


def two_pairs(call):
    """Two clips of two steps each. No build has cut the first."""
    clips = [
        {"first_step": 1, "last_step": 2, "answer": "Increase the gain, then increase the depth"},
        {"first_step": 3, "last_step": 4, "answer": "Reduce the gain, then zoom in"},
    ]
    return {"sets": [{"type": "procedure_planning", "clips": clips}], "singles": []}


def test_an_import_is_redrafted_into_sets_and_a_second_run_changes_nothing(project, model, shared, cli):
    api.import_rexsonovqa(project, shared / "rexsonovqa")
    events = api.sql(project, "FROM events ORDER BY ALL")

    def first_set(call):
        """Of three steps, with the first words of each as its answer."""
        reply = HONEST["draft"](call)
        clips = [*(clip for each in reply["sets"] for clip in each["clips"]), *reply["singles"]][:3]
        own = [
            {"answer": " ".join(clip["answer"].split()[:9])}
            | {name: clip[name] for name in ("first_step", "last_step")}
            for clip in clips
        ]
        return {"sets": [{"type": "action_goal", "clips": own}] if len(own) > 1 else [], "singles": []}

    model.script["draft"] = first_set
    result = api.repair(project, "v1", redraft=True, sets_only=True)

    assert (result.release, result.incomplete) == ("v2", False)
    assert result.funnel.kept == result.funnel.kept_in_sets >= 50
    assert {call.prompt for call in model.calls} <= {"draft", "group", "read"}
    assert api.sql(project, "FROM events ORDER BY ALL") == events
    rows = api.sql(project, "FROM questions WHERE release = 'v2'")
    assert set(Counter((row["set_id"], row["answer_index"]) for row in rows).values()) == {1}
    assert {(row["file_name"], row["split"]) for row in rows} == {(None, "test")}
    published = api.sql(project, "FROM questions WHERE release = 'v1'")
    crops = {row["source_id"]: row["roi"] for row in published}
    assert all(row["roi"] == crops[row["source_id"]] for row in rows if row["source_id"] in crops)
    on_record = api.sql(project, "SELECT unnest(event_ids) AS id FROM candidates WHERE release = 'v2'")
    assert {row["id"] for row in on_record} == {each["event_id"] for each in events}

    assert "model-written**, from the event logs of v1" in card(project, "v2")
    assert api.verify(project).ok
    history = api.why(project, rows[0]["question_id"])
    assert [each.origin for each in history.revisions] == ["draft", "set"]
    assert history.events[0].action.split()[0] in cli("-C", project, "why", rows[0]["question_id"]).out
    changes = api.diff(project, "v1", "v2")
    assert (len(changes.removed), len(changes.added)) == (len(published), len(rows))

    again = api.repair(project, "v1", redraft=True, sets_only=True)
    assert (again.release, again.model_calls) == (None, 0)


def test_new_clips_are_cut_and_their_text_is_hidden(project, model, tmp_path, cli):
    def labelled(seed, count):
        return [makers.lettered(frame, "JANE DOE", (10, 24))[0] for frame in makers.scan(seed, count)]

    list_lesson(project, make_lesson(tmp_path / "labelled.mp4", SETTINGS_LESSON, 1, labelled))
    api.build(project)
    old = {each.file_name for each in find_release(project, "v1").questions()}
    model.script["draft"] = two_pairs
    configure(project, masks={"enabled": True}, models={"writer": model.settings("another")})
    assert cli("-C", project, "repair", "v1", "--redraft").status == 0

    release = find_release(project, "v2")
    label = np.zeros(makers.SIZE[::-1], bool)
    label[40:240, 200:440] = makers.lettered(next(iter(makers.scan(1, 1))), "JANE DOE", (10, 24))[1]
    assert Counter(each.format for each in release.questions()) == {"mcq": 2, "free": 2}
    for question in release.questions():
        assert question.file_name not in old
        assert makers.covers(question.masks, label)
        with av.open(str(release.folder / question.file_name)) as clip:
            assert clip.duration / av.time_base == pytest.approx(question.end_s - question.start_s, abs=0.11)
    assert "is hidden under the rectangles" in card(project, "v2")
    assert api.verify(project).ok

    again = cli("-C", project, "repair", "v1", "--redraft", "--json").json
    assert (again["release"], again["model_calls"]) == (None, 0)
    assert api.repair(project, "v2").release == "v3"
    assert "model-written**, from the event logs of v1" in card(project, "v3")


def test_with_sets_only_the_rest_is_rejected_with_its_reason(copy):
    result = api.repair(copy, "v1", redraft=True, sets_only=True)
    assert (result.funnel.kept, result.funnel.kept_in_sets, result.funnel.pending) == (4, 4, 0)
    [unmatched] = api.rejected(copy)
    assert unmatched.reason == "no_set"
    told = {(each.format, "Free response joins no set" in each.detail) for each in unmatched.questions}
    assert told == {("mcq", False), ("free", True)}


@pytest.mark.parametrize(
    ("stand_in", "told"),
    [(None, "no longer lists it"), ("nothing", "cannot be read"), ("another video", "has changed")],
)
def test_a_video_that_is_gone_fails_before_the_writer_is_asked(
    copy, model, lessons, tmp_path, cli, stand_in, told
):
    (copy / "sources.csv").write_text("uri,category,start,end,licence,subtitles,language\n")
    list_lesson(copy, lessons[0])
    if stand_in:
        list_lesson(copy, tmp_path / lessons[1].name)
    if stand_in == "another video":
        make_lesson(tmp_path / lessons[1].name, SETTINGS_LESSON[:1], seed=7)
    configure(copy, models={"writer": model.settings("another")})
    outcome = cli("-C", copy, "repair", "v1", "--redraft", "--sets-only", "--json")

    [failed] = outcome.json["failed_sources"]
    assert (outcome.status, failed["uri"], failed["reason"]) == (3, "probe.mp4", "missing")
    assert told in failed["detail"]
    assert (len(model.asked("draft")), outcome.json["funnel"]["kept"]) == (1, 4)
    assert "| 0 (missing) |" in card(copy, "v2")
    assert api.verify(copy).ok
