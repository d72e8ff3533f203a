"""Run suites and write their timings and targets as CSV files."""

import argparse
import os
import secrets
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

SUITES = [found.name for found in iter_modules([str(Path(__file__).parent / "suites")])]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument("--threads", type=int, default=1, help="for every method; default: 1")
    parser.add_argument("--output", type=Path, default=Path("results/benchmarks"))
    parser.add_argument("--record", action="store_true", help="write docs/timings/SUITE.csv too")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is named {', '.join(unknown)}")
    # Set before NumPy loads, and inherited by the commands that suites start.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)

    import pandas as pd

    from benchmarks.harness import Bench

    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.suites or SUITES:
        bench = Bench(options.seed, options.threads)
        import_module(f"benchmarks.suites.{name}").run(bench)
        for kind, rows in (("timings", bench.rows), ("targets", bench.targets)):
            table = pd.DataFrame(rows).assign(seed=options.seed, threads=options.threads)
            table.to_csv(options.output / f"{name}.{kind}.csv", index=False, float_format="%.5g")
        if options.record:
            bench.publish(name)


if __name__ == "__main__":
    main()
