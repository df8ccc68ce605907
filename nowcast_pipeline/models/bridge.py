"""Bridge equations: the target on its own period's aggregates of imputed indicators."""

from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.models.base import Inputs, TrainingData, windows
from nowcast_pipeline.settings import BridgeSettings

# Monthly growth rates add up to a quarter's growth with these weights.
AGGREGATION = {3: np.array([1, 2, 3, 2, 1]) / 3, 1: np.ones(1)}


@dataclass(frozen=True)
class Bridge:
    columns: np.ndarray
    aggregation: np.ndarray
    intercept: float
    coefficients: np.ndarray
    linear = True

    @property
    def lookback(self) -> int:
        return len(self.aggregation)

    def standardised(self, panel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        months = windows(panel, rows, self.lookback, self.columns)
        return self.intercept + months @ self.coefficients @ self.aggregation

    def predict(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        return inputs.in_target_units(self.standardised(inputs.panel, rows), rows)


def fit_bridge(data: TrainingData, settings: BridgeSettings) -> Bridge:
    columns, aggregation = data.columns(settings), AGGREGATION[data.months_per_period]
    rows = data.labelled_rows(len(aggregation))
    regressors = aggregation @ windows(data.inputs.panel, rows, len(aggregation), columns)[0]
    labels = data.labels(rows)
    centre, spread = regressors.mean(axis=0), regressors.std(axis=0)
    design = (regressors - centre) / spread
    # The penalty grows with the number of regressors, so one value suits small and large panels.
    penalty = settings.ridge * len(columns) * np.eye(len(columns))
    slopes = np.linalg.lstsq(design.T @ design + penalty, design.T @ labels)[0] / spread
    return Bridge(columns, aggregation, float(labels.mean() - centre @ slopes), slopes)
