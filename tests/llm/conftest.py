import socket
from types import SimpleNamespace

import pytest

from sonoforge.tasks.core.cancellation import Cancellation
from sonoforge.tasks.models.calls import rate_limit


@pytest.fixture
def clock(monkeypatch):
    """Sleeping moves `clock.now` on, and takes no time."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def sleep(cancellation, seconds):
        clock.now += seconds
        cancellation.check()

    monkeypatch.setattr(Cancellation, "sleep", sleep)
    monkeypatch.setattr(rate_limit, "time", clock)
    return clock


@pytest.fixture
def _only_the_scripted_server(model, monkeypatch):
    """Refuses any other address before it is looked up, and fails the test."""
    others, look_up = [], socket.getaddrinfo

    def guarded(host, port, *arguments, **options):
        if f"http://{host}:{port}" != model.address:
            others.append((host, port))
            raise ConnectionRefusedError
        return look_up(host, port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not others


@pytest.fixture
def kit_for(make_kit, model, monkeypatch, clock, _only_the_scripted_server):
    """Gives a toolkit whose judge is the named model, played in its provider's protocol."""
    monkeypatch.setenv("LAB_KEY", "the key of the lab")

    def make(name, **settings):
        judge = {"name": name, "api_base": model.address, "api_key_env": "LAB_KEY", **settings}
        return make_kit(models={"judge": judge}, calls={"attempts": 5, "backoff_s": 1})

    return make
