import base64
import json
import random
import subprocess
import traceback
from datetime import date

import av
import pytest
from imageio_ffmpeg import get_ffmpeg_exe

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import PassingSourceError, SourceError
from sonoforge.tasks.video.sources import ytdlp
from sonoforge.tasks.video.sources.download import download
from tests.sources.file_server import FileServer

DATA = random.Random(0).randbytes(1_500_000)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/a.mp4").write_bytes(DATA)
    with FileServer(tmp_path / "site") as server:
        yield server


@pytest.fixture
def fetch(tmp_path):
    def fetch(url, progress=lambda done, total: None, **settings):
        return download(url, tmp_path / "100% scratch", DownloadSettings(**settings), progress)

    return fetch


def failure(fetch, url, **settings):
    with pytest.raises(SourceError) as caught:
        fetch(url, **settings)
    return caught.value


def kind(error):
    return error.reason, isinstance(error, PassingSourceError)


def page(server, **facts):
    video = {"@context": "https://schema.org", "@type": "VideoObject", "contentUrl": server.url("a.mp4")}
    script = f'<script type="application/ld+json">{json.dumps(video | facts)}</script>'
    (server.folder / "page.html").write_text(f"<html><head>{script}</head></html>")
    return server.url("page.html")


def test_a_file_arrives_in_silence_with_its_credentials_sent(server, fetch, capfd):
    seen = []
    url = server.url("a.mp4").replace("//", "//me:hush@") + "?token=hush"
    path, origin = fetch(url, lambda *step: seen.append(step))
    assert path.read_bytes() == DATA
    assert origin.title == "a"
    assert seen[-1] == (len(DATA), len(DATA))
    assert server.requests[-1].target == "/a.mp4?token=hush"
    assert server.requests[-1].headers["Authorization"] == f"Basic {base64.b64encode(b'me:hush').decode()}"
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_a_page_gives_the_origin_but_not_the_file_name(server, fetch):
    path, origin = fetch(page(server, name="../Lungs: 1", uploadDate="2024-03-05", author="Dr Echo"))
    assert (path.parent.name, path.name) == ("100% scratch", "media.mp4")
    assert (origin.title, origin.uploader, origin.upload_date) == ("../Lungs: 1", "Dr Echo", date(2024, 3, 5))


def test_h264_within_the_height_is_joined_to_its_sound_with_nothing_on_path(server, fetch, monkeypatch):
    arguments = (
        "-v error -f lavfi -i testsrc=s=256x144:r=5:d=1 -f lavfi -i sine=d=1 -map 0 -map 0 -map 0 -map 1 "
        "-pix_fmt yuv420p -c:v libx264 -c:v:1 libvpx-vp9 -s:v:2 512x288 -c:a aac "
        "-dash_segment_type mp4 all.mpd"
    )
    subprocess.run([get_ffmpeg_exe(), *arguments.split()], cwd=server.folder, check=True)
    monkeypatch.setenv("PATH", "")
    path, _ = fetch(server.url("all.mpd"), max_height=144)
    with av.open(path) as container:
        assert [stream.codec_context.name for stream in container.streams] == ["h264", "aac"]
        assert container.streams.video[0].height == 144


def test_yt_dlp_finds_a_supported_javascript_runtime_with_nothing_on_path(server, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with ytdlp.client(server.url("a.mp4"), DownloadSettings()) as ydl:
        assert ydl._js_runtimes["deno"].info.supported
        ytdlp.check_javascript(ydl)


@pytest.mark.parametrize(
    ("script", "lack"), [("echo deno 1.0.0", "1.0.0 is too old"), (None, "does not run")]
)
def test_an_unfit_javascript_runtime_is_named_with_its_fix(server, tmp_path, monkeypatch, script, lack):
    if script:
        (tmp_path / "deno").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "deno").chmod(0o755)
    monkeypatch.setattr(ytdlp, "find_deno_bin", lambda: str(tmp_path / "deno"))
    monkeypatch.setattr(ytdlp, "is_youtube", lambda url: True)
    with pytest.raises(PassingSourceError, match=f"{lack}.*pip install"):
        download(server.url("a.mp4"), tmp_path / "scratch", DownloadSettings(), print)
    assert not server.requests


def test_a_broken_transfer_is_resumed(server, fetch):
    server.break_at = 600_000
    assert kind(failure(fetch, server.url("a.mp4"))) == ("unreachable", True)
    server.break_at = None
    assert fetch(server.url("a.mp4"))[0].read_bytes() == DATA
    assert int(server.requests[-1].headers["Range"].removeprefix("bytes=").rstrip("-")) > 0


def test_a_transfer_starts_over_if_the_video_changed_meanwhile(server, fetch):
    server.break_at = 600_000
    failure(fetch, server.url("a.mp4"))
    server.break_at = None
    (server.folder / "a.mp4").write_bytes(DATA[::-1])
    assert fetch(server.url("a.mp4"))[0].read_bytes() == DATA[::-1]


def test_a_missing_fragment_is_never_skipped(server, fetch):
    parts = "#EXTINF:1,\na.mp4\n#EXTINF:1,\nb.mp4\n"
    (server.folder / "all.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{parts}#EXT-X-ENDLIST\n")
    assert kind(failure(fetch, server.url("all.m3u8"))) == ("unreachable", True)


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (401, ("private", False)),
        (403, ("blocked", False)),
        (404, ("removed", False)),
        (429, ("unreachable", True)),
        (503, ("unreachable", True)),
    ],
)
def test_statuses_are_told_apart_and_give_no_secret_away(server, fetch, status, expected):
    server.statuses["a.mp4"] = status
    error = failure(fetch, server.url("a.mp4").replace("//", "//me:hush@") + "?sig=hush")
    assert kind(error) == expected
    assert str(error).startswith(
        f"{server.url('a.mp4')} could not be fetched: the server answered HTTP {status}"
    )
    assert "hush" not in "".join(traceback.format_exception(error))


def test_a_server_that_stalls_or_has_gone(tmp_path, fetch, monkeypatch):
    monkeypatch.setattr(ytdlp, "TIMEOUT_S", 0.2)
    with FileServer(tmp_path) as server:
        server.stalls = True
        stalled = failure(fetch, server.url("a.mp4"))
    gone = failure(fetch, server.url("a.mp4"))
    assert kind(stalled) == kind(gone) == ("unreachable", True)
    assert "in time" in str(stalled)
    assert "refused" in str(gone)


@pytest.mark.parametrize("body", ["<p>Nothing</p>", '<video src="a.mp4"></video><video src="b.mp4"></video>'])
def test_a_page_without_exactly_one_video(server, fetch, body):
    (server.folder / "private.html").write_text(f"<html><body>{body}</body></html>")
    assert kind(failure(fetch, server.url("private.html"))) == ("unsupported", False)


@pytest.mark.parametrize("announced", [True, False])
def test_the_size_limit_leaves_nothing_behind(server, fetch, tmp_path, announced):
    server.announces_size = announced
    error = failure(fetch, server.url("a.mp4"), max_megabytes=1)
    assert kind(error) == ("too_large", False)
    assert not list((tmp_path / "100% scratch").iterdir())


def test_the_length_limit_applies_before_the_transfer(server, fetch, tmp_path):
    error = failure(fetch, page(server, name="Long", duration="PT11M"), max_minutes=10)
    assert error.reason == "too_large"
    assert "max_minutes" in str(error)
    assert not list((tmp_path / "100% scratch").iterdir())


@pytest.mark.parametrize("status", [403, 401, 404])
def test_no_refusal_in_mid_download_is_final(server, fetch, status):
    server.break_at = 600_000
    server.refuses = lambda request: "Range" in request.headers and status
    assert isinstance(failure(fetch, server.url("a.mp4") + "?sig=hush"), PassingSourceError)


def test_after_a_403_in_mid_download_the_transfer_goes_on_where_it_was(server, fetch, clock):
    def refuse_once(request):
        if "Range" in request.headers and server.break_at:
            server.break_at = None
            return 403
        return None

    server.break_at, server.refuses = 600_000, refuse_once
    assert fetch(server.url("a.mp4"))[0].read_bytes() == DATA
    assert clock.sleeps == [5]
    assert server.requests[-1].headers["Range"] != "bytes=0-"


@pytest.mark.parametrize(("status", "sleeps", "is_asked"), [(403, [5, 15, 30], True), (429, [], False)])
def test_a_refused_fragment_pauses_the_site(server, fetch, clock, status, sleeps, is_asked):
    parts = "#EXTINF:1,\nb.ts\n"
    (server.folder / "all.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{parts}#EXT-X-ENDLIST\n")
    server.statuses["b.ts"] = status
    assert isinstance(failure(fetch, server.url("all.m3u8")), PassingSourceError)
    failure(fetch, server.url("other.mp4"))
    assert (clock.sleeps, server.requests[-1].target == "/other.mp4") == (sleeps, is_asked)
