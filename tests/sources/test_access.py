import logging
import sqlite3
from contextlib import closing

import pytest
from yt_dlp.extractor.generic import GenericIE
from yt_dlp.utils import ExtractorError

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import PassingSourceError, SourceError
from sonoforge.tasks.video.sources import pacing
from sonoforge.tasks.video.sources.cookies import read_cookies
from sonoforge.tasks.video.sources.download import look_up
from sonoforge.warehouse.project import Project
from tests.projects import configure
from tests.sources.test_refresh import look, outcomes, state
from tests.video import makers

SECRET = "made-up-session-value"
LINE = f"127.0.0.1\tFALSE\t/\tFALSE\t4102444800\tsession\t{SECRET}"
FILE = f"# Netscape HTTP Cookie File\n\n#HttpOnly_{LINE}\n"


@pytest.fixture
def members_only(project, site):
    makers.write_video(site.folder / "a.mp4", makers.numbered(10))
    site.needs_cookie = f"session={SECRET}"
    api.add(project, site.url("a.mp4") + "?sig=made-up-signature")


def test_cookies_open_a_private_video_and_are_kept_nowhere(project, members_only, tmp_path, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    assert outcomes(project) == ["private"]
    before = state(project)
    (tmp_path / "my-login.txt").write_text(FILE)
    configure(project, downloads={"cookies": "../my-login.txt"})
    assert state(project) != before
    assert outcomes(project) == [1]
    assert not look(project).notes

    assert (tmp_path / "my-login.txt").read_text() == FILE
    assert "my-login" not in Project.open(project).settings.model_dump_json()
    kept = b"".join(path.read_bytes() for path in (project / "store").rglob("*") if path.is_file())
    assert b"made-up" not in kept
    assert "a.mp4" in caplog.text
    assert "made-up" not in caplog.text + "".join(capfd.readouterr())


def test_cookies_from_a_browser_profile_by_environment(project, members_only, tmp_path, monkeypatch):
    (tmp_path / "profile").mkdir()
    with closing(sqlite3.connect(tmp_path / "profile/cookies.sqlite")) as database, database:
        database.execute("CREATE TABLE moz_cookies (host, name, value, path, expiry, isSecure)")
        database.execute(
            "INSERT INTO moz_cookies VALUES ('127.0.0.1', 'session', ?, '/', 4102444800, 0)", [SECRET]
        )
    configure(project, downloads={"cookies": "absent.txt"})
    monkeypatch.setenv("SONOFORGE_COOKIES_FROM_BROWSER", f"Firefox:{tmp_path / 'profile'}")
    assert outcomes(project) == [1]


def test_a_cookie_that_a_site_quotes_back_is_hidden(site, tmp_path, monkeypatch):
    def refuse(*_):
        raise ExtractorError(f"Session {SECRET} has ended, log in again", expected=True)

    monkeypatch.setattr(GenericIE, "_real_extract", refuse)
    (tmp_path / "c.txt").write_text(FILE)
    with pytest.raises(SourceError, match=r"Session \*\*\* has ended"):
        look_up(site.url("a.mp4"), DownloadSettings(cookies=str(tmp_path / "c.txt")))


@pytest.mark.parametrize(
    "data",
    [LINE.encode(), FILE.replace("\n", "\r\n").encode(), FILE.expandtabs().encode("utf-8-sig")],
)
def test_a_cookie_file_as_editors_save_it(tmp_path, data):
    (tmp_path / "c.txt").write_bytes(data)
    [cookie] = read_cookies(DownloadSettings(cookies=str(tmp_path / "c.txt")))
    assert (cookie.domain, cookie.name, cookie.value) == ("127.0.0.1", "session", SECRET)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "is not there"), ("", "no cookies"), (f'[{{"value": "{SECRET}"}}]', "line 1 is not a cookie")],
)
def test_a_bad_cookie_file_is_refused_without_quoting_it(tmp_path, capfd, text, message):
    if text is not None:
        (tmp_path / "c.txt").write_text(text)
    with pytest.raises(InputError, match=message) as caught:
        read_cookies(DownloadSettings(cookies=str(tmp_path / "c.txt")))
    assert SECRET not in str(caught.value) + "".join(capfd.readouterr())


def test_a_browser_that_is_unknown_or_has_no_such_profile(tmp_path):
    with pytest.raises(InputError, match='Did you mean "firefox"'):
        read_cookies(DownloadSettings(cookies_from_browser="firefx"))
    with pytest.raises(InputError, match="cannot be read"):
        read_cookies(DownloadSettings(cookies_from_browser=f"firefox:{tmp_path}"))


def test_each_site_s_videos_take_turns(monkeypatch):
    waits = []
    monkeypatch.setattr(
        pacing, "time", type("Clock", (), {"monotonic": lambda: 100.0, "sleep": waits.append})
    )
    for url in ("https://a.test/1", "https://b.test/1", "https://a.test/2", "https://A.test:443/3"):
        pacing.wait_turn(url, DownloadSettings())
    assert waits == [2, 4]


@pytest.mark.parametrize("retry_after", ["120", "Fri, 01 Jan 2100 00:00:00 GMT", None, "soon"])
def test_a_429_stops_requests_to_the_site_for_a_while(site, clock, retry_after):
    site.statuses["a.mp4"], site.retry_after = 429, retry_after
    for name, message in (("a.mp4", "HTTP 429"), ("b.mp4", "asked for fewer requests")):
        with pytest.raises(PassingSourceError, match=message):
            look_up(site.url(name), DownloadSettings())
    assert len(site.requests) == 1
    clock.advance(hours=6)
    (site.folder / "b.mp4").write_bytes(b"video")
    assert look_up(site.url("b.mp4"), DownloadSettings())[1].title == "b"


def test_a_short_wait_that_a_site_asks_for_is_sat_out(site, clock):
    (site.folder / "a.mp4").write_bytes(b"video")
    site.refuses, site.retry_after = lambda _: len(site.requests) == 1 and 503, "38"
    assert look_up(site.url("a.mp4"), DownloadSettings())[1].title == "a"
    assert clock.sleeps == [38]
