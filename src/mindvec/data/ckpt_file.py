"""Named arrays in MindSpore's .ckpt format."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from google.protobuf.message import DecodeError
from mindspore.train import checkpoint_pb2
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.io.crc import crc32
from mindvec.io.writing import start_sync
from mindvec.progress import watching

_TYPE_NAMES = {"float32": "Float32", "int32": "Int32", "uint8": "UInt8"}
_SLICE_BYTES, _SLICES_PER_SYNC = 1 << 19, 8
_CRC_MARK, _CRC_BYTES = b"crc_num", 10


class DamagedCheckpointError(InputError):
    pass


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Writes what `save_checkpoint(crc_check=True)` would, in smaller slices.

    That function holds several copies of a whole table at once, and spends most of its time on
    faulting them in. The format lets a tensor be any number of slices under one name.
    """
    checksum = 0
    with path.open("wb") as file:
        for name, array in arrays.items():
            for number, part in enumerate(_slices(array), 1):
                header = _header(name, array.shape, part.dtype.name, part.nbytes)
                checksum = crc32(part.data, crc32(header, checksum))
                file.writelines([header, part.data])
                if number % _SLICES_PER_SYNC == 0:
                    start_sync(path)
        file.write(_CRC_MARK + checksum.to_bytes(_CRC_BYTES, "big"))


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Reads a checkpoint's arrays, a slice at a time.

    `load_checkpoint` holds several copies of the file, and mistakes a truncated file for one
    without a CRC.
    """
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            with watching(f"checking {path.name}", size, "bytes", file.tell):
                end = _end_of_whole_messages(file)
            file.seek(0)
            with watching(f"reading {path.name}", size, "bytes", file.tell):
                return _joined_slices(file, end)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, DecodeError):
        raise DamagedCheckpointError(f"{path} is damaged, or is not a mindvec checkpoint") from None


def _end_of_whole_messages(file: IO[bytes]) -> int:
    end, checksum = os.fstat(file.fileno()).st_size - len(_CRC_MARK) - _CRC_BYTES, 0
    for first in range(0, end, _SLICE_BYTES):
        checksum = crc32(file.read(min(_SLICE_BYTES, end - first)), checksum)
    if file.read() != _CRC_MARK + checksum.to_bytes(_CRC_BYTES, "big"):
        raise ValueError
    return end


def _joined_slices(file: IO[bytes], end: int) -> dict[str, NDArray[Any]]:
    types = {name: np.dtype(numpy_name) for numpy_name, name in _TYPE_NAMES.items()}
    arrays: dict[str, NDArray[Any]] = {}
    filled: dict[str, int] = {}
    while file.tell() < end:
        file.read(1)  # the number of the message's one field; its length follows, 7 bits a byte
        size = shift = 0
        while (byte := file.read(1)[0]) >= 0x80:
            size, shift = size | (byte & 0x7F) << shift, shift + 7
        value = checkpoint_pb2.Checkpoint.Value.FromString(file.read(size | byte << shift))
        part = np.frombuffer(value.tensor.tensor_content, types[value.tensor.tensor_type])
        if value.tag not in arrays:
            arrays[value.tag], filled[value.tag] = np.zeros(value.tensor.dims, part.dtype), 0
        arrays[value.tag].reshape(-1)[filled[value.tag] :][: len(part)] = part
        filled[value.tag] += len(part)
    return arrays


def _slices(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    rows = np.atleast_1d(array)
    step = max(1, _SLICE_BYTES // (4 * rows[0].size))
    return (np.ascontiguousarray(rows[first : first + step]) for first in range(0, len(rows), step))


@functools.lru_cache(maxsize=16)
def _header(name: str, shape: tuple[int, ...], dtype: str, size: int) -> bytes:
    """Returns a slice's message up to its values, which protobuf would copy three times."""
    message = checkpoint_pb2.Checkpoint()
    tensor = message.value.add(tag=name).tensor
    tensor.dims.extend(shape)
    tensor.tensor_type = _TYPE_NAMES[dtype]
    tensor.tensor_content = bytes(size)
    return bytes(message.SerializeToString()[:-size])
