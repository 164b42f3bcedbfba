"""Reads the user's cookies into memory.

Given the file itself, yt-dlp would rewrite it, pass over a missing one, and print lines that it can't read.
"""

import io
import re
from http.cookiejar import Cookie
from pathlib import Path

from yt_dlp.cookies import SUPPORTED_BROWSERS, YoutubeDLCookieJar, extract_cookies_from_browser

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.media_settings import DownloadSettings
from sonoforge.warehouse.reading.text_files import read_text

_MAX_BYTES = 20_000_000
# Editors turn tabs into spaces, and strip the tab before an empty value.
_LINE = re.compile(
    r"(?i)(\S+)\s+(true|false)\s+(/\S*)\s+(true|false)(?:\s+(\d+)(?:\.\d+)?)?\s+(\S+)(?:\s+(.*))?"
)
_EXPORT = "Export the cookies again in Netscape format (cookies.txt)."


def read_cookies(settings: DownloadSettings) -> list[Cookie]:
    browser = _from_browser(settings.cookies_from_browser) if settings.cookies_from_browser else []
    return browser + (_from_file(Path(settings.cookies)) if settings.cookies else [])


def _from_file(path: Path) -> list[Cookie]:
    if not path.is_file():
        raise InputError(
            f"The cookie file {path} is not there. Correct downloads.cookies or SONOFORGE_COOKIES."
        )
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is larger than {_MAX_BYTES // 1_000_000} MB. {_EXPORT}")
    lines = []
    for number, written in enumerate(read_text(path).split("\n"), start=1):
        line = written.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line)):
            raise InputError(f"{path.name} line {number} is not a cookie. {_EXPORT}")
        domain, subdomains, where, secure, expires, name, value = found.groups("")
        if subdomains.upper() == "TRUE" and not domain.startswith("."):
            domain = f".{domain}"
        shared = "TRUE" if domain.startswith(".") else "FALSE"
        lines.append(
            "\t".join((domain, shared, where, secure.upper(), expires, name, value.replace("\t", " ")))
        )
    if not lines:
        raise InputError(f"{path.name} holds no cookies. {_EXPORT}")
    jar = YoutubeDLCookieJar(io.StringIO("\n".join(["# Netscape HTTP Cookie File", *lines, ""])))
    jar.load()
    return list(jar)


def _from_browser(choice: str) -> list[Cookie]:
    name, _, profile = (part.strip() for part in choice.partition(":"))
    if name.lower() not in SUPPORTED_BROWSERS:
        raise InputError(
            f'The browser "{name}" is not known. {did_you_mean(name, sorted(SUPPORTED_BROWSERS))}'
        )
    folder = str(Path(profile).expanduser()) if profile.startswith("~/") else profile
    try:
        return list(extract_cookies_from_browser(name.lower(), folder or None))
    except Exception as error:  # Each browser's database and key ring fails in its own way.
        raise InputError(
            f"The cookies of {name} cannot be read: {error}. Close the browser, name its profile as in "
            f'"{name}:PROFILE", or export a cookie file and set downloads.cookies.'
        ) from None
