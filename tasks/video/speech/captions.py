"""A site's own captions, fetched in a step of their own so that a refusal costs no video."""

import tempfile
from pathlib import Path
from typing import Any

from yt_dlp.networking import Request
from yt_dlp.utils import determine_ext

from sonoforge.schemas.media import Transcript
from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import SourceError, SourceReason
from sonoforge.tasks.video.sources.download import describe
from sonoforge.tasks.video.sources.ytdlp import client
from sonoforge.tasks.video.subtitles.reading import MAX_BYTES, read_subtitles

_FORMATS = ("json3", "vtt", "srt", "ttml", "dfxp", "ass")
_Tracks = dict[str, dict[str, Any]]


def fetch_captions(url: str, language: str | None, automatic: bool, settings: DownloadSettings) -> Transcript:
    """Fetches one track, since asking for many provokes HTTP 429. Raises SourceError if there is none."""
    with client(url, settings, noplaylist=True, playlistend=2) as ydl:
        info = describe(ydl, url)
        kinds = [info.get("subtitles"), info.get("automatic_captions") if automatic else None]
        language, track = _choose([_readable(kind or {}) for kind in kinds], language or info.get("language"))
        if "data" in track:
            data = track["data"].encode()
        else:
            headers = track.get("http_headers") or info.get("http_headers") or {}
            with ydl.urlopen(Request(track["url"], headers=headers)) as response:
                data = response.read(MAX_BYTES + 1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "captions")
        path.write_bytes(data)
        try:
            return Transcript(words=read_subtitles(path), language=language)
        except SourceError:
            raise _no_captions("Its captions cannot be read.") from None


def _readable(tracks: dict[str, list[dict[str, Any]]]) -> _Tracks:
    """The best format of each track. Machine translations, and streams of pieces, are left out."""
    found = {}
    for name, formats in tracks.items():
        whole = (
            each for each in formats if not each.get("protocol", "http").startswith(("m3u8", "http_dash"))
        )
        usable = [each for each in whole if _suffix(each) in _FORMATS and "tlang=" not in each.get("url", "")]
        if usable:
            found[name] = min(usable, key=lambda each: _FORMATS.index(_suffix(each)))
    return found


def _suffix(track: dict[str, Any]) -> str:
    return str(track.get("ext") or determine_ext(track.get("url")))


def _choose(kinds: list[_Tracks], language: str | None) -> tuple[str, dict[str, Any]]:
    offered = sorted({_language_code(name) for tracks in kinds for name in tracks})
    if not offered:
        raise _no_captions("The site has no captions of that kind for it.")
    if language is None and len(offered) > 1:
        raise _no_captions(f"It has captions in {', '.join(offered)}. Give its language in sources.csv.")
    wanted = _language_code(language or offered[0])
    for tracks in kinds:
        for name in sorted(tracks, key=len):
            if _language_code(name) == wanted:
                return wanted, tracks[name]
    raise _no_captions(f'It has no captions in "{wanted}", only in {", ".join(offered)}.')


def _language_code(name: str) -> str:
    return name.lower().replace("_", "-").partition("-")[0]


def _no_captions(detail: str) -> SourceError:
    return SourceError(SourceReason.BAD_SUBTITLES, detail)
