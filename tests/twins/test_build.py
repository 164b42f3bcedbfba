"""Twins from a narrated video to a release, and through the builds that follow."""

import pytest

from sonoforge import api
from sonoforge.warehouse.releases import find_release
from tests.plain_flows import plain_flows
from tests.projects import configure, list_lesson
from tests.twins.making import turning
from tests.video import makers

SUBTITLES = "WEBVTT\n\n00:00:03.500 --> 00:00:05.500\nI increase the gain, to brighten the tissue.\n"


def questions(project, name):
    """The twins, the forward one first, and the ordinary questions."""
    found = sorted(find_release(project, name).questions(), key=lambda each: each.reversed)
    return [each for each in found if each.is_twin], [each for each in found if not each.is_twin]


def unrelated(asked):
    return [each.model_copy(update={"siblings": ()}) for each in asked]


@pytest.mark.slow
def test_twins_are_built_repaired_turned_off_and_rejected(project, tmp_path, cli):
    frames = makers.placed(turning(size=(240, 200), rest=45), makers.page(makers.BLACK), (120, 40))
    video = makers.write_video(tmp_path / "gain.mp4", frames)
    video.with_suffix(".vtt").write_text(SUBTITLES)
    list_lesson(project, video)
    configure(project, guards={"max_loss": 1}, screening={"twins": False})
    with plain_flows():
        api.build(project)
        configure(project, screening={"twins": True})
        assert [each.stage for each in api.plan(project).stages if each.sources] == ["clips"]
        assert api.build(project).model_calls == 0
        api.repair(project, "v2")
        api.repair(project, "v2", redraft=True)

        (forwards, backwards), ordinary = questions(project, "v2")
        assert (forwards.answer, backwards.answer) == ("The gain is increased", "The gain is decreased")
        assert {(each.verified, each.headline) for each in (forwards, backwards)} == {("picture", True)}
        assert forwards.start_s < 4.5 < 4.9 < forwards.end_s
        assert set(backwards.siblings) == {each.question_id for each in (forwards, *ordinary)}
        assert unrelated(ordinary) == unrelated(questions(project, "v1")[1]) != []
        for repaired in ("v3", "v4"):
            assert unrelated(questions(project, repaired)[0]) == unrelated([forwards, backwards])
        assert cli("-C", project, "verify").status == 0
        assert "2 questions are twins" in (project / "releases/v2/README.md").read_text()
        added = api.diff(project, "v1", "v2").added
        assert [each.causes[0].detail for each in added] == ["screening.twins went from false to true."] * 2
        told = " ".join(cli("-C", project, "why", backwards.question_id, "--release", "v2").out.split())
        assert f"This is the clip of {forwards.question_id} played backwards" in told

        api.decide(project, backwards.question_id, "reject", reviewer="Ana", reason="It looks unnatural")
        for each in ordinary:
            api.decide(project, each.question_id, "accept", reviewer="Ana")
        api.build(project)
    twins, left = questions(project, "v5")
    assert (twins, len(left)) == ([], len(ordinary))
    removed = {each.question_id: each.causes[-1].detail for each in api.diff(project, "v2", "v5").removed}
    assert "rejected_by_person" in removed[backwards.question_id]
