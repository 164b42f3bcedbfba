"""Keeps keys, cookies and signatures out of what is stored or printed."""

import os
import re

from sonoforge.tasks.core.addresses import is_credential

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_USER = re.compile(r"(?<=://)[^/\s]+(?=@)")
_PARAMETER = re.compile(r"(?<=[?&;])([\w.-]+)=[^&\s'\"<>]+")
_HEADER = re.compile(r"(?i)(\b(?:cookie|authorization)['\"]?: ?(?:b?['\"])?)[^'\"\n]+")


def without_secrets(text: str) -> str:
    """Providers quote a rejected key, or the URL that carried it, in their error messages."""
    for name, value in os.environ.items():
        if len(value.strip()) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value.strip(), "[hidden]")
    text = _PARAMETER.sub(lambda pair: f"{pair[1]}=[hidden]" if is_credential(pair[1]) else pair[0], text)
    return _HEADER.sub(r"\1[hidden]", _USER.sub("[hidden]", text))


def without_folders(text: str) -> str:
    """For a release, which should not tell of the machine that it was built on."""
    return re.sub(r"(?<![\w:/.])(?:[A-Za-z]:)?[/\\](?:[^/\\\n:]+[/\\])+", "", text)
