"""The error of a database that cannot do what was asked."""

from waylore.errors import WayloreError


class StoreError(WayloreError):
    """The store is unreachable, locked, full or damaged. What it held before is unchanged."""
