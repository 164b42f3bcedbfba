"""How often the gate fails clean questions, and how often it catches a planted shortcut.

./run bench gate_power [--runs N] [--only clean|leaks|sets|pictures|scale] [--questions N]
"""

import argparse
import random
import resource
import string
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from sonoforge.schemas.gate import Appearance, GateItem, GateReport, GateSettings, Verdict
from sonoforge.schemas.media import Rect
from sonoforge.tasks.screening.gate.probes import PROBES
from sonoforge.tasks.screening.gate.verdict import run_gate

_letters = random.Random(0)
WORDS = ["".join(_letters.choices(string.ascii_lowercase, k=_letters.randint(2, 11))) for _ in range(2000)]
ZIPF = list(accumulate(1 / rank for rank in range(10, 10 + len(WORDS))))
TYPES = ("action_goal", "artifact_resolution", "procedure_planning")
PER_VIDEO = 7
LABELS = ("Fan the probe", "Freeze the image", "Raise the gain", "Reduce the depth")
PICTURE_CUES = [probe.name for probe in PROBES if probe.cue]


@dataclass
class Draft:
    """A question that has no answer yet."""

    stem: str
    options: list[str]
    duration_s: float


def phrase(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=ZIPF, k=rng.randint(4, 12)))


def draft(rng: random.Random, size: int) -> Draft:
    options = [phrase(rng) + rng.choice(("", ".")) for _ in range(size)]
    return Draft(phrase(rng) + "?", options, rng.lognormvariate(2, 0.6))


# A cue edits a draft if it needs to, and returns the option that it points at.
Cue = Callable[[Draft, random.Random], int]


def shortest(question: Draft, rng: random.Random) -> int:
    return question.options.index(min(question.options, key=len))


def longest(question: Draft, rng: random.Random) -> int:
    return question.options.index(max(question.options, key=len))


def no_full_stop(question: Draft, rng: random.Random) -> int:
    odd = rng.randrange(len(question.options))
    question.options = [text.rstrip(".") + "." * (slot != odd) for slot, text in enumerate(question.options)]
    return odd


def echoed(question: Draft, rng: random.Random) -> int:
    slot = rng.randrange(len(question.options))
    question.stem = " ".join([*question.options[slot].split()[:4], question.stem])
    return slot


def altered(question: Draft, rng: random.Random) -> int:
    original = rng.sample(WORDS, 2 * len(question.options))
    chosen = rng.randrange(len(question.options))
    for slot in range(len(question.options)):
        changed = [] if slot == chosen else rng.sample(WORDS, 2)
        kept = original[: 2 * slot] + original[2 * slot + len(changed) :]
        question.options[slot] = " ".join(kept + changed)
    return chosen


def second(question: Draft, rng: random.Random) -> int:
    return 1


def common_label(question: Draft, rng: random.Random) -> int:
    question.options = rng.sample(WORDS[: len(question.options)], len(question.options))
    return question.options.index(WORDS[0])


def by_duration(question: Draft, rng: random.Random) -> int:
    return int(question.duration_s > 7.4)


def marked(words: Sequence[str], question: Draft, rng: random.Random) -> int:
    slot = rng.randrange(len(question.options))
    question.options[slot] = f"{rng.choice(words)} {question.options[slot].split(' ', 1)[1]}"
    return slot


CUES: dict[str, Cue] = {
    "shortest_option": shortest,
    "longest_option": longest,
    "punctuation": no_full_stop,
    "stem_overlap": echoed,
    "central_option": altered,
    "position": second,
    "label_prior": common_label,
    "telltale_word": partial(marked, ["optimise"]),
    "clip_length": by_duration,
    "blind_learner": partial(marked, ["optimise", "sweep", "confirm", "survey", "centre"]),
}


def singles(
    count: int, seed: int, cue: Cue | None = None, accuracy: float = 0.4, sizes: Sequence[int] = (4,)
) -> list[GateItem]:
    """Independent questions, on which following the cue scores `accuracy` on average."""
    rng = random.Random(seed)
    items = []
    for number in range(count):
        size = rng.choice(sizes)
        question, answer = draft(rng, size), rng.randrange(size)
        if cue:
            cued = cue(question, rng)
            answer = cued if rng.random() < (accuracy - 1 / size) / (1 - 1 / size) else answer
        items.append(
            GateItem(
                question_id=f"q{number}",
                question=question.stem,
                options=tuple(question.options),
                answer_index=answer,
                question_type=rng.choice(TYPES),
                group=f"video{number // PER_VIDEO}",
                duration_s=question.duration_s,
            )
        )
    return items


def sets(count: int, seed: int, sizes: Sequence[int] = (4,)) -> list[GateItem]:
    """`count` balanced sets, two to a video, whose clip lengths tell nothing."""
    rng = random.Random(seed)
    items = []
    for number in range(count):
        question, kind = draft(rng, rng.choice(sizes)), rng.choice(TYPES)
        items += [
            GateItem(
                question_id=f"s{number}-{answer}",
                question=question.stem,
                options=tuple(question.options),
                answer_index=answer,
                question_type=kind,
                group=f"video{number // 2}",
                set_id=f"s{number}",
                duration_s=rng.lognormvariate(2, 0.6),
            )
            for answer in range(len(question.options))
        ]
    return items


def timed_by_answer(items: Sequence[GateItem]) -> list[GateItem]:
    """The same questions, with a leak that balance does not close: longer answers have longer clips."""
    return [
        item.model_copy(update={"duration_s": len(item.options[item.answer_index]) / 5}) for item in items
    ]


def pictured(items: Sequence[GateItem], seed: int, leak: str = "", share: float = 1) -> list[GateItem]:
    """The same questions with clips, of which each cue has one of four levels at random.

    On a `share` of them, the level of the cue named by `leak` goes with the answer's rank in the alphabet.
    """
    rng = random.Random(seed)

    def with_clip(item: GateItem) -> GateItem:
        level = {name: rng.randrange(4) + rng.gauss(0, 0.1) for name in PICTURE_CUES}
        if rng.random() < share:
            level[leak] = sorted(item.options).index(item.options[item.answer_index]) + rng.gauss(0, 0.1)

        def frame(name: str) -> list[int]:
            return [round(rng.gauss(60 + 20 * level[name] * (place < 32), 10)) for place in range(64)]

        appearance = Appearance(
            width=round(480 + 40 * level["picture_size"]),
            height=rng.randrange(340, 380),
            file_bytes=round(1e5 * 2 ** level["file_size"]),
            brightness=50 + 10 * level["brightness"],
            first_frame=frame("first_frame"),
            middle_frame=frame("middle_frame"),
        )
        masks = (Rect(x=0, y=0, w=0.2 + 0.05 * level["masks"], h=0.1),)
        return item.model_copy(
            update={"duration_s": 3 * 2 ** level["clip_length"], "masks": masks, "appearance": appearance}
        )

    return list(map(with_clip, items))


def labelled(items: Sequence[GateItem], seed: int) -> list[GateItem]:
    """The same sets of four, all with the same four options, in an order of each set's own."""
    return [
        item.model_copy(update={"options": tuple(random.Random(f"{seed}{item.set_id}").sample(LABELS, 4))})
        for item in items
    ]


def reports(sample: Callable[[int], list[GateItem]], runs: int) -> Iterator[GateReport]:
    return (run_gate(sample(seed), GateSettings()) for seed in range(runs))


def print_verdicts(label: str, sample: Callable[[int], list[GateItem]], runs: int) -> None:
    counts = Counter(report.verdict for report in reports(sample, runs))
    rates = "  ".join(f"{verdict} {counts[verdict] / runs:6.1%}" for verdict in Verdict)
    print(f"{label:<34} {runs:>4} runs  {rates}", flush=True)


def clean_rates(runs: int, questions: int | None) -> None:
    for count in [questions] if questions else [40, 250, 1000, 5000]:
        print_verdicts(f"clean, {count} questions", partial(singles, count), runs)
    if not questions:
        print_verdicts(
            "clean, 250 of 2 to 10 options", lambda seed: singles(250, seed, sizes=range(2, 11)), runs
        )


def leak_rates(runs: int, questions: int | None) -> None:
    count = questions or 250
    for name, cue in CUES.items():
        found = list(reports(partial(singles, count, cue=cue), runs))
        failed = sum(report.verdict is Verdict.FAIL for report in found) / runs
        fired = sum(report.probes[name].above_chance for report in found) / runs
        label = f"40% {name} in {count}"
        print(f"{label:<34} {runs:>4} runs  fail {failed:6.1%}  by that probe {fired:6.1%}", flush=True)


def set_rates(runs: int, questions: int | None) -> None:
    count = questions or 120
    print_verdicts(f"clean, {count // 4} sets of 4", lambda seed: sets(count // 4, seed), runs)
    print_verdicts(f"clean, {count // 2} sets of 2", lambda seed: sets(count // 2, seed, sizes=(2,)), runs)
    mixed = partial(sets, count // 3, sizes=(2, 3, 4))
    print_verdicts(f"clean, {count // 3} sets of 2 to 4", mixed, runs)
    print_verdicts("the same, timed by answer length", lambda seed: timed_by_answer(mixed(seed)), runs)


def picture_rates(runs: int, questions: int | None) -> None:
    def sample(count: int, leak: str, share: float, seed: int) -> list[GateItem]:
        return pictured(labelled(sets(count, seed), seed), seed, leak, share)

    count = (questions or 240) // 4
    print_verdicts(f"clean, {count} sets of 4", partial(sample, count, "", 0), runs)
    print_verdicts(f"clean, {4 * count} singles", lambda seed: pictured(singles(4 * count, seed), seed), runs)
    for leak in ("clip_length", "masks", "picture_size", "brightness", "first_frame"):
        print_verdicts(f"100% {leak} in 6 sets", partial(sample, 6, leak, 1), runs)
        print_verdicts(f"50% {leak} in {count} sets", partial(sample, count, leak, 1 / 3), runs)


def scale(runs: int, questions: int | None) -> None:
    items = singles(questions or 100_000, seed=0)
    started = time.process_time()
    verdict = run_gate(items, GateSettings()).verdict
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{len(items)} questions: {verdict}, {time.process_time() - started:.1f} s of CPU, {peak_mb:.0f} MB"
    )


if __name__ == "__main__":
    parts = {
        "clean": clean_rates,
        "leaks": leak_rates,
        "sets": set_rates,
        "pictures": picture_rates,
        "scale": scale,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="samples per row")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--questions", type=int, help="sample size, instead of the usual ones")
    arguments = parser.parse_args()
    for part in [arguments.only] if arguments.only else parts:
        parts[part](arguments.runs, arguments.questions)
