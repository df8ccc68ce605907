"""Train one network per seed: check and pad the samples, then run the compiled loop."""

from collections.abc import Sequence

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.recurrent.layout import Layout
from nowcast_pipeline.models.recurrent.networks import Networks
from nowcast_pipeline.models.recurrent.specification import Architecture, Training

VECTOR_WIDTH = 8


def train(
    architecture: Architecture,
    training: Training,
    inputs: np.ndarray,
    labels: np.ndarray,
    seeds: Sequence[int],
    *,
    sample_weights: np.ndarray | None = None,
    start: Networks | None = None,
) -> Networks:
    """Fit windows (samples, steps, features) to their labels, oldest first.

    A seed's network does not depend on the other seeds. Both losses are means weighted by
    `sample_weights`. `start` gives each seed its first weights; Adam's moments begin at zero.
    """
    name = architecture.cell.upper()
    sample_weights = np.ones(len(labels)) if sample_weights is None else sample_weights
    _check_samples(name, inputs, labels, sample_weights)
    samples, steps, features = inputs.shape
    layout = Layout(architecture.cell, tuple(architecture.units), features)
    if len(seeds) == 0 or min(seeds) < 0:
        raise ModelError(f"The {name} needs one or more seeds, none negative, not {list(seeds)}.")
    if start is not None and (start.layout != layout or len(start.weights) != len(seeds)):
        raise ModelError(f"The {name} cannot start from networks with other layers, features or seed count.")

    fitted = training.fitted_samples(samples)
    is_fitted = np.arange(samples) < fitted
    fit_weights = _shares(name, "training", sample_weights * is_fitted)
    validates = fitted < samples
    held_weights = _shares(name, "validation", sample_weights * ~is_fitted) if validates else 0 * fit_weights

    from nowcast_pipeline.models.recurrent import compiled  # imports TensorFlow

    width = padded_size(samples)
    fit = compiled.training_loop(
        layout, architecture.activation, steps, width, _round_up(training.fitted_samples(width), VECTOR_WIDTH)
    )
    batch = compiled.Batch(
        *(_samples_last(array, width) for array in (inputs, labels, fit_weights, held_weights, is_fitted))
    )
    results = []
    for position, seed in enumerate(seeds):
        random = np.random.default_rng(seed)
        weights = layout.initial_weights(random) if start is None else start.weights[position]
        noise = [
            _samples_last(
                random.integers(2**32, size=(samples, steps, units), dtype=np.uint32) | 1, width, np.int32
            )
            for units in layout.units
        ]
        results.append(fit(weights, batch, noise, architecture.dropout, training))
    weights, losses = (np.array(column) for column in zip(*results, strict=True))

    diverged = ~(np.isfinite(weights).all(axis=1) & np.isfinite(losses))
    if diverged.any():
        raise ModelError(
            f"The {name} diverged with seed {seeds[diverged.argmax()]}: "
            f"lower its learning rate ({training.learning_rate:g})."
        )
    return Networks(architecture, features, weights, np.where(validates, losses.astype(float), np.nan))


def padded_size(samples: int) -> int:
    """One of few sizes, since each is compiled anew: 32, 48, 64, 96, 128, 192 and so on, and 80."""
    if samples <= 96:
        return max(32, _round_up(samples, 16))
    return _round_up(samples, 2 ** ((samples - 1).bit_length() - 2))


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _samples_last(array: np.ndarray, width: int, dtype: type = np.float32) -> np.ndarray:
    padded: np.ndarray = np.zeros((*array.shape[1:], width), dtype)
    padded[..., : len(array)] = np.moveaxis(array, 0, -1)
    return padded


def _shares(name: str, purpose: str, sample_weights: np.ndarray) -> np.ndarray:
    if not sample_weights.any():
        raise ModelError(
            f"The {name} has no {purpose} sample of positive weight among {len(sample_weights)}."
        )
    return sample_weights / sample_weights.sum()


def _check_samples(name: str, inputs: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray) -> None:
    if inputs.ndim != 3 or inputs.size == 0 or not labels.shape == sample_weights.shape == inputs.shape[:1]:
        raise ModelError(
            f"The {name} needs windows (samples, steps, features) with a label and a weight each, "
            f"not shapes {inputs.shape}, {labels.shape} and {sample_weights.shape}."
        )
    for what, values in (("inputs", inputs), ("labels", labels), ("sample weights", sample_weights)):
        if not np.isfinite(values).all():
            raise ModelError(f"The {name}'s {what} hold missing or infinite values.")
    if (sample_weights < 0).any():
        raise ModelError(f"The {name}'s sample weights must not be negative.")
