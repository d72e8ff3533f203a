import io
import subprocess
import sys

import numpy as np

import mixnorm as mn
from mixnorm.core import clock

SMALL_SOLVE = """
import sys, numpy as np, mixnorm as mn
rng = np.random.default_rng(0)
data = mn.sketch(rng.standard_normal((12, 2)) @ rng.standard_normal((2, 20)), 5, noise=0.1)
mn.kernels.prefer_compiled() if sys.argv[1] == "compiled" else None
print(mn.solve(data, radius=5, alpha=4, tol=1e-7).objective)
print(*sorted({"numba", "matplotlib", "cvxpy", "pandas", "sklearn"} & set(sys.modules)))
"""


def test_a_small_solve_loads_nothing_heavy_and_matches_the_compiled_kernels():
    interpreted, compiled = (
        subprocess.check_output([sys.executable, "-c", SMALL_SOLVE, mode], text=True).split()
        for mode in ("interpreted", "compiled")
    )
    assert interpreted[1:] == []
    assert compiled[1:] == ["numba"]
    assert abs(float(interpreted[0]) / float(compiled[0]) - 1) < 1e-7


def test_completing_an_array_loads_no_pandas(tmp_path):
    matrix = np.outer(np.arange(1, 7), np.arange(1, 8)) * (1 + 1j)
    matrix[0, 0] = np.nan
    np.save(tmp_path / "in.npy", matrix)
    script = "import sys, mixnorm.cli as c; print(c.main(), 'pandas' in sys.modules)"
    command = [sys.executable, "-c", script, "complete", "in.npy", "-o", "out.npy", "-q"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["0", "False"]


def test_progress_is_shown_in_a_terminal_only(monkeypatch):
    monkeypatch.setattr(clock, "PROGRESS_DELAY_SECONDS", 0)
    for is_terminal in (True, False):
        stream = io.StringIO()
        stream.isatty = lambda answer=is_terminal: answer
        monkeypatch.setattr(sys, "stderr", stream)
        mn.solve(mn.sketch(np.eye(4), 3), radius=1)
        assert ("goal 0.001" in stream.getvalue()) == is_terminal
