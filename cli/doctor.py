"""doctor."""

from typing import Annotated

import typer

from sonoforge.cli.output import AsJson, print_json, say

commands = typer.Typer()
_STYLES = {"ok": "", "warning": "yellow", "problem": "red"}


@commands.command()
def doctor(
    context: typer.Context,
    live: Annotated[
        bool, typer.Option("--live", help="Also make one small, paid call to each role's model.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the machine and the project. Exits with 1 if a build would fail."""
    from sonoforge import api
    from sonoforge.schemas.cost import in_dollars

    health = api.doctor(context.obj, live=live)
    if as_json:
        print_json(health)
    else:
        for check in health.checks:
            say(f"{check.status:8} {check.name}: {check.detail}", _STYLES[check.status])
            if check.fix:
                say(f"{'':8} Fix: {check.fix}")
        if health.model_calls:
            cost = "an unknown amount" if health.dollars is None else in_dollars(health.dollars)
            say(f"\n{health.model_calls} model call{'s' * (health.model_calls > 1)} cost {cost}.")
        else:
            say(f"\nNo model was called.{'' if live else ' With --live, each role is tried once.'}")
        if health.project is None:
            say("This folder is no project, so the default models were checked. -C DIR names a project.")
    raise typer.Exit(0 if health.ok else 1)
