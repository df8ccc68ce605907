"""The same networks as a Keras user would write them: the baseline of the benchmarks."""

import numpy as np

from nowcast_pipeline.models.recurrent import Architecture, Training
from nowcast_pipeline.models.recurrent.runtime import tf  # one thread, as the pipeline has

keras = tf.keras


def build_keras(
    architecture: Architecture, steps: int, features: int, weight_decay: float = 0.0
) -> keras.Model:
    penalty = keras.regularizers.L2(weight_decay) if weight_decay else None
    model = keras.Sequential([keras.Input((steps, features))])
    for depth, (units, rate) in enumerate(zip(architecture.units, architecture.dropout, strict=True), 1):
        options = {
            "activation": architecture.activation,
            "return_sequences": depth < len(architecture.units),
            "kernel_regularizer": penalty,
            "recurrent_regularizer": penalty,
        }
        if architecture.cell == "lstm":
            model.add(keras.layers.LSTM(units, **options))
        else:
            model.add(keras.layers.GRU(units, reset_after=False, **options))
        model.add(keras.layers.Dropout(rate))
    model.add(keras.layers.Dense(1, kernel_regularizer=penalty))
    return model


def fit_keras(
    architecture: Architecture, training: Training, inputs: np.ndarray, labels: np.ndarray, seed: int
) -> keras.Model:
    """Train one network by `fit`: full batch, all epochs, the best one kept."""
    keras.utils.set_random_seed(seed)
    model = build_keras(architecture, inputs.shape[1], inputs.shape[2], training.weight_decay)
    model.compile(keras.optimizers.Adam(training.learning_rate), "mse")
    keep_best = keras.callbacks.EarlyStopping(patience=training.epochs, restore_best_weights=True)
    model.fit(
        inputs,
        labels,
        batch_size=len(labels),
        epochs=training.epochs,
        validation_split=training.validation_share,
        callbacks=[keep_best] if training.validation_share else [],
        shuffle=False,
        verbose=0,
    )
    return model
