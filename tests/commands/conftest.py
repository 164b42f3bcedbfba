import shutil

import pytest

from sonoforge import api
from tests.projects import configure, list_lesson, new_project
from tests.scripted_model import ScriptedModel, choice, pick

NO_OCR = {"enabled": False}


@pytest.fixture(scope="package")
def built(tmp_path_factory, lessons):
    """Both lessons, built once. Sets are of four, so that the second lesson goes through the blind loop.

    The blind solver guesses the pressing, until its wrong options are rewritten.
    """
    with ScriptedModel() as model:
        model.script["blind_vote"] = lambda call: (
            pick(call, "Press down") if "Use M-mode" in call.text else choice("A")
        )
        folder = tmp_path_factory.mktemp("built") / "project"
        new_project(folder, model, masks=NO_OCR, screening={"set_sizes": [4]})
        for lesson in lessons:
            list_lesson(folder, lesson)
        result = api.build(folder)
        # Copies of the project go on to ask the same model.
        yield folder, result, tuple(model.calls)


@pytest.fixture
def copy(built, tmp_path):
    """The built project in another place, to change at will."""
    return shutil.copytree(built[0], tmp_path / "moved")


@pytest.fixture
def project(project):
    configure(project, masks=NO_OCR)
    return project
