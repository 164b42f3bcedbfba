"""Takes patients' names and numbers out of a transcript, before a model reads it or a release quotes it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sonoforge.schemas.media import Word

HIDDEN = "[name]"
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+|(?<=\b\w)['\u2019][^\W_]{2,})*")
_NUMBER = re.compile(r"[^\W\d]{0,3}(?:\d-?){6,}")
# Ranges such as 110-160, and round numbers.
_QUANTITY = re.compile(r"\d{3}-\d{3}|\d{1,3}0-\d{1,3}0|\d{1,3}0{4,}")
# A name follows these even in captions without capitals. "MR" alone is mitral regurgitation.
_SURE = re.compile(
    r"\b(mrs\.?|mister|(?-i:Mr\.?)|(her|his|whose|patient['\u2019]s) name( is|['\u2019]s| was))$",
    re.IGNORECASE,
)
# After these, only a word with a capital is one.
_LIKELY = re.compile(
    r"\b(Ms\.?|Mx\.?|(?<=[a-z,] )Miss|(patient|volunteer|model|lady|gentleman|baby)"
    r"( (here|today))?(,| is| called| named| is called| is named)?)$"
)
_NOT_A_NAME = re.compile(
    r"I(['\u2019].*)?|[A-Z]+-.*|Doppler|Valsalva|Trendelenburg|Caucasian|Asian|African|Hispanic"
    r"|a|an|and|at|the|in|on|not|here|there|shown|hidden|displayed"
)
# Two words of the trade, which stay even if a patient has the same name.
_TERM = re.compile(
    r"[\w'\u2019]+ (?i:pouch|sign|method|rule|triangle|criteria|formula|equation|maneuver|manoeuvre)\b"
    r"|(Baker|Crohn|Graves|Hashimoto|Gerota|Down)\S* (cyst|disease|thyroiditis|fascia|syndrome)"
    r"|(Colou?r|Power|Spectral|Tissue|Pulsed?|Continuous)\S* (Doppler|[Ww]ave)"
)
_LONGEST_NAME = 3


def without_names(words: Sequence[Word]) -> tuple[Word, ...]:
    """A name that is introduced once is hidden wherever else the lesson says it."""
    found = [_WORD.search(word.text) for word in words]
    cores = [each[0] if each else "" for each in found]
    terms = {at for at, (one, two) in enumerate(pairwise(words)) if _TERM.match(f"{one.text} {two.text}")}
    said = set(cores)
    places = {place for start in range(1, len(words)) for place in _name_at(start, words, cores, terms, said)}
    names = {cores[place] for place in places if cores[place][:1].isupper()}
    places |= {place for place, core in enumerate(cores) if core in names and place not in terms}
    places |= {place for place, core in enumerate(cores) if _is_record_number(core)}
    return tuple(
        word.model_copy(update={"text": word.text.replace(core, HIDDEN, 1)})
        if core and place in places
        else word
        for place, (word, core) in enumerate(zip(words, cores, strict=True))
    )


def _is_record_number(core: str) -> bool:
    return bool(_NUMBER.fullmatch(core)) and not _QUANTITY.fullmatch(core)


def _name_at(
    start: int, words: Sequence[Word], cores: Sequence[str], terms: set[int], said: set[str]
) -> range:
    before = " ".join(word.text for word in words[max(start - 4, 0) : start])
    is_sure = bool(_SURE.search(before))
    if not (is_sure or _LIKELY.search(before)) or _SURE.fullmatch(words[start].text):
        return range(0)
    # Captions may begin each line with a capital: "turn the patient And then".
    is_ordinary = cores[start].lower() in said and before.endswith("the patient")
    if not is_sure and (start in terms or is_ordinary):
        return range(0)
    end = start
    for word, core in zip(
        words[start : start + _LONGEST_NAME], cores[start : start + _LONGEST_NAME], strict=True
    ):
        is_capitalised = core[:1].isupper() and not core.isupper()
        if _NOT_A_NAME.fullmatch(core) or _LIKELY.fullmatch(core) or core == "Miss":
            break
        if not (is_capitalised or (is_sure and end == start)):
            break
        end += 1
        if not word.text.endswith(core):
            break
    return range(start, end)
