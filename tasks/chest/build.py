"""The stages of a chest build: fetch > measure > match."""

from collections.abc import Sequence
from functools import cached_property

from sonoforge.schemas.chest_thresholds import Thresholds
from sonoforge.schemas.chest_wording import ChestWording
from sonoforge.schemas.release import Screening
from sonoforge.schemas.work import Stage
from sonoforge.tasks.chest.conclusion import conclude
from sonoforge.tasks.chest.drafting import CaseDraft, draft_cases, skipped_tasks
from sonoforge.tasks.chest.staging import Staged, stage_cases
from sonoforge.tasks.chest.survey import Film, measure_all, survey
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.images.candidates import image_ledger
from sonoforge.tasks.images.decided_copies import keep_looks
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.tasks.images.splitting import settle_splits
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.pipeline.build import Build


class ChestBuild(Build):
    def __init__(self, kit: Toolkit, until: Stage) -> None:
        super().__init__(kit, until)
        self.thresholds = self.project.read("thresholds.yaml", Thresholds)
        self.wording = self.project.read("questions.yaml", ChestWording)
        self.published = self.earlier.questions() if self.earlier else []
        self.images: Sequence[ImageRecord] = ()
        self.films: Sequence[Film] = ()
        self.staged: Sequence[Staged] = ()

    def fetch(self) -> None:
        keep_looks(self.project)
        self.images, self.films = survey(self.project, self.kit.progress)

    def measure(self) -> None:
        measure_all(self.project, self.films, self.thresholds, self.kit.progress)

    def match(self) -> None:
        self.staged = stage_cases(
            self.project, self.drafts, self.wording, self.thresholds, self.published, self.kit.progress
        )
        self.candidates += [turn for each in self.staged for turn in each.later]

    @cached_property
    def drafts(self) -> list[CaseDraft]:
        """One for each measurement. A build that ends before `match` has them too."""
        settle_splits(self.project, self.images)
        published = {each.question_id for each in self.published}
        drafts = draft_cases(self.project, self.films, self.wording, published)
        self.candidates = [each.opening for each in drafts]
        return drafts

    def conclude(self) -> Screening:
        return conclude(self.project, self.staged)

    @cached_property
    def ledger(self) -> Ledger:
        rows = [each.row for each in self.drafts]
        return image_ledger(self.images, self.candidates, skipped_tasks(self.drafts), rows)
