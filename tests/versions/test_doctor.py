import shutil
import socket
import sys
from types import SimpleNamespace

import pytest

from sonoforge import api
from sonoforge.tasks.models.weights import hub
from sonoforge.tasks.operations.doctor import machine
from tests.projects import configure, list_source


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    """An empty cache, a roomy disk, and no network."""

    def refuse(*arguments, **_):
        pytest.fail(f"doctor reached for the network: {arguments}")

    monkeypatch.setenv("SONOFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100e9))
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def found(folder, name):
    [check] = [check for check in api.doctor(folder).checks if name in check.name]
    assert (check.fix is None) == (check.status == "ok")
    return check


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_outside_a_project_the_defaults_are_checked_and_nothing_is_written(tmp_path, cli):
    outcome = cli("-C", tmp_path, "doctor", "--json")
    checks = {check["name"]: check for check in outcome.json["checks"]}
    assert (outcome.status, outcome.json["project"]) == (0, None)
    assert checks["ffmpeg"]["status"] == checks["JavaScript"]["status"] == "ok"
    assert checks["speech model"]["status"] == "warning"
    assert "not downloaded (about 6." in checks["model for events, writer, blind, judge"]["detail"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('[ "$1" = -version ] || { echo "Unknown encoder libx264" >&2; exit 1; }', "Unknown encoder"),
        ("true", "is no ffmpeg"),
    ],
)
def test_an_ffmpeg_that_cannot_encode(tmp_path, monkeypatch, cli, script, words):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", program(tmp_path / "ffmpeg", script))
    outcome = cli("-C", tmp_path, "doctor")
    assert outcome.status == 1
    assert words in outcome.out
    assert "Fix: Unset IMAGEIO_FFMPEG_EXE" in outcome.out


def test_llama_cpp_without_its_system_library(tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text(
        "raise ImportError('libgomp.so.1: cannot open shared object file')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "libgomp1" in found(tmp_path, "llama.cpp").fix


def test_an_old_deno_is_a_problem_only_for_youtube(project, tmp_path, monkeypatch):
    old = program(tmp_path / "deno", "echo deno 1.46.0")
    monkeypatch.setitem(sys.modules, "deno", SimpleNamespace(find_deno_bin=lambda: old))
    assert found(project, "JavaScript").status == "warning"
    list_source(project, "https://youtu.be/aaaaaaaaaaa")
    check = found(project, "JavaScript")
    assert check.status == "problem"
    assert "pip install" in check.fix


@pytest.mark.parametrize(
    ("judge", "environment", "status", "words"),
    [
        ("anthropic/any", {}, "problem", "ANTHROPIC_API_KEY is not set"),
        ("gpt-any", {"OPENAI_API_KEY": "sk-secret"}, "ok", "OPENAI_API_KEY is set"),
        ("gemini/any", {"GOOGLE_API_KEY": "sk-secret"}, "ok", "GOOGLE_API_KEY is set"),
        ("openai/any", {"OPENAI_API_KEY": "sk-secret\n"}, "problem", "has a space"),
        (
            {"name": "openai/any", "api_key_env": "MINE"},
            {"OPENAI_API_KEY": "k"},
            "problem",
            "MINE is not set",
        ),
        ("bedrock/any", {}, "warning", "does not know"),
    ],
)
def test_keys(project, monkeypatch, judge, environment, status, words):
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    configure(project, models={"judge": judge})
    check = found(project, "judge")
    assert check.status == status
    assert words in check.detail
    assert "sk-secret" not in str(check)


def test_a_local_model_is_found_where_a_build_would_keep_it(project):
    def make(target):
        target.mkdir()
        (target / "model.gguf").write_bytes(b"GGUF")

    configure(project, models={"judge": "local/owner/model-1B"})
    assert found(project, "judge").status == "warning"
    folder = hub.cached("owner/model-1B", "", make)
    assert found(project, "judge").status == "ok"
    (folder / "model.gguf").write_text("<html>")
    assert "not a GGUF file" in found(project, "judge").detail
    configure(project, models={"judge": "local/models/gone.gguf"})
    assert found(project, "judge").status == "problem"


def test_memory_and_disk_are_held_against_the_models(project, tmp_path, monkeypatch):
    (tmp_path / "limit").write_text("8000000000\n")
    monkeypatch.setattr(machine, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    assert found(project, "memory").status == "ok"
    configure(project, models={"judge": "local/owner/model-70B"})
    checks = {check.name: check.status for check in api.doctor(project).checks}
    assert (checks["memory"], checks["model cache"], checks["disk"]) == ("warning", "problem", "ok")


def test_a_missing_cookie_file_is_a_problem(project):
    configure(project, downloads={"cookies": "gone.txt"})
    assert found(project, "cookies").status == "problem"


def test_every_bad_file_is_reported_with_its_fix(project):
    list_source(project, "gone.mp4")
    configure(project, wrokers=2)
    (project / "vocabulary.yaml").write_text("field: [")
    problems = [check for check in api.doctor(project).checks if check.status == "problem"]
    assert [check.detail.split()[0] for check in problems] == ["sonoforge.yaml", "vocabulary.yaml", "These"]
    assert problems[0].fix == 'Did you mean "workers"?'
    assert "gone.mp4" in problems[2].detail
