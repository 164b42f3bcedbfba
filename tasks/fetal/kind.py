"""The declaration of the fetal kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from sonoforge.schemas.fetal_vocabulary import FetalVocabulary
from sonoforge.schemas.work import Stage
from sonoforge.tasks.images.kind import ImageKind
from sonoforge.warehouse.project import Project

if TYPE_CHECKING:
    from sonoforge.tasks.images.collections import FoundCollection
    from sonoforge.tasks.images.originals import Original
    from sonoforge.tasks.models.toolkit import Toolkit
    from sonoforge.tasks.pipeline.build import Build


class FetalKind(ImageKind):
    field = "fetal ultrasound"
    across_sources = (Stage.FETCH, Stage.DRAFT, Stage.MATCH)

    definitions = {"vocabulary.yaml": FetalVocabulary}
    sections = ImageKind.sections | {"fetal"}
    default_splits = {"train": 0.8, "test": 0.2}
    columns = ("box", "phantom")

    settings_template = "fetal/sonoforge.yaml.jinja"
    card_template = "cards/fetal.md.jinja"

    has_labels = True

    def find_collections(self, project: Project, path: Path) -> list["FoundCollection"]:
        from sonoforge.tasks.fetal.layouts.finding import find_collections

        return find_collections(path, project.read("vocabulary.yaml", FetalVocabulary))

    def originals(self, collection: Path) -> dict[str, "Original"]:
        from sonoforge.tasks.fetal.layouts.finding import read_collection
        from sonoforge.tasks.images.originals import Original

        found = read_collection(collection)
        return {each.path: Original(Path(found.folder, each.path)) for each in found.images}

    def start(self, kit: "Toolkit", until: Stage) -> "Build":
        from sonoforge.tasks.fetal.build import FetalBuild

        return FetalBuild(kit, until)
