"""The stages of a fetal build: fetch > draft > match."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from sonoforge.schemas.fetal_vocabulary import FetalVocabulary
from sonoforge.schemas.release import Screening
from sonoforge.schemas.work import Stage
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.ledger import Ledger
from sonoforge.tasks.fetal.drafting import draft, label_notes
from sonoforge.tasks.fetal.sets import match
from sonoforge.tasks.fetal.survey import Scan, survey
from sonoforge.tasks.images.candidates import UNBALANCED, image_ledger
from sonoforge.tasks.images.decided_copies import keep_looks, trace_pictures
from sonoforge.tasks.images.duplicates import reject_duplicates
from sonoforge.tasks.images.figures import make_figures
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.tasks.images.splitting import settle_splits
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.pipeline.build import Build


class FetalBuild(Build):
    def __init__(self, kit: Toolkit, until: Stage) -> None:
        super().__init__(kit, until)
        self.vocabulary = self.project.read("vocabulary.yaml", FetalVocabulary)
        self.earlier_sets = self.earlier.sets() if self.earlier else []
        self.scans: Sequence[Scan] = ()
        self.images: dict[str, ImageRecord] = {}
        """By source id."""

    def fetch(self) -> None:
        keep_looks(self.project)
        self.scans = survey(self.project, self.kit.progress)
        self.images = {scan.image.source_id: scan.image for scan in self.scans}
        settle_splits(self.project, [scan.image for scan in self.scans])

    def draft(self) -> None:
        trace_pictures(self.project, (scan.image.look for scan in self.scans))
        self.candidates = draft(self.project, self.scans, self.vocabulary)
        ancestors = {str(task): terms.ancestors for task, terms in self.vocabulary.tasks.items()}
        published = {member for members in self.earlier_sets for member in members}
        reject_duplicates(self.candidates, ancestors, published)

    def match(self) -> None:
        for task, terms in self.vocabulary.tasks.items():
            own = [each for each in self.candidates if each.question_type == task]
            match(own, terms, self.earlier_sets, self.project.settings, self._draw)

    def _draw(self, candidates: Sequence[Candidate]) -> None:
        make_figures(self.project, self.images, self.kit.progress, candidates)

    def conclude(self) -> Screening:
        screening, commonest = super().conclude(), dict(_commonest(self.candidates))
        groups = []
        for group in screening.gate.groups:
            notes = [
                f"{task}: {commonest[task]}, yet the best guess from the labels' frequencies scores "
                f"{table.probes['label_prior'].accuracy:.1%}, and chance is {table.chance:.1%}."
                for task, table in group.by_type.items()
            ]
            groups.append(group.model_copy(update={"notes": (*group.notes, *notes)}))
        gate = screening.gate.model_copy(update={"groups": tuple(groups)})
        return screening.model_copy(update={"gate": gate})

    @cached_property
    def ledger(self) -> Ledger:
        images = [scan.image for scan in self.scans]
        return image_ledger(images, self.candidates, label_notes(self.scans, self.vocabulary))


def _commonest(candidates: Sequence[Candidate]) -> Iterator[tuple[str, str]]:
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for each in candidates:
        if each.set_id or (each.verdict and each.verdict.reason in UNBALANCED):
            labels[each.question_type][each.answer] += 1
    for task, counts in labels.items():
        label, count = counts.most_common(1)[0]
        yield task, f'"{label}" is {count / counts.total():.1%} of the usable labels'
