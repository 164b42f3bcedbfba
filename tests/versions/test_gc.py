import errno
import os
import shutil
from pathlib import Path

import pytest

from sonoforge import api
from sonoforge.schemas.record import Record
from sonoforge.warehouse.project import Project
from tests.projects import configure, list_source
from tests.scripted_model import is_said, reading
from tests.sources.file_server import FileServer


class Pointer(Record):
    path: str


def files(project):
    return {path.relative_to(project).as_posix() for path in project.rglob("*") if path.is_file()}


def stamps(project):
    return {path.name: path.stat().st_mtime_ns for path in project.glob("store/clips/*/*.mp4")}


def build_anyway(project):
    """An unchanged project would not run its stages at all."""
    return api.build(project, retry_failed=True)


def aged(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.write_bytes(b"12345")
    os.utime(path, (0, 0))
    return path


def is_of_settings_lesson(option, clip):
    return is_said(option, clip) and not any(word in clip for word in ("rotate", "press"))


@pytest.mark.slow
def test_gc_frees_an_abandoned_source_and_nothing_that_is_needed(built, model, lessons, cli):
    sources = built / "sources.csv"
    with FileServer(lessons[1].parent) as server:
        list_source(built, server.url("probe.mp4"), lessons[1].with_suffix(".vtt"))
        with_url = sources.read_text()
        api.build(built, until="clips")
        unfinished = api.gc(built)
        assert not unfinished.freed
        assert "left work undone" in unfinished.notes[0]

        # Its questions are all rejected, so only the build itself needs its video and clips.
        model.script["read"] = lambda call: reading(call, true=is_of_settings_lesson)
        assert api.build(built).release is None
        assert not api.gc(built).freed
        requests, calls, cut = len(server.requests), len(model.calls), stamps(built)
        assert build_anyway(built).model_calls == 0
        assert (len(server.requests), len(model.calls), stamps(built)) == (requests, calls, cut)

    sources.write_text("".join(with_url.splitlines(keepends=True)[:-1]))
    assert "has changed since" in api.gc(built).notes[0]
    api.build(built)
    [video] = built.glob("store/media/*/*")

    listed_again = sources.read_text()
    sources.write_text(with_url)
    assert not api.gc(built).freed
    sources.write_text(listed_again)

    store = Project.open(built).store
    store.put("novel", "abcd", Pointer(path=video.relative_to(built).as_posix()))
    assert {each.kind for each in api.gc(built, dry_run=True).freed} == {"clip"}
    store.put("novel", "abcd", Pointer(path="nothing"))

    before = files(built)
    planned = cli("-C", built, "gc", "--dry-run", "--json").json
    assert files(built) == before
    sizes = {each["path"]: (built / each["path"]).stat().st_size for each in planned["freed"]}
    result = api.gc(built)
    assert {each.path: each.bytes for each in result.freed} == sizes
    assert result.freed_bytes == planned["freed_bytes"] == sum(sizes.values())
    assert not video.exists()
    assert len(sizes) > 1
    assert {name.split("/")[1] for name in before - files(built)} == {"clips", "downloads", "media", "uses"}
    assert not api.gc(built).freed

    cut = stamps(built)
    assert build_anyway(built).model_calls == 0
    assert stamps(built) == cut
    assert api.verify(built).ok
    lost = "FROM decisions WHERE call_id IS NOT NULL AND call_id NOT IN (SELECT call_id FROM model_calls)"
    assert api.sql(built, lost) == []


@pytest.mark.slow
def test_clips_of_an_old_release_stay_and_are_stored_once(built):
    configure(built, drafting={"free_response_share": 0})
    api.build(built)
    for clip in built.glob("releases/v2/clips/*"):
        assert clip.samefile(built / "releases/v1/clips" / clip.name)
        assert not clip.stat().st_mode & 0o222
    configure(built, clips={"crop": False})
    assert api.build(built).release == "v3"

    # The project was copied, so its store holds second copies of what v1 shows.
    old = {clip.name for clip in built.glob("releases/v1/clips/*")}
    assert old <= {Path(each.path).name for each in api.gc(built).freed}
    assert api.verify(built).ok

    configure(built, clips={"crop": True})
    assert api.build(built).release == "v4"
    assert not api.gc(built).freed, "what v3 links to would free nothing"
    shutil.rmtree(built / "releases" / "v3")
    assert api.gc(built).freed_bytes > 0
    assert api.verify(built).ok


@pytest.mark.slow
def test_a_published_video_is_kept_when_its_line_is_gone(built, lessons):
    sources = built / "sources.csv"
    without_url = sources.read_text()
    with FileServer(lessons[1].parent) as server:
        list_source(built, server.url("probe.mp4"), lessons[1].with_suffix(".vtt"))
        assert api.build(built).release == "v2"
    sources.write_text(without_url)
    shutil.move(built / "releases" / "v2", built / "aside")
    api.build(built)
    assert "download" in {each.kind for each in api.gc(built, dry_run=True).freed}
    shutil.move(built / "aside", built / "releases" / "v2")
    assert "download" not in {each.kind for each in api.gc(built).freed}


def test_only_abandoned_leftovers_go_and_links_count_for_nothing(built):
    abandoned = aged(built / "store/calls/ab/.partial-1")
    fresh = built / "store/calls/ab/.partial-2"
    fresh.write_text("an evaluation is writing this")
    half = built / "releases/.partial-3"
    aged(half / "data/test.parquet")
    (half / "clip.mp4").hardlink_to(next(built.glob("releases/v1/clips/*")))
    unknown = aged(built / "store/novel/ab/abcd.bin")
    aged(half)
    result = api.gc(built)
    assert result.freed_bytes == 10
    assert len(result.freed) == 2
    assert not abandoned.exists()
    assert not half.exists()
    assert fresh.exists()
    assert unknown.exists()


def test_gc_is_refused_during_a_build(built, cli):
    abandoned = aged(built / ".partial-1")
    with Project.open(built).writing():
        outcome = cli("-C", built, "gc")
    assert outcome.status == 1
    assert "running" in outcome.err
    assert abandoned.exists()


@pytest.mark.slow
def test_a_clip_edited_through_a_link_is_never_published_as_sound(built):
    published = next(built.glob("releases/v1/clips/*"))
    [stored] = built.glob(f"store/clips/*/{published.name}")
    sound = stored.read_bytes()
    stored.unlink()
    stored.hardlink_to(published)
    published.chmod(0o644)
    published.write_bytes(sound + b"edited")
    configure(built, seed=1)
    with pytest.raises(api.SonoforgeError, match="changed after it was published"):
        api.build(built)
    assert [path.name for path in (built / "releases").iterdir()] == ["v1"]

    assert api.build(built).release == "v2"
    assert (built / "releases/v2/clips" / published.name).read_bytes() == sound
    assert [bool(check.faults) for check in api.verify(built).releases] == [True, False]


@pytest.mark.slow
def test_without_hard_links_releases_hold_copies(built, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    configure(built, seed=1)
    assert api.build(built).release == "v2"
    assert {clip.stat().st_nlink for clip in built.glob("releases/v2/clips/*")} == {1}
    assert api.verify(built).ok
    assert "hard links" in [check.name for check in api.doctor(built).checks if check.status == "warning"]
