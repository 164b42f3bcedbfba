"""The splits that images have had before: in splits.csv, or else in a release.

An image is known by its file's checksum, which needs no secret, and by its group's keyed id, which outlasts
a change to the file.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from sonoforge.schemas.names import held_out_rank
from sonoforge.schemas.record import grouped
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.released_splits import released_splits
from sonoforge.warehouse.secret import load_secret
from sonoforge.warehouse.splits import (
    CONTENT,
    Alias,
    add_aliases,
    are_safe,
    group_id,
    made_safe,
    read_lines,
    safe_alias,
    unkeyed_group_id,
)

# With a line for each image, whole checksums would double the file.
_CHECKSUM_DIGITS = 20


class SplitRecord:
    def __init__(self, project: Project, images: Sequence[ImageRecord]) -> None:
        """Sets each image's `group_id`."""
        self._project, self._secret = project, load_secret(project.root)
        self._splits: dict[str, str] = {}
        self._ids: defaultdict[str, list[str]] = defaultdict(list)
        """By alias, in the order of their lines."""
        self._lines = read_lines(project)
        for line in made_safe(project, self._lines):
            self._splits[line.video_id] = line.split
            self._ids[line.alias].append(line.video_id)
        groups = {
            self._keyed(group): members for group, members in grouped(images, attrgetter("group")).items()
        }
        taken = set(groups)
        for keyed, members in groups.items():
            earlier = (
                each for each in self._earlier_ids(keyed, members) if each == keyed or each not in taken
            )
            taken.add(group_id := next(earlier, keyed))
            for each in members:
                each.group_id = group_id

    def recall(self, usable: Sequence[ImageRecord]) -> None:
        """Gives a split to each image that its collection gives none, if it has had one."""
        for each in usable:
            each.split = each.split or self._stored(each) or self._published(each)

    def keep(self, usable: Sequence[ImageRecord]) -> None:
        """Adds to splits.csv. No line changes, so a mistake in a table is undone by correcting the table."""
        lines = []
        for each in sorted(usable, key=lambda each: held_out_rank(each.split or "")):
            split, file, group_id = each.split or "", _file(each), each.group_id
            if self._splits.setdefault(group_id, split) == split:
                lines.append(Alias(group_id, split, "", file))
                if group_id != (keyed := self._keyed(each.group)):
                    lines.append(Alias(group_id, split, "", safe_alias(self._secret, keyed)))
            elif (
                not self._ids[file] and self._splits.setdefault(own := self._keyed(each.uri), split) == split
            ):
                # Its patient is in another split, which it must not slip into at the next build.
                lines.append(Alias(own, split, "", file))
        if not (are_safe(self._lines) and set(lines) <= set(self._lines)):
            add_aliases(self._project, sorted(lines))

    def _keyed(self, group: str) -> str:
        return group_id(self._secret, unkeyed_group_id(group))

    def _earlier_ids(self, keyed: str, members: Sequence[ImageRecord]) -> list[str]:
        """The ids that a group had under another name or secret, found by its files or by today's id."""
        known = [ids for each in members if each.signature and (ids := self._ids[_file(each)])]
        common = [group_id for group_id in known[0] if all(group_id in ids for ids in known)] if known else []
        if keyed in self._splits and keyed not in common:
            return []
        return common + self._ids[safe_alias(self._secret, keyed)]

    def _stored(self, image: ImageRecord) -> str | None:
        """Its file comes before its group, so that no image moves when patients are named anew."""
        ids = self._ids[_file(image)]
        if image.group_id in ids:
            return self._splits[image.group_id]
        if ids:
            return min(map(self._splits.__getitem__, ids), key=held_out_rank)
        return self._splits.get(self._keyed(image.uri)) or self._splits.get(image.group_id)

    def _published(self, image: ImageRecord) -> str | None:
        checksum = image.checksum
        ids = (image.group_id, unkeyed_group_id(image.group))
        keys = (*((each, checksum) for each in ids), (None, checksum), *((each, None) for each in ids))
        return next(filter(None, map(self._released.get, keys)), None)

    @cached_property
    def _released(self) -> dict[tuple[str | None, str | None], str]:
        """By id and checksum, and by each alone."""
        splits: dict[tuple[str | None, str | None], str] = {}
        for each in sorted(released_splits(self._project.root), key=lambda each: not each.has_questions):
            for key in ((each.video_id, each.checksum), (None, each.checksum), (each.video_id, None)):
                splits.setdefault(key, each.split)
        return splits


def _file(image: ImageRecord) -> str:
    return CONTENT + (image.checksum or "")[:_CHECKSUM_DIGITS]
