import pytest

from tests.evaluation.conftest import provider  # noqa: F401
from tests.twins.making import turning, work_on
from tests.video import makers


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    return work_on(makers.write_video(tmp_path_factory.mktemp("twins") / "gain.mp4", turning()))
