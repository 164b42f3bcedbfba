"""Runs' scores laid against one section's questions, from which every table is read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.evals import Answer, Run
from sonoforge.schemas.report import Estimate, PairedDifference, Score
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import UNSURE
from sonoforge.tasks.evaluation.report.intervals import (
    Floats,
    Ints,
    difference_interval,
    labels,
    mean_interval,
)
from sonoforge.warehouse.evals import Answers, RunFolder

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Entrant:
    label: str
    run: Run
    answers: Answers

    def answer_to(self, question: QuestionEntry) -> Answer | None:
        return self.answers.get((question.question_id, question.revision, 0))


def entrants_of(folders: Sequence[RunFolder], questions: Sequence[QuestionEntry]) -> list[Entrant]:
    """The runs that have answered any of these revisions."""
    keys = {(question.question_id, question.revision, 0) for question in questions}
    found = [
        (each, answers) for each in folders if not keys.isdisjoint(answers := each.answers_to(questions))
    ]
    names = run_labels([folder for folder, _ in found])
    return [Entrant(name, folder.run, answers) for name, (folder, answers) in zip(names, found, strict=True)]


def run_labels(folders: Sequence[RunFolder]) -> list[str]:
    """For each, the shortest that is its own."""
    endings = Counter(model.rpartition("/")[2] for model in {folder.run.model for folder in folders})
    details = [_details(folder, endings) for folder in folders]
    names = []
    for own in details:
        rivals, said = [each for each in details if each is not own and each[0] == own[0]], [own[0]]
        for index, detail in enumerate(own):
            said += [detail] if detail and any(each[index] != detail for each in rivals) else []
            rivals = [each for each in rivals if each[index] == detail]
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


def chance_of(question: QuestionEntry) -> float:
    """At a chest case, "I don't know" is no guess, and near a threshold either diagnosis counts."""
    if turn := question.turn:
        return len(turn.right) / sum(option != UNSURE for option in question.options)
    return 1 / len(question.options)


class ScoreMatrix:
    def __init__(self, questions: Sequence[QuestionEntry], entrants: Sequence[Entrant]) -> None:
        self.questions = questions
        self.max_score = 1 if questions[0].options else 2
        answers = {each: [each.answer_to(question) for question in questions] for each in entrants}
        self.answers = {each: found for each, found in answers.items() if any(found)}
        self.scores: dict[Entrant, Floats] = {
            each: np.array([np.nan if not one or one.score is None else one.score for one in found], float)
            for each, found in self.answers.items()
        }
        """NaN where there is none."""
        undecided = {
            each: np.array([bool(one and one.status.is_undecided) for one in found])
            for each, found in self.answers.items()
        }
        self.at_least = {each: np.where(mask, 0, self.scores[each]) for each, mask in undecided.items()}
        """The scores, with 0 for unread and cut-off replies. Left out, they would flatter a run."""
        self.at_most = {
            each: np.where(mask, self.max_score, self.scores[each]) for each, mask in undecided.items()
        }

    @cached_property
    def videos(self) -> Ints:
        return labels([question.video_id for question in self.questions])

    @cached_property
    def sets(self) -> Ints:
        return labels([question.set_id or question.question_id for question in self.questions])

    @cached_property
    def chances(self) -> Floats:
        """Of multiple choice."""
        return np.array([chance_of(question) for question in self.questions], float)

    def scored(self, entrant: Entrant) -> Mask:
        return np.asarray(~np.isnan(self.scores[entrant]))

    def mean_at_least(self, entrant: Entrant) -> float | None:
        scores = self.at_least[entrant]
        return None if np.isnan(scores).all() else round(float(np.nanmean(scores)), 6)

    def statuses(self, entrant: Entrant) -> Counter[str | None]:
        return Counter(answer.status if answer else None for answer in self.answers[entrant])

    def estimate(self, label: str, scores: Floats, within: Mask | bool = True) -> Estimate:
        used = ~np.isnan(scores) & within
        bounds = mean_interval(scores[used] / self.max_score, self.videos[used], self.sets[used])
        return Estimate(**self._figures(label, scores, used, bounds[:2] if bounds else None))

    def score(self, entrant: Entrant, within: Mask | bool = True) -> Score:
        """Its chance is that of the very questions that the run has a score for.

        Its interval holds whether unread and cut-off replies are right or wrong.
        """
        estimate = self.estimate(entrant.label, self.scores[entrant], within)
        if estimate.score is not None and (self.at_least[entrant] < self.at_most[entrant]).any():
            low = self.estimate("", self.at_least[entrant], within).low
            high = self.estimate("", self.at_most[entrant], within).high
            estimate = estimate.model_copy(update={"low": low, "high": high})
        if estimate.score is None or not self.questions[0].options:
            return Score(**dict(estimate))
        chance = round(float(self.chances[self.scored(entrant) & within].mean()), 6)
        corrected, low, high = (
            None if each is None or chance == 1 else round((each - chance) / (1 - chance), 6)
            for each in (estimate.score, estimate.low, estimate.high)
        )
        return Score(
            **dict(estimate), chance=chance, corrected=corrected, corrected_low=low, corrected_high=high
        )

    def difference(self, entrant: Entrant, against: Entrant) -> PairedDifference:
        """Unread and cut-off replies earn 0. The interval and p hold whether they are right or wrong."""
        gaps = self.at_least[entrant] - self.at_least[against]
        used = ~np.isnan(gaps)
        least = (self.at_least[entrant] - self.at_most[against])[used] / self.max_score
        most = (self.at_most[entrant] - self.at_least[against])[used] / self.max_score
        lower, upper = (
            difference_interval(each, self.videos[used], self.sets[used]) for each in (least, most)
        )
        bounds, p = None, None
        if lower and upper:
            bounds = lower.low, upper.high
            p = lower.p if least.sum() > 0 else upper.p if most.sum() < 0 else 1
        return PairedDifference(
            **self._figures(entrant.label, gaps, used, bounds), against=against.label, p=p
        )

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
