"""Tells yt-dlp's failures apart: why there is no video, and whether and when to try again."""

import errno
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from yt_dlp.networking.exceptions import CertificateVerifyError, HTTPError, TransportError
from yt_dlp.utils import ContentTooShortError, UnsupportedError, unified_timestamp

from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason
from sonoforge.tasks.core.addresses import canonical_url, is_signed, names_a_file, without_credentials
from sonoforge.tasks.video.sources.pacing import LONGEST_SLEEP_S, back_off, pause_site
from sonoforge.tasks.video.sources.refusal_texts import Refusal, refusal_in


class GoneError(SourceError):
    """The site says in so many words that the video was removed or made private."""


class IntermittentError(PassingSourceError):
    """Worth another try in this build, after the site's pause."""


@dataclass(frozen=True)
class _Outcome:
    error: type[SourceError]
    reason: SourceReason
    fix: str


_LATER = "Build again later, or add the video as a file."
_LOGIN = "It needs a login. Set downloads.cookies if you have one, or add it as a file."
_OWN_COPY = "The site refuses this machine or this link. Get a copy that you may use, and add it as a file."
_CHECK_ROW = "Check the address, or remove its row from sources.csv."
_RENEW_LOGIN = "Export your cookies anew, or remove its row from sources.csv if the video is gone."
_ONE_VIDEO = "Give the address of one video, update yt-dlp, or add the video as a file."
_UNSUPPORTED = _Outcome(SourceError, SourceReason.UNSUPPORTED, _ONE_VIDEO)
_OUTCOMES = {
    Refusal.RATE_LIMIT: _Outcome(PassingSourceError, SourceReason.UNREACHABLE, _LATER),
    Refusal.MACHINE_BLOCKED: _Outcome(PassingSourceError, SourceReason.BLOCKED, _LATER),
    Refusal.INTERMITTENT: _Outcome(IntermittentError, SourceReason.BLOCKED, _LATER),
    Refusal.NOT_NOW: _Outcome(
        PassingSourceError,
        SourceReason.UNREACHABLE,
        "Check the address and the network; the next build tries again.",
    ),
    Refusal.UNEXPLAINED: _Outcome(
        PassingSourceError,
        SourceReason.UNREACHABLE,
        "Check the address in a browser, and remove its row from sources.csv if the video is gone.",
    ),
    Refusal.VIDEO_BLOCKED: _Outcome(SourceError, SourceReason.BLOCKED, _OWN_COPY),
    Refusal.NEEDS_LOGIN: _Outcome(SourceError, SourceReason.PRIVATE, _LOGIN),
    Refusal.MADE_PRIVATE: _Outcome(GoneError, SourceReason.PRIVATE, _LOGIN),
    Refusal.REMOVED: _Outcome(GoneError, SourceReason.REMOVED, _CHECK_ROW),
    # A fault that is not known may be that of a site's change, which the next yt-dlp mends.
    None: _Outcome(PassingSourceError, SourceReason.UNSUPPORTED, _ONE_VIDEO),
}
_BY_STATUS = {
    401: Refusal.MADE_PRIVATE,
    402: Refusal.NEEDS_LOGIN,
    403: Refusal.INTERMITTENT,
    404: Refusal.REMOVED,
    408: Refusal.NOT_NOW,
    410: Refusal.REMOVED,
    429: Refusal.RATE_LIMIT,
    451: Refusal.VIDEO_BLOCKED,
}
_GONE = (Refusal.REMOVED, Refusal.MADE_PRIVATE)
_STORED_CAUSE = re.compile(r"could not be fetched: (?:the server answered HTTP (\d+)|(.*))")
_CAPTIONS = ("/timedtext", ".vtt", ".srt", ".json3")
_BLOCK_S = 15 * 60
_LONGEST_WAIT_S = 6 * 3600


def explain(
    error: BaseException, url: str, secrets: Sequence[str] = (), may_be_signed_out: bool = False
) -> SourceError:
    """Also pauses the site, if the refusal calls for that. `secrets` are the values of the cookies."""
    causes = list(_causes(error))
    if on_disk := next((each for each in causes if isinstance(each, OSError) and _is_local(each)), None):
        return PassingSourceError(
            SourceReason.UNREACHABLE,
            f"{canonical_url(url)} could not be saved: {on_disk.strerror}. Check the project folder's free "
            "space and rights; the next build tries again.",
        )
    outcome, cause = _diagnose(causes, url, secrets)
    # To someone whose login has expired, a site calls its protected videos private, or hides them.
    is_hidden = outcome is _OUTCOMES[Refusal.MADE_PRIVATE] or cause.endswith("HTTP 404")
    if may_be_signed_out and outcome.error is GoneError and is_hidden:
        outcome = _Outcome(SourceError, outcome.reason, _RENEW_LOGIN)
    kind = outcome.error
    if wait_s := _wait_s(outcome, causes):
        pause_site(url, wait_s, outcome.reason)
        kind = IntermittentError if wait_s <= LONGEST_SLEEP_S else PassingSourceError
    elif kind is IntermittentError and not back_off(url):
        kind = PassingSourceError
    return kind(outcome.reason, f"{canonical_url(url)} could not be fetched: {cause}. {outcome.fix}")


def says_gone(detail: str) -> bool:
    """Whether a refusal that an earlier version stored is clear evidence by today's rules."""
    if not (cause := _STORED_CAUSE.search(detail)):
        return False
    status, words = cause.groups()
    if status:
        return _BY_STATUS.get(int(status)) in _GONE
    return refusal_in(words.removesuffix(_LOGIN).removesuffix(_CHECK_ROW)) in _GONE


def _wait_s(outcome: _Outcome, causes: Sequence[BaseException]) -> float:
    """What the site asks for, or else a long pause after a refusal that holds for all of its videos."""
    answer = next((each.response for each in causes if isinstance(each, HTTPError)), None)
    asked = answer.headers.get("Retry-After", "").strip() if answer else ""
    if asked and issubclass(outcome.error, PassingSourceError):
        until = None if asked.isdecimal() else unified_timestamp(asked)
        if asked.isdecimal() or until:
            return min(max(until - time.time() if until else float(asked), 1), _LONGEST_WAIT_S)
    # YouTube limits requests for captions on their own, and goes on serving videos.
    if answer and urlsplit(answer.url).path.endswith(_CAPTIONS):
        return 0
    is_site_wide = any(outcome is _OUTCOMES[each] for each in (Refusal.RATE_LIMIT, Refusal.MACHINE_BLOCKED))
    return _BLOCK_S if is_site_wide else 0


def _diagnose(causes: Sequence[BaseException], url: str, secrets: Sequence[str]) -> tuple[_Outcome, str]:
    message = without_credentials(str(causes[0]), url, secrets)
    said = _first_sentences(message)
    refusal = refusal_in(said)
    # An extractor that puts a status into its own words knows better what the status means.
    status = re.search(r"HTTP Error (\d{3})", message)
    if status and refusal is not Refusal.MACHINE_BLOCKED:
        outcome = _of_status(int(status[1]), causes, url, has_cookies=bool(secrets))
        return outcome, f"the server answered HTTP {status[1]}"
    for cause in causes:
        if isinstance(cause, UnsupportedError):
            if names_a_file(url):
                return _OUTCOMES[Refusal.NOT_NOW], "a page came in place of the file, as during maintenance"
            return _UNSUPPORTED, "the page holds no video that yt-dlp can find"
        if isinstance(cause, CertificateVerifyError):
            return _OUTCOMES[Refusal.NOT_NOW], "the server's certificate is not trusted"
        if isinstance(cause, TransportError | ContentTooShortError | TimeoutError | ConnectionError):
            return _OUTCOMES[Refusal.NOT_NOW], _network_fault(" ".join(map(str, causes)).lower())
    return _OUTCOMES[refusal], said or type(causes[0]).__name__


def _of_status(status: int, causes: Sequence[BaseException], url: str, has_cookies: bool) -> _Outcome:
    refusal = _BY_STATUS.get(status, Refusal.NOT_NOW if status >= 500 else None)
    if refusal in (Refusal.RATE_LIMIT, Refusal.NOT_NOW):
        return _OUTCOMES[refusal]
    if not _is_about_video(status, causes):
        # The links to a video's streams are short-lived, and the next try gets new ones.
        return _OUTCOMES[refusal if refusal is Refusal.INTERMITTENT else Refusal.NOT_NOW]
    # A link's credentials and a login expire, which says nothing about the video.
    if is_signed(url) and refusal is Refusal.INTERMITTENT:
        return _OUTCOMES[Refusal.VIDEO_BLOCKED]
    outcome = _OUTCOMES[refusal]
    if refusal in _GONE and (is_signed(url) or (has_cookies and refusal is Refusal.MADE_PRIVATE)):
        return _Outcome(SourceError, outcome.reason, outcome.fix)
    return outcome


def _is_about_video(status: int, causes: Sequence[BaseException]) -> bool:
    """Whether the status is that of the video's page or record, and not of a stream, script or token.

    yt-dlp's messages start with "[site] video id: ".
    """
    asked = next((urlsplit(each.response.url).path for each in causes if isinstance(each, HTTPError)), "")
    message = str(causes[0])
    is_its_record = status in (404, 410) and f"] {asked.rpartition('/')[2]}: " in message
    return is_its_record or "Unable to download webpage" in message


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
    return re.split(r"\s+Use --|; (?:please report|see |try again with)", bare)[0].rstrip(". ")[:300]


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
