import subprocess
import sys
from pathlib import Path

import mixnorm as mn

ROOT = Path(__file__).parents[1]
PROGRAM = """import mixnorm as mn
fit = mn.solve(mn.sketch([[1.0]]), radius=1.0)
reveal_type(fit)
mn.recovr
"""


def test_every_public_name_loads():
    assert {"solve", "recover", "ColumnSketch", "theory"} <= set(mn.__all__)
    assert all(getattr(mn, name).__name__.endswith(name) for name in mn.__all__)


def test_mypy_sees_the_public_names_and_no_others(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert lines[0].endswith('.Fit"')
    assert 'program.py:4: error: Module has no attribute "recovr"' in lines[1]
    assert lines[2].startswith("Found 1 error")
