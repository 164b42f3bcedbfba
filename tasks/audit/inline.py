"""Options that are written inside a text, after A., A), (A), [A], A: or "Caption A:"."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from string import ascii_lowercase

from sonoforge.tasks.audit.records import UnusableRowError, loose

# Words that only label an option, unlike those of "Step 1:" or "Hepatitis A:".
LABEL_WORD = "(?i:option|choice|answer|caption|sentence|statement|description)"
# The initial of a genus is no mark. These are the common ones up to J, the tenth letter.
_SPECIES = (
    r"(?:A\. ?(?:baumannii|fumigatus|flavus|israelii|lumbricoides|duodenale)"
    r"|B\. ?(?:anthracis|cereus|fragilis|pertussis|burgdorferi|henselae|subtilis|cepacia)"
    r"|C\. ?(?:albicans|diff|difficile|botulinum|perfringens|tetani|jejuni|trachomatis|neoformans"
    r"|diphtheriae|pneumoniae|elegans)|D\. ?(?:latum|melanogaster)"
    r"|E\. ?(?:[Cc]oli|faecalis|faecium|histolytica|granulosus|multilocularis|cloacae|vermicularis)"
    r"|F\. ?(?:tularensis|hepatica)|G\. ?(?:lamblia|vaginalis)"
    r"|H\. ?(?:influenzae|[Pp]ylori|ducreyi|capsulatum))\b"
)
_MARK = rf"(?!{_SPECIES})(?P<open>[(\[])?(?P<letter>[A-Za-z])(?P<close>[)\]]|[.:](?={{after}}))[.:]?[ \t]*"
# At the start of a line the space may be missing, but "A.M." and "e.g." are no marks.
_AT_LINE_START = re.compile(
    r"^[ \t]*(?:[-*•] )?" + _MARK.format(after=r"\s|\w(?!\.[\sA-Za-z,])"), re.MULTILINE
)
_ANYWHERE = re.compile(r"(?<!\S)" + _MARK.format(after=r"\s"))
# In a list of options, each of which starts with its letter, anything may follow the mark.
_LEADING = re.compile(rf"\s*(?:{LABEL_WORD} )?" + _MARK.format(after=r"\W|\w(?!\.[\sA-Za-z,])"))
_NUMBERED = re.compile(
    r"^[ \t]*(?P<word>[A-Za-z]+ )?\(?(?P<number>\d\d?)(?:\)|[.:](?=\s))[ \t]*", re.MULTILINE
)
_LAST_WORD = re.compile(r"(?:(?<=\s)[A-Z][a-z]+|(?<=\n)[a-z]+) \Z")
_HEADING = re.compile(r"\b(answer\s)?(options|choices)\s*:\s*$", re.IGNORECASE)
_END_OF_STEM = re.compile(r"[?\n]|\b(?:options|choices):", re.IGNORECASE)
_CONJUNCTION = re.compile(r", or\Z")
_SENTENCE = re.compile(r"(?<=\s)[A-Z]\S*(?:\s+\S+){2,}$")
# Fewer different options may end alike by chance.
_MIN_QUESTIONS = 5


def split_options(text: str) -> tuple[str, list[str]]:
    """The stem and the options, of which there may be none."""
    marks = _marks(text)
    words = {_word_before(mark) for mark in marks}
    label = len(words.pop()) if len(words) == 1 else 0
    return _split_at(text, [(mark.start() - label, mark.end()) for mark in marks])


def split_numbered(text: str, needs_word: bool) -> tuple[str, list[str], list[str]]:
    """The stem, options and numbers of lines that start with "Option 1:" or, unless `needs_word`, "1."."""
    marks = list(_NUMBERED.finditer(text))
    numbers, words = [mark["number"] for mark in marks], {mark["word"] for mark in marks}
    runs = ([str(number + first) for number in range(len(marks))] for first in (0, 1))
    if len(marks) < 2 or numbers not in runs or len(words) > 1:
        return text, [], []
    if needs_word and not re.fullmatch(f"{LABEL_WORD} ", words.pop() or ""):
        return text, [], []
    return *_split_at(text, [mark.span() for mark in marks]), numbers


def without_copy(stem: str, options: Sequence[str]) -> str:
    """The stem without its copy of the options, which would overlap with all of them alike."""
    bare = [option.strip() for option in options]
    with suppress(UnusableRowError):
        rest, repeated = split_options(stem)
        if [*map(loose, repeated)] == [*map(loose, bare)]:
            return rest
    if not all(option in stem for option in bare):
        return stem
    # The known texts tell the options apart also where their letters would not, as in "(A) A (B) B".
    mark = r"[(\[]?(?:%s|%d)[)\].:]{1,2}\s{0,9}"
    marked = (
        mark % (letter, n) + re.escape(text)
        for n, (letter, text) in enumerate(zip(ascii_lowercase, bare, strict=False), 1)
    )
    copy = re.search(r"(?<!\S)" + r"[\s,;|]{1,20}".join(marked), stem, re.IGNORECASE)
    if not copy:
        return stem
    return f"{_HEADING.sub('', stem[: copy.start()]).strip()}\n{stem[copy.end() :].strip()}".strip()


def _word_before(mark: re.Match[str]) -> str:
    before = f"\n{mark.string[max(mark.start() - 30, 0) : mark.start()]}"
    return word[0] if (word := _LAST_WORD.search(before)) else ""


def _split_at(text: str, marks: Sequence[tuple[int, int]]) -> tuple[str, list[str]]:
    if not marks:
        return text, []
    ends = [*(start for start, _ in marks[1:]), len(text)]
    options = [text[start:end].strip() for (_, start), end in zip(marks, ends, strict=True)]
    if len(options) > 2:
        options[-2] = _CONJUNCTION.sub(",", options[-2])
    if {option[-1:] for option in options[:-1]} in ({","}, {";"}, {"|"}):
        options[:-1] = [option[:-1].rstrip() for option in options[:-1]]
    stem = _HEADING.sub("", text[: marks[0][0]]).strip()
    # An instruction below the list would make the last option the longest in every question.
    wrapped = any("\n" in option for option in options[:-1])
    last, _, below = options[-1].partition("\n\n" if wrapped else "\n")
    return f"{stem}\n{below.strip()}".strip(), [*options[:-1], last.strip()]


def without_letters(options: list[str]) -> tuple[list[str], str]:
    """Options that each start with their own letter, without it, and those letters in the order given."""
    marks = [mark for option in options if (mark := _LEADING.match(option))]
    letters = "".join(mark["letter"] for mark in marks).lower()
    if sorted(letters) != list(ascii_lowercase[: len(options)]):
        return options, ""
    bare = [option[mark.end() :] for option, mark in zip(options, marks, strict=True)]
    return (bare, letters) if all(bare) else (options, "")


def common_instruction(last_options: Sequence[str]) -> str:
    """A sentence that follows the last option of every question, on the same line."""
    if len(set(last_options)) < _MIN_QUESTIONS:
        return ""
    alike = takewhile(lambda ends: len(set(ends)) == 1, zip(*map(reversed, last_options), strict=False))
    sentence = _SENTENCE.search("".join(ends[0] for ends in alike)[::-1])
    return sentence[0] if sentence else ""


def split_run_on(option: str, next_letter: str) -> list[str]:
    """One option, or two where a line break or space is missing, as in "C. Fan D.Rock"."""
    mark = rf"\s(?!{_SPECIES})(?:\({next_letter}\)|{next_letter}[.)])\s*(?=\w(?!\.[\sA-Za-z,]))"
    parts = re.split(mark, option, maxsplit=1)
    return [option] if parts[0].count("(") > parts[0].count(")") else [part.rstrip(" ,;") for part in parts]


def closing_mark(questions: Sequence[Sequence[str]]) -> str:
    """A full stop or question mark that ends every list, as in "A) Fan, B) Rock.", and no other option."""
    last = {options[-1] for options in questions}
    ends = {option[-1] for option in last}
    if len(last) < _MIN_QUESTIONS or ends not in ({"."}, {"?"}):
        return ""
    alike = sum(options[0][-1] in ends for options in questions)
    return ends.pop() if alike < len(questions) / 2 else ""


def _marks(text: str) -> list[re.Match[str]]:
    try:
        if marks := _sequence(list(_AT_LINE_START.finditer(text))):
            # The lines may be a figure's panels, with a longer list of options on one line below them.
            _, _, below = text[marks[-1].end() :].partition("\n")
            with suppress(UnusableRowError):
                later = _sequence(list(_ANYWHERE.finditer(text, len(text) - len(below))))
                if len(later) > len(marks) and text[: later[0].start()].rstrip().endswith("?"):
                    return later
            return marks
    except UnusableRowError:
        # With two options to a line, the lines start with A and C.
        if marks := _sequence(list(_ANYWHERE.finditer(text))):
            return marks
        raise
    return _sequence(list(_ANYWHERE.finditer(text)))


def _sequence(marks: Sequence[re.Match[str]]) -> list[re.Match[str]]:
    """The marks A, B, C… in one style. An earlier "A." belongs to the stem, as in "vitamin A."."""
    for first in reversed([mark for mark in marks if mark["letter"] in "Aa"]):
        run = [mark for mark in marks if mark.start() >= first.start() and _style(mark) == _style(first)]
        if len(run) > 1:
            run = max(run, _sequence_around(first, marks), key=len)
            earlier = [
                mark for mark in marks if mark.start() < run[0].start() and _style(mark) == _style(run[0])
            ]
            if not _in_order(run) or (earlier and _may_start_list(earlier[-1], run[0])):
                raise UnusableRowError(
                    "option letters that repeat or skip, so that the options can't be told apart"
                )
            return run
    return []


def _sequence_around(inner: re.Match[str], marks: Sequence[re.Match[str]]) -> list[re.Match[str]]:
    """The list that directly follows the question, if `inner` is within it, as in "D. Both (A) and (B)"."""
    before = inner.string[: inner.start()]
    asked = max((end.end() for end in _END_OF_STEM.finditer(before)), default=len(before))
    after = [mark for mark in marks if mark.start() >= asked]
    if not after or after[0]["letter"] not in "Aa" or before[asked : after[0].start()].strip():
        return []
    return [mark for mark in after if _style(mark) == _style(after[0])]


def _may_start_list(earlier: re.Match[str], first: re.Match[str]) -> bool:
    """Whether the list could also start at the earlier A, as in "Which? A. Vitamin A. B. …"."""
    return earlier["letter"] == first["letter"] and not re.search(
        r"[?:\n]", first.string[earlier.end() : first.start()]
    )


def _style(mark: re.Match[str]) -> tuple[str | None, str, bool]:
    return mark["open"], mark["close"], mark["letter"].isupper()


def _in_order(marks: Sequence[re.Match[str]]) -> bool:
    return "".join(mark["letter"] for mark in marks).lower() == ascii_lowercase[: len(marks)]
