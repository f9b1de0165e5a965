"""Separate random streams for each part of a simulation, so that no policy can disturb another's luck."""

import hashlib
import random
import secrets

import numpy as np

from waylore.arrays import Ints
from waylore.checks import whole_number


def root_seed(seed: int | None) -> int:
    """The user's seed, or one from the operating system."""
    return secrets.randbits(63) if seed is None else whole_number(seed, "seed")


def stream(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed that depends on all of the arguments, and on nothing else."""
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def next_keys(source: random.Random, count: int) -> Ints:
    """What `count` calls of `getrandbits(63)` would give. Each drops the lowest bit of its second word."""
    words = np.frombuffer(source.randbytes(8 * count), dtype="<u8")
    keys: Ints = (words >> np.uint64(33) << np.uint64(32) | words & np.uint64(0xFFFFFFFF)).astype(np.int64)
    return keys
