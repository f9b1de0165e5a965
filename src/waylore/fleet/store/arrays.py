"""Named arrays as the bytes of an `.npz` file, without pickle."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from waylore.arrays import Array


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return packed.getvalue()


def unpack_arrays(packed: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        return dict(archive)
