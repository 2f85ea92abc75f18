"""Prints the support table of docs/devices.md from the back ends' declarations."""

from mindvec.backends.declared import BACKENDS

REPEATS = {
    "in lockstep": "on several synchronised threads",
    "on one stream": "on one CUDA thread block",
    "on one thread": "on one thread",
}


def _described(limits):
    ranges = [f"`{name}` {low:g} to {high:g}" for name, (low, high) in limits.ranges.items()]
    without = [f"no `{name}`" for name in limits.without]
    return ", ".join(ranges + without)


def support_table():
    features = dict.fromkeys(name for backend in BACKENDS[::-1] for name in backend.features)
    rows = {
        "Back end": lambda b: f"`{b.name}`",
        "---": lambda b: "---",
        "`engine`": lambda b: f"`{b.engine}`",
        "`device_target`": lambda b: ", ".join(b.devices),
        **{f"`{n}`": lambda b, n=n: "yes" if n in b.features else "no" for n in features},
        "Further limits": lambda b: _described(b.limits) or "none",
        "int16 (`fixed_point`)": lambda b: f"with {_described(b.int16)}" if b.int16 else "no",
        "`bands`": lambda b: (
            "in int16, with shrinking windows, up to 60 negatives for a window, "
            + _described(b.bands)
            if b.bands
            else "no"
        ),
        "`shared_negatives`": lambda b: (
            f"yes. Turning it off needs {_described(b.own_negatives)}" if b.own_negatives else "no"
        ),
        "`deterministic`": lambda b: REPEATS[b.repeats],
    }
    return "".join(
        f"| {name} | {' | '.join(map(cell, BACKENDS))} |\n" for name, cell in rows.items()
    )


if __name__ == "__main__":
    print(support_table(), end="")
