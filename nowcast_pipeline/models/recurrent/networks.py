"""Trained networks, which predict without TensorFlow."""

from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.recurrent.cells import ACTIVATIONS, CELLS, Arrays, with_ones
from nowcast_pipeline.models.recurrent.layout import Layout
from nowcast_pipeline.models.recurrent.specification import Architecture


@dataclass(frozen=True, eq=False)
class Networks:
    """One network per seed, on the leading axis of each array."""

    architecture: Architecture
    features: int
    weights: np.ndarray
    validation_loss: np.ndarray  # at the kept epoch; NaN without validation

    @property
    def layout(self) -> Layout:
        return Layout(self.architecture.cell, tuple(self.architecture.units), self.features)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Map windows (samples, steps, features) to predictions (seeds, samples), in float64."""
        name = self.architecture.cell.upper()
        if inputs.ndim != 3 or inputs.shape[2] != self.features:
            raise ModelError(f"The {name} takes windows of {self.features} features, not {inputs.shape}.")
        signals = np.ascontiguousarray(inputs.transpose(1, 2, 0), dtype=np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            predictions = np.concat([self._predict_one(weights, signals) for weights in self.weights])
        if not np.isfinite(predictions).all():
            raise ModelError(
                f"The {name}'s predictions are not finite: an input is missing or far too large."
            )
        return predictions

    def _predict_one(self, weights: np.ndarray, signals: np.ndarray) -> np.ndarray:
        layout = self.layout
        cell, activation = CELLS[layout.cell], ACTIVATIONS[self.architecture.activation]
        layers, head = layout.unpack(weights.astype(np.float64))
        states: list[Arrays] = [[np.zeros((units, signals.shape[2]))] * cell.states for units in layout.units]
        for signal in signals:
            for depth, (kernels, recurrent) in enumerate(layers):
                signal = with_ones(np, signal)
                projected = [kernel @ signal for kernel in kernels]
                states[depth], _ = cell.forward(np, activation, recurrent, projected, states[depth])
                signal = states[depth][0]
        return head @ with_ones(np, states[-1][0])
