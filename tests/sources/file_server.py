"""A file server on loopback that can also fail as real ones do.

with FileServer(folder) as server:
    download(server.url("lesson.mp4"), ...)
"""

import contextlib
import mimetypes
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit


@dataclass(frozen=True)
class Request:
    target: str
    headers: dict


class FileServer:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.requests = []
        self.statuses = {}
        """File names that are answered with this status instead."""
        self.refuses = lambda request: None
        """Gives the status that a single request is answered with instead, if any."""
        self.retry_after = None
        """Sent with those statuses."""
        self.needs_cookie = None
        """Requests that lack this text in their Cookie header get 401."""
        self.break_at = None
        """The offset in any file at which the connection is dropped."""
        self.announces_size = True
        self.stalls = False
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.files = self

    def url(self, name):
        return f"http://127.0.0.1:{self._server.server_port}/{quote(name)}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        files = self.server.files
        files.requests.append(Request(self.path, dict(self.headers)))
        name = unquote(urlsplit(self.path).path).lstrip("/")
        if files.stalls:
            files.closed.wait()
        elif status := files.statuses.get(name) or files.refuses(files.requests[-1]):
            self.send_response(status)
            if files.retry_after:
                self.send_header("Retry-After", files.retry_after)
            self.end_headers()
        elif files.needs_cookie and files.needs_cookie not in self.headers.get("Cookie", ""):
            self.send_error(401)
        elif ".." in Path(name).parts or not (files.folder / name).is_file():
            self.send_error(404)
        else:
            self._send(files, name)

    do_HEAD = do_GET  # noqa: N815

    def _send(self, files, name):
        data = (files.folder / name).read_bytes()
        wanted = re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))
        first = int(wanted[1]) if wanted else 0
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Type", mimetypes.guess_type(name)[0] or "application/octet-stream")
        if wanted:
            self.send_header("Content-Range", f"bytes {first}-{len(data) - 1}/{len(data)}")
        if files.announces_size:
            self.send_header("Content-Length", str(len(data) - first))
        self.end_headers()
        if self.command == "GET":
            # yt-dlp hangs up once it has seen enough to tell a file from a page.
            with contextlib.suppress(ConnectionError):
                self.wfile.write(data[first : files.break_at])

    def log_message(self, *_):
        pass
