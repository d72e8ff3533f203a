"""The first program after installing, which compiles its loops, beside the same program again.

Each is a new process, and the first starts with an empty cache. Times are CPU seconds.
"""

import os
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd

import mixnorm as mn
from benchmarks.harness import cpu_clock
from benchmarks.suites.interfaces import hide, noisy_low_rank

START = """
import numpy as np, mixnorm as mn
holed = np.load("holed.npy")
seen = np.nonzero(~np.isnan(holed))
entries, sketch = mn.Entries(*seen, holed[seen], holed.shape), mn.load_sketch("sketch.npz")
"""
CALLS = {
    "solve, mixed norm on a sketch": "mn.solve(sketch, radius=len(holed) ** 0.5)",
    "solve, max norm on entries": "mn.solve(entries, 'max', 3)",
    "recover, entries": "mn.recover(entries)",
}
COMMANDS = {
    "recover, sketch": "recover sketch.npz -o out.npy",
    "complete": "complete table.csv -o out.csv",
}
SHAPES = (40, 60), (200, 2_000)


def write_inputs(rng, shape):
    matrix = noisy_low_rank(rng, shape)
    mn.sketch(matrix, 20).save("sketch.npz")
    np.save("holed.npy", hide(rng, matrix, 0.7))
    table = hide(rng, matrix[: shape[0] // 10].T)
    pd.DataFrame(table).add_prefix("x").to_csv("table.csv", index=False)


def run(bench):
    bench.clock = cpu_clock
    programs = [(name, ["-c", START + call], "library") for name, call in CALLS.items()]
    programs += [(n, ["-m", "mixnorm", *c.split()], "command line") for n, c in COMMANDS.items()]
    for shape in SHAPES:
        case = f"from a {shape[0]}x{shape[1]} matrix"
        for name, words, interface in programs:
            with (
                TemporaryDirectory() as folder,
                chdir(folder),
                patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
            ):
                write_inputs(bench.rng(case), shape)
                for which in ("first after installing", "again"):
                    bench.command(name, case, which, [sys.executable, *words], interface)
