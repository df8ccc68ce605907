"""The model's structure, its parameters and the bounds that estimation keeps them in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

QUARTER_WEIGHTS = np.array([1.0, 2.0, 3.0, 2.0, 1.0])
QUARTER_REACH = len(QUARTER_WEIGHTS) - 1

MIN_VARIANCE = 1e-4
MAX_AR = 0.99
MAX_ROOT = 0.98


@dataclass(frozen=True)
class Block:
    """Factors that load only on the member series and follow a VAR of their own."""

    factors: int
    members: np.ndarray


@dataclass(frozen=True)
class Parameters:
    """Factors are in the order of their blocks. Quarterly entries describe the latent monthly series."""

    loadings: np.ndarray  # (series, factors)
    transition: np.ndarray  # (factors, factors * var_order): the lag matrices side by side, lag 1 first
    factor_covariance: np.ndarray  # (factors, factors), of the VAR's innovations
    idiosyncratic_ar: np.ndarray  # (series,)
    idiosyncratic_variance: np.ndarray  # (series,), of the AR(1)'s innovations
    quarterly: np.ndarray  # (series,), bool

    @property
    def factors(self) -> int:
        return self.loadings.shape[1]

    @property
    def var_order(self) -> int:
        return self.transition.shape[1] // self.factors

    @property
    def stationary_variance(self) -> np.ndarray:
        """The unconditional variance of each idiosyncratic term."""
        return self.idiosyncratic_variance / (1 - self.idiosyncratic_ar**2)


def free_loadings(blocks: Sequence[Block]) -> np.ndarray:
    """(series, factors), true where a series may load on a factor."""
    members = np.column_stack([block.members for block in blocks]).astype(bool)
    return np.repeat(members, [block.factors for block in blocks], axis=1)


def block_columns(blocks: Sequence[Block], var_order: int) -> list[tuple[slice, np.ndarray]]:
    """For each block, its factors and the columns of their lags in the transition matrix."""
    ends = np.cumsum([block.factors for block in blocks])
    columns = np.arange(ends[-1] * var_order).reshape(var_order, -1)
    spans = [slice(end - block.factors, end) for block, end in zip(blocks, ends, strict=True)]
    return [(span, columns[:, span].ravel()) for span in spans]


def aggregate(monthly: np.ndarray) -> np.ndarray:
    """The 1-2-3-2-1 sum along the first axis, from the fifth month on."""
    months = len(monthly) - QUARTER_REACH
    total = np.zeros_like(monthly[QUARTER_REACH:])
    for shift, weight in enumerate(QUARTER_WEIGHTS):
        total += weight * monthly[shift : shift + months]
    return total
