"""Lets a model answer someone's benchmark blind, with no project of the user's."""

from collections.abc import Sequence
from pathlib import Path

from sonoforge.schemas.calls import Role
from sonoforge.schemas.gate import GateItem
from sonoforge.schemas.progress import Progress
from sonoforge.schemas.questions import Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.release import BlindScore
from sonoforge.schemas.settings import LOCAL_PREFIX, Models, ModelSettings, Settings
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.models.weights.chat_models import on_disk
from sonoforge.tasks.models.weights.hub import cache_folder
from sonoforge.tasks.screening.blind import score_blind
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.project import SETTINGS_FILE, Project


def solve_blind(items: Sequence[GateItem], model: str, progress: Progress) -> tuple[BlindScore, ...]:
    """Replies are kept in a project of its own in the user's cache, so an audit is paid for once."""
    if model.startswith(LOCAL_PREFIX) and (path := on_disk(model, Path.cwd())):
        model = f"{LOCAL_PREFIX}{path}"
    solver = ModelSettings(name=model)
    settings = Settings(models=Models(events=solver, writer=solver, blind=solver, judge=solver))
    root = cache_folder() / "audits" / digest(model)
    write_text(root / SETTINGS_FILE, settings.model_dump_json(exclude_defaults=True))
    write_text(root / "vocabulary.yaml", "field: medical\nmanoeuvres: {}\n")
    questions = [
        Wording(stem=item.question, options=item.options, answer=item.options[item.answer_index])
        for item in items
    ]
    with open_toolkit(Project.open(root), progress) as kit:
        return score_blind(kit, Role.BLIND, questions)
