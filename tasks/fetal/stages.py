"""The stages of a fetal build, between the survey and the release."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from sonoforge.schemas.fetal_vocabulary import FetalVocabulary
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.release import Screening
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import credit_acceptances
from sonoforge.tasks.fetal.drafting import draft
from sonoforge.tasks.fetal.figures import make_figures
from sonoforge.tasks.fetal.sets import match
from sonoforge.tasks.fetal.survey import Scan
from sonoforge.tasks.images.candidates import UNBALANCED
from sonoforge.tasks.images.decided_copies import trace_pictures
from sonoforge.tasks.images.duplicates import reject_duplicates
from sonoforge.tasks.screening.conclusion import apply_gate
from sonoforge.warehouse.project import Project

Sets = Sequence[Sequence[str]]
"""The ids of each set's members."""


def draft_questions(
    project: Project, scans: Sequence[Scan], vocabulary: FetalVocabulary, earlier: Sets
) -> list[Candidate]:
    trace_pictures(project, (scan.image.look for scan in scans))
    candidates = draft(project, scans, vocabulary)
    ancestors = {str(task): terms.ancestors for task, terms in vocabulary.tasks.items()}
    reject_duplicates(candidates, ancestors, {member for members in earlier for member in members})
    return candidates


def form_sets(
    project: Project,
    scans: Sequence[Scan],
    candidates: Sequence[Candidate],
    vocabulary: FetalVocabulary,
    earlier: Sets,
    progress: Progress,
) -> None:
    prepare = partial(make_figures, project, {scan.image.source_id: scan.image for scan in scans}, progress)
    for task, terms in vocabulary.tasks.items():
        own = [each for each in candidates if each.question_type == task]
        match(own, terms, earlier, project.settings, prepare)


def conclude(project: Project, candidates: Sequence[Candidate]) -> Screening:
    screening = apply_gate(project, candidates)
    credit_acceptances(candidates)
    commonest = dict(_commonest(candidates))
    groups = []
    for group in screening.gate.groups:
        notes = [
            f"{task}: {commonest[task]}, yet the best guess from the labels' frequencies scores "
            f"{table.probes['label_prior'].accuracy:.1%}, and chance is {table.chance:.1%}."
            for task, table in group.by_type.items()
        ]
        groups.append(group.model_copy(update={"notes": (*group.notes, *notes)}))
    return screening.model_copy(update={"gate": screening.gate.model_copy(update={"groups": tuple(groups)})})


def _commonest(candidates: Sequence[Candidate]) -> Iterator[tuple[str, str]]:
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in candidates:
        if each.set_id or (each.verdict and each.verdict.reason in UNBALANCED):
            labels[each.question_type][each.answer] += 1
    for task, counts in labels.items():
        label, count = counts.most_common(1)[0]
        yield task, f'"{label}" is {count / counts.total():.1%} of the usable labels'
