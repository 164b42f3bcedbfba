"""The judge's yes-or-no questions: a small judge's part in a reading, and the mark for a blind guess.

Word lists only set how sure a small judge must be. Each function may raise NoAnswerError.
"""

from dataclasses import replace

from sonoforge.schemas.calls import Prompt, Role
from sonoforge.tasks.core.candidate import Candidate, tidy_option
from sonoforge.tasks.models.gateway import ModelChoice
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening.exclusion import Exclusion

YES, NO = "yes", "no"
# Of a key that the vocabulary reads as another manoeuvre or direction than the narration's, or that
# has words which were not said.
_DOUBTED_KEY_PROBABILITY = 0.99
# Of an option of which the tags say nothing, and of one that they take for a look-alike of the clip.
_UNTAGGED_FIT_PROBABILITY, _LOOK_ALIKE_FIT_PROBABILITY = 0.25, 0.1


def fits(kit: Toolkit, clip: Candidate, option: str) -> ModelChoice:
    """Doubt counts against the question: towards no for its own answer, and towards yes for any other."""
    settings, exclusion = kit.settings.screening, Exclusion(kit.tagger)
    prompt = kit.prompt("also_true", log=clip.log, option=option, doubt=None)
    if option == tidy_option(clip.answer):
        doubt = exclusion.contradiction(option, clip.log) or _invention(kit, clip)
        threshold = max(settings.key_probability, _DOUBTED_KEY_PROBABILITY if doubt else 0)
        choice = _ask(kit, prompt, threshold, doubt)
        if doubt and choice.label == YES and choice.probability is None:
            # A hosted judge does not say how sure it is, so it must stand by its yes when told of the doubt.
            return _ask(kit, kit.prompt("also_true", log=clip.log, option=option, doubt=doubt), threshold)
        return choice
    claim, happenings = exclusion.claim(option), exclusion.happenings(clip)
    threshold = settings.fit_probability
    if not exclusion.rules_out(claim, happenings):
        looks_alike = claim.is_tagged and happenings.moves and not exclusion.aims_elsewhere(claim, happenings)
        threshold = min(threshold, _LOOK_ALIKE_FIT_PROBABILITY if looks_alike else _UNTAGGED_FIT_PROBABILITY)
    return _ask(kit, prompt, threshold)


def _invention(kit: Toolkit, clip: Candidate) -> str | None:
    """A small writer copies its log, so a telling word that nobody said is one that it made up."""
    if not (kit.is_small(Role.WRITER) and clip.revisions[0].origin == "draft") or clip.reviews.edit:
        return None
    tagger = kit.tagger
    unsaid = set(tagger.particulars(clip.answer) - tagger.particulars(clip.log))
    if not tagger.directions(clip.log):
        unsaid |= tagger.directions(clip.answer)
    return f"The narration has nothing of: {', '.join(sorted(unsaid))}." if unsaid else None


def grade(kit: Toolkit, stem: str, key: str, answer: str) -> ModelChoice:
    """Whether the answer earns full marks."""
    prompt = kit.prompt("grade", stem=stem, key=key, answer=answer)
    return kit.gateway.choose(Role.JUDGE, prompt, (YES, NO))


def _ask(kit: Toolkit, prompt: Prompt, threshold: float, doubt: str | None = None) -> ModelChoice:
    """Where the judge gives a probability, its yes counts from the threshold up."""
    choice = kit.gateway.choose(Role.JUDGE, prompt, (YES, NO))
    if choice.probability is None:
        return choice
    odds = choice.odds(YES)
    if (odds >= threshold) == (choice.label == YES):
        return choice
    why = f"The judge gives yes p={odds:.2f}, and here a yes counts from p={threshold:g}. {doubt or ''}"
    label, probability = (YES, odds) if odds >= threshold else (NO, 1 - odds)
    return replace(choice, label=label, probability=probability, explanation=why.strip())
