"""The names that files give to nodes and edges."""

import numpy as np
from numpy.typing import ArrayLike

from waylore.arrays import Array
from waylore.errors import InputError

MAX_LABEL_CHARACTERS = 200


def compact_labels(labels: ArrayLike) -> Array:
    """Integers if that loses nothing, and otherwise text."""
    if isinstance(labels, list) and max(map(len, labels), default=0) > MAX_LABEL_CHARACTERS:
        raise InputError(f"An id is longer than {MAX_LABEL_CHARACTERS} characters.")
    texts = np.asarray(labels, dtype=np.str_)
    try:
        integers = texts.astype(np.int64)
    except (ValueError, OverflowError):
        return texts
    return integers if (integers.astype(np.str_) == texts).all() else texts
