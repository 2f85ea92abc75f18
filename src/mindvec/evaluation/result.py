from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    """A score over the `covered` items, out of `total`, whose words all have vectors."""

    score: float | None  # None where it is undefined
    covered: int
    total: int
