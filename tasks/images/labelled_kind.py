"""The declaration that a kind starts from if its answers are its collections' labels."""

from typing import TYPE_CHECKING

from sonoforge.schemas.settings import Settings
from sonoforge.schemas.work import Stage
from sonoforge.tasks.images.kind import ImageKind

if TYPE_CHECKING:
    from sonoforge.tasks.models.toolkit import Toolkit
    from sonoforge.tasks.pipeline.build import Build


class LabelledKind(ImageKind):
    """Asks which label an image has. A subclass gives `field`, `labels` and `read_collection`."""

    across_sources = (Stage.FETCH, Stage.DRAFT, Stage.MATCH)
    has_labels = True
    boxed_tasks: tuple[str, ...] = ()
    """Those that ask about a structure, which a red box must mark."""

    def mixes_collections(self, settings: Settings) -> bool:
        """Whether images that fit no set within their collection may form sets with those of others."""
        return True

    def start(self, kit: "Toolkit", until: Stage) -> "Build":
        from sonoforge.tasks.images.labelled_build import LabelledBuild

        return LabelledBuild(kit, until, self.boxed_tasks, self.mixes_collections(kit.settings))
