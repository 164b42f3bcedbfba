"""Reads HTTP's Retry-After header, for downloads and for calls to models."""

import re
import time
from email.utils import mktime_tz, parsedate_tz


def retry_after_s(header: str) -> float | None:
    """The wait that the header asks for, as seconds or as a date. None if it is neither."""
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        date = parsedate_tz(header)
        return max(mktime_tz(date) - time.time(), 0) if date else None
    except (ValueError, OverflowError):
        return None
