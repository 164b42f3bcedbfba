"""Works out from their text in which order a question's options were shown outside sonoforge."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import plain
from sonoforge.schemas.tables import QuestionEntry
from sonoforge.tasks.audit.inline import split_options, without_letters
from sonoforge.tasks.audit.records import BenchmarkRow, UnusableRowError, is_blank, text_of

_LISTS = ("options", "choices")
_COLUMN = re.compile(r"(?:option|choice)?([a-j])")


def order_of(shown: Sequence[str], options: Sequence[str]) -> tuple[int, ...] | None:
    """The index among `options` of each one shown. None unless they are the same options."""
    left: dict[str, list[int]] = {}
    for index, option in enumerate(options):
        left.setdefault(_plain(option), []).append(index)
    order = tuple(own.pop(0) for text in shown if (own := left.get(_plain(text))))
    return order if len(order) == len(shown) == len(options) else None


def shuffled_order(row: BenchmarkRow, question: QuestionEntry) -> tuple[int, ...]:
    """The order of the row's options. Empty if it gives none, or gives them in the release's order."""
    cells = {plain(name): value for name, value in row.cells.items() if not is_blank(value)}
    lettered = {found[1]: value for name, value in cells.items() if (found := _COLUMN.fullmatch(name))}
    listed = next((cells[name] for name in _LISTS if name in cells), None)
    if listed is None and {"a", "b"} <= lettered.keys():
        listed = lettered
    if not question.options:
        return ()
    if listed is None:
        order = order_of(_in_text(text_of(cells.get("question"))), question.options)
    elif (order := _in_cell(listed, question.options)) is None:
        raise InputError(
            f"{row.place}: its options are not those of question {question.question_id}. Name the release "
            "that was answered."
        )
    return order if order and list(order) != sorted(order) else ()


def _in_cell(cell: object, options: Sequence[str]) -> tuple[int, ...] | None:
    if isinstance(cell, dict):
        by_letter = {plain(key): value for key, value in cell.items() if not is_blank(value)}
        cell = [by_letter[letter] for letter in ascii_lowercase if letter in by_letter]
    if isinstance(cell, list):
        shown = list(map(text_of, cell))
        return order_of(shown, options) or order_of(without_letters(shown)[0], options)
    # Tables hold a list as JSON, as Python or NumPy print it, or joined in some way.
    text, places = f" {_words(text_of(cell))} ", {}
    for index in sorted(range(len(options)), key=lambda index: -len(options[index])):
        words = _words(options[index])
        if (place := text.find(f" {words} ")) < 0:
            return None
        places[index] = place
        text = text.replace(f" {words} ", f" {'#' * len(words)} ", 1)
    return tuple(sorted(places, key=places.__getitem__))


def _in_text(question: str) -> list[str]:
    try:
        return split_options(question)[1]
    except UnusableRowError:
        return []


def _plain(text: str) -> str:
    return " ".join(text.split())


def _words(text: str) -> str:
    """The text's words, without the quotes, brackets and escapes that printing a list adds."""
    unescaped = re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), text).replace("\\n", " ")
    return " ".join(re.findall(r"[^\W_]+|[<>]", unescaped))
