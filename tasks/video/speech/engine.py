"""What transcription asks of a Whisper implementation."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.media.decoding.audio import Samples

logger = logging.getLogger(__name__)

Model = TypeVar("Model")


@dataclass(frozen=True)
class HeardWord:
    text: str
    """As Whisper writes it: without a leading space, it continues the word before ("-lines")."""
    start_s: float
    end_s: float
    probability: float


@dataclass(frozen=True)
class Hearing:
    """One decoding of one window, timed from the window's start."""

    words: tuple[HeardWord, ...]
    no_speech_probability: float = 0.0


class Engine(Protocol):
    """A loaded Whisper model. Any thread may call it."""

    @property
    def workers(self) -> int:
        """How many calls it works on at a time."""

    @property
    def languages(self) -> Collection[str]: ...

    def detect_language(self, samples: Samples) -> tuple[str, float]:
        """The likeliest language, and its probability."""

    def hear(
        self, windows: Sequence[Samples], language: str, prompt: str | None, beams: int
    ) -> list[Hearing]:
        """Decodes windows of at most 30 s, without sampling, so that the same sound gives the same words."""


def check_device(device: str, has_gpu: bool) -> None:
    if device == "cuda" and not has_gpu:
        raise InputError(
            'The speech device is "cuda", but no CUDA GPU was found. Install its driver, or use "auto".'
        )


def load_on_device(device: str, has_gpu: bool, load: Callable[[str], Model]) -> Model:
    """Loads on the GPU if it can. `load` must run the model once there, to open CUDA's libraries."""
    check_device(device, has_gpu)
    if device != "cpu" and has_gpu:
        try:
            return load("cuda")
        except (RuntimeError, OSError, ValueError) as error:
            problem = f"Whisper cannot run on the GPU: {str(error).strip().rstrip('.')}."
            fix = "Check the CUDA libraries (faster-whisper needs cuBLAS 12) and the GPU's free memory"
            if device == "cuda":
                raise InputError(f'{problem} {fix}, or set the speech device to "cpu".') from error
            logger.warning("%s Using the CPU, which is slower. %s.", problem, fix)
    return load("cpu")
