"""What `why`, `rejected` and the review app say of misheard words, and of events that gave no question."""

import html
import re

import pytest

from sonoforge import api
from tests.commands.review.serving import served
from tests.projects import new_project
from tests.scripted_model import HONEST, ScriptedModel

LESSON = (
    "I increase the gane, to brighten the tissue.",
    "I point at the liver, to name it.",
    "I wipe the screen, to pass the time.",
    "I reduce the depth, to enlarge the blorp.",
)
FIXES = [{"heard": "gane", "meant": "gain", "lines": [1]}, {"heard": "blorp", "meant": "", "lines": [4]}]


def _events(call):
    reply = HONEST["events"](call)
    reply["episodes"][0]["steps"][1]["kind"] = "pointing"
    return reply


def _draft(call):
    singles = [each for each in HONEST["draft"](call)["singles"] if "wipe" not in each["answer"].lower()]
    return {"sets": [], "singles": singles}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passed-over")
    cues = (f"00:00:{at}0.000 --> 00:00:{at}4.000\n{text}" for at, text in enumerate(LESSON))
    (folder / "talk.vtt").write_text("\n\n".join(["WEBVTT", *cues]) + "\n")
    with ScriptedModel() as model:
        model.script |= {"mend": lambda call: {"fixes": FIXES}, "events": _events, "draft": _draft}
        root = new_project(folder / "project", model)
        api.add(root, folder / "talk.vtt", category="abdominal")
        api.build(root)
    return root


def on(root, word):
    """The multiple-choice candidate on the event with this word."""
    query = "FROM candidates JOIN events ON event_id = event_ids[1] WHERE format = 'mcq'"
    return next(row for row in api.sql(root, query) if word in row["quote"])


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.text)).split())


@pytest.mark.parametrize(
    ("word", "told"),
    [("gain", '"gane", corrected to "gain"'), ("depth", '"blorp", which could not be corrected')],
)
def test_each_mishearing_is_shown(root, cli, word, told):
    row = on(root, word)
    assert f"Misheard {told}" in " ".join(cli("-C", root, "why", row["question_id"]).out.split())
    with served(root) as app:
        for address in (f"/questions/{row['question_id']}", f"/sources/{row['source_id']}"):
            assert f"Misheard: {told}" in re.sub("[“”]", '"', text_of(app.get(address)))


def test_rejected_and_why_name_the_event_that_was_passed_over(root, cli):
    listed = " ".join(cli("-C", root, "rejected", "--reason", "trivial").out.lower().split())
    assert '"point at the liver": the narrator only names' in listed
    assert '"wipe the screen": the writer found nothing' in listed
    history = cli("-C", root, "why", on(root, "liver")["question_id"]).out
    assert "REJECTED: trivial" in history
    assert "to name it (pointing)" in history


def test_the_pages_name_the_event_and_its_kind(root):
    row = on(root, "liver")
    with served(root) as app:
        listing, source, question = (
            text_of(app.get(address)).lower()
            for address in (
                "/questions?reason=trivial",
                f"/sources/{row['source_id']}",
                f"/questions/{row['question_id']}",
            )
        )
    assert "wipe the screen (never written)" in listing
    assert ("carried out wipe the screen" in source, "pointed out point at the liver" in source) == (
        True,
        True,
    )
    assert ("pointed out point at the liver" in question, "never written" in question) == (True, True)
