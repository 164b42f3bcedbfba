"""Takes the sources through their own stages, side by side. One source's fault stops no other."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial, reduce
from itertools import groupby

from sonoforge.flows.cluster import Step, on_cluster
from sonoforge.flows.runtime import run, submit
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason, SourceRow
from sonoforge.schemas.work import SourceWork, Stage
from sonoforge.tasks.core.addresses import canonical_url, is_url
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.video.speech.transcribe import release_models

logger = logging.getLogger(__name__)
_MODEL_STAGES = (Stage.EVENTS, Stage.DRAFT)


def sources_at_once(settings: Settings) -> int:
    """A source that waits for a hosted model takes no worker, so that others can go on.

    Twice the calls in flight, so that a source has its request ready when another's last reply comes.
    """
    is_local = settings.models.events.is_local and settings.models.writer.is_local
    return settings.workers + (0 if is_local else 2 * settings.calls.concurrency)


def work_on_sources(kit: Toolkit, steps: Mapping[Stage, Step], rows: Sequence[SourceRow]) -> list[SourceWork]:
    with on_cluster(kit, steps) as placed:
        works = _side_by_side(kit, placed, rows)
    release_models()
    return works


def _side_by_side(kit: Toolkit, steps: Mapping[Stage, Step], rows: Sequence[SourceRow]) -> list[SourceWork]:
    done: Counter[Stage] = Counter()
    counting = threading.Lock()
    # Segments of one video would otherwise download and decode it at the same time.
    videos: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
    workers = threading.Semaphore(kit.settings.workers)

    def advance(work: SourceWork, stage: Stage) -> SourceWork:
        kit.gateway.cancellation.check()
        if work.fault is None:
            work = run(stage, partial(_guarded, kit, stage, steps[stage], work))
        with counting:
            done[stage] += 1
            kit.progress(stage, done[stage], len(rows))
        return work

    def process(work: SourceWork, video: threading.Lock) -> SourceWork:
        with video:
            for only_waits, stages in groupby(steps, lambda stage: stage in _MODEL_STAGES):
                with nullcontext() if only_waits else workers:
                    work = reduce(advance, stages, work)
        return work

    for stage in steps:
        kit.progress(stage, 0, len(rows))
    locks = [videos[canonical_url(row.uri) if is_url(row.uri) else row.uri] for row in rows]
    results = [
        submit("source", partial(process, SourceWork(row=row), lock))
        for row, lock in zip(rows, locks, strict=True)
    ]
    return [result() for result in results]


def _guarded(kit: Toolkit, stage: Stage, step: Step, work: SourceWork) -> SourceWork:
    try:
        return step(work)
    except SourceError as error:
        return work.with_fault(error)
    except (SonoforgeError, OSError) as error:
        kit.gateway.cancellation.cancel(error)
        raise
    except Exception as error:
        kit.gateway.cancellation.check()
        logger.debug("%s failed", stage, exc_info=True)
        detail = (
            f"{stage} failed with {error!r}. This is a fault in sonoforge; SONOFORGE_DEBUG=1 shows where."
        )
        return work.with_fault(PassingSourceError(SourceReason.UNEXPECTED, without_secrets(detail)))
