"""Which subtitle files are transcripts, and which belong to a video, told by their names."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sonoforge.schemas.record import grouped
from sonoforge.schemas.sources import SUBTITLE_SUFFIXES, SourceRow, is_transcript
from sonoforge.tasks.core.addresses import VIDEO_SUFFIXES, is_url
from sonoforge.tasks.media.pictures.formats import is_dicom_file
from sonoforge.warehouse.project import Project

# As downloaders write it: talk.en.vtt, talk.pt-BR.srt.
_LANGUAGE = re.compile(r"\.([a-z]{2})(-\w+)*$")


def lesson_name(file: Path) -> Path:
    """A path that is equal for a video and for its subtitles beside it, in any format and language."""
    # A cine is often named by its UID, whose last number is no suffix.
    stem = file.name if file.suffix[1:].isdecimal() else file.stem
    return file.parent / (_LANGUAGE.sub("", stem) if is_transcript(file.name) else stem)


def is_cine(file: Path) -> bool:
    if not is_dicom_file(file):
        return False
    # pydicom is slow to import.
    from sonoforge.tasks.media.decoding.cine import holds_cine

    return holds_cine(file)


def one_for_each_lesson(transcripts: Iterable[Path]) -> list[Path]:
    """Each lesson's transcript without a language in its name, else its English one, else its first."""
    return [min(files, key=_preference) for files in grouped(transcripts, lesson_name).values()]


def paired(project: Project, new: Sequence[SourceRow]) -> tuple[list[SourceRow], list[str]]:
    """The rows to list, and notes. A transcript that is named like a new video becomes its subtitles.

    A cine has no sound, so its subtitles are taken from beside it even if they were not added.
    """

    def lesson(row: SourceRow) -> Path:
        file = project.locate(row.uri)
        return lesson_name(file.parent.resolve() / file.name)

    # Telling a cine means opening it, so only files that are named like a new one are looked at.
    names = set(map(lesson, new))
    every = [row for row in (*project.sources, *new) if lesson(row) in names]
    files = {row.uri: project.locate(row.uri) for row in every if not is_url(row.uri)}
    filmed = {uri for uri, file in files.items() if file.suffix.lower() in VIDEO_SUFFIXES or is_cine(file)}
    videos = {lesson(row): row for row in reversed(every) if row.uri in filmed}
    transcripts = {
        name: min(own, key=lambda row: _preference(Path(row.uri)))
        for name, own in grouped((row for row in every if row.is_transcript), lesson).items()
    }
    first_transcripts = {lesson(row): row for row in reversed(every) if row.is_transcript}
    rows, notes = [], []
    for row in new:
        if row.uri in filmed and (transcript := transcripts.get(lesson(row))):
            rows.append(row.model_copy(update={"subtitles": transcript.uri}))
            notes.append(f"{transcript.uri} is used as the subtitles of {row.uri}, in place of Whisper.")
            if transcript in project.sources:
                notes.append(f"The video takes the place of {transcript.uri}, whose row you can delete.")
        elif row.uri in filmed and (beside := _subtitles_beside(project.locate(row.uri))):
            subtitles = Path(row.uri).with_name(beside.name).as_posix()
            rows.append(row.model_copy(update={"subtitles": subtitles}))
            notes.append(f"{subtitles} is used as the subtitles of {row.uri}.")
        elif not (row.is_transcript and (video := videos.get(lesson(row)))):
            rows.append(row)
            if row.is_transcript and (other := first_transcripts[lesson(row)]) != row:
                notes.append(
                    f"{row.uri} is named like {other.uri}. If it is a translation, delete one of them from "
                    "sources.csv: its words would not show it to be the same lesson."
                )
        elif video not in new or transcripts[lesson(row)] != row:
            notes.append(
                f"{row.uri} was not added, because its video {video.uri} is listed. To use it as that "
                "video's subtitles, name it in the subtitles column of sources.csv."
            )
    return rows, notes


def _preference(transcript: Path) -> tuple[bool, bool]:
    language = _LANGUAGE.search(transcript.stem)
    return bool(language), bool(language and language[1] != "en")


def _subtitles_beside(video: Path) -> Path | None:
    if not is_dicom_file(video):
        return None
    name = lesson_name(video)
    files = sorted(video.parent.glob(f"{glob.escape(name.name)}.*"))
    own = (file for file in files if file.suffix.lower() in SUBTITLE_SUFFIXES and lesson_name(file) == name)
    return min(own, key=_preference, default=None)
