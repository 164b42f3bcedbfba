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
_IMAGES_PER_TURN = 4


class _StoredBatch(Record):
    results: dict[str, tuple[str, str]] = {}
    """By an image's name: the key of all that decided its result, and the result as JSON."""


def map_images(
    project: Project, work: Callable[[In], Out], items: Sequence[In], tick: Callable[[int], None]
) -> list[Out | SourceFault]:
    """The result of `work` for each item, or its fault, which stops no other item."""

    def counted(item: In) -> Out | SourceFault:
        done = _guarded(work, item)
        tick(1)
        return done

    return on_threads(counted, items, _threads(project), _IMAGES_PER_TURN)


def stored_results(
    project: Project,
    folder: str,
    record: type[R],
    keys: Mapping[str, str],
    make: Callable[[str], R],
    tick: Callable[[int], None],
) -> dict[str, R | SourceFault]:
    """For each name in `keys`, the result in this store folder, or a new one if its key has changed.

    A fault is not stored, since it is quick to find again.
    """
    batches = grouped(keys, lambda name: digest(name, length=2))

    def complete(batch: str) -> dict[str, R | SourceFault]:
        stored = (project.store.get(folder, batch, _StoredBatch) or _StoredBatch()).results
        found: dict[str, R | SourceFault] = {}
        new = {}
        for name in batches[batch]:
            key, text = stored.get(name, ("", ""))
            if key == keys[name]:
                found[name] = record.model_validate_json(text)
                continue
            found[name] = made = _guarded(make, name)
            if not isinstance(made, SourceFault):
                new[name] = keys[name], made.model_dump_json()
        if new:
            project.store.put(folder, batch, _StoredBatch(results=stored | new))
        tick(len(found))
        return found

    completed = on_threads(complete, list(batches), _threads(project), batch=1)
    return {name: each for found in completed for name, each in found.items()}


def all_stored_results(project: Project, folder: str, record: type[R]) -> Iterator[R]:
    """The last result under each name, also of images that are no longer listed."""
    for batch in project.store.every(folder, _StoredBatch):
        yield from (record.model_validate_json(text) for _, text in batch.results.values())


def progress_counter(progress: Progress, label: str, total: int) -> Callable[[int], None]:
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
