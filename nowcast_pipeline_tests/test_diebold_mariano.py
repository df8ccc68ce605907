import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from nowcast_pipeline.evaluation.diebold_mariano import diebold_mariano

TARGETS = np.arange(24)
ERRORS, BENCHMARK = np.random.default_rng(3).normal(0, [[0.3], [1.0]], (2, 24))


def hac_oracle(gaps, steps, kernel):
    fit = sm.OLS(gaps, np.ones(len(gaps))).fit(
        cov_type="HAC", cov_kwds={"maxlags": steps - 1, "kernel": kernel, "use_correction": False}
    )
    n = len(gaps)
    statistic = fit.tvalues[0] * np.sqrt((n + 1 - 2 * steps + steps * (steps - 1) / n) / n)
    return statistic, 2 * stats.t.sf(abs(statistic), n - 1)


@pytest.mark.parametrize(("loss", "power"), [("squared", 2), ("absolute", 1)])
@pytest.mark.parametrize("horizon", [-1, 0])
def test_one_step_ahead_is_the_paired_t_test(loss, power, horizon):
    expected = stats.ttest_rel(abs(ERRORS) ** power, abs(BENCHMARK) ** power)
    found = diebold_mariano(ERRORS, BENCHMARK, TARGETS, horizon, loss)
    assert (found.statistic, found.p_value) == pytest.approx((expected.statistic, expected.pvalue))
    assert (found.direction, found.n, found.significant) == ("better", 24, True)


@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_longer_horizons_match_statsmodels(horizon):
    found = diebold_mariano(BENCHMARK, ERRORS, TARGETS, horizon)
    expected = hac_oracle(BENCHMARK**2 - ERRORS**2, horizon + 1, "uniform")
    assert (found.statistic, found.p_value) == pytest.approx(expected)
    assert found.direction == "worse"


def test_a_negative_long_run_variance_gives_a_finite_result_and_no_star():
    errors = np.tile([1.4, 0.1], 12)
    gaps = errors**2 - 1
    centred = gaps - gaps.mean()
    assert centred @ centred + 2 * centred[1:] @ centred[:-1] < 0
    found = diebold_mariano(errors, np.ones(24), TARGETS, horizon=1)
    assert (found.statistic, found.p_value) == pytest.approx(hac_oracle(gaps, 2, "bartlett"))
    assert not found.significant


@pytest.mark.parametrize("rounding", [0, 1e-15])
def test_a_model_against_itself_gets_no_star(rounding):
    found = diebold_mariano(ERRORS, ERRORS * (1 + rounding), TARGETS, horizon=1)
    assert (found.statistic, found.p_value, found.direction, found.significant) == (0, 1, "equal", False)


@pytest.mark.parametrize("scale", [1e-5, 1e-12, 1e9])
def test_the_unit_does_not_matter(scale):
    scaled = diebold_mariano(scale * ERRORS, scale * BENCHMARK, TARGETS, horizon=2)
    assert scaled.p_value == pytest.approx(diebold_mariano(ERRORS, BENCHMARK, TARGETS, horizon=2).p_value)


def test_pooled_months_count_once_in_any_order_and_unpaired_ones_not_at_all():
    rows = np.random.default_rng(0).permutation(np.repeat(TARGETS, 3))
    pooled = diebold_mariano([*ERRORS[rows], 9], [*BENCHMARK[rows], np.nan], [*rows, 30], horizon=2)
    single = diebold_mariano(ERRORS, BENCHMARK, TARGETS, horizon=2)
    assert (pooled.n, pooled.statistic) == (24, pytest.approx(single.statistic))


@pytest.mark.parametrize("n", [0, 1, 4])
def test_too_few_periods_give_no_test(n):
    found = diebold_mariano(ERRORS[:n], BENCHMARK[:n], TARGETS[:n], horizon=3)
    assert np.isnan(found.p_value) and not found.significant and found.n == n
