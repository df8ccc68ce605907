"""A mixed-frequency dynamic factor model, on a banded precision matrix instead of a Kalman filter.

Each series is `loadings @ factors` plus an AR(1) term of its own, and the factors follow a stationary
VAR. A quarterly series shows the 1-2-3-2-1 sum of five such monthly values, in the quarter's last month.
Panels are (months, series) arrays of z-scores, with NaN where a value is missing.
"""

from nowcast_pipeline.models.dfm.estimation import FittedDfm, fit_dfm
from nowcast_pipeline.models.dfm.parameters import Block, Parameters
from nowcast_pipeline.models.dfm.simulation import simulate
from nowcast_pipeline.models.dfm.smoother import Smoothed, Smoother
from nowcast_pipeline.models.dfm.start import count_factors

__all__ = ["Block", "FittedDfm", "Parameters", "Smoothed", "Smoother", "count_factors", "fit_dfm", "simulate"]
