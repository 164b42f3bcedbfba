"""Lists the videos of a playlist or a channel, without downloading any."""

from collections.abc import Iterator
from typing import Any

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.tasks.core.addresses import canonical_url, is_playlist, is_url
from sonoforge.tasks.video.sources.ytdlp import ask_site

# A channel lists its tabs, a tab may list playlists, and those list videos.
_MAX_DEPTH = 3


def list_videos(url: str, limit: int, settings: DownloadSettings) -> list[str]:
    """The addresses of the first `limit` videos, in the list's order."""

    def listed(ydl: Any) -> list[str]:
        videos: dict[str, str] = {}
        info = ydl.extract_info(url, download=False)
        if "entries" not in info:
            return [url]
        for address in _addresses(ydl, info, _MAX_DEPTH):
            videos.setdefault(canonical_url(address), address)
            if len(videos) == limit:
                break
        return list(videos.values())

    return ask_site(url, settings, listed, playlistend=limit, lazy_playlist=True)


def _addresses(ydl: Any, playlist: dict[str, Any], depth: int) -> Iterator[str]:
    for entry in filter(None, playlist.get("entries") or ()):
        # After "#__youtubedl_smuggle" come yt-dlp's notes to itself.
        address = (entry.get("url") or entry.get("webpage_url") or "").partition("#__youtubedl_smuggle")[0]
        if "entries" in entry:
            yield from _addresses(ydl, entry, depth)
        elif is_url(address) and not is_playlist(address):
            yield address
        elif is_url(address) and depth > 1:
            yield from _addresses(ydl, ydl.extract_info(address, download=False), depth - 1)
