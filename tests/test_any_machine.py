"""Read-only installs, other BLAS libraries, and clusters that lack this mixnorm."""

import os
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client
from loopback import loopback_cluster
from threadpoolctl import ThreadpoolController

import mixnorm as mn
from mixnorm.core import threads

KERNEL = """
from mixnorm.kernels import choose, kernel

@kernel
def twice(x):
    return 2 * x

print(choose(twice, columns=1e9)(21))
"""


def run(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, text=True, env=environment | variables).strip()


def test_kernels_compile_where_no_folder_is_writable(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too, which permissions do not
    assert run(tmp_path / "script.py", HOME=str(blocked)) == "42"


def test_compiling_does_not_count_against_a_time_limit(tmp_path):
    start = "import time; from mixnorm.core.clock import Clock\n"
    start += "from mixnorm.kernels import compile_seconds\n"
    start += "started, clock = time.perf_counter(), Clock()\n"
    end = "print(clock.elapsed, compile_seconds(), time.perf_counter() - started)"
    (tmp_path / "script.py").write_text(start + KERNEL + end)
    _, charged, compiling, whole = map(float, run(tmp_path / "script.py").split())
    assert 0 < compiling <= whole - charged


def test_the_serial_blas_inside_scs_does_not_shrink_the_pool():
    code = (
        "import scs, threadpoolctl; from mixnorm.core.threads import thread_count\n"
        "with threadpoolctl.threadpool_limits(2): print(thread_count())"
    )
    assert run("-c", code, VECLIB_MAXIMUM_THREADS="2") == "2"


def test_a_blas_that_cannot_be_asked_leaves_the_count_to_the_environment(monkeypatch):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(6), raising=False)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.thread_count() == 6
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.thread_count() == 3
    assert list(threads.parallel_map(abs, [-1, -2])) == [1, 2]


def test_a_cluster_without_this_version_is_named(monkeypatch):
    data = mn.sketch(np.eye(4), 3)
    with loopback_cluster(1, silence_logs=50) as cluster, Client(cluster) as client:
        for change, has in [
            ("import mixnorm; mixnorm.__version__ = '0.0.1'", "mixnorm 0.0.1"),
            ("import sys; sys.modules['mixnorm'] = None", "no mixnorm"),
        ]:
            client.run(exec, change, {})
            with pytest.raises(OSError, match=f"the Dask worker .* has {has}; install"):
                mn.solve(data, radius=1, client=client)
        monkeypatch.setattr(mn, "__version__", "0.0.2")  # the scheduler runs in this process
        with pytest.raises(OSError, match=r"the Dask scheduler has mixnorm 0\.0\.2"):
            mn.solve(data, radius=1, client=client)
