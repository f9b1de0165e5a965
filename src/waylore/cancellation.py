"""Stopping long work from another thread, as a server does when a client leaves or a budget runs out."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

from waylore.arrays import Bools
from waylore.errors import WayloreError


class Cancelled(WayloreError):
    """The work was stopped before it had an answer."""


class Cancellation:
    def __init__(self) -> None:
        self.flag: Bools = np.zeros(1, dtype=np.bool_)
        self.reason = ""

    def cancel(self, reason: str) -> None:
        """Any thread may call this. The first reason stands."""
        self.reason = self.reason or reason
        self.flag[0] = True

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Make `check_cancelled` heed this one, in the present thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_NEVER = Cancellation()
_current = ContextVar("cancellation", default=_NEVER)


def check_cancelled() -> None:
    """Long loops call this every tenth of a second or so, where stopping leaves nothing half done."""
    if reason := _current.get().reason:
        raise Cancelled(reason)


def cancel_flag() -> Bools:
    """For a long compiled loop: return early once `flag[0]` is true, and then call `check_cancelled`."""
    return _current.get().flag
