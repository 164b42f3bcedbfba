"""What the events model replies: the steps of a lesson, each citing the words that it rests on."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema, create_model

from sonoforge.tasks.models.calls.replies import Line, Reply

NONE = "none"
"""A tag for which the project's list has no name."""


class TaggedMove(Reply):
    manoeuvre: str
    direction: str


class Step(Reply):
    first_line: int
    first_words: str
    last_line: int
    last_words: str
    action: Line
    aim: str
    kind: Literal["done", "announced", "advised", "pointing"]
    seen: Literal["scan", "hand"]
    moves: list[TaggedMove]
    organ: str
    target: str
    type: str


class Episode(Reply):
    steps: Sequence[Step]


class Lesson(Reply):
    episodes: Sequence[Episode]


class BareStep(Reply):
    """All that a small model is asked for."""

    lines: list[int]
    action: Line
    aim: str
    # Asked outright where a step can be seen, small models say "in the hand" of every one.
    kind: Literal["done", "posture", "advised", "pointing"]


class BareSteps(Reply):
    steps: Sequence[BareStep]


@cache
def lesson_citing(
    lines: int,
    manoeuvres: tuple[str, ...],
    directions: tuple[str, ...],
    organs: tuple[str, ...],
    types: tuple[str, ...],
) -> type[Lesson]:
    """The reply's schema, with the range of lines, so that a model cannot cite one that isn't there."""
    number = (_line_number(lines), ...)
    move: Any = create_model(
        "Move", __base__=TaggedMove, manoeuvre=(_tag(manoeuvres), ...), direction=(_tag(directions), ...)
    )
    step: Any = create_model(
        "Step",
        __base__=Step,
        first_line=number,
        last_line=number,
        moves=(list[move], ...),
        organ=(_tag(organs), ...),
        type=(_tag(types), ...),
    )
    episode: Any = create_model("Episode", __base__=Episode, steps=(list[step], ...))
    return create_model("Lesson", __base__=Lesson, episodes=(list[episode], ...))


@cache
def bare_steps_citing(lines: int) -> type[BareSteps]:
    number = _line_number(lines)
    cited = (list[number], Field(min_length=1, max_length=lines))  # type: ignore[valid-type]
    step: Any = create_model("Step", __base__=BareStep, lines=cited)
    return create_model("Steps", __base__=BareSteps, steps=(list[step], Field(max_length=2 * lines)))


def _line_number(lines: int) -> Any:
    return Annotated[int, Field(ge=1, le=lines)]


def _tag(names: Iterable[str]) -> Any:
    """A type that offers the names but takes any text, so that one stray tag costs no second request."""
    return Annotated[str, WithJsonSchema({"type": "string", "enum": [*names, NONE]})]
