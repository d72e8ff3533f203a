"""Low-rank matrix recovery from column sketches, entries and dense measurements.

Public names are imported on first use, so that `import mixnorm` costs next to nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "measurements": (
        "ColumnSketch", "Entries", "DenseMeasurements", "sketch", "load_sketch", "merge"
    ),
    "measurements.fourier": ("FourierSketch",),
    "norms.factored": ("mixed_norm", "max_norm"),
    "norms.spectral": (
        "SpectralNorm", "Nuclear", "KSupport", "OWL", "Schatten", "KyFan", "Frobenius"
    ),
    "solvers.fit": ("Fit", "Status", "ConvergenceWarning"),
    "solvers.solve": ("solve",),
    "solvers.selector": ("dantzig", "penalised"),
    "recovery.recover": ("recover",),
    "recovery.result": ("Recovery",),
    "estimators.imputer": ("LowRankImputer",),
}  # fmt: skip
_HOME = {name: module for module, names in _PUBLIC.items() for name in names}
_SUBPACKAGES = ("theory", "baselines", "kernels")

__all__ = [*_HOME, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOME:
        return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
