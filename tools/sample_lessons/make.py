"""Remakes the shipped lessons: `python -m tools.sample_lessons.make [NAME...]`."""

import argparse
import math
import os
import wave
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import imageio_ffmpeg
import numpy as np

from sonoforge.samples.script import LESSONS, LIVER_PICTURE, NECK_VESSELS, SampleLesson, Timeline, TrueScene
from sonoforge.schemas.media import Span
from tools.sample_lessons import liver, neck
from tools.sample_lessons.scanner import Examination, scan
from tools.sample_lessons.screen import SIDE_PANEL, TOP_BANNER, Screen
from tools.sample_lessons.tissue import Array

FPS = 20
STAGING = {
    NECK_VESSELS.name: (neck.EXAMINATION, SIDE_PANEL),
    LIVER_PICTURE.name: (liver.EXAMINATION, TOP_BANNER),
}
_LEAD_S, _TAIL_S, _SHORTEST_SCAN_S = 0.4, 0.6, 5
# Whisper easily mishears this voice's "rib", so transcribe the lessons again after changing the pace.
_SECONDS_PER_WORD = 0.28
# The manoeuvre fills this part of its sentence, which leaves a still "before" and "after".
_MOVES_FROM, _MOVES_UNTIL = 0.15, 0.9
_ENCODING = "-crf 25 -preset slow -b:a 48k -movflags +faststart -fflags +bitexact"
SAMPLE_RATE = 22050
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PAUSE_S = 0.25


class Voice:
    """Speaks with Piper. It is seeded, so two new voices say the same series of texts alike."""

    def __init__(self) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import piper
        except ImportError:
            raise SystemExit("Making the lessons needs Piper. Install it: uv sync --group samples") from None
        import onnxruntime
        from huggingface_hub import hf_hub_download

        onnxruntime.set_seed(0)
        model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (_VOICE, f"{_VOICE}.json"))
        self._piper = piper.PiperVoice.load(model, config)
        self._settings = piper.SynthesisConfig(noise_scale=0.5, noise_w_scale=0.5, volume=0.8)

    def speak(self, text: str, at_least_s: float = 0) -> Array:
        """Samples from -1 to 1, without silence at either end. A short text is spoken more slowly."""
        self._settings.length_scale = 1.05
        while len(sound := self._synthesise(text)) < at_least_s * SAMPLE_RATE:
            self._settings.length_scale *= 1.05
        return sound

    def _synthesise(self, text: str) -> Array:
        pause = round(_PAUSE_S * SAMPLE_RATE)
        sentences = self._piper.synthesize(text, self._settings)
        sound = np.concatenate([np.pad(sentence.audio_float_array, (0, pause)) for sentence in sentences])
        audible = np.flatnonzero(np.abs(sound) > 0.005)
        return sound[audible[0] : audible[-1] + 1]


def make(lesson: SampleLesson) -> None:
    exam, screen = STAGING[lesson.name]
    timeline, sound = _narrate(lesson, screen)
    with TemporaryDirectory() as folder:
        narration = Path(folder, "narration.wav")
        with wave.open(str(narration), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes((sound * 32767).astype("<i2").tobytes())
        writer = imageio_ffmpeg.write_frames(
            str(lesson.path),
            screen.size,
            fps=FPS,
            codec="libx264",
            quality=None,
            audio_path=str(narration),
            audio_codec="aac",
            ffmpeg_log_level="error",
            output_params=[*_ENCODING.split(), "-metadata", f"title={lesson.title}"],
        )
        writer.send(None)
        for frame in _frames(lesson, timeline, exam, screen):
            writer.send(frame)
        writer.close()
    lesson.timeline_path.write_text(timeline.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _narrate(lesson: SampleLesson, screen: Screen) -> tuple[Timeline, Array]:
    """Each scene is as long as its words need, in whole frames."""
    lines = [(lesson.greeting, True), *((s.narration, False) for s in lesson.steps), (lesson.sign_off, True)]
    voice = Voice()
    scenes, track, start_s = [], np.zeros(0), 0.0
    for words, is_card in lines:
        shortest_s = max(_SHORTEST_SCAN_S - _LEAD_S - _TAIL_S, _SECONDS_PER_WORD * len(words.split()))
        sound = voice.speak(words, at_least_s=0 if is_card else shortest_s)
        speech_s = start_s + _LEAD_S
        speech = Span(start_s=round(speech_s, 2), end_s=round(speech_s + len(sound) / SAMPLE_RATE, 2))
        end_s = math.ceil((speech.end_s + _TAIL_S) * FPS) / FPS
        roi = None if is_card else screen.roi
        scenes.append(
            TrueScene(start_s=start_s, end_s=end_s, words=words, speech=speech, is_card=is_card, roi=roi)
        )
        track = np.concatenate([track, np.zeros(round(speech_s * SAMPLE_RATE) - len(track)), sound])
        start_s = end_s
    return Timeline(scenes=tuple(scenes)), np.pad(track, (0, round(start_s * SAMPLE_RATE) - len(track)))


def _frames(lesson: SampleLesson, timeline: Timeline, exam: Examination, screen: Screen) -> Iterator[Array]:
    opening, *scans, closing = timeline.scenes
    subject = lesson.title.partition(": ")[2].capitalize()
    yield from [screen.card(subject)] * len(_times(opening))
    for step, scene in zip(lesson.steps, scans, strict=True):
        for time_s in _times(scene):
            spoken = (time_s - scene.speech.start_s) / scene.speech.duration_s
            part = float(np.interp(spoken, (_MOVES_FROM, _MOVES_UNTIL), (0, 1)))
            view = exam.manoeuvres[step.manoeuvre](part * part * (3 - 2 * part))
            yield screen.around(scan(exam, view, time_s, screen.scan_size))
    yield from [screen.card("End of the lesson")] * len(_times(closing))


def _times(scene: Span) -> list[float]:
    return [frame / FPS for frame in range(round(scene.start_s * FPS), round(scene.end_s * FPS))]


def main() -> None:
    lessons = {lesson.name: lesson for lesson in LESSONS}
    parser = argparse.ArgumentParser(description="Remakes the sample lessons in place.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{' or '.join(lessons)}; all by default")
    names = parser.parse_args().names or list(lessons)
    if unknown := [name for name in names if name not in lessons]:
        parser.error(f'there is no lesson "{unknown[0]}". Choose from: {", ".join(lessons)}')
    for name in names:
        make(lessons[name])
        print(f"{lessons[name].path}: {lessons[name].path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
