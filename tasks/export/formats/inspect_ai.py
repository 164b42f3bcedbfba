"""Tasks for Inspect."""

import json
from pathlib import Path

from sonoforge.tasks.export.bundle import Bundle, ExportFormat
from sonoforge.tasks.export.portable_eval import objection, scored_parts, write_scoring
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.templating import render


def _write(bundle: Bundle, folder: Path) -> str:
    tasks = scored_parts(bundle)
    for part in tasks:
        lines = (json.dumps(row) + "\n" for row in part.rows.to_pylist())
        write_text(folder / "data" / f"{part.name}.jsonl", "".join(lines))
    write_text(folder / "task.py", render("exports/inspect_task.py.jinja", bundle=bundle, parts=tasks))
    write_scoring(bundle, folder)
    return render("exports/inspect.md.jinja", bundle=bundle, parts=tasks)


FORMAT = ExportFormat(_write, objection=objection)
