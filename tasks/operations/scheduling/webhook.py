"""Posts a scheduled run's outcome. The address is a secret, so no message holds it."""

import os
import time

import httpx

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.operations import RunOutcome

VARIABLE = "SONOFORGE_WEBHOOK_URL"
_WAITS_S = (0, 1, 5)
_TIMEOUT_S = 15


def webhook_url() -> httpx.URL | None:
    if not (value := os.environ.get(VARIABLE, "").strip()):
        return None
    try:
        url = httpx.URL(value)
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL:
        pass
    raise InputError(
        f"{VARIABLE} is not a web address. Set it to one that starts with https://, or unset it."
    )


def notify(outcome: RunOutcome) -> str | None:
    """What went wrong, if anything. That is no reason to fail a build."""
    url = webhook_url()
    if url is None:
        return None
    for wait_s in _WAITS_S:
        time.sleep(wait_s)
        try:
            response = httpx.post(url, json=outcome.model_dump(mode="json"), timeout=_TIMEOUT_S)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            continue
        if response.is_success:
            return None
        cause = f"status {response.status_code}"
        if not response.is_server_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
            break
    return f"The webhook did not take the outcome ({cause}). Check {VARIABLE}."
