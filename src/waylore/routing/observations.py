"""Checks on what users report about a trip, and the form in which models take it."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.checks import finite_vector, indices, numbers, per_item, positive
from waylore.errors import InputError
from waylore.kernels.compiled import lean_kernel

# The common case needs no arrays: whole edges, one value for each, and no rounding.
NO_FLOATS: Floats = np.empty(0)
NO_INTS: Ints = np.empty(0, dtype=np.int64)

MAX_VALUE = 1e9
"""More watt-hours or seconds than any trip takes. Past it, a value can only be a fault."""


# Plain tuples, since making two named ones would add a tenth to a decision on a small map.
Parts: TypeAlias = tuple[Ints, Floats, Floats]
"""Edges, how far along each the driven part begins, and its share. Empty arrays stand for whole edges."""
Totals: TypeAlias = tuple[Floats, Ints, Floats]
"""Measured values, the stretch of each part (empty: one value each), and added noise (empty: none)."""


@lean_kernel
def are_edges(edges: Ints, n_edges: int) -> bool:
    fit = True
    for index in range(len(edges)):
        fit &= (edges[index] >= 0) & (edges[index] < n_edges)
    return fit


@lean_kernel
def _are_plausible(values: Floats) -> bool:
    fit = True
    for index in range(len(values)):
        fit &= abs(values[index]) <= MAX_VALUE
    return fit


def checked_parts(
    edges: ArrayLike, n_edges: int, fractions: ArrayLike | None, starts: ArrayLike | None
) -> Parts:
    checked = indices(edges, "edges", n_edges)
    if fractions is None and starts is None:
        return checked, NO_FLOATS, NO_FLOATS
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
    return checked, entries, shares


def checked_totals(
    values: ArrayLike, name: str, n_parts: int, stretch: ArrayLike | None, extra_sd: ArrayLike | None
) -> Totals:
    """Values for each part, for each stretch, or one for the whole trip."""
    vector = numbers(values, name)
    if stretch is None and extra_sd is None and vector.shape == (n_parts,) and _are_plausible(vector):
        return vector, NO_INTS, NO_FLOATS
    groups, count = NO_INTS, n_parts
    if np.ndim(values) == 0:
        groups, count = np.zeros(n_parts, dtype=np.int64), 1
    elif stretch is not None and n_parts:
        given = _checked_stretch(stretch, n_parts)
        if len(vector) != n_parts:
            groups, count = given, int(given[-1]) + 1
    vector = finite_vector(vector, name, count)
    if count and np.abs(vector).max() > MAX_VALUE:
        raise InputError(f"{name} holds {np.abs(vector).max():g}, which no trip takes; check its unit.")
    added = NO_FLOATS
    if extra_sd is not None:
        added = positive(per_item(extra_sd, "extra_sd_wh", count), "extra_sd_wh", or_zero=True)
    return (vector, groups, added) if n_parts else (NO_FLOATS, NO_INTS, NO_FLOATS)


def _checked_stretch(stretch: ArrayLike, n_parts: int) -> Ints:
    groups = indices(stretch, "stretch")
    steps = np.diff(groups)
    if len(groups) != n_parts or groups[0] != 0 or ((steps < 0) | (steps > 1)).any():
        raise InputError(
            f"stretch must give each of the {n_parts} edges the index of its total, in order: 0, 0, 1, ..."
        )
    return groups
