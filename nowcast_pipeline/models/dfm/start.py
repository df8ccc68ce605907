"""Principal components: how many factors to take, and the one deterministic start of EM."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.dfm.parameters import (
    QUARTER_REACH,
    QUARTER_WEIGHTS,
    Block,
    Parameters,
    aggregate,
    block_columns,
    free_loadings,
)

# Components fit their own series too well, and EM is slow to leave a variance near zero.
_MIN_UNEXPLAINED = 0.02
_ROUNDING = 1e-9


def count_factors(values: np.ndarray, rule: Literal["kaiser"] | float) -> int:
    """The components of the correlation matrix with an eigenvalue above one, or that explain a share."""
    if rule != "kaiser" and (isinstance(rule, str) or not 0 < rule <= 1):
        raise ModelError(f"The rule for factors is 'kaiser' or a share of variance in (0, 1], not {rule!r}")
    varying = values[:, varies(values)]
    if not varying.size:
        raise ModelError("Factors cannot be counted: no series varies")
    centred = np.nan_to_num(varying - np.nanmean(varying, axis=0))
    eigenvalues = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), compute_uv=False) ** 2
    if isinstance(rule, str):
        return max(1, int((eigenvalues > 1 + _ROUNDING).sum()))
    return 1 + int((eigenvalues.cumsum() / eigenvalues.sum() < rule - _ROUNDING).sum())


def varies(values: np.ndarray) -> np.ndarray:
    """For each column, whether its values differ by more than rounding."""
    highest = np.fmax.reduce(values, axis=0, initial=-np.inf)
    return highest > np.fmin.reduce(values, axis=0, initial=np.inf) + _ROUNDING


def principal_start(
    values: np.ndarray, quarterly: np.ndarray, blocks: Sequence[Block], var_order: int
) -> Parameters:
    """The two-step estimator: principal components, then regressions on them."""
    observed = ~np.isnan(values)
    filled = np.where(observed, values, 0.0)
    factors = _components(filled, quarterly, blocks)
    summed = aggregate(np.pad(factors, ((QUARTER_REACH, 0), (0, 0))))

    free = free_loadings(blocks)
    loadings, residuals = np.zeros(free.shape), np.zeros(values.shape)
    for column, (seen, used) in enumerate(zip(observed.T, free, strict=True)):
        regressors = (summed if quarterly[column] else factors)[seen][:, used]
        # One observation's worth of shrinkage keeps a very short series solvable.
        gram = regressors.T @ regressors + np.eye(used.sum())
        loadings[column, used] = np.linalg.solve(gram, regressors.T @ values[seen, column])
        residuals[seen, column] = values[seen, column] - regressors @ loadings[column, used]

    # A quarterly series has no adjacent months, so its term starts as white noise.
    squares = np.maximum((residuals**2).sum(axis=0), _MIN_UNEXPLAINED * (filled**2).sum(axis=0))
    ar = (residuals[1:] * residuals[:-1]).sum(axis=0) / squares
    variance = squares / observed.sum(axis=0) * (1 - ar**2)
    variance[quarterly] /= QUARTER_WEIGHTS @ QUARTER_WEIGHTS

    count = factors.shape[1]
    transition, covariance = np.zeros((count, count * var_order)), np.zeros((count, count))
    for span, lagged in block_columns(blocks, var_order):
        transition[span, lagged], covariance[span, span] = _yule_walker(factors[:, span], var_order)
    return Parameters(loadings, transition, covariance, ar, variance, quarterly)


def _components(filled: np.ndarray, quarterly: np.ndarray, blocks: Sequence[Block]) -> np.ndarray:
    """Unit-variance components of each block, taken from what the blocks before it left unexplained."""
    left = filled.copy()
    for lead in (1, 2):  # A quarter's value stands in for each of its months.
        left[:-lead, quarterly] += filled[lead:, quarterly]
    noise = np.sqrt(_ROUNDING) * np.linalg.norm(left, axis=0).max()
    components = []
    for number, block in enumerate(blocks, start=1):
        members = np.asarray(block.members, dtype=bool)
        for columns in (members & ~quarterly, members):
            scores, sizes, directions = np.linalg.svd(left[:, columns], full_matrices=False)
            if (rank := int((sizes > noise).sum())) >= block.factors:
                break
        else:
            raise ModelError(
                f"Factor block {number} asks for {block.factors} factors, "
                f"but its {members.sum()} series leave room for {rank}"
            )
        # The sign of a component is arbitrary, and must not depend on the LAPACK build.
        scores = scores[:, : block.factors] * np.where(directions[: block.factors].sum(axis=1) < 0, -1, 1)
        left[:, members] -= scores @ (scores.T @ left[:, members])
        components.append(scores * np.sqrt(len(left)))
    return np.hstack(components)


def _yule_walker(factors: np.ndarray, order: int) -> tuple[np.ndarray, np.ndarray]:
    """Unlike least squares, this VAR is stationary even if the sample ends in a crash."""
    months, count = factors.shape
    stacked = np.hstack([np.pad(factors, ((lag, order - lag), (0, 0))) for lag in range(order + 1)])
    moments = stacked.T @ stacked / months + _ROUNDING * np.eye(stacked.shape[1])
    transition = np.linalg.solve(moments[count:, count:], moments[count:, :count]).T
    covariance = moments[:count, :count] - transition @ moments[count:, :count]
    return transition, (covariance + covariance.T) / 2
