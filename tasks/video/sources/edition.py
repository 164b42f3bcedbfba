"""Tells one edit of a video from the next, without downloading it."""

import hashlib
from typing import Any

from yt_dlp.networking import Request

from sonoforge.schemas.record import digest

_HEAD_BYTES = 65_536
_PLAIN_EXTRACTORS = ("generic", "html5")


def edition(ydl: Any, info: dict[str, Any]) -> str:
    streams = info.get("requested_formats") or [info]
    if info.get("extractor") in _PLAIN_EXTRACTORS and streams[0].get("protocol") in ("http", "https"):
        return digest([_file_marks(ydl, stream) for stream in streams])
    # A video site encodes its videos anew now and then, so only their length tells of an edit.
    fragments = streams[0].get("fragments")
    parts = fragments if isinstance(fragments, list) else ()
    return digest(round(info.get("duration") or sum(part.get("duration") or 0 for part in parts), 1))


def _file_marks(ydl: Any, stream: dict[str, Any]) -> object:
    """Not every server answers HEAD, or sends a date, so the file's first bytes count too."""
    headers = dict(stream.get("http_headers") or {}) | {"Accept-Encoding": "identity"}
    with ydl.urlopen(Request(stream["url"], headers=headers)) as response:
        marks = [response.headers.get(name) for name in ("ETag", "Last-Modified", "Content-Length")]
        return marks, hashlib.sha256(response.read(_HEAD_BYTES)).hexdigest()
