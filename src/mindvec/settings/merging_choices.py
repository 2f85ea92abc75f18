"""Chooses how several ranks merge their tables. distributed/merging.py has the rules."""

from __future__ import annotations

from mindvec.settings.choices import Choices
from mindvec.settings.facts import CorpusFacts

SMALL_TABLE_FLOATS = 1 << 21

FEWEST_ROUNDS_IF_LATE = 16
"""With fewer rounds in an epoch, a merge that comes a round late costs points on analogies."""

_MOST_RANKS_ON_A_SMALL_CORPUS = 8  # 64 lose four points on analogies

_FULL_BOOST, _WINDOWS_OF_A_SHORT_RUN = 1.4, 10**7  # a boost of 2 would make merges oscillate


def choose_merging(choices: Choices, corpus: CorpusFacts, ranks: int) -> None:
    passes = choices["train_epoch"] * choices["data_epoch"]
    _choose_boost(choices, ranks, corpus.windows * passes)
    if choices["optimizer"] == "adam":  # which averages gradients, and merges nothing
        return
    has_short_epochs = choices["rounds_per_epoch"] < FEWEST_ROUNDS_IF_LATE
    if has_short_epochs and ranks > _MOST_RANKS_ON_A_SMALL_CORPUS:
        choices.warnings.append(
            f"each of the {ranks} ranks gets little text, so fewer ranks would give better vectors"
        )
    if has_small_tables(choices, corpus):
        because = "small tables are merged quickly, and every checkpoint then resumes exactly"
        choices.require("merges_whole_tables", True, because)
    elif has_short_epochs:
        choices.require("merges_late", False, "an epoch has too few rounds for late merges")
    elif choices["engine"] == "fused":
        choices.require("merges_late", True, "a thread can merge while the kernel trains")
    elif choices["device_target"] == "Ascend" and choices["loss"] != "global_hinge":
        # That loss has a collective in its step, which must not overtake the merge's.
        choices.require("merges_late", True, "an NPU can merge in a stream of its own")


def has_small_tables(choices: Choices, corpus: CorpusFacts) -> bool:
    return bool(corpus.words * choices["emb_size"] <= SMALL_TABLE_FLOATS)


def _choose_boost(choices: Choices, ranks: int, windows: int) -> None:
    """Chooses the boost of distributed.merging.merged_change. A low one acts as a lower rate.

    The values were tuned at 2, 4 and 8 ranks, by benchmarks/ranks.py.
    """
    if windows < _WINDOWS_OF_A_SHORT_RUN:
        choices.default(
            "merge_boost", _FULL_BOOST, "a short run needs the full updates of every rank"
        )
    else:  # the graph engine, whose rates are capped, does best with the boost of eight ranks
        boost = (
            min((ranks / 4) ** 0.5, _FULL_BOOST) if choices["engine"] == "fused" else _FULL_BOOST
        )
        choices.default("merge_boost", boost, f"this value is best for a long run on {ranks} ranks")
