"""Whisper on PyTorch, through openai-whisper."""

import threading
from collections.abc import Collection, Sequence
from typing import Any

import torch
import whisper
from whisper.timing import add_word_timestamps
from whisper.tokenizer import LANGUAGES, get_tokenizer

from sonoforge.schemas.media_settings import SpeechSettings
from sonoforge.schemas.progress import Progress
from sonoforge.tasks.media.decoding.audio import Samples
from sonoforge.tasks.models.weights.whisper_checkpoint import checkpoint_file
from sonoforge.tasks.video.speech.engine import HeardWord, Hearing, load_on_device


def has_gpu() -> bool:
    return bool(torch.cuda.is_available())


class OpenAIWhisper:
    workers = 1

    def __init__(self, settings: SpeechSettings, progress: Progress) -> None:
        checkpoint = torch.load(checkpoint_file(settings.model, progress), weights_only=True)
        self._model = load_on_device(settings.device, has_gpu(), lambda device: _load(checkpoint, device))
        # Decoding puts hooks on the model.
        self._lock = threading.Lock()

    @property
    def languages(self) -> Collection[str]:
        return list(LANGUAGES)[: self._model.num_languages] if self._model.is_multilingual else ["en"]

    def detect_language(self, samples: Samples) -> tuple[str, float]:
        with self._lock:
            _, probabilities = self._model.detect_language(self._spectrum(samples))
        language = max(probabilities, key=probabilities.get)
        return language, probabilities[language]

    def hear(
        self, windows: Sequence[Samples], language: str, prompt: str | None, beams: int
    ) -> list[Hearing]:
        with self._lock:
            return [self._hear(samples, language, prompt, beams) for samples in windows]

    def _hear(self, samples: Samples, language: str, prompt: str | None, beams: int) -> Hearing:
        model, spectrum = self._model, self._spectrum(samples)
        options = whisper.DecodingOptions(
            language=language,
            prompt=prompt,
            beam_size=beams if beams > 1 else None,
            without_timestamps=True,
            fp16=model.device.type == "cuda",
        )
        result = whisper.decode(model, spectrum, options)
        end_s = len(samples) / whisper.audio.SAMPLE_RATE
        timed: dict[str, Any] = {"seek": 0, "start": 0.0, "end": end_s, "tokens": result.tokens}
        tokenizer = get_tokenizer(model.is_multilingual, num_languages=model.num_languages, language=language)
        add_word_timestamps(
            segments=[timed],
            model=model,
            tokenizer=tokenizer,
            mel=spectrum,
            num_frames=len(samples) // whisper.audio.HOP_LENGTH,
            last_speech_timestamp=0.0,
        )
        words = (HeardWord(w["word"], w["start"], w["end"], w["probability"]) for w in timed["words"])
        return Hearing(tuple(words), result.no_speech_prob)

    def _spectrum(self, samples: Samples) -> Any:
        window = whisper.pad_or_trim(samples)
        return whisper.log_mel_spectrogram(window, self._model.dims.n_mels, device=self._model.device)


def _load(checkpoint: dict[str, Any], device: str) -> Any:
    dims = whisper.ModelDimensions(**checkpoint["dims"])
    model = whisper.Whisper(dims)
    model.load_state_dict(checkpoint["model_state_dict"])
    heads = torch.zeros(dims.n_text_layer, dims.n_text_head, dtype=torch.bool)
    for layer, head in checkpoint["alignment_heads"]:
        heads[layer, head] = True
    model.alignment_heads = heads.to_sparse()
    model.to(device).eval()
    if device == "cuda":
        with torch.no_grad():
            model.embed_audio(torch.zeros(1, dims.n_mels, whisper.audio.N_FRAMES, device=device))
    return model
