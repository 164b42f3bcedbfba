"""Spaces out a process's requests to one site, and pauses them once the site has refused some."""

import math
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlsplit

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import PassingSourceError, SourceReason
from sonoforge.tasks.core.addresses import canonical_url, site_of

LONGEST_SLEEP_S = 60
"""A longer pause is not waited for: the site's videos are left to the next build."""
_PAUSE_S = 2.0
# Never a long pause, or one video that is always refused would keep all later ones from being fetched.
_BACK_OFF_S = (5, 15, 30)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass
class _Site:
    next_turn: float = -math.inf
    paused_until: float = -math.inf
    reason: SourceReason = SourceReason.BLOCKED
    refusals_in_a_row: int = 0


_lock = threading.Lock()
_sites: defaultdict[str, _Site] = defaultdict(_Site)


def pause_s(url: str, settings: DownloadSettings) -> float:
    if settings.pause_s is not None:
        return settings.pause_s
    return 0 if urlsplit(canonical_url(url)).hostname in _THIS_MACHINE else _PAUSE_S


def wait_turn(url: str, settings: DownloadSettings) -> None:
    """Sleeps until the site may be asked. Raises if it has a long pause, also one that began meanwhile."""
    while True:
        with _lock:
            site, now = _sites[site_of(url)], time.monotonic()
            if site.paused_until - now > LONGEST_SLEEP_S:
                is_blocked = site.reason is SourceReason.BLOCKED
                cause = "blocked this machine" if is_blocked else "asked for fewer requests"
                minutes = math.ceil((site.paused_until - now) / 60)
                raise PassingSourceError(
                    site.reason,
                    f"{canonical_url(url)} was not tried, because the site has just {cause}. "
                    f"Build again in {minutes} minutes, or add the video as a file.",
                )
            turn = max(now, site.next_turn, site.paused_until)
            site.next_turn = turn + pause_s(url, settings)
        if turn > now:
            time.sleep(turn - now)
        if site.paused_until <= turn:
            return


def pause_site(url: str, seconds: float, reason: SourceReason) -> None:
    """Holds back all requests to the site, since asking again would prolong a block."""
    with _lock:
        site, until = _sites[site_of(url)], time.monotonic() + seconds
        if until > site.paused_until:
            site.paused_until, site.reason = until, reason


def back_off(url: str) -> bool:
    """Pauses the site, longer with each refusal in a row. Returns whether another try is worth making."""
    with _lock:
        site = _sites[site_of(url)]
        site.refusals_in_a_row = count = site.refusals_in_a_row + 1
    pause_site(url, _BACK_OFF_S[min(count, len(_BACK_OFF_S)) - 1], SourceReason.BLOCKED)
    return count < len(_BACK_OFF_S)


def note_success(url: str) -> None:
    with _lock:
        _sites[site_of(url)].refusals_in_a_row = 0
