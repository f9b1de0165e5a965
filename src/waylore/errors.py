"""The errors that users are meant to catch."""


class WayloreError(Exception):
    """Base of every error that waylore raises on purpose."""


class InputError(WayloreError, ValueError):
    """An argument or a file is wrong. The message names the cause and the remedy."""


class NoSolution(WayloreError):
    """The problem has no feasible solution."""


class NoRoute(NoSolution):
    """No path leads from the origin to the destination."""
