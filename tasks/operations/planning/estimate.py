"""Makes a plan from a dry run.

A request for which the dry run found no stored reply is known. The calls that depend on its reply are
estimated: what all the video should take at the rates seen before, less the stored replies that were found.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import mean

from sonoforge.schemas.calls import Role
from sonoforge.schemas.cost import Usage, in_dollars, total
from sonoforge.schemas.operations import Plan, PlannedStage, Rates
from sonoforge.schemas.settings import BATCH_PREFIX, Settings
from sonoforge.schemas.sources import SourceError
from sonoforge.schemas.work import SourceStatus, SourceWork, Stage
from sonoforge.tasks.core.addresses import is_url
from sonoforge.tasks.core.source_list import shown
from sonoforge.tasks.models.sight import vision_note
from sonoforge.tasks.operations.planning.dry_run import DryRun
from sonoforge.tasks.release.publishing.costs import (
    DEFAULT_RATES,
    VET,
    guessed_thinking,
    is_counted,
    price_of,
    read_rates,
    tokens_per_reply,
    with_vision,
)
from sonoforge.tasks.video.kind import VideoKind
from sonoforge.tasks.video.sources.local import local_video
from sonoforge.warehouse.project import Project

_UNSEEN_MINUTES = 10
_ALL_STORED = "A build would apply the stored results and replies anew, and call no model."
_PER_SOURCE = VideoKind.per_source
# Steps that make calls under a name of their own, and the stage that each belongs to.
_PART_OF = {"gate": Stage.PUBLISH}


def estimate(dry_run: DryRun, changes: tuple[str, ...]) -> Plan:
    kit, works, until = dry_run.build.kit, list(dry_run.build.works.values()), dry_run.build.until
    own_rates = read_rates(kit.project.store)
    rates = own_rates or DEFAULT_RATES
    minutes, unseen = _minutes(kit.project, works)
    unasked, stored, usual = (
        _by_stage_and_role(usage)
        for usage in (dry_run.unasked.values(), kit.gateway.meter.usage(), with_vision(rates))
    )
    has_gaps = bool(dry_run.waiting or unasked)
    # Behind a gap, questions may fall into other sets, and so into other requests.
    first_across = None if dry_run.waiting else min((stage for stage, _ in unasked), key=_place, default=None)

    parts: defaultdict[str, list[PlannedStage]] = defaultdict(list)
    roles: set[Role] = set()
    for key in usual | unasked:
        stage, role = key
        if not until.reaches(_stage_of(stage)) or getattr(kit.models, role, None) is None:
            continue
        met = unasked[key].calls if key in unasked else 0
        calls = met
        if key in usual and (stage in dry_run.unreached if stage in _PER_SOURCE else has_gaps):
            expected = max(usual[key].calls * minutes / rates.minutes, _least(kit.settings, stage, works))
            calls = max(met, round(expected - (stored[key].calls if key in stored else 0)))
        if calls:
            roles.add(role)
            parts[stage].append(
                PlannedStage(
                    stage=stage,
                    known_calls=round(met) if stage in _PER_SOURCE or stage == first_across else 0,
                    estimated_calls=round(calls),
                    estimated_dollars=_dollars(
                        kit.settings, rates, role, calls, unasked.get(key), usual.get(key)
                    ),
                )
            )

    waiting = {stage.value: tuple(uris) for stage, uris in dry_run.waiting.items()}
    names = sorted({**parts, **waiting}, key=_place)
    stages = tuple(_joined(name, parts[name], waiting.get(name, ())) for name in names)
    whole = _joined("", stages)
    notes = [] if stages else [_ALL_STORED]
    notes += _basis(whole, own_rates, minutes, unseen)
    notes += _thinking(kit.settings, rates, roles)
    notes += _limits(whole, kit.settings, roles)
    if stages and until.reaches(Stage.MATCH) and kit.models.vision:
        notes.append(vision_note(kit.settings, kit.models))
    notes += _failures(works)
    return Plan(
        up_to_date=False,
        changes=changes,
        stages=stages,
        notes=tuple(notes),
        **whole.model_dump(exclude={"stage", "sources"}),
    )


def _least(settings: Settings, stage: str, works: Sequence[SourceWork]) -> int:
    """A stage's fewest calls: a lesson is logged, drafted from and looked at. A large model mends it."""
    calls = {Stage.EVENTS.value: 1 if settings.models.events.is_small else 2, Stage.DRAFT.value: 1}
    calls[VET] = 1
    return calls.get(stage, 0) * sum(work.fault is None or work.fault.passing for work in works)


def _place(name: str) -> tuple[int, bool]:
    return list(Stage).index(_stage_of(name)), name in list(Stage)


def _stage_of(name: str) -> Stage:
    return Stage(name) if name in list(Stage) else _PART_OF.get(name, Stage.MATCH)


def _minutes(project: Project, works: Sequence[SourceWork]) -> tuple[float, int]:
    """The minutes of video that may give questions, and the number of sources whose length is a guess."""
    usable = [_probed(project, work) for work in works if work.fault is None or work.fault.passing]
    seen = [work.span.duration_s / 60 for work in usable if work.video]
    unseen = [work.row for work in usable if not work.video]
    usual = mean(seen) if seen else _UNSEEN_MINUTES
    guessed = [(row.end - (row.start or 0)) / 60 if row.end else usual for row in unseen]
    return sum(seen + guessed), sum(not row.end for row in unseen)


def _probed(project: Project, work: SourceWork) -> SourceWork:
    """The work with its local file's length, which is known before the fetch stage has run."""
    if work.video is None and not is_url(work.row.uri):
        with suppress(SourceError):
            return work.model_copy(update={"video": local_video(project, work.row.uri)})
    return work


def _by_stage_and_role(usage: Iterable[Usage]) -> dict[tuple[str, Role], Usage]:
    sums: dict[tuple[str, Role], Usage] = {}
    for each in usage:
        if earlier := sums.get((each.stage, each.role)):
            amounts = ("calls", "prompt_tokens", "completion_tokens")
            each = each.model_copy(
                update={name: getattr(each, name) + getattr(earlier, name) for name in amounts}
            )
        sums[each.stage, each.role] = each
    return sums


def _dollars(
    settings: Settings, rates: Rates, role: Role, calls: float, met: Usage | None, usual: Usage | None
) -> float | None:
    price, sample = price_of(settings.models.of(role)), met or usual
    if price is None or sample is None:
        return None
    written = tokens_per_reply(rates, role, settings.models.of(role), usual)
    return price.of(calls * sample.prompt_tokens / sample.calls, calls * written)


def _joined(name: str, parts: Sequence[PlannedStage], sources: tuple[str, ...] = ()) -> PlannedStage:
    return PlannedStage(
        stage=name,
        sources=sources,
        known_calls=sum(part.known_calls for part in parts),
        estimated_calls=sum(part.estimated_calls for part in parts),
        estimated_dollars=total(part.estimated_dollars for part in parts),
    )


def _basis(whole: PlannedStage, rates: Rates | None, minutes: float, unseen: int) -> Iterator[str]:
    if whole.estimated_calls == whole.known_calls:
        return
    if rates:
        yield (
            f"Calls that depend on results still to come are estimated from what {rates.minutes:.1f} minutes "
            "of this project's video took. Where such calls turn out to be stored, the estimate is too high."
        )
    else:
        yield (
            f"The estimate for {minutes:.1f} minutes of video is scaled from one minute of simulated "
            "lessons, and may be off several times over. After `build --pilot CATEGORY` it comes from your "
            "own videos and models."
        )
    if unseen:
        yield f"The length of {unseen} of the sources is a guess, since they are not downloaded yet."


def _thinking(settings: Settings, rates: Rates, roles: Iterable[Role]) -> Iterator[str]:
    models = [
        settings.models.of(role) for role in roles if not is_counted(rates, role, settings.models.of(role))
    ]
    for name, tokens in sorted({(model.name, guessed_thinking(model)) for model in models}):
        if tokens:
            yield f'"{name}" is guessed to think for {tokens:,} tokens a call, until a build counts them.'


def _failures(works: Sequence[SourceWork]) -> Iterator[str]:
    failed = [
        f"{shown(work.row.uri)}: {work.fault.detail}"
        for work in works
        if work.fault and not work.fault.passing and work.fault.status is SourceStatus.FAILED
    ]
    if failed:
        yield f"{len(failed)} of {len(works)} sources would fail, first {failed[0]}"


def _limits(whole: PlannedStage, settings: Settings, roles: Iterable[Role]) -> Iterator[str]:
    budget, dollars = settings.budget, whole.estimated_dollars
    models = [settings.models.of(role) for role in roles]
    for name in sorted({model.name for model in models if model.is_batch}):
        yield f'The requests to "{name}" go into batch files, over several rounds of building.'
    for name in sorted({model.name for model in models if price_of(model) is None}):
        stopped = "`batch submit`" if name.startswith(BATCH_PREFIX) else "the build at its first reply"
        stops = f", so budget.dollars may stop {stopped}" if budget.dollars is not None else ""
        yield f'The price of "{name}" is unknown{stops}. Give it a price in sonoforge.yaml.'
    if budget.calls is not None and whole.estimated_calls > budget.calls:
        yield f"The budget of {budget.calls} calls may stop the build before its end."
    if budget.dollars is not None and dollars is not None and dollars > budget.dollars:
        yield f"The budget of {in_dollars(budget.dollars)} may stop the build before its end."
