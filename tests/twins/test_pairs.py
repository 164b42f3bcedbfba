"""Which changes give twins, how those are worded, and what decisions do to them."""

from pathlib import Path

import numpy as np
import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import WHOLE_FRAME, Panel, Rect
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.footage import footage_of
from sonoforge.tasks.release.publishing.rows import candidate_row
from sonoforge.tasks.video.twins.pairs import make_twins, settled
from sonoforge.tasks.video.twins.reversible import confirmed_changes
from sonoforge.warehouse.project import Project
from tests.reviewing.test_footage_rules import Team
from tests.twins.making import asked_about, seen, turning, twins_of, work_on
from tests.video import makers


def test_twins_have_opposite_keys_of_one_form_and_say_where_they_come_from(kit, work):
    asked = asked_about(kit, work)
    before = list(asked.decisions)
    forwards, backwards = twins_of(kit, [work], asked)
    assert (forwards.answer, backwards.answer) == ("The gain is increased", "The gain is decreased")
    assert forwards.wording.options == backwards.wording.options
    assert forwards.set_id == backwards.set_id
    assert [each.clip.confirmed.change for each in (forwards, backwards)] == ["gain_up", "gain_down"]
    assert forwards.evidence == asked.evidence
    assert backwards.evidence.startswith("Nobody said or did this")
    assert f"{forwards.question_id} played backwards" in backwards.verdict.detail
    assert (forwards.status, backwards.status) == ("kept", "kept")
    assert asked.is_open
    assert asked.decisions == before


def test_one_change_gives_one_pair_whatever_is_asked_about_it(kit, work):
    free = asked_about(kit, work, form=Format.FREE)
    retold = asked_about(kit, work, answer="Turn the gain up, to see the far wall", at=1)
    pairs = twins_of(kit, [work], asked_about(kit, work), free), twins_of(kit, [work], retold)
    first, second = ([(each.question_id, each.revision) for each in pair] for pair in pairs)
    assert first == second
    assert len(set(first)) == 2


@pytest.mark.parametrize(
    ("others", "times"),
    [
        ([seen("probe_still", 0, 4), seen("gain_up", 1.8, 1.9)], (0.3, 3.7)),
        ([seen("probe_moves", 1, 3), seen("unfreeze", 0, 0.9)], (0.9, 3.1)),
        ([seen("depth_more", 3.2, 5)], (0.8, 3.2)),
    ],
)
def test_the_change_is_in_the_middle_and_no_other_is_shown(kit, work, others, times):
    [found] = confirmed_changes(kit.settings, [asked_about(kit, work, None, *others)], [work])
    assert (found.spec.start_s, found.spec.end_s, found.objection) == (*times, None)


def objection(kit, work, asked):
    assert twins_of(kit, [work], asked) == []
    assert asked.decisions[-1].check_name == "twins"
    return asked.decisions[-1].detail


@pytest.mark.parametrize("change", ["colour_on", "colour_off", "trace_on", "freeze", "unfreeze", "calipers"])
def test_only_gain_and_depth_are_played_backwards(kit, work, change):
    assert "only a change of gain or depth" in objection(kit, work, asked_about(kit, work, seen(change)))


@pytest.mark.parametrize("other", [seen("colour_on", 1, 3), seen("freeze", 2, 2), seen("gain_down", 2.5, 3)])
def test_a_change_with_another_one_beside_it_gives_no_twins(kit, work, other):
    assert "another change" in objection(kit, work, asked_about(kit, work, None, other))


def test_what_runs_one_way_or_failed_a_check_gives_no_twins(make_kit, work):
    kit, path = make_kit(), Path(work.video.path)
    assert "heart" in objection(
        kit, work, asked_about(kit, work, log="I raise the gain on the mitral valve.")
    )
    assert "undone" in objection(kit, work, asked_about(kit, work, log="More gain, while I am injecting."))
    traced = work_on(path, panels=[Panel(rect=WHOLE_FRAME, is_trace=True)])
    assert "trace" in objection(kit, traced, asked_about(kit, work))
    beside_hand = work_on(path, roi=Rect(x=0, y=0, w=0.6, h=1))
    assert "more than the scan" in objection(kit, beside_hand, asked_about(kit, work))
    named = asked_about(kit, work)
    named.require([Finding.of("text_gone", Reason.TEXT_REMAINS, "A name is left.")])
    assert "failed a check" in objection(kit, work, named)
    assert "clock" in objection(make_kit(masks={"enabled": False}), work, asked_about(kit, work))


@pytest.mark.parametrize(("reason", "count"), [(Reason.UNSUPPORTED_ANSWER, 0), (Reason.BLIND_SOLVABLE, 2)])
def test_twins_share_a_fault_of_the_key_and_none_of_the_wording(kit, work, reason, count):
    asked = asked_about(kit, work)
    changes = confirmed_changes(kit.settings, [asked], [work])
    asked.require([Finding.of("screening", reason, "It failed.")])
    assert len(make_twins(kit.project, changes, no_progress)) == count


def flowing(number, frame):
    frame[20:30, 30:50] = (220, 0, 0) if number % 8 < 3 else 0
    return frame


def beating(number, frame):
    return np.roll(frame, 6 * (number % 8 < 3), axis=0)


@pytest.mark.parametrize(("alter", "named"), [(flowing, "blood flow"), (beating, "beating heart")])
def test_flow_and_a_heart_are_seen_although_nobody_names_them(kit, tmp_path, alter, named):
    frames = (alter(*each) for each in enumerate(turning()))
    work = work_on(makers.write_video(tmp_path / "restless.mp4", frames))
    assert named in objection(kit, work, asked_about(kit, work))


def test_a_question_type_cannot_take_the_name_of_twins(project):
    types = project / "question_types"
    (types / "action_goal.yaml").rename(types / "twin_clips.yaml")
    with pytest.raises(InputError, match="Rename the file"):
        _ = Project.open(project).question_types


class Reviewers(Team):
    """Decides on the ordinary question (0), the forward twin (1) or the backward one (2)."""

    def __init__(self, questions):
        super().__init__()
        self.questions = questions

    def _about(self, seen):
        footage = footage_of(candidate_row(seen), seen.source, (), seen.answer)
        return super()._about(seen) | {"footage": footage}

    def fates(self):
        asked, *pair = copies = [each.reopened() for each in self.questions]
        apply_reviews(asked, self.decisions(), 0)
        settled(pair, self.decisions(), 0)
        return [
            (each.verdict and each.verdict.reason) or ("accepted" if each.acceptance else "kept")
            for each in copies
        ]


HELD, REJECTED = "needs_another_look", "rejected_by_person"


@pytest.mark.parametrize(
    ("steps", "fates"),
    [
        ([(1, "accept")], ["kept", "accepted", "kept"]),
        ([(0, "accept")], ["accepted", "kept", "kept"]),
        ([(2, "reject")], [HELD, HELD, REJECTED]),
        ([(2, "reject"), (1, "accept"), (0, "accept")], ["accepted", "surplus", REJECTED]),
        ([(1, "accept"), (2, "reject")], [HELD, "surplus", REJECTED]),
        ([(2, "reject"), (2, "accept")], ["kept", "kept", "accepted"]),
        ([(1, "mark")], [HELD, REJECTED, HELD]),
        ([(0, "reject")], [REJECTED, HELD, HELD]),
        ([(0, "reject"), (1, "accept"), (2, "accept")], [REJECTED, "accepted", "accepted"]),
        ([(0, "edit", "The gain is decreased")], ["kept", HELD, "surplus"]),
    ],
)
def test_twins_are_decided_on_apart_and_published_together(kit, work, steps, fates):
    asked = asked_about(kit, work)
    team = Reviewers([asked, *twins_of(kit, [work], asked)])
    for number, action, *answer in steps:
        question = team.questions[number]
        team.mark(question) if action == "mark" else team.decide(question, action, *answer)
    assert team.fates() == fates
