import gc
import logging
import os
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.warehouse.project import Project
from tests import sharing
from tests.projects import PROBE_LESSON, SETTINGS_LESSON, command, configure, make_lesson, new_project
from tests.scripted_model import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the tests marked slow too")


def pytest_configure(config):
    """No test may reach a provider with the user's key, or write to the user's Prefect server.

    This comes before the test files are imported, since Prefect reads its settings when it is.
    """
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL")) or name == "PREFECT_API_URL":
            del os.environ[name]
    if not hasattr(config, "workerinput"):
        # xdist's workers inherit these.
        run = TemporaryDirectory(prefix="sonoforge-tests-", ignore_cleanup_errors=True)
        config.add_cleanup(run.cleanup)
        os.environ[sharing.FOLDER_VARIABLE] = run.name
        os.environ["PREFECT_HOME"] = str(Path(run.name, "prefect"))
        # Each core has a worker already, so a thread that spins takes it from another test.
        os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", OMP_WAIT_POLICY="passive")
    # Importing the libraries makes many objects and little garbage.
    gc.set_threshold(50_000)
    # With a secret of its own, each project would give other ids.
    os.environ["SONOFORGE_SECRET"] = "the secret of the tests"
    # Without this, the first flow starts a temporary server, which then serves the whole run.
    if running := os.environ.get("SONOFORGE_TEST_PREFECT_URL"):
        os.environ["PREFECT_API_URL"] = running
    import_module("sonoforge.flows")


@pytest.fixture(scope="session", autouse=True)
def _economies():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sonoforge.flows.runtime.temporary_server", sharing.prefect_server)
        # No test cuts the power.
        patch.setattr(os, "fsync", lambda descriptor: None)
        sharing.share_embeddings(patch)
        sharing.read_once(patch)
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook and no fixture, so that it also holds for fixtures that serve a whole module."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("own_media"):
            sharing.share_media_results(patch)
        if not item.get_closest_marker("prefect_records"):
            # Prefect runs every flow and task all the same. Its server is slow to record them.
            patch.setattr("prefect.events.utilities.should_emit_events", lambda: False)
            patch.setattr("prefect.logging.handlers.APILogHandler.emit", lambda handler, record: None)
        return (yield)


def pytest_itemcollected(item):
    if item.get_closest_marker("real_models") or "browser" in item.fixturenames:
        item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("runs with --slow")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and published data, which is not part of the repository."""
    folder = os.environ.get("SONOFORGE_SHARED")
    if not folder:
        pytest.skip("set SONOFORGE_SHARED to the folder of shared data")
    return Path(folder)


@pytest.fixture(autouse=True)
def _plain_logger():
    """Undoes what a command that ran in this process did to the log."""
    logger = logging.getLogger("sonoforge")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def project(tmp_path, model):
    """An empty project whose every role is played by the scripted model."""
    return new_project(tmp_path / "project", model)


@pytest.fixture
def make_kit(project):
    """Gives the toolkit of the project, with these sections of its settings changed."""
    with ExitStack() as stack:

        def make(**sections):
            configure(project, **sections)
            return stack.enter_context(open_toolkit(Project.open(project)))

        yield make


@pytest.fixture
def kit(make_kit):
    return make_kit()


@pytest.fixture
def small_kit(make_kit, model):
    """Its models are small ones, which get other prompts."""
    roles = ("events", "writer", "blind", "judge")
    return make_kit(models=dict.fromkeys(roles, model.settings("scripted-3b")))


@pytest.fixture(params=["kit", "small_kit"])
def any_kit(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli(capsys):
    return partial(command, capsys)


@pytest.fixture(scope="session")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    return (
        make_lesson(folder / "settings.mp4", SETTINGS_LESSON, seed=1),
        make_lesson(folder / "probe.mp4", PROBE_LESSON, seed=2),
    )
