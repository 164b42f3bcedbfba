"""What the rows and files of a release tell the gate's probes about its clips or images."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.gate import Appearance, GateItem, Shows
from sonoforge.schemas.media import ClipSpec
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.twins import TWINS
from sonoforge.tasks.audit.records import Benchmark, BenchmarkRow
from sonoforge.tasks.screening.gate.appearance import appearance_of, masks_shown
from sonoforge.warehouse.files import on_threads


def with_pictures(benchmark: Benchmark, rows: Sequence[BenchmarkRow], folder: Path) -> Benchmark:
    """Masks come from the rows, and the rest from those files that `folder` has."""
    by_id = {row.cells["question_id"]: row for row in rows if row.cells.get("file_name")}
    if not by_id:
        return benchmark
    names = sorted({str(row.cells["file_name"]) for row in by_id.values()})
    seen = dict(zip(names, on_threads(lambda name: _read(folder, name), names, batch=4), strict=True))

    def completed(item: GateItem) -> GateItem:
        if (row := by_id.get(item.question_id)) is None:
            return item
        action = Shows.TWIN if row.cells.get("question_type") == TWINS else Shows.ACTION
        known = {
            "masks": masks_shown(_spec(row)),
            "appearance": seen[str(row.cells["file_name"])],
            "shows": action if item.duration_s else Shows.STATE,
        }
        return item.model_copy(update=known)

    read = sum(each is not None for each in seen.values())
    note = f"Read {read} of its {len(names)} clips or images."
    if read < len(names):
        note += " The others are missing or damaged, and only their length and masks are probed."
    return Benchmark(items=tuple(map(completed, benchmark.items)), notes=(*benchmark.notes, note))


def _spec(row: BenchmarkRow) -> ClipSpec:
    try:
        return ClipSpec.model_validate({name: row.cells.get(name) for name in ClipSpec.model_fields})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{row.place}: its times, roi or masks are not those of a release ({fault['msg']}). "
            "`sonoforge verify` lists what is damaged."
        ) from error


def _read(folder: Path, name: str) -> Appearance | None:
    # The name is from a file that anyone may have written, and must not lead out of the release.
    if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).is_file():
        return None
    try:
        return appearance_of(folder / name)
    except SourceError:
        return None
