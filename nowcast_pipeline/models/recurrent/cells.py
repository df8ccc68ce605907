"""One time step of Keras' LSTM and GRU (`reset_after=False`), and its derivative.

`xp` is the numpy or the tensorflow module. Signals are (units, samples), so that each gate is a
contiguous block and vector instructions run along the samples. A matrix holds kernel, recurrent kernel
and bias side by side and multiplies the stack [input; hidden state; 1].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

Array = Any
Arrays = Sequence[Array]


@dataclass(frozen=True)
class Activation:
    apply: Callable[[ModuleType, Array], Array]
    slope: Callable[[ModuleType, Array], Array]  # as a function of the output


# The sigmoid goes through tanh, which is quicker than exp and cannot overflow.
SIGMOID = Activation(lambda xp, x: 0.5 * xp.tanh(0.5 * x) + 0.5, lambda xp, y: y * (1.0 - y))
ACTIVATIONS = {
    "sigmoid": SIGMOID,
    "tanh": Activation(lambda xp, x: xp.tanh(x), lambda xp, y: 1.0 - y * y),
    "relu": Activation(lambda xp, x: xp.maximum(x, 0.0), lambda xp, y: xp.sign(y)),
}


def stack_with_one(xp: ModuleType, *signals: Array) -> Array:
    """The signals above one another, over the row of ones that meets the bias."""
    return xp.concat([*signals, xp.ones((1, signals[0].shape[1]), signals[0].dtype)], 0)


class Lstm:
    """Its state is (hidden, memory); its one matrix has the gates input, forget, candidate, output."""

    states = 2
    gate_biases = ((0.0, 1.0, 0.0, 0.0),)

    @staticmethod
    def forward(
        xp: ModuleType, activation: Activation, matrices: Arrays, signal: Array, state: Arrays
    ) -> tuple[Arrays, Arrays]:
        """The next state, and what `backward` needs."""
        hidden, memory = state
        stacked = stack_with_one(xp, signal, hidden)
        admit, forget, candidate, emit = xp.split(matrices[0] @ stacked, 4)
        admit, forget, emit = (SIGMOID.apply(xp, gate) for gate in (admit, forget, emit))
        candidate = activation.apply(xp, candidate)
        next_memory = forget * memory + admit * candidate
        shown = activation.apply(xp, next_memory)
        return (emit * shown, next_memory), (stacked, admit, forget, candidate, emit, memory, shown)

    @staticmethod
    def backward(
        tf: ModuleType, activation: Activation, transposed: Arrays, saved: Arrays, d_state: Arrays
    ) -> tuple[Arrays, Array, Arrays]:
        """The loss's gradients by the matrices, the input signal and the previous state."""
        stacked, admit, forget, candidate, emit, memory, shown = saved
        d_hidden, d_memory = d_state
        d_memory = d_memory + d_hidden * emit * activation.slope(tf, shown)
        d_gates = tf.concat(
            [
                d_memory * candidate * SIGMOID.slope(tf, admit),
                d_memory * memory * SIGMOID.slope(tf, forget),
                d_memory * admit * activation.slope(tf, candidate),
                d_hidden * shown * SIGMOID.slope(tf, emit),
            ],
            0,
        )
        d_matrix, d_signal, d_hidden = _product_backward(tf, transposed[0], stacked, d_gates, emit.shape[0])
        return (d_matrix,), d_signal, (d_hidden, d_memory * forget)


class Gru:
    """Its state is (hidden,); one matrix has the update and reset gates, another the candidate."""

    states = 1
    gate_biases = ((0.0, 0.0), (0.0,))

    @staticmethod
    def forward(
        xp: ModuleType, activation: Activation, matrices: Arrays, signal: Array, state: Arrays
    ) -> tuple[Arrays, Arrays]:
        """The next state, and what `backward` needs."""
        (hidden,) = state
        stacked = stack_with_one(xp, signal, hidden)
        update, reset = xp.split(SIGMOID.apply(xp, matrices[0] @ stacked), 2)
        stacked_reset = stack_with_one(xp, signal, reset * hidden)
        candidate = activation.apply(xp, matrices[1] @ stacked_reset)
        next_hidden = candidate + update * (hidden - candidate)
        return (next_hidden,), (stacked, stacked_reset, update, reset, candidate, hidden)

    @staticmethod
    def backward(
        tf: ModuleType, activation: Activation, transposed: Arrays, saved: Arrays, d_state: Arrays
    ) -> tuple[Arrays, Array, Arrays]:
        """The loss's gradients by the matrices, the input signal and the previous state."""
        stacked, stacked_reset, update, reset, candidate, hidden = saved
        (d_next,) = d_state
        units = hidden.shape[0]
        d_candidate = d_next * (1.0 - update) * activation.slope(tf, candidate)
        d_second, d_signal_reset, d_reset_hidden = _product_backward(
            tf, transposed[1], stacked_reset, d_candidate, units
        )
        d_gates = tf.concat(
            [
                d_next * (hidden - candidate) * SIGMOID.slope(tf, update),
                d_reset_hidden * hidden * SIGMOID.slope(tf, reset),
            ],
            0,
        )
        d_first, d_signal, d_hidden = _product_backward(tf, transposed[0], stacked, d_gates, units)
        d_hidden = d_hidden + d_next * update + d_reset_hidden * reset
        return (d_first, d_second), d_signal + d_signal_reset, (d_hidden,)


def _product_backward(
    tf: ModuleType, transposed: Array, stacked: Array, d_product: Array, units: int
) -> tuple[Array, Array, Array]:
    d_signal, d_hidden, _ = tf.split(transposed @ d_product, [-1, units, 1])
    return tf.matmul(d_product, stacked, transpose_b=True), d_signal, d_hidden


CELLS: dict[str, type[Lstm] | type[Gru]] = {"lstm": Lstm, "gru": Gru}
