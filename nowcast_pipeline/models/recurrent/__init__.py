"""LSTM and GRU networks: trained in TensorFlow under XLA, applied in numpy."""

from nowcast_pipeline.models.recurrent.networks import Networks
from nowcast_pipeline.models.recurrent.specification import Architecture, Training
from nowcast_pipeline.models.recurrent.training import train

__all__ = ["Architecture", "Networks", "Training", "train"]
