"""Keeps a database password off standard error, even where a usage error would quote a misplaced URL."""

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

_PASSWORD = re.compile(r"(?<=:)(?!/)\S+(?=@)|(?<=password=)[^&\s]+")


class _Masked:
    def __init__(self, stream: TextIO, secrets: Sequence[str]) -> None:
        self._stream, self._secrets = stream, secrets

    def write(self, text: str) -> int:
        for secret in self._secrets:
            text = text.replace(f":{secret}@", ":***@").replace(f"password={secret}", "password=***")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # Whoever found it would write past the mask.
            raise AttributeError(name)
        return getattr(self._stream, name)


@contextlib.contextmanager
def passwords_masked() -> Iterator[None]:
    """Mask the passwords that the command line holds."""
    secrets = [secret for argument in sys.argv[1:] for secret in _PASSWORD.findall(argument)]
    with contextlib.redirect_stderr(_Masked(sys.stderr, secrets) if secrets else sys.stderr):
        yield
