"""Checks on what users report about a trip, and the form in which models take it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, indices, numbers, per_item, positive
from waylore.errors import InputError

# The common case needs no arrays: whole edges, one value for each, and no rounding.
NO_FLOATS: Floats = np.empty(0)
NO_INTS: Ints = np.empty(0, dtype=np.int64)

MAX_VALUE = 1e9
"""More watt-hours or seconds than any trip takes. Past it, a value can only be a fault."""


class Parts(NamedTuple):
    """The driven parts of edges. Empty `entries` and `fractions` stand for whole edges."""

    edges: Ints
    entries: Floats = NO_FLOATS
    fractions: Floats = NO_FLOATS


class Totals(NamedTuple):
    """Measured values. An empty `stretch` means one for each part; an empty `extra_sd`, no added noise."""

    values: Floats
    stretch: Ints = NO_INTS
    extra_sd: Floats = NO_FLOATS

    def less(self, per_part: Floats) -> "Totals":
        """The totals with a known amount taken out of each part."""
        known = np.bincount(self.stretch, per_part) if len(self.stretch) else per_part
        return Totals(self.values - known, self.stretch, self.extra_sd)


def checked_parts(
    edges: ArrayLike, n_edges: int, fractions: ArrayLike | None, starts: ArrayLike | None
) -> Parts:
    checked = indices(edges, "edges", n_edges)
    if fractions is None and starts is None:
        return Parts(checked)
    entries = np.zeros(len(checked)) if starts is None else per_item(starts, "starts", len(checked))
    shares = 1 - entries if fractions is None else per_item(fractions, "fractions", len(checked))
    if starts is None and len(checked) > 1:
        entries[0] = 1 - shares[0]  # The first edge is driven to its end, where the second begins.
    wrong = (shares < 0) | (entries < -1e-9) | (entries + shares > 1 + 1e-6)
    if wrong.any():
        first = int(np.argmax(wrong))
        raise InputError(
            f"Part {first} starts at {entries[first]:g} and covers {shares[first]:g} of its edge; "
            "starts, fractions and their sums must lie between 0 and 1."
        )
    return Parts(checked, entries, shares)


def checked_totals(
    values: ArrayLike, name: str, n_parts: int, stretch: ArrayLike | None, extra_sd: ArrayLike | None
) -> Totals:
    """Values for each part, for each stretch, or one for the whole trip."""
    groups, count = NO_INTS, n_parts
    vector = numbers(values, name)
    if np.ndim(values) == 0 and n_parts:
        groups, count = np.zeros(n_parts, dtype=np.int64), 1
    elif stretch is not None and n_parts:
        given = _checked_stretch(stretch, n_parts)
        if len(vector) != n_parts:
            groups, count = given, int(given[-1]) + 1
    vector = finite_vector(vector, name, count)
    if count and np.abs(vector).max() > MAX_VALUE:
        raise InputError(f"{name} holds {np.abs(vector).max():g}, which no trip takes; check its unit.")
    if extra_sd is None:
        return Totals(vector, groups)
    return Totals(
        vector, groups, positive(per_item(extra_sd, "extra_sd_wh", count), "extra_sd_wh", or_zero=True)
    )


def _checked_stretch(stretch: ArrayLike, n_parts: int) -> Ints:
    groups = indices(stretch, "stretch")
    steps = np.diff(groups)
    if len(groups) != n_parts or groups[0] != 0 or ((steps < 0) | (steps > 1)).any():
        raise InputError(
            f"stretch must give each of the {n_parts} edges the index of its total, in order: 0, 0, 1, ..."
        )
    return groups
