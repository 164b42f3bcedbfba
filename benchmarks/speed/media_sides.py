"""The two sides of the `media` benchmark. Each runs as a process of its own, and prints JSON.

python -m benchmarks.speed.media_sides ours|masking|plain PROJECT
"""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path


def ours(root):
    """The stages of a build, as many sources at a time as it takes, with a clip for every scan scene."""
    from sonoforge.schemas.progress import no_progress
    from sonoforge.tasks.video.speech.stage import transcribe_narration
    from sonoforge.warehouse.project import Project

    project = Project.open(root)

    def process(row):
        work = transcribe_narration(project, with_scenes(project, row), no_progress)
        words = " ".join(word.text for word in work.transcript.words)
        return {"video": row.uri, "words": words, "clips": clips(project, work)}

    with ThreadPoolExecutor(project.settings.workers) as pool:
        return list(pool.map(process, project.sources))


def masking(root):
    """The first source's clips again. Its scenes are in the store."""
    from sonoforge.warehouse.project import Project

    project = Project.open(root)
    return clips(project, with_scenes(project, project.sources[0]))


def with_scenes(project, row):
    from sonoforge.schemas.progress import no_progress
    from sonoforge.schemas.work import SourceWork
    from sonoforge.tasks.video.sources.stage import fetch
    from sonoforge.tasks.video.stages import detect_scenes

    work = fetch(project, SourceWork(row=row), no_progress, scenes_follow=True)
    return detect_scenes(project, work, no_progress)


def clips(project, work):
    from sonoforge.schemas.media import ClipSpec
    from sonoforge.tasks.media.clips.masking import masked_clip

    scans = (scene for scene in work.scenes if scene.is_scan)
    specs = (ClipSpec(start_s=scene.start_s, end_s=scene.end_s, roi=scene.roi) for scene in scans)
    made = (masked_clip(project, work, spec) for spec in specs)
    return [{"path": str(project.root / each.clip.path), **each.spec.model_dump()} for each in made]


def plain(root):
    """One step after another, each with its library's defaults. It has no ROI, so it crops nothing."""
    import imageio_ffmpeg
    import numpy as np
    import scenedetect
    import whisper

    from sonoforge.schemas.progress import no_progress
    from sonoforge.tasks.models.weights.whisper_checkpoint import checkpoint_file

    ffmpeg, seconds, words = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y"], Counter(), []

    @contextmanager
    def step(name):
        started = time.perf_counter()
        yield
        seconds[name] += time.perf_counter() - started

    with step("transcript"):
        model = whisper.load_model(str(checkpoint_file("small", no_progress)), device="cpu")
        model.set_alignment_heads(whisper._ALIGNMENT_HEADS["small"])
    for source in json.loads((root / "ours.json").read_text()):
        with step("cuts"):
            scenedetect.detect(source["video"], scenedetect.ContentDetector())
        with step("transcript"):
            # As whisper.load_audio does, which wants an ffmpeg on the PATH.
            raw = ["-i", source["video"], "-f", "s16le", "-ac", "1", "-ar", "16000", "-"]
            sound = np.frombuffer(subprocess.check_output([*ffmpeg, *raw]), np.int16).astype(np.float32)
            heard = model.transcribe(sound / 32768, language="en", word_timestamps=True, fp16=False)
            words.append(heard["text"])
        with step("clips"):
            for clip in source["clips"]:
                span = ["-ss", str(clip["start_s"]), "-to", str(clip["end_s"])]
                subprocess.run([*ffmpeg, *span, "-i", source["video"], "-an", root / "plain.mp4"], check=True)
    return {"words": words, "steps": {name: round(each, 1) for name, each in seconds.items()}}


if __name__ == "__main__":
    side = {"ours": ours, "masking": masking, "plain": plain}[sys.argv[1]]
    print(json.dumps(side(Path(sys.argv[2]))))
