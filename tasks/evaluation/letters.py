"""Finds the option that a reply chooses. It never guesses: a reply that names no single one gives None."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from string import ascii_uppercase

from sonoforge.warehouse.replies.thinking import without_thinking

# Models expect A to D. Where fewer are offered, "C" is still the reply's choice, and no other is looked for.
_USUAL_LETTERS = 4
_TAGGED = re.compile(r"\\boxed\s*\{|<answer>|<\|begin_of_box\|>", re.IGNORECASE)
_MARKUP = re.compile(r"\\(?:text|math)[a-z]*|\\[()\[\]]|</?[a-z]{2,}>|<\|\w+\|>|[*`$#{}\"\u201c\u201d]")
_LETTER = r"[(\['\u2018]?(?P<letter>[A-Za-z])(?![^\W_])"
_NOUN = r"(?:(?:the )?(?:option|choice|letter)\s*:?\s*)?"
_IS = r"(?:is|would be|should be|must be|will be|(?:seems|appears) to be)"
_SURELY = r"(?:(?:most likely|likely|probably|clearly|definitely|therefore|thus|actually|indeed),? )?"
_BEST = r"(?:correct|right|best|most (?:likely|appropriate|accurate|plausible)|final)"

_STATED = re.compile(
    rf"(?:\banswer(?: here| to (?:this|the) question)?'?\s*(?:{_IS}\s*:?|[:=\u2013\u2014-])"
    rf"|\b{_BEST} (?:option|choice|letter|guess)(?: here)?\s*(?:{_IS}\s*:?|:)"
    r"|\u7b54\u6848\s*[\u662f\u4e3a:]+)"
    rf"\s*{_SURELY}{_NOUN}{_LETTER}",
    re.IGNORECASE,
)
_OPENING = re.compile(
    rf"\A[\s>-]*{_NOUN}{_LETTER}(?=[.):\],]|'? *(?:\n|\Z|[(\u2013\u2014]|- |because\b))", re.I
)
_IMPLIED = (
    re.compile(
        rf"\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with|say|guess) {_NOUN}{_LETTER}", re.I
    ),
    re.compile(rf"(?<![\w-]){_LETTER}[)\]]? is (?:the )?(?:{_BEST}|answer)\b(?! (?:only|if|when|for))", re.I),
    re.compile(rf"\b(?:{_IS}|matches|corresponds to|fits)\s*:?\s*(?:option|choice) {_LETTER}", re.I),
    re.compile(rf"(?i:\b(?:I think|it is|it's|therefore|thus|hence|so),?) {_LETTER}(?<=[A-Z])[)\]]?\.?\Z"),
)
_LISTED = re.compile(rf"^[ \t>-]*{_LETTER}(?=[.):\]]|[ \t]*$)", re.MULTILINE)

# What turns a letter into a word: "A-lines", "B mode", "I'm", "e.g.".
_TERM = re.compile(r"[-\u2010\u2011/'\u2019]\w\w?|\.\w\.| (?:lines?|mode|profile|scan|waves?|sign)\b", re.I)
_RIVAL = re.compile(r"[)\]]?\s*(?:(?:,|/|&|,? ?\b(?:or|and)\b)\s*(?:option )?\(?[A-J]\)?\s*)+(?:[.,;?!\n]|$)")
_ALTERNATIVE = re.compile(r"[)\]]?,? or (?:option |maybe |possibly )?\(?[A-J]\b")
_LINK = re.compile(r" +(?:because|since|as|and|but|which|given|based|due|is|here|for|with|so|or)\b")
_DOUBT = re.compile(r"\b(?:if|whether|unless|not|cannot|neither|nor|wrong|incorrect|tempting)\b|n't\b", re.I)
_DISMISSED = re.compile(
    r"[)\]:]?(?:(?:,|,? and|,? or) \(?[A-J]\)?)*(?: -)? "
    r"(?:(?:is|are) (?:all |both )?(?:wrong|incorrect)"
    r"|(?:wrong|incorrect)[.,;:]|(?:does|do|is|are)(?: not|n't)\b)"
)
_CLAUSE_START = re.compile(r"[.!?;:,\n]|\b(?:and|so|but|therefore|thus|hence|my)\b", re.I)


def unadorned(reply: str) -> str:
    """Without thinking, Markdown or LaTeX."""
    text = unicodedata.normalize("NFKC", without_thinking(reply)).replace("\u2019", "'")
    text = re.sub(r"(?<!\w)_+|_+(?!\w)", "", _MARKUP.sub("", _TAGGED.sub(" Answer: ", text)))
    return re.sub(r"[ \t]+", " ", re.sub(r"(?i)(?<=[a-z])_(?=answer)", " ", text)).strip()


def chosen_option(reply: str, options: Sequence[str]) -> int | None:
    """The last stated answer; else an opening letter; else the one option that the reply points to."""
    index = _chosen(unadorned(reply), options)
    return index if index in range(len(options)) else None


def _chosen(text: str, options: Sequence[str]) -> int | None:
    if len(_plain(text)) > 1 and (whole := _by_text(text, options, str.__eq__)) is not None:
        return whole
    if stated := list(_indexes(_STATED, text, options)):
        return stated[-1]
    listed = list(_indexes(_LISTED, text, options))
    implied = {index for pattern in _IMPLIED for index in _indexes(pattern, text, options)}
    # A reply that goes through the options in turn opens with A without choosing it.
    if listed[:2] != [0, 1] and (opening := list(_indexes(_OPENING, text, options))):
        return opening[0] if not implied or opening[0] in implied else None
    if named := implied or set(listed):
        return named.pop() if len(named) == 1 else None
    return None if _DOUBT.search(text) else _by_text(text, options, lambda reply, option: option in reply)


def _indexes(pattern: re.Pattern[str], text: str, options: Sequence[str]) -> Iterator[int]:
    for match in pattern.finditer(text):
        index = ascii_uppercase.find(match["letter"].upper())
        before = _CLAUSE_START.split(text[max(match.start() - 80, 0) : match.start()])[-1]
        rest = text[match.end("letter") : match.end("letter") + 1000]
        is_letter = 0 <= index < max(len(options), _USUAL_LETTERS)
        if not is_letter or _DOUBT.search(before) or _DISMISSED.match(rest):
            continue
        is_quoted = index < len(options) and _plain(rest).startswith(_plain(options[index]))
        if is_quoted or _stands_alone(match["letter"], rest):
            yield index


def _stands_alone(letter: str, rest: str) -> bool:
    if _TERM.match(rest) or _RIVAL.match(rest) or _ALTERNATIVE.match(rest) or re.match(r"[)\]]? ?\?", rest):
        return False
    may_be_word = letter.islower() or letter in "AI"
    return not (may_be_word and re.match(r" \w", rest) and not _LINK.match(rest))


def _by_text(text: str, options: Sequence[str], fits: Callable[[str, str], bool]) -> int | None:
    reply = f" {_plain(text)} "
    found = [index for index, option in enumerate(options) if fits(reply, f" {_plain(option)} ")]
    return found[0] if len(found) == 1 else None


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
