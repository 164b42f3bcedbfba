"""Runs the media stages on a Dask cluster whose workers share the project's folder."""

import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.settings import PREFECT_API_URL

from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import PassingSourceError, SourceReason
from sonoforge.schemas.work import SourceWork, Stage
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.pipeline.fingerprint import program_hash
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.project import SETTINGS_FILE, Project

# Fetching stays with the build, which holds the cookies and the pace that a site allows.
# So does `observe`, which only reads what the worker has measured while it decoded the scenes.
_STAGES = (Stage.SCENES, Stage.TRANSCRIBE, Stage.CLIPS)
_CONNECT_S = 15
_WORKERLESS_S = 120


class _Terms(NamedTuple):
    """What a worker must share with the build."""

    proof: str
    program: str
    api_url: str


@dataclass(frozen=True)
class Cluster:
    kit: Toolkit
    runner: Any
    terms: _Terms

    def takes(self, stage: Stage, work: SourceWork) -> bool:
        # A transcript has nothing to decode, so a worker would only add a wait.
        return stage in _STAGES and not work.row.is_transcript

    def advance(self, stage: Stage, work: SourceWork) -> SourceWork:
        from distributed import KilledWorker

        from sonoforge.tasks.video.speech.stage import site_captions

        kit, runner = self.kit, self.runner
        if stage is Stage.TRANSCRIBE and not work.row.subtitles:
            # A download, so it is made here. The worker finds it in the store.
            site_captions(kit.project, work)
        job = _Job(kit.project, stage, work, self.terms)
        future = runner.submit(_on_worker.with_options(name=f"{stage}-on-dask"), {"job": job})
        since = time.monotonic()
        while not future.wrapped_future.done():
            if runner.client.status != "running":
                break
            if time.monotonic() - since > 5 and runner.client.nthreads():
                since = time.monotonic()
            _bear_no_workers(kit, since)
            kit.gateway.cancellation.sleep(0.1)
        if future.wrapped_future.status not in ("finished", "error"):
            raise SonoforgeError(
                f"The Dask scheduler at {kit.settings.dask} has gone. What is done is stored; build again."
            )
        try:
            done: _Job = future.result()
        except KilledWorker as error:
            detail = f"Every Dask worker that tried {stage} on it died. Give the workers more memory."
            raise PassingSourceError(SourceReason.UNEXPECTED, detail) from error
        if done.error:
            raise done.error
        return done.work


@contextmanager
def connect_cluster(kit: Toolkit, stages: Collection[Stage]) -> Iterator[Cluster | None]:
    """None if the settings name no cluster, or if it would run none of these stages."""
    address = kit.settings.dask
    if address is None or not set(_STAGES) & set(stages):
        yield None
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError as error:
        raise InputError(
            f"{SETTINGS_FILE}: dask is set, but prefect-dask is not installed. "
            'In a clone of sonoforge, run: pip install ".[dask]"'
        ) from error
    with ExitStack() as stack:
        runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_S}))
        try:
            client = runner.client
        except (OSError, ValueError) as error:
            raise SonoforgeError(
                f"No Dask scheduler answers at {address}. Start it, or remove dask from {SETTINGS_FILE}."
            ) from error
        proof = stack.enter_context(_proof(kit.project))
        terms = _Terms(str(proof), program_hash(), PREFECT_API_URL.value())
        _check_workers(kit, client, terms)
        yield Cluster(kit, runner, terms)


@contextmanager
def _proof(project: Project) -> Iterator[Path]:
    """A file that only a worker which shares this very folder can see."""
    folder = project.store.folder / "cluster"
    path = folder / uuid.uuid4().hex
    for leftover in folder.glob("*"):
        leftover.unlink()
    write_text(path, "")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _check_workers(kit: Toolkit, client: Any, terms: _Terms) -> None:
    since = time.monotonic()
    while not client.nthreads():
        _bear_no_workers(kit, since)
        kit.gateway.cancellation.sleep(1)
    for worker, fault in client.run(_unfitness, *terms, on_error="return").items():
        if isinstance(fault, ImportError):
            fault = f"cannot import sonoforge ({fault}). Install it there, with the dask extra."
        # One that has just died is Dask's to replace.
        if isinstance(fault, str):
            raise SonoforgeError(f"The Dask worker {worker} {fault}")


def _unfitness(proof: str, program: str, api_url: str) -> str | None:
    """Runs on a worker."""
    import httpx

    if program != program_hash():
        return "has another version of sonoforge than this machine. Install the same one on all."
    if not Path(proof).exists():
        return f"does not see {Path(proof).parents[2]}. Share the project's folder, under the same path."
    try:
        httpx.get(f"{api_url}/health", timeout=_CONNECT_S)
    except httpx.TransportError as error:
        # Prefect has its own settings for certificates, so only a server that isn't there counts.
        if "SSL" not in str(error):
            return "cannot reach Prefect's server. Set PREFECT_API_URL to one that every machine can reach."
    return None


def _bear_no_workers(kit: Toolkit, since: float) -> None:
    if time.monotonic() - since > _WORKERLESS_S:
        raise SonoforgeError(
            f"The Dask scheduler at {kit.settings.dask} has had no worker for {_WORKERLESS_S} s. "
            f"Start one with `dask worker {kit.settings.dask}`, and build again."
        )


class _Job:
    """Not a record, which Prefect would walk through. The project goes along as the build has read it."""

    def __init__(self, project: Project, stage: Stage, work: SourceWork, terms: _Terms) -> None:
        self.project, self.stage, self.work, self.terms = project, stage, work, terms
        self.error: Exception | None = None


@task(cache_policy=NO_CACHE, persist_result=False)
def _on_worker(job: _Job) -> _Job:
    """An error goes back in the job, since Prefect would store its words. The stage's own task then fails."""
    from sonoforge.tasks.video.speech.stage import transcribe_narration
    from sonoforge.tasks.video.stages import cut_clips, detect_scenes

    steps = dict(zip(_STAGES, (detect_scenes, transcribe_narration, cut_clips), strict=True))
    try:
        # A worker may have joined since the build began.
        if fault := _unfitness(*job.terms):
            raise SonoforgeError(f"A Dask worker {fault}")
        job.work = steps[job.stage](job.project, job.work, no_progress)
    except Exception as error:
        job.error = error
    return job
