"""One sweep as a panel of a figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator

from mixnorm.studies.figures import log_axes

MODEL_NAMES = {"sketch": "column sketches", "entries": "entries", "dense": "dense measurements"}
AXIS_LABELS = {
    "per_column": "L (measurements per column)",
    "rank": "r (rank parameter)",
    "side": "d (side of the matrix; L fixed)",
    "snr": r"SNR ($\alpha^2$ / noise variance)",
    "spikiness": r"$\mu$ (largest / RMS column norm)",
}


def draw_prediction(ax: Axes, rows: pd.DataFrame, column: str) -> None:
    """The rate without logarithms, scaled to meet `column`, on labelled logarithmic axes."""
    fitted = rows[rows["fitted"]]
    curve = rows.groupby("x")["power"].median() * np.median(fitted[column] / fitted["power"])
    ax.plot(curve.index, curve, "k--", lw=1, label="predicted rate, constant fitted")
    log_axes(ax, rows["x"])
    ax.set_xlabel(AXIS_LABELS[rows["sweep"].iloc[0]])
    # A flat prediction would otherwise be drawn on an axis that magnifies the noise.
    low, high = ax.get_ylim()
    spare = max(1.0, np.sqrt(10 * low / high))
    ax.set_ylim(low / spare, high * spare)
    plain_ticks(ax.yaxis)


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis of a decade or two at 1, 2 and 5, in plain numbers."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")
