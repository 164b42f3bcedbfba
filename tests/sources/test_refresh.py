import json
import shutil

import pytest
from yt_dlp.extractor.generic import GenericIE
from yt_dlp.utils import ExtractorError

from sonoforge import api
from sonoforge.schemas.errors import InputError, SonoforgeError
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.video.sources import ytdlp
from sonoforge.tasks.video.sources.refresh import Refresh, refresh, source_state
from sonoforge.tasks.video.sources.stage import fetch
from sonoforge.warehouse.project import Project
from tests.video import makers


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [makers.write_video(folder / f"{n}.mp4", makers.numbered(n)).read_bytes() for n in (10, 20)]


@pytest.fixture
def url(project, site, videos):
    """Of a video that has been downloaded."""
    (site.folder / "a.mp4").write_bytes(videos[0])
    api.add(project, site.url("a.mp4"))
    assert outcomes(project) == [1]
    return site.url("a.mp4")


def outcomes(project, retry_failed=False):
    """The length of each source, or why it has none."""
    opened, found = Project.open(project, retry_failed), []
    for row in opened.sources:
        try:
            found.append(fetch(opened, SourceWork(row=row), no_progress).video.info.duration_s)
        except SourceError as error:
            found.append(error.reason)
    return found


def look(project):
    return refresh(Project.open(project), no_progress)


def state(project):
    return source_state(Project.open(project))


def listed(project):
    return [(row.uri, row.category) for row in Project.open(project).sources]


def feed(site, *names):
    items = "".join(f'<item><title>t</title><enclosure url="{site.url(name)}"/></item>' for name in names)
    (site.folder / "all.rss").write_text(f'<?xml version="1.0"?><rss><channel>{items}</channel></rss>')
    return site.url("all.rss")


def delete_row(path, text):
    path.write_text("".join(line for line in path.read_text().splitlines(True) if text not in line))


def test_a_playlist_s_new_entries_are_added_but_not_deleted_ones(project, site):
    api.add(project, feed(site, "a.mp4", "b.mp4"), category="vascular")
    delete_row(project / "sources.csv", "a.mp4")
    feed(site, "c.mp4", "a.mp4", "b.mp4")
    shutil.rmtree(project / "store")
    assert look(project) == Refresh(added=(site.url("c.mp4"),))
    assert listed(project) == [(site.url("b.mp4"), "vascular"), (site.url("c.mp4"), "vascular")]

    delete_row(project / "sources.csv", "c.mp4")
    assert look(project) == Refresh()
    delete_row(project / "followed.csv", "all.rss")
    feed(site, "d.mp4")
    assert look(project) == Refresh()


def test_a_playlist_that_fails_or_empties_takes_no_row_away(project, site):
    api.add(project, feed(site, "a.mp4") + "?token=hush")
    before = listed(project)
    feed(site)
    emptied = look(project)
    site.statuses["all.rss"] = 404
    for found in (emptied, look(project)):
        assert "could not be listed" in found.notes[0]
        assert "hush" not in found.model_dump_json()
    assert listed(project) == before


def test_a_folder_is_followed_after_the_project_has_moved(project, tmp_path):
    (project / "videos").mkdir()
    (project / "videos/a.mp4").touch()
    api.add(project, project / "videos")
    api.add(project, project / "videos")
    moved = project.rename(tmp_path / "moved")
    (moved / "videos/=b, é.mp4").touch()
    (moved / "videos/notes.txt").touch()
    assert look(moved) == Refresh(added=("videos/=b, é.mp4",))
    assert (moved / "followed.csv").read_text() == "# sonoforge format 2\nuri,category\nvideos,general\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("uri;category\nvideos;vasclar\n", 'followed.csv line 2: category "vasclar" is not defined'),
        ("uri,category\n,vascular\n", "followed.csv line 2: uri"),
        ('"# sonoforge format 99",\nsomething,else\n', "Upgrade sonoforge"),
    ],
)
def test_a_mistake_in_the_followed_lists(project, text, message):
    (project / "followed.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        look(project)


def test_an_unchanged_video_is_not_fetched_again(project, site, url):
    before, stored = state(project), next((project / "store/media").rglob("*.mp4"))
    inode = stored.stat().st_ino
    site.requests.clear()
    assert outcomes(project) == [1]
    assert not site.requests
    assert look(project) == Refresh()
    assert (state(project), stored.stat().st_ino) == (before, inode)


def test_a_re_edited_video_replaces_its_copy_only_once_it_is_whole(project, site, url, videos):
    before = state(project)
    (site.folder / "a.mp4").write_bytes(videos[1][:500])
    assert "stays as it was" in look(project).notes[0]
    assert (outcomes(project), state(project)) == ([1], before)

    (site.folder / "a.mp4").write_bytes(videos[1])
    assert look(project) == Refresh(changed=(url,))
    assert outcomes(project) == [2]
    assert state(project) != before
    assert look(project) == Refresh()


@pytest.mark.parametrize(("status", "reason"), [(404, "removed"), (401, "private")])
def test_a_video_is_withdrawn_on_the_second_day_until_it_is_back(project, site, url, clock, status, reason):
    states = [state(project)]
    site.statuses["a.mp4"] = status
    first = look(project)
    assert first == Refresh(doubted=(url,), notes=first.notes)
    assert "stays published for now, and is withdrawn if a refresh after 2027-03-02 00:00" in first.notes[0]
    assert (outcomes(project), state(project)) == ([1], states[0])
    clock.advance(hours=23)
    assert look(project).withdrawn == (url,)
    states.append(state(project))
    assert look(project) == Refresh()
    site.statuses["a.mp4"] = 503
    look(project)
    site.statuses.clear()
    assert outcomes(project) == [reason]
    assert look(project) == Refresh(changed=(url,))
    assert outcomes(project) == [1]
    assert state(project) not in states
    assert states[0] != states[1]


@pytest.mark.parametrize(
    ("looks", "is_withdrawn"),
    [
        ([(21.9, 404), (0.2, 404)], False),  # Minutes apart, around midnight
        ([(0, 404), (21, 404)], False),  # Early and late on one date
        ([(0, 404), (12, 404), (12, 410)], True),
        ([(0, 404), (12, None), (12, 404)], False),
        ([(0, 404), (24, 503), (24, 404)], True),
        ([(9000, 404), (-9000, 404), (24, 404)], True),  # A wrong clock that is set right
    ],
)
def test_what_counts_as_a_second_day(project, site, url, clock, looks, is_withdrawn):
    for hours, status in looks:
        clock.advance(hours=hours)
        site.statuses["a.mp4"] = status
        look(project)
    assert outcomes(project) == ["removed" if is_withdrawn else 1]


@pytest.mark.parametrize(
    ("reason", "cause", "outcome"),
    [
        ("removed", "Video unavailable. This content isn\u2019t available", 1),
        ("removed", "Video unavailable. Playback on other websites has been disabled by the video owner", 1),
        ("removed", "Video unavailable", 1),
        ("private", "Sign in to confirm your age", 1),
        ("removed", "Video unavailable. This video has been removed by the uploader", "removed"),
        ("removed", "the server answered HTTP 404", "removed"),
        ("private", "Private video. Sign in if you've been granted access to this video", "private"),
    ],
)
def test_what_format_1_withdrew_on_weak_evidence_is_back(project, site, url, reason, cause, outcome):
    login = "It needs a login. Set downloads.cookies if you have one, or add it as a file."
    fix = login if reason == "private" else "Check the address, or remove its row from sources.csv."
    [file] = (project / "store/standings").rglob("*.json")
    fault = {"reason": reason, "detail": f"{url} could not be fetched: {cause}. {fix}", "passing": False}
    file.write_text(json.dumps({"edition": json.loads(file.read_text())["edition"], "withdrawal": fault}))
    site.requests.clear()
    assert (outcomes(project), site.requests) == ([outcome], [])
    look(project)
    assert outcomes(project) == [1]


def test_retry_failed_asks_after_a_withdrawn_video(project, site, url, clock):
    site.statuses["a.mp4"] = 404
    look(project)
    clock.advance(days=1)
    look(project)
    assert outcomes(project, retry_failed=True) == ["removed"]
    site.statuses["a.mp4"] = 503
    assert outcomes(project, retry_failed=True) == ["removed"]
    site.statuses.clear()
    assert outcomes(project, retry_failed=True) == [1]


@pytest.mark.parametrize("fault", [403, 429, 503, "silence", "wording", "another page"])
def test_a_passing_fault_withdraws_nothing(project, site, url, monkeypatch, clock, fault):
    def refuse(*_):
        raise ExtractorError("Video unavailable. This content isn't available.", expected=True)

    before = state(project)
    if fault == "wording":
        monkeypatch.setattr(GenericIE, "_real_extract", refuse)
    elif fault == "silence":
        monkeypatch.setattr(ytdlp, "TIMEOUT_S", 0.2)
        site.stalls = True
    else:
        site.statuses["a.mp4"] = 200 if fault == "another page" else fault
    look(project)
    clock.advance(days=1)
    found = look(project)
    assert found == Refresh(notes=found.notes)
    assert "stays as it was" in found.notes[0]
    assert (outcomes(project), state(project)) == ([1], before)


@pytest.mark.parametrize("status", [401, 410])
def test_a_link_whose_credentials_expire_withdraws_nothing(project, site, videos, clock, status):
    (site.folder / "a.mp4").write_bytes(videos[0])
    api.add(project, site.url("a.mp4") + "?token=hush-hush")
    outcomes(project)
    site.statuses["a.mp4"] = status
    look(project)
    clock.advance(days=1)
    found = look(project)
    assert (found.withdrawn, len(found.notes), outcomes(project)) == ((), 1, [1])


@pytest.mark.slow
def test_a_site_that_is_down_is_not_asked_for_every_video(project, site, videos):
    names = [f"{number}.mp4" for number in range(5)]
    for name in names:
        (site.folder / name).write_bytes(videos[0])
    api.add(project, *map(site.url, names))
    outcomes(project)
    site.statuses = dict.fromkeys(names, 503)
    site.requests.clear()
    assert "2 more of its videos were not checked" in look(project).notes[-1]
    assert {request.target for request in site.requests} == {"/0.mp4", "/1.mp4", "/2.mp4"}
    site.requests.clear()
    look(project)
    assert {request.target for request in site.requests} == {"/3.mp4", "/4.mp4", "/0.mp4"}


def test_a_video_that_was_private_from_the_start_is_found_once_it_is_public(project, site, videos):
    (site.folder / "a.mp4").write_bytes(videos[0])
    site.statuses["a.mp4"] = 401
    api.add(project, site.url("a.mp4"))
    assert outcomes(project) == ["private"]
    assert look(project) == Refresh()
    site.statuses.clear()
    before = state(project)
    assert look(project) == Refresh(changed=(site.url("a.mp4"),))
    assert outcomes(project) == [1]
    assert state(project) != before


def test_a_deleted_file_is_missing_but_a_folder_that_is_away_stops_the_build(project, tmp_path, videos):
    disk = tmp_path / "disk"
    (disk / "old").mkdir(parents=True)
    for name in ("a.mp4", "b.mp4", "old/c.mp4"):
        (disk / name).write_bytes(videos[0])
    api.add(project, disk)
    assert outcomes(project) == [1, 1, 1]

    disk.rename(tmp_path / "unmounted")
    for _ in ("gone", "empty"):
        assert "could not be listed" in look(project).notes[0]
        with pytest.raises(SonoforgeError, match="nothing is withdrawn"):
            outcomes(project)
        disk.mkdir(exist_ok=True)

    (tmp_path / "unmounted").replace(disk)
    (disk / "a.mp4").unlink()
    shutil.rmtree(disk / "old")
    assert outcomes(project) == ["missing", 1, "missing"]
