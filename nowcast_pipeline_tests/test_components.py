"""Components add up to the hybrid, agree with the accounts' arithmetic, and use nothing from after the cut-off."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.dates.periods import parse_period
from nowcast_pipeline.errors import SettingsError
from nowcast_pipeline.explain.components import component_moves, component_news
from nowcast_pipeline.explain.news import explain
from nowcast_pipeline.forecast.accounts import Accounts
from nowcast_pipeline.forecast.components import Components, published_components, with_subtotals
from nowcast_pipeline.forecast.origin import Origin
from nowcast_pipeline.panel.snapshot import Timeline
from nowcast_pipeline.pipeline.corrections import enter
from nowcast_pipeline.pipeline.outlook import outlook, outlooks
from nowcast_pipeline.pipeline.scoring import store_scores
from nowcast_pipeline_tests.accounts_study import ACCOUNTS_SERIES, accounts_study
from nowcast_pipeline_tests.shared_data import shared_table
from nowcast_pipeline_tests.small_study import backfill, small_panel, small_study

DAY = date(2011, 1, 20)


@pytest.fixture(scope="module")
def study():
    return accounts_study()


def test_the_components_scores_equal_a_plain_average(study):
    latest = Accounts(study.estimator.timeline.snapshot(study.grid.data_date), "GDP")
    rows = study.table("components", study.span).merge(
        published_components(latest), on=["target", "side", "series"]
    )
    rows = rows[(rows["horizon"] == 0) & (rows["series"] == rows["series"][0])]
    scores = study.results.read("component_scores").query(
        "horizon == 0 and vintage == month_of_quarter == 'all'"
    )
    found = scores.set_index("series").loc[rows["series"].iloc[0]]
    for score, column in (("rmse", "forecast"), ("rmse_trailing_mean", "trailing_mean")):
        by_quarter = ((rows[column] - rows["growth"]) ** 2).groupby(rows["target"]).mean()
        assert (found["n"], found[score]) == pytest.approx((2, by_quarter.mean() ** 0.5))
    assert "remainder" not in scores["series"].tolist()


@pytest.mark.parametrize(
    ("series", "factor", "component"),
    [
        ("CONSUMPTION_LEVEL", 1000, "CONSUMPTION_LEVEL"),
        ("EXPORTS_LEVEL", 0.001, "EXPORTS_LEVEL"),
        ("VA_UTILITIES_NOMINAL", 1000, "VA_UTILITIES"),
    ],
)
def test_a_component_in_another_unit_stays_in_the_remainder(study, series, factor, component):
    good = Accounts(study.estimator.timeline.snapshot(DAY), "GDP")
    values = good.snapshot.values * np.where(np.array(good.snapshot.names) == series, factor, 1)
    odd = Accounts(replace(good.snapshot, values=values), "GDP")
    assert (good.in_other_units, odd.in_other_units) == ((), (component,))
    assert component not in odd.weights and odd.weights.abs().max().max() < 1


def test_each_side_adds_up_to_the_hybrid_in_every_cell(study):
    rows, hybrid = study.table("components", study.span), study.table("forecasts", study.span, ["hybrid"])
    sums = rows.pivot_table("contribution", ["as_of", "target"], "side", "sum")
    expected = hybrid.set_index(["as_of", "target"])["forecast"].sort_index()
    for side in ("expenditure", "production"):
        assert_allclose(sums[side], expected, atol=1e-8, rtol=0)
    assert rows.groupby("side")["series"].nunique().to_dict() == {"expenditure": 8, "production": 6}
    parts = rows[rows["series"] != "remainder"]
    assert ((parts["lower_90"] < parts["forecast"]) & (parts["forecast"] < parts["upper_68"])).all()
    assert_allclose(
        rows[rows["as_of"] == str(DAY)]["contribution"], outlook(study, DAY).components.contributions.ravel()
    )


def test_the_gap_is_spread_as_weighted_least_squares_would(study):
    now = outlook(study, DAY)
    own = now.components
    side = np.array([part.side == "production" for part in own.parts])
    first, variance = (own.unreconciled * own.weights)[0, side], (own.variances * own.weights**2)[0, side]
    ones = np.ones((1, side.sum()))
    system = np.block([[np.diag(1 / variance), ones.T], [ones, np.zeros((1, 1))]])
    best = np.linalg.solve(system, np.r_[first / variance, now.hybrid[0]])[:-1]
    assert_allclose(own.contributions[0, side], best, atol=1e-10)
    assert (own.variances[0] <= own.variances[-1]).all() and (own.variances[0] < own.variances[-1]).any()


def test_published_contributions_agree_with_a_hand_calculation():
    data, catalogue = shared_table("data/korea/full.csv"), load_catalogue()
    data = data[data["series"].isin(list(catalogue))]
    snapshot = Timeline(data.assign(known_from=data["date"].min()), catalogue).snapshot(date(2022, 3, 31))
    rows = published_components(Accounts(snapshot, "GDP"))
    wide = data.pivot(index="date", columns="series", values="value")
    before, after, year = wide.loc["2020-01-01"], wide.loc["2020-04-01"], wide.loc["2019"].sum()
    points = 100 * (after - before) / before["GDP_LEVEL"]
    price = year["VA_SERVICES_NOMINAL"] / year["VA_SERVICES"] / (year["GDP_NOMINAL"] / year["GDP_LEVEL"])
    table = with_subtotals(rows.query("target == '2020Q2'"), snapshot.specs, ["contribution"])
    found = table.set_index("series")["contribution"]
    expected = {
        "VA_SERVICES": price * points["VA_SERVICES"],
        "IMPORTS_LEVEL": -points["IMPORTS_LEVEL"],
        "OTHER_INV_LEVEL": points["GFCF_LEVEL"]
        - points["CONSTRUCTION_INV_LEVEL"]
        - points["FACILITIES_INV_LEVEL"],
        "net exports": points["EXPORTS_LEVEL"] - points["IMPORTS_LEVEL"],
        "domestic demand": points[["CONSUMPTION_LEVEL", "GOVCONS_LEVEL", "GFCF_LEVEL"]].sum(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-10)
    assert_allclose(rows.query("target == '2020Q2'").groupby("side")["contribution"].sum(), after["GDP"])


def test_values_unpublished_at_the_cut_off_change_no_component_or_share(study, tmp_path):
    known = study.history.observations
    later = known["known_from"] > pd.Timestamp(DAY)
    assert {"GDP_NOMINAL", "VA_SERVICES"} <= set(known[later & (known["date"] == "2010-10-01")]["series"])
    noise = np.random.default_rng(0).uniform(1.002, 1.01, len(known))
    noise[known["series"] == "GDP_LEVEL"] = 1.001  # or its growth would contradict GDP's
    panel = known.assign(value=known["value"].mask(later, known["value"] * noise))[
        ["series", "date", "value"]
    ]
    changed = small_study(tmp_path, panel, models=study.settings.models, first_cell=study.settings.first_cell)
    assert_frame_equal(*(outlook(own, DAY).components.table() for own in (study, changed)), check_exact=True)
    after = (outlook(own, date(2011, 3, 31)).components.weights for own in (study, changed))
    assert not np.isclose(*after, rtol=1e-9)[:, :7].any()


@pytest.mark.parametrize(
    "days", [(date(2010, 11, 20), date(2010, 11, 30)), (date(2010, 12, 10), date(2011, 2, 28))]
)
def test_component_news_adds_up(study, days):
    before, after = outlooks(study, days)
    news = explain(before, after)[1].query("model == 'hybrid' and target == '2011Q1'")
    moves = component_moves(before, after, "2011Q1")
    assert_allclose(moves.groupby("side")["change"].sum(), news["impact"].sum(), atol=1e-9)
    first, last, parts = component_news(before, after, "2011Q1", "VA_SERVICES")
    assert [first, last] == moves.set_index("series").loc["VA_SERVICES", ["before", "after"]].tolist()
    assert parts["impact"].sum() == pytest.approx(last - first, abs=1e-10)

    # The releases' parts are what the same data do under the earlier fit, shares and split of the gap.
    old, released = before.components, parts["kind"] == "release"
    new = Components(Origin(before.origin.fit, after.origin.snapshot), before.hybrid, like=old)
    hybrid = before.hybrid + news["impact"][news["kind"] == "release"].sum()
    cell = before.position("2011Q1"), [part.name for part in old.parts].index("VA_SERVICES")
    expected = (old.reconciled(new.unreconciled, hybrid) / old.weights)[cell]
    assert first + parts["impact"][released].sum() == pytest.approx(expected, abs=1e-9)


def test_a_component_without_data_joins_the_remainder_and_a_side_without_any_is_left_out(tmp_path):
    series = [name for name in ACCOUNTS_SERIES if not name.startswith(("VA_", "GOVCONS"))]
    now = outlook(
        small_study(tmp_path, small_panel(series=series), first_cell="2011-01", start="2011-01"), DAY
    )
    table = now.components.table()
    assert set(table["side"]) == {"expenditure"} and "GOVCONS_LEVEL" not in set(table["series"])
    assert_allclose(table.groupby("target")["contribution"].sum(), now.hybrid)
    assert outlook(small_study(tmp_path / "none", first_cell="2011-01"), DAY).components.table().empty


def test_another_country_names_its_own_components(tmp_path):
    names = {"GDP_LEVEL": "BIP", "CONSUMPTION_LEVEL": "KONSUM", "IMPORTS_LEVEL": "EINFUHR", "PROD": "IP"}
    head = "name,frequency,transform,release_days,side,sign,indicators\nBIP,Q,pct,45\nIP,M,dlog,40\n"
    file = tmp_path / "catalogue.csv"
    file.write_text(head + "KONSUM,Q,pct,55,Expenditure,,IP=0.3\nEINFUHR,Q,pct,55,expenditure,-1,\n")
    panel = small_panel(series=list(names)).replace({"series": names})
    settings = {"catalogue": str(file), "target": "BIP", "models": ["dfm"], "first_cell": "2010-10"}
    now = outlook(small_study(tmp_path, panel, **settings), DAY)
    assert now.origin.fit.preparation.names == ["BIP", "IP"]
    first = now.components.table()[:3].set_index("series")
    assert first["contribution"].sum() == pytest.approx(now.hybrid[0])
    assert first["contribution"]["EINFUHR"] / first["forecast"]["EINFUHR"] < 0
    for row, message in [
        ("KONSUM,M,pct,55,expenditure", "quarterly"),
        ("KONSUM,Q,pct,55,production,,IP", "elasticity"),
    ]:
        file.write_text(head + row)
        with pytest.raises(SettingsError, match=f"KONSUM.*{message}"):
            load_catalogue(file)


def test_scores_follow_a_revision_of_a_component_that_is_an_indicator_too(tmp_path):
    name = "CONSUMPTION_LEVEL"
    panel = small_panel(series=["GDP", "PROD", "RETAILSALES", "GDP_LEVEL", name])
    span = {"first_cell": "2011-03", "start": "2011-03"}
    study = backfill(
        small_study(tmp_path, panel, models=["dfm"], series={name: {"role": "indicator"}}, **span)
    )
    before = study.results.read("component_scores")["bias"]
    value = panel.set_index(["series", "date"])["value"][name, pd.Timestamp("2011-01-01")]
    revised = enter(study, study.catalogue[name], parse_period("2011Q1"), 1.002 * value, print)
    store_scores(revised)
    assert (revised.results.read("component_scores")["bias"] - before).min() < -0.1
