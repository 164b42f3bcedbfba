"""What a person needs to judge a key: the clip, the source with its sound, and the narration."""

from dataclasses import dataclass

import pyarrow.compute as pc

from sonoforge.schemas.media import Span
from sonoforge.schemas.results import History
from sonoforge.schemas.sources import is_transcript
from sonoforge.schemas.tables import SourceEntry, WordEntry
from sonoforge.tasks.review.previews import NoVideoError, heard_span
from sonoforge.web.app_state import AppState
from sonoforge.web.marking import Pieces, cited


@dataclass(frozen=True)
class Evidence:
    question_id: str
    has_clip: bool
    is_published: bool
    is_transcript: bool
    no_video: str | None
    """Why the source cannot be shown."""
    heard: Span
    narration: Pieces


def evidence_of(app_state: AppState, history: History) -> Evidence:
    heard, absent = heard_span(history), why_no_video(app_state, history.source)
    within = (pc.field("end_s") > heard.start_s) & (pc.field("start_s") < heard.end_s)
    words = app_state.snapshot.rows(WordEntry, within, source_id=history.source.source_id)
    is_published = app_state.previews.finished_clip(history) is not None
    return Evidence(
        question_id=history.candidate.question_id,
        has_clip=is_published or not absent,
        is_published=is_published,
        is_transcript=is_transcript(history.source.uri),
        no_video=absent,
        heard=heard,
        narration=cited(words, history.events),
    )


def why_no_video(app_state: AppState, source: SourceEntry) -> str | None:
    try:
        app_state.previews.video(source, verify=False)
    except NoVideoError as error:
        return str(error)
    return None
