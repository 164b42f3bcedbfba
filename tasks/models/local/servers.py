"""Starts and stops llama.cpp for `local/…` models."""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.calls import MediaRefusedError, ModelAccessError
from sonoforge.schemas.progress import Progress
from sonoforge.tasks.models.local import llama_server
from sonoforge.tasks.models.weights.chat_models import NoProjectorError, find_gguf, find_projector


@dataclass(frozen=True)
class Endpoint:
    api_base: str
    api_key: str
    sees: bool = False


class LocalServers:
    """One server per model, started at its first request, and again if it has died."""

    def __init__(self, root: Path, progress: Progress) -> None:
        self._root = root
        self._progress = progress
        self._lock = threading.Lock()
        self._processes: dict[str, subprocess.Popen[str]] = {}
        self._endpoints: dict[str, Endpoint] = {}

    def endpoint(self, name: str, sees: bool, context: int) -> Endpoint:
        """`sees` says that the request has pictures. The vision tower is loaded only then."""
        with self._lock:
            running = name in self._endpoints and self._processes[name].poll() is None
            if not running or (sees and not self._endpoints[name].sees):
                # First, so that gigabytes of a model that cannot see aren't fetched in vain.
                projector = self._projector(name) if sees else None
                if running:
                    self._processes[name].kill()
                    self._processes[name].wait()
                model = find_gguf(name, self._root, self._progress)
                self._endpoints[name] = self._start(name, model, projector, context)
            return self._endpoints[name]

    def close(self) -> None:
        for process in list(self._processes.values()):
            process.kill()
            process.wait()

    def _projector(self, name: str) -> Path:
        try:
            return find_projector(name, self._root, self._progress)
        except NoProjectorError:
            raise MediaRefusedError(
                f'"{name}" cannot be shown pictures: it is no SmolVLM, and has no mmproj file of its own '
                "beside it. Name one that sees, such as local/HuggingFaceTB/SmolVLM-256M-Instruct."
            ) from None

    def _start(self, name: str, model: Path, projector: Path | None, context: int) -> Endpoint:
        self._progress(f"  load {model.name}", 0, None)
        key = secrets.token_urlsafe()
        # Threads that spin while they wait make llama.cpp several times slower beside Whisper or ffmpeg.
        environment = {"OMP_WAIT_POLICY": "passive", **os.environ, llama_server.KEY_VARIABLE: key}
        arguments = map(str, filter(None, (context, model, projector)))
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            process = self._processes[name] = subprocess.Popen(
                [sys.executable, "-P", "-m", llama_server.__name__, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                text=True,
            )
            for line in process.stdout or ():
                if line.startswith(llama_server.READY):
                    self._progress(f"  load {model.name}", 1, 1)
                    address = line.removeprefix(llama_server.READY).strip()
                    return Endpoint(f"{address}/v1", key, projector is not None)
            process.wait()
            log.seek(0)
            cause = next((line for line in log if "error" in line.lower()), f"status {process.returncode}")
        raise ModelAccessError(
            f'llama.cpp could not load "{name}" ({cause.strip()}). '
            f"Check that {model} is a whole GGUF chat model, and that there is memory for it."
        )
