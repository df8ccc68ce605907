"""LSTM and GRU as base models: which months they read, and what they learn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nowcast_pipeline.models.base import Inputs, TrainingData, windows
from nowcast_pipeline.models.bridge import Bridge, fit_bridge
from nowcast_pipeline.models.recurrent import Architecture, Networks, Training, train
from nowcast_pipeline.settings import NetworkSettings

NEARLY_CONSTANT = 0.1  # sd of the fitted values, as a share of the target's


@dataclass(frozen=True)
class NetworkForecast:
    networks: Networks
    columns: np.ndarray
    window: int
    bridge: Bridge | None
    spread: float
    linear = False

    @property
    def lookback(self) -> int:
        return max(self.window, self.bridge.lookback if self.bridge else 0)

    @property
    def nearly_constant(self) -> bool:
        return self.spread < NEARLY_CONSTANT

    def predict(self, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
        months = windows(inputs.panel, rows, self.window, self.columns)
        z = (
            self.networks.predict(months.reshape(-1, *months.shape[2:]))
            .mean(axis=0)
            .reshape(months.shape[:2])
        )
        if self.bridge:
            z = z + self.bridge.standardised(inputs.panel, rows)
        return inputs.in_target_units(z, rows)


def fit_network(
    data: TrainingData, cell: Literal["lstm", "gru"], settings: NetworkSettings
) -> NetworkForecast:
    columns = data.columns(settings.inputs)
    bridge = fit_bridge(data, settings.residual_of) if settings.residual_of else None
    rows = data.labelled_rows(max(settings.window, bridge.lookback if bridge else 0))
    samples = windows(data.inputs.panel, rows, settings.window, columns)[0]
    labels = data.labels(rows)
    linear_part = bridge.standardised(data.inputs.panel, rows)[0] if bridge else 0.0
    dropout = (
        settings.dropout if isinstance(settings.dropout, tuple) else (settings.dropout,) * len(settings.units)
    )
    networks = train(
        Architecture(cell, settings.units, settings.activation, dropout),
        Training(settings.learning_rate, settings.epochs, settings.validation_share, settings.weight_decay),
        samples,
        labels - linear_part,
        range(settings.first_seed, settings.first_seed + settings.seeds),
    )
    spread = np.std(networks.predict(samples).mean(axis=0) + linear_part) / np.std(labels)
    return NetworkForecast(networks, columns, settings.window, bridge, float(spread))
