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
_BEFORE_ANY_NAME = re.compile(
    r"\b(mrs\.?|mister|(?-i:Mr\.?)|(her|his|whose|patient['\u2019]s) name( is|['\u2019]s| was))$",
    re.IGNORECASE,
)
# After these, only a word with a capital is one.
_BEFORE_A_NAME = re.compile(
    r"\b(Ms\.?|Mx\.?|(?<=[a-z,] )Miss|(patient|volunteer|model|lady|gentleman|baby)"
    r"( (here|today))?(,| is| called| named| is called| is named)?)$"
)
_NOT_A_NAME = re.compile(
    r"I(['\u2019].*)?|[A-Z]+-.*|Doppler|Valsalva|Trendelenburg|Caucasian|Asian|African|Hispanic"
    r"|a|an|and|at|the|in|on|not|here|there|shown|hidden|displayed"
)
# Medical terms of two words, which stay even if a patient has the same name.
_TERM = re.compile(
    r"[\w'\u2019]+ (?i:pouch|sign|method|rule|triangle|criteria|formula|equation|maneuver|manoeuvre)\b"
    r"|(Baker|Crohn|Graves|Hashimoto|Gerota|Down)\S* (cyst|disease|thyroiditis|fascia|syndrome)"
    r"|(Colou?r|Power|Spectral|Tissue|Pulsed?|Continuous)\S* (Doppler|[Ww]ave)"
)
_LONGEST_NAME = 3


def without_names(words: Sequence[Word]) -> tuple[Word, ...]:
    """The words with names hidden. One that is introduced once is hidden wherever else it is said."""
    bare_words = [found[0] if (found := _WORD.search(word.text)) else "" for word in words]
    terms = {at for at, (one, two) in enumerate(pairwise(words)) if _TERM.match(f"{one.text} {two.text}")}
    said = set(bare_words)
    places = {at for start in range(1, len(words)) for at in _name_at(start, words, bare_words, terms, said)}
    names = {bare_words[place] for place in places if bare_words[place][:1].isupper()}
    places |= {place for place, bare in enumerate(bare_words) if bare in names and place not in terms}
    places |= {place for place, bare in enumerate(bare_words) if _is_record_number(bare)}
    return tuple(
        word.model_copy(update={"text": word.text.replace(bare, HIDDEN, 1)})
        if bare and place in places
        else word
        for place, (word, bare) in enumerate(zip(words, bare_words, strict=True))
    )


def _is_record_number(bare: str) -> bool:
    return bool(_NUMBER.fullmatch(bare)) and not _QUANTITY.fullmatch(bare)


def _name_at(
    start: int, words: Sequence[Word], bare_words: Sequence[str], terms: set[int], said: set[str]
) -> range:
    before = " ".join(word.text for word in words[max(start - 4, 0) : start])
    is_sure = bool(_BEFORE_ANY_NAME.search(before))
    if not (is_sure or _BEFORE_A_NAME.search(before)) or _BEFORE_ANY_NAME.fullmatch(words[start].text):
        return range(0)
    # Captions may begin each line with a capital: "turn the patient And then".
    is_ordinary = bare_words[start].lower() in said and before.endswith("the patient")
    if not is_sure and (start in terms or is_ordinary):
        return range(0)
    end = start
    for at in range(start, min(start + _LONGEST_NAME, len(words))):
        word, bare = words[at], bare_words[at]
        is_capitalised = bare[:1].isupper() and not bare.isupper()
        if _NOT_A_NAME.fullmatch(bare) or _BEFORE_A_NAME.fullmatch(bare) or bare == "Miss":
            break
        if not (is_capitalised or (is_sure and end == start)):
            break
        end += 1
        if not word.text.endswith(bare):
            break
    return range(start, end)
