"""A clip that a reviewer has moved: which times are taken, and which decisions find it in later builds."""

from datetime import UTC, datetime, timedelta
from math import inf, nan

import pytest

from sonoforge.schemas.clip_times import placement, scan_around
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.events import Event, Tags
from sonoforge.schemas.kinds import CLIPS
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Scene, Span
from sonoforge.schemas.media_settings import ClipSettings
from sonoforge.schemas.questions import Finding, Format, Reason, Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.results import History
from sonoforge.schemas.reviews import Review, ReviewState
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.tables import SourceEntry
from sonoforge.schemas.twins import TWINS
from sonoforge.schemas.work import Draft, SourceWork
from sonoforge.tasks.core.about import Clip
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import apply_reviews, refuse_overtaken
from sonoforge.tasks.core.decisions.footage import draft_of
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.release.publishing.rows import candidate_row
from sonoforge.tasks.review.new_times import new_times
from sonoforge.tasks.video.candidates import event_entry, event_id
from sonoforge.tasks.video.moved_clips import given_times, moved
from sonoforge.warehouse.project import Project

GAIN, DEPTH = "Raise the gain", "Lower the depth"
SOURCE = SourceEntry(
    source_id="v1",
    video_id="v1",
    uri="a.mp4",
    category="lung",
    status="ok",
    checksum="a",
    start_s=2,
    end_s=200,
)


def span(start, end):
    return Span(start_s=start, end_s=end)


def step(start, end, words=GAIN):
    said = {"action": words, "interpretation": "", "quote": f"Now I {words}", "seen": "scan", "tags": Tags()}
    return Event(start_s=start, end_s=end, scene=span(5, 100), roi=WHOLE_FRAME, call_id=None, **said)


def draft(clip=(10, 16), answer=GAIN, words=None, kind="action_goal"):
    return Draft(
        question_type=kind,
        events=(step(*clip, words or answer),),
        spec=ClipSpec(**dict(span(*clip)), roi=WHOLE_FRAME),
        wording=Wording(stem="What is done?", answer=answer),
    )


class Team:
    """Its decisions, made on the rows that a build stores, and builds of single questions under them."""

    def __init__(self):
        self.reviews, self.events = [], []

    @property
    def decisions(self):
        return Decisions(self.reviews, [], {}, CLIPS, (), {})

    def build(self, form="mcq", source=SOURCE, cuts=True, **drafted):
        first = draft(**drafted)
        (event,) = first.events
        clip = Clip(first.spec, (event_id(source, event),))
        if cuts and (times := given_times(self.decisions, source, first)):
            clip.drafted_times, clip.given_times = span(first.spec.start_s, first.spec.end_s), times
            clip.spec = first.spec.model_copy(update=dict(times))
        name = digest(first.spec, first.question_type, form, length=12)
        made = Candidate(name, Format(form), first.question_type, source, clip, event.evidence)
        made.revise(first.wording, "draft")
        apply_reviews(made, self.decisions, 0)
        self.events = list({*self.events, event_entry(source, event)})
        return made

    def times(self, *arguments, **options):
        spec = self.build(*arguments, **options).clip.spec
        return spec.start_s, spec.end_s

    def reason(self, *arguments, **options):
        verdict = self.build(*arguments, **options).verdict
        return verdict and verdict.reason

    def decide(self, seen, action, times=None, answer=None, undoes=None):
        drafted = draft_of(candidate_row(seen), seen.source, self.events, seen.revisions[0])
        review = Review(
            review_id=str(len(self.reviews)),
            created_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(len(self.reviews)),
            reviewer="Ana",
            action=action,
            question_id=seen.question_id,
            revision=seen.revision,
            basis=drafted.basis,
            wording=answer and Wording(stem=seen.wording.stem, answer=answer),
            times=times and span(*times),
            undoes=undoes,
            footage=drafted.footage,
        )
        self.reviews.append(Review.model_validate_json(review.model_dump_json()))
        return review.review_id


@pytest.fixture
def team():
    """It has moved the clip of 10 to 16 s wholly away."""
    team = Team()
    team.decide(team.build(), "edit", (30, 36))
    return team


def test_a_move_holds_for_both_formats_and_leaves_the_wording_to_the_build(team):
    assert team.times("mcq") == team.times("free") == (30, 36)
    for form in Format:
        built = team.build(form)
        assert (built.reviews.edit, built.verdict, len(built.revisions)) == (None, None, 1)
        assert [each.state for each in built.reviews.entries(built.revision)] == ["standing"]


@pytest.mark.parametrize(
    ("drafted", "is_moved"),
    [
        ({"clip": (10.5, 16.5), "answer": "Turn the gain up", "words": "other words"}, True),
        ({"clip": (13, 22)}, True),
        ({"clip": (29, 35)}, True),
        ({"clip": (50, 56)}, False),
        ({"clip": (30, 36), "answer": DEPTH}, False),
        ({"kind": "artifact_resolution"}, False),
        ({"source": SOURCE.model_copy(update={"checksum": "b"})}, True),
        ({"source": SOURCE.model_copy(update={"checksum": "b"}), "answer": DEPTH}, False),
        ({"source": SOURCE.model_copy(update={"checksum": "b", "video_id": "v2"})}, False),
    ],
)
def test_a_move_follows_its_question_into_another_draft_and_no_other_question(team, drafted, is_moved):
    built = team.build(**drafted)
    assert (built.clip.given_times, built.verdict) == (span(30, 36) if is_moved else None, None)


def test_later_decisions_find_the_moved_clip_build_after_build(team):
    team.decide(team.build("free"), "edit", answer=DEPTH)
    team.decide(team.build(), "edit", (50, 55))
    assert [(team.build(form).answer, team.times(form)) for form in Format] == [(DEPTH, (50, 55))] * 2
    team.decide(team.build(), "accept")
    assert team.build().acceptance
    team.decide(team.build(), "reject")
    assert {team.reason("mcq"), team.reason("free"), team.reason(clip=(11, 17))} == {"rejected_by_person"}


def test_an_undo_brings_back_the_move_before_and_then_the_drafted_times(team):
    second = team.decide(team.build(), "edit", (50, 55))
    team.decide(team.build(), "undo", undoes=second)
    assert team.times() == (30, 36)
    team.decide(team.build("free"), "undo", undoes="0")
    assert (team.times(), team.build().clip.given_times) == ((10, 16), None)


def test_an_acceptance_is_not_of_the_clip_that_is_moved_afterwards(team):
    team.decide(team.build("free"), "accept")
    team.decide(team.build("mcq"), "edit", (31, 36))
    assert team.build("free").acceptance is None


def test_a_rejection_of_other_footage_counts_where_the_clip_is_now(team):
    team.decide(team.build(clip=(12, 20), answer=DEPTH), "reject")
    assert team.reason() is None
    team.decide(team.build(clip=(32, 40), answer=DEPTH), "reject")
    assert team.reason() == "needs_another_look"


def test_rejecting_a_moved_clip_holds_back_the_questions_on_what_it_shows(team):
    team.decide(team.build(), "reject")
    assert team.reason(clip=(32, 40), answer=DEPTH) == "needs_another_look"


def test_a_clip_that_was_not_cut_where_a_reviewer_wants_it_is_not_published(team):
    assert team.reason(cuts=False) == "clip_failed"
    built = team.build()
    built.close(Finding(check_name="any", passed=True))
    assert refuse_overtaken([built], team.decisions) is None
    team.decide(built, "edit", (31, 36))
    assert "Nothing was published" in str(refuse_overtaken([built], team.decisions))


def test_a_move_without_a_question_is_named(team):
    assert team.decisions.idle_edits([team.build(clip=(50, 56)).reviews], {"v1"}) == team.reviews


def history(source=None, row=None, **changes):
    known = {"events": (), "revisions": (), "decisions": (), "clip": None, "scan": span(5.033, 100)}
    candidate = candidate_row(Team().build()).model_copy(update=row or {})
    fields = {"candidate": candidate, "source": SOURCE.model_copy(update=source or {})}
    return History(release="v1", **known | fields | changes)


@pytest.mark.parametrize(
    ("start", "end", "times"),
    [
        (12.5, None, (12.5, 16)),
        (None, " 18,5 ", (10, 18.5)),
        ("0:59.5", "1m5s", (59.5, 65)),
        ("5.0", "7.033", (5.033, 7.033)),
        ("0:10", 16, None),
    ],
)
def test_times_are_read_as_in_sources_csv(start, end, times):
    assert new_times(history(), ReviewState(), start, end, ClipSettings()) == (times and span(*times))


@pytest.mark.parametrize(
    ("start", "end", "told"),
    [
        (20, 12, "start at 20 s and end at 12 s. Give an end after the start"),
        (16, None, "Give an end after the start"),
        (15, None, "would last 1 s, and clips.min_s is 2"),
        (None, "1:30", "would last 80 s, and clips.max_s is 60"),
        (4, None, r"start, 4 s, lies outside the clip's scan scene. Give a time from 5.03 s to 100 s \(1:40"),
        (90, 101, "end, 101 s .* outside the clip's scan scene"),
        (0, None, "outside the source, which runs from 2 s to 200 s"),
        (-3, None, "outside the source"),
        (None, inf, "outside the source"),
        (nan, None, "outside the source"),
        ("soon", None, 'start "soon" is not a time'),
        (None, " ", "end is empty"),
        ("1,500", None, "ambiguous"),
    ],
)
def test_times_that_give_no_clip_are_refused(start, end, told):
    with pytest.raises(InputError, match=told):
        new_times(history(), ReviewState(), start, end, ClipSettings())


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"row": {"start_s": 0, "end_s": 0}}, "is about an image"),
        ({"source": {"uri": "lesson.vtt"}}, "comes from a transcript"),
        ({"source": {"checksum": None}, "origin": "import"}, "imported without its video"),
        ({"row": {"question_type": TWINS}}, "is a twin"),
        ({"origin": "repair v1"}, "Run `sonoforge build`"),
        ({"scan": None}, "lies in no scan scene"),
    ],
)
def test_only_a_clip_that_a_build_can_cut_is_moved(changes, told):
    with pytest.raises(InputError, match=told):
        new_times(history(**changes), ReviewState(), 11, 15, ClipSettings())


def scene(start, end, is_scan=True):
    return Scene(start_s=start, end_s=end, is_scan=is_scan, roi=WHOLE_FRAME if is_scan else None)


def test_a_clip_may_move_within_the_scenes_that_it_was_drafted_in():
    scenes = [scene(0, 5, False), scene(5, 10), scene(10, 20), scene(20, 30)]
    found = [scan_around(span(*clip), scenes) for clip in ((10, 20), (8, 12), (1, 4))]
    assert found == [span(10, 20), span(5, 20), None]


def test_a_change_is_inside_a_clip_only_if_all_of_it_is():
    changes = ((8, 10), (9, 11), (10, 16), (9, 17), (15, 17), (16, 18))
    found = [placement(span(*each), span(10, 16)).name for each in changes]
    assert found == ["BEFORE", "PARTLY", "INSIDE", "THROUGHOUT", "PARTLY", "AFTER"]


def faults(project, first, times):
    work = SourceWork(row=SourceRow(uri="a.mp4", category="lung"), scenes=(scene(5, 100),))
    found = moved(Project.open(project), work, first, span(*times)).findings
    return [each.check_name for each in found if each.reason]


def test_a_moved_draft_loses_the_faults_of_its_old_stretch_and_keeps_the_others(project):
    found = [Finding.of(name, Reason.CLIP_LENGTH, "Bad") for name in ("clip_length", "text_gone", "visible")]
    assert faults(project, draft().model_copy(update={"findings": found}), (30, 36)) == ["visible"]


def test_given_times_are_held_to_the_settings_and_scenes_of_each_build(project):
    assert faults(project, draft(), (30, 31)) == ["clip_length"]
    assert faults(project, draft(), (95, 101)) == ["clip_in_scene"]


def test_a_clip_may_not_be_moved_into_the_next_step_that_it_asks_for(project):
    file = project / "question_types/procedure_planning.yaml"
    file.write_text(file.read_text().replace("span: pair", "span: before_next"))
    first = draft(kind="procedure_planning").model_copy(
        update={"events": (step(10, 15), step(18, 22, DEPTH))}
    )
    assert (faults(project, first, (12, 18)), faults(project, first, (12, 19))) == ([], ["next_step_unseen"])
