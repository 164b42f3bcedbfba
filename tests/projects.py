"""Small projects with known contents, and a way to run commands on them."""

import json
import sys
from dataclasses import dataclass
from unittest.mock import patch

import yaml

from sonoforge import api
from sonoforge.cli.main import main
from sonoforge.schemas.events import Event, Narration
from sonoforge.schemas.media import WHOLE_FRAME, ClipSpec, Span
from sonoforge.schemas.questions import Format, Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.about import Clip
from sonoforge.tasks.core.candidate import Candidate
from tests.scripted_model import STEM
from tests.video import makers

SCENE_S = 3
SETTINGS_LESSON = (
    "I increase the gain, to brighten the tissue.",
    "I increase the depth, to reach the far wall.",
    "I reduce the gain, to darken the fluid.",
    "Then I zoom in, to inspect a small detail.",
)
PROBE_LESSON = (
    "I rotate the probe, to get the long axis.",
    "Next I press down, to flatten the vessel.",
)


def new_project(folder, model, **settings):
    api.init(folder)
    models = {role: model.settings() for role in ("events", "writer", "blind", "judge")}
    configure(folder, models=models, calls={"backoff_s": 0, "attempts": 2}, screening={"planted_faults": 0})
    configure(folder, **settings)
    return folder


def configure(folder, **sections):
    path = folder / "sonoforge.yaml"
    values = yaml.load(path.read_text(), yaml.CSafeLoader)
    for key, value in sections.items():
        values[key] = values.get(key, {}) | value if isinstance(value, dict) and key != "splits" else value
    # On ext4, writing over a file waits for the disk.
    path.unlink()
    path.write_text(yaml.dump(values, Dumper=yaml.CSafeDumper))


def make_lesson(path, sentences, seed, pictures=makers.scan):
    """A title card and a scan scene per sentence, with subtitles beside it."""
    count = SCENE_S * makers.FPS
    frames = makers.card("Lesson", count)
    for index in range(len(sentences)):
        frames += makers.placed(pictures(seed * 10 + index, count), makers.page(makers.BLUE), (200, 40))
    makers.write_video(path, frames)
    cues = [
        f"00:00:{index * SCENE_S:02}.400 --> 00:00:{index * SCENE_S + SCENE_S - 1:02}.600\n{text}"
        for index, text in enumerate(["Hello, and welcome.", *sentences])
    ]
    path.with_suffix(".vtt").write_text("\n\n".join(["WEBVTT", *cues]) + "\n")
    return path


def list_source(folder, uri, subtitles="", category="abdominal", start="", end="", language=""):
    with (folder / "sources.csv").open("a") as file:
        file.write(f"{uri},{category},{start},{end},,{subtitles},{language}\n")


def list_lesson(folder, video, **columns):
    list_source(folder, video, video.with_suffix(".vtt"), **columns)


def candidate(
    kit, answer, form=Format.MCQ, *, stem=STEM, at=0, video="v1", split="test", organ=None, log=None
):
    """An open question about a five-second clip, whose narration is its answer unless `log` is given."""
    span = Span(start_s=at, end_s=at + 5)
    quote = log or f"I {answer.lower()}."
    event = Event(
        **dict(span),
        action=log or answer,
        interpretation="",
        quote=quote,
        seen="scan",
        tags=kit.tagger.tags(quote),
        scene=span,
        roi=WHOLE_FRAME,
        call_id=None,
    )
    made = Candidate(
        question_id=digest(video, at, form, length=12),
        format=form,
        question_type="action_goal",
        source=SourceEntry(
            source_id=video, video_id=video, uri=video, category="abdominal", status="ok", split=split
        ),
        about=Clip(
            spec=ClipSpec(**dict(span), roi=WHOLE_FRAME),
            event_ids=(f"{video}-{at}",),
            events=(event,),
            organ=organ,
            narration=Narration(during=quote),
            lesson=(event,),
        ),
        evidence=quote,
    )
    made.revise(Wording(stem=stem, answer=answer), "draft")
    return made


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def command(capsys, *arguments):
    capsys.readouterr()
    with patch.object(sys, "argv", ["sonoforge", *map(str, arguments)]):
        try:
            main()
        except SystemExit as end:
            status = end.code
    return Outcome(status, *capsys.readouterr())
