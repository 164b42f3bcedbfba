"""Catches anatomy that a model made up, or that Whisper misheard. Either would make a wrong key."""

from collections import Counter
from collections.abc import Sequence

from sonoforge.schemas.media import Word
from sonoforge.schemas.questions import Finding, Reason
from sonoforge.tasks.core.tagger import Tagger

# A lesson is about an organ once it names it this often.
_SUBJECT_MENTIONS = 3


def organ_mentions(words: Sequence[Word], tagger: Tagger) -> Counter[str]:
    return Counter(tagger.organs(" ".join(word.text for word in words)))


def check_anatomy(answer: str, mentions: Counter[str], tagger: Tagger) -> Finding:
    """The judge cannot catch a mishearing, since it reads the same transcript."""
    subject, count = max(mentions.items(), key=lambda item: item[1], default=("", 0))
    for organ in tagger.organs(answer):
        # With no mention of anything, the narration is in a language that the vocabulary does not cover.
        if mentions and not mentions[organ]:
            problem = f'The answer is about the "{organ}", which the narration never names.'
            return Finding.of("anatomy", Reason.UNSUPPORTED_ANSWER, problem)
        if mentions[organ] == 1 and count >= _SUBJECT_MENTIONS:
            problem = (
                f'The "{organ}" is named just once in a lesson on the "{subject}", so it may be misheard.'
            )
            return Finding.of("anatomy", Reason.DOUBTFUL_NARRATION, problem)
    return Finding(check_name="anatomy", passed=True)
