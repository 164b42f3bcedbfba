import pytest

from tests.sources.clock import Clock
from tests.sources.file_server import FileServer


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture(autouse=True)
def _no_cookies(monkeypatch):
    for name in ("SONOFORGE_COOKIES", "SONOFORGE_COOKIES_FROM_BROWSER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    with FileServer(tmp_path / "site") as server:
        yield server
