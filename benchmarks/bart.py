"""BART's command line, timed by the CPU time of its process."""

import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np


def best(settings: Iterable[str], attempt: Callable[[str], dict]) -> dict:
    """The attempt with the least `error`, and its `setting`."""
    runs = [{"setting": setting} | attempt(setting) for setting in settings]
    return min(runs, key=lambda run: np.nan_to_num(run["error"], nan=np.inf))


def run(command: str, *inputs: np.ndarray, outputs: int = 1) -> tuple[np.ndarray, float]:
    """The last output of `bart command`, and its seconds. Axes are in BART's order.

    Each {} in the command stands for one of the first inputs, and the others follow it.
    """
    with tempfile.TemporaryDirectory() as folder:
        names = [Path(folder) / f"array{index}" for index in range(len(inputs) + outputs)]
        for name, array in zip(names, inputs, strict=False):
            name.with_suffix(".hdr").write_text(
                f"# Dimensions\n{' '.join(map(str, array.shape))}\n"
            )
            array.astype(np.complex64).ravel(order="F").tofile(name.with_suffix(".cfl"))
        files = iter(names)
        words = [next(files) if word == "{}" else word for word in command.split()]
        before = _children_seconds()
        subprocess.run(["bart", *words, *files], check=True, capture_output=True)
        seconds = _children_seconds() - before
        shape = map(int, names[-1].with_suffix(".hdr").read_text().splitlines()[1].split())
        output = np.fromfile(names[-1].with_suffix(".cfl"), np.complex64)
        return output.reshape(tuple(shape), order="F"), seconds


def pics(setting: str, kspace: np.ndarray, maps: np.ndarray) -> tuple[np.ndarray, float]:
    """Images (frames, *grid) from k-space (frames, coils, *grid). Frames go on axis 10."""
    frames, coils, *grid = kspace.shape
    space = (*grid, 1)[:3]
    kspace = np.moveaxis(kspace, (0, 1), (-1, -2)).reshape(*space, coils, *[1] * 6, frames)
    maps = np.moveaxis(maps, 0, -1).reshape(*space, coils)
    images, seconds = run(f"pics -w1 {setting}", kspace, maps)
    return np.moveaxis(images.reshape(*grid, frames), -1, 0), seconds


def pics_off_grid(
    setting: str, kspace: np.ndarray, trajectory: np.ndarray, maps: np.ndarray
) -> tuple[np.ndarray, float]:
    """Images (frames, H, W) from the arguments of `FourierSketch.off_grid`, for spokes.

    It is given the density compensation, without which it needs many times more steps.
    """
    (frames, coils, samples), grid = kspace.shape, maps.shape[1:]
    places = np.zeros((3, samples, frames))
    places[:2] = (trajectory * grid).T
    spokes = samples / (2 * grid[0])  # each is oversampled twice
    weights = np.sqrt(np.minimum(np.pi * np.hypot(*places[:2]) / spokes, 1) / 2)
    images, seconds = run(
        f"pics -w1 {setting} -p {{}} -t {{}}",
        weights.reshape(1, samples, *[1] * 8, frames),
        places.reshape(3, samples, *[1] * 8, frames),
        kspace.T.reshape(1, samples, 1, coils, *[1] * 6, frames),
        maps.transpose(1, 2, 0)[:, :, None],
    )
    return np.moveaxis(images.reshape(*grid, frames), -1, 0), seconds


def espirit_maps(kspace: np.ndarray, options: str = "") -> np.ndarray:
    """Maps (coils, H, W) from k-space of that shape."""
    maps = run(f"ecalib -m1 {options}", kspace.transpose(1, 2, 0)[:, :, None])[0]
    return maps.reshape(*kspace.shape[1:], -1).transpose(2, 0, 1)


def nlinv_maps(kspace: np.ndarray) -> np.ndarray:
    maps = run("nlinv -i 12", kspace.transpose(1, 2, 0)[:, :, None], outputs=2)[0]
    maps = maps.reshape(*kspace.shape[1:], -1).transpose(2, 0, 1)
    return maps / np.linalg.norm(maps, axis=0)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
