"""JSON as an array of bytes, for values that are too large for a tensor file's header."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_json(value: Any) -> NDArray[np.uint8]:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


def from_json(array: NDArray[np.uint8]) -> Any:
    return json.loads(str(array.data, "utf-8", "surrogatepass"))
