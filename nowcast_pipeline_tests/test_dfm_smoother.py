"""The factor model at fixed parameters, against statsmodels' Kalman smoother."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.dfm import Block, Smoother, simulate
from nowcast_pipeline.models.dfm.layout import Layout
from nowcast_pipeline_tests.dfm_oracle import one_block, random_panel, random_parameters, statsmodels_at

SERIES = np.arange(7)
OVERLAPPING = [Block(2, SERIES < 6), Block(1, SERIES >= 3)]
# Quarterly columns, blocks, VAR order.
MODELS = {
    "monthly only": ([], one_block(2, 7), 1),
    "one quarterly": ([0], one_block(3, 7), 1),
    "blocks, two quarterly, VAR(2)": ([1, 4], OVERLAPPING, 2),
    "VAR(6)": ([6], one_block(1, 7), 6),
}


def ragged_case(model, seed=0):
    """Short and long gaps, a late start, empty months, an empty series and months to forecast."""
    quarterly, blocks, var_order = MODELS[model]
    rng = np.random.default_rng(seed)
    parameters = random_parameters(rng, np.isin(SERIES, quarterly), blocks, var_order)
    values = random_panel(rng, parameters, 72, missing=0.2, first_quarter_end=seed % 3)
    values[10:50, 2] = values[:30, 3] = values[20:22] = values[-6:] = np.nan
    if seed % 2:
        values[:, 5] = np.nan
    return parameters, values, blocks


def smooth(parameters, values):
    return Smoother(parameters, ~np.isnan(values)).smooth(values)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", MODELS)
def test_everything_matches_statsmodels(model, seed):
    parameters, values, blocks = ragged_case(model, seed)
    observed = ~np.isnan(values)
    smoother, oracle = Smoother(parameters, observed), statsmodels_at(parameters, values, blocks)
    smoothed = smoother.smooth(values)
    assert smoothed.log_likelihood == pytest.approx(oracle.log_likelihood, abs=1e-8)
    assert_allclose(smoothed.factors, oracle.factors, atol=1e-8)
    assert_allclose(smoothed.panel, oracle.panel, atol=1e-8)
    assert_allclose(smoothed.monthly, oracle.monthly, atol=1e-8)
    assert_array_equal(smoothed.panel[observed], values[observed])
    deviations = smoother.standard_deviations(*np.nonzero(~observed))
    assert_allclose(deviations, np.sqrt(oracle.variances[~observed]), atol=1e-8)
    assert not smoother.standard_deviations(*np.nonzero(observed)).any()


@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_nearly_empty_panels_match_statsmodels(seed):
    rng = np.random.default_rng(seed)
    parameters = random_parameters(
        rng, np.isin(SERIES, SERIES[: seed % 4] + 4), one_block(2, 7), 1 + seed % 3
    )
    parameters.idiosyncratic_ar[:3] = 0.0, 0.99, -0.99
    values = random_panel(rng, parameters, 2 + 3 * seed, rng.choice([0, 0.6, 0.9]), seed % 3)
    smoothed, oracle = smooth(parameters, values), statsmodels_at(parameters, values)
    assert smoothed.log_likelihood == pytest.approx(oracle.log_likelihood, abs=1e-8)
    assert_allclose(smoothed.panel, oracle.panel, atol=1e-8)


def test_responses_are_the_weights_of_statsmodels_news():
    parameters, values, blocks = ragged_case("blocks, two quarterly, VAR(2)", seed=2)
    releases = [(65, 0), (64, 3), (65, 4), (65, 6)]
    previous = values.copy()
    changes = np.zeros((len(releases), len(values)))
    for number, (row, column) in enumerate(releases):
        previous[row, column], values[row, column], changes[number, row] = np.nan, 1.0 + number, 1.0
    columns = np.array([column for _, column in releases])
    responses = Smoother(parameters, ~np.isnan(values)).responses(columns, changes, tail=6)

    old, new = (statsmodels_at(parameters, panel, blocks) for panel in (previous, values))
    months = new.results.model._index
    news = new.results.news(old.results, start=months[-6], end=months[-1], comparison_type="previous")
    for response, (row, column) in zip(responses, releases, strict=True):
        weights = news.weights.loc[months[row], new.names[column]].unstack()[new.names]
        assert_allclose(response, weights.to_numpy(), atol=1e-8)


@pytest.mark.parametrize("tail", [0, 1, 30, 72])
@pytest.mark.parametrize("model", MODELS)
def test_responses_equal_smoothing_again(model, tail):
    parameters, values, _ = ragged_case(model)
    smoother = Smoother(parameters, ~np.isnan(values))
    columns = np.r_[SERIES, 1, 1]
    changes = np.random.default_rng(1).normal(size=(len(columns), len(values)))
    responses = smoother.responses(columns, changes, tail)
    for response, column, change in zip(responses, columns, changes, strict=True):
        moved = values.copy()
        moved[:, column] += change
        difference = smoother.smooth(moved).panel - smoother.smooth(values).panel
        assert_allclose(response, difference[len(values) - tail :], atol=1e-10)
    assert smoother.responses(columns[:0], changes[:0], tail).shape == (0, tail, 7)


def test_a_long_gap_does_not_widen_the_band():
    def width(months):
        observed = np.ones((months, 7), dtype=bool)
        observed[5:-5, 2] = False
        return Layout(observed, SERIES < 0, 3, 1, every_month=True).width

    assert width(1000) == width(100) < 20


def test_simulated_panels_have_the_moments_that_statsmodels_derives():
    parameters, _, blocks = ragged_case("blocks, two quarterly, VAR(2)")
    oracle = statsmodels_at(parameters, np.full((3, 7), np.nan), blocks)
    filtered, order = oracle.results.filter_results, np.argsort(parameters.quarterly, kind="stable")
    design, step, states = filtered.design[..., 0], filtered.transition[..., 0], filtered.initial_state_cov
    covariance, lagged = design @ states @ design.T, design @ step @ states @ design.T
    scale = np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    rng = np.random.default_rng(0)
    long = simulate(parameters, 40_000, rng)[:, order]
    assert_allclose(long.T @ long / len(long) / scale, covariance / scale, atol=0.06)
    assert_allclose(long[1:].T @ long[:-1] / len(long) / scale, lagged / scale, atol=0.06)
    openings = np.array([simulate(parameters, 1, rng)[0, order] for _ in range(1500)])
    assert_allclose(openings.T @ openings / len(openings) / scale, covariance / scale, atol=0.12)


def test_unusable_input_is_refused():
    parameters, values, _ = ragged_case("one quarterly")
    observed = ~np.isnan(values)
    smoother = Smoother(parameters, observed)
    with pytest.raises(ModelError, match="no finite number"):
        smoother.smooth(np.full(values.shape, np.nan))
    with pytest.raises(ModelError, match="months, columns"):
        smoother.smooth(values[1:])
    with pytest.raises(ModelError, match="no last 73 rows"):
        smoother.responses(SERIES, values.T, 73)
    with pytest.raises(ModelError, match="does not suit"):
        Smoother(parameters, observed[:, 1:])
    with pytest.raises(ModelError, match="three months apart"):
        Smoother(parameters, np.ones_like(observed))
    for root in (1.0, 1.2):
        with pytest.raises(ModelError, match="not stationary"):
            Smoother(replace(parameters, transition=root * np.eye(3)), observed)


def test_smoothing_does_not_load_numba():
    script = """
import sys, numpy as np
from nowcast_pipeline.models.dfm import Parameters, Smoother
half = np.full((1, 1), 0.5)
parameters = Parameters(half, half, half, half[0], half[0], np.array([False]))
Smoother(parameters, np.ones((5, 1), dtype=bool)).smooth(np.ones((5, 1)))
print([name for name in ("numba", "statsmodels", "pandas") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
