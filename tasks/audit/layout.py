"""Finds which columns hold what, from their names and the user's flags."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sonoforge.schemas.errors import InputError, did_you_mean
from sonoforge.schemas.names import plain
from sonoforge.tasks.audit import column_names as known
from sonoforge.tasks.audit.groups import are_shared_files, group_alike, labels, names_in, outer_roles, varies
from sonoforge.tasks.audit.options import ordinals
from sonoforge.tasks.audit.records import AuditFlags, BenchmarkRow, listed, text_of

_MAX_COLUMNS = 2000
_OPTION_COLUMN = re.compile(r"(options?|choices?|opt|op|answer|ans|ending|candidate|a|)([a-z]|\d{1,2})")
_DISTRACTOR_COLUMN = re.compile(r"(distractor|(incorrect|wrong)(answer|option|choice)?)\d")


@dataclass(frozen=True)
class ColumnLayout:
    question: str
    options: tuple[str, ...]
    """One column of lists, a column per option, or none where the options are inside the question."""
    answers: tuple[str, ...]
    """Files often give the answer twice, as text and as a letter."""
    maybe_keys: tuple[str, ...]
    """Columns such as "label", which may hold the true key beside a model's "answer"."""
    is_unordered: bool
    """The file gives the right answer and the wrong ones apart, so the options have no order."""
    id: str | None
    groups: tuple[str, ...]
    """A later column stands in where a row has nothing in the earlier ones."""
    type: str | None
    set: str | None
    times: tuple[str, ...]
    """A duration, or a start and an end, or nothing."""


class Header:
    """The columns of a file's rows."""

    def __init__(self, file: str, rows: Sequence[BenchmarkRow], without: Sequence[str] = ()) -> None:
        self.file, self.rows = file, rows
        every = dict.fromkeys(name for row in rows for name in row.cells)
        if len(every) > _MAX_COLUMNS:
            raise InputError(f"{file} has more than {_MAX_COLUMNS} columns. Check that it is the right file.")
        self.names = [name for name in every if name not in without]
        self._plain = {name: plain(name) for name in self.names}

    def known(self, ranks: Sequence[str]) -> list[str]:
        """The columns that have a name of the first rank that any column has."""
        return next(self._by_rank(ranks), [])

    def each(self, flag: str, ranks: Sequence[str]) -> Iterator[str]:
        """The column of each rank of names. Two of one rank are refused, unless they group the rows alike."""
        for first, *others in self._by_rank(ranks):
            for other in others:
                if flag == "question" or not group_alike(self.rows, first, other):
                    raise InputError(
                        f'{self.file}: both "{first}" and "{other}" could be the {flag} column. '
                        f"Choose with --{flag}."
                    )
            yield first

    def one(self, flag: str, given: str | None, ranks: Sequence[str]) -> str | None:
        return self.flagged(flag, given) if given else next(self.each(flag, ranks), None)

    def flagged(self, flag: str, given: str) -> str:
        """The column that a flag names, in any spelling."""
        alike = [given] if given in self.names else self.known([plain(given)])
        if len(alike) != 1:
            raise InputError(
                f'{self.file}: --{flag} names "{given}", which is not a column. '
                f"{did_you_mean(given, map(text_of, self.names))}"
            )
        return alike[0]

    def missing(self, flag: str) -> str:
        elsewhere = ", or give the file of keys with --keys" * (flag == "answer")
        raise InputError(
            f"{self.file}: no {flag} column was found among {listed(self.names)}. "
            f"Name it with --{flag}{elsewhere}."
        )

    def _by_rank(self, ranks: Sequence[str]) -> Iterator[list[str]]:
        wanted = (set(rank.split()) for rank in ranks)
        matches = ([name for name in self.names if self._plain[name] in each] for each in wanted)
        return filter(None, matches)


def is_question_column(name: str, columns: AuditFlags) -> bool:
    wanted = [plain(columns.question)] if columns.question else " ".join(known.QUESTION).split()
    return plain(name) in wanted


def id_column(header: Header, columns: AuditFlags) -> str | None:
    return header.one("id", columns.id, (*known.ID, plain(known.OWN_KEY)))


def find_layout(header: Header, columns: AuditFlags) -> ColumnLayout:
    question = header.one("question", columns.question, known.QUESTION) or header.missing("question")
    options = _option_columns(header, columns.options)
    rest = Header(header.file, header.rows, without=(question, *options))
    answers = [header.flagged("answer", columns.answer)] if columns.answer else rest.known(known.ANSWER)
    answers = answers or header.known(known.ANSWER) or [header.missing("answer")]
    if not options and (distractors := _distractor_columns(header)):
        options = (answers[0], *distractors)
    elif not columns.answer:
        answers += [name for name in rest.known(known.SECOND_OPINION) if name not in answers]
    is_sure = columns.answer or any(plain(name) in known.SECOND_OPINION[0].split() for name in answers)
    maybe_keys = [] if is_sure else [name for name in rest.known(known.MAYBE_KEY) if name not in answers]
    spans = (rest.known([start])[:1] + rest.known([end])[:1] for start, end in known.SPANS)
    groups, type_column = _groups_and_type(header, columns)
    return ColumnLayout(
        question=question,
        options=options,
        answers=tuple(answers),
        maybe_keys=tuple(maybe_keys),
        is_unordered=len(options) > 1 and answers[0] in options,
        id=id_column(header, columns),
        groups=groups,
        type=type_column,
        set=next(iter(header.known(["setid"])), None),
        times=tuple(next((span for span in spans if len(span) == 2), rest.known(known.DURATION)[:1])),
    )


def _groups_and_type(header: Header, columns: AuditFlags) -> tuple[tuple[str, ...], str | None]:
    rows = header.rows
    outer_group, outer_type = outer_roles(rows, header.names)
    groups = [header.flagged("group", columns.group)] if columns.group else _group_columns(header)
    if columns.type:
        type_column: str | None = header.flagged("type", columns.type)
    else:
        varied = next((each for each in header.each("type", known.TYPE) if varies(rows, each)), None)
        outer_type = None if outer_type in groups else outer_type
        type_column = varied or outer_type or header.one("type", None, known.TYPE)
    if outer_group and not groups and not (type_column and group_alike(rows, outer_group, type_column)):
        groups = [outer_group]
    return tuple(groups), type_column


def _group_columns(header: Header) -> list[str]:
    found, lacking = [], header.rows
    for column in header.each("group", known.GROUP):
        if plain(column) == known.SUBJECT_ID and not header.known(known.MIMIC):
            continue
        rest = [row for row in lacking if not names_in(row.cells.get(column))]
        if len(rest) < len(lacking) and (plain(column) in known.SOURCE or varies(header.rows, column)):
            found.append(column)
            if not (lacking := rest):
                break
    if len(found) == 1 and len(set(labels(header.rows, found[0]))) == len(header.rows):
        # Some files number "video_id" by question, and only the path shows which share a video.
        media = (name for rank in known.MEDIA for name in header.known([rank]))
        return next(([name] for name in media if are_shared_files(header.rows, name)), found)
    return found


def _option_columns(header: Header, given: str | None) -> tuple[str, ...]:
    if given:
        parts = [given] if given in header.names else given.split(",")
        return tuple(header.flagged("options", part.strip()) for part in parts)
    found = [(name,) for name in header.known(known.OPTIONS)] + _lettered_columns(header)
    if len(found) > 1:
        raise InputError(
            f"{header.file}: the options could be in {','.join(found[0])} or in {','.join(found[1])}. "
            "Choose with --options."
        )
    return found[0] if found else ()


def _distractor_columns(header: Header) -> list[str]:
    numbered = [name for name in header.names if _DISTRACTOR_COLUMN.fullmatch(plain(name))]
    return header.known(known.DISTRACTORS)[:1] or numbered


def _lettered_columns(header: Header) -> list[tuple[str, ...]]:
    """Runs such as A, B, C or option_1, option_2, each in its own order and not the file's."""
    families: defaultdict[tuple[str, bool], dict[str, str]] = defaultdict(dict)
    for name in header.names:
        match = _OPTION_COLUMN.fullmatch(plain(name))
        # Letters after k are ordinary names (q, x, y) or plurals (options, answers).
        if match and (match[2].isdigit() or match[2] <= "k"):
            families[match[1], match[2].isdigit()][match[2]] = name
    runs = []
    for family in families.values():
        if len(family) < 2 or not family.keys() & {"a", "0", "1"}:
            continue
        if not (order := ordinals(family)):
            raise InputError(
                f"{header.file}: the option columns {', '.join(family.values())} have a gap. "
                "List them in order with --options."
            )
        runs.append(tuple(family[label] for label in order))
    return runs
