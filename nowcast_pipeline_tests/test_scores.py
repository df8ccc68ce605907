import pandas as pd
import pytest

from nowcast_pipeline.evaluation.scores import score
from nowcast_pipeline_tests.forecast_records import made_up_record

KEYS = ["scheme", "model", "horizon", "vintage", "month_of_quarter", "actual", "sample"]
VINTAGES = ("beginning", "middle", "end")


def slow_scores(forecasts, actuals, cut):
    outcomes = actuals.set_index("target").to_dict("index")
    rows = {}
    for each in forecasts.itertuples():
        samples = ["all"]
        samples += ["origins_to_cut"] * (each.month <= cut)
        samples += ["targets_to_cut"] * (pd.Period(each.target).asfreq("M", "end") <= pd.Period(cut))
        for actual, outcome in outcomes.get(each.target, {}).items():
            for vintage in (each.vintage, "all") if pd.notna(outcome) else ():
                for month in (str((int(each.month[5:]) - 1) % 3 + 1), "all"):
                    for sample in samples:
                        key = (each.scheme, each.model, each.horizon, vintage, month, actual, sample)
                        pair = (each.forecast - outcome, each.tuned_in_sample)
                        rows.setdefault(key, {}).setdefault(each.target, []).append(pair)

    def mean(by_target, loss):
        return sum(sum(map(loss, pairs)) / len(pairs) for pairs in by_target.values()) / len(by_target)

    return {
        key: (
            len(by_target),
            mean(by_target, lambda pair: pair[0] ** 2) ** 0.5,
            mean(by_target, lambda pair: abs(pair[0])),
            mean(by_target, lambda pair: pair[0]),
            mean(by_target, lambda pair: pair[1]) > 0,
        )
        for key, by_target in rows.items()
    }


def test_scores_equal_a_plain_loop_on_a_ragged_record():
    forecasts, actuals = made_up_record({"dfm": 0.3, "ar1": 0.6}, vintages=VINTAGES, horizons=(-1, 0, 2))
    forecasts = forecasts.sample(frac=0.6, random_state=0)
    forecasts["tuned_in_sample"] = (forecasts["month"] < "2016-01") & (forecasts["model"] == "dfm")
    expected = slow_scores(forecasts, actuals, "2019-11")
    found = score(forecasts, actuals, cut="2019-11").set_index(KEYS)
    assert sorted(found.index) == sorted(expected)
    for key, *row in found.itertuples():
        assert row == pytest.approx(expected[key]), key


def test_three_vintages_of_a_quarter_do_not_change_n():
    forecasts, actuals = made_up_record({"dfm": 0.3}, vintages=VINTAGES, horizons=(0,))
    scores = score(forecasts, actuals)
    assert set(zip(scores["actual"], scores["n"], strict=True)) == {("latest", 24), ("first_release", 12)}


@pytest.mark.parametrize(
    ("cut", "expected"),
    [(None, {"all"}), ("2020-12", {"all"}), ("2010-01", {"all"}), ("2020-09", {"all", "targets_to_cut"})],
)
def test_a_sample_appears_only_where_it_drops_some_and_keeps_some(cut, expected):
    forecasts, actuals = made_up_record({"dfm": 0.3}, horizons=(1,))
    assert set(score(forecasts, actuals, cut=cut)["sample"]) == expected


def test_a_monthly_target():
    months = ["2019-12", "2020-01"]
    forecasts = pd.DataFrame({"month": months, "target": months, "forecast": [4.0, -3.0]}).assign(
        vintage="end", scheme="recursive", model="ar1", horizon=0, tuned_in_sample=False
    )
    actuals = pd.DataFrame({"target": months, "first_release": None, "latest": 1.0})
    scores = score(forecasts, actuals, cut="2019-12").query("vintage == 'all' and month_of_quarter == 'all'")
    assert scores[["n", "mae", "bias"]].to_numpy().tolist() == [[2, 3.5, -0.5], [1, 3, 3], [1, 3, 3]]


def test_nothing_to_score_gives_the_same_columns():
    forecasts, actuals = made_up_record({"dfm": 0.3})
    for empty in (score(forecasts[:0], actuals), score(forecasts, actuals[:0])):
        pd.testing.assert_frame_equal(empty, score(forecasts, actuals)[:0])
