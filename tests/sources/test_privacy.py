import pytest

from sonoforge.tasks.core.redaction import without_secrets


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:p@ss@host.test/a", "https://[hidden]@host.test/a"),
        ("'/a.mp4?id=7&X-Amz-Signature=abc'", "'/a.mp4?id=7&X-Amz-Signature=[hidden]'"),
        ("/v1?key=abc&amp;access_token=d failed", "/v1?key=[hidden]&amp;access_token=[hidden] failed"),
        ("{'Cookie': 'a=b; c=d', 'Host': 'h'}", "{'Cookie': '[hidden]', 'Host': 'h'}"),
        ("Authorization: Bearer abc\nnext", "Authorization: [hidden]\nnext"),
        ("no such key: made-up-for-a-test", "no such key: [hidden]"),
    ],
)
def test_secrets_in_an_error_message_are_hidden(monkeypatch, text, shown):
    monkeypatch.setenv("MY_KEY", "made-up-for-a-test")
    assert without_secrets(text) == shown
