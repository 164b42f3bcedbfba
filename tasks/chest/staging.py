"""The match stage: chooses the cases, draws their pictures, and makes each turn a candidate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.chest_wording import ChestWording
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.questions import Finding, Reason, SetScope
from sonoforge.schemas.record import grouped
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.work import SourceFault
from sonoforge.tasks.chest.cases.choosing import CaseSelection, LeftOutCause, choose_cases
from sonoforge.tasks.chest.cases.subjects import Case
from sonoforge.tasks.chest.cases.writing import write_cases
from sonoforge.tasks.chest.drafting import CaseDraft
from sonoforge.tasks.chest.figures import Figures, make_figures
from sonoforge.tasks.chest.survey import Film
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.images.batches import counter, side_by_side
from sonoforge.tasks.images.candidates import collection_of, image_candidate, lose_image
from sonoforge.tasks.images.originals import PLAIN
from sonoforge.warehouse.clips import published_name
from sonoforge.warehouse.former_ids import image_set_id
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.renaming import renamed

_CHECK = "balanced_set"
_REASONS = {
    LeftOutCause.NO_LABEL: Reason.QC_FAILED,
    LeftOutCause.OUTSIDE_LIMITS: Reason.QC_FAILED,
    LeftOutCause.FEW_OVERLAYS: Reason.TOO_FEW_OPTIONS,
    LeftOutCause.ONE_LABEL: Reason.ONE_LABEL,
    LeftOutCause.NO_PARTNER: Reason.SURPLUS,
    LeftOutCause.OVER_LIMIT: Reason.SURPLUS,
}


@dataclass(frozen=True)
class Staged:
    case: Case
    opening: Candidate
    later: list[Candidate] = field(default_factory=list)


def stage_cases(
    project: Project,
    drafts: Sequence[CaseDraft],
    wording: ChestWording,
    thresholds: Thresholds,
    earlier: Sequence[QuestionEntry],
    progress: Progress,
) -> list[Staged]:
    """Closes every draft. A radiograph whose pictures cannot be made or shown gives way to another."""
    settings, by_id = project.settings, {draft.subject.case_id: draft for draft in drafts}
    own = {draft.opening.question_id: case_id for case_id, draft in by_id.items()}
    sets = {own[each.question_id]: each.set_id for each in earlier if each.set_id and each.question_id in own}
    turns = [renamed(each.turn, own) for each in earlier if each.turn]
    figures = None
    while figures is None:
        subjects = (draft.subject for draft in drafts if draft.opening.is_open)
        choice = choose_cases(
            subjects, wording, thresholds, earlier=sets, limit=settings.chest.cases, seed=settings.seed
        )
        cases = write_cases(choice.pairs, wording, thresholds, earlier=turns, seed=settings.seed)
        figures = _draw(project, cases, by_id, thresholds, progress)
    for case_id, (cause, detail) in choice.left_out.items():
        by_id[case_id].opening.require([Finding.of(_CHECK, _REASONS[cause], detail)])
    scopes = dict(_scopes(choice, by_id))
    drafted = (by_id[case.subject.case_id] for case in cases)
    public = {case_id: question_id for question_id, case_id in own.items()}
    for pair in choice.pairs:
        public[pair.set_id] = image_set_id(public[each.case_id] for each in (pair.normal, pair.abnormal))
    return [
        _staged(_under_ids(case, public), draft.opening, scopes[case.set_id], figures[draft.film])
        for case, draft in zip(cases, drafted, strict=True)
    ]


def _under_ids(case: Case, public: Mapping[str, str]) -> Case:
    turns = tuple(each._replace(turn=renamed(each.turn, public)) for each in case.turns)
    return case.model_copy(update={"set_id": public[case.set_id], "turns": turns})


def _draw(
    project: Project,
    cases: Sequence[Case],
    drafts: Mapping[str, CaseDraft],
    thresholds: Thresholds,
    progress: Progress,
) -> dict[Film, Figures] | None:
    films = grouped(cases, lambda case: drafts[case.subject.case_id].film)
    tick = counter(progress, "  pictures", len(films))
    made = side_by_side(
        project, lambda film: make_figures(project, film, films[film], thresholds), list(films), tick
    )
    figures = {}
    for film, result in zip(films, made, strict=True):
        own = (each.opening for each in drafts.values() if each.film is film and each.opening.is_open)
        if isinstance(result, SourceFault):
            lose_image(film.image, result, own)
            continue
        if any(finding.reason for finding in result.findings):
            for opening in own:
                _check_masks(opening, result)
        if all(drafts[case.subject.case_id].opening.is_open for case in films[film]):
            figures[film] = result
    return figures if len(figures) == len(films) else None


def _check_masks(opening: Candidate, figures: Figures) -> None:
    """Once, though a radiograph is drawn again whenever another has to give way."""
    made = {row.check_name for row in opening.decisions}
    opening.image.masks = figures.masks
    opening.require([each for each in figures.findings if each.check_name not in made])


def _scopes(choice: CaseSelection, drafts: Mapping[str, CaseDraft]) -> Iterator[tuple[str, SetScope]]:
    for pair in choice.pairs:
        one, other = (collection_of(drafts[each.case_id].opening) for each in (pair.normal, pair.abnormal))
        yield pair.set_id, SetScope.COLLECTION if one == other else SetScope.MIXED


def _staged(case: Case, opening: Candidate, scope: SetScope, figures: Figures) -> Staged:
    staged = Staged(case, opening)
    opening.set_id, opening.set_scope = case.set_id, scope
    _check_masks(opening, figures)
    for asked in case.turns:
        if asked.question_id == opening.question_id:
            candidate, detail = opening, f"It is in set {case.set_id}, with a case of the other label."
        else:
            candidate = image_candidate(
                asked.question_id, opening.question_type, opening.source, opening.evidence
            )
            candidate.image.masks = opening.image.masks
            detail = f"It is a turn of the case {opening.question_id}."
            staged.later.append(candidate)
        pictures = (published_name(figures.path(key, case.subject.task)) for key in asked.turn.pictures)
        candidate.turn = asked.turn.model_copy(update={"pictures": tuple(pictures)})
        candidate.image.path = figures.paths[PLAIN]
        candidate.revise(asked.wording, "set")
        verdict = Finding(check_name=_CHECK, passed=True, detail=detail)
        candidate.note([verdict])
        candidate.close(verdict)
    return staged
