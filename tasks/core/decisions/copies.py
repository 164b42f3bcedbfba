"""The other files in which a build has found footage that people have decided on.

They go to reviews/copies/, so that the review app and the rest of the team know of them too.
"""

from collections.abc import Iterable, Iterator

from sonoforge.schemas.reviews import Footage, FoundCopy
from sonoforge.tasks.core.decisions.loading import load_decisions
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reviews import add_found, read_found_copies


def decided_footage(project: Project) -> Iterator[tuple[str, Footage]]:
    footage = (each.footage for each in load_decisions(project).live)
    return ((each.checksum, each) for each in footage if each and each.checksum)


def add_copies(project: Project, pairs: Iterable[tuple[str, str]]) -> None:
    found = {FoundCopy(original=original, checksum=copy) for original, copy in pairs if original != copy}
    new = found - set(read_found_copies(project.root))
    add_found(project.root, sorted(new, key=lambda each: (each.original, each.checksum)))
