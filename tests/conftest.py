import json
import os

import pytest

# Tests are many small problems, often run in parallel; BLAS threads would only contend.
for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{_library}_NUM_THREADS", "1")


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command line, check its exit code, and return what it reports."""
    from mixnorm.cli import main  # NumPy must load after the thread limits above

    def run(line, code=0):
        assert main([*line.split(), "--json"]) == code
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture(scope="session")
def sittings():
    """Ratings given in four sittings per user, each in a mood of its own; and those to ask for."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    users, sitting = np.repeat(np.arange(100), 40), np.repeat(np.arange(400), 10)
    items = np.concatenate([rng.choice(300, 40, replace=False) for _ in range(100)])
    rating = 3 + rng.normal(0, 0.5, 300)[items] + rng.normal(0, 0.8, 400)[sitting]
    rating = np.clip(np.rint(rating + rng.normal(0, 0.3, 4000)), 1, 5)
    timestamp = rng.integers(1e9, 1.1e9, 400)[sitting] + rng.integers(600, size=4000)
    frame = pd.DataFrame({"user": users, "item": items, "rating": rating, "timestamp": timestamp})
    return frame.sample(frac=1, random_state=0), rng.random(4000) < 0.1
