"""What a network looks like and how it is trained."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from nowcast_pipeline.errors import SettingsError

CellName = Literal["lstm", "gru"]
NETWORKS = get_args(CellName)
ActivationName = Literal["sigmoid", "tanh", "relu"]
MAX_LAYERS = 5


@dataclass(frozen=True)
class Architecture:
    """Stacked recurrent layers, each followed by dropout, under a linear one-unit head."""

    cell: CellName
    units: tuple[int, ...]
    activation: ActivationName
    dropout: tuple[float, ...]

    def __post_init__(self) -> None:
        _require(self.cell in get_args(CellName), "cell", "lstm or gru", self.cell)
        _require(
            self.activation in get_args(ActivationName),
            "activation",
            "sigmoid, tanh or relu",
            self.activation,
        )
        _require(
            1 <= len(self.units) <= MAX_LAYERS and min(self.units) >= 1,
            "units",
            f"1 to {MAX_LAYERS} positive layer sizes",
            self.units,
        )
        _require(
            len(self.dropout) == len(self.units) and all(0 <= rate < 1 for rate in self.dropout),
            "dropout",
            "one rate per layer, at least 0 and below 1",
            self.dropout,
        )


@dataclass(frozen=True)
class Training:
    """Full-batch Adam on the mean squared error.

    With a validation share, the last samples are held out and the epoch that fits them best is kept.
    The loss gains `weight_decay` times the sum of all squared weights but the biases.
    """

    learning_rate: float
    epochs: int
    validation_share: float = 0.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        _require(0 < self.learning_rate < math.inf, "learning_rate", "positive", self.learning_rate)
        _require(self.epochs >= 1, "epochs", "at least 1", self.epochs)
        _require(
            0 <= self.validation_share < 1,
            "validation_share",
            "at least 0 and below 1",
            self.validation_share,
        )
        _require(0 <= self.weight_decay < math.inf, "weight_decay", "at least 0", self.weight_decay)

    def fitted_samples(self, samples: int) -> int:
        """How many of the first samples are trained on; rounded as Keras' `validation_split` is."""
        return math.floor(samples * (1 - self.validation_share))


def _require(holds: bool, setting: str, wanted: str, given: object) -> None:
    if not holds:
        raise SettingsError(f"A network's {setting} must be {wanted}, not {given!r}.")
