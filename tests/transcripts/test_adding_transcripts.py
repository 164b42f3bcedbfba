"""What `add` and a refresh make of subtitle files."""

import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.progress import no_progress
from sonoforge.tasks.video.sources.refresh import refresh
from sonoforge.warehouse.project import Project


def touch(project, *names):
    for name in names:
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    return [project / name for name in names]


def listed(project):
    return [(row.uri, row.subtitles) for row in Project.open(project).sources]


def refreshed(project):
    return refresh(Project.open(project), no_progress).added


def test_subtitles_in_a_folder_of_videos_never_become_sources(project):
    video, *_ = touch(project, "in/a.mp4", "in/a.vtt", "in/subs/b.srt")
    assert "a.vtt, subs/b.srt" in api.add(project, project / "in").notes[0]
    video.unlink()
    assert refreshed(project) == ()
    assert listed(project) == [("in/a.mp4", None)]


def test_a_folder_without_videos_gives_one_transcript_for_each_lesson(project):
    touch(project, "in/a.de.vtt", "in/a.en.vtt", "in/b.srt", "in/b.vtt", "in/b.info.json", "in/notes.txt")
    result = api.add(project, project / "in")
    assert result.added == ("in/a.en.vtt", "in/b.srt")
    assert "another format or language of a transcript: a.de.vtt, b.vtt." in result.notes[1]


def test_a_followed_folder_of_transcripts_takes_more_and_then_their_videos(project):
    touch(project, "in/a.vtt")
    api.add(project, project / "in")
    touch(project, "in/a.mp4", "in/b.vtt", "in/c.mp4", "in/c.vtt")
    assert refreshed(project) == ("in/a.mp4", "in/b.vtt", "in/c.mp4")
    assert ("in/a.mp4", "in/a.vtt") in listed(project)


def test_a_transcript_that_is_added_with_its_video_is_its_subtitles(project):
    result = api.add(project, *touch(project, "a.de.vtt", "a.en.vtt", "a.mp4", "b.mp3", "b.vtt"))
    assert listed(project) == [("a.mp4", "a.en.vtt"), ("b.mp3", None), ("b.vtt", None)]
    assert result.notes[0].startswith("a.de.vtt was not added")
    assert result.notes[1] == "a.en.vtt is used as the subtitles of a.mp4, in place of Whisper."


def test_a_transcript_does_not_change_a_video_that_is_listed(project):
    video, transcript = touch(project, "a.mp4", "a.vtt")
    api.add(project, video)
    assert "name it in the subtitles column" in api.add(project, transcript).notes[0]
    assert listed(project) == [("a.mp4", None)]


def test_a_transcript_that_may_be_a_translation_is_pointed_out(project):
    (note,) = api.add(project, *touch(project, "a.en.vtt", "a.de.vtt")).notes
    assert note.startswith("a.de.vtt is named like a.en.vtt.")


def test_the_url_of_a_transcript_is_refused(project):
    with pytest.raises(InputError, match="Download the file"):
        api.add(project, "http://127.0.0.1/talk.vtt?dl=1")
