import pytest

from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.models.calls.context import context_tokens, reply_tokens, window_words


@pytest.mark.parametrize(
    ("settings", "tokens", "words"),
    [
        ({"name": "openai/gpt-4o"}, 128_000, 5000),
        ({"name": "batch/openai/gpt-4o"}, 128_000, 5000),
        ({"name": "openai/gpt-4o", "context": 7000}, 7000, 1000),
        ({"name": "hosted_vllm/gpt-4o"}, 32_768, 5000),
        ({"name": "local/big-70b.gguf"}, 4096, 419),
        ({"name": "local/tiny-3b.gguf", "context": 32_000}, 32_000, 150),
    ],
)
def test_a_window_fits_the_context(settings, tokens, words):
    model = ModelSettings(**settings)
    assert (context_tokens(model), window_words(model)) == (tokens, words)


def test_a_model_that_reads_much_and_writes_little_gets_windows_that_it_can_log():
    model = ModelSettings(name="openai/gpt-4-turbo")
    assert (context_tokens(model), reply_tokens(model, 20_000), window_words(model)) == (128_000, 4096, 1365)


@pytest.mark.parametrize(("context", "tokens"), [(None, 5000), (200_000, 5000), (4096, 1257)])
def test_a_reply_leaves_room_for_its_prompt_in_a_stated_context(context, tokens):
    assert reply_tokens(ModelSettings(name="hosted_vllm/own", context=context), 5000) == tokens
