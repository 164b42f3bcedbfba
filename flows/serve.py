"""Serves the scheduled build as a Prefect deployment."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, temporary_settings
from prefect.types.entrypoint import EntrypointType

from sonoforge.flows.runtime import connected
from sonoforge.flows.scheduled import deployment_name, scheduled_build
from sonoforge.flows.server import Server, full_server
from sonoforge.schemas.errors import InputError, SonoforgeError, did_you_mean
from sonoforge.schemas.operations import Served
from sonoforge.schemas.progress import no_progress
from sonoforge.tasks.core.redaction import without_secrets
from sonoforge.tasks.operations.run_outcome import webhook_url
from sonoforge.warehouse.project import Project

logger = logging.getLogger(__name__)
_DEFAULT_PORT = 4200
_RETRY_S = 30


def serve(
    project: Project, cron: str, timezone: str, port: int | None, on_ready: Callable[[Served], None]
) -> None:
    next_run, has_webhook = _next_run(cron, timezone), webhook_url() is not None
    if port is not None and PREFECT_API_URL.value():
        raise InputError(
            "--port is for a server that sonoforge starts. Leave it out, or unset PREFECT_API_URL."
        )
    with ExitStack() as stack:
        stack.enter_context(project.scheduling())
        server, ui_url = None, PREFECT_UI_URL.value()
        if not PREFECT_API_URL.value():
            server = full_server(_DEFAULT_PORT if port is None else port)
            ui_url = server.address
            stack.callback(server.stop)
            stack.enter_context(temporary_settings({PREFECT_API_URL: server.api_url}))
        stack.enter_context(connected(no_progress))
        deployment = RunnerDeployment.from_flow(
            scheduled_build,
            name=deployment_name(project.root),
            schedule=Cron(cron, timezone=timezone),
            parameters={"folder": str(project.root)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        # One run at a time. A limit on the server would stay taken for minutes after a crash.
        runner = Runner(name=deployment.name, limit=1)
        deployment_id = runner.add_deployment(deployment)
        on_ready(
            Served(
                deployment=deployment.full_name,
                next_run=next_run.isoformat(),
                ui_url=ui_url and without_secrets(f"{ui_url}/deployments/deployment/{deployment_id}"),
                has_webhook=has_webhook,
            )
        )
        _keep_serving(runner, deployment, server)


def _keep_serving(runner: Runner, deployment: RunnerDeployment, server: Server | None) -> None:
    """A runner gives up when its server stays away, and a server that is down for a night will be back."""
    while True:
        try:
            asyncio.run(runner.start())
            return
        except Exception as error:
            fault = error
        while True:
            if server and not server.is_running:
                raise SonoforgeError("Prefect's server has ended. Start the schedule again.") from fault
            logger.warning("Prefect's server is away (%s). Trying again.", without_secrets(repr(fault)))
            time.sleep(_RETRY_S)
            try:
                runner = Runner(name=deployment.name, limit=1)
                runner.add_deployment(deployment)
                break
            except Exception as error:
                fault = error


def _next_run(cron: str, timezone: str) -> datetime:
    """Also checks both, before a server is started for them."""
    from cronsim import CronSim, CronSimError

    if timezone not in (known := available_timezones()):
        hint = did_you_mean(timezone, known)
        hint = hint if hint.startswith("Did") else 'Name one such as "Europe/Berlin" or "UTC".'
        raise InputError(f'There is no time zone "{timezone}". {hint}')
    try:
        if len(cron.split()) != 5:
            raise ValueError("it must have five fields")
        Cron(cron)
        return next(CronSim(cron, datetime.now(ZoneInfo(timezone))))
    except (CronSimError, ValueError, StopIteration) as error:
        raise InputError(
            f'"{cron}" is not a cron expression that ever comes true ({error}). Give minute, hour, day, '
            'month and weekday in quotes, as in "0 2 * * *" for 02:00 every night.'
        ) from error
