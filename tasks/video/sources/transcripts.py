"""A transcript as a source: it stands for a video whose picture is never seen."""

from itertools import pairwise

from sonoforge.schemas.media import WHOLE_FRAME, MediaInfo, Scene, Transcript, Word
from sonoforge.schemas.record import digest
from sonoforge.schemas.sources import SourceError, SourceReason, SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.video.subtitles.reading import GIVE_A_FILE, read_subtitles
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.store import Store

_WORDS = "transcript_sources"


def probe_transcript(project: Project, uri: str, checksum: str) -> MediaInfo:
    """It lasts until its last word ends. Its words are stored, to know its video by when that is added."""
    words = read_subtitles(project.locate(uri), fix=GIVE_A_FILE)
    if stored_words(project.store, checksum) != words:
        project.store.put(_WORDS, digest(checksum), Transcript(words=words, language=None))
    return MediaInfo(duration_s=words[-1].end_s, picture=None, audio_stream=None)


def stored_words(store: Store, checksum: str) -> tuple[Word, ...]:
    """Empty unless the file with this checksum has been a source as a transcript."""
    stored = store.get(_WORDS, digest(checksum), Transcript)
    return stored.words if stored else ()


def refuse_other_subtitles(project: Project, row: SourceRow) -> None:
    if row.subtitles and project.locate(row.subtitles).resolve() != project.locate(row.uri).resolve():
        raise SourceError(
            SourceReason.BAD_SUBTITLES,
            "It is a transcript, and its row names other subtitles too. In sources.csv, leave subtitles "
            "empty, or give the video as the uri.",
        )


def assumed_scenes(work: SourceWork) -> tuple[Scene, ...]:
    """One scan that fills the frame from start to end, unless the row says otherwise."""
    row, span = work.row, work.span
    given = {*row.cuts, *(side for scan in row.scans for side in (scan.start_s, scan.end_s))}
    times = [span.start_s, *sorted(time for time in given if span.start_s < time < span.end_s), span.end_s]
    scenes = []
    for start_s, end_s in pairwise(times):
        is_scan = not row.scans or any(scan.start_s <= start_s < scan.end_s for scan in row.scans)
        roi = (row.roi or WHOLE_FRAME) if is_scan else None
        scenes.append(Scene(start_s=start_s, end_s=end_s, is_scan=is_scan, roi=roi))
    return tuple(scenes)
