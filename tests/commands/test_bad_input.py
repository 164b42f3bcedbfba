import os
import subprocess
import sys

import numpy as np
import pytest

from sonoforge import api
from tests.projects import configure, list_lesson, list_source
from tests.scripted_model import Http
from tests.sources.file_server import FileServer
from tests.speech import recordings
from tests.video.makers import run_ffmpeg


@pytest.mark.slow
def test_each_bad_source_is_recorded_with_its_reason_while_the_rest_goes_on(project, lessons, tmp_path, cli):
    configure(project, speech={"model": "tiny"})
    list_lesson(project, lessons[1])
    (tmp_path / "corrupt.mp4").write_bytes(lessons[0].read_bytes()[:900])
    sound = recordings.save(tmp_path / "sound.wav", np.zeros(9 * recordings.RATE))
    run_ffmpeg("-i", lessons[0], "-i", sound, "-t", 4, tmp_path / "silent.mp4")
    for name in ("missing.mp4", "corrupt.mp4", "silent.mp4"):
        list_source(project, tmp_path / name)
    list_source(project, lessons[0])
    list_source(project, sound, lessons[1].with_suffix(".vtt"))
    with FileServer(tmp_path) as server:
        list_source(project, server.url("removed.mp4"))
        outcome = cli("-C", project, "build", "--json")

    assert (outcome.status, outcome.json["release"]) == (3, "v1")
    assert "Traceback" not in outcome.err
    sources = api.sql(project, "SELECT parse_filename(uri) AS name, status, reason FROM sources")
    assert {row["name"]: (row["status"], row["reason"]) for row in sources} == {
        "probe.mp4": ("ok", None),
        "missing.mp4": ("failed", "missing"),
        "corrupt.mp4": ("failed", "corrupt"),
        "silent.mp4": ("failed", "no_speech"),
        "settings.mp4": ("failed", "no_audio"),
        "sound.wav": ("empty", "no_video"),
        "removed.mp4": ("failed", "removed"),
    }
    assert len(outcome.json["failed_sources"]) == 5


def test_a_rejected_key_is_sent_once_and_stops_the_build(project, lessons, model, cli):
    for lesson in lessons:
        list_lesson(project, lesson)
    model.script["mend"] = lambda call: Http(401, "Incorrect API key provided")
    outcome = cli("-C", project, "build")
    assert (outcome.status, len(model.calls)) == (1, 1)
    assert "Check the API key" in outcome.err
    assert "Traceback" not in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build"], "sources.csv lists nothing"),
        (["build", "--until", "transcibe"], 'Did you mean "transcribe"?'),
        (["add", "nowhere.mp4"], "nowhere.mp4"),
        (["add", "x.mp4", "--category", "vasculr"], 'Did you mean "vascular"?'),
        (["category", "add", "My Category"], '"my-category"'),
        (["category", "add", "vascular"], "vascular"),
        (["init", "."], "already"),
        (["why", "abc"], "no questions yet"),
        (["rejected", "--reason", "blind_solveable"], 'Did you mean "blind_solvable"?'),
        (["repair", "v1"], "no release yet"),
        (["import", "rexsonovqa", "."], "not the ReXSonoVQA folder"),
    ],
)
def test_bad_arguments_name_their_cause(project, cli, arguments, message):
    outcome = cli("-C", project, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_wrong_setting_names_its_file_key_and_fix(project, cli):
    with (project / "sonoforge.yaml").open("a") as file:
        file.write("wrokers: 2\n")
    outcome = cli("-C", project, "build")
    assert outcome.status == 2
    assert all(part in outcome.err for part in ("sonoforge.yaml", "wrokers", '"workers"'))


def test_a_folder_that_is_no_project_says_how_to_make_one(tmp_path, cli):
    outcome = cli("-C", tmp_path, "releases")
    assert (outcome.status, "sonoforge init" in outcome.err) == (2, True)


def test_doctor_survives_a_malformed_address(project):
    (project / "sources.csv").write_text("uri,category\nhttps://[video/a.mp4,abdominal\n")
    assert api.doctor(project).project == str(project)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, file names are always Unicode")
def test_a_name_that_the_locale_cannot_spell_gets_the_fix(project):
    list_source(project, "leçon.mp4")
    command = [sys.executable, "-c", "from sonoforge.cli.main import main; main()", "-C", project, "doctor"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    done = subprocess.run(command, env=ascii_only, capture_output=True, text=True, check=False)
    assert (done.returncode, "PYTHONUTF8=1" in done.stderr) == (2, True)
