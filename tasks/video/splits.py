"""Gives every video its id and its split, for good."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.names import split_named
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.core.addresses import is_url
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.released_splits import released_splits
from sonoforge.warehouse.secret import load_secret
from sonoforge.warehouse.splits import CONTENT, Alias, add_aliases, made_safe, read_lines, safe_alias


@dataclass(frozen=True)
class VideoNames:
    """A video under the names that it has now, the most telling first."""

    names: tuple[str, ...]
    category: str
    needs_split: bool = True
    split: str | None = None
    """The split that it was published in, if it comes from another benchmark, or that of its transcript."""
    original: str | None = None
    """The first name of a video that it is a re-encoded copy of, or of the same lesson's transcript."""
    listed_split: str | None = None
    """From sources.csv, or its folder. It comes before any other."""
    patients: tuple[str, ...] = ()
    """The names under which its patient is known."""


def known_aliases(project: Project) -> list[Alias]:
    """The lines of splits.csv, and then those that it has lost and a release still has."""
    secret, known = load_secret(project.root), made_safe(project, read_lines(project))
    splits, seen = {each.video_id: each.split for each in known}, {each.alias for each in known}
    listed = {row.uri for row in project.sources}
    for source in sorted(released_splits(project.root), key=lambda each: not each.has_questions):
        address = source.uri if is_url(source.uri) or source.uri in listed else None
        names = filter(None, (source.checksum and CONTENT + source.checksum, address))
        aliases = [safe_alias(secret, name) for name in names]
        if aliases and aliases[0] not in seen:
            split = splits.setdefault(source.video_id, source.split)
            known += [
                Alias(source.video_id, split, source.category, each) for each in aliases if each not in seen
            ]
            seen.update(aliases)
    return known


def as_first_seen(project: Project, sources: Iterable[SourceEntry]) -> dict[str, SourceEntry]:
    """By source id, with the checksum that its video first had. Draws go by that, so an edit moves none."""
    contents = (each for each in reversed(known_aliases(project)) if each.alias.startswith(CONTENT))
    first = {each.video_id: each.alias.removeprefix(CONTENT) for each in contents}
    return {
        each.source_id: each.model_copy(update={"checksum": first.get(each.video_id, each.checksum)})
        for each in sources
    }


def register(project: Project, named_videos: Sequence[VideoNames]) -> list[tuple[str, str | None]]:
    """The video id and the split of each. What is new is added to splits.csv."""
    secret, known = load_secret(project.root), known_aliases(project)
    # After a merge, an alias may have a line by each of two teammates. Both then go by the first.
    ids = {each.alias: each.video_id for each in reversed(known)}
    stored = {each.video_id: each.split for each in known}
    categories = {each.video_id: each.category for each in known}
    # An old address stands for its video only while that video isn't found elsewhere by its content.
    present = {
        ids.get(safe_alias(secret, name))
        for each in named_videos
        for name in (each.names[0], each.original)
        if name
    }
    found: list[str] = []
    new: dict[str, str] = {}
    for named in named_videos:
        first, *others = aliases = [safe_alias(secret, name) for name in named.names]
        inherited = (ids[name] for name in others if name in ids and ids[name] not in present)
        video_id = ids.get(first) or ids.get(named.original or "") or next(inherited, None)
        found.append(video_id := video_id or "v" + secret.keyed(named.names[0], 11))
        if named.needs_split:
            categories.setdefault(video_id, named.category)
            unseen = {name: video_id for name in aliases if name not in ids}
            new |= unseen
            ids |= unseen
    videos = [
        (video_id, each) for video_id, each in zip(found, named_videos, strict=True) if each.needs_split
    ]
    splits = {video_id: each.split for video_id, each in reversed(videos) if each.split} | stored
    # "dev" is read as "validation", like all its spellings, and the project may call that split "dev".
    own = {split_named(name): name for name in project.settings.splits}
    splits |= {video_id: own.get(split, split) for video_id, split in _listed_splits(videos).items()}
    # A patient's earlier videos need not be listed any more.
    earlier: dict[str, str] = {}
    for video_id, each in videos:
        for alias in (safe_alias(secret, f"patient {patient}") for patient in each.patients):
            if alias in ids:
                earlier[video_id] = stored[ids[alias]]
            else:
                new.setdefault(alias, video_id)
    splits = _dealt(project, videos, categories, splits, earlier)
    lines = [
        Alias(video, stored.get(video, splits[video]), categories[video], name) for name, video in new.items()
    ]
    add_aliases(project, [*known, *lines])
    return [(video_id, splits.get(video_id)) for video_id in found]


def _listed_splits(videos: Sequence[tuple[str, VideoNames]]) -> dict[str, str]:
    first: dict[str, VideoNames] = {}
    for video_id, each in videos:
        if (
            each.listed_split
            and (other := first.setdefault(video_id, each)).listed_split != each.listed_split
        ):
            raise InputError(
                f'{other.names[-1]} is listed in "{other.listed_split}" and {each.names[-1]} in '
                f'"{each.listed_split}", but they are one video. Give both one split in sources.csv.'
            )
    return {video_id: each.listed_split for video_id, each in first.items() if each.listed_split}


def _dealt(
    project: Project,
    videos: Sequence[tuple[str, VideoNames]],
    categories: Mapping[str, str],
    splits: dict[str, str],
    earlier: Mapping[str, str],
) -> dict[str, str]:
    """A patient's videos count as one. Lots are drawn by content, so that the secret has no say."""
    named = dict(reversed(videos))
    ties = DisjointSet(named)
    patients: dict[str, str] = {}
    for video_id, each in videos:
        for patient in each.patients:
            ties.merge(video_id, patients.setdefault(patient, video_id))
    tie_breaks = {video_id: "v" + digest((each.names[0],), length=11) for video_id, each in named.items()}
    leaders: dict[str, str] = {}
    for tied in (sorted(each, key=tie_breaks.__getitem__) for each in ties.subsets()):
        held = {splits[video]: named[video].names[-1] for video in tied if video in splits}
        if len(held) > 1:
            places = " and ".join(f'{name} is in "{split}"' for split, name in held.items())
            raise InputError(
                f"{places}, but they have one patient, by sources.csv, their paths or DICOM's Patient ID. "
                'Write one split for all that patient\'s videos in a column "split" of sources.csv, or '
                'delete the held-out ones. If the paths name no patients, add the line "paths: ignore" to '
                "columns.yaml."
            )
        if split := next(iter(held), None) or next(filter(None, map(earlier.get, tied)), None):
            splits |= dict.fromkeys(tied, split)
        leaders |= dict.fromkeys(tied[1:], tied[0])
    dealt = assign_splits(
        {
            tie_breaks.get(video, video): category
            for video, category in categories.items()
            if video not in leaders
        },
        {tie_breaks.get(video, video): split for video, split in splits.items() if video not in leaders},
        project.settings.splits,
        project.settings.seed,
    )
    return {video: dealt[tie_breaks.get(leaders.get(video, video), video)] for video in categories}


def assign_splits(
    categories: Mapping[str, str], assigned: Mapping[str, str], shares: Mapping[str, float], seed: int
) -> dict[str, str]:
    """A lesser split gets a video only when its share comes to a whole one, from the category most behind."""
    main = max(shares, key=lambda split: (shares[split], split == "test"))
    splits = dict(assigned)
    waiting = sorted(set(categories) - set(splits), key=lambda video: digest(seed, video))
    sizes = Counter(categories.values())
    for split, share in sorted(shares.items()):
        while split != main and Counter(splits.values())[split] + 1 <= share * len(categories) + 1e-9:
            held = Counter(categories[video] for video, its in splits.items() if its == split)
            spent = Counter(categories[video] for video, its in splits.items() if its != main)
            behind = {name: share * size - held[name] for name, size in sizes.items()}
            # Every category keeps a video in the main split.
            able = {name for name, size in sizes.items() if behind[name] > 0 and size - spent[name] > 1}
            eligible = [video for video in waiting if categories[video] in able]
            if not eligible:
                break
            chosen = max(eligible, key=lambda video: behind[categories[video]])
            splits[chosen] = split
            waiting.remove(chosen)
    return splits | dict.fromkeys(waiting, main)
