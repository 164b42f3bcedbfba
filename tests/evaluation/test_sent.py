"""A run records the settings that went over the wire, and not those that were asked for."""

import json
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.tasks.evaluation.report import writing
from tests.evaluation.releases import publish, question
from tests.video import makers


@pytest.fixture
def run(project, provider, tmp_path, monkeypatch):
    """Gives the result, and what run.json says."""
    monkeypatch.setattr(writing, "plot_of", lambda section, table: None)
    # litellm asks Ollama about the model, at this address.
    monkeypatch.setenv("OLLAMA_API_BASE", provider.address)
    clip = makers.write_video(tmp_path / "clip.mp4", makers.numbered(6))
    publish(project, [question(0, file_name="clips/0.mp4")], {"clips/0.mp4": clip})

    def run(name, settings=None, **options):
        result = api.evaluate(project, model=provider.settings(name, **settings or {}), **options)
        return result, json.loads((project / "evals" / result.run / "run.json").read_text())

    return run


def test_gemini_is_told_a_frame_rate(project, provider, run):
    stored = [run("gemini/gemini-2.5-pro", **options)[1] for options in ({}, {"fps": 0.5}, {"fps": 4})]
    rates = [body["contents"][0]["parts"][0]["video_metadata"] for body in provider.bodies]
    assert rates == [{"fps": 4}, {"fps": 0.5}]
    assert [(each["fps"], each["sent"]["fps"]) for each in stored] == [(4, 4), (0.5, 0.5), (4, 4)]
    labels = {row.run for row in api.report(project).sections[0].leaderboard}
    assert labels == {"gemini-2.5-pro, video at 4 fps", "gemini-2.5-pro, video at 0.5 fps"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gemini/gemini-2.5-pro", {"fps": 25}),
        ("gemini/gemini-2.5-pro", {"fps": 0}),
        ("gemini/gemini-2.5-pro", {"fps": 2, "mode": "frames"}),
        ("hosted_vllm/eye", {"fps": 2}),
        ("openai/eye", {"fps": 2}),
    ],
)
def test_a_rate_that_would_not_be_sent_is_refused(provider, run, name, options):
    with pytest.raises(api.InputError, match="--fps goes"):
        run(name, **options)
    assert not provider.bodies


def test_the_report_says_what_was_left_to_the_server_and_how_many_frames_a_clip_gave(project, run):
    run("hosted_vllm/eye")
    run("openai/eye", {"options": {"temperature": 0.2}})
    report = api.report(project)
    assert {row.run: row.sent for row in report.sections[0].leaderboard} == {
        "hosted_vllm/eye, video": "max_tokens 4096, the provider's own temperature, "
        "the server's own frame rate",
        "openai/eye, 8 frames": "temperature 0.2, max_tokens 4096, frames 6",
    }
    assert "frames 6" in Path(report.page).read_text()


def test_a_temperature_that_the_model_does_not_take_is_not_recorded_as_used(provider, run):
    asked = {"options": {"temperature": 0, "seed": 7}}
    result, stored = run("openai/o3", asked, mode="blind")
    assert ("temperature" in provider.bodies[0], provider.bodies[0]["seed"]) == (False, 7)
    assert (stored["options"], stored["sent"]) == ({"seed": 7}, {"seed": 7})
    assert stored["dropped_options"] == {"temperature": 0}
    assert "was asked without temperature" in " ".join(result.notes)
    assert run("openai/o3", asked, mode="blind")[0].reused == 1


@pytest.mark.parametrize("route", ["ollama", "ollama_chat"])
def test_ollama_is_told_its_context_and_another_context_is_another_run(provider, run, route):
    stored = [run(f"{route}/eye", settings, mode="blind")[1] for settings in ({}, {"context": 8192})]
    assert [(body["options"]["num_ctx"], body["truncate"]) for body in provider.bodies] == [
        (32768, False),
        (8192, False),
    ]
    assert [each["sent"]["context"] for each in stored] == [32768, 8192]
