"""Gives every image its split, so that no patient, recording or picture is in two."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import coo_array, csgraph

from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.record import digest
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.sources import SourceReason
from sonoforge.schemas.work import SourceFault
from sonoforge.tasks.images.sighting import Sighting
from sonoforge.tasks.images.signature import find_copies
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.splits import Alias, append_aliases, read_aliases

_TEST = "test"


def group_id(group: str) -> str:
    return "p" + digest(group, length=11)


def settle_splits(project: Project, sightings: Sequence[Sighting]) -> None:
    """Sets `split` and `original` of each usable image, or its fault. What is new is added to splits.csv."""
    usable = [each for each in sightings if each.look and not each.fault]
    copies = find_copies([each.look for each in usable if each.look])
    for each, original in zip(usable, copies.original.tolist(), strict=True):
        each.original = None if usable[original] is each else usable[original]
    families = dict(zip(usable, copies.family.tolist(), strict=True))

    stored = {alias.alias: alias.split for alias in read_aliases(project.root)}
    for each in usable:
        each.split = each.split or stored.get(each.group)
    new = [each for each in usable if each.split is None]
    blocks = _blocks(families)
    _deal(blocks, families, project.settings)
    aliases = {
        each.group: Alias(
            video_id=group_id(each.group), split=split, category=each.listing.row.category, alias=each.group
        )
        for each in new
        if (split := each.split)
    }
    append_aliases(project.root, list(aliases.values()))

    pictures = grouped(usable, families.__getitem__).values()
    patients = grouped(usable, lambda each: each.person).values()
    _keep_apart(pictures, SourceReason.DUPLICATE, "The same picture, {}, is in {}.")
    _keep_apart(patients, SourceReason.SPLIT_CONFLICT, "{}, of the same patient, is in {}.")
    _keep_apart(blocks, SourceReason.SPLIT_CONFLICT, "{} is in {}, and a copy ties it to the same patient.")
    heirs: dict[Sighting, Sighting] = {}
    for each in usable:
        if not each.fault and each.original and each.original.fault:
            heir = heirs.setdefault(each.original, each)
            each.original = None if heir is each else heir


def _blocks(families: Mapping[Sighting, int]) -> list[list[Sighting]]:
    """Images that a patient or a copy ties together."""
    if not families:
        return []
    groups: dict[str, int] = {}
    size = len(families)
    own = np.array([groups.setdefault(each.person, len(groups)) for each in families])
    links = coo_array((np.ones(size), (own, size + np.array(list(families.values())))), (2 * size, 2 * size))
    labels = dict(zip(families, csgraph.connected_components(links, directed=False)[1][own], strict=True))
    return list(grouped(families, labels.__getitem__).values())


def _deal(blocks: Iterable[list[Sighting]], families: Mapping[Sighting, int], settings: Settings) -> None:
    """Each block goes where its collection and its strata are most behind their share."""
    sizes = Counter(each.listing.name for each in families)
    held: Counter[tuple[object, str | None]] = Counter()

    def hold(block: Sequence[Sighting]) -> None:
        held.update((part, split) for each in block for part in _parts(each) for split in (each.split, None))

    waiting = []
    for block in blocks:
        if any(each.split for each in block):
            _inherit(block, families)
            hold(block)
        else:
            waiting.append(block)
    for block in sorted(waiting, key=lambda block: digest(settings.seed, min(each.group for each in block))):
        parts = Counter(part for each in block for part in _parts(each))
        behind = {
            split: sum(
                count * (share * (held[part, None] + count) - held[part, split])
                for part, count in parts.items()
            )
            for split, share in sorted(settings.splits.items())
            if share
        }
        is_small = all(sizes[each.listing.name] <= settings.images.small_collection for each in block)
        chosen = _TEST if is_small else max(behind, key=behind.__getitem__)
        for each in block:
            each.split = chosen
        hold(block)


def _inherit(block: Sequence[Sighting], families: Mapping[Sighting, int]) -> None:
    """From the nearest relative, since a block may reach into several published splits."""
    while not all(each.split for each in block):
        known = sorted((each for each in block if each.split), key=_rank, reverse=True)
        by_family = {families[each]: each for each in known}
        copies = [(each, by_family[families[each]]) for each in block if families[each] in by_family]
        copies.sort(key=lambda pair: _rank(pair[1]), reverse=True)
        splits = {each.person: copy.split for each, copy in copies}
        splits |= {each.person: each.split for each in known}
        for each in block:
            each.split = each.split or splits.get(each.person)


def _parts(sighting: Sighting) -> tuple[object, object]:
    return sighting.listing.name, (sighting.listing.name, sighting.stratum)


def _keep_apart(ties: Iterable[Sequence[Sighting]], reason: SourceReason, detail: str) -> None:
    """No image moves. The held-out one is left out, since models may have been trained on the other."""
    for tied in ties:
        left = sorted((each for each in tied if not each.fault), key=_rank)
        for each in left:
            if each.split != (first := left[0]).split:
                each.fault = SourceFault(reason=reason, detail=detail.format(first.uri, first.split))
                each.original = first if reason is SourceReason.DUPLICATE else each.original


def _rank(sighting: Sighting) -> tuple[int, str]:
    """The least held-out split comes first."""
    split = sighting.split or _TEST
    return {"train": 0, _TEST: 2}.get(split, 1), split
