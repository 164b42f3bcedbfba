"""People among the answerers: their results in words, and a report without their names."""

from collections.abc import Sequence
from typing import Any

from sonoforge.schemas.evals import Answer
from sonoforge.schemas.report import Report
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.evaluation.report.score_matrix import chance_of

_LABELS = ("run", "other", "against")


def result_of(done: Sequence[tuple[QuestionEntry, Answer]]) -> str:
    """Of answers in one format. Empty if none has a score yet."""
    if not (scored := [(question, answer.score) for question, answer in done if answer.score is not None]):
        return ""
    points = sum(score for _, score in scored)
    if not scored[0][0].options:
        return f"{points} of {2 * len(scored)} points."
    guessed = sum(chance_of(question) for question, _ in scored)
    return f"{points} of {len(scored)} right. Guessing would get {round(guessed, 1):g} on average."


def without_names(report: Report) -> Report:
    """For the files, which are passed around. People are numbered in the order of their first rows."""
    rows = [row for section in report.sections for row in section.people]
    names = {
        name: f"Person {number}" for number, name in enumerate(dict.fromkeys(row.model for row in rows), 1)
    }
    labels = {row.run: names[row.model] + row.run.removeprefix(f"{row.model} (person)") for row in rows}

    def renamed(row: Any) -> Any:
        changes = {
            field: labels[label] for field in _LABELS if (label := getattr(row, field, None)) in labels
        }
        if changes and hasattr(row, "model"):
            changes["model"] = names[row.model]
        return row.model_copy(update=changes) if changes else row

    sections = tuple(
        section.model_copy(
            update={field: tuple(map(renamed, value)) for field, value in section if isinstance(value, tuple)}
        )
        for section in report.sections
    )
    return report.model_copy(update={"sections": sections})
