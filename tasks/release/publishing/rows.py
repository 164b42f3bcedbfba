"""Candidates as the rows that are published."""

from collections.abc import Sequence
from typing import Any

from sonoforge.schemas.gate import GateReport, Verdict
from sonoforge.schemas.questions import Finding, Status
from sonoforge.schemas.record import grouped
from sonoforge.schemas.release import Funnel, Tally
from sonoforge.schemas.settings import public_path
from sonoforge.schemas.tables import CandidateEntry, PairEntry, QuestionEntry, Trail
from sonoforge.schemas.turns import is_opening
from sonoforge.schemas.work import SourceStatus
from sonoforge.tasks.core.about import Clip, Image, as_stored
from sonoforge.tasks.core.candidate import Candidate, rejections
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.warehouse.clips import published_name

_UNFINISHED = Finding(check_name="until", passed=None, detail="The build ended before it was screened.")


def file_name(candidate: Candidate) -> str | None:
    is_kept = candidate.status is Status.KEPT
    return published_name(candidate.about.path) if candidate.about.path and is_kept else None


def question_rows(candidates: Sequence[Candidate], gate: GateReport) -> list[QuestionEntry]:
    """The kept questions in the order of their ids, which tells nothing of their answers."""
    kept = sorted(
        (each for each in candidates if each.status is Status.KEPT), key=lambda each: each.question_id
    )
    doubtful = {group.name for group in gate.groups if group.verdict is not Verdict.PASS}
    neighbours = grouped(kept, _scene)
    return [
        QuestionEntry(
            question_id=each.question_id,
            revision=each.revisions[-1].revision,
            split=each.source.split or "",
            format=each.format,
            question_type=each.question_type,
            category=each.source.category,
            question=each.wording.stem,
            options=each.wording.options,
            answer_index=each.wording.answer_index,
            answer=each.answer,
            evidence=each.evidence,
            set_id=each.set_id,
            set_scope=each.set_scope,
            verified=each.verified,
            source_id=each.source.source_id,
            source_uri=public_path(each.source.uri),
            file_name=file_name(each),
            video_id=each.source.group_id,
            siblings=tuple(
                other.question_id
                for other in neighbours[_scene(each)]
                if other is not each and _overlap(each.about, other.about)
            ),
            headline=each.gate_group not in doubtful,
            phantom=each.source.phantom,
            turn=each.turn,
            **_columns(each),
        )
        for each in kept
    ]


def _columns(candidate: Candidate) -> dict[str, Any]:
    spec, box = as_stored(candidate.about)
    return {**dict(spec), "box": box}


def _overlap(one: Clip | Image, other: Clip | Image) -> bool:
    """Whether two questions on one video or one picture show the same thing."""
    return not (isinstance(one, Clip) and isinstance(other, Clip)) or one.spec.overlap_s(other.spec) > 0.001


def _scene(candidate: Candidate) -> str:
    """A key shared by questions that may show the same thing. A later turn's key is its case."""
    if candidate.turn and not is_opening(candidate.turn):
        return candidate.turn.case_id
    source = candidate.source
    return source.video_id if isinstance(candidate.about, Clip) else source.duplicate_of or source.source_id


def trail(candidates: Sequence[Candidate], pairs: Sequence[PairEntry]) -> Trail:
    candidates = sorted(candidates, key=lambda each: each.question_id)
    return Trail(
        candidates=tuple(map(candidate_row, candidates)),
        revisions=tuple(revision for each in candidates for revision in each.revisions),
        decisions=tuple(decision for each in candidates for decision in each.decisions),
        pairs=tuple(pairs),
    )


def funnel(ledger: Ledger) -> Funnel:
    log, candidates = ledger.log, ledger.candidates
    return Funnel(
        sources=len(log.sources),
        usable_sources=sum(source.status is SourceStatus.OK for source in log.sources),
        scenes=len(log.scenes),
        scan_scenes=sum(scene.is_scan for scene in log.scenes),
        words=len(ledger.words),
        events=len(log.events),
        kept_in_sets=sum(each.set_id is not None for each in candidates if each.status is Status.KEPT),
        cases=_tally(without_later_turns(candidates)) if log.chest_measurements else None,
        **dict(_tally(candidates)),
    )


def _tally(candidates: Sequence[Candidate]) -> Tally:
    kept = sum(each.status is Status.KEPT for each in candidates)
    reasons = rejections(candidates)
    pending = len(candidates) - kept - reasons.total()
    return Tally(drafted=len(candidates), kept=kept, pending=pending, rejected=dict(reasons.most_common()))


def without_later_turns(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each chest case counts once, as its opening question."""
    return [each for each in candidates if is_opening(each.turn)]


def candidate_row(candidate: Candidate) -> CandidateEntry:
    verdict = candidate.verdict or _UNFINISHED
    clip = candidate.about if isinstance(candidate.about, Clip) else None
    return CandidateEntry(
        question_id=candidate.question_id,
        status=candidate.status or Status.PENDING,
        reason=verdict.reason,
        check_name=verdict.check_name,
        detail=verdict.detail,
        revision=candidate.revision,
        format=candidate.format,
        question_type=candidate.question_type,
        category=candidate.source.category,
        source_id=candidate.source.source_id,
        **_columns(candidate),
        set_id=candidate.set_id,
        question=candidate.wording.stem if candidate.revisions else None,
        answer=candidate.answer if candidate.revisions else None,
        event_ids=clip.event_ids if clip else (),
        drafted_times=clip.drafted_times if clip else None,
        given_times=clip.given_times if clip else None,
        file_name=file_name(candidate),
        turn=candidate.turn,
    )
