"""How much a model can read and write in one request, and what litellm's list says of it."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sonoforge.schemas.settings import BATCH_PREFIX, ModelSettings

_LOCAL_CONTEXT = 4096
_UNLISTED_CONTEXT = 32_768
# The instructions, with the project's lists.
_PROMPT_TOKENS = 2000
# A word is read with its line's number, and is then logged at about the same length.
_TOKENS_PER_WORD = 5
# Of those, the reply takes this many.
_REPLY_TOKENS_PER_WORD = 3
# Half an hour of speech. Beyond that, a reply outgrows what most models will write.
_MAX_WINDOW_WORDS = 5000
# More than this, and a small model skips steps whatever its context.
_SMALL_WINDOW_WORDS = 150
# The thinking budgets that litellm makes of `reasoning_effort`, for older Claude and Gemini models.
_THINKING_TOKENS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}


def context_tokens(model: ModelSettings) -> int:
    if model.context or model.is_local:
        return model.context or _LOCAL_CONTEXT
    if isinstance(ollama_context := model.options.get("num_ctx"), int):
        return ollama_context
    return int(listed(model.name).get("max_input_tokens") or _UNLISTED_CONTEXT)


def window_words(model: ModelSettings) -> int:
    if model.is_small:
        return _SMALL_WINDOW_WORDS
    words = min((context_tokens(model) - _PROMPT_TOKENS) // _TOKENS_PER_WORD, _MAX_WINDOW_WORDS)
    return reply_tokens(model, words * _REPLY_TOKENS_PER_WORD) // _REPLY_TOKENS_PER_WORD


def reply_tokens(model: ModelSettings, wanted: int) -> int:
    """The tokens wanted, or as many as the model can write, since a provider refuses a request for more."""
    if model.context:
        # A server such as vLLM counts the prompt and the longest reply against one limit.
        wanted = min(wanted, (model.context - _PROMPT_TOKENS) * _REPLY_TOKENS_PER_WORD // _TOKENS_PER_WORD)
    return min(wanted, int(listed(model.name).get("max_output_tokens") or wanted))


def thinking_tokens(model: ModelSettings) -> int:
    """The budget for thinking that its options ask for."""
    thinking, effort = model.options.get("thinking"), model.options.get("reasoning_effort")
    if isinstance(thinking, dict) and isinstance(budget := thinking.get("budget_tokens"), int):
        return max(budget, 0)
    return _THINKING_TOKENS.get(str(effort.get("effort") if isinstance(effort, dict) else effort), 0)


def token_limit(model: ModelSettings, room: int) -> int:
    """The `max_tokens` that leaves a reply this room. Thinking counts against it too."""
    if isinstance(own := model.options.get("max_completion_tokens", model.options.get("max_tokens")), int):
        return own
    wanted = room + (0 if model.is_local else thinking_tokens(model))
    return min(wanted, int(listed(model.name).get("max_output_tokens") or wanted))


def listed(name: str) -> dict[str, Any]:
    """A model's entry in litellm's list. Empty if it has none."""
    name = name.removeprefix(BATCH_PREFIX)
    provider, _, bare = name.partition("/")
    entry = _model_list().get(bare, {})
    return _model_list().get(name) or (entry if entry.get("litellm_provider") == provider else {})


@cache
def _model_list() -> dict[str, dict[str, Any]]:
    """The list that litellm ships and charges by. Importing litellm for it would take seconds."""
    spec = find_spec("litellm")
    path = Path((spec and spec.origin) or "").with_name("model_prices_and_context_window_backup.json")
    entries: dict[str, dict[str, Any]] = json.loads(path.read_bytes()) if path.exists() else {}
    return entries
