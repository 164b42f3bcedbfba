"""What each provider does with batches."""

from dataclasses import dataclass

from sonoforge.schemas.settings import BATCH_PREFIX, ModelSettings


@dataclass(frozen=True)
class Provider:
    name: str
    """As litellm calls it."""
    can_submit: bool = False
    """litellm can upload, start, list and download its batches in OpenAI's format.

    Without the list, a submit that is cut short could not tell whether its batch has started.
    """
    is_half_price: bool = False
    is_openai_api: bool = False
    """It takes `max_completion_tokens`, and its reasoning models refuse some parameters."""
    url: str = "/v1/chat/completions"


_VLLM = Provider("hosted_vllm")
PROVIDERS = {
    each.name: each
    for each in (
        Provider("openai", can_submit=True, is_half_price=True, is_openai_api=True),
        Provider("azure", can_submit=True, is_half_price=True, is_openai_api=True, url="/chat/completions"),
        Provider("anthropic", is_half_price=True),
        Provider("gemini", is_half_price=True),
        Provider("mistral", is_half_price=True),
        Provider("groq"),
        Provider("together_ai"),
        Provider("xai"),
        _VLLM,
    )
}


def provider_and_name(model: ModelSettings) -> tuple[Provider, str]:
    """The name is the provider's own. One without a known provider is for vLLM, and stays whole."""
    name = model.name.removeprefix(BATCH_PREFIX)
    first, _, rest = name.partition("/")
    return (PROVIDERS[first], rest) if rest and first in PROVIDERS else (_VLLM, name)
