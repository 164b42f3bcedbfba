"""What a run's requests really carried, in words."""

import json
from collections.abc import Iterable, Sequence

from pydantic import JsonValue

from sonoforge.schemas.evals import Answer, Mode, Run
from sonoforge.schemas.record import grouped


def sent_in_words(run: Run, answers: Iterable[Answer | None] = ()) -> str:
    """Empty for a run that sonoforge did not ask, or that it asked before this was recorded."""
    if run.sent is None:
        return ""
    pairs = [*run.sent.items(), *(pair for answer in answers if answer for pair in answer.sent.items())]
    own = grouped(pairs, lambda pair: pair[0])
    said = [f"{name} {_values([value for _, value in each])}" for name, each in own.items()]
    said += ["the provider's own temperature"] * ("temperature" not in own)
    said += ["the server's own frame rate"] * (run.mode is Mode.VIDEO and "fps" not in own)
    return ", ".join(said)


def _values(values: Sequence[JsonValue]) -> str:
    numbers = sorted(
        {each for each in values if isinstance(each, int | float) and not isinstance(each, bool)}
    )
    if numbers:
        return " to ".join(dict.fromkeys(f"{each:.10g}" for each in (numbers[0], numbers[-1])))
    return " or ".join(dict.fromkeys(each if isinstance(each, str) else json.dumps(each) for each in values))
