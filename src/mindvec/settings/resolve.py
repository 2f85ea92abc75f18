"""Turns what the user asked for into what a run does. Every automatic choice is made from here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from mindvec.errors import InputError
from mindvec.kernels.sampling import keep_probabilities
from mindvec.settings.backend_choice import choose_backend
from mindvec.settings.choices import Choices
from mindvec.settings.config import Config
from mindvec.settings.conflicts import ngram_conflict
from mindvec.settings.declarations import MAX_WINDOW, SETTINGS, default_of
from mindvec.settings.facts import CorpusFacts, Facts
from mindvec.settings.losses import LOSSES
from mindvec.settings.merging_choices import choose_merging
from mindvec.settings.run_spec import RunSpec
from mindvec.settings.small_vocabularies import share_of_rate
from mindvec.settings.step_sizes import choose_step_sizes
from mindvec.settings.supports import Supports

USUAL_LR = {"sgd": 0.05, "adam": 1e-3}
"""Each optimizer's default learning rate for plain skip-gram."""

# A precaution: on eight ranks, shared negatives lower SimLex-999 slightly.
_MOST_RANKS_SHARING = 4

# On a directed ring of 300 nodes, bands found only half of the nearest nodes. On 600, all.
_FEWEST_WINDOWS_FOR_BANDS, _FEWEST_WORDS_FOR_BANDS = 1_000_000, 1000
_MOST_NEGATIVES_IN_BANDS = 60

# With less subsampling a frequent row is rounded millions of times. In a small catalogue that noise
# costs the row a sixth of its true neighbours, so there fixed point must be asked for.
_LARGEST_SAMPLE_FOR_INT16 = 1e-3


class InputRules(Protocol):
    """The part of inputs.base.Input that chooses a kind of input's own defaults."""

    @property
    def setting(self) -> str: ...

    def choose_defaults(self, choices: Choices, facts: Facts) -> None: ...

    def choose_by_counts(self, choices: Choices, counts: NDArray[np.int64]) -> None: ...


def resolve(
    config: Config, facts: Facts, backends: Sequence[Supports], kind: InputRules
) -> RunSpec:
    """Returns the final value of every setting, or refuses impossible settings.

    The function is pure, and may be called before all facts are known.
    """
    choices = Choices(config, facts.decided, facts.ranks)
    _follow_earlier_subwords(choices, facts.pre_trained_ngrams)
    _follow_inputs(choices, facts)
    if config.run_distribute and choices[kind.setting] == "-":
        raise InputError("several ranks cannot share standard input. Save the input in a file")
    kind.choose_defaults(choices, facts)
    _check_companions(config, choices, facts)
    earlier = choices.earlier.get("recommender")  # it decided which events a resumed run trains on
    if earlier and earlier.value != choices["recommender"]:
        choices.require("recommender", *earlier)
    _choose_rates(choices)
    backend = choose_backend(choices, facts, backends)
    placement = choices.earlier.keys() & {"engine", "device_target"}
    if any(choices.earlier[name].value != choices[name] for name in placement):
        for name in ("shared_negatives", "fixed_point", "bands"):  # chosen for another back end
            choices.earlier.pop(name, None)
    corpus = facts.corpus or CorpusFacts(words=1, blocks=1)
    if (counts := corpus.counts) is not None:
        kind.choose_by_counts(choices, counts)
        _lower_rates(choices, counts)
        corpus = corpus._replace(
            windows=int(keep_probabilities(counts, choices["sample"]) @ counts)
        )
    _choose_sharing(choices, backend, facts.ranks)
    _choose_number_format(choices, backend)
    _choose_bands(choices, backend, corpus)
    _choose_threads(choices, backend, facts)
    _choose_checkpoints(choices)
    choose_step_sizes(choices, backend, corpus, facts.ranks)
    if facts.ranks > 1:
        choices.reasons["ranks"] = "RANK_SIZE says so"
        choose_merging(choices, corpus, facts.ranks)
    return RunSpec(
        **choices,
        backend=backend.name,
        run_id=facts.run_id,
        ranks=facts.ranks,
        local_ranks=facts.local_ranks,
        given=choices.given,
        reasons=choices.reasons,
        warnings=tuple(choices.warnings),
    )


def line_window(longest_line: int) -> int:
    """Returns the fixed window that spans every line."""
    if longest_line > MAX_WINDOW + 1:
        raise InputError(
            f"window_mode line takes lines of up to {MAX_WINDOW + 1} tokens, but one has "
            f"{longest_line:,}. Split the long lines, or use --window_mode fixed"
        )
    return longest_line - 1


def _check_companions(config: Config, choices: Choices, facts: Facts) -> None:
    """Refuses, or warns of, a setting that is given without another that it needs."""
    if (config.l2sp or config.freeze) and not config.pre_trained:
        name = "freeze" if config.freeze else "l2sp"
        raise InputError(f"{name} needs pre-trained vectors. Name them with --pre_trained")
    may_inherit = config.pre_trained and not facts.corpus  # the lengths of its n-grams
    if choices["min_ngram"] > choices["max_ngram"] and not may_inherit:
        raise InputError(ngram_conflict(choices["min_ngram"], choices["max_ngram"]))
    for name, own in SETTINGS.items():
        if (
            own.needs
            and not own.needs.is_met(choices)
            and getattr(config, name) != default_of(name)
        ):
            choices.warnings.append(f"{name} has no effect without {own.needs.name}")


def _follow_earlier_subwords(choices: Choices, lengths: range | None) -> None:
    """Turns subwords on if the pre-trained model has them, unless a setting rules that out."""
    if not lengths:  # a resumed run does not read pre_trained, and nor does any rank but the first
        for name in ("subwords", "min_ngram", "max_ngram"):
            if choices["pre_trained"] and name in choices.earlier:
                choices.default(name, *choices.earlier[name])
        return
    rivals = ("freeze",) if choices["pairs"] else ("l2sp", "freeze", "teacher")
    against = [name for name in rivals if choices[name]]
    against += ["optimizer adam"] * (choices["optimizer"] == "adam")
    because = (
        f"subwords cannot be combined with {against[0]}" if against else "pre_trained has subwords"
    )
    choices.default("subwords", not against, because)
    if not choices["subwords"]:
        if against and "subwords" not in choices.given:
            choices.warnings.append(
                f"the n-grams of pre_trained are left out, because {because}. "
                "Unseen words will have no vectors"
            )
        return
    choices.default("min_ngram", lengths[0], "pre_trained has n-grams of that length")
    choices.default("max_ngram", lengths[-1], "pre_trained has n-grams of that length")
    if (choices["min_ngram"], choices["max_ngram"]) != (lengths[0], lengths[-1]):
        choices.warnings.append(
            f"pre_trained has n-grams of {lengths[0]} to {lengths[-1]} characters. With other "
            "lengths, the known words keep their vectors, but the vectors of unseen words change"
        )


def _follow_inputs(choices: Choices, facts: Facts) -> None:
    if facts.demo_corpus:
        choices.default(
            "train_data_dir", facts.demo_corpus, "no corpus was named", keeps_earlier=False
        )
    if size := facts.pre_trained_size:
        if "emb_size" in choices.given and choices["emb_size"] != size:
            raise InputError(
                f"emb_size is {choices['emb_size']}, but {choices['pre_trained']} has {size} "
                "dimensions. Leave emb_size out, or make vectors of another size with --teacher"
            )
        choices.require("emb_size", size, "pre_trained has that many dimensions")
    elif choices["pre_trained"] and "emb_size" in choices.earlier:
        choices.default("emb_size", *choices.earlier["emb_size"])
    if facts.corpus and facts.corpus.longest_line:
        size = line_window(facts.corpus.longest_line)
        choices.require("window_size", size, "window_mode line spans the longest line")


def _choose_rates(choices: Choices) -> None:
    is_adam, usual = choices["optimizer"] == "adam", USUAL_LR[choices["optimizer"]]
    if is_adam:
        choices.default("lr", usual, "the default for Adam")
    elif own := LOSSES[choices["loss"]].lr:
        choices.default("lr", own, f"the default for loss {choices['loss']}")
    elif "lr" in choices.proposed:
        choices.default("lr", *choices.proposed["lr"])
    elif choices["subwords"] and choices["model"] == "cbow":  # 0.04 loses 0.03 on similarity
        choices.default("lr", 0.05, "the default for CBOW with subwords")
    elif choices["subwords"]:  # many words move an n-gram's row; at 0.05 analogies lose 3 points
        choices.default("lr", 0.04, "the default with subwords")
    elif choices["model"] == "cbow":  # a window moves one target, where skip-gram moves several
        choices.default("lr", 0.06, "the default for CBOW")
    else:
        choices.default("lr", usual, "the default for skip-gram")
    lr, fall = choices["lr"], 10 if is_adam else 500
    is_same_lr = "lr" in choices.earlier and choices.earlier["lr"].value == lr
    choices.default("end_lr", lr / fall, f"the default is lr / {fall}", keeps_earlier=is_same_lr)
    if not usual / 1000 <= lr <= usual * 50:
        choices.warnings.append(
            f"lr {lr:g} is far from the usual {usual:g}, so expect poor vectors"
        )
    if choices["end_lr"] > lr:
        raise InputError(f"end_lr must not be above lr, but {choices['end_lr']} is above {lr}")


def _lower_rates(choices: Choices, counts: NDArray[np.int64]) -> None:
    if "lr" in choices.given or "lr" in choices.earlier or "end_lr" in choices.given:
        return
    share = share_of_rate(Config.model_construct(**choices), choices["lr"] / 2, counts)
    if share < 1 and choices["optimizer"] == "sgd":
        because = f"each of the {len(counts):,} words is seen very often"
        for name in ("lr", "end_lr"):
            choices.default(name, float(f"{share * choices[name]:.2g}"), because)


def _choose_sharing(choices: Choices, backend: Supports, ranks: int) -> None:
    if backend.own_negatives is None:
        choices.require("shared_negatives", False, f"{backend.title} has no such mode")
    elif broken := backend.own_negatives.broken_by(choices):
        choices.require("shared_negatives", True, f"training with unshared negatives {broken}")
    elif ranks > _MOST_RANKS_SHARING:
        because = f"shared negatives can cost quality on over {_MOST_RANKS_SHARING} ranks"
        choices.default("shared_negatives", False, because)
    else:
        choices.default(
            "shared_negatives", True, "shared negatives are faster, and give equally good vectors"
        )


def _choose_number_format(choices: Choices, backend: Supports) -> None:
    if backend.int16 is None:
        choices.require("fixed_point", False, f"{backend.title} trains only in floats")
    elif not choices["shared_negatives"]:
        choices.require("fixed_point", False, "fixed point needs shared negatives")
    elif broken := backend.int16.broken_by(choices):
        choices.require("fixed_point", False, f"fixed point {broken}")
    elif "fixed_point" in choices.proposed:
        choices.default("fixed_point", *choices.proposed["fixed_point"])
    elif not 0 < choices["sample"] <= _LARGEST_SAMPLE_FOR_INT16:
        choices.default(
            "fixed_point",
            False,
            f"sample is {choices['sample']:g}, so frequent words would gather rounding noise",
        )
    else:
        choices.default("fixed_point", True, "fixed point is faster, and the settings allow it")


def _choose_bands(choices: Choices, backend: Supports, corpus: CorpusFacts) -> None:
    negatives = (choices["window_size"] + 1) * choices["neg_sample_num"]
    if backend.bands is None or not choices["fixed_point"]:
        choices.require("bands", False, "bands need the CPU kernel's fixed point")
    elif choices["window_mode"] != "shrinking":
        choices.require("bands", False, "bands stand for windows of random size")
    elif broken := backend.bands.broken_by(choices):
        choices.require("bands", False, f"training in bands {broken}")
    elif negatives > _MOST_NEGATIVES_IN_BANDS:
        choices.require("bands", False, f"a window has too many negatives for bands: {negatives}")
    elif corpus.windows < _FEWEST_WINDOWS_FOR_BANDS or corpus.words < _FEWEST_WORDS_FOR_BANDS:
        choices.default("bands", False, "bands suit only a larger corpus and vocabulary")
    else:
        choices.default("bands", True, "bands are faster, and give equally good vectors")


def _choose_threads(choices: Choices, backend: Supports, facts: Facts) -> None:
    is_deterministic = choices["deterministic"]
    has_own_negatives = not (choices["shared_negatives"] or LOSSES[choices["loss"]].has_tree)
    if is_deterministic and (backend.repeats != "in lockstep" or has_own_negatives):
        because = "several threads repeat exactly only in the CPU kernel, with shared negatives"
        choices.require("threads", 1, because)
    else:  # only a run that is to repeat exactly needs as many threads as before
        cores = max(1, facts.cores // facts.local_ranks)
        choices.default(
            "threads", cores, "each usable core gets one thread", keeps_earlier=is_deterministic
        )
    # Threads in lockstep learn from each other only when they merge, and a block has 64 spans.
    if is_deterministic and facts.corpus:
        most = max(8, 2 * facts.corpus.blocks)
        if choices["threads"] > most:
            choices.require(
                "threads",
                most,
                "on so small a corpus, more threads would merge their updates too seldom",
            )


def _choose_checkpoints(choices: Choices) -> None:
    """Saves after every epoch, at any cost, if the user asks for more checkpoints than usual."""
    if choices["save_checkpoint_steps"]:
        choices.require("checkpoints_every_epoch", True, "save_checkpoint_steps is given")
    elif choices["keep_checkpoint_max"] > Config.model_fields["keep_checkpoint_max"].default:
        choices.require("checkpoints_every_epoch", True, "keep_checkpoint_max is raised")
