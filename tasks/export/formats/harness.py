"""What the exports for evaluation harnesses share: the tasks, their rows, and the code that scores them."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from sonoforge.schemas.kinds import Kind
from sonoforge.schemas.questions import mean_chance
from sonoforge.tasks.export.formats.bundle import Bundle
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.templating import render

REPLY = "@@REPLY@@"
"""Where the reply goes in a judge's prompt."""


@dataclass(frozen=True)
class ScoredPart:
    """Questions that get one score. As in `report`, those that did not pass the gate are kept apart."""

    name: str
    rows: Any
    needs_judge: bool

    @property
    def chance(self) -> float | None:
        return mean_chance(self.rows["options"].to_pylist())


def objection(kind: Kind) -> str | None:
    if not kind.has_cases:
        return None
    return (
        f"its tasks ask one question at a time, and a {kind} case is a conversation whose course depends on "
        "the replies. `sonoforge eval` holds it. To share the cases, use --format hf or croissant."
    )


def parts(bundle: Bundle) -> list[ScoredPart]:
    questions = {question.question_id: question for question in bundle.questions}
    found = []
    for split in bundle.splits:
        table = bundle.table(split)
        rows = [questions[question_id] for question_id in table["question_id"].to_pylist()]
        prompts = [json.dumps(bundle.eval_code.prompts(row, not bundle.hide_answers)) for row in rows]
        table = table.append_column("prompts", pa.array(prompts))
        groups: defaultdict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            doubt = "" if row.headline or bundle.hide_answers else "_not_headline"
            subject = getattr(row, bundle.medium.scored_by)
            groups[f"{split.replace('-', '_')}_{subject}{doubt}"].append(index)
        found += [
            ScoredPart(name, table.take(indexes), not (rows[indexes[0]].options or bundle.hide_answers))
            for name, indexes in groups.items()
        ]
    return sorted(found, key=lambda part: (part.needs_judge, part.name))


def write_scoring(bundle: Bundle, folder: Path) -> None:
    code = render("exports/scoring.py.jinja", bundle=bundle, code=bundle.eval_code.code(), mark=REPLY)
    write_text(folder / "scoring.py", code)
