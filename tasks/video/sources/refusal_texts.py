"""What the words of a site's refusal mean. yt-dlp passes them on as the site wrote them."""

import re
from enum import Enum, auto


class Refusal(Enum):
    RATE_LIMIT = auto()
    MACHINE_BLOCKED = auto()
    """A bot check, or a block of this machine's address."""
    INTERMITTENT = auto()
    """Comes and goes for videos that are there."""
    NOT_NOW = auto()
    VIDEO_BLOCKED = auto()
    """In this region, or by a rights holder."""
    UNEXPLAINED = auto()
    """YouTube says a bare "Video unavailable" of deleted videos and of good ones alike."""
    MADE_PRIVATE = auto()
    NEEDS_LOGIN = auto()
    """Such as an age check, which takes nothing down."""
    REMOVED = auto()


# Sites begin most refusals with "Video unavailable", so the more telling words come first.
_WORDINGS = (
    (Refusal.MACHINE_BLOCKED, r"not a bot|captcha|anti-bot|\bip\b.{0,40}(block|ban)|tls fingerprint"),
    (Refusal.RATE_LIMIT, "try again later|rate.?limit|too many requests"),
    (Refusal.VIDEO_BLOCKED, "your (country|location|region)|geo.?restrict|blocked"),
    (
        Refusal.INTERMITTENT,
        "content (isn.t|is not) available|playback on other websites|needs to be reloaded"
        "|any player response|downloaded file is empty",
    ),
    (Refusal.NOT_NOW, "timed out|giving up after|did not get any data|bytes read|will begin in|premieres in"),
    # A site that only guesses: "It may have been deleted", "The video is private or was removed".
    (Refusal.UNEXPLAINED, r"\b(may|might|could) (have|be)\b|\b(private|removed|deleted),? or\b|temporar"),
    (Refusal.MADE_PRIVATE, r"private video|video is private|\bmembers\b|protected by a password"),
    (Refusal.NEEDS_LOGIN, r"private|sign in|log ?in\b|logged.in|password|registered users|your age"),
    (
        Refusal.REMOVED,
        "(has been|was) (removed|deleted|terminated)|video is no longer available"
        r"|\b(video|playlist|channel)( \S+)? does not exist",
    ),
    (Refusal.UNEXPLAINED, "video (is )?(unavailable|not available)|no longer available"),
)


def refusal_in(message: str) -> Refusal | None:
    words = re.sub(r"\S+://\S+", "", message.lower())
    return next((refusal for refusal, pattern in _WORDINGS if re.search(pattern, words)), None)
