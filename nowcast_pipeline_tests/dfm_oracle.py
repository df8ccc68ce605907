"""statsmodels' DynamicFactorMQ at our parameters, and random models and panels to compare on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace.dynamic_factor_mq import DynamicFactorMQ

from nowcast_pipeline.models.dfm import Block, Parameters, simulate


@dataclass(frozen=True)
class Oracle:
    """A Kalman smoother's results. It calls our column i `series{i}`, and puts quarterly series last."""

    results: object
    names: list

    @property
    def log_likelihood(self):
        return self.results.llf

    @property
    def factors(self):
        smoothed = self.results.factors.smoothed
        return smoothed[sorted(smoothed.columns)].to_numpy()

    @property
    def panel(self):
        return self._prediction().predicted_mean[self.names].to_numpy()

    @property
    def variances(self):
        variances = np.diagonal(self._prediction().var_pred_mean, axis1=1, axis2=2)
        return pd.DataFrame(variances, columns=self.results.model.endog_names)[self.names].to_numpy()

    @property
    def monthly(self):
        """The latent monthly value of every series."""
        states, fitted = self.results.states.smoothed, self.results.params
        columns = []
        for name in self.names:
            own = states.get(f"eps_M.{name}", states.get(f"eps_Q.{name}"))
            factors = self.results.model.factor_names
            columns.append(own + sum(fitted.get(f"loading.{f}->{name}", 0) * states[f] for f in factors))
        return np.column_stack(columns)

    def _prediction(self):
        return self.results.get_prediction(information_set="smoothed")


def statsmodels_at(parameters, values, blocks=None):
    """Smooth `values` with statsmodels at these parameters. Without `blocks`, all factors form one."""
    count, order = parameters.factors, parameters.var_order
    blocks = blocks or [Block(count, np.ones(values.shape[1], dtype=bool))]
    names = [f"series{column}" for column in range(values.shape[1])]
    factors = np.array([f"factor{number:03}" for number in range(count)], dtype=object)
    block_of = np.repeat(np.arange(len(blocks)), [block.factors for block in blocks])
    loads = np.column_stack([blocks[block].members for block in block_of])
    columns = np.argsort(parameters.quarterly, kind="stable")
    months = pd.period_range("2000-01", periods=len(values), freq="M")
    model = DynamicFactorMQ(
        pd.DataFrame(values, months, names).iloc[:, columns],
        k_endog_monthly=int((~parameters.quarterly).sum()),
        factors={names[column]: list(factors[loads[column]]) for column in columns},
        factor_orders={tuple(factors[block_of == block]): order for block in range(len(blocks))},
        standardize=False,
    )

    def numbers(factor_names):
        return [list(factors).index(name) for name in factor_names]

    listed = numbers(model.factor_names)
    own = [numbers(block.factor_names) for block in model._s.factor_blocks]
    transition = parameters.transition.reshape(count, order, count)
    roots = [np.linalg.cholesky(parameters.factor_covariance[np.ix_(rows, rows)]) for rows in own]
    vector = [
        parameters.loadings[np.ix_(columns, listed)][loads[np.ix_(columns, listed)]],
        *(transition[rows][:, :, rows].ravel() for rows in own),
        *(root[np.tril_indices_from(root)] for root in roots),
        parameters.idiosyncratic_ar[columns],
        parameters.idiosyncratic_variance[columns],
    ]
    # Once the filter believes that it has converged, it stops updating covariances and is no longer exact.
    model.ssm.tolerance = 0
    return Oracle(model.smooth(np.concatenate(vector)), names)


def random_parameters(rng, quarterly, blocks, var_order=1):
    """A stationary model that respects the blocks."""
    block_of = np.repeat(np.arange(len(blocks)), [block.factors for block in blocks])
    count, together = len(block_of), block_of[:, None] == block_of
    loadings = rng.normal(size=(len(quarterly), count)) * np.where(quarterly, 0.15, 0.6)[:, None]
    loadings *= np.column_stack([blocks[block].members for block in block_of])
    transition = rng.normal(size=(count, count * var_order)) * np.tile(together, var_order)
    transition *= rng.uniform(0.5, 0.9, (count, 1)) / np.abs(transition).sum(axis=1, keepdims=True)
    root = rng.normal(size=(count, count)) * together / np.sqrt(count)
    ar = rng.uniform(-0.7, 0.95, len(quarterly))
    variance = rng.uniform(0.2, 0.6, len(quarterly)) * (1 - ar**2) * np.where(quarterly, 0.1, 1)
    return Parameters(loadings, transition, root @ root.T + 0.3 * np.eye(count), ar, variance, quarterly)


def random_panel(rng, parameters, months, missing=0.0, first_quarter_end=2):
    """A simulated panel with quarterly values in every third row, and a share of all cells missing."""
    values = simulate(parameters, months, rng)
    values[np.ix_(np.arange(months) % 3 != first_quarter_end, parameters.quarterly)] = np.nan
    values[rng.random(values.shape) < missing] = np.nan
    return values


def one_block(factors, series):
    return [Block(factors, np.ones(series, dtype=bool))]
