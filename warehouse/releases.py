"""releases/: each is written once, under a temporary name, and never changed."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from sonoforge.schemas.errors import InputError, SonoforgeError, did_you_mean
from sonoforge.schemas.release import Manifest
from sonoforge.schemas.tables import Log, QuestionEntry, ReleaseEntry, Trail
from sonoforge.warehouse.files import (
    PARTIAL,
    DamagedError,
    checksum,
    flush,
    link_or_copy,
    on_threads,
    remove,
    staged,
    write_text,
)
from sonoforge.warehouse.parquet import T, read_rows, read_table, write_bundle, write_rows
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.yaml_files import refuse_newer


@dataclass(frozen=True)
class Release:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def audit(self) -> Path:
        return self.folder / "audit"

    @cached_property
    def manifest(self) -> Manifest:
        path = self.folder / "manifest.json"
        try:
            fields = json.loads(path.read_bytes())
            refuse_newer(fields["format_version"], f"Release {self.name}")
            return Manifest.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise DamagedError(path, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from error
        except OSError as error:
            raise DamagedError(path, error.strerror or "it cannot be read") from error
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedError(path, "it is not the JSON of a manifest") from error

    @property
    def data_files(self) -> list[Path]:
        return [self.folder / "data" / f"{split}.parquet" for split in self.manifest.questions]

    @property
    def entry(self) -> ReleaseEntry:
        manifest = self.manifest
        return ReleaseEntry(
            release=self.name,
            created_at=manifest.created_at,
            gate=manifest.screening.gate.verdict,
            questions=sum(manifest.questions.values()),
            origin=manifest.origin,
        )

    def questions(self) -> list[QuestionEntry]:
        return [question for file in self.data_files for question in read_rows(file, QuestionEntry)]

    def audit_rows(self, name: str, record: type[T]) -> tuple[T, ...]:
        """One of the tables in audit/."""
        return read_rows(self.audit / f"{name}.parquet", record)

    def sets(self) -> list[list[str]]:
        """The ids of each set's members."""
        sets: defaultdict[str | None, list[str]] = defaultdict(list)
        for file in self.data_files:
            for row in read_table(file).select(["set_id", "question_id"]).to_pylist():
                sets[row["set_id"]].append(row["question_id"])
        return [members for set_id, members in sets.items() if set_id]


def list_releases(root: Path) -> list[Release]:
    """Oldest first."""
    folders = [path for path in (root / "releases").glob("v*") if re.fullmatch(r"v[0-9]+", path.name)]
    return [Release(folder) for folder in sorted(folders, key=lambda folder: int(folder.name[1:]))]


def find_release(root: Path, name: str) -> Release:
    """Takes `v2`, `2` or `latest`."""
    releases = list_releases(root)
    if not releases:
        raise InputError("This project has no release yet. Run `sonoforge build`.")
    named = {release.name: release for release in releases} | {"latest": releases[-1]}
    if found := named.get(name) or named.get(f"v{name}"):
        return found
    raise InputError(f'There is no release "{name}". {did_you_mean(name, named)}')


def open_release(project: Path, target: str | Path) -> Release:
    """By its name in the project, or by the path of its folder or manifest."""
    path = Path(target).expanduser()
    if isinstance(target, str) and re.fullmatch(r"v?[0-9]+|latest", target):
        has_name = (project / "releases" / f"v{target.removeprefix('v')}").is_dir()
        if has_name or not path.is_dir():
            return find_release(Project.open(project).root, target)
    folder = path.parent if path.name == "manifest.json" else path
    if not is_release(folder):
        what = "is not a release's folder" if path.exists() else "does not exist"
        raise InputError(f"{path} {what}. Name a release, such as v1, or the folder with its manifest.json.")
    return Release(folder.resolve())


def is_release(folder: Path) -> bool:
    """Also if it has lost its manifest."""
    return (folder / "manifest.json").exists() or any(folder.glob("audit/*.parquet"))


def next_name(root: Path) -> str:
    releases = list_releases(root)
    return f"v{int(releases[-1].name[1:]) + 1 if releases else 1}"


def _written_by(origin: str, releases: Sequence[Release]) -> str:
    """The origin of the release that first had the questions, which a plain repair only takes over."""
    for release in reversed(releases):
        if origin == f"repair {release.name}":
            origin = release.manifest.origin
    return origin


def write_release(
    root: Path,
    manifest: Manifest,
    questions: Sequence[QuestionEntry],
    clips: Mapping[str, Path],
    log: Log,
    trail: Trail,
) -> Release:
    """Fills in the manifest's checksums. The caller holds the project's lock."""
    from sonoforge.warehouse.card import data_card

    target = root / "releases" / manifest.release
    for leftover in target.parent.glob(f"{PARTIAL}*"):
        remove(leftover)
    earlier = list_releases(root)
    written_by = _written_by(manifest.origin, earlier)
    with staged(target) as folder:
        for split in manifest.questions:
            rows = [question for question in questions if question.split == split]
            write_rows(folder / "data" / f"{split}.parquet", QuestionEntry, rows)
        write_bundle(folder / "audit", log)
        write_bundle(folder / "audit", trail)
        write_text(folder / "README.md", data_card(manifest, questions, log.sources, written_by))
        tables = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]

        def seal(name: str) -> str:
            is_clip = name in clips
            sha256 = (
                _place_clip(root, earlier, name, clips[name], folder) if is_clip else checksum(folder / name)
            )
            flush(folder / name)
            return sha256

        names = sorted((*tables, *clips))
        sums = dict(zip(names, on_threads(seal, names), strict=True))
        write_text(
            folder / "manifest.json", manifest.model_copy(update={"files": sums}).model_dump_json(indent=2)
        )
    return Release(target)


def _place_clip(root: Path, earlier: Sequence[Release], name: str, clip: Path, folder: Path) -> str:
    """Gives its checksum. A clip that was published before is linked from there, and so keeps its bytes."""
    target = folder / name
    holders = [release for release in reversed(earlier) if name in release.manifest.files]
    for release in holders:
        published, expected = release.folder / name, release.manifest.files[name]
        if published.is_file() and checksum(published) == expected:
            return _link(published, target, expected)
    for release in holders:
        if (release.folder / name).is_file() and clip.samefile(release.folder / name):
            # An edit in place has reached every link, and a new checksum would make it look sound.
            if clip.is_relative_to(root / "store"):
                clip.unlink()
                fix = "Build again, which cuts the clip anew, and restore that file from a copy."
            else:
                fix = "Restore it from a copy."
            raise SonoforgeError(f"{release.folder / name} was changed after it was published. {fix}")
    return _link(clip, target, checksum(clip))


def _link(clip: Path, target: Path, sha256: str) -> str:
    link_or_copy(clip, target)
    # Windows cannot delete a read-only file, and some shared folders have no rights to set.
    if os.name == "posix":
        with suppress(OSError):
            target.chmod(target.stat().st_mode & ~0o222)
    return sha256
