"""Downloads one video."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.sources import Origin, PassingSourceError, SourceError, SourceReason
from sonoforge.tasks.core.addresses import canonical_url, without_credentials
from sonoforge.tasks.video.sources.edition import edition
from sonoforge.tasks.video.sources.ytdlp import ask_site
from sonoforge.warehouse.files import remove, write_text

_STEM = "media"
_EDITION = "edition"


def download(
    url: str, folder: Path, settings: DownloadSettings, progress: Callable[[float, float | None], None]
) -> tuple[Path, Origin]:
    """Fetches the whole video into `folder`, resuming what is there. `progress` is told bytes.

    Give the address as the user wrote it: its canonical form has no credentials.
    """
    name = _checked_name(url)
    folder.mkdir(parents=True, exist_ok=True)
    meter = _Meter(name, settings, progress)

    def transfer(ydl: Any) -> tuple[Path, Origin]:
        info = describe(ydl, url)
        _check_announced(info, name, settings)
        _resume_only(edition(ydl, info), folder)
        done = ydl.process_ie_result(info, download=True)
        path = Path(done["requested_downloads"][0]["filepath"])
        _check_size(path.stat().st_size, name, settings)
        return path, _origin(info, url)

    paths = {"home": str(folder.absolute())}
    try:
        return ask_site(url, settings, transfer, **_options(settings), paths=paths, progress_hooks=[meter])
    except SourceError as error:
        if error.reason is SourceReason.TOO_LARGE:
            _empty(folder)
        raise


def edition_in(folder: Path) -> str:
    """The edition of the video that `download` put there."""
    return (folder / _EDITION).read_text(encoding="utf-8")


def look_up(url: str, settings: DownloadSettings) -> tuple[str, Origin]:
    """The edition that a download would give now."""
    _checked_name(url)

    def look(ydl: Any) -> tuple[str, Origin]:
        info = describe(ydl, url)
        return edition(ydl, info), _origin(info, url)

    return ask_site(url, settings, look, **_options(settings))


def describe(ydl: Any, url: str) -> dict[str, Any]:
    """What the site says of the one video at this address."""
    return _only_video(ydl, ydl.extract_info(url.strip(), download=False), canonical_url(url))


def _checked_name(url: str) -> str:
    name = canonical_url(url)
    if not name.startswith(("http://", "https://")):
        raise SourceError(SourceReason.UNSUPPORTED, f"{name} is not an http(s) URL. Add the video as a file.")
    return name


def _resume_only(wanted: str, folder: Path) -> None:
    """The start of one edit joined to the end of another would be neither."""
    if not (folder / _EDITION).exists() or edition_in(folder) != wanted:
        _empty(folder)
        write_text(folder / _EDITION, wanted)


def _empty(folder: Path) -> None:
    for leftover in folder.iterdir():
        remove(leftover)


def _options(settings: DownloadSettings) -> dict[str, Any]:
    return {
        "outtmpl": f"{_STEM}.%(ext)s",
        "format": "bestvideo*+bestaudio/best/bestvideo*",
        # "lang" keeps the original sound track ahead of dubbed ones.
        "format_sort": ["lang", f"height:{settings.max_height}", "vcodec:h264", "acodec:aac"],
        "noplaylist": True,
        "playlistend": 2,
        # A skipped fragment would be a hole in the video that nothing reports.
        "skip_unavailable_fragments": False,
        # The repairs only suit containers to players, and some need ffprobe.
        "fixup": "never",
    }


def _only_video(ydl: Any, info: dict[str, Any], name: str) -> dict[str, Any]:
    """A page with one embedded video comes as a playlist of one."""
    if "entries" not in info:
        return info
    entries = [entry for entry in info["entries"] if entry]
    if len(entries) == 1:
        video: dict[str, Any] = ydl.process_ie_result(entries[0], download=False)
        if "entries" not in video:
            return video
    raise SourceError(
        SourceReason.UNSUPPORTED,
        f"{name} holds {'several videos' if entries else 'no video'}. Give each video's own address; "
        "`sonoforge add` does that for a playlist.",
    )


def _check_announced(info: dict[str, Any], name: str, settings: DownloadSettings) -> None:
    if info.get("is_live"):
        raise PassingSourceError(
            SourceReason.UNSUPPORTED, f"{name} is a live stream. Build again when it has ended."
        )
    minutes = (info.get("duration") or 0) / 60
    if minutes > settings.max_minutes:
        raise SourceError(
            SourceReason.TOO_LARGE,
            f"{name} lasts {minutes:.1f} minutes, and the limit is {settings.max_minutes:g}. "
            "Raise downloads.max_minutes in sonoforge.yaml.",
        )
    streams = info.get("requested_formats") or [info]
    _check_size(sum(stream.get("filesize") or 0 for stream in streams), name, settings)


def _check_size(size: float, name: str, settings: DownloadSettings) -> None:
    if size > settings.max_megabytes * 1e6:
        raise SourceError(
            SourceReason.TOO_LARGE,
            f"{name} is larger than the limit of {settings.max_megabytes} MB. "
            "Raise downloads.max_megabytes in sonoforge.yaml, or lower downloads.max_height.",
        )


class _Meter:
    """Adds up picture and sound, and stops a transfer at the limit even if no size was announced."""

    def __init__(
        self, name: str, settings: DownloadSettings, progress: Callable[[float, float | None], None]
    ) -> None:
        self._name, self._settings, self._progress = name, settings, progress
        self._files: dict[str, float] = {}

    def __call__(self, status: dict[str, Any]) -> None:
        self._files[status["filename"]] = this = (
            status.get("downloaded_bytes") or status.get("total_bytes") or 0
        )
        earlier = sum(self._files.values()) - this
        _check_size(earlier + (status.get("total_bytes") or this), self._name, self._settings)
        total = status.get("total_bytes") or status.get("total_bytes_estimate")
        self._progress(earlier + this, earlier + total if total else None)


def _origin(info: dict[str, Any], url: str) -> Origin:
    # For a plain file, yt-dlp gives the day that it was copied to the server as the upload date.
    is_plain_file = canonical_url(info.get("url") or "") == canonical_url(info["webpage_url"])
    day = None if is_plain_file else info.get("upload_date")
    return Origin(
        title=without_credentials(info.get("title") or url, url),
        uploader=info.get("uploader") or info.get("channel"),
        upload_date=date.fromisoformat(day) if day else None,
        licence=info.get("license"),
    )
