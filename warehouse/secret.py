"""The project's secret, which keys public ids so that nobody can recompute them from a name or a number."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.files import staged, write_text
from sonoforge.warehouse.tables import read_text

VARIABLE = "SONOFORGE_SECRET"
PRIVATE = "private"
_SHORTEST = 16


@dataclass(frozen=True)
class Secret:
    value: bytes = field(repr=False)

    def keyed(self, text: str, length: int = 12) -> str:
        """Hexadecimal digits that are the same for the same text, and tell nothing without the secret."""
        return hmac.digest(self.value, text.encode(errors="surrogatepass"), "sha256").hex()[:length]


def load_secret(root: Path) -> Secret:
    """From the environment, else from private/secret, which is made when it is first needed."""
    if text := os.environ.get(VARIABLE, "").strip():
        return _checked(text, VARIABLE, "unset it")
    path = root / PRIVATE / "secret"
    if not path.exists():
        # Two commands that start together must not each go on with a secret of their own.
        with FileLock(private_folder(root) / "secret.lock"):
            if not path.exists():
                with staged(path) as temporary:
                    temporary.touch(mode=0o600)
                    temporary.write_text(secrets.token_hex(32) + "\n")
    private_folder(root)
    return _checked(read_text(path).strip(), f"{PRIVATE}/secret", "delete the file to get a new one")


def private_folder(root: Path) -> Path:
    """It has a .gitignore of its own, so git leaves it out whatever the project's says."""
    folder = root / PRIVATE
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def _checked(text: str, where: str, other_fix: str) -> Secret:
    if len(text) < _SHORTEST:
        raise InputError(
            f"{where} holds {len(text)} characters, and a secret needs at least {_SHORTEST} so that it "
            f"cannot be guessed. Put your team's secret there, or {other_fix}."
        )
    return Secret(text.encode(errors="surrogatepass"))
