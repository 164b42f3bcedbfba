"""Speaks the narration with Piper."""

import os

import numpy as np

from sonoforge.samples.tissue import Array

SAMPLE_RATE = 22050
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PAUSE_S = 0.25


class Voice:
    """Seeded: two new voices say the same series of texts alike."""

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
