"""Trained networks, which predict without TensorFlow."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.recurrent.cells import ACTIVATIONS, CELLS, Arrays
from nowcast_pipeline.models.recurrent.layout import Layer, Layout
from nowcast_pipeline.models.recurrent.specification import Architecture


def _tanh(values: np.ndarray) -> np.ndarray:
    """Most of a prediction's time goes here, and numpy's float64 exp is twice as quick as its tanh."""
    return 1.0 - 2.0 / (np.exp(2.0 * values) + 1.0)


NUMPY = SimpleNamespace(tanh=_tanh, maximum=np.maximum, split=np.split)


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
        layers, head = self.layout.unpack(self.weights.astype(np.float64))
        with np.errstate(over="ignore", invalid="ignore"):
            predictions = _affine(head, self._last_state(layers, inputs))[:, 0]
        if not np.isfinite(predictions).all():
            raise ModelError(
                f"The {name}'s predictions are not finite: an input is missing or far too large."
            )
        return predictions

    def _last_state(self, layers: list[Layer], inputs: np.ndarray) -> np.ndarray:
        cell, activation = CELLS[self.architecture.cell], ACTIVATIONS[self.architecture.activation]
        states: list[Arrays] = [
            [np.zeros((len(self.weights), units, len(inputs)))] * cell.states
            for units in self.architecture.units
        ]
        for signal in np.ascontiguousarray(inputs.transpose(1, 2, 0), dtype=np.float64):
            for depth, (kernels, recurrent) in enumerate(layers):
                projected = [_affine(kernel, signal) for kernel in kernels]
                states[depth], _ = cell.forward(NUMPY, activation, recurrent, projected, states[depth])
                signal = states[depth][0]
        return signal


def _affine(kernel: np.ndarray, signal: np.ndarray) -> np.ndarray:
    product = kernel[..., :-1] @ signal
    product += kernel[..., -1:]
    return product
