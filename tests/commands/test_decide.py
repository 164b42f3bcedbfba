from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from sonoforge import api
from sonoforge.schemas.reviews import SpotMark
from sonoforge.warehouse.reviews import append, read_reviews
from tests.projects import configure
from tests.scripted_model import is_said, reading

ZOOM, PRESS = "Zoom in to inspect a small detail", "Press down to flatten the vessel"


@pytest.fixture
def copy(copy):
    configure(copy, guards={"max_loss": 1})
    return copy


def find(folder, answer, form="mcq", table="candidates"):
    rows = api.sql(folder, f"FROM {table} WHERE format = '{form}' AND answer = '{answer}' ORDER BY release")
    return rows[-1]["question_id"]


def latest(folder):
    rows = api.sql(folder, "FROM questions WHERE release = (SELECT max(release) FROM releases)")
    return {row["question_id"]: row for row in rows}


def states(folder, question_id):
    return [(each.action, each.state) for each in api.why(folder, question_id).reviews]


@pytest.mark.slow
def test_rejecting_a_member_breaks_up_its_set_and_undo_brings_it_back(copy, cli):
    before, zoom = latest(copy), find(copy, ZOOM)
    members = [name for name, row in before.items() if row["set_id"] == before[zoom]["set_id"] is not None]
    assert (
        cli("-C", copy, "decide", zoom[:6], "reject", "--reviewer", "Ana", "--reason", "No zoom").status == 0
    )
    assert "reject by Ana" in cli("-C", copy, "why", zoom).out
    api.build(copy)
    assert zoom not in latest(copy)
    assert [latest(copy)[name]["set_id"] for name in members if name != zoom] == [None] * 3
    verdict = api.why(copy, zoom).candidate
    assert (verdict.reason, verdict.detail.endswith(": No zoom")) == ("rejected_by_person", True)
    assert states(copy, zoom) == [("reject", "standing")]

    api.decide(copy, zoom, "undo", reviewer="Ben")
    api.build(copy)
    assert latest(copy)[zoom]["revision"] == before[zoom]["revision"]
    assert states(copy, zoom) == [("reject", "undone")]


@pytest.mark.slow
def test_accepting_overrules_a_check_on_that_revision_only(copy, model):
    model.script["read"] = lambda call: reading(call, lambda key, said: key != ZOOM and is_said(key, said))
    configure(copy, models={"judge": model.settings("stricter")})
    api.build(copy)
    free, choices = find(copy, ZOOM, "free"), find(copy, ZOOM)
    assert not {free, choices} & latest(copy).keys()

    for question in (free, choices):
        api.decide(copy, question, "accept", reviewer="Ana")
    api.build(copy)
    # Options were added to the second after Ana had seen it.
    assert (latest(copy)[free]["verified"], latest(copy)[choices]["verified"]) == ("person", "none")
    assert (states(copy, free), states(copy, choices)) == ([("accept", "standing")], [("accept", "stale")])
    assert "Ana overruled answer_supported." in [each.detail for each in api.why(copy, free).decisions]


@pytest.mark.slow
def test_an_edit_is_screened_again_and_never_rewritten(copy):
    good, bad = find(copy, ZOOM, "free"), find(copy, PRESS, "free")
    api.decide(copy, good, "edit", reviewer="Ana", question="What does the operator change?")
    api.decide(copy, good, "edit", reviewer="Ana", answer="Zoom to inspect detail")
    api.decide(copy, bad, "edit", reviewer="Ana", question="What does the narrator do?")
    api.build(copy)
    row = latest(copy)[good]
    assert (row["question"], row["answer"]) == ("What does the operator change?", "Zoom to inspect detail")
    history = api.why(copy, bad)
    assert (history.candidate.reason, history.revisions[-1].origin) == ("mentions_narration", "edit")


@pytest.mark.slow
def test_a_persons_stem_and_options_survive_further_edits_and_matching(copy, cli):
    zoom, wrong = find(copy, ZOOM), [f"{each} to inspect the region" for each in ("Tilt", "Rotate", "Sweep")]
    api.decide(copy, zoom, "edit", reviewer="Ana", question="What changes here?", wrong=wrong)
    edited = cli("-C", copy, "decide", zoom, "edit", "--reviewer=Ana", "--answer=Zoom in to inspect a detail")
    assert f"{find(copy, ZOOM, 'free')} has the same clip and key" in edited.out
    with pytest.raises(api.InputError, match="Build, then accept"):
        api.decide(copy, zoom, "accept", reviewer="Ana")
    api.build(copy)
    row = latest(copy)[zoom]
    assert (row["question"], set(row["options"])) == ("What changes here?", {*wrong, row["answer"]})


@pytest.mark.slow
def test_an_answer_that_is_edited_back_can_be_accepted(copy):
    zoom = find(copy, ZOOM, "free")
    for answer in ("Zoom to inspect detail", ZOOM):
        api.decide(copy, zoom, "edit", reviewer="Ana", answer=answer)
        api.build(copy)
    assert api.decide(copy, zoom, "accept", reviewer="Ana").revision == latest(copy)[zoom]["revision"]


@pytest.mark.slow
def test_only_accepted_questions_and_whole_sets_are_published_on_request(copy):
    before, free = latest(copy), find(copy, ZOOM, "free")
    members = [name for name, row in before.items() if row["set_id"]]
    configure(copy, review={"accepted_only": True})
    for question in (free, *members[1:]):
        api.decide(copy, question, "accept", reviewer="Ana")
    other = find(copy, PRESS, "free")
    for reviewer, question, right in (("Ana", other, True), ("Ben", other, False), ("Ana", members[0], True)):
        mark = {"question_id": question, "revision": "r", "was_kept": True, "key_is_right": right}
        append(copy, SpotMark(created_at=datetime.now(UTC), reviewer=reviewer, **mark))
    api.build(copy)
    assert list(latest(copy)) == [free]
    assert "| Kept | 1 of 2 |" in (copy / "releases/v2/README.md").read_text()
    api.decide(copy, members[0], "accept", reviewer="Ben")
    api.build(copy)
    assert set(latest(copy)) == {free, *members}


@pytest.mark.parametrize(
    ("action", "options", "message"),
    [
        ("reject", {}, "needs a reason"),
        ("acept", {}, 'Did you mean "accept"?'),
        ("undo", {}, "no decision to undo"),
        ("edit", {}, "changes nothing"),
        ("edit", {"wrong": ["a", "b"]}, "Give 3 wrong options"),
        ("edit", {"wrong": ["a", "b", "A."]}, "are the same"),
        ("edit", {"answer": " "}, "1 to 1000 characters"),
        ("accept", {"answer": "x"}, 'goes with "edit"'),
        ("accept", {"reviewer": " "}, "reviewer"),
    ],
)
def test_a_bad_decision_is_refused_and_stores_nothing(built, action, options, message):
    with pytest.raises(api.InputError, match=message):
        api.decide(built[0], find(built[0], ZOOM), action, **{"reviewer": "Ana"} | options)
    assert read_reviews(built[0]) == []


def test_reviewers_at_once_lose_nothing_and_a_damaged_line_stops_the_build(copy):
    zoom = find(copy, ZOOM)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda name: api.decide(copy, zoom, "accept", reviewer=name), ["Ana", "ana", "../李"] * 6
            )
        )
    assert len(read_reviews(copy)) == 18
    with (copy / "reviews/ana.jsonl").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    with pytest.raises(api.InputError, match=r"reviews/ana\.jsonl line 13 is damaged"):
        api.build(copy)
