"""review and decide."""

from typing import Annotated

import typer

from sonoforge.cli.output import AsJson, print_json, program, say

commands = typer.Typer()


@commands.command()
def review(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
) -> None:
    """Serve the review app, until Ctrl-C."""
    from sonoforge.web.server import serve

    serve(context.obj, host, port, lambda address: say(f"Open {address} in a browser. Ctrl-C stops the app."))


@commands.command()
def decide(
    context: typer.Context,
    question_id: Annotated[str, typer.Argument(metavar="ID", help="A question's id, or its start.")],
    action: Annotated[str, typer.Argument(help="accept, reject, edit or undo.")],
    reviewer: Annotated[
        str, typer.Option(envvar="SONOFORGE_REVIEWER", help="Your name, which is published.")
    ],
    reason: Annotated[str, typer.Option(help="Why. A rejection needs one.")] = "",
    question: Annotated[str | None, typer.Option(help="For an edit: the new stem.")] = None,
    answer: Annotated[str | None, typer.Option(help="For an edit: the new answer or label.")] = None,
    wrong: Annotated[list[str] | None, typer.Option(help="For an edit: a wrong option; give three.")] = None,
    as_json: AsJson = False,
) -> None:
    """Accept, reject or edit a question, or undo the last decision on it."""
    from sonoforge import api

    made = api.decide(
        context.obj,
        question_id,
        action,
        reviewer=reviewer,
        reason=reason,
        question=question,
        answer=answer,
        wrong=wrong or (),
    )
    if as_json:
        return print_json(made)
    history = api.why(context.obj, made.question_id)
    command = f"{program(context.obj)} {history.applied_by}"
    say(f"Stored: {made.action} {made.question_id}. It takes effect with the next `{command}`.")
    if history.turns:
        say(f"It holds for the whole case: that question and the {len(history.turns)} that follow it.")
    for twin in history.twins if made.action == "reject" or answer is not None else ():
        say(f"{twin} has the same clip and key, so a rejection or a corrected answer holds for it too.")
    for undone in (each for each in history.reviews if each.review_id == made.undoes):
        say(f"Undone: {undone.action} {undone.question_id} by {undone.reviewer}.")
    return None
