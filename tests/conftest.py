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
