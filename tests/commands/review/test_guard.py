import socket
import subprocess

import httpx
import pytest

from sonoforge.warehouse.reviews import read_reviews
from sonoforge.web.server import _token
from tests.commands.review.serving import served
from tests.operations.mishaps import COMMAND

ZOOM = "Zoom in to inspect a small detail"


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:8000", 200), ("example.org", 403), ("127.0.0.1.example.org", 403)],
)
def test_only_loopback_names_are_served(app, host, status):
    assert app.get("/", headers={"Host": host}).status_code == status


def test_only_the_apps_own_pages_decide(app, copy, find):
    row = find(ZOOM)
    address = f"/questions/{row['question_id']}"
    form = {"action": "accept", "reviewer": "Ana", "revision": row["revision"]}
    for headers in ({"Origin": "http://example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert app.post(address, data=form, headers=headers).status_code == 403
    assert httpx.post(app.base_url.join(address), data=form).status_code == 403
    assert app.post(address, data=form | {"note": "x" * 100_000}).status_code == 413
    assert read_reviews(copy) == []
    assert app.post(address, data=form).status_code == 303


def test_nothing_but_the_projects_media_is_served(app, copy, find, tmp_path):
    for address in ("/static/%2e%2e/app.py", "/calls/..%2f..%2fsonoforge.yaml", "/sonoforge.yaml", "/docs"):
        assert app.get(address).status_code == 404
    row, outside = find(ZOOM), tmp_path / "private.mp4"
    outside.write_text("private")
    (clip := copy / "releases/v1" / row["file_name"]).unlink()
    clip.symlink_to(outside)
    assert app.get(f"/media/{row['question_id']}/clip.mp4").content[4:8] == b"ftyp"


def test_a_token_is_needed_once_and_leaves_the_address(copy):
    with served(copy, token="s" * 20) as app:
        assert [app.get(each).status_code for each in ("/", "/static/app.css", "/?token=é")] == [403] * 3
        page = app.get(f"/questions?token={'s' * 20}&status=kept", follow_redirects=True)
        assert (page.status_code, page.url.query) == (200, b"status=kept")
        assert app.get("/sources").status_code == 200


def test_any_other_address_gets_a_token():
    assert [_token(host) is None for host in ("127.0.0.1", "::1", "0.0.0.0", "lab-pc")] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.slow
def test_the_command_serves_until_it_is_told_to_end(built, cli):
    with subprocess.Popen([*COMMAND, "-C", built[0], "review", "--port=0"], stdout=subprocess.PIPE) as app:
        try:
            assert "Release v1" in httpx.get(app.stdout.readline().split()[1].decode(), timeout=60).text
        finally:
            app.terminate()
    assert app.returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = cli("-C", built[0], "review", "--port", taken.getsockname()[1])
    assert (refused.status, "Choose another --port" in " ".join(refused.err.split())) == (2, True)
