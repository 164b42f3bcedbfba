"""Labelled fetal images, as their collections give them."""

from enum import StrEnum

from sonoforge.schemas.record import Record


class FetalTask(StrEnum):
    PLANE = "plane_identification"
    GROUNDING = "visual_grounding"
    ORIENTATION = "fetal_orientation"
    CONFORMITY = "view_conformity"
    DIAGNOSIS = "diagnosis"


class Region(Record):
    """Where a structure lies: in a supplied box, or wherever a mask or outline is set."""

    corners: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom, in pixels."""
    frame: tuple[int, int] | None = None
    """The width and height that the corners refer to, if the collection says."""
    mask: str | None = None
    """A picture or an array file, relative to the collection's folder."""
    part: str | None = None
    """Which of the file's masks it is, if it holds several: a structure's name, or a pixel value."""


class Label(Record):
    task: FetalTask
    text: str
    """As the collection has it. The vocabulary says what it means."""
    region: Region | None = None
    """Of a structure."""


class LabelledImage(Record):
    path: str
    """Relative to the collection's folder, with forward slashes. The file need not exist."""
    group: str | None = None
    """The patient or recording, unique within the collection."""
    is_visit: bool = False
    """Whether the group is only a study or recording."""
    split: str | None = None
    """As published: `train`, `validation`, `test`, or another name that is safe as a file name."""
    labels: tuple[Label, ...] = ()
    problem: str | None = None
    """What is wrong with its entry, with the file, line and fix. It then gives no questions."""


class FetalCollection(Record):
    layout: str
    """A known layout's name, or `mapping`."""
    title: str
    folder: str
    """Absolute."""
    credit: str | None = None
    """Who made and labelled it."""
    licence: str | None = None
    phantom: bool | None = None
    """False for clinical images, and None if the collection does not say."""
    images: tuple[LabelledImage, ...]
    """Each path once."""
    questions: tuple[str, ...] = ()
    """About columns that may hold the patient or the split. It cannot be split until they are answered."""
