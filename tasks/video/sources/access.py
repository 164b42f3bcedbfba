"""Where the cookies for downloads come from. Their values are read in cookies.py only."""

import os
from pathlib import Path

from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.schemas.record import digest
from sonoforge.warehouse.project import Project


def download_settings(project: Project) -> DownloadSettings:
    """The settings with the cookie file's full path. The environment overrides sonoforge.yaml."""
    settings = project.settings.downloads
    file = os.environ.get("SONOFORGE_COOKIES", "").strip()
    browser = os.environ.get("SONOFORGE_COOKIES_FROM_BROWSER", "").strip()
    if not (file or browser):
        file, browser = settings.cookies or "", settings.cookies_from_browser or ""
    return settings.model_copy(
        update={
            "cookies": str(project.locate(file)) if file else None,
            "cookies_from_browser": browser or None,
        }
    )


def login_stamp(settings: DownloadSettings) -> str:
    """A hash that changes with the cookies, so that what a site has refused is asked for again."""
    try:
        saved = Path(settings.cookies).stat().st_mtime_ns if settings.cookies else None
    except OSError:
        saved = None
    return digest(saved, settings.cookies_from_browser)
