"""Forecasting models. They know no files, no Dagster and no country."""
