"""yt-dlp, set up to print nothing and to need nothing from the system."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any, TypeVar

from deno import find_deno_bin  # type: ignore[import-untyped, unused-ignore]
from imageio_ffmpeg import get_ffmpeg_exe
from yt_dlp import YoutubeDL

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import PassingSourceError, SourceReason
from sonoforge.tasks.core.addresses import is_youtube, site_of, without_credentials
from sonoforge.tasks.video.sources.cookies import read_cookies
from sonoforge.tasks.video.sources.pacing import note_success, pause_s, wait_turn
from sonoforge.tasks.video.sources.refusals import IntermittentError, explain

logger = logging.getLogger(__name__)

TIMEOUT_S = 15.0
_BETWEEN_PAGES_S = 0.75
_TRIES = 3
T = TypeVar("T")


def ask_site(url: str, settings: DownloadSettings, work: Callable[[Any], T], **options: Any) -> T:
    """Gives `work` a YoutubeDL, and a new one after a refusal that comes and goes.

    yt-dlp's own retries reuse the refused link, and none follows an HTTP 403 on a whole file.
    """
    for _ in range(_TRIES - 1):
        with suppress(IntermittentError), client(url, settings, **options) as ydl:
            return work(ydl)
    with client(url, settings, **options) as ydl:
        return work(ydl)


@contextmanager
def client(url: str, settings: DownloadSettings, **options: Any) -> Iterator[Any]:
    """A YoutubeDL for one address, whose failures come out as SourceError."""
    cookies = read_cookies(settings)
    secrets = [cookie.value for cookie in cookies if cookie.value]
    wait_turn(url, settings)
    log = _Log(url, secrets)
    defaults = {
        "logger": log,
        "quiet": True,
        "noprogress": True,
        "color": "never",
        "socket_timeout": TIMEOUT_S,
        # The next build tries again, and resumes; waiting here would hold up the other sources.
        "retries": 2,
        "fragment_retries": 2,
        "extractor_retries": 1,
        "sleep_interval_requests": min(pause_s(url, settings), _BETWEEN_PAGES_S),
        "extract_flat": "in_playlist",
        "ffmpeg_location": get_ffmpeg_exe(),
        "js_runtimes": {"deno": _deno()},
    }
    try:
        with YoutubeDL(defaults | options) as ydl:
            if is_youtube(url):
                check_javascript(ydl)
            for cookie in cookies:
                ydl.cookiejar.set_cookie(cookie)
            yield ydl
    except SonoforgeError:
        raise
    except Exception as error:  # An extractor that meets an unexpected page can raise anything.
        # YouTube's extractor says when a login has expired. Of other sites it is not known.
        host = f".{site_of(url).partition(':')[0]}"
        has_login = any(host.endswith(f".{cookie.domain.lstrip('.')}") for cookie in cookies)
        may_be_signed_out = log.has_lost_login or (has_login and not is_youtube(url))
        # The original is not chained, because its text can hold the address's secrets.
        raise explain(error, url, secrets, may_be_signed_out) from None
    note_success(url)


def check_javascript(ydl: Any) -> None:
    """Raises if Deno or its scripts are missing. YouTube then gives only some formats, or none."""
    runtime = ydl._js_runtimes["deno"].info
    if not find_spec("yt_dlp_ejs"):
        lack, package = "yt-dlp-ejs is not installed", '"yt-dlp[default,deno]"'
    elif not (runtime and runtime.supported):
        lack, package = f"Deno {runtime.version} is too old" if runtime else "Deno does not run", "deno"
    else:
        return
    raise PassingSourceError(
        SourceReason.UNSUPPORTED,
        f"YouTube needs a JavaScript runtime, but {lack}. "
        f"Run: pip install --upgrade --force-reinstall {package}",
    )


def _deno() -> dict[str, str]:
    """yt-dlp's setting for Deno. It is empty if the package lacks the program, and PATH is then searched."""
    try:
        return {"path": find_deno_bin()}
    except FileNotFoundError:
        return {}


class _Log:
    """Takes yt-dlp's messages, which serve only debugging: what stops a download is raised as well."""

    def __init__(self, url: str, secrets: Sequence[str]) -> None:
        self._url, self._secrets = url, secrets
        self.has_lost_login = False

    def debug(self, message: str) -> None:
        self.has_lost_login |= "cookies are no longer valid" in message
        if logger.isEnabledFor(logging.DEBUG):
            logger.debug("%s", without_credentials(message, self._url, self._secrets))

    info = warning = error = debug
