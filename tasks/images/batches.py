"""Works through many images on threads, and stores the results in batches rather than a file each."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import Record, digest, grouped
from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason
from sonoforge.schemas.work import SourceFault
from sonoforge.warehouse.files import on_threads
from sonoforge.warehouse.project import Project

logger = logging.getLogger(__name__)

In = TypeVar("In")
Out = TypeVar("Out")
R = TypeVar("R", bound=Record)
_BATCH = 4


class _Shelf(Record):
    results: dict[str, tuple[str, str]] = {}
    """By an image's name: the key of all that decided its result, and the result as JSON."""


def side_by_side(
    project: Project, work: Callable[[In], Out], items: Sequence[In], tick: Callable[[int], None]
) -> list[Out | SourceFault]:
    """One item's fault stops no other."""

    def counted(item: In) -> Out | SourceFault:
        done = _guarded(work, item)
        tick(1)
        return done

    return on_threads(counted, items, _threads(project), _BATCH)


def shelved(
    project: Project,
    kind: str,
    record: type[R],
    keys: Mapping[str, str],
    make: Callable[[str], R],
    tick: Callable[[int], None],
) -> dict[str, R | SourceFault]:
    """The result for each name in `keys`, made if its key is new. Faults are quick, and are not stored."""
    shelves = grouped(keys, lambda name: digest(name, length=2))

    def fill(shelf: str) -> dict[str, R | SourceFault]:
        stored = (project.store.get(kind, shelf, _Shelf) or _Shelf()).results
        found: dict[str, R | SourceFault] = {}
        new = {}
        for name in shelves[shelf]:
            key, text = stored.get(name, ("", ""))
            if key == keys[name]:
                found[name] = record.model_validate_json(text)
                continue
            found[name] = made = _guarded(make, name)
            if not isinstance(made, SourceFault):
                new[name] = keys[name], made.model_dump_json()
        if new:
            project.store.put(kind, shelf, _Shelf(results=stored | new))
        tick(len(found))
        return found

    filled = on_threads(fill, list(shelves), _threads(project), batch=1)
    return {name: each for found in filled for name, each in found.items()}


def ever_shelved(project: Project, kind: str, record: type[R]) -> Iterator[R]:
    """The last result under each name, also of images that are no longer listed."""
    for shelf in project.store.every(kind, _Shelf):
        yield from (record.model_validate_json(text) for _, text in shelf.results.values())


def counter(progress: Progress, label: str, total: int) -> Callable[[int], None]:
    """Gives a function that counts work as done, from any thread."""
    lock, done = threading.Lock(), 0

    def tick(count: int) -> None:
        nonlocal done
        with lock:
            done += count
            progress(label, done, total)

    tick(0)
    return tick


def _threads(project: Project) -> int:
    return min(project.settings.workers, (os.cpu_count() or 1) + 1)


def _guarded(work: Callable[[In], Out], item: In) -> Out | SourceFault:
    try:
        return work(item)
    except SourceError as error:
        passing = isinstance(error, PassingSourceError)
        return SourceFault(reason=error.reason, detail=error.detail, passing=passing)
    except (SonoforgeError, OSError, MemoryError):
        raise
    except Exception as error:
        logger.debug("An image failed", exc_info=True)
        detail = f"It failed with {error!r}. This is a fault in sonoforge; SONOFORGE_DEBUG=1 shows where."
        return SourceFault(reason=SourceReason.UNEXPECTED, detail=detail, passing=True)
