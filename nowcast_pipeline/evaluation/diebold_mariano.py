"""The Diebold-Mariano test of equal accuracy, with the correction of Harvey, Leybourne and Newbold (1997)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Loss = Literal["squared", "absolute"]
Direction = Literal["better", "worse", "equal"]

SIGNIFICANCE_LEVEL = 0.10
ROUNDING = 1e-12  # relative to the losses, so that their unit does not matter


@dataclass(frozen=True)
class Comparison:
    """A model against a benchmark over `n` target periods. A negative statistic favours the model.

    The p-value is two-sided. Both are NaN where no test is possible: no more periods than steps ahead, or a
    gap in loss that never varies.
    """

    statistic: float
    p_value: float
    direction: Direction
    n: int

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL


def diebold_mariano(
    errors: ArrayLike, benchmark_errors: ArrayLike, targets: ArrayLike, horizon: int, loss: Loss = "squared"
) -> Comparison:
    """Compare errors pair by pair; a pair with a NaN is left out.

    Losses are averaged within each of `targets`, whose labels sort by time. Horizon 0 is one step ahead.
    """
    from scipy.special import stdtr

    losses = np.abs(np.array([errors, benchmark_errors], dtype=float)) ** (2 if loss == "squared" else 1)
    paired = ~np.isnan(losses).any(axis=0)
    if not paired.any():
        return Comparison(np.nan, np.nan, "equal", 0)
    losses = losses[:, paired]
    _, target = np.unique(np.asarray(targets)[paired], return_inverse=True)
    gaps = np.bincount(target, losses[0] - losses[1]) / np.bincount(target)
    n, steps, negligible = len(gaps), max(horizon, 0) + 1, ROUNDING * losses.mean()
    if np.abs(gaps).max() <= negligible:
        return Comparison(0.0, 1.0, "equal", n)
    direction: Direction = "better" if gaps.mean() < 0 else "worse" if gaps.mean() > 0 else "equal"
    if n <= steps or gaps.std() <= negligible:
        return Comparison(np.nan, np.nan, direction, n)
    correction = np.sqrt((n - steps) * (n - steps + 1)) / n
    statistic = correction * gaps.mean() / np.sqrt(_long_run_variance(gaps, steps) / n)
    return Comparison(float(statistic), float(2 * stdtr(n - 1, -abs(statistic))), direction, n)


def _long_run_variance(gaps: np.ndarray, steps: int) -> float:
    centred = gaps - gaps.mean()
    variance = centred @ centred / len(gaps)
    lags = np.arange(1, steps)
    covariances = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / len(gaps)
    plain = variance + 2 * covariances.sum()
    # The plain sum can be negative in a short sample. Bartlett's weights keep it positive.
    return float(plain if plain > ROUNDING * variance else variance + 2 * covariances @ (1 - lags / steps))
