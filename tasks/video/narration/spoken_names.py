"""Takes patients' names and numbers out of a transcript, before a model reads it or a release quotes it."""

import re
from collections.abc import Sequence

from sonoforge.schemas.media import Word

HIDDEN = "[name]"
_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+|(?<=\b\w)['\u2019][^\W_]{2,})*")
_NUMBER = re.compile(r"[^\W\d]{0,3}(?:\d-?){6,}")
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
_NOT_A_NAME = re.compile(r"I|Doppler|Valsalva|Trendelenburg|Caucasian|Asian|African|Hispanic")
_LONGEST_NAME = 3


def without_names(words: Sequence[Word]) -> tuple[Word, ...]:
    """A name that is introduced once is hidden wherever else the lesson says it."""
    found = [_WORD.search(word.text) for word in words]
    cores = [each[0] if each else "" for each in found]
    places = {place for start in range(1, len(words)) for place in _name_at(start, words, cores)}
    names = {cores[place] for place in places if cores[place].istitle()}
    return tuple(
        word.model_copy(update={"text": word.text.replace(core, HIDDEN, 1)})
        if core and (place in places or core in names or _NUMBER.fullmatch(core))
        else word
        for place, (word, core) in enumerate(zip(words, cores, strict=True))
    )


def _name_at(start: int, words: Sequence[Word], cores: Sequence[str]) -> range:
    before = " ".join(word.text for word in words[max(start - 4, 0) : start])
    is_sure = bool(_SURE.search(before))
    if not (is_sure or _LIKELY.search(before)) or _SURE.fullmatch(words[start].text):
        return range(0)
    end = start
    for word, core in zip(
        words[start : start + _LONGEST_NAME], cores[start : start + _LONGEST_NAME], strict=True
    ):
        is_capitalised = core[:1].isupper() and not core.isupper() and not _NOT_A_NAME.fullmatch(core)
        if not (is_capitalised or (is_sure and end == start)) or _LIKELY.fullmatch(core) or core == "Miss":
            break
        end += 1
        if not word.text.endswith(core):
            break
    return range(start, end)
