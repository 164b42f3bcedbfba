"""Tables on how each run was asked, and on what became of its replies."""

from collections.abc import Iterator, Sequence

from sonoforge.schemas.conversations import Coverage
from sonoforge.schemas.questions import Format
from sonoforge.schemas.report import Section, Standing
from sonoforge.tasks.evaluation.report.text_tables import TextTable

_WORDS = {"read_by_judge": "read by the judge", "cut_off": "cut off"}
_COUNTED = {
    Format.MCQ: ("read_by_judge", "unparsed", "refused", "unread", "cut_off", "errors"),
    Format.FREE: ("unparsed", "refused", "unjudged", "cut_off", "errors"),
}
_CAPTIONS = {
    Format.MCQ: "The judge reads what code cannot. Unparsed replies choose no option, and like refusals "
    "score 0. Unread and cut-off replies and failed calls have no score.",
    Format.FREE: "Unparsed replies are empty, and like refusals score 0. The others have no score.",
}


def replies(section: Section) -> TextTable:
    names = _COUNTED[section.format]
    return TextTable(
        "replies",
        "Replies that are counted apart",
        ("Run", *(_WORDS.get(name, name).capitalize() for name in names)),
        [(row.run, *(getattr(row, name) for name in names)) for row in section.models],
        _CAPTIONS[section.format],
    )


def lapses(section: Section) -> Iterator[str]:
    """The same table as a sentence for each run that has such replies."""
    for row in section.models:
        counts = ((getattr(row, name), _WORDS.get(name, name)) for name in _COUNTED[section.format])
        if said := [f"{count} {words}" for count, words in counts if count]:
            yield f"{row.run}: {', '.join(said)}."


def settings_sent(runs: Sequence[Standing] | Sequence[Coverage]) -> TextTable:
    rows = [(row.run, row.sent) for row in runs if row.sent]
    return TextTable("sent", "Settings that were sent", ("Run", "Its requests carried"), rows, text_columns=2)
