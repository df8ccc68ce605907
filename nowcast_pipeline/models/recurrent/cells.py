"""One time step of Keras' LSTM and GRU (`reset_after=False`), and its derivative.

`xp` holds the functions of numpy or TensorFlow. Signals are (units, samples), so that each gate is a
contiguous block and vector instructions run along the samples. `forward` also takes a leading axis of
seeds.

A cell's gates come in groups, one per product with the hidden state. `projected` is each group's share of
kernel times input plus bias; `recurrent` is its share of the recurrent kernel. `forward` gives the next
state and what `backward` needs, led by the factor that each recurrent kernel met. `backward` gives the
loss's gradient by each group's gates and by the previous state.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Namespace = Any
Array = Any
Arrays = Sequence[Array]


@dataclass(frozen=True)
class Activation:
    apply: Callable[[Namespace, Array], Array]
    slope: Callable[[Namespace, Array], Array]  # as a function of the output


# The sigmoid goes through tanh, so a namespace needs only one quick transcendental function.
SIGMOID = Activation(lambda xp, x: 0.5 * xp.tanh(0.5 * x) + 0.5, lambda xp, y: y * (1.0 - y))
ACTIVATIONS = {
    "sigmoid": SIGMOID,
    "tanh": Activation(lambda xp, x: xp.tanh(x), lambda xp, y: 1.0 - y * y),
    "relu": Activation(lambda xp, x: xp.maximum(x, 0.0), lambda xp, y: xp.sign(y)),
}


class Lstm:
    """Its state is (hidden, memory); its one group has the gates input, forget, candidate and output."""

    states = 2
    gate_biases = ((0.0, 1.0, 0.0, 0.0),)
    saved_blocks = (1, 1, 1, 1, 1, 1)  # heights in units

    @staticmethod
    def forward(
        xp: Namespace, activation: Activation, recurrent: Arrays, projected: Arrays, state: Arrays
    ) -> tuple[Arrays, Arrays]:
        hidden, memory = state
        admit, forget, candidate, emit = xp.split(projected[0] + recurrent[0] @ hidden, 4, -2)
        admit, forget, emit = (SIGMOID.apply(xp, gate) for gate in (admit, forget, emit))
        candidate = activation.apply(xp, candidate)
        next_memory = forget * memory + admit * candidate
        next_hidden = emit * activation.apply(xp, next_memory)
        return [next_hidden, next_memory], [hidden, memory, admit, forget, candidate, emit]

    @staticmethod
    def backward(
        xp: Namespace, activation: Activation, transposed: Arrays, saved: Arrays, d_state: Arrays
    ) -> tuple[Arrays, Arrays]:
        _, memory, admit, forget, candidate, emit = saved
        d_hidden, d_memory = d_state
        shown = activation.apply(xp, forget * memory + admit * candidate)
        d_memory = d_memory + d_hidden * emit * activation.slope(xp, shown)
        d_gates = xp.concat(
            [
                d_memory * candidate * SIGMOID.slope(xp, admit),
                d_memory * memory * SIGMOID.slope(xp, forget),
                d_memory * admit * activation.slope(xp, candidate),
                d_hidden * shown * SIGMOID.slope(xp, emit),
            ],
            0,
        )
        return [d_gates], [transposed[0] @ d_gates, d_memory * forget]


class Gru:
    """Its state is (hidden,); one group has the update and reset gates, another the candidate."""

    states = 1
    gate_biases = ((0.0, 0.0), (0.0,))
    saved_blocks = (1, 1, 2, 1)  # heights in units

    @staticmethod
    def forward(
        xp: Namespace, activation: Activation, recurrent: Arrays, projected: Arrays, state: Arrays
    ) -> tuple[Arrays, Arrays]:
        (hidden,) = state
        gates = SIGMOID.apply(xp, projected[0] + recurrent[0] @ hidden)
        update, reset = xp.split(gates, 2, -2)
        reset_hidden = reset * hidden
        candidate = activation.apply(xp, projected[1] + recurrent[1] @ reset_hidden)
        return [candidate + update * (hidden - candidate)], [hidden, reset_hidden, gates, candidate]

    @staticmethod
    def backward(
        xp: Namespace, activation: Activation, transposed: Arrays, saved: Arrays, d_state: Arrays
    ) -> tuple[Arrays, Arrays]:
        hidden, _, gates, candidate = saved
        update, reset = xp.split(gates, 2, -2)
        (d_next,) = d_state
        d_candidate = d_next * (1.0 - update) * activation.slope(xp, candidate)
        d_reset_hidden = transposed[1] @ d_candidate
        d_gates = xp.concat(
            [
                d_next * (hidden - candidate) * SIGMOID.slope(xp, update),
                d_reset_hidden * hidden * SIGMOID.slope(xp, reset),
            ],
            0,
        )
        return [d_gates, d_candidate], [transposed[0] @ d_gates + d_next * update + d_reset_hidden * reset]


CELLS: dict[str, type[Lstm] | type[Gru]] = {"lstm": Lstm, "gru": Gru}
