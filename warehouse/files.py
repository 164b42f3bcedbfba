"""Writing files so that a reader, or a crash, never meets half of one."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sonoforge.schemas.errors import SonoforgeError

In = TypeVar("In")
Out = TypeVar("Out")
PARTIAL = ".partial-"


class DamagedError(SonoforgeError):
    """A stored file is not as it was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, " ".join(cause.split()).rstrip(".")[:200]

    def __str__(self) -> str:
        fix = "Restore it from a copy."
        if self.path.parts[-4:-2] == ("store", "tables"):
            fix = "Delete its folder and run `sonoforge build`, which makes it again from the store."
        elif self.path.parts[-4:-2] == ("private", "releases"):
            fix = "Restore it from a copy, or delete its folder: the release then shows as it was published."
        return f"{self.path} is missing or damaged ({self.cause}). {fix}"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A temporary name for a file or folder, which becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:12]}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        remove(temporary)


def write_text(target: Path, text: str) -> None:
    write_bytes(target, text.encode())


def write_bytes(target: Path, data: bytes) -> None:
    with staged(target) as temporary, temporary.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def locate(folder: Path, name: str) -> Path:
    """The file that a user's path names: from `folder`, or from their home if it starts with "~/"."""
    return folder / (Path(name).expanduser() if name.startswith("~/") else name)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        # Copying onto a target that exists would write through to every other link to it.
        with staged(target) as copy:
            shutil.copyfile(source, copy)


def flush(path: Path) -> None:
    """Writes a file or folder to the disk. Else a power cut can leave a renamed folder of empty files."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def on_threads(
    work: Callable[[In], Out], items: Sequence[In], threads: int = 4, batch: int = 64
) -> list[Out]:
    """Maps `work` over the items on threads, in order. The first error cancels the rest."""
    pool = ThreadPoolExecutor(threads)
    try:
        parts = (items[start : start + batch] for start in range(0, len(items), batch))
        return [each for done in pool.map(lambda part: list(map(work, part)), parts) for each in done]
    finally:
        pool.shutdown(cancel_futures=True)


def stamp_of(file: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does. None if it is not there."""
    try:
        stat = file.stat()
    except (OSError, ValueError):
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
