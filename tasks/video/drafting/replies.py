"""What the writer replies in the draft stage."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from sonoforge.schemas.settings import OPTION_COUNT
from sonoforge.tasks.models.calls.replies import Line, Reply


class WrittenClip(Reply):
    first_step: int
    last_step: int
    answer: Line


class WrittenSet(Reply):
    type: str
    clips: Sequence[WrittenClip]


class WrittenSingle(WrittenClip):
    type: str
    wrong: list[Line] = Field(min_length=OPTION_COUNT - 1, max_length=OPTION_COUNT - 1)


class Questions(Reply):
    sets: Sequence[WrittenSet]
    singles: Sequence[WrittenSingle]


class BareAnswer(Reply):
    """All that a small model is asked for."""

    answer: Line


@cache
def questions_about(steps: int, types: tuple[str, ...]) -> type[Questions]:
    """With the steps' range and the project's types in the schema."""
    number: Any = (Annotated[int, Field(ge=1, le=steps)], ...)
    name: Any = (Literal.__getitem__(types), ...)
    clip: Any = create_model("Clip", __base__=WrittenClip, first_step=number, last_step=number)
    group: Any = create_model("Set", __base__=WrittenSet, type=name, clips=(list[clip], ...))
    single: Any = create_model(
        "Single", __base__=WrittenSingle, first_step=number, last_step=number, type=name
    )
    return create_model("Questions", __base__=Questions, sets=(list[group], ...), singles=(list[single], ...))
