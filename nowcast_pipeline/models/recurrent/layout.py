"""Where each matrix of a network lies in its one vector of weights, and how the weights start."""

import math
from dataclasses import dataclass

import numpy as np

from nowcast_pipeline.models.recurrent.cells import CELLS, Array, Arrays


@dataclass(frozen=True)
class Layout:
    cell: str
    units: tuple[int, ...]
    features: int

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's matrices in turn, then the head. The last column of each is its bias."""
        layers = [
            (len(gates) * units, inputs + units + 1)
            for inputs, units in self._inputs_and_units()
            for gates in CELLS[self.cell].gate_biases
        ]
        return [*layers, (1, self.units[-1] + 1)]

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.shapes]

    def matrices(self, weights: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(weights, np.cumsum(self.sizes)[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self.shapes, strict=True)]

    def by_layer(self, matrices: Arrays) -> tuple[list[Arrays], Array]:
        """The matrices of each layer, and the head."""
        count = len(CELLS[self.cell].gate_biases)
        return [matrices[first : first + count] for first in range(0, len(matrices) - 1, count)], matrices[-1]

    def kernel_mask(self) -> np.ndarray:
        """One for each weight, zero for each bias."""
        mask = np.ones(sum(self.sizes), np.float32)
        for matrix in self.matrices(mask):
            matrix[:, -1] = 0
        return mask

    def initial_weights(self, random: np.random.Generator) -> np.ndarray:
        """Keras' defaults: Glorot kernels, orthogonal recurrent kernels, a forget bias of one."""
        gate_biases = np.concatenate(CELLS[self.cell].gate_biases)
        blocks = []
        for inputs, units in self._inputs_and_units():
            bias = np.repeat(gate_biases, units)
            blocks.append([_glorot(random, len(bias), inputs), _orthogonal(random, len(bias), units), bias])
        blocks.append([_glorot(random, 1, self.units[-1]), np.zeros(1)])
        return np.concatenate([np.column_stack(block).ravel() for block in blocks], dtype=np.float32)

    def _inputs_and_units(self) -> list[tuple[int, int]]:
        return list(zip((self.features, *self.units[:-1]), self.units, strict=True))


def _glorot(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    limit = math.sqrt(6 / (rows + columns))
    return random.uniform(-limit, limit, (rows, columns))


def _orthogonal(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    basis, triangle = np.linalg.qr(random.standard_normal((rows, columns)))
    return basis * np.sign(np.diag(triangle))
