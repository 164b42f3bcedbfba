"""A group's verdict in words."""

from collections.abc import Iterator

from sonoforge.schemas.gate import GroupReport, Verdict
from sonoforge.tasks.screening.gate.probes.clip_length import clip_length


def explain(group: GroupReport, videos_whole: bool) -> Iterator[str]:
    if faults := group.malformed_sets:
        others = f" In all, {len(faults)} sets are malformed." if len(faults) > 1 else ""
        yield f"Set {faults[0].set_id} is malformed: {faults[0].fault}.{others}"
    for name, probe in group.overall.probes.items():
        figures = f"{probe.accuracy:.1%} against {probe.chance:.1%}"
        types = [kind for kind, table in group.by_type.items() if table.probes.get(name, probe).above_chance]
        if probe.above_chance:
            yield f"{name} is above chance: {figures}."
        elif types:
            yield f"{name} is above chance on {', '.join(types)}."
        elif probe.below_chance:
            yield f"{name} is below chance ({figures}), so avoiding its pick helps."
    leaky = {name for name, probe in group.overall.probes.items() if probe.above_chance}
    if clip_length.__name__ in leaky and len(leaky) > 1:
        yield "clip_length also sees the options, so it may only echo the leak in the text."
    unbounded = [probe for probe in group.overall.probes.values() if not probe.within_margin]
    if unbounded and group.verdict is not Verdict.FAIL:
        worst = max(unbounded, key=lambda probe: probe.high)
        yield (
            f"Too few questions to rule out that {worst.name} scores up to {worst.high:.1%}, "
            f"where chance is {worst.chance:.1%}."
        )
    if not videos_whole:
        yield "Most questions share a video, or videos tied together by sets, so the folds split videos."
