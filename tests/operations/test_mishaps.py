import random
import shutil
import signal
import subprocess
import threading
from collections import Counter

import duckdb
import psutil
import pytest

from sonoforge import api
from sonoforge.warehouse.project import Project
from tests.operations.lab import add_lesson, count, questions
from tests.operations.mishaps import COMMAND, check_resumes, doomed_build, on_shared_server
from tests.projects import configure
from tests.scripted_model import HONEST, Finish, Http, with_faults
from tests.video.makers import H264, run_ffmpeg

_LOTS = random.Random(0)
MOMENTS = [
    ("working", _LOTS.randint(1, 60)),
    ("working", _LOTS.randint(100, 150)),
    ("publishing", _LOTS.randint(1, 15)),
]


@pytest.mark.slow
@pytest.mark.parametrize(("phase", "number"), MOMENTS)
def test_a_killed_build_resumes_to_the_same_questions(built, fresh, model, phase, number):
    assert doomed_build(fresh, "kill", phase, number).returncode == -signal.SIGKILL
    check_resumes(fresh, model, built)


@pytest.mark.slow
@pytest.mark.parametrize(("phase", "number"), MOMENTS[1:])
def test_a_full_disk_is_named_and_loses_nothing(built, fresh, model, phase, number):
    stopped = doomed_build(fresh, "full", phase, number)
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (1, False)
    assert "No space left" in stopped.stderr
    check_resumes(fresh, model, built)


@pytest.mark.slow
def test_builds_reach_the_same_questions_when_three_replies_in_ten_fail(lab, built, model):
    for folder in ("store/calls", "store/builds", "releases"):
        shutil.rmtree(lab / folder)
    configure(lab, calls={"timeout_s": 1, "attempts": 1}, guards={"max_loss": 1})
    dealt = Counter()
    model.script = with_faults(HONEST, 0.3, seed=4, late_s=1.5, dealt=dealt)
    results = [api.build(lab)]
    configure(lab, calls={"attempts": 2})
    while results[-1].incomplete or results[-1].unanswered_calls:
        assert len(results) < 12
        results.append(api.build(lab))
    assert len(results) > 1
    assert len(dealt) == 6
    assert questions(lab) == questions(built)


@pytest.mark.slow
def test_a_model_fault_leaves_questions_pending_and_the_next_build_finishes_them(lab, model):
    add_lesson(lab, "extra")
    model.script["read"] = lambda call: Http(500)
    first = api.build(lab)
    assert (first.funnel.pending, first.funnel.rejected.get("model_fault")) == (2, None)
    model.script = dict(HONEST)
    second = api.build(lab)
    assert (second.funnel.pending, second.funnel.kept) == (0, first.funnel.kept + 2)


@pytest.mark.slow
def test_a_passing_fault_takes_no_question_out_of_the_next_release(lab, model):
    configure(lab, models={"events": model.settings("other")}, guards={"max_loss": 0.9})
    model.script["events"] = lambda call: Http(500) if "press" in call.text else HONEST["events"](call)
    with pytest.raises(api.SonoforgeError, match="only through a fault that may pass"):
        api.build(lab)
    model.script = dict(HONEST)
    assert api.build(lab).latest_release == "v1"


@pytest.mark.slow
def test_old_subtitles_are_not_laid_over_a_trimmed_video(lab, videos):
    run_ffmpeg("-ss", 3, "-i", videos / "probe.mp4", *H264, lab / "videos/probe.mp4")
    (failed,) = api.build(lab, until="fetch").failed_sources
    assert (failed.reason, "lasted 9.0 s and now lasts 6.0 s" in failed.detail) == ("bad_range", True)
    assert api.build(lab, until="fetch", retry_failed=True).failed_sources == ()
    assert api.build(lab, until="fetch").failed_sources == ()


@pytest.mark.slow
def test_a_notebook_that_holds_the_warehouse_can_call_the_api(lab):
    with duckdb.connect(lab / "warehouse.duckdb", read_only=True):
        add_lesson(lab, "extra")
        assert [api.build(lab).release for _ in range(2)] == ["v2", None]
        assert count(lab, "releases") == 2
    assert not list(lab.glob(".partial*"))


def test_a_second_build_is_refused(lab, cli):
    with Project.open(lab).writing():
        outcome = cli("-C", lab, "build")
    assert (outcome.status, "Another build is running" in outcome.err) == (1, True)
    assert cli("-C", lab, "build").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("read_only", [True, False])
def test_a_build_works_while_a_notebook_holds_the_warehouse(lab, read_only):
    before = count(lab, "questions")
    code = (
        "import duckdb, sys; notebook = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'True');"
        "print('open', flush=True); input(); print(len(notebook.table('questions')))"
    )
    command = [COMMAND[0], "-c", code, lab / "warehouse.duckdb", str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as notebook:
        notebook.stdout.readline()
        add_lesson(lab, "extra")
        assert api.build(lab).release == "v2"
        assert notebook.communicate("\n")[0] == f"{before}\n"
    with duckdb.connect(lab / "warehouse.duckdb", read_only=True) as again:
        assert again.sql("SELECT max(release) FROM questions").fetchall() == [("v2",)]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_build_leaves_no_process_and_no_lock(lab, model, ending):
    add_lesson(lab, "extra")
    asked = threading.Event()
    model.script["events"] = lambda call: asked.set() or Finish("", after_s=100)
    # Without an address, the build starts a Prefect server of its own.
    environment = on_shared_server() | {"PREFECT_API_URL": ""}
    # Tests that were started in the background hand down an ignored SIGINT.
    as_in_a_terminal = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    command = [*COMMAND[:-1], as_in_a_terminal + COMMAND[-1], "-C", lab, "build"]
    with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as build:
        assert asked.wait(200)
        children = build.children(recursive=True)
        build.send_signal(ending)
        assert "Traceback" not in build.communicate(timeout=60)[1]
    left = psutil.wait_procs(children, timeout=20)[1]
    assert children
    assert [each.cmdline() for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
    model.script = dict(HONEST)
    assert api.build(lab).release == "v2"
