"""What is said in the sample lessons, and where their videos are."""

from pathlib import Path

from sonoforge.schemas.media import Rect, Span
from sonoforge.schemas.record import Record


class SampleStep(Record):
    """One scan scene."""

    manoeuvre: str
    narration: str


class SampleLesson(Record):
    name: str
    title: str
    category: str
    greeting: str
    steps: tuple[SampleStep, ...]
    sign_off: str

    @property
    def path(self) -> Path:
        """The shipped video."""
        return Path(__file__).resolve().parent / "lessons" / f"{self.name}.mp4"

    @property
    def timeline_path(self) -> Path:
        """The video's `Timeline` as JSON. Only a checkout is sure to have it."""
        return self.path.with_suffix(".json")


class TrueScene(Span):
    """A scene as it was made, against which what is detected can be checked."""

    words: str
    speech: Span
    is_card: bool
    roi: Rect | None


class Timeline(Record):
    scenes: tuple[TrueScene, ...]


NECK_VESSELS = SampleLesson(
    name="neck-vessels",
    title="Simulated lesson: the neck vessels",
    category="vascular",
    greeting="Hello, and welcome to this simulated lesson.",
    steps=(
        SampleStep(
            manoeuvre="slide",
            narration="I slide the probe sideways, to bring the artery to the centre of the screen.",
        ),
        SampleStep(
            manoeuvre="press",
            narration="Now I press down with the probe, to check that the vein collapses.",
        ),
        SampleStep(
            manoeuvre="rotate",
            narration="Next I rotate the probe ninety degrees, to see the artery in its long axis.",
        ),
        SampleStep(
            manoeuvre="doppler",
            narration="Finally I switch on colour Doppler, to confirm flow in the artery.",
        ),
    ),
    sign_off="Thanks for watching.",
)

LIVER_PICTURE = SampleLesson(
    name="liver-picture",
    title="Simulated lesson: a good liver picture",
    category="abdominal",
    greeting="Welcome back. Here is another simulated lesson.",
    steps=(
        SampleStep(
            manoeuvre="gain",
            narration="The picture is too dark, so I increase the gain until the liver is easy to see.",
        ),
        SampleStep(
            manoeuvre="depth",
            narration="The diaphragm is cut off, so I increase the depth to bring it into view.",
        ),
        SampleStep(
            manoeuvre="tilt",
            narration="A rib shadow hides part of the liver, so I tilt the probe to look past the rib.",
        ),
        SampleStep(
            manoeuvre="zoom",
            narration="The cyst is too small to judge, so I zoom in to check its wall.",
        ),
    ),
    sign_off="That is all for today. Goodbye.",
)

LESSONS = (NECK_VESSELS, LIVER_PICTURE)
