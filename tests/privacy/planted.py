"""Projects with a name in every field that could hold one, and a search for it in what they write."""

import re
import shutil

import pyarrow.parquet as pq
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sonoforge import api
from tests.chest.phantom import write_case
from tests.fetal.collections import DIAGNOSES, FASS_BOXES, block, make_fass, save, speckle, write
from tests.images.projects import image_project
from tests.images.test_reading_pictures import dicom
from tests.projects import SETTINGS_LESSON, configure, list_source, make_lesson, new_project
from tests.video.makers import run_ffmpeg

INSIDE = "Quillfeather"
"""Written into files and requests themselves, so it is part of their checksums."""
NUMBER = "73310946"
_HASH = re.compile(r"(?<![0-9a-f])[0-9a-f]{11,}")


def video(root, name, model):
    new_project(root, model, masks={"enabled": False}, guards={"max_loss": 1, "thin_category": 0})
    options = {"temperature": 0, "user": INSIDE}
    configure(root, models={"writer": model.settings() | {"options": options}})
    (root / name).mkdir()
    lesson = make_lesson(root / name / "plain.mp4", SETTINGS_LESSON, seed=1)
    tags = [part for tag in ("title", "artist", "comment") for part in ("-metadata", f"{tag}={INSIDE}")]
    run_ffmpeg("-i", lesson, "-c", "copy", *tags, root / name / f"{name} liver.mp4")
    subtitles = lesson.with_suffix(".vtt").rename(root / name / f"{name}.vtt")
    list_source(root, f"{name}/{name} liver.mp4", subtitles)
    list_source(root, shutil.copy(root / name / f"{name} liver.mp4", root / f"{name} copy.mp4"), subtitles)
    write(root / f"{name} talk.vtt", "WEBVTT", "", "00:01.000 --> 00:04.000", "I press down, to flatten it.")
    write(root / f"{name} broken.mp4", "no video")
    for uri in (f"{name} talk.vtt", f"{name} broken.mp4", root.parent / f"{name} gone.mp4"):
        list_source(root, uri, "" if "talk" in str(uri) else subtitles)
    return root


def fetal(root, name, model):
    table, boxes = root / f"{name} clinic", root / f"{name} boxes"
    lines = ["file,patient,label,remark"]
    for index in range(9):
        (table / name).mkdir(parents=True, exist_ok=True)
        tags = PngInfo()
        tags.add_text("Author", INSIDE)
        Image.fromarray(speckle("planted", index)).save(table / name / f"{name}{index}.png", pnginfo=tags)
        lines.append(f"{name}{index}.png,{name}{NUMBER}{index // 3},{DIAGNOSES[index % 3]},{name}")
    save(table / name / f"{name} noted.png", speckle("noted"))
    save(table / name / f"{name} copy.png", speckle("planted", 0))
    lines += [f"{name} noted.png,{name}1,ask {name},", f"{name} copy.png,{name}2,benign,"]
    write(table / "labels.csv", *lines, f"{name} gone.png,{name}3,normal,")
    mapping = (f"image: '{name}/{{file}}'", "table: labels.csv", "group: patient", "diagnosis: label")
    write(table / f"{name}.yaml", *mapping)
    # In the layout of a public collection, but with a file of the hospital's own.
    make_fass(boxes, 2)
    save(boxes / f"IMAGES/P09_{name}.png", speckle("own"))
    for structure in ("liver", "vein"):
        save(boxes / f"ARRAY_FORMAT/P09_{name}/{structure}.png", block(FASS_BOXES[structure]))
    return image_project(root, "fetal", table / f"{name}.yaml", boxes, guards={"max_loss": 1})


def chest(root, name, model):
    films, masks = root / f"{name} films", ("heart", "left lung", "right lung")
    for number, ratio in enumerate((0.42, 0.58, 0.41, 0.59)):
        film = f"{name}{number}"
        write_case(
            films, film, 256, patient=f"{name}{NUMBER}{number}", image=False, only=masks, cardiothoracic=ratio
        )
        tags = {"PatientName": INSIDE, "PatientID": f"{NUMBER}{number}", "InstitutionName": INSIDE}
        pixels = speckle("film", number, size=(256, 256))
        (films / f"{film}.dcm").write_bytes(dicom(pixels, SOPInstanceUID=f"1.2.{NUMBER}.{number}", **tags))
    write_case(films, f"{name} bare", 256, view=name, image=False, only=masks)
    save(films / f"{name} unmasked.png", speckle("unmasked"))
    return image_project(root, "chest", films, chest={"picture_side": 256}, guards={"max_loss": 1})


def reviewed(root, name):
    """Builds v1, and then v2 with decisions that name a reviewer and a patient."""
    api.build(root)
    query = "FROM questions WHERE set_id IS NOT NULL ORDER BY question_type, answer, source_uri, evidence"
    first, *_, last = (row["question_id"] for row in api.sql(root, query))
    api.decide(root, first, "reject", reviewer=f"Dr {name}", reason=f"This is {name}, {NUMBER}")
    api.decide(root, last, "accept", reviewer=f"Dr {name}", reason=name)
    assert api.build(root).release == "v2"
    return first


def texts(*paths):
    """The name and the contents of every file, with tables unpacked."""
    for path in paths:
        for file in filter(lambda each: each.is_file(), (path, *path.rglob("*"))):
            is_table = file.suffix == ".parquet"
            text = str(pq.read_table(file).to_pylist()) if is_table else file.read_bytes().decode("latin-1")
            yield file, f"{file.relative_to(path.parent)}\n{text}".lower()


def holding(words, *paths):
    return [(str(file), word) for file, text in texts(*paths) for word in words if word.lower() in text]


def hashes(*paths):
    return {found for _, text in texts(*paths) for found in _HASH.findall(text)}
