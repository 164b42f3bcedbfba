"""The first release read UTF-16 and Windows-1252. Its projects are converted once, and no others."""

import errno
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.chest.inputs import finding as chest
from sonoforge.tasks.fetal.layouts import finding as fetal
from sonoforge.tasks.models.toolkit import load_prompts
from sonoforge.tasks.pipeline.fingerprint import named_inputs
from sonoforge.tasks.video.speech.stage import transcribe_narration
from sonoforge.tasks.video.subtitles.reading import read_subtitles
from sonoforge.warehouse import first_encodings
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.splits import read_lines
from tests.compatibility.making import HERE

ROW = "vidéo.mp4,abdominal,,,,,,Café’s licence"  # noqa: RUF001


def copied(tmp_path, kind):
    return shutil.copytree(HERE / "format-1" / kind, tmp_path / "project")


def resave(path, encoding, *lines):
    text = "".join(f"{line}\n" for line in (*path.read_text("utf-8").splitlines(), *lines))
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    return path.read_bytes()


def originals(root):
    return sorted(path.read_bytes() for path in root.glob("private/before-utf-8/**/*") if path.is_file())


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_is_converted_with_its_original_kept_and_its_lines_shown(tmp_path, caplog, encoding):
    root = copied(tmp_path, "video")
    before = resave(root / "sources.csv", encoding, ROW)
    row = Project.open(root).sources[1]
    assert (row.uri, row.licence) == (ROW.split(",")[0], ROW.split(",")[-1])
    assert (root / "sources.csv").read_bytes() == before.decode(encoding).encode("utf-8-sig")
    assert originals(root) == [before]
    (message,) = caplog.messages
    assert "private/before-utf-8/sources.csv" in message
    assert message.splitlines()[1:] == [f"  line 3: {ROW}"]


def test_cyrillic_that_the_first_release_garbled_is_shown_and_can_be_had_back(tmp_path, caplog):
    root = copied(tmp_path, "video")
    resave(root / "sources.csv", "cp1251", "https://me:hunter2@example.org/лиц.mp4,abdominal")
    Project.open(root)
    assert "line 3: https://...@example.org/ëèö.mp4" in caplog.text
    assert "лиц" in originals(root)[0].decode("cp1251")


def test_nothing_that_a_build_depends_on_changes(tmp_path):
    def inputs(project):
        words = read_subtitles(project.root / "videos/settings.vtt")
        named = named_inputs(project, load_prompts(project))
        # That is the time of a source's files, which only makes a build look again.
        del named["the source videos/settings.mp4"]
        return named, project.sources, words, read_lines(project), api.sql(project.root, "FROM scores")

    plain, root = (copied(tmp_path / name, "video") for name in "ab")
    for each in (plain, root):
        (each / "prompts").mkdir()
        (each / "prompts/blind_answer.md").write_text("## User\nDevinez, s'il vous plaît: {{ stem }}\n")
    patterns = ("*.yaml", "*/*.yaml", "*.csv", "*/*.vtt", "prompts/*", "reviews/*.jsonl", "evals/*/*.json*")
    saved = [resave(path, "utf-16") for pattern in patterns for path in root.glob(pattern)]
    assert inputs(Project.open(root)) == inputs(Project.open(plain))
    assert originals(root) == sorted(saved)


@pytest.mark.parametrize(
    ("kind", "files", "read"),
    [
        ("chest", ["data/views.csv"], lambda root: chest.read_collection(root / "data")),
        (
            "fetal",
            ["collections/diagnoses.yaml", "data/diagnoses/labels.csv"],
            lambda root: fetal.read_collection(root / "collections/diagnoses.yaml"),
        ),
    ],
)
def test_the_tables_of_collections_in_the_project_are_converted(tmp_path, kind, files, read):
    root = copied(tmp_path, kind)
    expected = read(root)
    (root / "notes.csv").write_bytes(b"caf\xe9")
    saved = [resave(root / name, "utf-16") for name in files]
    Project.open(root)
    assert read(root) == expected
    assert originals(root) == sorted(saved)


def test_subtitles_outside_the_project_are_left_and_stop_the_build(tmp_path):
    root = copied(tmp_path, "video")
    outside = (root / "videos/settings.vtt").rename(tmp_path / "settings.vtt")
    (root / "videos/settings.vtt").symlink_to(outside)
    before, project = resave(outside, "utf-16"), Project.open(root)
    # A SourceError would be recorded, and the build would go on without the source.
    with pytest.raises(InputError, match=r"settings\.vtt is not UTF-8 .* nothing is withdrawn"):
        transcribe_narration(project, SourceWork(row=project.sources[0]), no_progress)
    assert outside.read_bytes() == before


def test_a_project_that_cannot_be_written_opens_and_is_converted_later(tmp_path, caplog, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    root = copied(tmp_path, "video")
    before = resave(root / "sources.csv", "cp1252", ROW)
    with monkeypatch.context() as patch:
        for name in ("FileLock", "private_folder", "write_bytes", "write_text"):
            patch.setattr(first_encodings, name, refuse)
        assert [Project.open(root).sources[1].uri for _ in range(2)] == ["vidéo.mp4"] * 2
    assert (root / "sources.csv").read_bytes() == before
    assert ["cannot be changed here" in each for each in caplog.messages] == [True]
    assert Project.open(root).sources[1].uri == "vidéo.mp4"
    assert originals(root) == [before]


def test_of_several_that_open_it_at_once_one_converts(tmp_path, caplog):
    root = copied(tmp_path, "video")
    before = resave(root / "sources.csv", "cp1252", ROW)
    with ThreadPoolExecutor(4) as pool:
        uris = list(pool.map(lambda _: Project.open(root).sources[1].uri, range(4), timeout=60))
    assert (uris, originals(root), len(caplog.messages)) == (["vidéo.mp4"] * 4, [before], 1)


@pytest.mark.parametrize("is_new", [True, False])
def test_a_new_project_and_one_that_was_opened_before_refuse_such_a_file(tmp_path, is_new):
    if is_new:
        api.init(root := tmp_path / "new")
    else:
        Project.open(root := copied(tmp_path, "video"))
    before = resave(root / "sources.csv", "cp1252", ROW)
    with pytest.raises(InputError, match=r"sources\.csv is not UTF-8"):
        _ = Project.open(root).sources
    assert ((root / "sources.csv").read_bytes(), originals(root)) == (before, [])
