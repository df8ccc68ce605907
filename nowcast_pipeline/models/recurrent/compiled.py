"""The whole training of one network as one XLA program.

Loops stay loops and the backward pass is written out, which keeps tracing and compiling short.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.models.recurrent.cells import ACTIVATIONS, CELLS, Array, Arrays, stack_with_one
from nowcast_pipeline.models.recurrent.layout import Layout
from nowcast_pipeline.models.recurrent.runtime import tf
from nowcast_pipeline.models.recurrent.specification import Training

from tensorflow.compiler.tf2xla.python import xla

# Keras' defaults for Adam.
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-7
NOISE_MULTIPLIER = 0x2C9277B5


class Batch(NamedTuple):
    """Padded samples, on the last axis. Each set of weights sums to one, or is all zero."""

    inputs: Array
    labels: Array
    fit_weights: Array
    held_weights: Array
    is_fitted: Array


@lru_cache(maxsize=32)
def training_loop(layout, activation_name, steps, width, fit_width):
    cell, activation = CELLS[layout.cell], ACTIVATIONS[activation_name]
    depth = len(layout.units)

    def at(array, step, columns):
        rows = array.shape[1]
        return tf.reshape(xla.dynamic_slice(array, [step, 0, 0], [1, rows, columns]), (rows, columns))

    def gradient(weights, batch, noise, rates, multiplier):
        matrices = [tf.reshape(p, s) for p, s in zip(tf.split(weights, layout.sizes), layout.shapes)]
        layers, head = layout.by_layer(matrices)
        transposed, _ = layout.by_layer([tf.transpose(m) for m in matrices])
        rates = tf.unstack(rates)
        thresholds = [tf.cast(r[None] * batch.is_fitted * 2.0**32 - 2.0**31, tf.int32) for r in rates]
        scales = [1.0 / (1.0 - r * batch.is_fitted) for r in rates]

        def mask(d, step, columns):
            return tf.where(
                at(noise[d], step, columns) * multiplier >= thresholds[d][:columns], scales[d][:columns], 0.0
            )

        def advance(step, states):
            signal = at(batch.inputs, step, width)
            nxt, saved = [], []
            for d in range(depth):
                state, s = cell.forward(tf, activation, layers[d], signal, states[d])
                nxt.append(list(state))
                saved.append(list(s))
                if d < depth - 1:
                    signal = state[0] * mask(d, step, width)
            return nxt, saved

        def forward(step, states, tape):
            states, saved = advance(step, states)
            tape = tf.nest.map_structure(
                lambda t, s: xla.dynamic_update_slice(t, s[None, :, :fit_width], [step, 0, 0]), tape, saved
            )
            return step + 1, states, tape

        states = [[tf.zeros((u, width))] * cell.states for u in layout.units]
        tape = tf.nest.map_structure(
            lambda s: tf.zeros((steps, s.shape[0], fit_width)), advance(0, states)[1]
        )
        _, states, tape = tf.while_loop(lambda step, *_: step < steps, forward, (0, states, tape))
        last = mask(depth - 1, steps - 1, width)
        top = stack_with_one(tf, states[-1][0] * last)
        error = head @ top - batch.labels
        held = tf.reduce_sum(error * error * batch.held_weights)
        d_out = 2.0 * error * batch.fit_weights
        d_head = tf.matmul(d_out, top, transpose_b=True)
        d_states = [[tf.zeros((u, fit_width))] * cell.states for u in layout.units]
        d_states[-1][0] = (tf.transpose(head)[:-1] * d_out * last)[:, :fit_width]

        def backward(step, d_states, d_layers):
            d_states, d_layers = list(d_states), list(d_layers)
            for d in reversed(range(depth)):
                d_state = list(d_states[d])
                if d < depth - 1:
                    d_state[0] += d_signal * mask(d, step, fit_width)
                saved = [at(t, step, fit_width) for t in tape[d]]
                d_m, d_signal, d_state = cell.backward(tf, activation, transposed[d], saved, d_state)
                d_states[d] = list(d_state)
                d_layers[d] = [a + b for a, b in zip(d_layers[d], d_m)]
            return step - 1, d_states, d_layers

        zeros = [[tf.zeros(m.shape) for m in layer] for layer in layers]
        _, _, d_layers = tf.while_loop(lambda step, *_: step >= 0, backward, (steps - 1, d_states, zeros))
        return held, tf.concat([tf.reshape(m, [-1]) for m in tf.nest.flatten([d_layers, d_head])], 0)

    @tf.function(jit_compile=True, autograph=False)
    def program(weights, batch, noise, rates, learning_rate, epochs, decay):
        validates = tf.reduce_any(batch.held_weights > 0)

        def epoch(done, multiplier, weights, mean, square, best, best_loss):
            held, slope = gradient(weights, batch, noise, rates, multiplier)
            better = (done > 0) & ((held < best_loss) | ~validates)
            best, best_loss = tf.where(better, weights, best), tf.where(better, held, best_loss)
            slope += decay * weights
            mean += (slope - mean) * (1 - MEAN_DECAY)
            square += (slope * slope - square) * (1 - SQUARE_DECAY)
            count = tf.cast(done + 1, tf.float32)
            size = learning_rate * tf.sqrt(1 - SQUARE_DECAY**count) / (1 - MEAN_DECAY**count)
            weights -= size * mean / (tf.sqrt(square) + EPSILON)
            return done + 1, multiplier * NOISE_MULTIPLIER, weights, mean, square, best, best_loss

        zeros = tf.zeros_like(weights)
        return tf.while_loop(
            lambda done, *_: done <= epochs, epoch, (0, 1, weights, zeros, zeros, weights, np.inf)
        )[-2:]

    mask = layout.kernel_mask()

    def fit(weights, batch, noise, dropout, training):
        best, loss = program(
            weights,
            batch,
            noise,
            np.array(dropout, np.float32),
            np.array(training.learning_rate, np.float32),
            np.array(training.epochs, np.int32),
            np.float32(2 * training.weight_decay) * mask,
        )
        return best.numpy(), loss.numpy()

    return fit
