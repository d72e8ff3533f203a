"""`recover` on measured k-space against BART's `pics`. Needs `bart` and MIXNORM_DATA.

Times are CPU seconds. `pics` is tuned on the truth over ten settings; `recover` gets no maps.
"""

import time
from statistics import geometric_mean

import mixnorm as mn
from benchmarks import bart
from benchmarks.harness import Bench
from benchmarks.measured_scans import BRAINS, CARBONS, Brain, Carbon


def run(bench: Bench) -> None:
    ratios = [brain(bench, case) for case in BRAINS]
    name = "error over BART's, geometric mean"
    bench.target(name, geometric_mean(ratios), at_most=0.9, case="measured brain")
    ratios = [carbon(bench, case) for case in CARBONS]
    bench.target(name, geometric_mean(ratios), at_most=0.85, case="carbon-13")


def brain(bench: Bench, case: Brain) -> float:
    kspace, mask, truth = case.draw()
    maps = bart.espirit_maps(kspace[0], "-c0")

    def attempt(setting: str) -> dict[str, float]:
        image, seconds = bart.pics(setting, kspace, maps)
        error, patch = case.errors(image, truth)
        return {"error": error, "patch": patch, "seconds": seconds}

    rival = bart.best(case.settings, attempt)
    image, seconds = recovered(bench, kspace, mask)
    error, patch = case.errors(image, truth)
    record(bench, str(case), error, seconds, rival)
    bench.target("error over BART's", error / rival["error"], at_most=0.9, case=str(case))
    bench.target("worst patch over BART's", patch / rival["patch"], at_most=1, case=str(case))
    return error / rival["error"]


def carbon(bench: Bench, case: Carbon) -> float:
    kspace, shown, hidden = case.draw()

    def attempt(setting: str) -> dict[str, float]:
        images, seconds = bart.pics(setting, (kspace * shown)[:, None], shown[:1] | True)
        return {"error": case.error(images, kspace, hidden), "seconds": seconds}

    rival = bart.best(case.settings, attempt)
    images, seconds = recovered(bench, kspace * shown, shown)
    error = case.error(images, kspace, hidden)
    record(bench, str(case), error, seconds, rival)
    return error / rival["error"]


def recovered(bench: Bench, kspace, mask):
    started = time.process_time()
    images = mn.recover(mn.FourierSketch(kspace, mask), seed=bench.seed).matrix().T
    return images, time.process_time() - started


def record(bench: Bench, case: str, error: float, seconds: float, rival: dict) -> None:
    bench.record("MRI", case, "recover", seconds).note(error=error)
    method = f"BART pics {rival['setting']}"
    bench.record("MRI", case, method, rival["seconds"]).note(error=rival["error"])
