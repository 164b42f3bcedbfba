"""Tells yt-dlp's failures apart: why there is no video, and whether to try again."""

import errno
import re
import time
from collections.abc import Iterator, Sequence

from yt_dlp.networking.exceptions import CertificateVerifyError, HTTPError, TransportError
from yt_dlp.utils import ContentTooShortError, UnsupportedError, unified_timestamp

from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason
from sonoforge.tasks.sources.addresses import canonical_url, without_credentials
from sonoforge.tasks.sources.pacing import leave_alone

_OWN_COPY = "Get a copy that you may use, and add it as a file."
_FIXES = {
    SourceReason.PRIVATE: "It needs a login. Set downloads.cookies if you have one, or add it as a file.",
    SourceReason.REMOVED: "Check the address, or remove its row from sources.csv.",
    SourceReason.BLOCKED: f"The site refuses this machine or this link. {_OWN_COPY}",
    SourceReason.UNSUPPORTED: "Give the address of one video, update yt-dlp, or add the video as a file.",
    SourceReason.UNREACHABLE: "Check the address and the network; the next build tries again.",
}
_BY_STATUS = {
    401: SourceReason.PRIVATE,
    402: SourceReason.PRIVATE,
    403: SourceReason.BLOCKED,
    404: SourceReason.REMOVED,
    408: SourceReason.UNREACHABLE,
    410: SourceReason.REMOVED,
    429: SourceReason.UNREACHABLE,
    451: SourceReason.BLOCKED,
}
_BOT_CHECK = "not a bot|captcha|anti-bot"
_SLOW_DOWN = "try again later|rate.limit|too many requests"
# Sites begin most refusals with "Video unavailable", so the more telling words come first.
_BY_WORDING = {
    SourceReason.UNREACHABLE: f"{_SLOW_DOWN}|timed out|giving up after"
    "|did not get any data|bytes read|will begin in|premieres in",
    SourceReason.BLOCKED: f"{_BOT_CHECK}|your (country|location|region)|geo.?restrict|blocked",
    SourceReason.PRIVATE: r"private|members|sign in|log ?in\b|logged.in|password|registered users|your age",
    SourceReason.REMOVED: "removed|deleted|terminated|no longer available|does not exist"
    "|video (is )?(unavailable|not available)",
}
_BLOCK_S = 15 * 60
_LONGEST_WAIT_S = 6 * 3600


def explain(error: BaseException, url: str, secrets: Sequence[str] = ()) -> SourceError:
    reason, cause = _diagnose(error, url, secrets)
    if reason is SourceReason.BLOCKED and re.search(_BOT_CHECK, cause.lower()):
        leave_alone(url, _BLOCK_S, reason)
    elif reason is SourceReason.UNREACHABLE and (wait_s := _asked_wait_s(error, cause)):
        leave_alone(url, wait_s, reason)
    on_disk = next((each for each in _causes(error) if isinstance(each, OSError) and _is_local(each)), None)
    if on_disk:
        return PassingSourceError(
            SourceReason.UNREACHABLE,
            f"{canonical_url(url)} could not be saved: {on_disk.strerror}. Check the project folder's free "
            "space and rights; the next build tries again.",
        )
    # A fault that is not known may be that of a site's change, which the next yt-dlp mends.
    kind = PassingSourceError if reason in (SourceReason.UNREACHABLE, None) else SourceError
    reason = reason or SourceReason.UNSUPPORTED
    return kind(reason, f"{canonical_url(url)} could not be fetched: {cause}. {_FIXES[reason]}")


def _asked_wait_s(error: BaseException, cause: str) -> float:
    for each in _causes(error):
        if isinstance(each, HTTPError) and (asked := each.response.headers.get("Retry-After", "").strip()):
            seconds = int(asked) if asked.isdecimal() else (unified_timestamp(asked) or 0) - time.time()
            return min(max(seconds, 0), _LONGEST_WAIT_S)
    return _BLOCK_S if re.search(_SLOW_DOWN, cause.lower()) else 0


def _diagnose(error: BaseException, url: str, secrets: Sequence[str]) -> tuple[SourceReason | None, str]:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, HTTPError):
            fallback = SourceReason.UNREACHABLE if cause.status >= 500 else SourceReason.UNSUPPORTED
            return _BY_STATUS.get(cause.status, fallback), f"the server answered HTTP {cause.status}"
        if isinstance(cause, UnsupportedError):
            return SourceReason.UNSUPPORTED, "the page holds no video that yt-dlp can find"
        if isinstance(cause, CertificateVerifyError):
            return SourceReason.UNREACHABLE, "the server's certificate is not trusted"
        if isinstance(cause, TransportError | ContentTooShortError | TimeoutError | ConnectionError):
            return SourceReason.UNREACHABLE, _network_fault(" ".join(map(str, causes)).lower())
    said = _first_sentences(without_credentials(str(error), url, secrets))
    wording = re.sub(r"\S+://\S+", "", said.lower())
    found = (reason for reason, words in _BY_WORDING.items() if re.search(words, wording))
    return next(found, None), said or type(error).__name__


def _network_fault(text: str) -> str:
    if "refused" in text:
        return "the connection was refused"
    if "timed out" in text:
        return "the server did not answer in time"
    if re.search("resol(ve|ution)|getaddrinfo|name or service", text):
        return "the host name was not found"
    return "the connection failed or broke off"


def _is_local(error: OSError) -> bool:
    return error.errno == errno.ENOSPC or error.filename is not None


def _first_sentences(message: str) -> str:
    """Without yt-dlp's prefix, and its advice on command-line options that sonoforge does not have."""
    bare = re.sub(r"^(ERROR:\s*)?(\[[^\]]+\] ([^:]+: )?)?", "", message.strip()).partition("\n")[0]
    return re.split(r"\s+Use --|; please report", bare)[0].rstrip(". ")[:300]


def _causes(error: BaseException) -> Iterator[BaseException]:
    """yt-dlp keeps the original error under one of several names."""
    waiting, seen = [error], set()
    while waiting:
        current = waiting.pop(0)
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            raised = (getattr(current, "exc_info", None) or (None, None))[1]
            linked = (getattr(current, "cause", None), raised, current.__cause__)
            waiting += [each for each in linked if isinstance(each, BaseException)]
