"""Checks at the public boundary. Kernels test no bounds, so indices must pass through here."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Floats, Ints
from waylore.errors import InputError


def numbers(values: ArrayLike, name: str) -> Floats:
    """`values` as a contiguous float array, which may share memory with them."""
    try:
        return np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None


def finite_vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """A one-dimensional array of finite numbers, of the given length if there is one."""
    vector = numbers(values, name)
    if vector.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    if length is not None and len(vector) != length:
        raise InputError(f"{name} has {len(vector)} values, but needs {length}.")
    finite = np.isfinite(vector)
    if not finite.all():
        first = int(np.argmin(finite))
        raise InputError(f"{name}[{first}] is {vector[first]}; give finite numbers.")
    return vector


def per_item(values: ArrayLike, name: str, n_items: int) -> Floats:
    """A fresh array with one finite number per item. A single number stands for all items."""
    vector = numbers(values, name)
    if np.ndim(values) == 0:
        vector = np.full(n_items, vector[0])
    return finite_vector(vector, name, n_items).copy()


def positive(vector: Floats, name: str, *, or_zero: bool = False) -> Floats:
    """`vector` itself, once every value is known to be above zero."""
    wrong = vector < 0 if or_zero else vector <= 0
    if wrong.any():
        first = int(np.argmax(wrong))
        rule = "zero or more" if or_zero else "above zero"
        raise InputError(f"{name}[{first}] is {vector[first]:g}, but must be {rule}.")
    return vector


def whole_numbers(values: ArrayLike, name: str) -> Ints:
    """A one-dimensional contiguous int64 array. Floats pass only if they are whole."""
    try:
        raw = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a flat list of whole numbers: {error}") from None
    if raw.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, but has shape {raw.shape}.")
    kind = raw.dtype.kind
    if kind not in "iu" and not (kind == "f" and (np.abs(raw) < 2**53).all() and (raw % 1 == 0).all()):
        raise InputError(f"{name} must hold whole numbers, but holds {raw.dtype} values.")
    return np.ascontiguousarray(raw, dtype=np.int64)


def indices(values: ArrayLike, name: str, count: int | None = None) -> Ints:
    """Whole numbers from 0 up to, but not including, `count`."""
    vector = whole_numbers(values, name)
    wrong = vector < 0 if count is None else (vector < 0) | (vector >= count)
    if wrong.any():
        first = int(np.argmax(wrong))
        allowed = "0 or more" if count is None else f"from 0 to {count - 1}"
        raise InputError(f"{name}[{first}] is {vector[first]}, but must be {allowed}.")
    return vector


def whole_number(value: Any, name: str, low: int = 0, high: int | None = None) -> int:
    """One integer from `low` to `high`, both included."""
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be a whole number, not {value!r}.") from None
    if number < low or (high is not None and number > high):
        allowed = f"{low} or more" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} is {number}, but must be {allowed}.")
    return number


def number_between(value: Any, name: str, low: float, high: float) -> float:
    """One number from `low` to `high`, both included."""
    try:
        if isinstance(value, bool | str):
            raise TypeError
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}.") from None
    if not low <= number <= high:
        raise InputError(f"{name} is {number:g}, but must be from {low:g} to {high:g}.")
    return number


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the likely one."""
    choices = list(known)
    close = difflib.get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
