"""Which subtitle files are transcripts, and which belong to a video, told by their names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.sources import SourceRow, is_transcript
from sonoforge.tasks.sources.addresses import VIDEO_SUFFIXES, is_url
from sonoforge.warehouse.project import Project

# As downloaders write it: talk.en.vtt, talk.pt-BR.srt.
_LANGUAGE = re.compile(r"\.([a-z]{2})(-\w+)*$")


def lesson_name(file: Path) -> Path:
    """Equal for a video and for its subtitles beside it, in any format and language."""
    return file.parent / (_LANGUAGE.sub("", file.stem) if is_transcript(file.name) else file.stem)


def one_for_each_lesson(transcripts: Iterable[Path]) -> list[Path]:
    """The one without a language in its name, else the English one, else the first."""
    return [min(files, key=_preference) for files in grouped(transcripts, lesson_name).values()]


def paired(project: Project, new: Sequence[SourceRow]) -> tuple[list[SourceRow], list[str]]:
    """The rows to list, and notes. A transcript that is named like a new video becomes its subtitles."""

    def lesson(row: SourceRow) -> Path:
        file = project.locate(row.uri)
        return lesson_name(file.parent.resolve() / file.name)

    every = (*project.sources, *new)
    videos = {lesson(row): row for row in reversed(every) if _is_local_video(row)}
    transcripts = {
        name: min(own, key=lambda row: _preference(Path(row.uri)))
        for name, own in grouped((row for row in every if row.is_transcript), lesson).items()
    }
    first_transcripts = {lesson(row): row for row in reversed(every) if row.is_transcript}
    rows, notes = [], []
    for row in new:
        if _is_local_video(row) and (transcript := transcripts.get(lesson(row))):
            rows.append(row.model_copy(update={"subtitles": transcript.uri}))
            notes.append(f"{transcript.uri} is used as the subtitles of {row.uri}, in place of Whisper.")
            if transcript in project.sources:
                notes.append(f"The video takes the place of {transcript.uri}, whose row you can delete.")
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


def _is_local_video(row: SourceRow) -> bool:
    return not is_url(row.uri) and Path(row.uri).suffix.lower() in VIDEO_SUFFIXES
