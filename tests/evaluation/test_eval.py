import json
import re
import shutil
from base64 import b64decode

import cv2
import numpy as np
import pytest

from sonoforge import api
from sonoforge.schemas.cost import BudgetError
from sonoforge.tasks.evaluation.media import video_for
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.models.calls.media import VideoTerms
from tests.evaluation.providers import parts, pictures_of, text_of
from tests.evaluation.releases import OPTIONS, publish, question
from tests.projects import configure
from tests.scripted_model import Http, choice
from tests.video import makers

SHARED = {"set_id": "s1", "set_scope": "video", "question": "What is done?"}
SET = [question(n, n, file_name=f"clips/{n}.mp4", **SHARED) for n in range(4)]
FREE = [question(n, None, file_name="clips/0.mp4") for n in range(10, 14)]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """The frames of clip N count up from 40 N."""
    folder, frames = tmp_path_factory.mktemp("clips"), list(makers.numbered(160))
    return {
        f"clips/{n}.mp4": makers.write_video(folder / f"{n}.mp4", frames[40 * n : 40 * n + 40])
        for n in range(4)
    }


@pytest.fixture
def run(project, provider):
    def run(name="openai/eye", release="latest", **options):
        return api.evaluate(project, release, model=provider.settings(name), **options)

    return run


def numbers_in(body):
    data = (np.frombuffer(b64decode(url.partition(",")[2]), np.uint8) for url in pictures_of(body))
    return [makers.number_of(cv2.imdecode(each, cv2.IMREAD_COLOR)) for each in data]


def looking(body):
    """Right if it is shown anything, and else A."""
    seen = numbers_in(body)
    wanted = OPTIONS[seen[0] // 40] if seen else None
    letters = {text: letter for letter, text in re.findall(r"^([A-D])\. (.*)$", text_of(body), re.MULTILINE)}
    return f"Answer: {letters.get(wanted, 'A')}"


def by_case(*replies):
    return lambda body: replies[int(re.search(r"case (\d+)", text_of(body))[1]) % 10]


def standing(result):
    return result.sections[0].leaderboard[0]


@pytest.mark.slow
def test_each_mode_shows_what_it_says_and_only_looking_beats_chance(project, provider, run, clips):
    publish(project, SET, clips)
    provider.reply = looking
    shown, texts, scores = {}, {}, {}
    for mode, frames in (("frames", 4), ("shuffled", 4), ("single-frame", None), ("blind", None)):
        provider.bodies.clear()
        scores[mode] = standing(run(mode=mode, frames=frames)).score
        shown[mode], texts[mode] = min(map(numbers_in, provider.bodies)), text_of(provider.bodies[0])
    assert scores == {"frames": 1, "shuffled": 1, "single-frame": 1, "blind": 0.25}
    assert (shown["frames"], shown["single-frame"], shown["blind"]) == ([5, 15, 25, 35], [20], [])
    assert shown["shuffled"] != sorted(shown["shuffled"]) == shown["frames"]
    assert texts["shuffled"] == texts["frames"]
    assert "I press down" not in "".join(texts.values())
    [section] = api.report(project).sections
    assert [(row.against, row.score) for row in section.gains] == [
        ("eye, blind", 0.75),
        ("eye, single-frame", 0),
        ("eye, 4 shuffled", 0),
    ]


def test_the_default_is_the_clip_itself_where_the_provider_takes_it(project, provider, run, clips):
    publish(project, SET[:1], clips)
    assert (run("hosted_vllm/eye").mode, run("openai/eye").mode) == ("video", "frames")
    video = parts(provider.bodies[0])[0]["video_url"]["url"]
    assert b64decode(video.partition(",")[2]) == clips["clips/0.mp4"].read_bytes()
    assert len(pictures_of(provider.bodies[1])) == 8


def test_a_short_clip_is_held_on_its_last_frame_and_a_large_one_shrinks(tmp_path):
    short = makers.write_video(tmp_path / "short.mp4", makers.numbered(8))
    (tmp_path / "held.mp4").write_bytes(video_for(short, VideoTerms("file", 10**7, 2)).data)
    numbers = [makers.number_of(frame) for frame in makers.read_video(tmp_path / "held.mp4")[1]]
    assert probe(tmp_path / "held.mp4").duration_s >= 2
    assert (numbers == sorted(numbers), set(numbers), numbers[-1]) == (True, set(range(8)), 7)

    large = makers.write_video(tmp_path / "large.mp4", makers.scan(1, 30))
    terms = VideoTerms("file", large.stat().st_size // 3, 2)
    fitted = video_for(large, terms)
    (tmp_path / "small.mp4").write_bytes(fitted.data)
    assert len(fitted.data) <= terms.max_bytes
    assert len(makers.read_video(tmp_path / "small.mp4")[1]) == 30
    assert video_for(large, terms).sha256 == fitted.sha256


@pytest.mark.slow
def test_rotations_tell_a_favourite_letter_from_looking(project, provider, run, clips):
    publish(project, SET, clips)
    provider.reply = looking
    rows = [run(mode=mode, rotations=True).sections[0].rotations[0] for mode in ("single-frame", "blind")]
    assert [(row.score, row.mean_accuracy) for row in rows] == [(1, 1), (0, 0.25)]
    stored = "SELECT mode, count(*), bool_and(all_rotations_right) FROM scores GROUP BY 1 ORDER BY 1"
    assert [tuple(row.values()) for row in api.sql(project, stored)] == [
        ("blind", 4, False),
        ("single-frame", 4, True),
    ]


def test_errors_refusals_and_unparsed_replies_are_counted_apart(project, provider, run, cli):
    publish(project, [question(n, 1) for n in range(5)])
    refusal = "I'm sorry, but I can't help with that."
    provider.reply = by_case(
        "B", "I do not know.", refusal, (500, "down"), f"{refusal} Still, the answer is B."
    )
    arguments = ("-C", project, "eval", "v1", "--model", json.dumps(provider.settings("openai/eye")))
    outcome = cli(*arguments, "--mode", "blind", "--json")
    row = outcome.json["sections"][0]["leaderboard"][0]
    assert (outcome.status, outcome.json["pending"]) == (3, 1)
    assert [row[key] for key in ("questions", "score", "unparsed", "refused", "errors")] == [4, 0.5, 1, 1, 1]
    assert api.sql(project, "SELECT avg(score) AS mean FROM scores") == [{"mean": 0.5}]

    provider.reply = lambda body: "B"
    again = cli(*arguments, "--mode", "blind")
    assert again.status == 0
    assert "1 unparsed, 1 refused" in again.out
    assert "4 of 5 were there already. New model calls: 1." in again.out
    assert standing(run(mode="blind", retry_failed=True)).score == 0.8


@pytest.mark.slow
def test_a_new_release_reuses_the_answers_to_unchanged_questions(project, provider, run):
    publish(project, [question(0), question(1)])
    run(mode="blind")
    shutil.rmtree(project / "store")
    publish(project, [question(0), question(1, question="Reworded?"), question(2)])
    counts = "SELECT release, count(*) AS n FROM scores GROUP BY 1 ORDER BY 1"
    assert [row["n"] for row in api.sql(project, counts)] == [2, 1]
    result = run(mode="blind")
    assert (result.reused, result.model_calls) == (1, 2)
    assert [row["n"] for row in api.sql(project, counts)] == [2, 3]


def test_a_run_stops_at_its_budget_and_the_next_goes_on(project, provider, run):
    publish(project, [question(n) for n in range(5)])
    configure(project, budget={"calls": 3})
    with pytest.raises(BudgetError):
        run(mode="blind")
    assert (standing(run(mode="blind")).questions, len(provider.bodies)) == (5, 5)


def test_a_line_torn_by_a_crash_costs_only_its_answer(project, provider, run):
    publish(project, [question(n) for n in range(3)])
    file = project / "evals" / run(mode="blind").run / "answers.jsonl"
    file.write_bytes(file.read_bytes()[:-30])
    result = run(mode="blind")
    assert (result.reused, standing(result).questions) == (2, 3)


def test_a_missing_or_damaged_clip_is_an_error_and_never_a_blind_question(project, provider, run, clips):
    release = publish(project, SET, clips)
    for number in (0, 1):
        (release.folder / f"clips/{number}.mp4").unlink()
    (release.folder / "clips/1.mp4").write_text("damaged")
    result = run(mode="single-frame")
    assert (standing(result).errors, result.pending) == (2, 2)
    assert [len(pictures_of(body)) for body in provider.bodies] == [1, 1]
    assert any("clip is missing" in note for note in result.notes)


@pytest.mark.slow
def test_the_judge_gives_a_point_for_each_part_and_names_the_one_that_failed(project, provider, run, model):
    publish(project, FREE)
    provider.reply = by_case("press, vein", "press", "vein", "<think>press, vein</think>No idea")
    model.script["other"] = lambda call: Http(500)
    assert standing(run(mode="blind", judge=False)).unjudged == 4
    assert not model.calls
    failed = run(mode="blind")
    assert (failed.pending, standing(failed).score) == (4, None)

    def judge(call):
        word = "press" if "only the visual evidence" in call.text else "vein"
        return choice("yes" if word in call.line("Reply") else "no")

    model.script["other"] = judge
    assert standing(run(mode="blind")).score == 1
    assert [tuple(row.values()) for row in api.sql(project, "SELECT score, error_type FROM scores")] == [
        (2, "none"),
        (1, "wrong_conclusion"),
        (1, "wrong_visual_evidence"),
        (0, "both_fail"),
    ]
    assert run(mode="blind").model_calls == 0
    configure(project, models={"judge": model.settings("other")})
    assert (run(mode="blind").model_calls, len(provider.bodies)) == (8, 4)


@pytest.mark.slow
def test_a_model_that_wrote_or_judges_the_questions_is_pointed_out(project, run, model):
    publish(project, FREE[:1], models={"writer": "azure/scripted-2026-01-31"})
    model.script["other"] = lambda call: choice("yes")
    for notes in (run("openai/scripted", mode="blind").notes, api.report(project).notes):
        assert [word in " ".join(notes) for word in ("wrote these questions", "judges its own")] == [True] * 2
    assert not any("own" in note for note in run(mode="blind").notes)


@pytest.mark.slow
def test_a_sample_keeps_sets_whole(project, run):
    publish(project, [question(n, n % 4, set_id=f"s{n // 4}", set_scope="video") for n in range(16)])
    assert [run(mode="blind", limit=limit).reused for limit in (2, 5)] == [0, 4]
    assert api.report(project).sections[0].sets[0].sets == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--mode", "frame"), 'Did you mean "frames"'),
        (("--mode", "video"), "Use --mode frames"),
        (("--mode", "frames"), "has no clips here"),
        (("--mode", "blind", "--frames", 4), "--frames takes"),
        (("--frames", 500), "--frames takes"),
        (("--split", "tset"), 'Did you mean "test"'),
        (("--format", "free"), "no free question"),
        (("--limit", 0), "at least 1"),
        (("--model", "nonsense"), "PROVIDER/MODEL"),
        (("--model", "{name: a/b"), "not valid YAML"),
        (("--model", "{name: a/b, options: {api_key: x}}"), "environment"),
    ],
)
def test_a_wrong_argument_is_explained_before_anything_is_asked(project, provider, cli, arguments, message):
    publish(project, [question(0)])
    model = json.dumps(provider.settings("openai/eye"))
    outcome = cli("-C", project, "eval", "v1", "--model", model, *arguments)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not provider.bodies
    assert not (project / "evals").exists()
