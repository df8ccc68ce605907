"""Made-up forecasts and outcomes for tests of scoring."""

from itertools import product

import numpy as np
import pandas as pd


def made_up_record(noise, schemes=("recursive",), vintages=("end",), horizons=(0, 1), seed=0):
    """Forecasts from 2015-01 to 2020-12 that miss by `noise[model]`; outcomes are known to 2020Q4."""
    random = np.random.default_rng(seed)
    quarters = pd.period_range("2014Q4", "2021Q4", freq="Q").astype(str)
    truth = pd.Series(random.normal(0.7, 0.5, len(quarters)), index=quarters)
    months = pd.period_range("2015-01", "2020-12", freq="M")
    forecasts = pd.DataFrame(
        [
            (str(month), str(month.asfreq("Q") + horizon), horizon)
            for month, horizon in product(months, horizons)
        ],
        columns=["month", "target", "horizon"],
    ).merge(pd.DataFrame(product(vintages, schemes, noise), columns=["vintage", "scheme", "model"]), "cross")
    misses = forecasts["model"].map(noise) * random.standard_normal(len(forecasts))
    forecasts = forecasts.assign(forecast=forecasts["target"].map(truth) + misses, tuned_in_sample=False)
    actuals = truth[:"2020Q4"].rename_axis("target").reset_index(name="latest")
    first_release = actuals["latest"] + random.normal(0, 0.2, len(actuals))
    return forecasts, actuals.assign(first_release=first_release.where(actuals["target"] >= "2018Q1"))
