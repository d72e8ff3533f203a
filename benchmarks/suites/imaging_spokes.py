"""`FourierSketch.off_grid` on true spokes against `pics -t`. Needs `bart` and MIXNORM_DATA.

Times are CPU seconds. `pics` is tuned on the truth over ten settings, on the first frames, and its
best is run on the whole series.
"""

import time
from functools import partial

import mixnorm as mn
from benchmarks import bart
from benchmarks.harness import Bench
from benchmarks.spokes import SETTINGS, SPOKES, Spokes
from benchmarks.suites.imaging_measured import record
from mixnorm.studies.instances import relative_error

PILOT_FRAMES = 6


def run(bench: Bench) -> None:
    for case in SPOKES:
        images, kspace, trajectory, maps = case.draw()
        started = time.process_time()
        data = mn.FourierSketch.off_grid(kspace, trajectory, images.shape[1:], maps)
        estimate = mn.recover(data, seed=bench.seed).matrix().T.reshape(images.shape)
        seconds, error = time.process_time() - started, relative_error(estimate, images)
        rival = tuned_pics(case)
        record(bench, str(case), error, seconds, rival)
        bench.target("error over BART's", error / rival["error"], at_most=0.7, case=str(case))
        bench.target("times sooner", rival["seconds"] / seconds, at_least=2, case=str(case))


def tuned_pics(case: Spokes) -> dict:
    images, kspace, trajectory, maps = case.draw()

    def attempt(setting: str, frames: int | None = None) -> dict[str, float]:
        found, seconds = bart.pics_off_grid(setting, kspace[:frames], trajectory[:frames], maps)
        return {"error": relative_error(found, images[:frames]), "seconds": seconds}

    pilot = bart.best(SETTINGS, partial(attempt, frames=PILOT_FRAMES))
    return bart.best([pilot["setting"]], attempt)
