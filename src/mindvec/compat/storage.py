from typing import NamedTuple, Any
class Stored(NamedTuple):
    keys: Any
    vectors: Any
    attributes: Any
    model: Any=None
    outputs: Any=None
