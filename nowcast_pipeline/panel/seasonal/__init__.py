"""Seasonal and calendar factors, by regression and STL or by the X-13ARIMA-SEATS program."""

from nowcast_pipeline.panel.seasonal.factors import MIN_PERIODS_YEARS, SeasonalFactors
from nowcast_pipeline.panel.seasonal.stl import stl_factors
from nowcast_pipeline.panel.seasonal.x13 import X13Model, choose_x13_model, x13_factors
from nowcast_pipeline.panel.seasonal.x13_program import find_x13

__all__ = [
    "MIN_PERIODS_YEARS",
    "SeasonalFactors",
    "X13Model",
    "choose_x13_model",
    "find_x13",
    "stl_factors",
    "x13_factors",
]
