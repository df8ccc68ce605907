"""Where each matrix of a network lies in its one vector of weights, and how the weights start."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.models.recurrent.cells import CELLS, Array, Arrays


class Layer(NamedTuple):
    kernels: Arrays
    recurrent: Arrays


@dataclass(frozen=True)
class Layout:
    cell: str
    units: tuple[int, ...]
    features: int

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's kernels and recurrent kernels, one per group of gates, and then the head.

        The last column of a kernel and of the head is the bias.
        """
        layers = [
            (len(gates) * units, columns)
            for inputs, units in self._inputs_and_units()
            for columns in (inputs + 1, units)
            for gates in CELLS[self.cell].gate_biases
        ]
        return [*layers, (1, self.units[-1] + 1)]

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self.shapes]

    def arrange(self, matrices: Arrays) -> tuple[list[Layer], Array]:
        """Sort the matrices into layers and the head."""
        count = len(CELLS[self.cell].gate_biases)
        groups = [matrices[first : first + count] for first in range(0, len(matrices) - 1, count)]
        return list(map(Layer, groups[::2], groups[1::2])), matrices[-1]

    def unpack(self, weights: np.ndarray) -> tuple[list[Layer], np.ndarray]:
        """The layers and the head, as views of the vector or of a stack of vectors."""
        pieces = np.split(weights, np.cumsum(self.sizes)[:-1], axis=-1)
        shapes = [weights.shape[:-1] + shape for shape in self.shapes]
        return self.arrange(list(map(np.reshape, pieces, shapes)))

    def kernel_mask(self) -> np.ndarray:
        """False for each bias, true for any other weight."""
        mask = np.ones(sum(self.sizes), bool)
        layers, head = self.unpack(mask)
        for matrix in [head, *(kernel for layer in layers for kernel in layer.kernels)]:
            matrix[:, -1] = False
        return mask

    def mask_within(self, padded: "Layout") -> np.ndarray:
        """Which weights of a layout with spare units are those of this one, in the same order."""
        mask = np.zeros(sum(padded.sizes), bool)
        layers, head = padded.unpack(mask)
        for layer, room, (inputs, units) in zip(layers, padded.units, self._inputs_and_units(), strict=True):
            for kernel, recurrent in zip(*layer, strict=True):
                is_real = np.arange(len(kernel)) % room < units
                kernel[is_real, :inputs] = kernel[is_real, -1] = recurrent[is_real, :units] = True
        head[:, : self.units[-1]] = head[:, -1] = True
        return mask

    def initial_weights(self, random: np.random.Generator) -> np.ndarray:
        """Keras' defaults: Glorot kernels, orthogonal recurrent kernels, a forget bias of one."""
        gate_biases = np.concatenate(CELLS[self.cell].gate_biases)
        blocks = []
        for inputs, units in self._inputs_and_units():
            bias = np.repeat(gate_biases, units)
            blocks.append(np.column_stack([_glorot(random, len(bias), inputs), bias]))
            blocks.append(_orthogonal(random, len(bias), units))
        blocks += [_glorot(random, 1, self.units[-1]), np.zeros(1)]
        return np.concatenate([block.ravel() for block in blocks], dtype=np.float32)

    def _inputs_and_units(self) -> list[tuple[int, int]]:
        return list(zip((self.features, *self.units[:-1]), self.units, strict=True))


def _glorot(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    limit = math.sqrt(6 / (rows + columns))
    return random.uniform(-limit, limit, (rows, columns))


def _orthogonal(random: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    basis, triangle = np.linalg.qr(random.standard_normal((rows, columns)))
    return basis * np.sign(np.diag(triangle))
