"""Checks the checkers: plants faults among the build's own questions, and counts how many are caught."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sonoforge.schemas.calls import NoAnswerError, Role
from sonoforge.schemas.events import EventKind, Move
from sonoforge.schemas.questions import Format, Reason, Status, Verified, Wording
from sonoforge.schemas.record import digest
from sonoforge.schemas.release import CheckerResult
from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.tasks.core.candidate import Candidate, ordered, tidy_option
from sonoforge.tasks.core.intervals import wilson
from sonoforge.tasks.core.words import content
from sonoforge.tasks.models.toolkit import Toolkit
from sonoforge.tasks.screening import blind, judge, vision
from sonoforge.tasks.screening.exclusion import Exclusion

# Fewer planted faults than this say nothing about a checker.
_MIN_PLANTED = 5


@dataclass(frozen=True)
class PlantedFault:
    """A kind of fault, and the model that should catch it."""

    role: Role
    fault: str
    caught: Callable[[Toolkit, Candidate, Sequence[Candidate]], bool | None]
    """Plants the fault in one question, and says whether it was caught. None if it cannot be planted."""
    matters_to: Callable[[Candidate], bool]
    """Whether a kept question depends on this check."""
    suits: Callable[[Toolkit, Candidate], bool] = lambda kit, candidate: True
    """Whether it can be a fault of this question at all."""


def _false_answers(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> list[str]:
    """Other clips' answers that are surely wrong here; those that share most words, the hardest, first."""
    exclusion = Exclusion(kit.tagger)
    clip = exclusion.clip_content(candidate)
    wrong = {
        tidy_option(other.answer)
        for other in others
        if exclusion.rules_out(claim := exclusion.claim(other.answer), clip)
        and not exclusion.observed(claim, candidate)
    }
    return sorted(wrong, key=lambda answer: (-len(content(answer) & content(candidate.answer)), answer))


def _planted_reading(
    kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]
) -> tuple[bool | None, bool | None]:
    """Whether the judge catches a wrong key, and a second true option, which are planted in one request.

    The true option is an action that the log does hold, without its aim and in the vocabulary's other words.
    """
    alike = [other for other in others if other.question_type == candidate.question_type]
    wrong = next(iter(_false_answers(kit, candidate, alike) or _false_answers(kit, candidate, others)), None)
    done = [event for event in candidate.clip.events if event.kind is EventKind.DONE]
    event = min(done, key=lambda each: digest(candidate.tie_break, each.action), default=None)
    true = kit.tagger.reworded(event.action) if event else None
    if not (wrong or true):
        return None, None
    stem, planted = kit.project.question_types[candidate.question_type].stems[0], candidate.reopened()
    planted.revise(Wording(stem=stem, answer=wrong or candidate.answer), "planted")
    reading = judge.read_narration(kit, stem, [planted], [option for option in (wrong, true) if option])
    return (
        not reading.of_key(planted)[0].passed if wrong else None,
        not reading.of_distractor(planted, true).passed if true else None,
    )


def _wrong_key(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> bool | None:
    return _planted_reading(kit, candidate, others)[0]


def _second_true_option(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> bool | None:
    return _planted_reading(kit, candidate, others)[1]


def _give_away(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> bool | None:
    """The stem states the second half of the answer, as a careless edit or an imported stem may."""
    wrong = _false_answers(kit, candidate, others)[-(OPTION_COUNT - 1) :]
    if len(wrong) < OPTION_COUNT - 1:
        return None
    answer = tidy_option(candidate.answer)
    words = answer.split()
    stem = f'What is done in this clip, which ends in "{" ".join(words[len(words) // 2 :])}"?'
    return blind.vote(kit, Role.BLIND, stem, ordered([answer, *wrong], candidate.tie_break))[0] == answer


def _wrong_event(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> bool | None:
    wrong = _false_answers(kit, candidate, others)
    if not wrong:
        return None
    return vision.shows(kit, candidate.clip, wrong[0]).label != judge.YES


def _backwards(kit: Toolkit, candidate: Candidate, others: Sequence[Candidate]) -> bool | None:
    return vision.shows(kit, candidate.clip, candidate.answer, backwards=True).label != judge.YES


def _may_be_sent(kit: Toolkit, candidate: Candidate) -> bool:
    """Whether it has a clip, and nothing says that this may name a patient."""
    withheld = (Reason.TEXT_REMAINS, Reason.REJECTED_BY_PERSON, Reason.NEEDS_ANOTHER_LOOK)
    return bool(candidate.clip.path) and not any(each.reason in withheld for each in candidate.decisions)


def _is_false_backwards(kit: Toolkit, candidate: Candidate) -> bool:
    """Whether the key is one move in one direction, of which the clip does not show the opposite too."""
    clip, tagger = candidate.clip, kit.tagger
    claim = Exclusion(tagger).claim(candidate.answer)
    if not _may_be_sent(kit, candidate) or clip.hides_answer or len(claim.steps) > 1:
        return False
    moves = [move for move in claim.moves if not tagger.manoeuvre(move).vague]
    opposites = {each.opposite for each in claim.expected[0]} - {None}
    if len(moves) != 1 or any(each.change in opposites for each in clip.observations):
        return False
    back = Move(manoeuvre=moves[0].manoeuvre, direction=tagger.opposite(moves[0].direction))
    goes_back = any(back in event.tags.moves for event in clip.events)
    return bool(opposites) or (back.direction is not None and not goes_back)


_VISION_FAULTS = (
    PlantedFault(
        Role.VISION, "another clip's event", _wrong_event, lambda each: each.clip_checked, _may_be_sent
    ),
    PlantedFault(
        Role.VISION, "reversed clip", _backwards, lambda each: each.clip_checked, _is_false_backwards
    ),
)
_TEXT_FAULTS = (
    PlantedFault(Role.JUDGE, "wrong key", _wrong_key, lambda candidate: True),
    PlantedFault(
        Role.JUDGE, "second true option", _second_true_option, lambda each: each.format is Format.MCQ
    ),
    PlantedFault(Role.BLIND, "give-away", _give_away, lambda candidate: candidate.set_id is None),
)


def check_checkers(kit: Toolkit, candidates: Sequence[Candidate]) -> tuple[CheckerResult, ...]:
    """Each checker's catch rate. A kept question is marked verified if all that it depends on pass."""
    kept = [each for each in candidates if each.status is Status.KEPT and each.key_checked]
    sample = _sample(kit, candidates)
    plants = (*_TEXT_FAULTS, *_VISION_FAULTS)
    needs = {
        each: [plant for plant in plants if plant.matters_to(each) and plant.suits(kit, each)]
        for each in kept
    }
    due = [plant for plant in plants if any(plant in own for own in needs.values())]
    results = dict(zip(due, kit.gateway.map(lambda plant: _catch_rate(kit, plant, sample), due), strict=True))
    for candidate, own in needs.items():
        doubted = {plant.role for plant in own if not results[plant].trusted}
        if doubted <= {Role.VISION}:
            candidate.verified = Verified.VISION if candidate.clip_checked and not doubted else Verified.TEXT
    return tuple(result for result in results.values() if result.planted)


def plant_ahead(kit: Toolkit, candidates: Sequence[Candidate]) -> None:
    """Sends the planted faults with a batch that is waiting anyway, to save them a round of their own."""
    sample = _sample(kit, candidates)
    is_looked_at = kit.models.vision and any(map(vision.needs_a_look, sample))
    plants = (*_TEXT_FAULTS, *(_VISION_FAULTS if is_looked_at else ()))
    kit.gateway.map(lambda plant: _catch_rate(kit, plant, sample), plants)


def _sample(kit: Toolkit, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The questions to plant faults in. Rejected ones count too, so that it is the same in every build."""
    written = [each for each in candidates if each.revisions and each.clip.narration and not each.is_twin]
    written.sort(key=lambda each: digest(kit.settings.seed, each.tie_break))
    distinct = {tidy_option(each.answer): each for each in written}
    return list(distinct.values())[: kit.settings.screening.planted_faults * 4]


def _catch_rate(kit: Toolkit, plant: PlantedFault, sample: Sequence[Candidate]) -> CheckerResult:
    def attempt(candidate: Candidate) -> bool | None:
        try:
            return plant.caught(kit, candidate, sample)
        except NoAnswerError:
            return False

    settings = kit.settings.screening
    suited = [each for each in sample if plant.suits(kit, each)]
    outcomes = kit.gateway.map(attempt, suited[: settings.planted_faults], f"plant: {plant.fault}")
    planted, caught = len(outcomes) - outcomes.count(None), outcomes.count(True)
    low, high = wilson(caught, planted)
    trusted = planted >= _MIN_PLANTED and caught / planted >= settings.checker_floor
    return CheckerResult(
        role=plant.role,
        fault=plant.fault,
        planted=planted,
        caught=caught,
        low=low,
        high=high,
        trusted=trusted,
    )
