"""One lesson, as a transcript and as a video, has one split and is asked about once."""

import random

import pytest

from sonoforge.schemas.media import MediaInfo, Picture, Transcript, Word
from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import Origin, SourceError, SourceReason, SourceRow
from sonoforge.schemas.work import SourceWork, Video
from sonoforge.tasks.video.source_rows import identify
from sonoforge.tasks.video.splits import VideoRegistry
from sonoforge.tasks.video.subtitles.reading import read_subtitles
from tests.transcripts.test_transcript_sources import transcribed


def speech(seed):
    return random.Random(seed).choices([f"word{number}" for number in range(60)], k=200)


def misheard(words):
    return ["um" if place % 12 == 0 else word for place, word in enumerate(words)]


def transcript(kit, name, words, **columns):
    return transcribed(kit, name, f"WEBVTT\n\n00:00.000 --> 03:20.000\n{' '.join(words)}\n", **columns)


def video(name, words=None, **columns):
    info = MediaInfo(duration_s=200, picture=Picture(stream=0, width=64, height=64, fps=10), audio_stream=1)
    heard = [Word(start_s=at, end_s=at + 1, text=text) for at, text in enumerate(words or ())]
    return SourceWork(
        row=SourceRow(uri=name, category="abdominal", **columns),
        video=Video(path=name, checksum=digest(name), info=info, origin=Origin(title=name)),
        transcript=Transcript(words=heard, language="en") if words else None,
    )


def tried_in_dev(kit):
    """A transcript that was built earlier, and is in a split that no new video would get."""
    work = transcript(kit, "talk.vtt", speech(1))
    (entry,) = identify(VideoRegistry(kit.project), [work])
    splits = kit.project.root / "splits.csv"
    splits.write_text(splits.read_text().replace(",test,", ",dev,"))
    return work, entry.video_id


@pytest.mark.parametrize("still_listed", [True, False])
@pytest.mark.parametrize("how", [{"words": misheard(speech(1))}, {"subtitles": "talk.vtt"}])
def test_a_video_takes_over_from_its_transcript(kit, how, still_listed):
    tried, video_id = tried_in_dev(kit)
    works = [tried] * still_listed + [video("other.mp4", speech(2)), video("film.mp4", **how)]
    *old, other, film = identify(VideoRegistry(kit.project), works)
    assert (film.source_id, film.split, film.status) == (video_id, "dev", "ok")
    assert (other.split, other.status) == ("test", "ok")
    assert [(each.reason, "film.mp4" in each.detail) for each in old] == [("duplicate", True)] * still_listed


def test_the_parts_of_a_transcript_share_its_split_and_stay_two_videos(kit):
    tried, _ = tried_in_dev(kit)
    parts = [video("1.mp4", speech(1)[:90]), video("2.mp4", speech(1)[110:])]
    whole, first, second = identify(VideoRegistry(kit.project), [tried, *parts])
    assert (whole.reason, first.split, second.split) == ("duplicate", "dev", "dev")
    assert first.video_id != second.video_id


def test_a_transcript_and_its_video_in_one_build_are_one_lesson(kit):
    text, film = identify(
        VideoRegistry(kit.project), [transcript(kit, "a.vtt", speech(1)), video("b.mp4", speech(1))]
    )
    assert (text.reason, text.video_id, film.status) == ("duplicate", film.video_id, "ok")


def test_a_transcript_gives_the_part_that_its_video_is_not_used_for(kit):
    works = [transcript(kit, "a.vtt", speech(1), start=100), video("b.mp4", speech(1)[:90], end=100)]
    works[1] = works[1].model_copy(update={"row": works[1].row.model_copy(update={"subtitles": "a.vtt"})})
    text, film = identify(VideoRegistry(kit.project), works)
    assert (text.status, film.status, text.video_id) == ("ok", "ok", film.video_id)


def test_a_video_that_fails_for_a_day_does_not_bring_its_transcript_back(kit):
    tried, _ = tried_in_dev(kit)
    film = video("film.mp4", speech(1))
    identify(VideoRegistry(kit.project), [tried, film])
    lost = SourceWork(row=film.row).with_fault(SourceError(SourceReason.MISSING, "It is gone."))
    assert [each.reason for each in identify(VideoRegistry(kit.project), [tried, lost])] == [
        "duplicate",
        "missing",
    ]


def test_a_video_that_got_its_split_before_it_was_heard_says_so(kit):
    tried, _ = tried_in_dev(kit)
    identify(VideoRegistry(kit.project), [tried, video("film.mp4")])
    text, _ = identify(VideoRegistry(kit.project), [tried, video("film.mp4", speech(1))])
    assert text.reason == "duplicate"
    assert 'it is in "dev", and film.mp4 in "test"' in text.detail


def test_another_file_of_a_transcript_is_a_duplicate_and_another_lesson_is_not(kit):
    tried, video_id = tried_in_dev(kit)
    others = [transcript(kit, "b.vtt", misheard(speech(1))[50:]), transcript(kit, "c.vtt", speech(2))]
    copy, other, first = identify(VideoRegistry(kit.project), [*others, tried])
    assert (copy.reason, copy.video_id) == ("duplicate", video_id)
    assert (first.status, other.status, other.split) == ("ok", "ok", "test")


def test_two_real_lessons_are_not_taken_for_one(kit, shared):
    files = [shared / "media/transcripts" / name for name in ("lung.vtt", "nerve-block.vtt")]
    works = [transcribed(kit, str(file)) for file in files]
    heard = video("film.mp4", misheard([word.text for word in read_subtitles(files[0])]))
    assert [each.reason for each in identify(VideoRegistry(kit.project), [*works, heard])] == [
        "duplicate",
        None,
        None,
    ]
