"""Whether tags alone show that an option cannot be true of a clip.

Unmentioned is not false, so doubt counts against the option. Tags reject nothing: they say which sets are
worth proposing, and how sure a small judge must be.
"""

import re
from dataclasses import dataclass

from sonoforge.schemas.events import Move, Tags
from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.core.tagger import Tagger

_THEN = re.compile(r"\b(?:then|followed by)\b", re.IGNORECASE)
# A clip cannot show what comes after it, so that part of an option rules nothing out.
_OUTLOOK = re.compile(r"(?:[;,]\s*next\b|\bthe next step\b|\b(?:the operator )?should\b).*", re.IGNORECASE)
# One unusual word may be a mere flourish.
_MIN_PARTICULARS = 2
_MAX_SHARED = 1 / 3


@dataclass(frozen=True)
class Claim:
    """What an option says is done, step by step."""

    steps: tuple[Tags, ...]
    organs: frozenset[str]
    particulars: frozenset[str]

    @property
    def is_tagged(self) -> bool:
        return any(step.moves for step in self.steps)


@dataclass(frozen=True)
class Happenings:
    """All that is known to be done in a clip."""

    moves: frozenset[Move]
    """Empty if the vocabulary doesn't know the clip's action, which may then be anything."""
    targets: frozenset[str]
    organs: frozenset[str]
    particulars: frozenset[str]


class Exclusion:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    def claim(self, option: str) -> Claim:
        done = _THEN.split(_OUTLOOK.sub("", option))
        steps = [
            self._tagger.tags(step).model_copy(update={"moves": self._tagger.actions(step)}) for step in done
        ]
        organs = frozenset(self._tagger.tags(option).organs)
        return Claim(tuple(steps), organs, self._tagger.particulars(option))

    def happenings(self, candidate: Candidate) -> Happenings:
        tagger, answer = self._tagger, self._tagger.tags(candidate.answer)
        tags = [*(event.tags for event in candidate.context), answer]
        stated = {move for step in self.claim(candidate.answer).steps for move in step.moves}
        moves = stated.union(*(event.tags.moves for event in candidate.context))
        if len(candidate.context) == 1:
            # The event and the answer tell of the same step, and only one of them may give its direction.
            directed = {move.manoeuvre for move in moves if move.direction}
            moves = {move for move in moves if move.direction or move.manoeuvre not in directed}
        # The narration, or the answer's goal, may name a manoeuvre that the log left out.
        said = [
            *answer.moves,
            *(move for event in candidate.context for move in tagger.tags(event.quote).moves),
        ]
        unlogged = {move for move in said if not any(self._covers(each, move) for each in moves)}
        return Happenings(
            moves=frozenset(moves | unlogged if moves else ()),
            targets=frozenset(target for each in tags for target in each.targets),
            organs=frozenset(organ for each in tags for organ in each.organs),
            particulars=tagger.particulars(f"{candidate.log} . {candidate.answer}"),
        )

    def is_logged(self, claim: Claim, candidate: Candidate) -> bool:
        """Whether the clip's own events hold an action of each step. Only then can it be the key of a set."""
        logged = [
            move
            for event in candidate.context
            for move in (*event.tags.moves, *self._tagger.tags(event.evidence).moves)
        ]
        steps = [self._main(step) for step in claim.steps if step.moves]
        return all(
            any(self._tagger.look_alike(move, other) for move in moves for other in logged) for moves in steps
        )

    def rules_out(self, claim: Claim, clip: Happenings) -> bool:
        """One step that surely does not happen makes the whole option false."""
        return bool(clip.moves) and any(self._is_absent(step, clip) for step in claim.steps)

    def aims_elsewhere(self, claim: Claim, clip: Happenings) -> bool:
        """The option has a target of its own, of which the clip's events say nothing.

        This is weaker than `rules_out`, so the judge is held to a stricter test.
        """
        tagger = self._tagger
        own = claim.particulars - {tagger.whole(organ) for organ in clip.organs}
        targets, shared = (
            {each for step in claim.steps for each in step.targets} & own,
            own & clip.particulars,
        )
        if (
            targets & shared
            or len(shared) > len(own) * _MAX_SHARED
            or not (targets or len(own) >= _MIN_PARTICULARS)
        ):
            return False
        # Done again, a manoeuvre looks the same, whatever it is said to be for.
        done = {move.manoeuvre for move in clip.moves}
        return all(
            self._differs(move, clip, False)
            or (tagger.manoeuvre(move).by_target and move.manoeuvre not in done)
            for step in claim.steps
            for move in step.moves
            if not tagger.manoeuvre(move).vague
        )

    def contradiction(self, answer: str, narration: str) -> str | None:
        """In words, if the vocabulary reads another manoeuvre or direction in the answer than was said."""
        tagger = self._tagger
        narrated, said = tagger.tags(narration).moves, tagger.directions(narration)
        is_definite = not all(tagger.manoeuvre(move).vague for move in narrated)
        for move in tagger.actions(answer) if is_definite else ():
            if not tagger.manoeuvre(move).vague and not any(
                tagger.look_alike(move, each) for each in narrated
            ):
                return f"The answer has {move.manoeuvre}, and the narration {narrated[0].manoeuvre}."
        for move in tagger.tags(answer).moves:
            opposite = tagger.opposite(move.direction)
            same_control = {other.direction for other in narrated if other.manoeuvre == move.manoeuvre}
            ways = same_control - {None} or (said if same_control or not narrated else set())
            if opposite in ways and move.direction not in ways:
                return f'The answer has {move.manoeuvre} "{move.direction}", and the narration "{opposite}".'
        return None

    def _covers(self, logged: Move, said: Move) -> bool:
        return logged.manoeuvre == said.manoeuvre or (
            self._tagger.look_alike(logged, said) and self._tagger.manoeuvre(said).vague
        )

    def _main(self, step: Tags) -> list[Move]:
        """Beside a definite manoeuvre a vague one adds nothing, as in "place the calipers"."""
        return [move for move in step.moves if not self._tagger.manoeuvre(move).vague] or list(step.moves)

    def _is_absent(self, step: Tags, clip: Happenings) -> bool:
        elsewhere = self._is_elsewhere(step, clip)
        return bool(step.moves) and all(self._differs(move, clip, elsewhere) for move in self._main(step))

    def _is_elsewhere(self, step: Tags, clip: Happenings) -> bool:
        """Both name their target, and neither is, or is part of, the other."""
        if not step.targets or not clip.targets or clip.targets.intersection(step.targets):
            return False
        wholes = {self._tagger.whole(organ) for organ in clip.organs.intersection(step.organs)}
        return not wholes & (clip.targets | set(step.targets))

    def _differs(self, move: Move, clip: Happenings, elsewhere: bool) -> bool:
        tagger, manoeuvre = self._tagger, self._tagger.manoeuvre(move)
        if manoeuvre.by_target and elsewhere:
            return True
        definite = [other for other in clip.moves if not tagger.manoeuvre(other).vague]
        if manoeuvre.contradicted_by:
            others = {other.manoeuvre for other in definite}
            is_held = any(other.manoeuvre == move.manoeuvre for other in clip.moves)
            return bool(others) and others <= set(manoeuvre.contradicted_by) and not is_held
        if manoeuvre.vague:
            ways = {other.direction for other in clip.moves}
            return (
                move.direction is not None
                and tagger.opposite(move.direction) in ways - {None}
                and move.direction not in ways
            )
        # A clip whose only step is a vague one may hold any manoeuvre of that family.
        possible = [
            *definite,
            *(other for other in clip.moves if not definite or tagger.manoeuvre(other).open_ended),
        ]
        return all(
            tagger.go_apart(move.direction, other.direction)
            for other in possible
            if tagger.look_alike(move, other)
        )
