"""A call goes to its model's server, and litellm contacts nothing else."""

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from tests.llm.provider_errors import CLAUDE, GEMINI, GPT, OLLAMA, VLLM

NAMES = [CLAUDE, GPT, GEMINI, VLLM, OLLAMA, "ollama/llama3.3:70b", "openai/llama-2-70b", "azure/deployment"]
# A process of its own, since litellm fetches some things as it is imported, and others only once.
PROGRAM = """
import json, sys

address, *names = sys.argv[1:]
others = []

def refuse(*target, **_):
    others.append(str(target))
    raise ConnectionRefusedError

def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto"):
        target = arguments[:2] if event.startswith("socket.get") else arguments[1][:2]
        if "http://" + ":".join(map(str, target)) != address:
            refuse(*target)

sys.addaudithook(guard)

from sonoforge.schemas.calls import Media, Message
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.calls import transport
from sonoforge.tasks.models.calls.replies import schema_of
from sonoforge.tasks.models.calls.requests import Request, vote_among

litellm = transport._litellm()
# Tokenizers are downloaded by compiled code, which the hook does not see.
litellm.utils.tokenizer_dispatch.from_pretrained = refuse

options, schema = {"supports_vision": True}, schema_of(vote_among(("A",)))
for name in names:
    model = ModelSettings(name=name, api_base=address, api_key_env="LAB_KEY", options=options)
    for media in ((), (Media.of(sys.stdin.buffer.peek(), "image/png"),)):
        request = Request((Message(role="user", content="Hello", media=media),), 99, schema)
        assert "pong" in transport.complete(model, None, request, 60).text, name
    # As litellm does for a reply that lacks its counts.
    litellm.token_counter(model=name, text="Hello")
# It works out costs in threads of its own.
litellm.utils.executor.shutdown()
print(json.dumps(others))
"""


@pytest.mark.slow
def test_no_call_reaches_anything_but_its_server(model):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(("LITELLM_", "OLLAMA_")) or name.upper().endswith("_PROXY"))
    }
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, model.address, *NAMES],
        input=cv2.imencode(".png", np.zeros((8, 8), np.uint8))[1].tobytes(),
        env=environment | {"LAB_KEY": "the key of the lab"},
        capture_output=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    assert (json.loads(done.stdout), len(model.calls)) == ([], 2 * len(NAMES))
