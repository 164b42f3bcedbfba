"""Decisions through real builds, in which a question gets another id."""

import json
import re
import shutil
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.warehouse.project import Project
from tests.commands.review.serving import served
from tests.projects import configure

pytestmark = pytest.mark.slow
ZOOM_AT_S, RIGHT = 13.5, "Zoom to inspect detail"


@pytest.fixture
def copy(copy):
    """With subtitles of its own."""
    configure(copy, guards={"max_loss": 1})
    listing = (copy / "sources.csv").read_text()
    for row in Project.open(copy).sources:
        listing = listing.replace(row.subtitles, str(shutil.copy(row.subtitles, copy)))
    (copy / "sources.csv").write_text(listing)
    return copy


def move_subtitles(folder):
    for path in folder.glob("*.vtt"):
        path.write_text(path.read_text().replace(".400", ".600"))


def on_zoom(folder, form):
    """The newest question on the fourth scan alone, which only one lesson has."""
    where = f"format = '{form}' AND start_s BETWEEN 11.9 AND {ZOOM_AT_S} AND end_s > {ZOOM_AT_S}"
    return api.sql(folder, f"FROM candidates WHERE {where} ORDER BY release NULLS LAST")[-1]


def as_format_1(folder):
    for path in (folder / "reviews").glob("*.jsonl"):
        lines = [json.loads(line) | {"format": 1} for line in path.read_text().splitlines()]
        path.write_text(
            "".join(json.dumps({k: v for k, v in x.items() if k != "footage"}) + "\n" for x in lines)
        )


def causes(changes, question_id):
    return {cause.kind for each in changes if each.question_id == question_id for cause in each.causes}


def test_a_rejection_holds_under_a_new_id_until_it_is_undone_there(copy, cli):
    old = on_zoom(copy, "free")["question_id"]
    api.decide(copy, old, "reject", reviewer="Ana", reason="No zoom")
    as_format_1(copy)
    stored = (copy / "reviews/ana.jsonl").read_bytes()
    move_subtitles(copy)
    api.build(copy)
    rows = [on_zoom(copy, form) for form in ("mcq", "free")]
    assert [(row["reason"], row["question_id"] == old) for row in rows] == [("rejected_by_person", False)] * 2
    assert (copy / "reviews/ana.jsonl").read_bytes() == stored
    removed = api.diff(copy, "v1", "v2").removed
    blamed = {each.question_id for each in removed if "rejected" in causes(removed, each.question_id)}
    assert old in blamed
    assert all(api.why(copy, name).candidate.end_s > ZOOM_AT_S for name in blamed)
    new = rows[0]["question_id"]
    assert f"Made on {old}" in cli("-C", copy, "why", new).out
    with served(copy) as app:
        assert "No zoom" in app.get(f"/questions/{new}").text
        assert new in app.get("/questions?review=decided").text
        assert f"Undone: reject {old} by Ana" in cli("-C", copy, "decide", new, "undo", "--reviewer=Ben").out
        assert new not in app.get("/questions?review=decided").text
    api.build(copy)
    assert on_zoom(copy, "free")["status"] == "kept"


def test_a_correction_outlasts_the_only_trail_that_had_its_question(copy):
    move_subtitles(copy)
    api.build(copy, until="match")
    api.decide(copy, on_zoom(copy, "mcq")["question_id"], "edit", reviewer="Ana", answer=RIGHT)
    as_format_1(copy)
    with pytest.raises(api.InputError, match="Build, then accept"):
        api.decide(copy, on_zoom(copy, "free")["question_id"], "accept", reviewer="Ben")
    api.build(copy, until="transcribe")
    for path in copy.glob("*.vtt"):
        path.write_text(path.read_text().replace(".600 -->", ".400 -->"))
    assert "not found" not in " ".join(api.build(copy).notes)
    rows = [on_zoom(copy, form) for form in ("mcq", "free")]
    assert [(row["status"], row["answer"]) for row in rows] == [("kept", RIGHT)] * 2
    assert "edited" in causes(api.diff(copy, "v1", "v2").changed, rows[1]["question_id"])
    assert api.decide(copy, rows[1]["question_id"], "accept", reviewer="Ben").footage.answer == RIGHT


def test_a_decision_whose_footage_is_unknown_is_named(copy):
    old = on_zoom(copy, "free")["question_id"]
    api.decide(copy, old, "reject", reviewer="Ana", reason="No zoom")
    as_format_1(copy)
    file = copy / "reviews/ana.jsonl"
    lost = {"question_id": "0123456789ab", "basis": "older", "revision": "older"}
    file.write_text(json.dumps(json.loads(file.read_text()) | lost))
    assert "not found: 1 (reject of 0123456789ab" in " ".join(api.build(copy).notes)
    with served(copy) as app:
        assert "not found: 1 (reject of 0123456789ab" in app.get("/").text


def test_a_clone_without_releases_publishes_only_once_it_knows_the_footage(copy):
    api.decide(copy, on_zoom(copy, "free")["question_id"], "reject", reviewer="Ana", reason="No zoom")
    as_format_1(copy)
    for folder in ("releases", "store/tables"):
        shutil.rmtree(copy / folder)
    with pytest.raises(api.SonoforgeError, match="Build again"):
        api.build(copy)
    assert api.build(copy).release == "v1"
    assert on_zoom(copy, "mcq")["reason"] == "rejected_by_person"


def test_a_key_that_a_spot_check_found_wrong_waits_for_a_person(copy, cli):
    row = on_zoom(copy, "free")
    form = {"question_id": row["question_id"], "revision": row["revision"], "note": "It is depth"}
    with served(copy) as app:
        app.post("/spot-check?name=Ana", data=form | {"verdict": "wrong"})
        [note] = api.build(copy).notes
        twin = on_zoom(copy, "mcq")
        assert (twin["reason"], on_zoom(copy, "free")["reason"]) == ("rejected_by_person",) * 2
        assert "It is depth" in " ".join(cli("-C", copy, "why", twin["question_id"]).out.split())
        assert "It is depth" in app.get(f"/questions/{twin['question_id']}").text
        count = re.search(r"another look: 1\. Questions that they concern: (\d+)", note)[1]
        assert f">{count} in need of another look" in app.get("/").text
    api.decide(copy, twin["question_id"], "edit", reviewer="Ben", answer=RIGHT)
    api.build(copy)
    assert (on_zoom(copy, "free")["status"], on_zoom(copy, "free")["answer"]) == ("kept", RIGHT)


def test_the_footage_of_a_stored_decision_is_found_in_its_release(tmp_path):
    root = shutil.copytree(Path(__file__).parents[1] / "compatibility/format-1/video", tmp_path / "project")
    api.build(root, until="transcribe")
    [line] = map(json.loads, (root / "reviews/footage/found.jsonl").read_text().splitlines())
    question = api.why(root, line["question_id"]).candidate
    assert (line["footage"]["end_s"], line["footage"]["answer"]) == (question.end_s, question.answer)
