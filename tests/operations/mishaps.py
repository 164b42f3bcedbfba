"""Builds that are cut short, and what must hold after them. For the tests here and for the benchmarks."""

import os
import subprocess
import sys
from pathlib import Path

from sonoforge import api
from tests.operations.lab import answered, questions, request_key

COMMAND = [sys.executable, "-P", "-c", "from sonoforge.cli.main import main; main()"]


def on_shared_server():
    """The environment of a process that uses this one's Prefect server."""
    from sonoforge.flows import runtime

    url = os.environ.get("PREFECT_API_URL") or runtime.temporary_server().api_url
    return os.environ | {"PREFECT_API_URL": url}


def doomed_build(root, fate, phase="working", number=0):
    script = Path(__file__).with_name("doomed.py")
    command = [sys.executable, "-P", script, root.resolve(), fate, phase, str(number)]
    return subprocess.run(command, env=on_shared_server(), capture_output=True, text=True, timeout=300)


def check_resumes(root, model, unbroken):
    """No partial release shows, and the next build pays for nothing twice and ends as the unbroken one."""
    for release in api.releases(root):
        assert api.verify(root, release.release).ok
    stored = answered(root)
    model.calls.clear()
    result = api.build(root)
    assert not stored & {request_key(call.body["messages"]) for call in model.calls}
    assert (result.latest_release, result.incomplete) == ("v1", False)
    assert questions(root) == questions(unbroken)
    assert api.verify(root).ok
    assert api.sql(root, "SELECT count(*) AS n FROM questions") == [{"n": len(questions(unbroken))}]
    return len(stored)
