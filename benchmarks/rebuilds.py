"""Kills builds, fills their disk, and times a rebuild with nothing changed. The model is scripted.

    ./run bench rebuilds [--kills 20] [--seed 1] [--small-disk FOLDER]

FOLDER is on a file system of about 20 MB that may be filled, such as a tmpfs.
"""

import argparse
import json
import random
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from sonoforge import api
from tests.operations.lab import make_lessons, new_lab
from tests.operations.mishaps import COMMAND, check_resumes, doomed_build, on_shared_server
from tests.scripted_model import ScriptedModel


def unchanged(root):
    seconds = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run([*COMMAND, "-C", root, "build"], check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    print(f"Nothing changed: {statistics.median(seconds):.2f} s, at most {max(seconds):.2f} s", flush=True)


def kills(fresh, model, unbroken, writes, count, lots):
    """Two in five fall into publishing. Threads write in no fixed order, so the last few are spared."""
    late = round(0.4 * count)
    for phase, number in (("working", count - late), ("publishing", late)):
        for moment in sorted(lots.sample(range(1, int(0.95 * writes[phase])), number)):
            root = fresh()
            assert doomed_build(root, "kill", phase, moment).returncode == -signal.SIGKILL
            shown = len(api.releases(root))
            stored = check_resumes(root, model, unbroken)
            place = f"{phase} write {moment} of {writes[phase]}"
            print(f"Killed at {place}, with {stored} replies and {shown} releases: resumed", flush=True)
            shutil.rmtree(root)


def full_disk(fresh, model, unbroken, disk):
    """The room runs out while clips are cut, among the model calls, and during publishing."""
    probe = fresh(disk)
    room = shutil.disk_usage(disk).free
    api.build(probe)
    needed = room - shutil.disk_usage(disk).free
    published = (probe / "warehouse.duckdb").stat().st_size
    shutil.rmtree(probe)
    for left in ((needed - published) // 5, (needed - published) * 4 // 5, needed - published - 20_000):
        root, ballast = fresh(disk), disk / "ballast"
        ballast.write_bytes(b"\1" * (shutil.disk_usage(disk).free - left))
        command = [*COMMAND, "-C", root, "build"]
        stopped = subprocess.run(command, env=on_shared_server(), capture_output=True, text=True)
        assert (stopped.returncode, "Traceback" in stopped.stderr) == (1, False), stopped.stderr
        assert "No space left" in stopped.stderr, stopped.stderr
        ballast.unlink()
        stored = check_resumes(root, model, unbroken)
        print(f"Full after {left // 1000} kB, with {stored} replies: resumed", flush=True)
        shutil.rmtree(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--small-disk", type=Path)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > 200e6:
        parser.error("--small-disk is filled up, so it must be a file system of under 200 MB.")
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        videos = make_lessons(Path(scratch, "videos"))

        def fresh(folder=scratch):
            return new_lab(Path(tempfile.mkdtemp(dir=folder)), model, videos)

        unbroken = fresh()
        writes = json.loads(doomed_build(unbroken, "count").stdout.splitlines()[-1])
        unchanged(unbroken)
        if options.small_disk:
            full_disk(fresh, model, unbroken, options.small_disk)
        kills(fresh, model, unbroken, writes, options.kills, random.Random(options.seed))


if __name__ == "__main__":
    main()
