"""The repair of a release: (draft >) match > screen <> refine > publish."""

from sonoforge.schemas.results import BuildResult
from sonoforge.schemas.work import SourceWork, Stage
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.models.calls.meter import charged_to
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.release.existing.redrafting import has_clips, redraft
from sonoforge.tasks.release.existing.reopening import reject_unmatched, reopen
from sonoforge.tasks.release.publishing.ending import result_of
from sonoforge.tasks.video.build import VideoBuild
from sonoforge.warehouse import database
from sonoforge.warehouse.releases import find_release


class Repair(VideoBuild):
    def __init__(self, kit: Toolkit, release: str, sets_only: bool, redrafts: bool) -> None:
        self.original = find_release(kit.project.root, release)
        self.origin = f"repair {self.original.name}{' --redraft' if redrafts else ''}"
        super().__init__(kit)
        self.sets_only, self.redrafts = sets_only, redrafts
        self.earlier = self.earlier or (None if redrafts else self.original)
        # The videos, with their scenes and observations, are needed only to cut new clips.
        self.per_source = (Stage.FETCH, Stage.SCENES, Stage.OBSERVE)
        needs_videos = redrafts and has_clips(self.original)
        self.works = {
            key: each for key, each in self.works.items() if needs_videos and not each.row.is_transcript
        }

    def open_ledger(self, works: list[SourceWork]) -> Ledger:
        if not self.redrafts:
            return reopen(self.kit, self.original, carry_free_response=self.sets_only)
        with charged_to(Stage.DRAFT.value):
            return redraft(self.kit, self.original, works)

    def screen(self) -> None:
        if self.sets_only:
            reject_unmatched(self.candidates)
        else:
            super().screen()

    def result(self) -> BuildResult:
        database.rebuild(self.project)
        return result_of(self, "repair")
