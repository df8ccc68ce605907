"""The two naive benchmarks: an AR(1) with intercept, and a trailing mean."""

from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.models.base import Inputs, MissingInputsError, TrainingData


@dataclass(frozen=True)
class Autoregression:
    intercept: float
    slope: float
    months_per_period: int
    lookback = 0
    linear = True

    def predict(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        published = inputs.published
        newest = -1 - np.argmax(~np.isnan(published[:, ::-1]), axis=1)
        steps = np.maximum((rows - newest[:, None]) // self.months_per_period, 0)
        powers = self.slope ** np.arange(steps.max() + 1)
        drift = self.intercept * (np.cumsum(powers) - powers)
        return drift[steps] + powers[steps] * published[np.arange(len(published)), newest][:, None]


def fit_autoregression(data: TrainingData) -> Autoregression:
    published, lag = data.inputs.published[0], data.months_per_period
    pairs = ~np.isnan(published[lag:] + published[:-lag])
    if pairs.sum() < 3:
        raise MissingInputsError("the target has fewer than three consecutive pairs of values")
    slope, intercept = np.polyfit(published[:-lag][pairs], published[lag:][pairs], 1)
    return Autoregression(float(intercept), float(slope), lag)


@dataclass(frozen=True)
class TrailingMean:
    periods: int
    lookback = 0
    linear = True

    def predict(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        newest_first = inputs.published[:, ::-1]
        known = ~np.isnan(newest_first)
        means = np.mean(newest_first, axis=1, where=known & (known.cumsum(axis=1) <= self.periods))
        return np.repeat(means[:, None], len(rows), axis=1)
