"""Score `recover`, on one thread and by CPU time.

over_rival and over_release are its error over that of the best baseline and of the first release.
Coverage is of 90% intervals: overall, in the tenth of columns with the largest residuals, and in
the tenth of cells with the largest estimates and standard errors. Real data is read from the
folder MIXNORM_DATA. To score the release, put its `src` on PYTHONPATH.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import mixnorm as mn
from benchmarks.harness import Bench
from benchmarks.scorecard.families import FAMILIES, draw
from benchmarks.scorecard.rivals import best_rival
from benchmarks.scorecard.scoring import score
from benchmarks.scorecard.summary import by_family, compared, targets

SEEDS = {"development": (0, 1), "fresh": tuple(range(8201, 8206))}
WARM_UPS = "sketch/huge-values", "sketch/small", "entries/table", "entries/plain", "dense/plain"
KEYS = ["family", "seed", "digest"]


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.scorecard", description=__doc__)
    parser.add_argument("families", nargs="*", help="parts of names, such as sketch/ or outliers")
    parser.add_argument("--seeds", default="development", help="development, fresh, or 0,1,...")
    parser.add_argument("--output", type=Path, default=Path("results/scorecard/rows.csv"))
    parser.add_argument("--show", action="store_true", help="summarise OUTPUT without running")
    parser.add_argument("--rows", action="store_true", help="print every problem as it ends")
    parser.add_argument("--record", action="store_true", help="write docs/timings/scorecard.csv")
    options = parser.parse_args()
    names = [n for n in sorted(FAMILIES) if any(part in n for part in options.families or [""])]
    if not names:
        parser.error(f"the families are {', '.join(sorted(FAMILIES))}")
    release = _read(sorted(Path(__file__).parent.glob("release*.csv")))
    if not options.show:
        seeds = SEEDS.get(options.seeds) or tuple(map(int, options.seeds.split(",")))
        with threadpool_limits(1):
            _run(names, seeds, release, options.output, options.rows)
    rows = compared(_read([options.output]).query("family in @names"), release)
    print(by_family(rows).to_string(float_format="{:.3g}".format, na_rep=""))
    bench = Bench(seed=0, threads=1, quiet=True)
    for family, measure, value, low, high in targets(rows):
        bench.target(measure, value, low, high, case=family)
    met = sum(target["met"] for target in bench.targets)
    print(f"{met} of {len(bench.targets)} targets met, in {rows['seconds'].sum():.0f} s of CPU")
    if options.record:
        bench.publish("scorecard")


def _read(paths):
    tables = [pd.read_csv(path, dtype={"digest": str}) for path in paths]
    empty = pd.DataFrame(columns=[*KEYS, "error", "seconds", "rival", "rival_error"])
    return pd.concat(tables, ignore_index=True) if tables else empty


def _run(names, seeds, release, output, verbose):
    """Baselines run only on problems that neither the release's record nor `output` holds."""
    known = pd.concat([_read([output] if output.exists() else []), release])
    rivals = {tuple(row[:3]): row[3:] for row in known[[*KEYS, "rival", "rival_error"]].to_numpy()}
    mn.kernels.prefer_compiled()
    for name in WARM_UPS:
        if any(other.startswith(name.split("/")[0]) for other in names):
            score(draw(name, 999))
    output.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, seed in ((name, seed) for name in names for seed in seeds):
        try:
            problem = draw(name, seed)
        except FileNotFoundError as error:
            print(f"skipped {name}: {error}")
            continue
        key = (name, seed, f"{np.linalg.norm(problem.y):.6e}")
        rival, error = rivals[key] if key in rivals else best_rival(problem)
        row = dict(zip(KEYS, key, strict=True), shape="x".join(map(str, problem.truth.shape)))
        rows.append(row | {"rival": rival, "rival_error": error} | score(problem))
        pd.DataFrame(rows).to_csv(output, index=False, float_format="%.5g")
        if verbose:
            shown = (f"{k}={v:.3g}" if isinstance(v, float) else v for k, v in rows[-1].items())
            print(*shown, flush=True)


if __name__ == "__main__":
    main()
