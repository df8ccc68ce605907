"""`nowcast compare`, named experiments, and `nowcast_pipeline.run`."""

import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import nowcast_pipeline
from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.errors import InputError, SettingsError
from nowcast_pipeline.evaluation.comparison import side_by_side
from nowcast_pipeline.evaluation.diebold_mariano import diebold_mariano
from nowcast_pipeline.evaluation.scores import score
from nowcast_pipeline.pipeline.configuration import remember
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.arrivals import Bare
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.forecast_records import made_up_record
from nowcast_pipeline_tests.stored_study import SETTINGS, contents, copied_home, panel, stored_study

MINE = "series:\n  MINE: {frequency: Q, transform: level, release_days: -31}\n"


def by_model(forecasts):
    return dict(iter(forecasts.groupby("model", sort=False)))


def test_the_table_agrees_with_the_scores_and_the_test():
    forecasts, actuals = made_up_record({"base": 0.6, "good": 0.2, "poor": 1.5}, horizons=(0, 1))
    own = by_model(forecasts)
    own["copy"] = own["base"]
    found = side_by_side(own, actuals, "2019-12")
    table = found.table.set_index(["sample", "horizon", "experiment"])
    scores = score(forecasts, actuals, cut="2019-12").query(
        "vintage == month_of_quarter == 'all' and actual == 'latest' and sample != 'origins_to_cut'"
    )
    for row in scores.itertuples():
        measures = table.loc[(row.sample, row.horizon, row.model), ["n", "rmse", "mae"]]
        assert measures.tolist() == pytest.approx([row.n, row.rmse, row.mae])
    good, base = (own[name].query("horizon == 1").merge(actuals) for name in ("good", "base"))
    test = diebold_mariano(*(rows["forecast"] - rows["latest"] for rows in (good, base)), good["target"], 1)
    assert table.loc[("all", 1, "good"), "p_value"] == pytest.approx(test.p_value)
    for words in ("good is more accurate than base", "poor is less accurate", "copy and base give the same"):
        assert words in found.verdict


def test_only_shared_cells_count_and_noise_is_no_verdict():
    forecasts, actuals = made_up_record({"a": 0.5}, horizons=(0,))
    noise = np.random.default_rng(0).normal(0, 0.01, len(forecasts))
    late = forecasts.assign(forecast=forecasts["forecast"] + noise).query("month >= '2017-01'")
    found = side_by_side({"a": forecasts, "b": late}, actuals, None)
    assert found.table["n"].tolist() == [late.merge(actuals)["target"].nunique()] * 2
    assert found.verdict.startswith("No clear difference between b and a")


def test_does_my_indicator_help(tmp_path):
    """The indicator is GDP itself, known a month before the quarter ends."""
    home, growth = copied_home(tmp_path), panel().query("series == 'GDP'").set_index("date")["value"]
    early = growth + np.random.default_rng(0).normal(0, 0.01, len(growth))
    early.rename("MINE").rename_axis("date").to_csv(tmp_path / "mine.csv")
    (tmp_path / "base.yaml").write_text("")
    bridge = "models: [ar1, dfm, bridge_mine]\nbridges: {bridge_mine: {series: [MINE]}}\n"
    (tmp_path / "mine.yaml").write_text(f"{MINE}data: mine.csv\n{bridge}")
    assert nowcast("sql", "SELECT 1", "--home", home.path).status == 0
    before = contents(home.path)

    ended = nowcast("compare", tmp_path / "base.yaml", f"early={tmp_path / 'mine.yaml'}", "--home", home.path)
    assert ended.status == 0, ended.err
    assert "early and base: its RMSE is" in ended.out and "lower" in ended.out and "So few" in ended.out
    assert contents(home.path).items() >= before.items()
    assert all(name.startswith(("named/", "cache/")) for name in contents(home.path).keys() - before.keys())

    assert nowcast("prune", "--home", home.path).out.startswith("Deleted 0 ")
    base, sql = nowcast_pipeline.open_home(home.path, "base"), "FROM news ORDER BY ALL"
    assert_frame_equal(base.sql(sql), query(home, sql), check_exact=True)
    assert base.study.fit_cache.fitted == 0
    models = "SELECT count(DISTINCT model) AS n FROM forecasts"
    assert nowcast("sql", models, "--experiment", "early", "--home", home.path).out == "n\n4\n"
    assert "MINE" in nowcast("experiments", "--home", home.path).out
    assert nowcast("prune", "--experiment", "early", "--home", home.path).status == 0
    assert (
        "no experiment 'early'. It has: base"
        in nowcast("sql", models, "--experiment", "early", "--home", home.path).err
    )


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (MINE, "b: MINE has no data"),
        ("series: {MINE: {release_days: 3}}", "To add it, give its frequency"),
        ("series: {MINE: {frequency: W, transform: level, release_days: 3}}", "(MINE): frequency"),
        ("target: PROD", "different series"),
        ("start: 2011-05\nend: 2011-05", "share no cell"),
        ("models: [arima]", "arima is not one of"),
    ],
)
def test_what_cannot_be_compared_is_named(tmp_path, second, message):
    home = copied_home(tmp_path)
    (tmp_path / "a.yaml").write_text("")
    (tmp_path / "b.yaml").write_text(second)
    ended = nowcast("compare", tmp_path / "a.yaml", tmp_path / "b.yaml", "--home", home.path)
    assert ended.status == 1 and message in ended.err
    assert not home.named_homes()


def test_a_home_that_downloads_is_compared_without_a_download(tmp_path):
    home = Home.locate(tmp_path)
    remember(home, SETTINGS | {"source": "ecos", "start": "2011-03", "workers": 1})
    Bare(home.path).add(Reading("ecos", "ECOS", panel()), datetime(2012, 1, 2, tzinfo=UTC))
    found = nowcast_pipeline.open_home(tmp_path).compare(
        {"a": {}, "b": {"dfm": {"var_order": 2}}}, model="dfm"
    )
    assert (found.table.query("experiment == 'b'")["ratio"] != 1).all()
    assert (
        len(Archive(home.named("b").archive).batches()) == 1
        and not home.named("b").path.joinpath("ecos").exists()
    )


def test_a_frame_gives_the_numbers_of_a_file_without_dagster(tmp_path):
    panel().pivot(index="date", columns="series", values="value").to_parquet(tmp_path / "wide.parquet")
    settings = {key: stored_study().choices[key] for key in (*SETTINGS, "hybrid", "workers")}
    program = f"""
import sys, pandas, nowcast_pipeline
desk = nowcast_pipeline.run(pandas.read_parquet("wide.parquet"), {settings})
desk.sql("FROM forecasts ORDER BY ALL").to_parquet("forecasts.parquet")
assert len(desk.table("scores")) and "dagster" not in sys.modules
print(desk.study.home.path)
"""
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    expected = query(stored_study().home, "FROM forecasts ORDER BY ALL")
    assert_frame_equal(pd.read_parquet(tmp_path / "forecasts.parquet"), expected, rtol=0, atol=1e-9)
    assert not (tmp_path / ended.stdout.strip()).exists()


def test_a_frames_home_is_an_ordinary_home(tmp_path):
    settings = SETTINGS | {"workers": np.int64(1), "models": ("ar1", "dfm"), "start": "2011-03"}
    for frame, changes, error in (
        (panel(), {"modles": []}, SettingsError),
        (panel().query("series != 'GDP'"), {}, InputError),
        (panel()["value"], {}, InputError),
    ):
        with pytest.raises(error):
            nowcast_pipeline.run(frame, settings | changes, tmp_path)
    assert not (tmp_path / "home.yaml").exists()
    desk = nowcast_pipeline.run(panel(), settings, tmp_path)
    assert_frame_equal(nowcast_pipeline.open_home(tmp_path).nowcast(), desk.nowcast())


def test_too_many_quarterly_indicators_are_refused_before_any_fit(tmp_path):
    wide = panel().pivot(index="date", columns="series", values="value")
    noise = np.random.default_rng(0).normal(size=(41, len(wide)))
    added = pd.DataFrame({f"Q{number}": wide["GDP"] + own for number, own in enumerate(noise)})
    rows = {name: {"frequency": "Q", "transform": "level", "release_days": 30} for name in added}
    with pytest.raises(InputError, match="41 quarterly indicators have data, and the limit is 40"):
        nowcast_pipeline.run(wide.join(added), SETTINGS | {"series": rows}, tmp_path)
    assert not list(tmp_path.rglob("*.npz"))
