import pytest

from tests.projects import make_lesson
from tests.reviewing.worlds import STEPS


@pytest.fixture(scope="package")
def video(tmp_path_factory):
    return make_lesson(tmp_path_factory.mktemp("lesson") / "lesson.mp4", STEPS, seed=3)
