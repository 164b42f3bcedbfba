"""Which model looks at clips. A build, its plan and `doctor` all ask here, and nothing is downloaded."""

import re
from pathlib import Path

from sonoforge.schemas.settings import Models, ModelSettings, Settings
from sonoforge.tasks.models.calls.transport import is_known_to_see
from sonoforge.tasks.models.weights.chat_models import has_projector, on_disk

_NAMED_AS_SEEING = re.compile(r"vlm|llava|vision|(?<![a-z])vl(?![a-z])", re.IGNORECASE)


def models_in_use(settings: Settings, root: Path) -> Models:
    """The project's models, with `vision` set exactly if the vision check is on."""
    models, vision = settings.models, None
    if settings.kind.uses_models and settings.screening.vision:
        vision = models.vision or (models.judge if takes_pictures(models.judge, root) else None)
    return models.model_copy(update={"vision": vision})


def takes_pictures(model: ModelSettings, root: Path) -> bool:
    """False if that is unknown. A hub repository may not be here yet, so only its name can tell."""
    if not model.is_local:
        return is_known_to_see(model)
    path = on_disk(model.name, root)
    return has_projector(path, model.name) if path else bool(_NAMED_AS_SEEING.search(model.name))


def vision_note(settings: Settings, in_use: Models) -> str:
    """Whether the vision check is on, and how to change that."""
    if in_use.vision:
        return (
            f"{in_use.vision.public_name} is sent frames of the clips whose key the picture has not "
            "confirmed. screening.vision: false switches that off."
        )
    if not settings.screening.vision:
        return "It is off, by screening.vision."
    return (
        f"It is off, since the judge {in_use.judge.public_name} is not known to take pictures. "
        "Name a model that does as models.vision."
    )
