"""Puts a draft's clip where a reviewer has moved it, and cuts and checks it there like any other."""

from sonoforge.schemas.clip_times import lies_within, scan_around, times_of
from sonoforge.schemas.media import Span
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.questions import Finding, Format, Reason
from sonoforge.schemas.reviews import Footage
from sonoforge.schemas.tables import SourceEntry
from sonoforge.schemas.work import Draft, SourceWork
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.core.decisions.related import DraftedQuestion
from sonoforge.tasks.video.drafting.subjects import length_finding
from sonoforge.tasks.video.stages import cut_clips
from sonoforge.warehouse.project import Project

CLIP_CHECKS = (
    *("clip_length", "clip_cut", "clip_lit", "clip_moves", "scan_unhidden"),
    *("text_distinct", "text_gone", "annotation_found", "answer_unwritten"),
)
"""What these found of the drafted stretch says nothing of another."""


def given_times(decisions: Decisions, source: SourceEntry, draft: Draft) -> Span | None:
    """The times that a reviewer gave the draft's clip, in either format and under whichever id."""
    if not (decisions.has_moves and draft.wording):
        return None
    footage = Footage(
        **dict(times_of(draft.spec)),
        video_id=source.video_id,
        checksum=source.checksum,
        question_type=draft.question_type,
        format=Format.MCQ,
        answer=draft.wording.answer,
        narration=" ".join(event.evidence for event in draft.events),
    )
    move = decisions.state_of(DraftedQuestion("", "", draft.wording.stem, footage)).move
    return move.times if move else None


def moved(project: Project, work: SourceWork, draft: Draft, times: Span) -> Draft:
    """The draft with these times. If its clip was cut, so is the new one."""
    was_cut = draft.clip or any(each.check_name == "clip_cut" for each in draft.findings)
    spec = draft.spec.model_copy(update=dict(times) | ({"masks": ()} if was_cut else {}))
    findings = [each for each in draft.findings if each.check_name not in CLIP_CHECKS]
    findings.append(length_finding(spec, project.settings.clips))
    if project.question_types[draft.question_type].span == "before_next":
        findings.append(_next_step_finding(draft, times))
    in_scene = _scene_finding(work, draft, times)
    findings += [in_scene] if work.scenes else []
    draft = draft.model_copy(update={"spec": spec, "clip": None, "findings": tuple(findings)})
    if not (was_cut and in_scene.passed):
        return draft
    return cut_clips(project, work.model_copy(update={"drafts": (draft,)}), no_progress).drafts[0]


def _scene_finding(work: SourceWork, draft: Draft, times: Span) -> Finding:
    """The scenes may have changed since the times were given, and another scene may show a face."""
    scan = scan_around(draft.spec, work.scenes)
    problem = "The times that a reviewer gave it reach outside its scan scene. Move it again, or undo that."
    return Finding.of(
        "clip_in_scene", Reason.CLIP_FAILED, None if scan and lies_within(times, scan) else problem
    )


def _next_step_finding(draft: Draft, times: Span) -> Finding:
    step = draft.events[-1]
    begins_s = max((step.shown or step).start_s, draft.spec.end_s)
    problem = f"It asks what comes next, and its clip runs into that step, which begins at {begins_s:.1f} s."
    return Finding.of("next_step_unseen", Reason.ANSWER_IN_STEM, problem if times.end_s > begins_s else None)
