"""A person's correction of a scan's rectangle, which goes into sources.csv."""

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import Rect
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.source_list import editing, shown
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.sources.sources_csv import set_roi


def row_of(project: Project, source: SourceEntry) -> SourceRow | None:
    """The line that the source was built from. An end past the video's was cut short by the build."""
    fitting = [
        row
        for row in project.sources
        if shown(row.uri) == source.uri
        and (row.start or 0) == (source.start_s or 0)
        and (row.end is None or row.end >= (source.end_s or 0))
    ]
    return min(fitting, key=lambda row: row.end or float("inf"), default=None)


def correct_roi(project: Project, source: SourceEntry, roi: Rect | None) -> None:
    """None lets the build find the rectangle again."""
    with editing(project) as now:
        if (row := row_of(now, source)) is None:
            raise InputError(f"sources.csv has no line for {source.uri}. Add it, and build again.")
        set_roi(now.sources_file, now.categories, row, roi)
