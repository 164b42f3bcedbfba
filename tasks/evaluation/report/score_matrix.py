"""The scores of all runs on one section's questions, from which every table is worked out."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from sonoforge.schemas.evals import Answer, Mode, Run
from sonoforge.schemas.questions import Format
from sonoforge.schemas.record import grouped
from sonoforge.schemas.report import Estimate, PairedDifference, Score
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import UNSURE
from sonoforge.tasks.evaluation.report.intervals import Floats, difference_interval, labels, mean_interval
from sonoforge.warehouse.evals import Answers, RunFolder

Mask = NDArray[np.bool_]


class ScoredRun:
    """A run's answer to each of some questions, and its scores, which are NaN where it has none."""

    def __init__(self, label: str, about: Run, stored: Answers, questions: Sequence[QuestionEntry]) -> None:
        self.label, self.about, self.stored = label, about, stored
        self.answers = [stored.get((each.question_id, each.revision, 0)) for each in questions]
        self.scores: Floats = np.array([each.score if each else None for each in self.answers], float)
        self.has_score: Mask = ~np.isnan(self.scores)
        undecided = [bool(each and each.status.is_undecided) for each in self.answers]
        self.at_least = np.where(undecided, 0, self.scores)
        """The scores, with 0 for unread and cut-off replies. Left out, they would flatter a run."""
        self.at_most = np.where(undecided, [1 if each.options else 2 for each in questions], self.scores)

    @property
    def mean_at_least(self) -> float | None:
        return None if np.isnan(self.at_least).all() else round(float(np.nanmean(self.at_least)), 6)

    def rank(self) -> tuple[bool, bool, float, str]:
        """Sorts the best first, and models before people.

        A model with gaps may have skipped the hard questions, so it ranks below every one without.
        Unread and cut-off replies are no gaps, and earn nothing.
        """
        is_person, mean = self.about.kind == "person", self.mean_at_least
        has_gaps = not is_person and bool(np.isnan(self.at_least).any())
        return is_person, has_gaps, 1 if mean is None else -mean, self.label


def scored_runs(folders: Sequence[RunFolder], questions: Sequence[QuestionEntry]) -> list[ScoredRun]:
    """The runs that have answered any of these revisions."""
    keys = {(question.question_id, question.revision, 0) for question in questions}
    found = [
        (each, answers) for each in folders if not keys.isdisjoint(answers := each.answers_to(questions))
    ]
    names = run_labels([folder for folder, _ in found])
    return [
        ScoredRun(name, folder.run, answers, questions)
        for name, (folder, answers) in zip(names, found, strict=True)
    ]


def run_labels(folders: Sequence[RunFolder]) -> list[str]:
    """For each run, the shortest label that tells it from the others."""
    endings = Counter(model.rpartition("/")[2] for model in {folder.run.model for folder in folders})
    details = [_details(folder, endings) for folder in folders]
    names = []
    for own in details:
        alike, said = [each for each in details if each is not own and each[0] == own[0]], [own[0]]
        for index, detail in enumerate(own):
            said += [detail] if detail and any(each[index] != detail for each in alike) else []
            alike = [each for each in alike if each[index] == detail]
        names.append(", ".join(said))
    return names


def _details(folder: RunFolder, endings: Counter[str]) -> tuple[str, ...]:
    run, ending = folder.run, folder.run.model.rpartition("/")[2]
    who = f"{run.model} (person)" if run.kind == "person" else ending if endings[ending] == 1 else run.model
    shown = f"{run.frames} {run.mode}" if run.frames else run.mode
    return (
        f"{who}, {shown}" + (f" at {run.fps:g} fps" if run.fps else ""),
        "" if run.origin == "eval" else run.origin,
        " ".join(f"{name}={value}" for name, value in sorted(run.options.items())),
        f"context {run.context}" if run.context else "",
        folder.name.rpartition("-")[2],
    )


def sent_in_words(run: Run, answers: Iterable[Answer | None] = ()) -> str:
    """The settings that a run's requests really carried. Empty if sonoforge did not record them."""
    if run.sent is None:
        return ""
    pairs = [*run.sent.items(), *(pair for answer in answers if answer for pair in answer.sent.items())]
    own = grouped(pairs, lambda pair: pair[0])
    said = [f"{name} {_in_words([value for _, value in each])}" for name, each in own.items()]
    said += ["the provider's own temperature"] * ("temperature" not in own)
    said += ["the server's own frame rate"] * (run.mode is Mode.VIDEO and "fps" not in own)
    return ", ".join(said)


def _in_words(values: Sequence[JsonValue]) -> str:
    numbers = sorted(
        {each for each in values if isinstance(each, int | float) and not isinstance(each, bool)}
    )
    if numbers:
        return " to ".join(dict.fromkeys(f"{each:.10g}" for each in (numbers[0], numbers[-1])))
    return " or ".join(dict.fromkeys(each if isinstance(each, str) else json.dumps(each) for each in values))


def chance_of(question: QuestionEntry) -> float:
    """The chance of a right guess. "I don't know" is no guess, and near a threshold two options are right."""
    if turn := question.turn:
        return len(turn.right) / sum(option != UNSURE for option in question.options)
    return 1 / len(question.options)


class ScoreMatrix:
    def __init__(self, questions: Sequence[QuestionEntry], runs: Sequence[ScoredRun]) -> None:
        self.questions = questions
        self.is_mcq = bool(questions[0].options)
        self.max_score = 1 if self.is_mcq else 2
        self.videos = labels([question.video_id for question in questions])
        self.sets = labels([question.set_id or question.question_id for question in questions])
        self.chances = np.array([chance_of(each) for each in questions if self.is_mcq], float)
        here = (ScoredRun(run.label, run.about, run.stored, questions) for run in runs)
        self.runs = [run for run in here if any(run.answers)]
        self.ranked = sorted(self.runs, key=ScoredRun.rank)

    def estimate(self, label: str, scores: Floats, within: Mask | bool = True) -> Estimate:
        used = ~np.isnan(scores) & within
        bounds = mean_interval(scores[used] / self.max_score, self.videos[used], self.sets[used])
        return Estimate(**self._figures(label, scores, used, bounds[:2] if bounds else None))

    def score(self, run: ScoredRun, within: Mask | bool = True) -> Score:
        """The run's mean, beside the chance of the very questions that it has a score for.

        The interval holds whether unread and cut-off replies are right or wrong.
        """
        estimate = self.estimate(run.label, run.scores, within)
        if estimate.score is not None and (run.at_least < run.at_most).any():
            low = self.estimate("", run.at_least, within).low
            high = self.estimate("", run.at_most, within).high
            estimate = estimate.model_copy(update={"low": low, "high": high})
        if estimate.score is None or not self.is_mcq:
            return Score(**dict(estimate))
        chance = round(float(self.chances[run.has_score & within].mean()), 6)
        corrected, low, high = (
            None if each is None or chance == 1 else round((each - chance) / (1 - chance), 6)
            for each in (estimate.score, estimate.low, estimate.high)
        )
        return Score(
            **dict(estimate), chance=chance, corrected=corrected, corrected_low=low, corrected_high=high
        )

    def difference(self, run: ScoredRun, against: ScoredRun) -> PairedDifference:
        """Unread and cut-off replies earn 0. The interval and p hold whether they are right or wrong."""
        gaps = run.at_least - against.at_least
        used = ~np.isnan(gaps)
        least = (run.at_least - against.at_most)[used] / self.max_score
        most = (run.at_most - against.at_least)[used] / self.max_score
        lower, upper = (
            difference_interval(each, self.videos[used], self.sets[used]) for each in (least, most)
        )
        bounds, p = None, None
        if lower and upper:
            bounds = lower.low, upper.high
            p = lower.p if least.sum() > 0 else upper.p if most.sum() < 0 else 1
        return PairedDifference(**self._figures(run.label, gaps, used, bounds), against=against.label, p=p)

    def _figures(
        self, label: str, values: Floats, used: Mask, bounds: tuple[float, float] | None
    ) -> dict[str, Any]:
        low, high = (round(each * self.max_score, 6) for each in bounds) if bounds else (None, None)
        return {
            "run": label,
            "questions": int(used.sum()),
            "videos": len(np.unique(self.videos[used])),
            "score": round(float(values[used].mean()), 6) if used.any() else None,
            "low": low,
            "high": high,
        }


def matrices_of(questions: Sequence[QuestionEntry], runs: Sequence[ScoredRun]) -> Iterator[ScoreMatrix]:
    """A matrix for each section: the headline first, and each format apart."""
    for headline in (True, False):
        for form in Format:
            if own := [each for each in questions if (each.headline, each.format) == (headline, form)]:
                yield ScoreMatrix(own, runs)
