from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from sonoforge import api
from sonoforge.schemas.kinds import CLIPS
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, MediaInfo, Rect, Scene, Span
from sonoforge.schemas.observations import Observation
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.schemas.reviews import Review
from sonoforge.schemas.sources import Origin, SourceRow
from sonoforge.schemas.work import ClipFile, SourceWork, Video
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.footage import footage_of
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.media.clips.masking import MaskedClip
from sonoforge.tasks.release.publishing.rows import candidate_row
from sonoforge.tasks.screening.gate.appearance import masks_shown
from sonoforge.tasks.screening.sets.judging import Evener
from sonoforge.tasks.screening.sets.matching import match
from sonoforge.tasks.video.candidates import event_id
from sonoforge.tasks.video.evening import recutting
from sonoforge.tasks.video.evening.lengths import Leeway, equal_times, leeway_of
from sonoforge.tasks.video.evening.masks import have_same_masks, with_joint_masks
from tests.plain_flows import plain_flows
from tests.projects import candidate, configure, list_lesson
from tests.screening.questions import sizes, written
from tests.video import makers

GAIN, FREEZE = "Increase the gain to brighten the tissue", "Freeze the image to record it"
ROTATE = "Rotate the probe to get the long axis"
SCENE = Scene(start_s=10, end_s=40, is_scan=True, roi=WHOLE_FRAME)


def span(start_s, end_s):
    return Span(start_s=start_s, end_s=end_s)


def seen(change, start_s, end_s):
    return Observation(start_s=start_s, end_s=end_s, change=change, strength=1)


def room(kit, steps=(), observed=(), wrong=FREEZE, wrong_at=100, barred=(), **fields):
    """Of a question on the gain, said from 20 to 25 s in a clip from 19 to 26 s."""
    question = candidate(kit, GAIN, at=20)
    events = [question, *(candidate(kit, step, at=at) for step, at in steps)]
    own, *lesson = (each.clip.events[0].model_copy(update={"scene": SCENE}) for each in events)
    question.about = replace(
        question.clip,
        spec=ClipSpec(start_s=19, end_s=26, roi=WHOLE_FRAME),
        event_ids=(event_id(question.source, own),),
        events=(own,),
        lesson=sorted([own, *lesson], key=lambda each: each.start_s),
        **fields,
    )
    work = SourceWork(row=SourceRow(uri="v1", category="abdominal"), scenes=(SCENE,), observations=observed)
    found = leeway_of(question, [candidate(kit, wrong, at=wrong_at)], work, barred, kit.tagger)
    return [(each.start_s, each.end_s) for each in (found.least, found.most)]


def test_a_clip_keeps_its_step_or_its_confirmed_change_and_stays_in_its_scene(kit):
    assert room(kit) == [(20, 25), (10, 40)]
    assert room(kit, confirmed=seen("gain_up", 23, 24))[0] == (22.5, 24.5)
    assert room(kit, observations=(seen("probe_moves", 24, 25.5),))[0] == (20, 25.5)
    assert room(kit, given_times=span(19, 26)) == [(19, 26)] * 2
    assert room(kit, hides_answer=True) == [(20, 26), (10, 26)]


def test_a_clip_grows_only_over_what_makes_no_other_option_true(kit):
    def most(**given):
        return room(kit, **given)[1]

    assert most(steps=[(ROTATE, 30)]) == (10, 40)
    assert most(steps=[(ROTATE, 27), (FREEZE, 34)]) == (10, 33.5)
    assert most(steps=[("Reduce the gain to darken the fluid", 11)]) == (17, 40)
    assert most(steps=[("Do the usual thing", 30)]) == (10, 29.5)
    assert most(observed=(seen("depth_more", 12, 13), seen("freeze", 30, 31))) == (13, 30)
    moves = (seen("probe_moves", 30, 33),)
    assert (most(observed=moves), most(observed=moves, wrong=ROTATE)) == ((10, 40), (10, 30))
    assert most(wrong_at=32) == (10, 29)
    assert most(barred=[span(10, 11), span(25, 50)]) == (11, 26)


def test_the_length_is_one_that_all_allow_and_that_changes_fewest(kit):
    def times(*leeways):
        found = equal_times([Leeway(*(span(*part) for part in each)) for each in leeways], kit.settings.clips)
        return found and [(each.start_s, each.end_s) for each in found]

    free, short = ((4, 6), (2, 8), (0, 20)), ((1, 2), (0, 3), (0, 7))
    assert times(free, free, short) == [(2, 8), (2, 8), (0, 6)]
    assert times(((6, 8), (2, 8), (2, 8)), short, short) == [(5, 8), (0, 3), (0, 3)]
    assert times(((0, 8), (0, 9), (0, 9)), short) is None


@pytest.fixture
def even(kit, monkeypatch):
    """Evens the first two questions, of one video whose clips are not really cut. Gives their times."""

    def cut(self, question, spec):
        return MaskedClip(spec, ClipFile.model_construct(path="new.mp4"), ())

    monkeypatch.setattr(recutting, "blends_of", lambda *_: ())
    monkeypatch.setattr(recutting, "text_in", lambda *_: ([], []))
    monkeypatch.setattr(recutting.ClipEvener, "_cut", cut)
    info = MediaInfo.model_construct(duration_s=60)
    video = Video(path="v1.mp4", checksum="a", info=info, origin=Origin(title=""))
    work = SourceWork(row=SourceRow(uri="v1.mp4", category="abdominal"), video=video, scenes=(SCENE,))

    def run(*questions):
        for each in questions:
            each.source, each.clip.path = each.source.model_copy(update={"checksum": "a"}), "old.mp4"
        assert recutting.ClipEvener(kit, [work], questions).make_alike(questions[:2]) is None
        return [(each.clip.spec.start_s, each.clip.spec.end_s) for each in questions[:2]]

    return run


def cut_at(kit, answer, at, times, is_fixed=False):
    """A question whose step is said for five seconds from `at`."""
    question = candidate(kit, answer, at=at)
    (event,) = question.clip.lesson = question.clip.events
    question.clip.event_ids = (event_id(question.source, event),)
    question.clip.spec = ClipSpec(**dict(span(*times)), roi=WHOLE_FRAME)
    question.clip.given_times = span(*times) if is_fixed else None
    return question


def test_a_vision_model_vouches_for_no_clip_that_has_lost_what_it_saw(kit, even):
    for length_s, is_vouched_for in ((5, False), (9, True)):
        question = cut_at(kit, GAIN, 20, (19, 26))
        question.clip_checked = True
        even(question, cut_at(kit, FREEZE, 30, (30, 30 + length_s), is_fixed=True))
        assert (question.clip.spec.duration_s, question.clip_checked) == (length_s, is_vouched_for)


def test_a_clip_is_not_shortened_to_narration_that_a_reviewer_has_set_aside(kit):
    plain, corrected, accepted = (cut_at(kit, GAIN, 20, (19, 26)) for _ in range(3))
    corrected.revise(Wording(stem=plain.wording.stem, answer=ROTATE), "edit")
    accepted.overruled = Finding(check_name="review", passed=True, detail="Ana overruled change_seen.")
    work = SourceWork(row=SourceRow(uri="v1", category="abdominal"), scenes=(SCENE,))
    least = [leeway_of(each, [], work, (), kit.tagger).least for each in (plain, corrected, accepted)]
    assert least == [span(20, 25), span(19, 26), span(19, 26)]


def test_a_rejection_holds_for_the_footage_that_a_clip_had_gained(kit, even):
    seen = cut_at(kit, GAIN, 12, (12, 17))
    assert even(seen, cut_at(kit, FREEZE, 29, (29, 40), is_fixed=True))[0] == (10, 21)
    rejection = Review(
        review_id="1",
        created_at=datetime(2026, 1, 1, tzinfo=UTC),
        reviewer="Ana",
        action="reject",
        note="A face comes into view at 20 s.",
        question_id=seen.question_id,
        revision=seen.revision,
        basis="",
        footage=footage_of(candidate_row(seen), seen.source, (), GAIN),
    )
    rejected, over_it = cut_at(kit, GAIN, 12, (12, 17)), cut_at(kit, ROTATE, 18, (18, 23))
    beside = cut_at(kit, ROTATE, 22, (22, 27))
    for each in (rejected, over_it, beside):
        apply_reviews(each, Decisions([rejection], [], {}, CLIPS, (), {}), 0)
    assert even(beside, cut_at(kit, FREEZE, 31, (32, 40), is_fixed=True), rejected)[0] == (21, 29)
    assert rejected.verdict.reason is Reason.REJECTED_BY_PERSON
    assert over_it.verdict.reason is Reason.NEEDS_ANOTHER_LOOK


def test_clips_with_other_crops_get_masks_in_the_same_places_and_lose_none():
    crops = Rect(x=0.5, y=0, w=0.5, h=0.5), WHOLE_FRAME
    own = Rect(x=0.4, y=0, w=0.2, h=0.05), Rect(x=0.8, y=0.9, w=0.2, h=0.1)
    specs = [
        ClipSpec(start_s=0, end_s=1, roi=roi, masks=(mask,)) for roi, mask in zip(crops, own, strict=True)
    ]
    joint = with_joint_masks(specs)
    assert (have_same_masks(specs), have_same_masks(joint)) == (False, True)
    for spec, mask in zip(joint, own, strict=True):
        assert mask in spec.masks
        shown = [list(dict(each).values()) for each in masks_shown(spec)]
        assert np.allclose(shown, [(0, 0, 0.2, 0.1), (0.8, 0.9, 0.2, 0.1)], atol=0.001)


def test_a_clip_that_cannot_be_made_like_the_others_stays_out_of_their_set(kit):
    questions = written(kit)

    class WithoutTheFirst(Evener):
        def make_alike(self, members):
            return "It is too long." if questions[0] in members else None

    match(kit, questions, evener=WithoutTheFirst())
    assert sizes(questions) == [0, 3, 3, 3]
    assert (questions[0].is_open, questions[0].failed_sets) == (True, 0)
    assert "It is too long." in questions[0].decisions[-1].detail


@pytest.mark.slow
def test_a_build_publishes_sets_of_one_length_with_the_same_masks(project, tmp_path):
    first, second = (
        list(makers.placed(makers.scan(seed, count), makers.page(makers.BLUE), (200, 40)))
        for seed, count in ((1, 70), (2, 100))
    )
    # The name comes up only in footage that the short clip gains.
    second[55:] = (makers.lettered(frame, "SMITH 4471", (210, 230))[0] for frame in second[55:])
    video = makers.write_video(tmp_path / "lesson.mp4", first + second)
    video.with_suffix(".vtt").write_text(
        "WEBVTT\n\n00:00:00.600 --> 00:00:05.800\nI rotate the probe, to get the long axis.\n\n"
        "00:00:08.000 --> 00:00:09.000\nI press down, to flatten the vessel.\n"
    )
    list_lesson(project, video)
    configure(project, drafting={"free_response_share": 0})
    with plain_flows():
        gate = api.build(project).screening.gate
        long, short = api.sql(project, "FROM questions WHERE set_id IS NOT NULL ORDER BY start_s")
        assert long["masks"] == short["masks"] != []
        clips = [makers.read_video(project / "releases/v1" / each["file_name"])[1] for each in (long, short)]
        assert len(clips[0]) == pytest.approx(len(clips[1]), abs=1)
        assert len(clips[1]) >= 50
        assert [gate.probes[name].exact for name in ("clip_length", "masks")] == [True, True]
        assert api.verify(project).ok

        api.decide(project, short["question_id"], "accept", reviewer="Ada")
        api.build(project)
        (accepted,) = api.sql(project, "FROM questions WHERE verified = 'person'")
        assert (accepted["question_id"], accepted["revision"]) == (short["question_id"], short["revision"])
