"""The child process that serves one GGUF model. It prints its address, and ends when its input closes."""

import os
import signal
import sys
from typing import Any

KEY_VARIABLE = "SONOFORGE_LLAMA_KEY"
READY = "listening on "
# Some models spend 800 tokens on a frame.
_CONTEXT_WITH_PICTURES = 16384


def _parameters(context: str, model: str, projector: str = "") -> Any:
    import joblib
    import xllamacpp

    parameters = xllamacpp.CommonParams()
    parameters.model.path = model
    parameters.mmproj.path = projector
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = 0
    parameters.api_keys = [os.environ[KEY_VARIABLE]]
    parameters.ui = False
    parameters.n_ctx = max(int(context), _CONTEXT_WITH_PICTURES if projector else 0)
    # One slot: on a CPU a second one only evicts the shared start of the prompts.
    parameters.n_parallel = 1
    parameters.cache_ram_mib = 1024
    # joblib allows for container limits. Hyperthreads only slow llama.cpp down.
    cores = min(joblib.cpu_count(only_physical_cores=True), 16)
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = cores
    parameters.enable_reasoning = 0
    parameters.default_template_kwargs = {"enable_thinking": "false"}
    if not projector:
        # Replies mostly copy their prompt. Guessing three tokens ahead from it writes 1.5 times as fast.
        parameters.speculative.types = [
            xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE
        ]
        parameters.speculative.ngram_simple.size_n = 2
        parameters.speculative.ngram_simple.size_m = 3
    return parameters


def main() -> None:
    import xllamacpp

    server = xllamacpp.Server(_parameters(*sys.argv[1:]))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print(f"{READY}{server.listening_address}", flush=True)
    # The pipe closes even when the parent is killed, so no server is left behind.
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
