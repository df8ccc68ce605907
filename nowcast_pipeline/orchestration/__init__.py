"""Dagster wiring: the only package that imports Dagster."""
