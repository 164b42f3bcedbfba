"""ids.csv: the public id of each image and of its questions, so that no change of the secret changes one."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import Rect
from sonoforge.schemas.record import digest
from sonoforge.schemas.tables import CandidateEntry, SourceEntry
from sonoforge.schemas.turns import is_opening
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.reading.text_files import read_text
from sonoforge.warehouse.releases import Release
from sonoforge.warehouse.secret import Secret

FILE = "ids.csv"
_HEADER = "id,keyed_name,content,first_format"
_LINE = re.compile(r"(i?[0-9a-f]{11,16}),(i?[0-9a-f]{11,16}|),([0-9a-f]{16}|),(yes|)")


class Unnamed(NamedTuple):
    """An image or a question that needs its public id."""

    plain_id: str
    """An unsalted hash of its path, which the first format published."""
    content: str
    """A hash of what it shows, which tells nothing of the path. Empty for a file that cannot be read."""

    @classmethod
    def image(cls, plain_id: str, checksum: str | None) -> "Unnamed":
        return cls(plain_id, (checksum or "")[:16])

    @classmethod
    def question(cls, plain_id: str, source_id: str, task: str, box: Rect | None) -> "Unnamed":
        return cls(plain_id, digest(source_id, task, box, length=16))


class _Line(NamedTuple):
    id: str
    keyed_name: str
    content: str
    first_format: str = ""
    """`yes` for an image that a release of the first format has."""


class PublicIds:
    """An id is the keyed name under which a thing was first seen. Later it is known by name or content."""

    def __init__(self, root: Path, secret: Secret) -> None:
        self._path, self._secret = root / FILE, secret
        self._lines = dict.fromkeys(_read(self._path))
        self._stored = len(self._lines)

    @property
    def has_questions(self) -> bool:
        return any(not line.id.startswith("i") for line in self._lines)

    def keyed(self, plain_id: str) -> str:
        """A plain id hashed with the secret, in the same form and length."""
        letter = plain_id[0] * (plain_id[0] not in "0123456789abcdef")
        return letter + self._secret.keyed(plain_id, len(plain_id) - len(letter))

    def by_name(self, plain_ids: Iterable[str]) -> dict[str, str]:
        """The public id of each of these plain ids that a build with this secret has seen."""
        known = {line.keyed_name: line.id for line in self._lines}
        return {each: known[name] for each in plain_ids if (name := self.keyed(each)) in known}

    def learn(self, release: Release) -> None:
        """Takes in the ids of a release that the file lacks, as it does if it was lost."""
        known = {line.id for line in self._lines}
        sources = release.audit_rows("sources", SourceEntry)
        found = [Unnamed.image(one.source_id, one.checksum) for one in sources if one.source_id not in known]
        if found:
            rows = (row for row in release.audit_rows("candidates", CandidateEntry) if is_opening(row.turn))
            found += (
                Unnamed.question(row.question_id, row.source_id, row.question_type, row.box) for row in rows
            )
            self._lines |= {_Line(name, "", content): None for name, content in found if name not in known}

    def assign(self, things: Sequence[Unnamed], in_first_format: Container[str] = ()) -> list[str]:
        """Each thing's public id: an earlier one if its name or content is known. None is given twice."""
        names = [self.keyed(each.plain_id) for each in things]
        earlier: defaultdict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        for line in reversed(self._lines):
            for key in ((line.keyed_name, line.content), (line.keyed_name, None), (None, line.content)):
                earlier[key].append(line.id)
        ids, taken = [""] * len(things), {""}
        for by_name, by_content in ((True, True), (False, True), (True, False)):
            for place, (name, thing) in enumerate(zip(names, things, strict=True)):
                if by_name or thing.content:
                    free = earlier.get((name if by_name else None, thing.content if by_content else None))
                    while free and not ids[place]:
                        ids[place] = "" if (found := free.pop()) in taken else found
                    taken.add(ids[place])
        for place, (name, thing) in enumerate(zip(names, things, strict=True)):
            fresh = name
            while not ids[place]:
                ids[place], fresh = "" if fresh in taken else fresh, self.keyed(fresh)
            taken.add(ids[place])
            first_format = "yes" if thing.plain_id in in_first_format else ""
            self._lines[_Line(ids[place], name, thing.content, first_format)] = None
        return ids

    def tie_breaks(self) -> dict[str, str | None]:
        """By id, the seed of an image's random draws, which depends on neither its name nor the secret.

        None for an image of the first format. Its plain id was the seed, and its options must not move.
        """
        tie_breaks: dict[str, str | None] = {}
        copies: Counter[str] = Counter()
        for line in self._lines:
            if line.first_format:
                tie_breaks[line.id] = None
            elif line.content and line.id not in tie_breaks:
                tie_breaks[line.id] = f"{line.content} {copies[line.content]}"
                copies[line.content] += 1
        return tie_breaks

    def save(self) -> None:
        """Writes the file if it has new lines. The caller holds the project's lock."""
        if len(self._lines) > self._stored:
            write_text(self._path, "\n".join([_HEADER, *map(",".join, self._lines)]) + "\n")
            self._stored = len(self._lines)


def _read(path: Path) -> Iterable[_Line]:
    for number, text in enumerate(read_text(path).split("\n") if path.exists() else (), 1):
        if not _LINE.fullmatch(text):
            # As a spreadsheet saves it.
            cells = [cell.strip(' "').lower() for cell in re.split(r"[,;\t]", text)]
            text = ",".join([*cells, "", "", ""][: len(_Line._fields)])
        if found := _LINE.fullmatch(text):
            yield _Line(*found.groups())
        elif text not in (",,,", _HEADER):
            raise InputError(
                f"{FILE} line {number} is damaged. After a merge, keep the lines of both sides and delete "
                "git's marks. Or delete the file, and the next build restores it from the releases."
            )
