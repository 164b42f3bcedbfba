"""From a chest release and its runs to the figures of the report, and what must be said of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sonoforge.schemas.chest import ChestTask
from sonoforge.schemas.conversations import (
    Conversation,
    Coverage,
    OpeningScore,
    PathScore,
    Reasoning,
    StageCount,
)
from sonoforge.schemas.evals import READER, Outcome
from sonoforge.tasks.evaluation.conversation import metrics
from sonoforge.tasks.evaluation.conversation.cases import PublishedCase
from sonoforge.tasks.evaluation.conversation.course import replayed
from sonoforge.tasks.evaluation.conversation.transcript import StoredConversations
from sonoforge.tasks.evaluation.report.caveats import run_notes, unscored_notes
from sonoforge.tasks.evaluation.report.conditions import sent_in_words
from sonoforge.tasks.evaluation.report.score_matrix import run_labels
from sonoforge.tasks.release.disclosure.settings import public_model
from sonoforge.warehouse.evals import RunFolder
from sonoforge.warehouse.releases import Release

_FEW_CASES = 20
_COUNTED = ("finished", "errors", "unasked", "re_evaluations_due", "read_by_judge", "unread", "cut_off")


def transcript_of(release: Release, folder: RunFolder, cases: Sequence[PublishedCase]) -> StoredConversations:
    """The seed is the release's, so that its report does not change with the project's settings."""
    known = {(case.case_id, case.revision): case for case in cases}
    stored = {
        key: replayed(case, held) if any(each.reader < READER for each in held.turns) else held
        for key, held in folder.conversations().items()
        if (case := known.get(key[:2]))
    }
    return StoredConversations(stored, cases, int(str(release.manifest.settings.get("seed", 0))))


def reasoning_of(
    transcripts: Sequence[tuple[RunFolder, StoredConversations]], cases: Sequence[PublishedCase]
) -> Reasoning:
    """Of the runs that have begun any of these cases."""
    begun = [(folder, each) for folder, each in transcripts if any(map(each.first_pass, cases))]
    names = {case.task for case in cases}
    tasks = [task.value for task in ChestTask if task in names] + sorted(names - set(ChestTask))
    runs = []
    openings: list[OpeningScore] = []
    scores: list[PathScore] = []
    stages: list[StageCount] = []
    labels = run_labels([folder for folder, _ in begun])
    for label, (folder, transcript) in sorted(zip(labels, begun, strict=True), key=lambda each: each[0]):
        held: dict[str, list[Conversation]] = {task: [] for task in tasks}
        counts: Counter[str] = Counter()
        for case in cases:
            first, sequel = transcript.first_pass(case), transcript.sequel(case)
            counts[
                "unasked" if first is None else first.stopped_by or ("errors" if first.error else "finished")
            ] += 1
            if sequel and (not sequel.held or sequel.held.error):
                counts[(sequel.held and sequel.held.stopped_by) or "re_evaluations_due"] += 1
            begun_here = [each for each in (first, sequel.held if sequel else None) if each]
            counts["read_by_judge"] += sum(bool(said.judge) for each in begun_here for said in each.turns)
            held[case.task] += [each for each in begun_here if not each.error]
        every = [each for own in held.values() for each in own]
        statuses = Counter(said.status for each in every for said in each.turns)
        runs.append(
            Coverage(
                run=label,
                model=folder.run.model,
                mode=folder.run.mode,
                unparsed=statuses[Outcome.UNPARSED],
                refused=statuses[Outcome.REFUSED],
                sent=sent_in_words(folder.run),
                **{name: counts[name] for name in _COUNTED},
            )
        )
        openings += metrics.opening_scores(label, held)
        scores += metrics.path_scores(label, held)
        stages += metrics.stage_counts(label, every)
    return Reasoning(
        cases=len(cases),
        tasks=tuple(tasks),
        runs=tuple(runs),
        openings=tuple(openings),
        scores=tuple(scores),
        stages=tuple(stages),
    )


def caveats(release: Release, cases: Sequence[PublishedCase], reasoning: Reasoning) -> Iterator[str]:
    yield "The keys are measured on masks, not read by a radiologist. None of this is for diagnosis."
    if doubtful := sum(not all(row.headline for row in case.rows) for case in cases):
        verdicts = {str(group.verdict) for group in release.manifest.screening.gate.groups} - {"pass"}
        yield (
            f"{doubtful} of {len(cases)} cases have questions that did not pass the gate "
            f"({', '.join(sorted(verdicts))}), so shortcuts are not ruled out. They are in these scores; "
            "hold them against --mode blind."
        )
    sizes = Counter(case.task for case in cases)
    if few := sum(size < _FEW_CASES for size in sizes.values()):
        yield (
            f"{few} of {len(sizes)} tasks have fewer than {_FEW_CASES} cases, which lowers their adjusted "
            f"scores: {min(sizes.values())} of {min(sizes.values())} right gives "
            f"{metrics.adjusted(min(sizes.values()), min(sizes.values())):.1f}."
        )
    if alone := sum(
        size == 1 for size in Counter((case.task, case.opening.split) for case in cases).values()
    ):
        yield f"{alone} cases are alone in their task and split here, and may get no re-evaluation."
    for row in reasoning.runs:
        if row.finished < len(cases):
            yield (
                f"{row.run} has finished only {row.finished} of {len(cases)} cases. Its scores leave out "
                "the others, which may be the hard ones."
            )
        if row.re_evaluations_due:
            yield f"{row.run} has {row.re_evaluations_due} re-evaluations to come. Run `eval` again."
        yield from unscored_notes(row.run, row.unread, row.cut_off)
        if (lost := row.unparsed + row.refused) > row.finished / 10:
            yield f"{row.run} refused or chose no option {lost} times, each of which fails its stage."


def run_caveats(
    transcripts: Sequence[tuple[RunFolder, StoredConversations]], cases: Sequence[PublishedCase]
) -> Iterator[str]:
    begun = [(folder, each) for folder, each in transcripts if any(map(each.first_pass, cases))]
    for label, (folder, transcript) in zip(run_labels([folder for folder, _ in begun]), begun, strict=True):
        said = [each for held in transcript.stored.values() for each in held.turns]
        readers = {public_model(each.judge, None) for each in said if each.judge}
        yield from run_notes(label, folder.run, sum(each.is_read_anew for each in said), readers)
