"""Text that a release of the first format left in its pictures does not get into an export."""

import json
import shutil

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from sonoforge import api
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.tasks.images.masking import Masking
from sonoforge.tasks.models.toolkit import open_toolkit
from sonoforge.tasks.release.existing.reopening import reopen
from sonoforge.warehouse.files import checksum
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release
from tests.compatibility.making import HERE
from tests.projects import configure


def first_frame(file):
    if file.suffix != ".mp4":
        return Image.open(file).convert("RGB")
    with av.open(file) as video:
        return next(video.decode(video=0)).to_image()


def written(picture, text="DOE JANE 4711"):
    ImageDraw.Draw(picture).text((8, 6), text, "white", ImageFont.load_default(16))
    return picture


def shows_header(file):
    picture = first_frame(file)
    ink = np.asarray(written(Image.new("L", picture.size))) > 128
    return bool(np.asarray(picture)[ink].max() >= 40)


def burn(file):
    picture = written(first_frame(file))
    file.unlink()
    if file.suffix != ".mp4":
        picture.save(file)
        return
    with av.open(file, "w") as video:
        stream = video.add_stream("libx264", 10, width=picture.width, height=picture.height)
        for frame in [*(av.VideoFrame.from_image(picture) for _ in range(10)), None]:
            video.mux(stream.encode(frame))


def old_project(kind, tmp_path):
    """The project, and the files of one question, which have been given a header."""
    root = shutil.copytree(HERE / "format-1" / kind, tmp_path / "project")
    configure(root, masks={"enabled": True})
    release = root / "releases/v2"
    query = "FROM questions WHERE release = 'v2' AND set_id IS NOT NULL ORDER BY len(turn.pictures) DESC, 2"
    row = api.sql(root, query)[0]
    files = [release / name for name in {row["file_name"], *(row["turn"]["pictures"] if row["turn"] else ())}]
    manifest = json.loads((release / "manifest.json").read_text())
    for file in files:
        burn(file)
        manifest["files"][file.relative_to(release).as_posix()] = checksum(file)
    (release / "manifest.json").write_text(json.dumps(manifest))
    return root, files


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["video", "fetal", "chest"])
def test_an_export_hides_a_header_that_the_release_shows(kind, tmp_path):
    root, files = old_project(kind, tmp_path)
    before = list(map(checksum, files))
    result = api.export(root, "v2", format="croissant", out=tmp_path / "out", with_clips=True)
    assert result.questions == api.releases(root)[1].questions
    assert any("text that it had left in them is hidden" in note for note in result.notes)
    for file in files:
        [copy] = (tmp_path / "out").rglob(file.name)
        assert (shows_header(file), shows_header(copy)) == (True, False)
    assert list(map(checksum, files)) == before


def test_a_set_whose_text_cannot_be_hidden_is_left_out_whole(tmp_path, monkeypatch):
    root, [file] = old_project("fetal", tmp_path)

    def masks_of(project, digest, given, load):
        problem = "It is too faint." if digest == checksum(file) else None
        return Masking((), (), (Finding.of("text_distinct", Reason.TEXT_REMAINS, problem),))

    monkeypatch.setattr("sonoforge.tasks.export.remasking.masks_of", masks_of)
    result = api.export(root, "v2", format="hf", out=tmp_path / "out", with_clips=True)
    sets = f"SELECT set_id FROM questions WHERE release = 'v2' AND file_name LIKE '%{file.name}'"
    others = api.sql(root, f"FROM questions WHERE release = 'v2' AND set_id NOT IN ({sets})")
    assert 0 < result.questions == len(others)
    assert not list((tmp_path / "out").rglob(file.name))


@pytest.mark.slow
def test_a_repair_hides_a_header_that_the_release_shows(tmp_path):
    root, [file] = old_project("video", tmp_path)
    with open_toolkit(Project.open(root), no_progress) as kit:
        candidates = reopen(kit, find_release(root, "v2"), carry_free_response=True).candidates
    changed = {each.clip.path for each in candidates if each.clip.spec.masks}
    assert not any(each.clip.path.endswith(file.name) for each in candidates if each.clip.path)
    assert [shows_header(root / path) for path in changed] == [False]
