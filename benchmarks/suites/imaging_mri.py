"""`recover` on MRI against BART's `pics` and AltGDmin-MRI. Needs `bart` and MIXNORM_DATA.

Times are CPU seconds. BART's runs take a quarter of an hour.
Its best run on each case is picked with the truth in hand.
"""

import time
from itertools import product
from statistics import geometric_mean

import numpy as np

import mixnorm as mn
from benchmarks import bart
from benchmarks.harness import Bench
from benchmarks.imaging_cases import FRESH_CASES, TARGET_CASES, Case, bart_settings, load
from mixnorm.studies.instances import relative_error

COMPLEX_90 = np.sqrt(np.log(10))  # standard errors within which 90% of complex errors lie


def run(bench: Bench) -> None:
    for group, cases in (("brain and PINCAT", TARGET_CASES), ("fresh series", FRESH_CASES)):
        rows = [compare(bench, case) for case in cases]
        found = {key: [row[key] for row in rows if key in row] for key in rows[0]}
        for name, value, limits in [
            ("error over BART's, worst", max(found["error"]), {"at_most": 0.95}),
            ("error over BART's, geometric mean", geometric_mean(found["error"]), {"at_most": 0.7}),
            ("times sooner, geometric mean", geometric_mean(found["sooner"]), {"at_least": 2}),
            ("error over AltGDmin-MRI's, worst", max(found["altgdmin"]), {"at_most": 0.5}),
            ("the same, geometric mean", geometric_mean(found["altgdmin"]), {"at_most": 0.5}),
            ("coverage of 90% discs, lowest", min(found["coverage"]), {"at_least": 0.85}),
            ("coverage of 90% discs, highest", max(found["coverage"]), {"at_most": 0.95}),
        ]:
            bench.target(name, value, case=group, **limits)
    measured_brain(bench)


def compare(bench: Bench, case: Case) -> dict[str, float]:
    images, kspace, mask, maps = case.draw()
    truth = images.reshape(len(images), -1).T
    started = time.process_time()
    data = mn.FourierSketch(kspace, mask, maps)
    found = mn.recover(data, seed=bench.seed)
    estimate, seconds = found.matrix(), time.process_time() - started
    error = relative_error(estimate, truth)
    bench.record("MRI", str(case), "recover", seconds).note(error=error)

    def attempt(setting: str) -> dict[str, float]:
        estimate, seconds = bart.pics(setting, kspace, maps)
        return {"error": relative_error(estimate, images), "seconds": seconds}

    rival = bart.best(bart_settings(case), attempt)
    method = f"BART pics {rival['setting']}"
    bench.record("MRI", str(case), method, rival["seconds"]).note(error=rival["error"])
    reach = COMPLEX_90 * found.stderr(*np.ogrid[: len(truth), : len(images)])
    row = {"error": error / rival["error"], "sooner": rival["seconds"] / seconds}
    row["coverage"] = np.mean(np.abs(estimate - truth) <= reach)
    if case.snr_db > 20:
        started = time.process_time()
        other = relative_error(mn.baselines.altgdmin_mri(data), truth)
        seconds = time.process_time() - started
        bench.record("MRI", str(case), "AltGDmin-MRI", seconds).note(error=other)
        row["altgdmin"] = error / other
    return row


def measured_brain(bench: Bench) -> None:
    """BART gets the best of three kinds of map. ESPIRiT needs a centre with no holes."""
    kspace = load("brain-8-coils", "kspace")[None]
    mask = kspace.any(axis=1)
    drawn = mask & (bench.rng("hidden").random(mask.shape) < 0.1)
    outer = drawn.copy()
    outer[:, 105:125, 80:100] = False  # the fully sampled centre
    for place, hidden in (("anywhere", drawn), ("outside the centre", outer)):
        case, shown = f"measured brain, a tenth hidden {place}", mask & ~hidden
        started = time.process_time()
        data = mn.FourierSketch(kspace, shown)
        image, seconds = mn.recover(data, seed=bench.seed).matrix(), time.process_time() - started
        ours = hidden_error(image, data.coils, kspace, hidden)
        bench.record("MRI", case, "recover", seconds).note(error=ours)
        choices = {"our maps": data.coils, "NLINV's maps": bart.nlinv_maps(kspace[0] * shown)}
        espirit = "ESPIRiT's maps" + " made with the hidden samples" * (hidden is drawn)
        choices[espirit], errors = (
            bart.espirit_maps(kspace[0] * (mask if hidden is drawn else shown)),
            {},
        )
        for (name, maps), weight in product(choices.items(), (0.001, 0.003, 0.01)):
            image, seconds = bart.pics(f"-R W:3:0:{weight} -i 100", kspace * shown, maps)
            error = hidden_error(image, maps, kspace, hidden)
            errors[name] = min(error, errors.get(name, np.inf))
            bench.record("MRI", case, f"BART, {weight}, {name}", seconds).note(error=error)
        if hidden is drawn:
            del errors[espirit]
        bench.target("error over BART's", ours / min(errors.values()), at_most=1, case=case)


def hidden_error(image, maps, kspace, hidden) -> float:
    """BART centres an axis of 230 with the opposite sign, so the better sign is taken."""
    held = mn.FourierSketch(kspace, hidden, maps)
    predicted = held.forward(image.reshape(-1, 1))
    return min(relative_error(sign * predicted, held.values) for sign in (1, -1))
