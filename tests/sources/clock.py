"""Stands in for the clocks of the code that talks to sites, so that no test waits."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from sonoforge.tasks.video.sources import pacing, remote


class Clock:
    def __init__(self, monkeypatch):
        self.now = datetime(2027, 3, 1, 2, tzinfo=UTC)
        self.sleeps = []
        monkeypatch.setattr(pacing, "_sites", defaultdict(pacing._Site))
        monkeypatch.setattr(pacing, "time", self)
        monkeypatch.setattr(remote, "_now", lambda: self.now)

    def monotonic(self):
        return self.now.timestamp()

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.advance(seconds=seconds)

    def advance(self, **span):
        self.now += timedelta(**span)
