"""Sites' refusals, in the words of yt-dlp's source and of its users' reports."""

import pytest
from yt_dlp.extractor.generic import GenericIE
from yt_dlp.extractor.youtube import YoutubeIE
from yt_dlp.utils import ExtractorError

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import PassingSourceError, SourceError
from sonoforge.tasks.video.sources import pacing, ytdlp
from sonoforge.tasks.video.sources.download import look_up
from sonoforge.tasks.video.sources.refusals import GoneError, explain

UNAVAILABLE = "Video unavailable"
NOT_AVAILABLE = "This content isn\u2019t available."


def meaning(error, url, clock):
    """The reason, what kind of refusal it is, and how the site is paused."""
    kind = "gone" if isinstance(error, GoneError) else "final"
    try:
        pacing.wait_turn(url, DownloadSettings())
        pause = "short" if clock.sleeps else None
    except PassingSourceError:
        pause = "long"
    return error.reason, "passing" if isinstance(error, PassingSourceError) else kind, pause


def refusal_of(url):
    with pytest.raises(SourceError) as caught:
        look_up(url, DownloadSettings())
    return caught.value


@pytest.mark.parametrize(
    ("reason", "subreason", "expected"),
    [
        (UNAVAILABLE, NOT_AVAILABLE, ("blocked", "passing", "short")),
        (
            UNAVAILABLE,
            "Playback on other websites has been disabled by the video owner",
            ("blocked", "passing", "short"),
        ),
        (UNAVAILABLE, "This content isn't available, try again later.", ("unreachable", "passing", "long")),
        ("Sign in to confirm you\u2019re not a bot", None, ("blocked", "passing", "long")),
        (UNAVAILABLE, None, ("unreachable", "passing", None)),
        (UNAVAILABLE, "This video has been removed by the uploader", ("removed", "gone", None)),
        ("Private video", "Sign in if you've been granted access to this video", ("private", "gone", None)),
        ("Sign in to confirm your age", None, ("private", "final", None)),
        (
            UNAVAILABLE,
            "The uploader has not made this video available in your country",
            ("blocked", "final", None),
        ),
    ],
)
def test_what_yt_dlp_makes_of_a_player_response(site, clock, monkeypatch, reason, subreason, expected):
    screen = {"reason": {"simpleText": reason}, "subreason": {"simpleText": subreason}}
    player = {"playabilityStatus": {"status": "ERROR", "errorScreen": {"playerErrorMessageRenderer": screen}}}
    # The only step that would use the network is replaced, and any other request fails the test.
    monkeypatch.setattr(YoutubeIE, "_initial_extract", lambda *_: (None, {}, {}, False, [player], None))
    monkeypatch.setattr(YoutubeIE, "_match_id", lambda *_: "a" * 11)
    monkeypatch.setattr(ytdlp.YoutubeDL, "urlopen", lambda *_: pytest.fail("A request was made."))
    monkeypatch.setattr(
        GenericIE, "_real_extract", lambda self, url: YoutubeIE(self._downloader)._real_extract(url)
    )
    error = refusal_of(site.url("a"))
    assert (subreason or reason).rstrip(".") in str(error)
    assert "--cookies" not in str(error)
    assert meaning(error, site.url("b"), clock) == expected


@pytest.mark.parametrize(
    ("expected", "wordings"),
    [
        (
            ("blocked", "passing", "long"),
            [
                "All player responses are invalid. Your IP is likely being blocked by Youtube",
                "Got HTTP Error 403. If you are using a data center IP or VPN/proxy, your IP may be blocked",
                "Got HTTP Error 403 caused by Cloudflare anti-bot challenge",
                "Video unavailable. YouTube is requiring a captcha challenge before playback",
            ],
        ),
        (
            ("blocked", "passing", "short"),
            [
                "The following content is not available on this app.. Watch on the latest version of YouTube",
                "The page needs to be reloaded.",
                "Failed to extract any player response",
                "The downloaded file is empty",
            ],
        ),
        (
            ("unreachable", "passing", None),
            [
                "This video is not available",
                "This video is unavailable. It may have been deleted",
                "The video is private or has been removed",
                "Failed to fetch OAuth token: HTTP Error 401: Unauthorized",
            ],
        ),
        (
            ("removed", "gone", None),
            [
                "This video has been removed for violating YouTube's policy on nudity or sexual content",
                "This video is no longer available due to a copyright claim by Studio",
                "This video is no longer available because the YouTube account associated with this video "
                "has been terminated.",
            ],
        ),
        (("private", "gone", None), ["Join this channel to get access to members-only content"]),
        (("private", "final", None), ["The web client only works when logged-in", "Please sign in"]),
        (("unsupported", "passing", None), ["Requested format is not available", "ffmpeg does not exist"]),
    ],
)
def test_other_wordings(clock, expected, wordings):
    for number, words in enumerate(wordings):
        url = f"http://127.0.0.1:{number + 1}/a"
        clock.sleeps.clear()
        assert meaning(explain(ExtractorError(words, expected=True), url), url, clock) == expected, words


def test_a_404_is_evidence_only_for_the_video_s_own_record(site, monkeypatch):
    for asked, is_gone in (("videos/42", True), ("player/42/token", False)):
        monkeypatch.setattr(GenericIE, "get_temp_id", lambda *_: "42")
        monkeypatch.setattr(
            GenericIE, "_real_extract", lambda self, _, name=asked: self._download_json(site.url(name), "42")
        )
        assert isinstance(refusal_of(site.url("42")), GoneError) == is_gone


@pytest.mark.parametrize(
    ("domain", "status", "is_gone"),
    [("127.0.0.1", 404, False), ("127.0.0.1", 410, True), ("a.test", 404, True)],
)
def test_a_404_is_no_evidence_where_a_login_may_have_expired(site, tmp_path, domain, status, is_gone):
    (tmp_path / "cookies.txt").write_text(f"{domain}\tFALSE\t/\tFALSE\t0\tsession\tstale\n")
    site.statuses["a.mp4"] = status
    with pytest.raises(SourceError) as caught:
        look_up(site.url("a.mp4"), DownloadSettings(cookies=str(tmp_path / "cookies.txt")))
    assert isinstance(caught.value, GoneError) == is_gone


def test_a_private_video_is_not_gone_once_youtube_has_rotated_the_cookies(site, monkeypatch):
    def signed_out(self, url):
        youtube = YoutubeIE(self._downloader)
        youtube._passed_auth_cookies = True
        youtube._request_webpage(site.url("page.html"), "a").close()
        raise ExtractorError("Private video. Sign in if you've been granted access", expected=True)

    (site.folder / "page.html").write_text("<html></html>")
    monkeypatch.setattr(GenericIE, "_real_extract", signed_out)
    error = refusal_of(site.url("a"))
    assert (isinstance(error, GoneError), "Export your cookies anew" in str(error)) == (False, True)


@pytest.mark.parametrize("status", [200, 400, 407, 425])
def test_a_page_in_place_of_a_file_and_an_unknown_status_may_pass(site, monkeypatch, status):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_: ("text/html", None))
    (site.folder / "a.mp4").write_text("<html>Down for maintenance</html>")
    site.statuses["a.mp4"] = status if status != 200 else None
    assert isinstance(refusal_of(site.url("a.mp4")), PassingSourceError)


@pytest.mark.slow
def test_a_video_that_is_always_refused_slows_the_others_down_but_stops_none(site, clock):
    (site.folder / "good.mp4").write_bytes(b"video")
    site.statuses = {"a.mp4": 403, "b.mp4": 403}
    for name in site.statuses:
        assert isinstance(refusal_of(site.url(name)), PassingSourceError)
    assert [request.target for request in site.requests] == ["/a.mp4"] * 3 + ["/b.mp4"]
    look_up(site.url("good.mp4"), DownloadSettings())
    refusal_of(site.url("a.mp4"))
    assert clock.sleeps == [5, 15, 30, 30, 5, 15]
