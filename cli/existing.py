"""import and repair."""

from pathlib import Path
from typing import Annotated

import typer

from sonoforge.cli.evaluating import named
from sonoforge.cli.outcome import exit_status, show
from sonoforge.cli.output import AsJson, Release, program, say

commands = typer.Typer()
imports = typer.Typer(help="Load a published benchmark as a release.", no_args_is_help=True)
commands.add_typer(imports, name="import")


@imports.command()
def rexsonovqa(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    scores: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=DIR", help="A folder of a model's published scores. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Load ReXSonoVQA's sources, event logs and questions, exactly as published."""
    from sonoforge import api

    show(api.import_rexsonovqa(context.obj, folder, scores=named("--scores", "DIR", scores or ())), as_json)
    if scores and not as_json:
        say(f"The published scores are in evals/, and `{program(context.obj)} report` shows them.")


@commands.command()
def repair(
    context: typer.Context,
    release: Release,
    sets_only: Annotated[
        bool,
        typer.Option("--sets-only", help="Skip the blind loop: reject multiple choice that fits no set."),
    ] = False,
    redraft: Annotated[
        bool, typer.Option("--redraft", help="Write new questions from the release's event logs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Screen a release again, and publish what passes as a new one."""
    from sonoforge import api
    from sonoforge.cli.bars import progress_bars

    with progress_bars() as progress:
        result = api.repair(context.obj, release, sets_only=sets_only, redraft=redraft, progress=progress)
    show(result, as_json, context.obj)
    raise typer.Exit(exit_status(result))
