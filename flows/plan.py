"""A rehearsal of the build from what is stored. It runs without Prefect's server, and writes nothing."""

from sonoforge.flows.build import screen_questions, source_steps
from sonoforge.schemas.plan import Plan
from sonoforge.schemas.questions import Status
from sonoforge.schemas.work import Stage
from sonoforge.tasks.models.calls.meter import charged_to
from sonoforge.tasks.operations.planning.estimate import estimate
from sonoforge.tasks.operations.planning.rehearsal import open_rehearsal
from sonoforge.tasks.operations.planning.trial import trial_ledger
from sonoforge.tasks.screening.conclusion import conclude
from sonoforge.warehouse.project import Project


def rehearse(project: Project, until: Stage, changes: tuple[str, ...]) -> Plan:
    with open_rehearsal(project) as rehearsal:
        kit = rehearsal.kit
        steps = source_steps(kit, until)
        works = [rehearsal.follow(row, steps) for row in project.sources]
        ledger = trial_ledger(kit.project, works)
        screen_questions(kit, ledger, until)
        is_whole = not rehearsal.waiting and all(
            each.status is not Status.PENDING for each in ledger.candidates
        )
        # The gate's samples are drawn from all that is kept, so a part would draw other ones.
        if until.reaches(Stage.PUBLISH) and is_whole:
            with charged_to("gate"):
                conclude(kit, ledger.candidates)
        return estimate(rehearsal, works, until, changes)
