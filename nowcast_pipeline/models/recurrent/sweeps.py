"""One layer's passes through time, forward and backward, in TensorFlow.

Loops stay loops and the backward pass is written out, which keeps tracing and compiling short. Sequences
are (rows, steps, samples), so that every product that needs no recurrence is one large multiplication.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from nowcast_pipeline.models.recurrent.cells import ACTIVATIONS, CELLS, Activation, Array, Arrays, Namespace
from nowcast_pipeline.models.recurrent.runtime import tf, xla


class Columns(NamedTuple):
    """The padded number of samples, and how many of the first the backward pass covers."""

    steps: int
    width: int
    fit_width: int


class Dropout(NamedTuple):
    """Each output has an odd random integer, which every epoch multiplies anew, modulo 2**32.

    That is a congruential generator per output, at the cost of one multiplication, whatever the padding.
    """

    noise: Array
    multiplier: Array
    rates: Array  # per sample: zero where it is held out

    def apply(self, sequence: Array) -> Array:
        columns = sequence.shape[-1]
        rates = self.rates[:columns]
        threshold = tf.cast(rates * 2.0**32 - 2.0**31, tf.int32)
        kept = self.noise[..., :columns] * self.multiplier >= threshold
        return sequence * tf.cast(kept, tf.float32) * (1.0 / (1.0 - rates))


class Sweeps(NamedTuple):
    forward: Callable[..., tuple[Array, Arrays]]
    backward: Callable[..., tuple[Arrays, Arrays]]


def sweeps(cell_name: str, units: int, columns: Columns, activation_name: str | None) -> Sweeps:
    """The two passes. Without a name, the activation is chosen at run time by its index."""
    cell = CELLS[cell_name]
    steps, width, fit_width = columns

    def choose(index: Array) -> Activation:
        return ACTIVATIONS[activation_name] if activation_name else _activation_at(index)

    def blank(blocks: int, samples: int) -> Array:
        return tf.zeros((blocks * units, steps, samples))

    def forward(recurrent: Arrays, projected: Arrays, dropout: Dropout, index: Array) -> tuple[Array, Arrays]:
        activation = choose(index)

        def advance(step: Array, state: Arrays, outputs: Array, tape: Arrays) -> tuple[Array, ...]:
            state, saved = cell.forward(tf, activation, recurrent, _read(projected, step), state)
            outputs, *tape = _write([outputs, *tape], step, [state[0], *saved])
            return step + 1, state, outputs, tape

        state = [tf.zeros((units, width))] * cell.states
        tape = [blank(blocks, fit_width) for blocks in cell.saved_blocks]
        *_, outputs, tape = tf.while_loop(
            lambda step, *_: step < steps, advance, (0, state, blank(1, width), tape)
        )
        return dropout.apply(outputs), tape

    def backward(
        recurrent: Arrays, tape: Arrays, d_outputs: Array, dropout: Dropout, index: Array
    ) -> tuple[Arrays, Arrays]:
        activation = choose(index)
        transposed = [tf.transpose(matrix) for matrix in recurrent]
        d_outputs = dropout.apply(d_outputs)

        def retreat(step: Array, d_state: Arrays, d_projected: Arrays) -> tuple[Array, ...]:
            d_output, *saved = _read([d_outputs, *tape], step)
            d_state = [d_state[0] + d_output, *d_state[1:]]
            d_gates, d_state = cell.backward(tf, activation, transposed, saved, d_state)
            return step - 1, d_state, _write(d_projected, step, d_gates)

        d_state = [tf.zeros((units, fit_width))] * cell.states
        d_projected = [blank(len(gates), fit_width) for gates in cell.gate_biases]
        *_, d_projected = tf.while_loop(
            lambda step, *_: step >= 0, retreat, (steps - 1, d_state, d_projected)
        )
        return d_projected, list(map(outer_sum, d_projected, tape))

    return Sweeps(forward, backward)


@cache
def shared_sweeps(cell_name: str, units: int, columns: Columns) -> Sweeps:
    """The passes as XLA programs of their own, for any network that has a layer of this size."""
    passes = sweeps(cell_name, units, columns, None)
    return Sweeps(*(tf.function(function, jit_compile=True, autograph=False) for function in passes))


def outer_sum(left: Array, right: Array) -> Array:
    """The sum, over steps and samples, of the outer products of two sequences."""
    return tf.matmul(flat(left), flat(right), transpose_b=True)


def flat(sequence: Array) -> Array:
    return tf.reshape(sequence, (sequence.shape[0], -1))


def _read(sequences: Arrays, step: Array) -> Arrays:
    corner = tf.stack([0, step, 0])
    return [
        flat(xla.xla_dynamic_slice(whole, corner, [whole.shape[0], 1, whole.shape[2]])) for whole in sequences
    ]


def _write(sequences: Arrays, step: Array, signals: Arrays) -> Arrays:
    corner = tf.stack([0, step, 0])
    return [
        xla.xla_dynamic_update_slice(whole, signal[:, None, : whole.shape[2]], corner)
        for whole, signal in zip(sequences, signals, strict=True)
    ]


def _activation_at(index: Array) -> Activation:
    def select(functions: list[Callable[[Namespace, Array], Array]]) -> Callable[[Namespace, Array], Array]:
        def selected(xp: Namespace, values: Array) -> Array:
            result = functions[0](xp, values)
            for position, function in enumerate(functions[1:], 1):
                result = tf.where(index == position, function(xp, values), result)
            return result

        return selected

    choices = ACTIVATIONS.values()
    return Activation(select([each.apply for each in choices]), select([each.slope for each in choices]))
