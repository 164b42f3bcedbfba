"""Each stage as a Prefect task of its name. Counting, timing and rejects happen here, once for all."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import groupby

from prefect import task
from prefect.cache_policies import NO_CACHE

from sonoforge.flows.cluster import Cluster, connect_cluster
from sonoforge.flows.runs import (
    StoppedError,
    causes_hidden,
    current_build,
    current_counts,
    log_place,
    run_log,
)
from sonoforge.schemas.errors import SonoforgeError
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason
from sonoforge.schemas.work import SourceStatus, SourceWork, Stage
from sonoforge.tasks.core.addresses import canonical_url, is_url
from sonoforge.tasks.core.candidate import rejections
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.pipeline.build import Build
from sonoforge.tasks.release.publishing.ending import publish_build

logger = logging.getLogger(__name__)
_WAIT_FOR_MODELS = (Stage.EVENTS, Stage.DRAFT)
_counting = threading.Lock()


class _SharedByThreads:
    """What the threads of the per-source stages share."""

    def __init__(self, build: Build, cluster: Cluster | None) -> None:
        self.cluster = cluster
        self.workers = threading.Semaphore(build.kit.settings.workers)
        self.done: Counter[Stage] = Counter()
        # Segments of one video would otherwise download and decode it at the same time.
        videos: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        uris = {number: work.row.uri for number, work in build.works.items()}
        self.locks = {key: videos[canonical_url(uri) if is_url(uri) else uri] for key, uri in uris.items()}


_shared: ContextVar[_SharedByThreads] = ContextVar("shared")


def sources_at_once(settings: Settings) -> int:
    """A source that waits for a hosted model takes no worker, so that others can go on.

    Twice the calls in flight, so that a source has its request ready when another's last reply comes.
    """
    is_local = settings.models.events.is_local and settings.models.writer.is_local
    return settings.workers + (0 if is_local else 2 * settings.calls.concurrency)


def per_source() -> None:
    """Takes the sources through their own stages, side by side. One source's fault stops no other."""
    build = current_build.get()
    if build.works:
        for stage in build.per_source:
            build.kit.progress(stage, 0, len(build.works))
        with connect_cluster(build.kit, build.per_source) as cluster:
            _shared.set(_SharedByThreads(build, cluster))
            for future in [source.submit(number) for number in build.works]:
                with _unless_fatal():
                    future.result()
    if build.per_source:
        collect()


def across_sources() -> None:
    for stage in current_build.get().across_sources:
        stage_across_sources.with_options(name=stage.value)(stage)


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="source {number}")
@causes_hidden()
def source(number: int) -> None:
    """`number` is its row in sources.csv. Its address stays out of Prefect, since it may name a patient."""
    build, shared, failure = current_build.get(), _shared.get(), None
    with shared.locks[number]:
        for only_waits, stages in groupby(build.per_source, _WAIT_FOR_MODELS.__contains__):
            place: AbstractContextManager[object] = nullcontext() if only_waits else shared.workers
            with place:
                for stage in stages:
                    build.kit.gateway.cancellation.check()
                    if build.works[number].fault is None:
                        with _unless_fatal() as failures:
                            stage_of_source.with_options(name=stage.value)(stage, number)
                        failure = next(iter(failures), None)
                    with _counting:
                        shared.done[stage] += 1
                        build.kit.progress(stage, shared.done[stage], len(build.works))
    if failure:
        raise failure


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{stage} of source {number}")
@causes_hidden()
def stage_of_source(stage: Stage, number: int) -> None:
    build = current_build.get()
    with _counted(stage) as rejected:
        work = build.works[number] = _guarded(build, stage, build.works[number])
        rejected.update([work.fault.reason] if work.fault else [])
    if work.fault and work.fault.status is SourceStatus.FAILED:
        raise SourceError(work.fault.reason, work.fault.detail)
    run_log.info("%s.", work.fault.reason.meaning if work.fault else f"It now has {work.counts}")


@task(cache_policy=NO_CACHE, persist_result=False)
@causes_hidden()
def collect() -> None:
    with _counted_questions("collect") as build:
        build.collect()


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{stage}")
@causes_hidden()
def stage_across_sources(stage: Stage) -> None:
    with _counted_questions(stage) as build:
        build.run(stage)


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="gate")
@causes_hidden()
def gate() -> None:
    with _counted_questions("gate") as build:
        build.kit.progress("  publish", 0, None)
        build.gate()


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="publish")
@causes_hidden()
def publish(allow_loss: bool = False) -> None:
    with _counted_questions(Stage.PUBLISH) as build:
        publish_build(build, allow_loss)
        build.kit.progress("  publish", 1, 1)


@contextmanager
def _counted(stage: str) -> Iterator[Counter[str]]:
    """Adds one run of a stage to the funnel. The caller fills in what the run rejected, by reason."""
    began, rejected = time.monotonic(), Counter[str]()
    try:
        yield rejected
    finally:
        seconds = time.monotonic() - began
        with _counting:
            current_counts.get()[stage].add(seconds, rejected)
        reasons = "".join(f", {count} {reason}" for reason, count in rejected.most_common())
        run_log.info("%s took %.1f s and rejected %d%s.", stage, seconds, rejected.total(), reasons)


@contextmanager
def _counted_questions(stage: str) -> Iterator[Build]:
    build = current_build.get()
    before = rejections(build.candidates)
    with _counted(stage) as rejected:
        yield build
        rejected.update(rejections(build.candidates) - before)


@contextmanager
def _unless_fatal() -> Iterator[list[StoppedError]]:
    """Lets the build go on after a task that has failed for its own source only, and lists that failure."""
    failures: list[StoppedError] = []
    try:
        yield failures
    except StoppedError as stopped:
        if not isinstance(stopped.cause, SourceError):
            raise
        failures.append(stopped)


def _guarded(build: Build, stage: Stage, work: SourceWork) -> SourceWork:
    """An error that dooms every source stops the build. Any other becomes this source's fault."""
    cluster, cancellation = _shared.get().cluster, build.kit.gateway.cancellation
    try:
        return (cluster if cluster and cluster.takes(stage, work) else build).advance(stage, work)
    except SourceError as error:
        return work.with_fault(error)
    except (SonoforgeError, OSError) as error:
        cancellation.cancel(error)
        raise
    except Exception as error:
        cancellation.check()
        logger.debug("%s failed", stage, exc_info=True)
        log_place(error)
        detail = (
            f"{stage} failed with {error!r}. This is a fault in sonoforge; SONOFORGE_DEBUG=1 shows where."
        )
        return work.with_fault(PassingSourceError(SourceReason.UNEXPECTED, without_secrets(detail)))
