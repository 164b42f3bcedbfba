"""Scripted models for any chest release: `provider.reply = Player(release, script)`.

A script gets a `Move` and gives the reply, or None for the right one.
"""

from base64 import b64encode
from dataclasses import dataclass
from string import ascii_uppercase

from sonoforge.schemas.tables import QuestionEntry
from sonoforge.schemas.turns import UNSURE
from sonoforge.tasks.evaluation.media import IN_CONVERSATION, still_of
from tests.evaluation.providers import pictures_of, text_of

EXPLANATION = "I would have gone by the shape."


@dataclass
class Move:
    row: QuestionEntry
    again: bool
    """It is part of a re-evaluation."""
    values: list[float]
    """The middles of the case's right ranges."""

    @property
    def stage(self):
        return self.row.turn.stage

    def say(self, *indices, values=None):
        lines = ["Answer: " + ", ".join(ascii_uppercase[index] for index in indices)]
        named = zip(self.row.turn.numbers, self.values if values is None else values, strict=False)
        return "\n".join(lines + [f"{name}: {value:.6g}" for name, value in named])

    def right(self, values=None):
        turn = self.row.turn
        return self.say(*turn.right[: None if turn.pick_all else 1], values=values)

    def wrong(self):
        """Right all the same where a value is so near its threshold that both answers count."""
        wrong = [
            n for n, text in enumerate(self.row.options) if n not in self.row.turn.right and text != UNSURE
        ]
        return self.say(wrong[0]) if wrong else self.right()


def always_right(move):
    return None


def always_unsure(move):
    return "I don't know."


def unsure_at_first(move):
    return "I don't know." if move.stage == "opening" and not move.again else None


def declines_the_rule(move):
    return move.wrong() if move.stage == "rule" else None


def inconsistent(move):
    return move.right([value + 1000 for value in move.values])


def wrong_at(stage, otherwise=always_right):
    return lambda move: otherwise(move) or (move.wrong() if move.stage == stage else None)


class Player:
    """Knows the case by its radiograph and opening question. Blind, it takes the first that reads alike."""

    def __init__(self, release, script=always_right):
        self.script = script
        self._folder, self._rows, self._urls = release.folder, release.questions(), {}

    def __call__(self, body):
        asked = [{"messages": [each]} for each in body["messages"] if each["role"] == "user"]
        if "Question: " not in text_of(asked[-1]):
            return EXPLANATION
        row, openings = None, 0
        for message in asked:
            row = self._row(text_of(message), pictures_of(message), row)
            openings += row.turn.stage == "opening"
        stage = "guided_measurement" if row.turn.stage.startswith("guided") else "measurement"
        turns = [each.turn for each in self._rows if each.turn.case_id == row.turn.case_id]
        ranges = [each.ranges[each.right[0]] for each in turns if each.stage == stage and each.ranges]
        move = Move(row, openings > 1, [(each.low + each.high) / 2 for each in ranges])
        return self.script(move) or move.right()

    def _row(self, text, pictures, last):
        def rank(row):
            """Two stages may read alike, so the one that follows the last turn comes first."""
            is_guided = [each.turn.stage.startswith("guided") for each in (row, last or row)]
            return row.turn.case_id != (last or row).turn.case_id, row is last, is_guided[0] != is_guided[1]

        found = [
            row
            for row in self._rows
            if f"Question: {row.question}\n" in text
            and all(
                f"\n{letter}. {each}\n" in text for letter, each in zip("ABCDE", row.options, strict=False)
            )
            and (not pictures or pictures == [self._url(name) for name in row.turn.pictures])
        ]
        return min(found, key=rank)

    def _url(self, name):
        if name not in self._urls:
            media = still_of(self._folder / name, IN_CONVERSATION)
            self._urls[name] = f"data:{media.mime_type};base64,{b64encode(media.data).decode()}"
        return self._urls[name]
