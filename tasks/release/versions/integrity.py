"""Checks a release's files against its manifest. Damage is a finding here, never an error."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.release import Manifest
from sonoforge.schemas.tables import CandidateEntry, Log, QuestionEntry, RevisionEntry, SourceEntry, Trail
from sonoforge.schemas.versions import Exposure, Fault, ReleaseCheck
from sonoforge.tasks.core.candidate import REVIEW
from sonoforge.tasks.release.disclosure.contents import project_of, public_contents
from sonoforge.tasks.release.versions.coherence import ReadableContents, incoherences
from sonoforge.warehouse.files import DamagedError, checksum, on_threads
from sonoforge.warehouse.parquet import predates_table, read_rows, read_table, tables_of
from sonoforge.warehouse.releases import Release

T = TypeVar("T", bound=BaseModel)
_MANIFEST = "manifest.json"
_AUDIT = {"sources": SourceEntry, "candidates": CandidateEntry, "revisions": RevisionEntry}
# What file managers, git and the model hub's client leave in a folder.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".git", ".gitattributes", ".cache", "__MACOSX"}
_EXPOSURES = {
    "names": ("README.md, data/ and audit/", "Sources that go by the name of a local file, folder or server"),
    "reviews": ("audit/", "Decisions that name their reviewer, with any reason that was typed"),
    "messages": ("audit/", "Messages that may quote a file's name, a label or an error"),
    "ids": ("data/ and audit/", "Ids that can be recomputed from a file's name or a patient's number"),
    "pictures": ("clips/ or images/", "Pictures whose masks may leave a header legible"),
    "settings": (
        "manifest.json",
        "Sections of the settings that name a path, variable or model's option",
    ),
}


def check_releases(releases: Sequence[Release]) -> tuple[ReleaseCheck, ...]:
    sums: dict[object, str] = {}
    return tuple(_Inspection(release, sums).run() for release in releases)


class _Inspection:
    def __init__(self, release: Release, sums: dict[object, str]) -> None:
        """`sums` is shared, so that a clip that many releases link to is read once."""
        self._release, self._folder, self._sums = release, release.folder, sums
        self._faults: list[Fault] = []

    def run(self) -> ReleaseCheck:
        manifest = self._manifest()
        if manifest:
            self._faults += self._compare_files(manifest)
        files = sorted(self._folder.glob("data/[!.]*.parquet"))
        listed = [file for file in files if not manifest or f"data/{file.name}" in manifest.files]
        splits = {file.stem: self._rows(file, QuestionEntry) for file in listed}
        for name in (tables_of(Log) | tables_of(Trail)).keys() - _AUDIT.keys():
            self._rows(self._folder / "audit" / f"{name}.parquet", None)
        contents = ReadableContents(
            folder=self._folder,
            manifest=manifest,
            splits={split: rows for split, rows in splits.items() if rows is not None},
            sources=self._rows(self._folder / "audit" / "sources.parquet", SourceEntry),
            candidates=self._rows(self._folder / "audit" / "candidates.parquet", CandidateEntry),
            revisions=self._rows(self._folder / "audit" / "revisions.parquet", RevisionEntry),
            has_lost_rows=any(fault.where.startswith("data/") for fault in self._lost()),
        )
        self._faults += incoherences(contents)
        return ReleaseCheck(
            release=manifest.release if manifest else self._release.name,
            path=str(self._folder),
            manifest_sha256=checksum(self._folder / _MANIFEST) if manifest else None,
            files=len(manifest.files) if manifest else 0,
            questions=len(contents.questions),
            faults=tuple(self._faults),
            exposes=_exposures(self._release) if all(each.kind == "extra" for each in self._faults) else (),
        )

    def _lost(self) -> list[Fault]:
        return [fault for fault in self._faults if fault.kind in ("missing", "unreadable")]

    def _manifest(self) -> Manifest | None:
        try:
            return self._release.manifest
        except DamagedError as error:
            self._unreadable(_MANIFEST, f"{error.cause}; so no checksum was compared")
            return None

    def _compare_files(self, manifest: Manifest) -> Iterator[Fault]:
        yield from filter(None, on_threads(lambda each: self._compare(*each), list(manifest.files.items())))
        for file in sorted(self._folder.rglob("*")):
            path = PurePosixPath(file.relative_to(self._folder).as_posix())
            is_litter = _LITTER.intersection(path.parts) or path.name.startswith("._")
            is_listed = str(path) in manifest.files or str(path) == _MANIFEST
            if not (is_listed or is_litter or file.is_dir()):
                shown = str(path).encode(errors="replace").decode()
                yield Fault(kind="extra", where=shown, detail="The manifest does not list it.")

    def _compare(self, name: str, expected: str) -> Fault | None:
        path = PurePosixPath(name)
        try:
            if path.is_absolute() or ".." in path.parts or "\\" in name:
                return Fault(kind="unreadable", where=_MANIFEST, detail=f'"{name}" is outside the release.')
            if not (self._folder / name).is_file():
                return Fault(kind="missing", where=name, detail="The manifest lists it.")
            if self._checksum(self._folder / name) != expected:
                return Fault(kind="altered", where=name, detail="Its SHA-256 is not the manifest's.")
        except OSError as error:
            return Fault(kind="unreadable", where=name, detail=f"{error.strerror}.")
        return None

    def _checksum(self, file: Path) -> str:
        stat = file.stat()
        identity = (stat.st_dev, stat.st_ino) if stat.st_nlink > 1 else file
        if identity not in self._sums:
            self._sums[identity] = checksum(file)
        return self._sums[identity]

    def _rows(self, file: Path, record: type[T] | None) -> tuple[T, ...] | None:
        """The file's rows, or None if it is unreadable. Without a record, it is only checked."""
        try:
            if record:
                return read_rows(file, record)
            if not predates_table(file):
                read_table(file)
        except DamagedError as error:
            self._unreadable(file.relative_to(self._folder).as_posix(), error.cause)
        return None

    def _unreadable(self, name: str, cause: str) -> None:
        if all(fault.where != name for fault in self._lost()):
            exists = (self._folder / name).exists()
            detail = f"{cause[:1].upper()}{cause[1:]}."
            self._faults.append(Fault(kind="unreadable" if exists else "missing", where=name, detail=detail))


def _exposures(release: Release) -> tuple[Exposure, ...]:
    """What a release of the first format holds that would stay in the project today."""
    counts = Counter(_exposed(release)) if release.predates_allow_list else Counter()
    return tuple(
        Exposure(kind=kind, where=where, count=counts[kind], detail=f"{text}: {counts[kind]}.")
        for kind, (where, text) in _EXPOSURES.items()
        if counts[kind]
    )


def _exposed(release: Release) -> Iterator[str]:
    """The kind of each thing that an export would change."""
    own = release.contents(with_trail=True)
    try:
        public = public_contents(own, project_of(release))
    except InputError:
        # A mistake in the project's files is no fault of the release. Typed titles then count as names.
        public = public_contents(own, None)
    for was, now in zip(own.log.sources, public.log.sources, strict=True):
        is_named = (was.uri, was.title, was.category) != (now.uri, now.title, now.category)
        yield from ["names"] * is_named + ["messages"] * bool(was.detail)
        yield from ["ids"] * (was.uri != now.uri and not (own.manifest.kind.medium.is_timed and was.checksum))
    for before, after in zip(own.trail.decisions, public.trail.decisions, strict=True):
        if before.passed is False or before.check_name == REVIEW:
            kind = "reviews" if before.check_name == REVIEW else "messages"
            yield from [kind] * (before.detail != after.detail)
    yield from ["pictures"] * len({each.file_name for each in own.questions if each.file_name})
    settings = public.manifest.settings
    yield from ("settings" for name, value in own.manifest.settings.items() if value != settings[name])
