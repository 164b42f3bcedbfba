"""eval and report on releases of single images."""

import csv
import io
from base64 import b64decode

import numpy as np
import pytest
from PIL import Image, ImageDraw

from sonoforge import api
from sonoforge.schemas.media import Rect
from sonoforge.tasks.evaluation.media import ALONE, IN_CONVERSATION, still_of
from tests.evaluation.providers import pictures_of, text_of
from tests.evaluation.releases import OPTIONS, add_run, publish, question
from tests.projects import configure


def row(number, task, options, **fields):
    """Members of a set have consecutive numbers."""
    return question(
        number,
        number % options,
        video=f"patient{number}",
        question_type=task,
        options=OPTIONS[:options],
        set_id=f"{task}{number // options}",
        set_scope="collection",
        file_name=f"images/{number}.png",
        **fields,
    )


CONFORMITY = [row(n, "view_conformity", 2, phantom=False) for n in range(2)]
BOXES = [Rect(x=0, y=0, w=0.5, h=height) for height in (0.02, 0.1, 0.3, 0.4)]
GROUNDING = [row(4 + n, "visual_grounding", 4, box=box, phantom=n < 2) for n, box in enumerate(BOXES)]


@pytest.fixture
def root(tmp_path):
    api.init(tmp_path / "fetal", kind="fetal")
    return tmp_path / "fetal"


@pytest.fixture
def release(root, tmp_path):
    files = {each.file_name: tmp_path / f"{each.answer_index}.png" for each in CONFORMITY + GROUNDING}
    for file in files.values():
        Image.new("L", (40, 30), int(file.stem)).save(file)
    return publish(root, CONFORMITY + GROUNDING, files, kind="fetal", format_version=2)


def sent(body):
    return [b64decode(url.partition(",")[2]) for url in pictures_of(body)]


def looking(body):
    return "".join("ABCD"[Image.open(io.BytesIO(data)).getpixel((0, 0))] for data in sent(body)) or "A"


@pytest.mark.slow
def test_the_image_is_sent_as_it_is_and_blind_is_chance(root, release, provider):
    provider.reply = looking
    seeing = api.evaluate(root, "v1", model=provider.settings("openai/eye"))
    files = {file.read_bytes() for file in release.folder.glob("images/*")}
    assert {data for body in provider.bodies for data in sent(body)} == files
    blind = api.evaluate(root, "v1", model=provider.settings("openai/eye"), mode="blind")
    assert (seeing.mode, seeing.sections[0].leaderboard[0].score) == ("image", 1)
    assert blind.sections[0].leaderboard[0].score == blind.sections[0].chance == 0.333333
    assert all("fetal ultrasound image" in text_of(body) for body in provider.bodies)
    assert [each.score for each in api.report(root).sections[0].gains] == [0.666667]


def test_a_missing_or_cut_off_image_costs_only_its_question(root, release, provider):
    cut = (release.folder / "images/4.png").read_bytes()[:-20]
    for name in ("images/0.png", "images/4.png"):
        (release.folder / name).unlink()
    (release.folder / "images/4.png").write_bytes(cut)
    result = api.evaluate(root, "v1", model=provider.settings("openai/eye"))
    assert (result.pending, result.sections[0].leaderboard[0].questions) == (2, 4)
    assert "images/0.png is missing" in result.notes[0]
    assert "images/4.png cannot be read" in result.notes[1]


def test_what_is_for_clips_is_refused(root, release, project):
    for mode in ("video", "frames", "shuffled", "single-frame"):
        with pytest.raises(api.InputError, match=r"holds images.*Choose from: image, blind"):
            api.evaluate(root, "v1", model="local/absent.gguf", mode=mode)
    with pytest.raises(api.InputError, match="Leave out --frames"):
        api.evaluate(root, "v1", model="local/absent.gguf", frames=4)
    with pytest.raises(api.InputError, match="upload date"):
        api.report(root, cutoffs={"eye": "2025-01"})
    publish(project, [question(0)])
    with pytest.raises(api.InputError, match="holds clips"):
        api.evaluate(project, "v1", model="local/absent.gguf", mode="image")


def test_predictions_and_people_are_in_the_mode_image(root, release, tmp_path):
    (tmp_path / "a.csv").write_text(f"question_id,prediction\n{CONFORMITY[1].question_id},B\n")
    assert api.evaluate(root, "v1", model="mine", predictions=tmp_path / "a.csv").mode == "image"
    add_run(root, "Ann", "image", [(CONFORMITY[0], 1)], kind="person", origin="review")
    assert api.evaluate(root, "v1", person="Ann").questions == 1


@pytest.mark.slow
def test_the_report_holds_each_slice_against_its_own_chance(root, release, cli):
    add_run(root, "one", "image", zip(CONFORMITY + GROUNDING, (1, 1, 0, 0, 1, 1), strict=True))
    add_run(root, "two", "image", zip(CONFORMITY + GROUNDING, (1, 0, 0, 0, 0, 0), strict=True))

    def slices():
        own = [each for each in api.report(root).sections[0].slices if each.run == "one, image"]
        return {
            each.level: (each.questions, each.score, each.chance) for each in own if each.by != "category"
        }

    assert slices() == {
        "view_conformity": (2, 1, 0.5),
        "visual_grounding": (4, 0.5, 0.25),
        "clinical": (4, 1, 0.375),
        "phantom": (2, 0, 0.25),
        "small, under 5%": (1, 0, 0.25),
        "medium, 5% to under 20%": (2, 0.5, 0.25),
        "large, 20% and over": (1, 1, 0.25),
        "collection": (6, 0.666667, 0.333333),
    }
    configure(root, fetal={"box_sizes": [0.1, 0.5]})
    assert slices()["small, under 10%"] == (2, 0, 0.25)
    outcome, folder = cli("-C", root, "report"), root / "reports/v1"
    assert "6 questions from 6 patients or recordings" in outcome.out
    texts = [outcome.out, outcome.err, *(file.read_text() for file in folder.iterdir())]
    assert not any(word in text for text in texts for word in ("clip ", "video", "frames"))
    assert "Chance & 50.0 & 25.0" in (folder / "tables.tex").read_text()
    with (folder / "difficulty.csv").open(encoding="utf-8-sig") as file:
        assert [each["right"] for each in csv.DictReader(file)] == list("001112")


@pytest.mark.slow
def test_a_thin_box_stays_red_in_a_large_image(tmp_path):
    picture = Image.new("RGB", (4704, 2400), (120, 120, 120))
    ImageDraw.Draw(picture).rectangle((601, 601, 1801, 1501), outline=(255, 0, 0), width=1)
    picture.save(tmp_path / "large.png")
    media = still_of(tmp_path / "large.png", ALONE, has_box=True)
    red = (np.asarray(Image.open(io.BytesIO(media.data))) == (255, 0, 0)).all(axis=2)
    assert (media.mime_type, red.shape, red.sum()) == ("image/png", (800, 1568), 2 * 400 + 2 * 300)


def test_only_a_picture_that_is_too_heavy_becomes_a_jpeg(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1024, 1024, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    assert still_of(tmp_path / "noise.png", ALONE).data == (tmp_path / "noise.png").read_bytes()
    media = still_of(tmp_path / "noise.png", IN_CONVERSATION)
    assert (media.mime_type, Image.open(io.BytesIO(media.data)).size) == ("image/jpeg", (1024, 1024))
    assert len(media.data) <= 900_000
