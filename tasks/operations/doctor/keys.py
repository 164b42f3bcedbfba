"""Whether a hosted model's key is set. litellm is not asked: for some providers it signs in to find out."""

import os

from sonoforge.schemas.operations import Diagnosis
from sonoforge.schemas.settings import BATCH_PREFIX, ModelSettings
from sonoforge.tasks.models.batches.provider_api import provider_and_name

_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "groq": ("GROQ_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
    "xai": ("XAI_API_KEY",),
}
_BARE_NAMES = {"gpt-": "openai", "claude-": "anthropic"}


def check_key(label: str, model: ModelSettings) -> Diagnosis:
    """Never shows a key, nor a server's address, which may hold one."""
    if model.is_batch:
        return _check_batch(label, model)
    provider = next(
        (name for start, name in _BARE_NAMES.items() if model.name.startswith(start)),
        model.name.partition("/")[0],
    )
    variables = (model.api_key_env,) if model.api_key_env else _VARIABLES.get(provider, ())
    for variable in variables:
        if key := os.environ.get(variable, ""):
            if key != key.strip(" \t\r\n'\"") or not key.isascii():
                detail = f"{model.name}: {variable} has a space, quotation mark or odd character in it."
                return Diagnosis.problem(label, detail, f"Set {variable} to the key alone.")
            return Diagnosis.ok(label, f"{model.name}: {variable} is set.")
    addresses = (os.environ.get(f"{provider.upper()}_{end}") for end in ("API_BASE", "BASE_URL"))
    if not model.api_key_env and (model.api_base or any(addresses)):
        return Diagnosis.ok(label, f"{model.name} is on a server that you name.")
    if variables:
        fix = f"Set {variables[0]} where builds run, or name another model in sonoforge.yaml."
        return Diagnosis.problem(label, f"{model.name}: {variables[0]} is not set.", fix)
    return Diagnosis.warning(
        label,
        f"{model.name}: doctor does not know how this provider signs in.",
        "Check the name (PROVIDER/MODEL) and its variables in litellm's manual, or name one in api_key_env.",
    )


def _check_batch(label: str, model: ModelSettings) -> Diagnosis:
    """A build needs no key for it, so the lack of one is no problem."""
    files = f"{model.name} answers batch files."
    if not provider_and_name(model)[0].can_submit:
        return Diagnosis.ok(label, f"{files} Have them answered elsewhere, and run `batch import`.")
    key = check_key(label, model.model_copy(update={"name": model.name.removeprefix(BATCH_PREFIX)}))
    if key.fix is None:
        return Diagnosis.ok(label, f"{files} For `batch submit` to {key.detail}")
    return Diagnosis.warning(
        label, f"{files} Only `batch submit` and `fetch` need a key. {key.detail}", key.fix
    )
