"""How far a run has come, and what it has measured."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from mindvec.kernels.layout import Tally


@dataclass
class History:
    step: int = 0
    train_seconds: float = 0.0
    merges: int = 0
    merged_bytes: int = 0  # that each rank put into AllReduce
    epochs: list[Tally] = field(default_factory=list)  # the last may be unfinished

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> History:
        return replace(cls(**fields), epochs=[Tally(**tally) for tally in fields["epochs"]])

    def add(self, epoch: int, tally: Tally) -> None:
        if epoch == len(self.epochs):
            self.epochs.append(Tally())
        self.epochs[epoch] += tally

    def epoch_reports(self) -> list[dict[str, Any]]:
        return [
            {
                "epoch": number,
                "loss": tally.mean_loss,
                "pairs": round(tally.pairs),
                "terms": {"negative_sampling": tally.mean_loss},
            }
            for number, tally in enumerate(self.epochs, 1)
        ]
