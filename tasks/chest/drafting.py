"""Each measurement as a row of `chest_measurements`, and as a case that may be chosen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sonoforge.schemas.chest import ChestTask, Measurement, RadiographMeasurements
from sonoforge.schemas.chest_wording import ChestWording
from sonoforge.schemas.questions import Finding, Reason, Wording
from sonoforge.schemas.tables import MeasurementEntry
from sonoforge.tasks.chest.cases.subjects import MeasuredTask, case_id_of
from sonoforge.tasks.chest.radiographs import ChestImage
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.decisions.applying import apply_reviews
from sonoforge.tasks.core.decisions.loading import Decisions
from sonoforge.tasks.images.build import image_candidate, image_faults

_MIN_PICTURE = 200
"""Pixels on the long side. A smaller radiograph can be measured, but not read."""


class CaseDraft(NamedTuple):
    image: ChestImage
    subject: MeasuredTask
    opening: Candidate
    """It stands for the whole case."""

    @property
    def row(self) -> MeasurementEntry:
        found = self.subject.measurement
        not_run = (step.check_name for step in found.steps if step.passed is None)
        return MeasurementEntry(
            source_id=self.opening.source.source_id,
            image_id=self.image.radiograph.image_id,
            task=found.task,
            value=found.value,
            label=found.label,
            qc_reason=found.qc_reason,
            view=self.subject.view,
            finding=_finding(found),
            not_run=tuple(dict.fromkeys(name for name in not_run if name != "decision")),
            question_id=self.opening.question_id,
        )


def draft_cases(image: ChestImage, measured: RadiographMeasurements) -> Iterator[CaseDraft]:
    source = image.source_entry()
    for found in measured.measurements:
        subject = MeasuredTask(
            source_id=image.tie_break,
            split=source.split or "",
            task=found.task,
            measurement=found,
            view=measured.view,
            overlays=measured.overlays,
        )
        evidence = _finding(found) or ("" if found.value is None else f"{found.value:g}")
        plain_id = case_id_of(image.plain_id, found.task)
        yield CaseDraft(image, subject, image_candidate(plain_id, found.task, source, evidence))


def check_case(draft: CaseDraft, wording: ChestWording, decisions: Decisions) -> None:
    """Records the steps of its measurement. With a label, it gets its question and people's decisions."""
    found, opening = draft.subject.measurement, draft.opening
    opening.require(_steps(found))
    if found.label:
        opening.revise(Wording(stem=wording.tasks[found.task].question, answer=found.label), "draft")
        apply_reviews(opening, decisions, 0)
        opening.require(image_faults(opening.source) or _too_small(draft.image))


def _too_small(image: ChestImage) -> list[Finding]:
    if image.measured is None or (side := max(image.measured.width, image.measured.height)) >= _MIN_PICTURE:
        return []
    detail = f"The radiograph's long side is {side} px, and a question needs {_MIN_PICTURE}."
    return [Finding.of("image", Reason.IMAGE_UNUSABLE, detail)]


def _steps(found: Measurement) -> list[Finding]:
    """The steps of a measurement as checks. If it has no label, the step that failed says why."""
    steps = list(found.steps)
    if found.label is None:
        name = found.qc_reason or "label"
        if all(step.check_name != name for step in steps):
            steps.append(Finding(check_name=name, passed=False))
        place = next(index for index, step in enumerate(steps) if step.check_name == name)
        reason = Reason.MASKS_ABSENT if name == Reason.MASKS_ABSENT else Reason.QC_FAILED
        steps[place] = steps[place].model_copy(update={"reason": reason})
    return steps


def _finding(found: Measurement) -> str | None:
    if found.sides:
        return f"right {found.sides[0]:g}, left {found.sides[1]:g}"
    return f"cut off: {', '.join(found.excluded)}" if found.excluded else found.deviation


def skipped_tasks(drafts: Sequence[CaseDraft]) -> Iterator[str]:
    """A sentence on the tasks that no radiograph has the masks for."""
    able = {each.subject.task for each in drafts if each.subject.measurement.qc_reason != Reason.MASKS_ABSENT}
    if drafts and (skipped := [task for task in ChestTask if task not in able]):
        yield f"These tasks are skipped, because their masks are absent: {', '.join(skipped)}."
