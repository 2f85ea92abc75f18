"""Named arrays in MindSpore's .ckpt format."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore.train import checkpoint_pb2
from numpy.typing import NDArray

from mindvec.errors import InputError

_TYPE_NAMES = {"float32": "Float32", "int32": "Int32", "uint8": "UInt8"}
_SLICE_BYTES = 1 << 20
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
            for message in _messages(name, array):
                checksum = zlib.crc32(message, checksum)
                file.write(message)
        file.write(_CRC_MARK + checksum.to_bytes(_CRC_BYTES, "big"))


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    damaged = DamagedCheckpointError(f"{path} is damaged, or is not a mindvec checkpoint")
    try:
        # MindSpore would take a file that is cut short for one that has no CRC, and accept it.
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - len(_CRC_MARK) - _CRC_BYTES))
            if file.read(len(_CRC_MARK)) != _CRC_MARK:
                raise damaged
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix != ".ckpt":
        raise InputError(f"MindSpore opens a checkpoint only if its name ends in .ckpt: {path}")
    try:
        parameters = ms.load_checkpoint(str(path), crc_check=True)
    except (ValueError, RuntimeError):
        raise damaged from None
    return {name: parameter.asnumpy() for name, parameter in parameters.items()}


def _messages(name: str, array: NDArray[Any]) -> Iterator[bytes]:
    rows, type_name = np.atleast_1d(array), _TYPE_NAMES[array.dtype.name]
    step = max(1, _SLICE_BYTES // rows[0].nbytes)
    for first in range(0, len(rows), step):
        message = checkpoint_pb2.Checkpoint()
        tensor = message.value.add(tag=name).tensor
        tensor.dims.extend(array.shape)
        tensor.tensor_type = type_name
        tensor.tensor_content = rows[first : first + step].tobytes()
        yield message.SerializeToString()
