"""The container of a model file: a .npz of bounded size, replaced atomically."""

import math
import os
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

from numpy.lib import format as npy
from numpy.typing import NDArray

from fastetalon._files import replacing

MAX_MODEL_BYTES = 2 * 2**30
MAX_ARRAYS = 10_000

_NPY_HEADER_BYTES = 1024  # more than numpy's header takes for any plain dtype and shape
_MAX_EXPANSION = 100
_FREE_EXPANSION_BYTES = 32 * 2**20


def _is_bomb(unpacked: int, packed: int) -> bool:
    return unpacked > max(_FREE_EXPANSION_BYTES, _MAX_EXPANSION * packed)


def _check_size(unpacked: int, arrays: int) -> None:
    if unpacked > MAX_MODEL_BYTES or arrays > MAX_ARRAYS:
        raise ValueError(
            f"it holds {unpacked:,} bytes in {arrays:,} arrays, and the limit is "
            f"{MAX_MODEL_BYTES:,} bytes in {MAX_ARRAYS:,}; train on fewer examples"
        )


def write_arrays(path: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write `arrays` to `path` as a .npz that `Archive` accepts."""
    unpacked = sum(array.nbytes + _NPY_HEADER_BYTES for array in arrays.values())
    _check_size(unpacked, len(arrays))
    with replacing(path) as file:
        _write_zip(file, arrays, zipfile.ZIP_DEFLATED)
        if _is_bomb(unpacked, file.tell()):  # it packs so well that loading would refuse it
            file.seek(0)
            file.truncate()
            _write_zip(file, arrays, zipfile.ZIP_STORED)


def _write_zip(file: BinaryIO, arrays: Mapping[str, NDArray[Any]], method: int) -> None:
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """The arrays of a .npz, each read on demand once its size is known to be harmless."""

    def __init__(self, file: BinaryIO) -> None:
        packed = os.fstat(file.fileno()).st_size
        _check_size(packed - MAX_MODEL_BYTES // 100, 0)  # deflating noise adds a little
        if file.read(2) != b"PK":
            raise ValueError("it is not a fastetalon model")
        self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        unpacked = sum(member.file_size for member in members)
        _check_size(unpacked, len(members))
        if _is_bomb(unpacked, packed):
            raise ValueError(f"its {packed:,} bytes would unpack to {unpacked:,}")
        self._unread = {member.filename: member for member in members}

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._unread

    def take(self, name: str) -> NDArray[Any]:
        """Read the array `name`. Each can be read only once, which bounds the memory."""
        if name not in self:
            raise ValueError(f"the array {name} is missing")
        member = self._unread.pop(f"{name}.npy")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"the array {name} has an unknown compression")
        with self._zip.open(member) as stream:
            if npy.read_magic(stream) != (1, 0):
                raise ValueError(f"the array {name} has an unknown layout")
            shape, _, dtype = npy.read_array_header_1_0(stream)
            if dtype.kind not in "biufcUS" or not dtype.itemsize:
                raise ValueError(f"the array {name} has dtype {dtype}, which no model stores")
            # Reading to the very end is also what makes zipfile verify the checksum.
            if stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
                raise ValueError(f"the array {name} declares the shape {shape}, unlike its data")
            stream.seek(0)
            return npy.read_array(stream, allow_pickle=False)
