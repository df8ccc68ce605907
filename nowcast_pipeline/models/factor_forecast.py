"""The factor model's own forecast: the target's column of the imputed panel."""

from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.models.base import Inputs


@dataclass(frozen=True)
class FactorForecast:
    target: int
    lookback = 1
    linear = True

    def predict(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        return inputs.in_target_units(inputs.panel[:, rows, self.target], rows)
