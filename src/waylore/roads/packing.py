"""A network as bytes: a zip archive of NumPy arrays, with no pickle in it."""

import dataclasses
import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from waylore.arrays import Array
from waylore.errors import InputError
from waylore.roads.network import NEUTRAL_EDGE_VALUES, OSM_CREDIT, Network, neutral_fields
from waylore.roads.validation import validate

VERSION = 2
HEADER = "waylore-network.json"
MAX_UNPACKED_BYTES = 8 * 2**30

_FACTS = ("has_heights", "has_positions", "drives_left", "lacks_limits", "account")
_ARRAYS = tuple(field.name for field in dataclasses.fields(Network) if field.name not in _FACTS)
# Long arrays of floats hardly shrink, and inflating them would take most of the time to open a store.
_MAX_DEFLATED_FLOATS = 100_000
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    MemoryError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _write(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, allow_pickle=False)
    is_plain = array.dtype.kind == "f" and len(array) > _MAX_DEFLATED_FLOATS
    is_plain &= name not in NEUTRAL_EDGE_VALUES
    method = zipfile.ZIP_STORED if is_plain else zipfile.ZIP_DEFLATED
    archive.writestr(zipfile.ZipInfo(f"{name}.npy"), buffer.getbuffer(), method, compresslevel=2)


def pack_network(network: Network) -> bytes:
    """Bytes from which `unpack_network` restores every field exactly."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        header = {"version": VERSION} | {name: getattr(network, name) for name in _FACTS}
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name in _ARRAYS:
            array = getattr(network, name)
            if name in NEUTRAL_EDGE_VALUES and (array == NEUTRAL_EDGE_VALUES[name]).all():
                continue
            if array.dtype.kind == "U":
                words: dict[str, int] = {}
                array = np.array(
                    [words.setdefault(word, len(words)) for word in array.tolist()], dtype=np.int64
                )
                _write(archive, f"{name}.words", np.array(list(words), dtype=np.str_))
            _write(archive, name, array)
    return packed.getvalue()


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        array: Array = np.lib.format.read_array(member, allow_pickle=False)
    if f"{name}.words.npy" not in archive.namelist():
        return array
    words = _read(archive, f"{name}.words")
    if words.itemsize * array.size > MAX_UNPACKED_BYTES:
        raise ValueError(f"{name} is too large")
    return words[array]


def _fields(archive: zipfile.ZipFile) -> dict[str, Any]:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The packed network holds over {MAX_UNPACKED_BYTES // 2**30} GiB, which is the limit."
        )
    header = json.loads(archive.read(HEADER))
    if header["version"] > VERSION:
        raise InputError(f"The network was packed in format {header['version']}. Upgrade waylore to open it.")
    if header["version"] == 1:
        header |= {"drives_left": False, "lacks_limits": OSM_CREDIT in header["account"]}
    facts = {name: header[name] for name in _FACTS} | {"account": tuple(header["account"])}
    arrays = {name: _read(archive, name) for name in _ARRAYS if f"{name}.npy" in archive.namelist()}
    return facts | neutral_fields(len(arrays["tail"])) | arrays


def unpack_network(packed: bytes) -> Network:
    """The network that `pack_network` was given."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            network = Network(**_fields(archive))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"This is not a whole packed network ({error}). Import the map again.") from None
    return validate(network)
