"""Student-t bands around the hybrid, scaled by its past errors, and their scores."""

import numpy as np
import pandas as pd
from scipy import special

LEVELS = (68, 90)


def error_scale(errors: np.ndarray, weights: np.ndarray, freedom: float) -> float:
    """The weighted maximum-likelihood scale of a t distribution centred on zero."""
    squares, weights = errors**2, weights / weights.sum()
    variance = weights @ squares
    for _ in range(30):
        if variance == 0:
            break
        variance = weights @ (squares * (freedom + 1) / (freedom + squares / variance))
    return float(np.sqrt(variance))


def band_columns(forecast: np.ndarray, scale: np.ndarray, freedom: float) -> dict[str, np.ndarray]:
    columns = {"chance_negative": special.stdtr(freedom, -forecast / scale)}
    for level in LEVELS:
        reach = scale * special.stdtrit(freedom, 0.5 + level / 200)
        columns[f"lower_{level}"], columns[f"upper_{level}"] = forecast - reach, forecast + reach
    return columns


def crps(error: np.ndarray, scale: np.ndarray, freedom: float) -> np.ndarray:
    """The continuous ranked probability score of a t distribution, in closed form."""
    z = error / scale
    half_beta = special.beta(0.5, freedom / 2)
    density = (1 + z**2 / freedom) ** (-(freedom + 1) / 2) / (np.sqrt(freedom) * half_beta)
    spread = 2 * np.sqrt(freedom) * special.beta(0.5, freedom - 0.5) / ((freedom - 1) * half_beta**2)
    return scale * (
        z * (2 * special.stdtr(freedom, z) - 1) + 2 * density * (freedom + z**2) / (freedom - 1) - spread
    )


def wilson_interval(share: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 95% confidence interval of a share."""
    pull = 1.96**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def score_bands(bands: pd.DataFrame, freedom: float) -> pd.DataFrame:
    """Coverage and CRPS of bands that carry an `outcome` and the labels `actual` and `sample`.

    Forecasts of one period are averaged first, so the interval counts periods and not forecasts.
    """
    error = (bands["outcome"] - bands["forecast"]).to_numpy()
    bands = bands.assign(crps=crps(error, bands["scale"].to_numpy(), freedom))
    bands = pd.concat([bands, bands.assign(vintage="all")])
    hits = pd.concat(
        bands.assign(
            level=level, coverage=bands["outcome"].between(bands[f"lower_{level}"], bands[f"upper_{level}"])
        )
        for level in LEVELS
    )
    keys = ["scheme", "horizon", "vintage", "actual", "sample", "level"]
    by_period = hits.groupby([*keys, "target"])[["coverage", "crps"]].mean().groupby(keys)
    scores = by_period.mean().assign(n=by_period.size()).reset_index()
    low, high = wilson_interval(scores["coverage"].to_numpy(), scores["n"].to_numpy())
    return scores.assign(coverage_low=low, coverage_high=high)
