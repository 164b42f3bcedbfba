"""What the declarations of all image kinds share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sonoforge.schemas.kinds import IMAGES, Kind
from sonoforge.tasks.pipeline.kind import BuildableKind
from sonoforge.warehouse.project import Project

if TYPE_CHECKING:
    from sonoforge.prompts.loader import Prompts
    from sonoforge.schemas.results import AddResult
    from sonoforge.schemas.tables import CandidateEntry
    from sonoforge.tasks.images.collections import FoundCollection
    from sonoforge.tasks.images.originals import Original, Preview
    from sonoforge.warehouse.snapshot import Snapshot


class ImageKind(BuildableKind):
    medium = IMAGES
    sections = frozenset({"images"})
    sources_header = "uri,category,licence,masks\n"
    add_argument = "FOLDER"

    settings_template = "images.yaml.jinja"
    card_template = "cards/images.md.jinja"
    eval_prompt = "eval_image"

    def find_collections(self, project: Project, path: Path) -> list["FoundCollection"]:
        """Those in a path that the user adds."""
        raise NotImplementedError

    def originals(self, collection: Path) -> dict[str, "Original"]:
        """The files of a listed collection, by their names within it."""
        raise NotImplementedError

    def preview(
        self,
        project: Project,
        snapshot: "Snapshot",
        original: "Original",
        candidate: "CandidateEntry",
        hide_text: bool,
    ) -> "Preview":
        """What the review app shows of a question whose picture no release holds."""
        from sonoforge.tasks.images.originals import plain_preview

        return plain_preview(original, candidate, hide_text)

    def add(self, project: Project, sources: Sequence[str], category: str | None) -> "AddResult":
        from sonoforge.tasks.images.adding import add_collections, local_path

        finds = [
            found for each in sources for found in self.find_collections(project, local_path(project, each))
        ]
        return add_collections(project, finds, category)

    def inputs(self, project: Project, prompts: "Prompts") -> dict[str, object]:
        from sonoforge.tasks.images.collections import listings
        from sonoforge.tasks.images.stamps import collection_stamp

        return {
            f"the collection {each.name}": (each.row, collection_stamp(each.path))
            for each in listings(project)
        }


def image_kind(kind: Kind) -> ImageKind:
    if not isinstance(kind, ImageKind):
        raise LookupError(f"a {kind} benchmark has no images")
    return kind
