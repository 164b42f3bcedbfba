"""How a plan and a pilot are shown."""

from typing import TYPE_CHECKING

from sonoforge.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from sonoforge.schemas.plan import Plan
    from sonoforge.schemas.results import Pilot


def show_plan(plan: "Plan", as_json: bool) -> None:
    from sonoforge.schemas.cost import in_dollars

    if as_json:
        return print_json(plan)
    if plan.up_to_date:
        return say("Nothing has changed. A build would make no model call and no release.")
    for change in plan.changes:
        say(f"- {change}")
    if not plan.stages:
        return say(" ".join(plan.notes), "bold")
    say()
    print_table(
        ("Stage", "Sources", "Known calls", "Estimated calls", "Estimated cost"),
        [
            (
                each.stage,
                len(each.sources) or None,
                each.known_calls or None,
                each.estimated_calls or None,
                in_dollars(each.estimated_dollars) if each.estimated_calls else None,
            )
            for each in plan.stages
        ],
    )
    say(
        f"Model calls: {plan.known_calls} known, about {plan.estimated_calls} in all. "
        f"Estimated cost: {in_dollars(plan.estimated_dollars)}.",
        "bold",
    )
    for note in plan.notes:
        say(note)
    return None


def show_pilot(pilot: "Pilot") -> None:
    for question in pilot.questions:
        verdict = f"{question.status}: {question.reason}" if question.reason else question.status
        where = f"{question.uri}, {question.start_s:.1f} to {question.end_s:.1f} s"
        say(f"{where}, {question.question_type}, {question.format} ({verdict})", "bold")
        if question.question:
            say(f"  {question.question}")
        for option in question.options or filter(None, [question.answer]):
            say(f"  {'*' if option == question.answer else ' '} {option}")
        if question.reason:
            say(f"  {question.detail or question.reason.meaning}", "yellow")
        elif question.clip:
            say(f"  {question.clip}", "dim")
    say()
