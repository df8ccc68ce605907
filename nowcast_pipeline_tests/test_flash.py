"""Exports estimated from customs' early figures."""

from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nowcast_pipeline.api import Desk
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.dates.periods import parse_month, period_label
from nowcast_pipeline.panel.flash import too_short
from nowcast_pipeline.pipeline.corrections import enter
from nowcast_pipeline.pipeline.ingest import import_files
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline_tests.small_study import SERIES, backfill, due_dates, small_panel, small_study

CUSTOMS = ["EXP_DAYS_1_10", "EXP_DAYS_1_20", "EXP_FULL_MONTH"]
MARCH = parse_month("2011-03")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    panel = small_panel(series=[*SERIES, *CUSTOMS])
    panel.loc[panel["series"] == "EXP", "value"] /= 1000  # millions beside thousands, as in many files
    return backfill(small_study(tmp_path_factory.mktemp("customs"), panel, start="2011-02"))


def exports(study, day, snapshot=None):
    """By month: the adjusted growth that the models see, and the flash figure behind it."""
    origin = study.estimator.origin("recursive", day)
    preparation = origin.fit.preparation
    adjusted, column = preparation.apply(snapshot or origin.snapshot, MARCH), preparation.names.index("EXP")
    months = [period_label(preparation.first_month + row) for row in range(len(adjusted.z))]
    sources = {months[row]: name for (row, _), name in adjusted.estimated.items()}
    return pd.Series(adjusted.values[:, column], months).dropna(), sources


@pytest.mark.parametrize(
    ("day", "sources"),
    [
        (date(2011, 2, 28), {"2011-01": "EXP_FULL_MONTH", "2011-02": "EXP_DAYS_1_20"}),
        (date(2011, 3, 10), {"2011-02": "EXP_FULL_MONTH"}),
        (date(2011, 3, 20), {"2011-02": "EXP_FULL_MONTH", "2011-03": "EXP_DAYS_1_10"}),
        (date(2011, 3, 21), {"2011-02": "EXP_FULL_MONTH", "2011-03": "EXP_DAYS_1_20"}),
    ],
)
def test_each_month_takes_its_fullest_figure_and_the_whole_month_is_exact(study, day, sources):
    growth, found = exports(study, day)
    assert found == sources
    assert growth.index[-1] == max(sources)
    whole, later = min(sources), study.estimator.timeline.snapshot(date(2011, 6, 1))
    assert growth[whole] == pytest.approx(exports(study, day, later)[0][whole], abs=1e-6)


def test_a_partial_sum_gives_the_fitted_value_of_the_regression_in_the_docs(study):
    import holidays
    import statsmodels.formula.api as smf

    day = date(2011, 3, 21)
    growth, _ = exports(study, day)
    wide = small_panel(day, ["EXP_FULL_MONTH", "EXP_DAYS_1_20"]).pivot(index="date", columns="series")[
        "value"
    ]
    off = {day for day in holidays.KR(years=range(2000, 2012)) if day != date(2002, 7, 1)}
    days = pd.bdate_range("2000-01-01", "2011-03-31", freq="C", holidays=off)
    data = wide.set_axis(wide.index.strftime("%Y-%m")).assign(
        share=pd.Series(days.day <= 20).groupby(days.strftime("%Y-%m")).mean(), change=growth[:"2011-02"]
    )
    # Adjusted growth less raw growth is the change in the seasonal factor, which any value for March reveals.
    guessed = study.estimator.timeline.snapshot(day).with_value(
        "EXP", MARCH, wide["EXP_FULL_MONTH"].iloc[-2] / 1000
    )
    raw = 100 * np.log(data["EXP_FULL_MONTH"].ffill()).diff()
    season = exports(study, day, guessed)[0] - raw
    data["implied"] = (
        100 * np.log(data["EXP_DAYS_1_20"] / data["share"] / data["EXP_FULL_MONTH"].shift()) + season
    )
    model = smf.ols("change ~ implied + np.log(share)", data[:"2010-12"]).fit()
    assert growth["2011-03"] == pytest.approx(model.predict(data.loc[["2011-03"]]).item(), abs=1e-4)
    assert model.rsquared > 0.3


def test_a_short_history_leaves_only_the_whole_month(study):
    day = date(2011, 3, 21)
    snapshot = study.estimator.timeline.snapshot(day)
    values = snapshot.values.copy()
    values[:-6, [snapshot.names.index(name) for name in CUSTOMS]] = np.nan
    assert exports(study, day, replace(snapshot, values=values))[1] == {"2011-02": "EXP_FULL_MONTH"}
    assert (too_short(replace(snapshot, values=values)), too_short(snapshot)) == (CUSTOMS[:2], [])


@pytest.mark.parametrize("changes", [{"target": "EXP"}, {"series": {"EXP": {"adjust": False}}}])
def test_no_estimate_for_the_target_or_for_exports_that_are_adjusted_already(study, changes):
    assert exports(Study(study.home, study.choices | changes), date(2011, 3, 21))[1] == {}


def test_a_first_typed_figure_is_judged_by_exports_and_then_used(tmp_path):
    study, month = small_study(tmp_path), parse_month("2011-11")
    spec = study.catalogue["EXP_FULL_MONTH"]
    value = small_panel(series=[spec.name])["value"].iloc[-1]
    for slip in (10, 0.1, 100):
        assert enter(study, spec, month, slip * value, print).history.held["kind"].tolist() == ["decimal"]
    study = enter(study, spec, month, value / 1000, print)
    assert study.history.held.empty
    fit = study.estimator.fit("recursive", date(2011, 12, 31))
    adjusted = fit.preparation.apply(study.estimator.timeline.snapshot(study.settings.today()), month)
    assert list(adjusted.estimated.values()) == [spec.name]
    assert np.nanmax(np.abs(adjusted.z[-1])) < 4


def test_exports_revised_to_what_customs_had_first_are_not_taken_for_a_swap(tmp_path):
    final = small_panel(series=[*SERIES, "EXP_FULL_MONTH"])
    revised = (final["series"] == "EXP") & final["date"].between("2011-03", "2011-08")
    noise = np.random.default_rng(0).normal(1, 0.03, len(final))
    study = small_study(tmp_path, final.assign(value=final["value"].mask(revised, noise * final["value"])))
    final.to_csv(tmp_path / "final.csv", index=False)
    assert import_files(study, [tmp_path / "final.csv"], print).history.held.empty


def test_an_estimate_is_never_shown_as_published(study):
    cell = [Cell(date(2011, 3, 31))]
    assert study.table("adjusted_panel", cell).query("series == 'EXP'")["date"].max() == pd.Timestamp(
        "2011-01"
    )
    imputed = study.table("imputed_panel", cell).query("series == 'EXP' and '2011' <= date <= '2011-03-01'")
    assert imputed["imputed"].tolist() == [False, True, True]
    assert_allclose(imputed["value"], exports(study, date(2011, 3, 31))[0]["2011-01":])
    release = Desk(study).next_releases("2011-03-31").set_index("series").loc["EXP"]
    known = study.history.observations.query("series == 'EXP'").set_index("date")["value"]
    assert (release["period"], release["due"]) == ("2011-02", pd.Timestamp("2011-04-04"))
    assert_allclose(release[["last", "expected"]].astype(float), known["2011-01-01":"2011-02-01"])


def test_the_news_names_each_figure_and_adds_up(study):
    desk, days = Desk(study), ["2011-03-10", "2011-03-20", "2011-03-31", "2011-04-02", "2011-05-04"]
    rows = []
    for start, end in pairwise(days):
        move = desk.explain(start, end, target="2011Q2")
        assert move.news["impact"].sum() == pytest.approx(move.after - move.before, abs=1e-9)
        rows.append(move.news[move.news["series"].isin(["EXP", *CUSTOMS])])
    news = pd.concat(rows)
    assert set(news["kind"]) == {"release"}
    march = news.query("period == '2011-03'")
    assert march["series"].tolist() == [*CUSTOMS, "EXP"]
    assert_allclose(march["expected"][1:3], march["actual"][:2])
    assert march["impact"][:3].abs().min() > 1e-5 > abs(march["impact"].iloc[3])


def test_a_scenario_equal_to_the_baseline_changes_nothing(study):
    desk = Desk(study)
    for assumption in ("EXP=base", "EXP@2011-02..2011-08=base"):
        annual = desk.whatif(assumption, as_of="2011-03-31").annual
        assert_allclose(annual["scenario"], annual["baseline"], atol=1e-8)
    lower = desk.whatif("EXP@2011-03..2011-08=base-10%", as_of="2011-03-31").annual.set_index("year")
    assert lower.loc[2011, "scenario"] < lower.loc[2011, "baseline"] - 0.01


def test_figures_that_came_out_after_the_day_change_nothing(study, tmp_path):
    day, panel = date(2011, 3, 20), study.history.observations[["series", "date", "value"]].copy()
    panel.loc[due_dates(panel, study.catalogue) > pd.Timestamp(day), "value"] *= 1.04
    other = small_study(tmp_path, panel)
    assert exports(other, day)[0].equals(exports(study, day)[0])
    assert not exports(other, date(2011, 3, 21))[0].equals(exports(study, date(2011, 3, 21))[0])


def test_the_whole_months_figure_is_a_release_to_watch_and_matters_less_once_twenty_days_are_known(study):
    early, late = (
        Desk(study).next_releases(day).set_index("series").loc["EXP_FULL_MONTH"]
        for day in ("2011-03-05", "2011-03-25")
    )
    assert (early["period"], late["period"], late["due"]) == (
        "2011-03",
        "2011-03",
        pd.Timestamp("2011-04-01"),
    )
    actual = small_panel(series=CUSTOMS).set_index(["series", "date"])["value"][
        "EXP_FULL_MONTH", "2011-03-01"
    ]
    assert late["expected"] == pytest.approx(actual, rel=0.1)
    assert 1 < late["one_sd_above"] / late["expected"] < early["one_sd_above"] / early["expected"]
    assert 0 < late["move"] < early["move"]


def test_a_slip_in_exports_does_not_hold_the_customs_figures_that_came_before_it(study, tmp_path):
    panel = small_panel(series=[*SERIES, *CUSTOMS])
    panel.loc[(panel["series"] == "EXP") & (panel["date"] == "2011-01-01"), "value"] *= 10
    slipped = small_study(tmp_path, panel).history.observations.groupby("series").size()
    assert (study.history.observations.groupby("series").size() - slipped).loc[
        lambda lost: lost != 0
    ].to_dict() == {"EXP": 1}
