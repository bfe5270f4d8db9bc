"""The bytes of a cache entry: a JSON header, the arrays as they lie in memory, and a checksum.

Most entries are a few small arrays, for which .npz takes many times as long. Nothing is unpickled.
"""

import io
import json
import struct
import zlib
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

_NUMBER = struct.Struct("<I")  # the header's length at the start, and the checksum at the end
_ALIGNMENT = 64


def write_arrays(file: BinaryIO, arrays: Mapping[str, np.ndarray]) -> None:
    layouts, bodies = [], []
    for name, array in zip(arrays, map(np.asarray, arrays.values()), strict=True):
        # Sums round by the order in memory, so a stored array keeps its own.
        order = "F" if np.isfortran(array) else "C"
        layouts.append((name, dtype_to_descr(array.dtype), array.shape, order))
        bodies.append(array.ravel("A").view(np.uint8).data)
    header, checksum = json.dumps(layouts).encode(), 0
    for part in (memoryview(_NUMBER.pack(len(header)) + header), *bodies):
        for piece in (part, memoryview(bytes(-len(part) % _ALIGNMENT))):
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
    file.write(_NUMBER.pack(checksum))


def read_arrays(file: io.BufferedReader) -> dict[str, np.ndarray]:
    """Undo `write_arrays`. Raises `ValueError` where the file is damaged."""
    whole = np.empty(file.seek(0, io.SEEK_END), np.uint8)
    file.seek(0)
    file.readinto(whole.data)
    content, checksum = whole[: -_NUMBER.size], whole[-_NUMBER.size :]
    if not len(content) or _NUMBER.pack(zlib.crc32(content.data)) != checksum.tobytes():
        raise ValueError("the checksum is wrong")
    place = _NUMBER.size + _NUMBER.unpack_from(content.data)[0]
    arrays: dict[str, np.ndarray] = {}
    for name, descr, shape, order in json.loads(content[_NUMBER.size : place].tobytes()):
        place += -place % _ALIGNMENT
        if (dtype := descr_to_dtype(descr)).hasobject:
            raise ValueError("the array holds objects")
        arrays[name] = np.ndarray(shape, dtype, content, place, order=order)
        place += arrays[name].nbytes
    return arrays
