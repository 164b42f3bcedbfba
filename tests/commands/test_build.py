import json

import av
import pyarrow.parquet as pq
import pytest

from sonoforge import api
from sonoforge.warehouse.files import checksum
from tests.projects import PROBE_LESSON, SCENE_S, SETTINGS_LESSON, configure, list_lesson, list_source
from tests.scripted_model import Http, choice
from tests.sources.file_server import FileServer

COLUMNS = """question_id revision split format question_type category question options answer_index answer
evidence set_id set_scope verified source_id source_uri start_s end_s roi masks file_name"""


def published(folder):
    return pq.read_table(folder / "releases/v1/data/test.parquet").to_pylist()


def test_a_release_has_both_formats_of_every_type_and_true_keys(built):
    folder, result, _ = built
    rows = published(folder)
    assert (result.release, result.funnel.kept) == ("v1", len(rows))
    assert set(COLUMNS.split()) <= set(rows[0])
    types = ("action_goal", "artifact_resolution", "procedure_planning")
    assert {(row["format"], row["question_type"]) for row in rows} == {
        (form, kind) for form in ("mcq", "free") for kind in types
    }
    for row in rows:
        assert row["answer"].split()[0].lower() in row["evidence"]
        assert row["format"] == "free" or row["options"][row["answer_index"]] == row["answer"]


def test_events_rest_on_their_narration_and_the_greeting_gives_none(built):
    events = api.sql(built[0], "SELECT quote, start_s, end_s FROM events")
    assert sorted(event["quote"] for event in events) == sorted(SETTINGS_LESSON + PROBE_LESSON)
    assert all(event["start_s"] // SCENE_S == event["end_s"] // SCENE_S > 0 for event in events)


def test_clips_are_muted_and_as_long_as_their_rows_say(built):
    for row in published(built[0]):
        with av.open(str(built[0] / "releases/v1" / row["file_name"])) as clip:
            assert not clip.streams.audio
            assert clip.duration / av.time_base == pytest.approx(row["end_s"] - row["start_s"], abs=0.11)


def test_the_manifest_covers_every_file_and_the_release_names_no_machine(built, lessons):
    release = built[0] / "releases/v1"
    manifest = json.loads((release / "manifest.json").read_text())
    files = {path.relative_to(release).as_posix(): checksum(path) for path in release.rglob("*.*")}
    assert manifest["files"] == {name: sha for name, sha in files.items() if name != "manifest.json"}
    card = (release / "README.md").read_text()
    assert "model-written" in card
    assert "openai/scripted" in card
    told = card + json.dumps(manifest) + str(published(built[0]))
    assert str(lessons[0].parent) not in told
    assert "127.0.0.1" not in told


def test_every_call_is_on_record(built):
    folder, result, calls = built
    (row,) = api.sql(folder, "SELECT count(*) AS calls, min(model) AS model FROM model_calls")
    assert row == {"calls": len(calls), "model": "scripted-2026"}
    assert result.model_calls == len(calls)
    lost = "SELECT call_id FROM decisions WHERE call_id NOT IN (SELECT call_id FROM model_calls)"
    assert api.sql(folder, lost) == []


def test_a_moved_project_builds_again_with_no_call_and_no_release(copy, cli):
    (copy / "warehouse.duckdb").unlink()
    outcome = cli("-C", copy, "build", "--json")
    assert (outcome.status, outcome.json["release"], outcome.json["model_calls"]) == (0, None, 0)
    assert [each["release"] for each in cli("-C", copy, "releases", "--json").json] == ["v1"]


def test_a_url_is_downloaded_and_until_leaves_tables_to_query(project, lessons, model, cli):
    with FileServer(lessons[1].parent) as server:
        list_source(project, server.url(lessons[1].name), lessons[1].with_suffix(".vtt"))
        outcome = cli("-C", project, "build", "--until", "transcribe", "--json")
    assert (outcome.status, outcome.json["release"], model.calls) == (0, None, [])
    (row,) = api.sql(project, "SELECT string_agg(text, ' ' ORDER BY start_s) AS said FROM words")
    assert row["said"] == " ".join(["Hello, and welcome.", *PROBE_LESSON])
    assert [row["is_scan"] for row in api.sql(project, "FROM scenes ORDER BY start_s")] == [False, True, True]


@pytest.mark.slow
def test_a_model_fault_leaves_questions_pending_and_the_next_build_ends_them(project, lessons, model, cli):
    list_lesson(project, lessons[1])
    honest, model.script["blind_answer"] = model.script["blind_answer"], lambda call: Http(500)
    first = cli("-C", project, "build", "--json")
    assert (first.status, first.json["funnel"]["pending"]) == (3, 3)
    model.script["blind_answer"] = honest
    second = cli("-C", project, "build", "--json").json
    # The three questions have two stems between them.
    assert (second["release"], second["funnel"]["pending"], second["model_calls"]) == ("v2", 0, 2)


@pytest.mark.slow
def test_a_vision_model_gets_frames_and_rejects_what_it_does_not_see(copy, built, model):
    def sees(call):
        pictures = [part for part in call.body["messages"][-1]["content"] if part["type"] == "image_url"]
        return choice("yes" if len(pictures) == 3 and "Zoom" not in call.text else "no")

    model.script["shown"] = sees
    model.prompt_tokens = 2000
    configure(copy, models={"vision": model.settings("gpt-4o")}, screening={"vision_frames": 3})
    api.build(copy)
    (unseen,) = api.rejected(copy, reason="not_shown")
    assert {question.answer for question in unseen.questions} == {"Zoom in to inspect a small detail"}
