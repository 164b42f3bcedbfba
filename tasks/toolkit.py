"""What the stages of one run share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from sonoforge.prompts.loader import Prompts
from sonoforge.schemas.calls import Prompt
from sonoforge.schemas.progress import Progress, no_progress
from sonoforge.schemas.settings import ModelSettings, Settings
from sonoforge.tasks.core.tagger import Tagger
from sonoforge.tasks.llm.gateway import Gateway
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.tables import read_text


def load_prompts(project: Project) -> Prompts:
    return Prompts(project.root / "prompts", read_text)


@dataclass(frozen=True)
class Toolkit:
    project: Project
    gateway: Gateway
    prompts: Prompts

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.project.vocabulary)

    @property
    def settings(self) -> Settings:
        return self.project.settings

    def prompt(self, name: str, /, **values: object) -> Prompt:
        return self.prompts.render(name, field=self.project.field, **values)

    def progress(self, label: str, done: float, total: float | None) -> None:
        self.gateway.progress(label, done, total)


@contextmanager
def open_toolkit(
    project: Project, progress: Progress = no_progress, subject: ModelSettings | None = None
) -> Iterator[Toolkit]:
    settings = project.settings
    gateway = Gateway(
        settings.models, settings.calls, project.store, project.root, progress, subject, settings.budget
    )
    try:
        yield Toolkit(project, gateway, load_prompts(project))
    except BaseException as error:
        gateway.halt.trip(error)
        raise
    finally:
        gateway.close()
