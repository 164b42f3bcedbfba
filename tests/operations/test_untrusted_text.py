import shutil

import pytest

from sonoforge import api
from tests.operations.lab import questions
from tests.projects import configure, list_source
from tests.sources.file_server import FileServer

NAME = "-a'; DROP TABLE questions;-- [red]{{ 7 * 7 }} $(touch pwned):[0]%d"
GOAL = "to see [/bold] {{ 7 * 7 }} '); DROP TABLE questions;-- <b>the dome"


@pytest.mark.slow
def test_names_and_narration_stay_text(lab, cli):
    (lab / "videos/extra.mp4").rename(lab / f"{NAME}.mp4")
    (lab / "odd.vtt").write_text(
        f"WEBVTT\n\n00:03.400 --> 00:05.600\nI tilt the probe upward, {GOAL.replace('<', '&lt;')}.\n"
    )
    list_source(lab, f"./{NAME}.mp4", "odd.vtt")
    built = cli("-C", lab, "build")
    assert built.status == 0
    odd = next(each for each in questions(lab) if NAME in each.source_uri)
    assert "{{ 7 * 7 }} '); DROP TABLE questions;-- <b>the dome" in odd.answer
    shown = " ".join(cli("-C", lab, "why", odd.question_id).out.split())
    assert "[red]{{ 7 * 7 }}" in shown
    assert "DROP TABLE questions;-- <b>the dome" in shown
    assert (lab / "releases/v2" / odd.file_name).stat().st_size
    assert api.sql(lab, "SELECT DISTINCT release FROM questions ORDER BY 1")[-1] == {"release": "v2"}
    assert not list(lab.rglob("pwned"))


@pytest.mark.slow
def test_no_key_cookie_or_signature_is_stored_or_shown(lab, model, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("LAB_KEY", "sk-SECRET-key")
    cookies = tmp_path / "cookies.txt"
    cookies.write_text("# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tSECRET-cookie\n")
    configure(
        lab,
        models={"events": model.settings("keyed") | {"api_key_env": "LAB_KEY"}},
        downloads={"cookies": str(cookies)},
    )
    with FileServer(shutil.copytree(lab / "videos", tmp_path / "site")) as site:
        site.needs_cookie = "SECRET-cookie"
        list_source(lab, site.url("extra.mp4") + "?Signature=SECRET-one", "videos/extra.vtt")
        list_source(lab, site.url("gone.mp4") + "?token=SECRET-two", "videos/extra.vtt")
        list_source(lab, "videos.example.org/a.mp4?token=SECRET-three")
        assert "SECRET" not in cli("-C", lab, "build", "--plan", "--json").out
        outcome = cli("-C", lab, "build")
    assert (outcome.status, len(api.releases(lab))) == (3, 2)
    assert {call.key for call in model.asked("events")} == {"sk-SECRET-key"}
    assert "SECRET" not in outcome.out + outcome.err
    files = [path for path in lab.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"SECRET" in path.read_bytes()] == ["sources.csv"]
    # Parquet and DuckDB compress their text.
    for table in api.sql(lab, "SHOW TABLES"):
        assert "SECRET" not in str(api.sql(lab, f"FROM {table['name']}"))
