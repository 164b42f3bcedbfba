import shutil

import pytest

from sonoforge import api
from tests.operations.lab import make_lessons, new_lab
from tests.projects import configure
from tests.scripted_model import HONEST, ScriptedModel


def with_singles(root):
    """What the one set of four leaves over goes through the blind loop."""
    configure(root, screening={"set_sizes": [4]})
    return root


@pytest.fixture(scope="package")
def _server():
    """One for all, since a reply is stored under its model's address."""
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(_server, request):
    if "lab" in request.fixturenames:
        request.getfixturevalue("built")
    _server.script = dict(HONEST)
    _server.calls.clear()
    return _server


@pytest.fixture(scope="package")
def videos(tmp_path_factory):
    return make_lessons(tmp_path_factory.mktemp("videos"))


@pytest.fixture(scope="package")
def built(tmp_path_factory, _server, videos):
    """Never changed: tests take `lab`."""
    _server.script = dict(HONEST)
    root = with_singles(new_lab(tmp_path_factory.mktemp("built") / "lab", _server, videos))
    assert api.build(root).release == "v1"
    return root


@pytest.fixture
def lab(built, model, tmp_path):
    """A copy of a project with one release."""
    return shutil.copytree(built, tmp_path / "lab")


@pytest.fixture
def fresh(model, videos, tmp_path):
    """The same project before its first build."""
    return with_singles(new_lab(tmp_path / "fresh", model, videos))
