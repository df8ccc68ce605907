"""What a backtest is scored on: the outcomes, and the forecasts that can be compared."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np
import pandas as pd

from nowcast_pipeline.config.settings import StudySettings
from nowcast_pipeline.dates.periods import period_label
from nowcast_pipeline.models.hybrid import least_squares
from nowcast_pipeline.panel.snapshot import Timeline

IN_SAMPLE = "hybrid_in_sample"


def outcomes(
    timeline: Timeline, target: str, day: date, released: Mapping[int, date] | None = None
) -> pd.DataFrame:
    """Each period published by that day, with its `latest` value then.

    `released` has, by closing month, a day on which the archive had the period's first release.
    """
    latest = timeline.snapshot(day)
    months = latest.published_months(target)
    first = np.full(len(months), np.nan)
    for month, seen in (released or {}).items():
        if seen <= day:
            first[months == month] = timeline.snapshot(seen).transformed(target, np.array([month]))
    labels = [period_label(int(month), latest.spec(target).months_per_period) for month in months]
    table = pd.DataFrame(
        {"target": labels, "first_release": first, "latest": latest.transformed(target, months)}
    )
    return table.dropna(subset="latest")


def comparable(forecasts: pd.DataFrame, actuals: pd.DataFrame, settings: StudySettings) -> pd.DataFrame:
    """One scheme's forecasts of published periods that the models have in common, so that their errors compare.

    A model with under half as many as the best stocked is dropped rather than allowed to shrink the sample.
    """
    rows = forecasts[forecasts["target"].isin(actuals["target"])]
    stock = rows.groupby("model")["forecast"].transform("size")
    rows = rows[2 * stock >= stock.max()]
    rows = rows[rows.groupby(["as_of", "horizon"])["model"].transform("size") == rows["model"].nunique()]
    if not settings.hybrid.in_sample or not (rows["model"] == "hybrid").any():
        return rows
    hindsight = in_sample_hybrid(rows, actuals, settings.hybrid_members)
    wanted = hindsight["horizon"].map(rows.loc[rows["model"] == "hybrid", "horizon"].value_counts())
    return pd.concat([rows, hindsight[hindsight.groupby("horizon")["model"].transform("size") == wanted]])


def in_sample_hybrid(forecasts: pd.DataFrame, actuals: pd.DataFrame, members: Sequence[str]) -> pd.DataFrame:
    """The OLS hybrid fitted on the very forecasts that it combines. It uses hindsight and is no forecast."""
    keys = ["scheme", "vintage", "horizon", "as_of", "target"]
    wide = (
        forecasts[forecasts["model"].isin(members)]
        .pivot(index=keys, columns="model", values="forecast")
        .dropna()
    )
    outcome = actuals.set_index("target")["latest"].reindex(wide.index.get_level_values("target")).to_numpy()
    fitted = np.full(len(wide), np.nan)
    for rows in wide.groupby(["scheme", "vintage", "horizon"]).indices.values():
        base, published = wide.to_numpy()[rows], ~np.isnan(outcome[rows])
        if published.sum() > base.shape[1] + 1:
            intercept, coefficients = least_squares(base[published], outcome[rows][published])
            fitted[rows] = intercept + base @ coefficients
    shared = forecasts[forecasts["model"] == "hybrid"].drop(columns="forecast")
    combined = shared.merge(pd.Series(fitted, wide.index, name="forecast").dropna().reset_index())
    return combined.assign(model=IN_SAMPLE, tuned_in_sample=True)
