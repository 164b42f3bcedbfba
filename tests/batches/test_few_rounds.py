"""Several lessons under the default settings, with a judge that objects and a solver that solves."""

import random

import pytest

from sonoforge import api
from tests.batches.answering import ROLES, use_batches
from tests.batches.test_rounds import QUESTIONS, finish
from tests.projects import configure
from tests.scripted_model import choice, is_said, pick, reading

pytestmark = pytest.mark.slow
ACTIONS = (
    "increase the gain", "increase the depth", "reduce the gain", "zoom in", "raise the frequency",
    "rotate the probe", "press down", "turn on colour", "tilt the probe", "freeze the image",
)  # fmt: skip
THINGS = ("cyst", "stone", "polyp", "septum", "shadow", "halo", "cleft", "bulge", "clot", "flap")
# Each has words of its own, so that none is taken for a copy. One alone in its category gives singles.
LESSONS = (
    ("abdominal", 5, "liver, to outline a bright {} just under its capsule"),
    ("abdominal", 6, "liver, to outline some faint {} lying near the dome"),
    ("abdominal", 7, "liver, to outline this round {} between two branches"),
    ("abdominal", 6, "liver, to outline any jagged {} along that lower edge"),
    ("cardiothoracic", 5, "heart, to outline one patchy {} behind both leaflets"),
    ("genitourinary", 5, "kidney, to outline her hollow {} inside an upper pole"),
    ("vascular", 5, "aorta, to outline his dense {} above where it divides"),
)


def write_lesson(folder, number, count, ending):
    dice = random.Random(number)
    steps = zip(dice.sample(ACTIONS, count), dice.sample(THINGS, count), strict=True)
    cues = [
        f"00:{at * 6:02}.400 --> 00:{at * 6 + 4:02}.600\n"
        f"{'Then ' * (at == 1)}I {action} at the {ending.format(thing)}."
        for at, (action, thing) in enumerate(steps)
    ]
    path = folder / f"{number}.vtt"
    path.write_text("\n\n".join(["WEBVTT", *cues]) + "\n")
    return path


def objects_at_times(option, clip):
    return not is_said(option, clip) and random.Random(option + clip).random() < 0.15


def solves_at_times(call):
    """It sees through the drafted options of a single step, and not through those of a rewrite."""
    is_drafted = any("Narrow the sector" in option for option in call.options.values())
    return pick(call, "outline") if is_drafted else choice("A")


def in_threes(call):
    numbers = list(range(1, call.text.count("Answer:") + 1))
    return {"sets": [numbers[at : at + 3] for at in range(0, len(numbers), 3)]}


def test_a_build_takes_at_most_six_rounds_and_ends_as_a_live_one(tmp_path, model):
    model.script |= {
        "read": lambda call: reading(call, maybe=objects_at_times),
        "blind_vote": solves_at_times,
        "group": in_threes,
    }
    batch, live = tmp_path / "batch", tmp_path / "live"
    for project in (batch, live):
        api.init(project)
        for number, (category, *content) in enumerate(LESSONS):
            api.add(project, write_lesson(tmp_path, number, *content), category=category)
    use_batches(batch)
    configure(live, models=dict.fromkeys(ROLES, model.settings()))

    result, rounds = finish(batch, model, lambda: api.build(batch))
    assert result.release == "v1"
    assert len(rounds) <= 6
    assert result.funnel.usable_sources == len(LESSONS)
    assert api.sql(batch, "SELECT 1 FROM decisions WHERE reason = 'blind_solvable'")
    assert api.sql(batch, "SELECT 1 FROM pairs WHERE NOT exclusive")
    assert api.sql(batch, "SELECT 1 FROM pairs WHERE attempt > 1")
    assert api.sql(batch, "SELECT 1 FROM revisions WHERE origin = 'rewrite'")
    assert model.asked("group")

    assert api.build(live).screening.checkers == result.screening.checkers != ()
    assert api.sql(batch, QUESTIONS) == api.sql(live, QUESTIONS) != []

    # An unchanged project would not run its stages at all.
    for project in (batch, live):
        again = api.build(project, retry_failed=True)
        assert (again.awaiting, again.model_calls, again.release) == (None, 0, None)
