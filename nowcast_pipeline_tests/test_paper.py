"""The `paper` preset against the paper's Tables 1 to 3, and a study's own Tables 3 to 8."""

from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.config.settings import resolve
from nowcast_pipeline.dates.periods import last_day, parse_month
from nowcast_pipeline.pipeline.backfill import fill, fill_hybrid
from nowcast_pipeline.pipeline.ingest import ingest
from nowcast_pipeline.pipeline.scoring import actuals, span_forecasts
from nowcast_pipeline.pipeline.stages import model_stage
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.paper.results import paper_results
from nowcast_pipeline.sources.demo import simulate_economy
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.arrivals import Bare
from nowcast_pipeline_tests.shared_data import shared

PRINTED = Path(__file__).parents[1] / "benchmarks" / "paper_printed.csv"
# Table 1's monthly series by LAG, DIFF and whether it marks them as seasonally adjusted.
TABLE_1 = {
    (2, 1, True): "PROD PRODMAN PRODSER PRODMIN MAFSHIP MAFINVEN RETAILSALES RETAILSALESD RETAILSALESND "
    "INVESTIND M1END M2END LFEND",
    (2, 0, True): "INTENSITY LEADINDEX COINDEX CONSAMT",
    (1, 1, True): "EMP_NUM",
    (1, 0, True): "UEMPR EMPR ECONPART_RATE",
    (0, 0, True): "SENT",
    (1, 1, False): "CPI PPI IPI EXPI CPI_EXAGRI CPI_EXFOODS EXP IMP",
    (0, 0, False): "BSI_SALES BSI_ENV BSI_MAF_EX BSI_MAF_INTENSITY BSI_MAF_DOMESTIC BSI_MAF_ENV",
}
MONTHLY = {name: row for row, names in TABLE_1.items() for name in names.split()}
QUICK = {"preset": "paper", "source": "demo", "seasonal": {"method": "stl"}, "workers": 1}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """The paper's preset, without X-13, on a simulated economy."""
    home = Home(tmp_path_factory.mktemp("paper"))
    home.create()
    study = Study(home, QUICK)
    Bare(home.path, study.catalogue).add(
        simulate_economy(study.catalogue, date(2013, 12, 31)), datetime.now(UTC)
    )
    return study


def test_the_lags_are_table_1s_at_the_end_of_every_month(simulated):
    for month in range(parse_month("2011-01"), parse_month("2013-01")):  # 2012 is a leap year
        snapshot = simulated.estimator.timeline.snapshot(last_day(month))
        lags = {name: month - snapshot.published_months(name)[-1] for name in snapshot.names}
        # The last quarter is first known in month 3, which is what the paper's results imply.
        assert lags == {name: row[0] for name, row in MONTHLY.items()} | {"GDP": (4, 5, 3)[month % 3]}


def test_transforms_and_adjustment_are_table_1s():
    settings = resolve({"preset": "paper"})
    found = {name: (spec.transform, spec.adjust) for name, spec in settings.load_catalogue().items()}
    expected = {
        name: (("level", "dlog")[diff], not adjusted) for name, (_, diff, adjusted) in MONTHLY.items()
    }
    assert found == expected | {"GDP": ("level", False)}
    assert sum(adjust for _, adjust in found.values()) == 14
    assert settings.seasonal.method == "x13"


def test_the_networks_are_table_2s_and_marked_as_tuned_on_the_test_years():
    settings = resolve({"preset": "paper"})
    networks = [
        (own.units, own.dropout, own.activation, own.learning_rate) for own in (settings.lstm, settings.gru)
    ]
    assert networks == [((8, 21), (0.2, 0.4), "sigmoid", 0.1), ((10, 75), (0.4, 0.4), "sigmoid", 0.1)]
    assert settings.tuned_before > date(2020, 12, 31)


@pytest.mark.parametrize(("factors", "var_order"), [(4, 1), (2, 2), ("kaiser", 1), (0.6, 1)])
def test_the_factor_count_and_var_order_are_settings(simulated, factors, var_order):
    dfm = {"blocks": [{"factors": factors}], "var_order": var_order, "max_iterations": 2}
    fit = Study(simulated.home, QUICK | {"dfm": dfm}).estimator.fit("recursive", date(2012, 12, 31))
    z = pd.DataFrame(
        fit.preparation.apply(fit.snapshot, parse_month("2012-12")).z, columns=fit.preparation.names
    )
    variances = np.linalg.eigvalsh(z.drop(columns="GDP").corr())[::-1]
    by_rule = {"kaiser": (variances > 1).sum(), 0.6: 1 + (variances.cumsum() < 0.6 * variances.sum()).sum()}
    count = by_rule.get(factors, factors)
    assert fit.completer("dfm").parameters.transition.shape == (count, count * var_order)


def test_every_ar1_cell_of_table_3_is_within_five_hundredths(tmp_path):
    panel = pd.read_csv(shared("data/korea/vintages/panel_2021-03.csv"))
    panel[panel["series"].isin(["GDP", "PROD"])].to_csv(tmp_path / "panel.csv", index=False)
    choices = {"preset": "paper", "source": "file", "data": [str(tmp_path / "panel.csv")], "end": "2019-12"}
    study = ingest(Study(Home(tmp_path / "home"), choices | {"models": ["ar1"], "workers": 1}), print)
    fill(study, [model_stage("ar1")], [cell for cell in study.span if cell.vintage == "end"])
    table = next(table for table in paper_results(study) if table.name == "table_3")
    printed = pd.read_csv(PRINTED, comment="#").query("table == 3 and model == 'AR(1)'")
    ours = [
        table.entries[(row.timing, ahead), (row.scheme, row.model)].value
        for row in printed.itertuples()
        for ahead in printed.columns[-4:]
    ]
    assert len(ours) == 32
    np.testing.assert_allclose(ours, printed.iloc[:, -4:].to_numpy().ravel(), atol=0.05)


def test_each_in_sample_hybrid_is_fitted_on_its_own_tables_sample(simulated):
    span = {"first_cell": "2009-01", "start": "2009-01", "end": "2010-12", "sample_cut": "2010-06"}
    unadjusted = {name: {"adjust": False} for name in MONTHLY}
    cheap = {
        "models": ["ar1", "mean"],
        "schemes": ["recursive"],
        "series": unadjusted,
        "refit": "target_release",
    }
    study = Study(simulated.home, QUICK | span | cheap)
    fill_hybrid(study, study.span)
    folder = study.home.reports / "paper"
    folder.mkdir(parents=True)
    for name in ("table_8_of_another_study.csv", "notes.txt"):
        (folder / name).touch()
    tables = {table.name: table for table in paper_results(study)}

    forecasts = span_forecasts(study).query("vintage == 'end' and horizon == 1")
    wide = forecasts.pivot(index=["month", "target"], columns="model", values="forecast").reset_index()
    wide = wide.merge(actuals(study)).assign(intercept=1.0)
    for name, rows in (
        ("table_7_in_sample", wide.query("month <= '2010-06'")),
        ("table_7_in_sample_by_target", wide.query("target <= '2010Q2'")),
        ("table_8_in_sample", wide),
    ):
        squares = np.linalg.lstsq(rows[["intercept", "ar1", "mean"]], rows["latest"])[1][0]
        cell = tables[name].entries[("RMSE", "Recursive", "All months"), ("", "y(t+1)")]
        assert cell.value == pytest.approx(np.sqrt(squares / len(rows)))
        assert "no forecast" in tables[name].title

    assert {name.split("_")[1] for name in tables} == set("345678")
    written = [folder / f"{name}.{suffix}" for name in tables for suffix in ("csv", "tex")]
    assert set(folder.iterdir()) == {*written, folder / "diebold_mariano.csv", folder / "notes.txt"}
    for path in written:
        assert "simulated data" in path.read_text()
        assert "Tuned in sample" in path.read_text()
