"""Tells whether any file of a collection was touched, without reading one."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from sonoforge.schemas.fetal_mapping import CollectionMapping
from sonoforge.warehouse.project import SETTINGS_FILE
from sonoforge.warehouse.reading.yaml_files import read_yaml


def collection_stamp(path: Path) -> object:
    if not path.is_file():
        return _tree_stamp(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return _tree_stamp(path.parent)
    mapping = read_yaml(path, CollectionMapping, str(path))
    return mapping, _tree_stamp(path.parent / Path(mapping.folder).expanduser())


def _tree_stamp(root: Path) -> str:
    """A linked folder is entered once. What a project in it writes is left out."""
    stamp, seen = hashlib.sha256(), set()
    for folder, children, files in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        if SETTINGS_FILE in files:
            children[:] = set(children) - {"store", "releases", "evals", "reports"}
            files = [name for name in files if not name.startswith(("warehouse.duckdb", "splits.csv"))]
        children[:] = sorted(name for name in children if os.path.realpath(f"{folder}/{name}") not in seen)
        stamp.update(os.fsencode(folder))
        for name in sorted(files):
            with suppress(OSError):
                stat = os.stat(f"{folder}/{name}")  # noqa: PTH116 (Path takes three times as long)
                stamp.update(ascii((name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
    return stamp.hexdigest()
