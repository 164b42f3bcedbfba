"""A small project of each kind, with all that may happen to it between two builds.

Each knows what a question is about from what it has planted, and not from the question's id or time.
"""

import json
import os
import re
import shutil
from contextlib import contextmanager
from unittest.mock import patch

from PIL import Image

from sonoforge.warehouse.secret import PRIVATE, VARIABLE
from tests.chest.phantom import write_case
from tests.fetal.collections import save, speckle, write
from tests.images.projects import image_project
from tests.plain_flows import plain_flows
from tests.projects import SCENE_S, configure, new_project
from tests.scripted_model import HONEST
from tests.video import makers

STEPS = (
    "I increase the gain, to brighten the tissue.",
    "I rotate the probe, to get the long axis.",
    "I press down, to flatten the vessel.",
    "I zoom in, to inspect a small detail.",
)
PLANES = ("abdomen", "femur", "thorax", "cervix")


@contextmanager
def without_prefect():
    """Nor is DuckDB filled, which no decision reads."""
    with plain_flows(), patch("sonoforge.warehouse.database.rebuild"):
        yield


class _World:
    """The caller restores the environment."""

    changes = ("change_secret", "lose_secret", "lose_splits")

    def change_secret(self):
        os.environ[VARIABLE] = f"another secret {self.dice.random()}"

    def lose_secret(self):
        os.environ.pop(VARIABLE, None)
        shutil.rmtree(self.root / PRIVATE, ignore_errors=True)

    def lose_splits(self):
        (self.root / "splits.csv").unlink(missing_ok=True)


class Transcript(_World):
    """A lesson without its video. Each writer words a key in its own way, which the narration supports."""

    of_images, task = False, None
    changes = (*_World.changes, *["new_writer"] * 3, "move_subtitles", "mishear", "new_category")

    def __init__(self, root, dice, model):
        self.root, self.dice, self.model = root, dice, model
        self.file, self.cut_s, self.shift_s, self.article = None, 0, 0, "the"
        self.start, self.category = "", "abdominal"
        self.has_moved = False
        """Then a decision also holds back whatever is now at its old time."""
        new_project(root, model, masks={"enabled": False}, guards={"max_loss": 1})

    def subject(self, source, evidence):
        return next(place for place, step in enumerate(STEPS) if step.split()[1] in evidence)

    def key(self, answer):
        return answer

    def another_key(self, subject):
        ending = self.dice.choice(("a bit", "a lot", "a tad", "now"))
        return f"{STEPS[subject][2:-1].replace(',', '').capitalize()} {ending}"

    def new_writer(self, style=None):
        style = style or self.dice.choice(("as before", "shorter", "longer", "another type"))

        def draft(call):
            text = json.dumps(HONEST["draft"](call))
            if style == "another type":
                swap = {"action_goal": "artifact_resolution", "artifact_resolution": "action_goal"}
                return re.sub("|".join(swap), lambda found: swap[found[0]], text)
            changes = {"shorter": (r'("answer": "[^"]*) \w+"', r'\1"'), "longer": (" to ", " so as to ")}
            return re.sub(*changes[style], text) if style in changes else text

        self.model.script["draft"] = draft
        configure(self.root, models={"writer": self.model.settings(style.replace(" ", "-"))})

    def move_subtitles(self, by_s=None):
        self.shift_s = by_s or self.dice.choice((0, 0.1, -0.2))

    def mishear(self):
        self.article = self.dice.choice([each for each in ("the", "a", "our") if each != self.article])

    def new_category(self):
        self.category = self.dice.choice(("abdominal", "vascular"))

    def write(self):
        times = [place * SCENE_S - self.cut_s + self.shift_s for place in range(len(STEPS) + 1)]
        heard = [re.sub(r"(, to \w+) the", rf"\1 {self.article}", each) for each in STEPS]
        cues = [
            f"00:00:{time + 0.4:06.3f} --> 00:00:{time + 2.6:06.3f}\n{text}\n"
            for time, text in zip(times, ("Hello, and welcome.", *heard), strict=True)
            if time > -1
        ]
        write(self.root / "lesson.vtt", "WEBVTT\n", *cues)
        uri, subtitles = (self.file.name, "lesson.vtt") if self.file else ("lesson.vtt", "")
        rows = ("uri,category,start,subtitles", f"{uri},{self.category},{self.start},{subtitles}")
        write(self.root / "sources.csv", *rows)


class Lesson(Transcript):
    """It begins as a transcript too, and gets its video."""

    changes = (*Transcript.changes, "add_video", "rename", "re_encode", "trim", "list_segment")

    def __init__(self, root, dice, model, video):
        super().__init__(root, dice, model)
        self.video = video

    def add_video(self):
        self.file = self.file or shutil.copy(self.video, self.root / "lesson.mp4")

    def rename(self):
        self.add_video()
        self.file = self.file.rename(self.root / f"moved {self.dice.randrange(1000)}.mp4")

    def re_encode(self):
        self.add_video()
        makers.run_ffmpeg("-ss", self.cut_s, "-i", self.video, *makers.H264, "-crf", 24, self.file)

    def trim(self):
        """Without its title card, each step is where the one before it was."""
        self.cut_s, self.has_moved = SCENE_S - self.cut_s, True
        self.re_encode()

    def list_segment(self):
        self.start = "" if self.start else SCENE_S


class _Collection(_World):
    """A picture's number stays in its file's name."""

    of_images, has_moved, listed = True, False, ""
    changes = (*_World.changes, "rename", "save_anew", "move_folder", "new_category")

    def __init__(self, root, dice, kind, count):
        self.root, self.dice, self.folder, self.category = root, dice, root / "scans", "scans"
        self.names = {f"n{number}-a.png": number for number in range(count)}
        image_project(root, kind, guards={"max_loss": 1, "thin_category": 0})
        for name in ("scans", "others"):
            write(root / "categories" / f"{name}.yaml", f"description: {name}")

    def subject(self, source, evidence):
        return int(re.search(r"n(\d+)-", source.uri)[1])

    def rename(self):
        for old in self._some():
            self._file(old).rename(self._file(self._renamed(old, old[-3:])))

    def save_anew(self):
        for old in self._some():
            with Image.open(self._file(old)) as image:
                image.load()
            self._file(old).unlink()
            new = old if self.dice.random() < 0.3 else self._renamed(old, "jpg")
            image.save(self._file(new), quality=self.dice.randrange(93, 99), compress_level=3)

    def move_folder(self):
        self.folder = self.folder.rename(self.root / f"scans {self.dice.randrange(10**6)}")

    def new_category(self):
        self.category = self.dice.choice(("scans", "others"))

    def write(self):
        write(self.root / "sources.csv", "uri,category", f"{self.folder.name}/{self.listed},{self.category}")

    def _some(self):
        return self.dice.sample(list(self.names), len(self.names) // 2)

    def _file(self, name):
        return self.folder / "images" / name

    def _renamed(self, old, suffix):
        new = f"n{self.names[old]}-{self.dice.randrange(10**6)}.{suffix}"
        self.names[new] = self.names.pop(old)
        return new


class Planes(_Collection):
    changes = (*_Collection.changes, "relabel", "rename_labels", "add_copy")
    task = "plane_identification"

    def __init__(self, root, dice):
        super().__init__(root, dice, "fetal", 12)
        self.labels, self.version = [PLANES[number % 4] for number in range(12)], 0
        for name, number in self.names.items():
            save(self._file(name), speckle("world", number))

    def key(self, answer):
        return next(each for each in PLANES if each in answer.lower())

    def another_key(self, subject):
        return self.dice.choice(PLANES)

    def relabel(self):
        for number in self.dice.sample(range(12), 6):
            self.labels[number] = self.dice.choice(PLANES)

    def rename_labels(self):
        self.version += 1

    def add_copy(self):
        for old in self._some()[:2]:
            shutil.copy(self._file(old), self._file(new := self._renamed(old, old[-3:])))
            self.names[old] = self.names[new]

    def write(self):
        self.listed = f"{self.folder.name}.yaml"
        super().write()
        rows = (f"images/{name},{number},{self.labels[number]}" for name, number in self.names.items())
        write(self.folder / "labels.csv", "file,patient,label", *rows)
        mapping = {
            "format": 1,
            "table": "labels.csv",
            "image": "{file}",
            self.task: "label",
            "group": "patient",
        }
        write(self.folder / self.listed, json.dumps(mapping))
        # Every other time, the vocabulary forgets the old names.
        names = [[f"{each} {'x' * old}".strip() for old in range(self.version + 2)] for each in PLANES]
        labels = [{"name": own[-1], "synonyms": own[: 1 if self.version % 2 else -1]} for own in names]
        # In pairs, so that nearly every picture which is not held back is published.
        task = {"question": "Which plane is this?", "options": 2, "labels": labels}
        write(self.root / "vocabulary.yaml", json.dumps({"tasks": {self.task: task}}))


class Hearts(_Collection):
    changes = (*_Collection.changes, "move_threshold")
    task, another_key = "cardiomegaly", None

    def __init__(self, root, dice):
        super().__init__(root, dice, "chest", 6)
        configure(root, chest={"picture_side": 256})
        for name, ratio in zip(self.names, (0.36, 0.38, 0.47, 0.48, 0.58, 0.6), strict=True):
            masks = ("heart", "left lung", "right lung")
            write_case(self.folder, name[:-4], size=256, only=masks, cardiothoracic=ratio)

    def key(self, answer):
        return answer

    def move_threshold(self):
        """It gives two of the hearts the other label."""
        path, swap = self.root / "thresholds.yaml", {"pa: 0.5,": "pa: 0.43,", "pa: 0.43,": "pa: 0.5,"}
        path.write_text(re.sub("|".join(swap), lambda found: swap[found[0]], path.read_text(), count=1))

    def write(self):
        super().write()
        write(self.folder / "views.csv", "image_id,view", *(f"{name[:-4]},PA" for name in self.names))

    def _renamed(self, old, suffix):
        new = super()._renamed(old, suffix)
        (self.folder / "masks" / old[:-4]).rename(self.folder / "masks" / new[:-4])
        return new
