"""The draft stage: a question for each label, in the vocabulary's words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sonoforge.schemas.errors import did_you_mean
from sonoforge.schemas.fetal import FetalTask, Label
from sonoforge.schemas.fetal_vocabulary import FetalVocabulary, TaskTerms
from sonoforge.schemas.media import Rect
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.schemas.record import digest
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.loading import Decisions, load_decisions
from sonoforge.tasks.core.ledger import new_question_id
from sonoforge.tasks.core.redaction import without_folders
from sonoforge.tasks.fetal.survey import Scan
from sonoforge.tasks.images.candidates import image_candidate, image_faults, source_entry
from sonoforge.tasks.images.public_ids import name_questions
from sonoforge.warehouse.project import Project

_LABELS_NAMED = 10


def draft(project: Project, scans: Sequence[Scan], vocabulary: FetalVocabulary) -> list[Candidate]:
    taken: set[str] = set()
    labels: dict[Candidate, tuple[Scan, Label]] = {}
    for scan in scans:
        source = source_entry(scan.image)
        for label in (each for each in scan.labels if each.task in vocabulary.tasks):
            plain_id = new_question_id(taken, scan.image.plain_id, label.task, label.region)
            candidate = image_candidate(plain_id, label.task, source, label.text)
            box = scan.boxes.get(label)
            candidate.image.box = box if isinstance(box, Rect) else None
            if scan.image.tie_break != scan.image.plain_id:
                candidate.tie_break = digest(scan.image.tie_break, label.task, scan.labels.index(label))
            labels[candidate] = scan, label
    name_questions(project, list(labels))
    reviews = load_decisions(project)
    for candidate, (scan, label) in labels.items():
        _word(candidate, scan, label, vocabulary.tasks[label.task], reviews)
    return list(labels)


def _word(candidate: Candidate, scan: Scan, label: Label, terms: TaskTerms, reviews: Decisions) -> None:
    candidate.revise(Wording(stem=terms.question, answer=terms.meaning(label.text) or label.text), "draft")
    apply_reviews(candidate, reviews, 0)
    if (name := terms.meaning(candidate.answer)) and name != candidate.answer:
        candidate.revise(Wording(stem=terms.question, answer=name), "edit")
    findings = [*image_faults(candidate.source), _check_label(terms, candidate)]
    if label.task is FetalTask.GROUNDING and scan.image.look:
        findings.append(_check_region(label, scan.boxes.get(label)))
    candidate.require(findings)


def _check_label(terms: TaskTerms, candidate: Candidate) -> Finding:
    label = candidate.answer
    if terms.drops(label):
        return Finding.of("label", Reason.DROPPED_LABEL, f'vocabulary.yaml drops "{label}".')
    if terms.meaning(label) is None:
        return Finding.of("label", Reason.UNKNOWN_LABEL, f'vocabulary.yaml does not have "{label}".')
    return Finding(check_name="label", passed=True, detail=f'The collection says "{candidate.evidence}".')


def _check_region(label: Label, box: Rect | str | None) -> Finding:
    problem = None if isinstance(box, Rect) else box or f'"{label.text}" has no mask or box.'
    return Finding.of("region", Reason.NO_REGION, problem and without_folders(problem))


def label_notes(scans: Sequence[Scan], vocabulary: FetalVocabulary) -> Iterator[str]:
    """On labels that give no questions until the user acts."""
    labels = Counter((label.task, label.text) for scan in scans for label in scan.labels)
    for task in sorted({task for task, _ in labels} - vocabulary.tasks.keys()):
        yield f"There are labels for {task}, which is not built, because vocabulary.yaml leaves it out."
    unknown = [
        (task, text, count, terms)
        for (task, text), count in labels.most_common()
        if (terms := vocabulary.tasks.get(task)) and not terms.meaning(text) and not terms.drops(text)
    ]
    for task, text, count, terms in unknown[:_LABELS_NAMED]:
        names = [name for term in terms.labels for name in (term.name, *term.synonyms)]
        hint = did_you_mean(text, names)
        yield (
            f'The label "{text}" ({count} times) is unknown. In vocabulary.yaml, add it to {task} as a '
            f"label, as a synonym or as dropped. {hint if hint.endswith('?') else ''}"
        ).strip()
    if len(unknown) > _LABELS_NAMED:
        yield f"{len(unknown) - _LABELS_NAMED} more labels are unknown; `sonoforge rejected` has them."
