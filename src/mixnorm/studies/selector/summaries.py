"""What figures, verdicts and the notebook all read off the tables."""

import numpy as np
import pandas as pd

from mixnorm.studies.slopes import Slope, fit_slope


def identity_excess(identities: pd.DataFrame) -> pd.Series:
    """How far each row is from true, relative to its right side; at most 0 if strictly true."""
    excess = identities["left"] / identities["right"] - 1
    return excess.where(identities["relation"] == "<=", excess.abs())


def rate_slope(rate: pd.DataFrame, sweep: str) -> Slope:
    """The error's exponent in the noise for that sweep, and else in n / (r (d + p))."""
    rows = rate[rate["sweep"] == sweep]
    return fit_slope(rows["noise" if sweep == "noise" else "oversampling"], rows["error"])


def rate_constants(rate: pd.DataFrame) -> pd.Series:
    """For each (d, p, r), the median error over noise * sqrt(r (d + p) / n)."""
    rows = rate[rate["sweep"] == "size"]
    constants = rows["error"] / rows["noise"] * np.sqrt(rows["oversampling"])
    return constants.groupby([rows["d"], rows["p"], rows["rank"]]).median()


def curvature_slopes(curvature: pd.DataFrame) -> dict[str, Slope]:
    return {
        str(design): fit_slope(rows["count"], rows["loss"])
        for design, rows in curvature.groupby("design")
    }


def noise_slopes(noise: pd.DataFrame) -> tuple[Slope, Slope]:
    """The exponents in n and in the noise level, on a full grid of both, with the width removed."""
    width = noise["expected"] / (noise["noise"] * np.sqrt(noise["count"]))
    level = noise["correlation"] / width
    return (
        fit_slope(noise["count"], level / noise["noise"]),
        fit_slope(noise["noise"], level / np.sqrt(noise["count"])),
    )


def noise_ratios(noise: pd.DataFrame) -> pd.Series:
    return (noise["correlation"] / noise["expected"]).groupby(noise["design"]).mean()


def against_nuclear(spectra: pd.DataFrame) -> pd.DataFrame:
    """The other norms' rows, with `ratio`, the error over the nuclear norm's on that instance."""
    is_nuclear = spectra["norm"] == "nuclear"
    nuclear = spectra[is_nuclear][["spectrum", "trial", "error"]]
    rows = spectra[~is_nuclear].merge(nuclear, on=["spectrum", "trial"], suffixes=("", "_nuclear"))
    return rows.assign(ratio=rows["error"] / rows["error_nuclear"])


def half_points(transition: pd.DataFrame) -> pd.DataFrame:
    """The fraction of d p at which half of the trials succeed, by Spearman and Karber's rule.

    It is the area above the success curve. A curve that does not cross 1/2 has no such point.
    """
    rows = []
    for (d, p, rank), trials in transition.groupby(["d", "p", "rank"]):
        curve = trials.groupby("count")["success"].mean()
        counts, rates = curve.index.to_numpy(), curve.to_numpy()
        middle = counts[0] + np.trapezoid(1 - rates, counts) if rates[0] < 0.5 < rates[-1] else None
        measured = np.nan if middle is None else middle / (d * p)
        predicted = trials["predicted"].iloc[0]
        rows.append({"d": d, "p": p, "rank": rank, "predicted": predicted, "measured": measured})
    points = pd.DataFrame(rows)
    return points.assign(miss=(points["measured"] - points["predicted"]).abs().fillna(np.inf))


def uncertified(table: pd.DataFrame) -> str:
    return f"{(~table['converged']).sum()} of {len(table)} runs are uncertified."
