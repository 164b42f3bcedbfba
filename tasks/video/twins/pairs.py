"""Cuts twins, words them, and keeps both or neither. No model has a part in it."""

from collections.abc import Sequence

from sonoforge.schemas.observations import ScanChange
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.questions import Finding, Format, Reason, SetScope, Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import PassingSourceError, SourceError
from sonoforge.schemas.twins import TWINS
from sonoforge.tasks.core.about import Clip
from sonoforge.tasks.core.candidate import TWINS_CHECK, Candidate, ordered
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.core.tie_breaks import video_tie_break
from sonoforge.tasks.media.clips.masking import stored_clip
from sonoforge.tasks.media.clips.reversing import Activity, measure_activity
from sonoforge.tasks.video.twins.reversible import OPPOSITES, ConfirmedChange, objection_to
from sonoforge.warehouse.project import Project

# Raise it when `measure_activity` would give another result for the same clip.
_ACTIVITY_VERSION = 1
# The options name no aim, since the narrator's holds for one direction only. Both have the same length.
_WORDS = {
    ScanChange.GAIN_UP: ("gain", "increased"),
    ScanChange.GAIN_DOWN: ("gain", "decreased"),
    ScanChange.DEPTH_MORE: ("depth", "increased"),
    ScanChange.DEPTH_LESS: ("depth", "decreased"),
}
_BACKWARD_EVIDENCE = (
    "Nobody said or did this: the clip is played backwards. In the source the {} is {}, as measured in the "
    "picture and as narrated: {}"
)
_FORWARD = "The narration and the picture agree on this change. {} is the same clip backwards."
_BACKWARD = "This is the clip of {} played backwards, so its answer is the opposite. Nobody narrated it."


def make_twins(project: Project, changes: Sequence[ConfirmedChange], progress: Progress) -> list[Candidate]:
    """The twins, each with its verdict. Where a change gives none, its ordinary question's trail says why."""
    twins: list[Candidate] = []
    decisions = load_decisions(project)
    for done, each in enumerate(changes, 1):
        try:
            if objection := each.objection or _doubt(each.asked) or objection_to(_activity(project, each)):
                detail = f"Its clip gives no twins: {objection}."
                each.asked.note([Finding(check_name=TWINS_CHECK, passed=None, detail=detail)])
            else:
                pair = [_twin(project, each, backwards) for backwards in (False, True)]
                twins += settled(pair, decisions, project.settings.seed)
        except PassingSourceError:
            raise
        except SourceError as error:
            detail = f"Its twins could not be cut. {error.detail}"
            each.asked.note([Finding(check_name="clip_cut", passed=None, detail=detail)])
        progress("  twins", done, len(changes))
    return twins


def settled(pair: Sequence[Candidate], decisions: Decisions, seed: int) -> Sequence[Candidate]:
    """Applies people's decisions to the forward and the backward twin, and closes both."""
    for each in pair:
        apply_reviews(each, decisions, seed)
    is_whole = all(each.is_open and not each.reviews.edit for each in pair)
    set_id = digest("set", [each.question_id for each in pair], length=12)
    for each, other, sentence in zip(pair, pair[::-1], (_FORWARD, _BACKWARD), strict=True):
        verdict = Finding(check_name=TWINS_CHECK, passed=True, detail=sentence.format(other.question_id))
        each.note([verdict])
        if is_whole:
            each.set_id, each.set_scope = set_id, SetScope.VIDEO
            each.close(verdict)
        elif each.is_open:
            problem = f"It is published only together with {other.question_id}, and a reviewer objected."
            each.require([Finding.of(TWINS_CHECK, Reason.SURPLUS, problem)])
    return pair


def _doubt(asked: Candidate) -> str | None:
    """Twins rest on two witnesses, the narration and the picture, and screening may have overturned one."""
    is_overturned = asked.verdict and asked.verdict.reason in (Reason.UNSUPPORTED_ANSWER, Reason.NOT_SHOWN)
    return "a model found this answer unsupported" if is_overturned else None


def _activity(project: Project, found: ConfirmedChange) -> Activity:
    clip = stored_clip(project, found.video, found.spec)
    key = digest("activity", _ACTIVITY_VERSION, clip.path, found.rests)
    return project.store.result(
        "activity", key, Activity, lambda: measure_activity(project.root / clip.path, found.rests)
    )


def _twin(project: Project, found: ConfirmedChange, backwards: bool) -> Candidate:
    asked, seen = found.asked, found.change
    shown = seen.model_copy(update={"change": OPPOSITES[seen.change]}) if backwards else seen
    spec = found.spec.model_copy(update={"reversed": backwards})
    # Ids go by the observed change, so they outlast another writer or another log of the narration.
    subject = (round(seen.start_s, 1), _WORDS[seen.change][0], TWINS)
    pair_tie_break = digest(video_tie_break(asked.source), subject, length=12)
    twin = Candidate(
        question_id=digest(asked.source.video_id, subject, backwards, length=12),
        format=Format.MCQ,
        question_type=TWINS,
        source=asked.source,
        about=Clip(
            spec=spec,
            event_ids=asked.clip.event_ids,
            organ=asked.clip.organ,
            observations=(shown,),
            confirmed=shown,
            is_confirmed=True,
            path=stored_clip(project, found.video, spec).path,
        ),
        evidence=_BACKWARD_EVIDENCE.format(*_WORDS[seen.change], asked.evidence)
        if backwards
        else asked.evidence,
        tie_break=digest(pair_tie_break, backwards, length=12),
    )
    options = ordered(
        map(_option, (seen.change, OPPOSITES[seen.change])), project.settings.seed, pair_tie_break
    )
    stem = f"What is done to the {_WORDS[seen.change][0]} in this clip?"
    twin.revise(Wording(stem=stem, answer=_option(shown.change), options=options), "set")
    return twin


def _option(change: ScanChange) -> str:
    return "The {} is {}".format(*_WORDS[change])
