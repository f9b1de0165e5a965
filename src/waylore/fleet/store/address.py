"""Where a store is, and how to name it without giving away its password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from waylore.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

_POSTGRES = re.compile(r"postgres(ql)?(\+psycopg2?)?://", re.IGNORECASE)
_MAY_HOLD_PASSWORD = re.compile(r"://|..:.*@|password\s*=", re.IGNORECASE | re.DOTALL)
_FORM = (
    "Give the path of an SQLite file, or a URL such as postgresql://user:password@host:5432/name "
    "with any @ inside it written as %40."
)


@dataclass(frozen=True)
class Address:
    label: str
    """The only form that may be printed."""
    path: Path | None
    """The file of an SQLite store."""
    url: URL = field(repr=False)

    def require_other_file(self, path: PathLike) -> None:
        if self.path and Path(path).exists() and self.path.samefile(path):
            raise InputError(f"{path} is the store itself. Write to another name.")

    def without_password(self, text: str) -> str:
        for secret in (self.url.password, *self.url.normalized_query.get("password", ())):
            text = text.replace(secret, "***") if secret else text
        return text


def parse_address(db: PathLike) -> Address:
    """Understand a path or a URL. Text that is neither is not echoed, since it may hold a password."""
    text = os.fspath(db)
    if _POSTGRES.match(text):
        return _postgres_address(text)
    if not text or (_MAY_HOLD_PASSWORD.search(text) and not Path(text).is_file()):
        raise InputError(f"The store's name is neither a file nor a PostgreSQL URL. {_FORM}")
    path = Path(text).expanduser().absolute()
    # With mode=rw, a mistyped name does not leave an empty file behind.
    url = URL.create("sqlite", database=path.as_uri(), query={"mode": "rw", "uri": "true"})
    return Address(text, path, url)


def _postgres_address(text: str) -> Address:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ would move a piece of the password into the host's or the database's name.
    if url is None or text.count("@") > 1 or re.search(r"\?.*=.*@", text):
        raise InputError(f"The PostgreSQL URL cannot be read. {_FORM}")
    shown = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    return Address(shown.render_as_string(), None, url.set(drivername="postgresql+psycopg"))
