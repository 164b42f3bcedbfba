import time

import pytest

from sonoforge.tasks.core.retry_after import retry_after_s


@pytest.mark.parametrize(
    ("header", "wait_s"),
    [
        (" 120 ", 120),
        ("0.5", 0.5),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 20),
        ("Thursday, 01-Jan-70 00:02:00 GMT", 20),
        ("Thu Jan  1 00:02:00 1970", 20),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("Thu, 01 Jan 99999 00:00:00 GMT", None),
        ("", None),
        ("-5", None),
        ("soon", None),
    ],
)
def test_retry_after_is_read_as_seconds_or_as_a_date(monkeypatch, header, wait_s):
    monkeypatch.setattr(time, "time", lambda: 100)
    assert retry_after_s(header) == wait_s
