"""Which subjects become cases. They come in pairs, so the opening question can't be answered blind."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from sonoforge.schemas.chest import DEVIATIONS, NEEDED_OVERLAYS, ChestTask
from sonoforge.schemas.chest_thresholds import LabelThresholds, Thresholds
from sonoforge.schemas.chest_wording import SLOTS, ChestWording, TaskWording
from sonoforge.schemas.record import Record
from sonoforge.tasks.chest.cases.cutoffs import is_borderline
from sonoforge.tasks.chest.cases.findings import ranges_by_position
from sonoforge.tasks.chest.cases.subjects import BY_VIEW, MeasuredTask, Pair, random_number


class LeftOutCause(StrEnum):
    NO_LABEL = "no_label"
    OUTSIDE_LIMITS = "outside_limits"
    FEW_OVERLAYS = "few_overlays"
    ONE_LABEL = "one_label"
    NO_PARTNER = "no_partner"
    OVER_LIMIT = "over_limit"


class LeftOut(NamedTuple):
    cause: LeftOutCause
    detail: str


class CaseSelection(Record):
    pairs: tuple[Pair, ...]
    left_out: dict[str, LeftOut]
    """By case id: every subject that is in no pair."""


class _Profile(NamedTuple):
    """What decides how much a subject is preferred."""

    drawbacks: tuple[bool, bool, bool]
    """Gravest first: it is not published yet; it is borderline; its label contradicts the recorded view."""
    positions: tuple[tuple[int, ...], ...]
    """Where the right range can stand, for each round."""


_Stratum = tuple[str, str]
_Queues = defaultdict[_Profile, list[tuple[float, str]]]
"""Random numbers and case ids. The last is taken next."""


def choose_cases(
    subjects: Iterable[MeasuredTask],
    wording: ChestWording,
    thresholds: Thresholds,
    *,
    earlier: Mapping[str, str],
    limit: int = 100,
    seed: int = 0,
) -> CaseSelection:
    """`earlier` gives the set id of each case id in the previous release. `limit` is in cases per task."""
    usable: dict[ChestTask, dict[str, MeasuredTask]] = {task: {} for task in ChestTask}
    left_out: dict[str, LeftOut] = {}
    for subject in subjects:
        case_id = subject.case_id
        if case_id in left_out or case_id in usable[subject.task]:
            raise ValueError(f"{subject.source_id} is given twice for {subject.task}")
        if unfit := _unfit(subject, wording.tasks[subject.task]):
            left_out[case_id] = unfit
        else:
            usable[subject.task][case_id] = subject
    pairs: list[Pair] = []
    for task, members in usable.items():
        pool = _Pool(members, wording.tasks[task], thresholds.decisions, earlier, seed)
        chosen = pool.fill(limit // 2)
        pairs += sorted(chosen, key=lambda pair: pair.set_id)
        left_out |= _leftovers(members, chosen, limit)
    return CaseSelection(pairs=tuple(pairs), left_out=dict(sorted(left_out.items())))


def _unfit(subject: MeasuredTask, text: TaskWording) -> LeftOut | None:
    task, found, scale = subject.task, subject.measurement, text.scale
    has_finding = {
        ChestTask.INCLUSION: bool(found.excluded) == found.abnormal,
        ChestTask.INSPIRATION: found.value is not None,
        ChestTask.TRACHEAL_DEVIATION: found.deviation in DEVIATIONS,
        ChestTask.ASCENDING_AORTA: True,
    }.get(task, bool(subject.values))
    if found.abnormal is None or not has_finding:
        return LeftOut(
            LeftOutCause.NO_LABEL, f"It has no label: {found.qc_reason or 'its finding is incomplete'}."
        )
    for value in subject.values:
        if scale and not ranges_by_position(task, scale, value):
            limits = f"{scale.low} to {scale.high}"
            return LeftOut(
                LeftOutCause.OUTSIDE_LIMITS, f"Its value, {value:g}, is outside the ranges' {limits}."
            )
    needed = NEEDED_OVERLAYS[task]
    if absent := [overlay for overlay in needed if overlay not in subject.overlays]:
        return LeftOut(LeftOutCause.FEW_OVERLAYS, f"Its masks allow no picture of {', '.join(absent)}.")
    if (count := len(subject.distractors(text))) < SLOTS - len(needed):
        detail = f"A round takes {SLOTS - len(needed)} distractor pictures, and its masks allow {count}."
        return LeftOut(LeftOutCause.FEW_OVERLAYS, detail)
    return None


def _stratum(subject: MeasuredTask) -> _Stratum:
    return subject.split, subject.stated_view or ""


class _Pool:
    """The subjects of one task, from which pairs are taken one by one."""

    def __init__(
        self,
        members: dict[str, MeasuredTask],
        text: TaskWording,
        decisions: LabelThresholds,
        earlier: Mapping[str, str],
        seed: int,
    ) -> None:
        self.members, self.earlier, self.seed = members, earlier, seed
        self.profiles = {
            key: _profile(each, text, decisions, key in earlier) for key, each in members.items()
        }
        self.sizes = Counter((_stratum(each), each.measurement.abnormal) for each in members.values())
        self.taken: Counter[_Stratum] = Counter()
        self.used: Counter[tuple[int, int]] = Counter()
        """By round and position."""

    def fill(self, count: int) -> list[Pair]:
        whole = self._earlier_pairs()
        pairs = [self._take(*ids) for ids in whole[:count]]
        paired = {key for ids in whole for key in ids}
        waiting: defaultdict[_Stratum, tuple[_Queues, _Queues]]
        waiting = defaultdict(lambda: (defaultdict(list), defaultdict(list)))
        for draw, key in sorted(((random_number(self.seed, key), key) for key in self.members), reverse=True):
            if key not in paired:
                subject = self.members[key]
                side = waiting[_stratum(subject)][bool(subject.measurement.abnormal)]
                side[self.profiles[key]].append((draw, key))
        while len(pairs) < count and (strata := [name for name, sides in waiting.items() if all(sides)]):
            stratum = min(strata, key=lambda name: self._rank(name, waiting[name]))
            pairs.append(self._take(*(self._pop(side) for side in waiting[stratum])))
        return pairs

    def _earlier_pairs(self) -> list[tuple[str, str]]:
        """Those that are still pairs, the normal member first."""
        sets: defaultdict[tuple[str, _Stratum], dict[bool, str]] = defaultdict(dict)
        for key in sorted(self.members.keys() & self.earlier.keys()):
            subject = self.members[key]
            sets[self.earlier[key], _stratum(subject)][bool(subject.measurement.abnormal)] = key
        whole = [(each[False], each[True]) for each in sets.values() if len(each) == 2]
        return sorted(whole, key=lambda ids: random_number(self.seed, *ids))

    def _rank(self, stratum: _Stratum, sides: tuple[_Queues, _Queues]) -> tuple[list[int], float, float]:
        """Fewest drawbacks first. Among equals, strata get pairs in proportion to what they could form."""
        drawbacks = [sum(both) for both in zip(*(self._best(side).drawbacks for side in sides), strict=True)]
        share = (self.taken[stratum] + 0.5) / min(self.sizes[stratum, False], self.sizes[stratum, True])
        return drawbacks, share, random_number(self.seed, *stratum)

    def _best(self, side: _Queues) -> _Profile:
        def crowding(profile: _Profile) -> int:
            return sum(self.used[place] for place in self._emptiest(profile))

        return min(side, key=lambda profile: (profile.drawbacks, crowding(profile), side[profile][-1]))

    def _emptiest(self, profile: _Profile) -> list[tuple[int, int]]:
        rounds = enumerate(profile.positions)
        return [min(((index, each) for each in free), key=self.used.__getitem__) for index, free in rounds]

    def _pop(self, side: _Queues) -> str:
        profile = self._best(side)
        _, key = side[profile].pop()
        if not side[profile]:
            del side[profile]
        return key

    def _take(self, normal: str, abnormal: str) -> Pair:
        self.taken[_stratum(self.members[normal])] += 1
        for key in (normal, abnormal):
            self.used.update(self._emptiest(self.profiles[key]))
        return Pair(normal=self.members[normal], abnormal=self.members[abnormal])


def _profile(
    subject: MeasuredTask, text: TaskWording, decisions: LabelThresholds, published: bool
) -> _Profile:
    other_view = "PA" if subject.measurement.abnormal else "AP"
    contradicts = subject.task is ChestTask.PROJECTION and subject.view == other_view
    positions = [
        tuple(ranges_by_position(subject.task, text.scale, value)) for value in subject.values if text.scale
    ]
    return _Profile((not published, is_borderline(subject, text, decisions), contradicts), tuple(positions))


def _leftovers(members: dict[str, MeasuredTask], pairs: list[Pair], limit: int) -> dict[str, LeftOut]:
    chosen = {each.case_id for pair in pairs for each in (pair.normal, pair.abnormal)}
    rest = {key: each for key, each in members.items() if key not in chosen}
    free = {(_stratum(each), each.measurement.abnormal) for each in rest.values()}
    one_label = len({each.measurement.abnormal for each in members.values()}) == 1

    def why(subject: MeasuredTask) -> LeftOut:
        abnormal = subject.measurement.abnormal
        own, other = ("abnormal", "normal") if abnormal else ("normal", "abnormal")
        if one_label:
            detail = f"Every usable radiograph is {own} for this task, and a pair needs one that is {other}."
            return LeftOut(LeftOutCause.ONE_LABEL, detail)
        if (_stratum(subject), not abnormal) in free:
            return LeftOut(LeftOutCause.OVER_LIMIT, f"The task has its limit of {limit} cases.")
        view = f" and view {subject.view or 'unknown'}" if subject.task in BY_VIEW else ""
        return LeftOut(
            LeftOutCause.NO_PARTNER, f"No {other} radiograph is left in split {subject.split}{view}."
        )

    return {key: why(each) for key, each in rest.items()}
