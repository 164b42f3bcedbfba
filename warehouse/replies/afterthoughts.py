"""Whether what a reply says after a choice leaves that choice standing."""

import re
from collections.abc import Collection, Iterator

from sonoforge.warehouse.replies.naming import DISMISSED, Names
from sonoforge.warehouse.replies.wording import DENYING, takes_back

# On the choice's own line, or as the very next words.
_QUALIFIES = re.compile(
    r"[^\n]{0,300}\b(?:but|however|(?:al)?though|instead|disagree|kidding)\b"
    r"|\W{0,6}(?:this|that)(?:'s| is| was) ?(?:not|n't|absent)\b",
    re.IGNORECASE,
)
# What follows a choice may explain it. Whatever does more than that takes a reader.
_DOES_MORE = re.compile(
    # It asks, says what it cannot or will do, misses the clip, or counts to an option.
    r"\?|\bI(?:'ll|'m|'d| (?:am|will|need|can'?t|cannot|can not|don'?t|do not))\b"
    r"|\b(?:upload\w*|attached|tentative\w*|no way)\b"
    r"|\b(?:first|second|third|fourth|fifth|last) (?:option|choice|answer|one)\b"
    # It opens a line with a turn.
    r"|^\W*(?:but|however|yet|that said|on the other hand|(?:up)?on (?:closer|further)"
    r"|revis\w+|update|edit)\b"
    # It is in another script, where these rules would miss a change of mind.
    r"|[\u0400-\u1cff\u3040-\ud7ff]",
    re.IGNORECASE | re.MULTILINE,
)
_FAVOURS = re.compile(
    r"\b(?:correct|right(?! [a-z])|best|better|more \w+|also|too|both|equally|as well|choose|pick|prefer\w*"
    r"|go with|possibl[ey]|plausible|could|might|maybe|perhaps|answer|instead|lean\w*|alternatively)\b"
    # Or a sentence that opens with "or", or ends on a letter as "Update: C" does.
    r"|\A\W*or\b|(?<![\w(])(?-i:[A-J])\W{0,3}\Z",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<![\s(][A-J])(?<!^[A-J])[.!?]\s|\n")


def is_undone(rest: str, names: Names, chosen: Collection[int]) -> bool:
    """`rest` is all that follows the choice."""
    own_sentence = _SENTENCE_BREAK.split(rest, maxsplit=1)[0]
    return bool(
        takes_back(rest)
        or _QUALIFIES.match(rest)
        or _DOES_MORE.search(rest)
        or any(rivals(own_sentence, names, chosen))
        or any(map(_FAVOURS.search, rivals(rest, names, chosen)))
        or any(_is_denied(rest, index) for index in chosen)
    )


def rivals(text: str, names: Names, chosen: Collection[int]) -> Iterator[str]:
    """The sentences that speak of another option without denying anything."""
    for sentence in _SENTENCE_BREAK.split(text):
        if not DENYING.search(sentence) and names.mentioned(sentence).difference(chosen):
            yield sentence


def _is_denied(text: str, index: int) -> bool:
    letter = rf"(?<![\w-]){chr(ord('A') + index)}(?![\w-])"
    own = re.finditer(rf"(?P<no>\b(?:not|rather than|instead of) (?:option )?\(?)?{letter}", text)
    return any(each["no"] or DISMISSED.match(text, each.end()) for each in own)
