"""The ledger's rows for Chen and Banerjee, each by a fixed rule."""

import numpy as np
import pandas as pd

from mixnorm.studies.ledger import Claim, Paper, Verdict
from mixnorm.studies.selector import summaries

SOLVER_ERROR = 1e-5  # of Clarabel's values and of the selector at tol = 1e-6, relative
STANDARD_ERRORS = 4  # sqrt(d p) is nearly attained, in many cases at once
SLOPE_MARGIN = 0.1
COLLAPSE = 1.5  # the largest constant over the smallest, among curves that should coincide
TRANSITION_MARGIN = 0.03


def judge_all(
    identities: pd.DataFrame,
    geometry: pd.DataFrame,
    bound: pd.DataFrame,
    curvature: pd.DataFrame,
    noise: pd.DataFrame,
    rate: pd.DataFrame,
    transition: pd.DataFrame,
) -> list[Claim]:
    """One row per claim, in the paper's order."""
    return [
        theorem_1(bound),
        lemma_1(identities),
        _cited("Theorem 2", "gamma_2(T) <~ E sup of a Gaussian process; also (7) to (11)"),
        lemma_2(identities),
        theorem_3(geometry),
        theorem_4(curvature, transition),
        _cited("Theorem 5", "empirical means of h^2 are within beta of 1 if gamma_2 is small"),
        theorem_6(geometry),
        theorem_7(noise),
        theorem_8(geometry),
        overall_rate(rate),
        trace_norm_example(geometry, rate),
        support_inequalities(identities),
        support_example(identities, geometry, rate),
    ]


def theorem_1(bound: pd.DataFrame) -> Claim:
    certified = bound[np.isfinite(bound["certified_bound"])]
    ratio = (certified["error"] / certified["certified_bound"]).max()
    norm, step = bound["norm_ratio"].max(), bound["step_ratio"].max()
    return _claim(
        "Theorem 1",
        ratio <= 1 and max(norm, step) <= 1 + SOLVER_ERROR,
        f"error at most {ratio:.3f} of the certified bound in {len(certified)} runs with n >= dp; "
        f"in all {len(bound)}, R(estimate)/R(truth) <= {norm:.4f} and "
        f"||A(D)||^2 / (2 lam R(D)) <= {step:.2f}",
        "error <= 2 Psi lam / alpha; all three ratios at most 1",
        "selector_bound",
    )


def lemma_1(identities: pd.DataFrame) -> Claim:
    predicted = "R = f(singular values) is rotation invariant, with dual f*(singular values)"
    return _claim("Lemma 1", *_exact(identities, "Lemma 1"), predicted, "spectral_identities")


def lemma_2(identities: pd.DataFrame) -> Claim:
    predicted = "S <= R with equality at the truth, so R's error cone lies in that of S"
    outcome = _exact(identities, "Lemma 2")
    return _claim("Definition 1, Lemma 2", *outcome, predicted, "spectral_identities")


def theorem_3(geometry: pd.DataFrame) -> Claim:
    """A weak search could refute nothing, so it must reach a value that is known to be attained."""
    passed, text = _below(geometry, "compatibility", "bound")
    rows = geometry.query("quantity == 'compatibility' and norm == 'nuclear' and d >= 2 * rank")
    power = (rows["measured"] / np.sqrt(2 * rows["rank"])).min()
    text += f"; searched from below, reaching {power:.2f} sqrt(2r) or more for the nuclear norm"
    predicted = "Psi <= 2 Phi(r) + max(eta2, eta1 (1 + rho) sqrt(r))"
    verdict = Verdict.NOT_CHECKABLE if passed and not power >= 1 else Verdict.of(passed)
    return Claim(Paper.CHEN, "Theorem 3", verdict, text, predicted, "spectral_geometry")


def theorem_4(curvature: pd.DataFrame, transition: pd.DataFrame) -> Claim:
    slopes = summaries.curvature_slopes(curvature)
    constant = (curvature["loss"] * np.sqrt(curvature["count"]) / curvature["width"]).max()
    miss = summaries.half_points(transition)["miss"].max()
    listed = ", ".join(f"{design} {slope}" for design, slope in slopes.items())
    return _claim(
        "Theorem 4",
        all(_decays(slope.value) for slope in slopes.values()) and miss <= TRANSITION_MARGIN,
        f"searched 1 - alpha/n is at most {constant:.2f} w(A)/sqrt(n), with slopes {listed}; "
        f"exact recovery sets in within {miss:.3f} dp of the statistical dimension",
        f"slope -0.5 for alpha/n (alpha is a plain sum); within {TRANSITION_MARGIN} dp",
        "selector_conditions",
    )


def theorem_6(geometry: pd.DataFrame) -> Claim:
    predicted = "w(A) <= min(sqrt(dp), sqrt((2 rho^2 + 1)(d + p - r) r))"
    outcome = _below(geometry, "cone_width", "bound")
    return _claim("Theorem 6", *outcome, predicted, "spectral_geometry")


def theorem_7(noise: pd.DataFrame) -> Claim:
    (in_count, in_noise), ratios = summaries.noise_slopes(noise), summaries.noise_ratios(noise)
    misses = [in_count.value - 0.5, in_noise.value - 1, *(ratios - 1)]
    listed = ", ".join(f"{design} {ratio:.3f}" for design, ratio in ratios.items())
    return _claim(
        "Theorem 7",
        np.abs(misses).max() <= SLOPE_MARGIN,
        f"slope {in_count} in n and {in_noise} in the noise; over noise sqrt(n) w(ball): {listed}",
        "slopes 0.5 and 1; a ratio near 1 for every design",
        "selector_conditions",
    )


def theorem_8(geometry: pd.DataFrame) -> Claim:
    outcome = _below(geometry, "ball_width", "bound")
    return _claim("Theorem 8", *outcome, "w(ball) <= (sqrt(d) + sqrt(p)) / nu", "spectral_geometry")


def overall_rate(rate: pd.DataFrame) -> Claim:
    sweeps = {"gaussian": "size", "rademacher": "rademacher", "uniform": "uniform"}
    slopes = {design: summaries.rate_slope(rate, sweep) for design, sweep in sweeps.items()}
    in_noise = summaries.rate_slope(rate, "noise")
    listed = ", ".join(f"{design} {slope}" for design, slope in slopes.items())
    return _claim(
        "Section 5, overall rate",
        all(_decays(slope.value) for slope in slopes.values())
        and abs(in_noise.value - 1) <= SLOPE_MARGIN,
        f"slopes in n: {listed}; in the noise: {in_noise}",
        "-0.5 or steeper in n for every design; 1 in the noise",
        "selector_rate",
    )


def trace_norm_example(geometry: pd.DataFrame, rate: pd.DataFrame) -> Claim:
    passed, text = _example(geometry, "nuclear")
    constants, slope = summaries.rate_constants(rate), summaries.rate_slope(rate, "size")
    return _claim(
        "Example 5.1, trace norm",
        passed and _decays(slope.value) and constants.max() <= COLLAPSE * constants.min(),
        f"{text}; error is {constants.min():.2f} to {constants.max():.2f} times noise "
        f"sqrt(r(d + p)/n) over {len(constants)} sizes, with slope {slope} in n / (r(d + p))",
        "Psi <= 4 sqrt(r), w(A) <= sqrt(3r(d + p - r)), w(ball) <= sqrt(d) + sqrt(p); one curve "
        "of slope -0.5",
        "selector_rate",
    )


def support_inequalities(identities: pd.DataFrame) -> Claim:
    predicted = "the dual is the l2 norm of the top k; b <= k-support norm <= sqrt(2) b"
    return _claim("(19), (20)", *_exact(identities, "(19), (20)"), predicted, "spectral_identities")


def support_example(identities: pd.DataFrame, geometry: pd.DataFrame, rate: pd.DataFrame) -> Claim:
    is_subgradient, subgradient_text = _exact(identities, "Example 5.2")
    passed, text = _example(geometry, "k-support")
    slope = summaries.rate_slope(rate, "k-support")
    return _claim(
        "Example 5.2, spectral k-support",
        is_subgradient and passed and _decays(slope.value),
        f"subgradient: {subgradient_text}; {text}; slope {slope} in n",
        "for rank = k: Psi <= sqrt(2)(3 + rho), w(A) <= sqrt(r(d + p - r)(2 rho^2 + 1)), "
        "w(ball) <= sqrt(r)(sqrt(d) + sqrt(p)); slope -0.5 at fixed rho",
        "spectral_geometry",
    )


def _claim(name: str, passed: bool, measured: str, predicted: str, figure: str) -> Claim:
    return Claim(Paper.CHEN, name, Verdict.of(bool(passed)), measured, predicted, figure)


def _cited(name: str, statement: str) -> Claim:
    reason = "cited; Talagrand's gamma_2 cannot be computed and the constants are unknown"
    return Claim(Paper.CHEN, name, Verdict.NOT_CHECKABLE, reason, statement)


def _decays(slope: float) -> bool:
    """The bounds are upper bounds, so a faster decay is no failure."""
    return slope <= -0.5 + SLOPE_MARGIN


def _exact(identities: pd.DataFrame, claim: str) -> tuple[bool, str]:
    excess = summaries.identity_excess(identities[identities["claim"] == claim])
    worst = np.maximum(excess.max(skipna=False), 1e-12)  # tables keep twelve digits
    return worst <= SOLVER_ERROR, f"{len(excess)} checks, violated by at most {worst:.0e}"


def _below(geometry: pd.DataFrame, quantity: str, bound: str) -> tuple[bool, str]:
    rows = geometry[geometry["quantity"] == quantity]
    surely = (rows["measured"] - STANDARD_ERRORS * rows["stderr"]) / rows[bound]
    ratios = rows["measured"] / rows[bound]
    text = f"{ratios.min():.2f} to {ratios.max():.2f} of the bound in {len(rows)} cases"
    passed = surely.max(skipna=False) <= 1
    if passed and ratios.max() > 1:
        text += f", any excess being within {STANDARD_ERRORS} standard errors"
    return passed, text


def _example(geometry: pd.DataFrame, norm: str) -> tuple[bool, str]:
    names = {"compatibility": "Psi", "cone_width": "w(A)", "ball_width": "w(ball)"}
    rows = geometry[geometry["norm"] == norm]
    outcomes = {name: _below(rows, quantity, "example_bound") for quantity, name in names.items()}
    text = "; ".join(f"{name} is {text}" for name, (_, text) in outcomes.items())
    return all(passed for passed, _ in outcomes.values()), text
