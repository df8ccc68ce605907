"""Maximum likelihood by EM."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.dfm.expectation import Expectations
from nowcast_pipeline.models.dfm.factor_process import FactorProcess, damp
from nowcast_pipeline.models.dfm.layout import Layout
from nowcast_pipeline.models.dfm.maximisation import best_loadings, better_idiosyncratic
from nowcast_pipeline.models.dfm.parameters import (
    MAX_AR,
    MIN_VARIANCE,
    Block,
    Parameters,
    block_columns,
    free_loadings,
)
from nowcast_pipeline.models.dfm.posterior import Posterior
from nowcast_pipeline.models.dfm.start import principal_start, varies


@dataclass(frozen=True)
class FittedDfm:
    """The parameters, and how EM came to them."""

    parameters: Parameters
    history: np.ndarray  # The log-likelihood at the start and after each iteration
    converged: bool
    at_bound: tuple[str, ...]  # Series whose idiosyncratic variance or AR term ended on its bound

    @property
    def log_likelihood(self) -> float:
        return float(self.history[-1])

    @property
    def iterations(self) -> int:
        return len(self.history) - 1


def fit_dfm(
    values: np.ndarray,
    quarterly: np.ndarray,
    blocks: Sequence[Block],
    *,
    names: Sequence[str],
    var_order: int = 1,
    max_iterations: int = 500,
    tolerance: float = 1e-6,
    start: Parameters | None = None,
) -> FittedDfm:
    """Iterate until the log-likelihood changes by less than `tolerance`, relative to its size.

    EM starts from principal components, or from `start` brought within the blocks and the bounds.
    With `max_iterations=0` that start is the result.
    """
    values, quarterly = np.asarray(values, dtype=float), np.array(quarterly, dtype=bool)
    _check_shapes(values, quarterly, blocks, names, var_order)
    _check_series(values, quarterly, names)
    # Empty months at either end say nothing, and must not change the path that EM takes.
    months = np.flatnonzero(~np.isnan(values).all(axis=1))
    values = np.ascontiguousarray(values[months[0] : months[-1] + 1])

    free, spans = free_loadings(blocks), block_columns(blocks, var_order)
    start = start or principal_start(values, quarterly, blocks, var_order)
    if start.loadings.shape != free.shape or start.var_order != var_order:
        raise ModelError("The starting parameters have other series, factors or lags than the model")
    loadings = start.loadings * free
    ar = start.idiosyncratic_ar.clip(-MAX_AR, MAX_AR)
    variance = np.maximum(start.idiosyncratic_variance, MIN_VARIANCE)
    processes = [
        FactorProcess(damp(start.transition[span, lagged]), start.factor_covariance[span, span])
        for span, lagged in spans
    ]

    layout = Layout(~np.isnan(values), quarterly, free.shape[1], var_order, every_month=False)
    constants = layout.constants(values)
    history: list[float] = []
    while True:
        process = _joined(processes, spans)
        parameters = Parameters(loadings, process.transition, process.covariance, ar, variance, quarterly)
        posterior = Posterior(layout, parameters, process)
        unknowns, log_likelihood = posterior.mean(constants)
        converged = bool(history) and abs(log_likelihood - history[-1]) < tolerance * abs(log_likelihood)
        history.append(log_likelihood)
        if converged or len(history) > max_iterations:
            break
        expectations = Expectations(posterior, constants, unknowns)
        loadings = best_loadings(expectations, free)
        ar, variance = better_idiosyncratic(expectations, layout, loadings, ar)
        processes = [
            own.improved(expectations.factor_moments(span))
            for own, (span, _) in zip(processes, spans, strict=True)
        ]

    bounded = (variance <= MIN_VARIANCE) | (np.abs(ar) >= MAX_AR)
    return FittedDfm(parameters, np.array(history), converged, tuple(compress(names, bounded)))


def _joined(processes: list[FactorProcess], spans: list[tuple[slice, np.ndarray]]) -> FactorProcess:
    """The blocks' independent VARs as one."""
    if len(processes) == 1:
        return processes[0]
    count = sum(process.factors for process in processes)
    transition, covariance = np.zeros((count, count * processes[0].order)), np.zeros((count, count))
    for process, (span, lagged) in zip(processes, spans, strict=True):
        transition[span, lagged], covariance[span, span] = process.transition, process.covariance
    return FactorProcess(transition, covariance)


def _check_shapes(
    values: np.ndarray, quarterly: np.ndarray, blocks: Sequence[Block], names: Sequence[str], var_order: int
) -> None:
    shapes = {values.shape[1:], quarterly.shape, *(np.shape(block.members) for block in blocks)}
    if shapes != {(len(names),)}:
        raise ModelError(
            f"The panel, its frequencies and its factor blocks must all have {len(names)} series"
        )
    if not blocks or min(block.factors for block in blocks) < 1:
        raise ModelError("The factor model needs a block, and each block at least one factor")
    if var_order < 1:
        raise ModelError(f"The factors' VAR needs at least one lag, not {var_order}")
    months = int((~np.isnan(values)).any(axis=1).sum())
    largest = max(block.factors for block in blocks)
    if months <= (needed := largest * (var_order + 1) + var_order):
        raise ModelError(
            f"A VAR({var_order}) of {largest} factors needs more than {needed} months of data, not {months}"
        )


def _check_series(values: np.ndarray, quarterly: np.ndarray, names: Sequence[str]) -> None:
    observed = ~np.isnan(values)
    phases = sum(observed[month::3].any(axis=0).astype(int) for month in range(3))
    faults = {
        "no values": ~observed.any(axis=0),
        "an infinite value": np.isinf(values).any(axis=0),
        "constant over the sample": ~varies(values),
        "quarterly, but with values in different months of the quarter": quarterly & (phases > 1),
    }
    for cause, faulty in faults.items():
        if faulty.any():
            culprits = ", ".join(compress(names, faulty))
            raise ModelError(f"The factor model cannot use {culprits}: {cause}")
