"""What settles ties and draws among a video's questions, so that the project's secret changes no benchmark.

These are the ids of the first format, so an upgrade moves no option either.
"""

from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import SourceEntry


def video_tie_break(source: SourceEntry) -> str:
    return "v" + digest((f"sha256:{source.checksum}" if source.checksum else source.uri,), length=11)


def narrated_tie_break(
    source: SourceEntry, start_s: float, end_s: float, question_type: str, form: str
) -> str:
    """Of a question that was written on the narration between these times."""
    subject = (video_tie_break(source), (round(start_s, 1), round(end_s, 1)), question_type)
    return digest((subject, form), length=12)


def imported_tie_break(
    source: SourceEntry, start_s: float, end_s: float, question_type: str, form: str
) -> str:
    return digest(
        (video_tie_break(source), {"start_s": start_s, "end_s": end_s}, question_type, form), length=12
    )
