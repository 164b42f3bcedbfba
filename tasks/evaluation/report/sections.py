"""From a release and its runs to the figures of the report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

import numpy as np

from sonoforge.schemas.evals import ErrorType, Outcome
from sonoforge.schemas.gate import GateTable
from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import JudgeErrors, RotationScore, Section, Standing
from sonoforge.schemas.tables import QuestionEntry, SourceEntry
from sonoforge.tasks.evaluation.report import comparisons, whole_sets
from sonoforge.tasks.evaluation.report.agreement import agreements
from sonoforge.tasks.evaluation.report.conditions import sent_in_words
from sonoforge.tasks.evaluation.report.score_matrix import Entrant, ScoreMatrix, entrants_of
from sonoforge.tasks.evaluation.report.slices import image_slices, video_slices
from sonoforge.tasks.release.disclosure.settings import public_model
from sonoforge.warehouse.evals import RunFolder, rotations_of
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.releases import Release


def sheets_of(questions: Sequence[QuestionEntry], entrants: Sequence[Entrant]) -> Iterator[ScoreMatrix]:
    for headline in (True, False):
        for form in Format:
            if own := [each for each in questions if (each.headline, each.format) == (headline, form)]:
                yield ScoreMatrix(own, entrants)


def brief_section(release: Release, sheet: ScoreMatrix) -> Section:
    """The leaderboard, and what it is to be held against."""
    questions = sheet.questions
    is_mcq = questions[0].format is Format.MCQ
    names = {"sets" if each.set_id else "singles" for each in questions}
    groups = [each for each in release.manifest.screening.gate.groups if is_mcq and each.name in names]
    name, shortcut = _best_probe([group.overall for group in groups]) if groups else (None, None)
    return Section(
        format=questions[0].format,
        headline=questions[0].headline,
        of_images=not release.manifest.kind.medium.is_timed,
        questions=len(questions),
        videos=len({each.video_id for each in questions}),
        chance=round(float(sheet.chances.mean()), 6) if is_mcq else None,
        shortcut=shortcut,
        shortcut_name=name,
        shortcut_chance=_gate_chance([group.overall for group in groups]) if groups else None,
        shortcut_by_type={
            kind: _best_probe([group.by_type[kind] for group in groups if kind in group.by_type])[1]
            for kind in sorted({kind for group in groups for kind in group.by_type})
        },
        leaderboard=tuple(_standing(sheet, each) for each in _ranked(sheet)),
        set_sizes=tuple(row for each in _ranked(sheet) for row in whole_sets.by_size(sheet, each)),
        rotations=tuple(row for each in _ranked(sheet) if (row := _rotations(sheet, each))),
        agreement=tuple(agreements(sheet)),
    )


def people_sections(
    release: Release, people: Sequence[RunFolder], questions: Sequence[QuestionEntry]
) -> list[Section]:
    sheets = sheets_of(questions, entrants_of(people, questions))
    return [brief_section(release, sheet) for sheet in sheets if sheet.scores]


def full_section(
    release: Release, sheet: ScoreMatrix, cutoffs: Mapping[str, date], box_sizes: tuple[float, float]
) -> Section:
    """A person's sample is too small to slice."""
    ranked = _ranked(sheet)
    models = [each for each in ranked if each.run.kind == "model"]
    if release.manifest.kind.has_lessons:
        sources = read_rows(release.audit / "sources.parquet", SourceEntry)
        slices = video_slices(sheet, models, {each.source_id: each.upload_date for each in sources}, cutoffs)
    else:
        slices = image_slices(sheet, models, box_sizes)
    return brief_section(release, sheet).model_copy(
        update={
            "slices": tuple(slices),
            "gains": comparisons.gains(sheet, ranked),
            "comparisons": comparisons.comparisons(sheet, ranked),
            "sets": tuple(row for each in models for row in whole_sets.by_scope(sheet, each)),
            "judge_errors": tuple(row for each in ranked for row in _judge_errors(sheet, each)),
            "difficulty": tuple(comparisons.difficulty(sheet, ranked)),
        }
    )


def _ranked(sheet: ScoreMatrix) -> list[Entrant]:
    """A run with gaps may have skipped the hard questions, so it ranks below every whole one.

    Unread and cut-off replies are no gaps, and earn nothing. People come after the models, and a sample is
    no gap either.
    """

    def rank(entrant: Entrant) -> tuple[bool, bool, float, str]:
        mean, has_gaps = sheet.mean_at_least(entrant), bool(np.isnan(sheet.at_least[entrant]).any())
        is_person = entrant.run.kind == "person"
        return is_person, has_gaps and not is_person, 1 if mean is None else -mean, entrant.label

    return sorted(sheet.scores, key=rank)


def _standing(sheet: ScoreMatrix, entrant: Entrant) -> Standing:
    counts, answers = sheet.statuses(entrant), sheet.answers[entrant]
    return Standing(
        **dict(sheet.score(entrant)),
        model=entrant.run.model,
        mode=entrant.run.mode,
        unparsed=counts[Outcome.UNPARSED],
        refused=counts[Outcome.REFUSED],
        errors=counts[Outcome.ERROR],
        unjudged=counts[Outcome.UNJUDGED],
        unasked=counts[None] if entrant.run.kind == "model" else 0,
        kind=entrant.run.kind,
        unread=counts[Outcome.UNREAD],
        cut_off=counts[Outcome.CUT_OFF],
        at_least=sheet.mean_at_least(entrant),
        read_by_judge=sum(bool(each and each.judge) for each in answers) if sheet.questions[0].options else 0,
        sent=sent_in_words(entrant.run, answers),
    )


def _gate_chance(tables: Sequence[GateTable]) -> float:
    chances, sizes = [table.chance for table in tables], [table.questions for table in tables]
    return round(float(np.average(chances, weights=sizes)), 6)


def _best_probe(tables: Sequence[GateTable]) -> tuple[str, float]:
    """A probe that could not run on one group is taken to score chance there."""
    total = sum(table.questions for table in tables)
    accuracy = {
        name: sum(
            table.probes[name].correct if name in table.probes else table.chance * table.questions
            for table in tables
        )
        / total
        for name in dict.fromkeys(name for table in tables for name in table.probes)
    }
    best = max(accuracy, key=accuracy.__getitem__)
    return best, round(accuracy[best], 6)


def _rotations(sheet: ScoreMatrix, entrant: Entrant) -> RotationScore | None:
    turns = [rotations_of(entrant.answers, question, undecided=0) for question in sheet.questions]
    if not any(turns):
        return None
    always = np.array([all(each) if each else np.nan for each in turns], float)
    mean = float(np.mean([np.mean(each) for each in turns if each]))
    sizes = np.array([len(each) for each in turns if each], float)
    return RotationScore(
        **dict(sheet.estimate(entrant.label, always)),
        mean_accuracy=round(mean, 6),
        chance=round(float(np.mean(sizes**-sizes)), 6),
        mean_chance=round(float(np.mean(1 / sizes)), 6),
    )


def _judge_errors(sheet: ScoreMatrix, entrant: Entrant) -> Iterator[JudgeErrors]:
    counts = Counter(
        (each.judge, each.error_type) for each in sheet.answers[entrant] if each and each.error_type
    )
    for judge in sorted({judge or "" for judge, _ in counts}):
        kinds = {kind.value: counts[judge or None, kind] for kind in ErrorType}
        yield JudgeErrors(run=entrant.label, judge=public_model(judge, None), **kinds)
