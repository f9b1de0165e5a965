"""Separate random streams for each part of a simulation, so that no policy can disturb another's luck."""

import hashlib
import secrets

from waylore.checks import whole_number


def root_seed(seed: int | None) -> int:
    """The user's seed, or one from the operating system."""
    return secrets.randbits(63) if seed is None else whole_number(seed, "seed")


def stream(seed: int, *purpose: str | int) -> int:
    """A 63-bit seed that depends on all of the arguments, and on nothing else."""
    digest = hashlib.blake2b(repr((seed, *purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1
