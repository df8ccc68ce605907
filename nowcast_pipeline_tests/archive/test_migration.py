"""Homes that store formats 1 and 2 wrote (see homes/) are converted once, whole."""

import io
import json
import pickle
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from pandas.testing import assert_frame_equal

import nowcast_pipeline
from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.pipeline.configuration import remembered
from nowcast_pipeline.pipeline.prune import tidy
from nowcast_pipeline.pipeline.publish import publish
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.archive.homes.write_format_2 import VIEWS
from nowcast_pipeline_tests.arrivals import FEBRUARY, MARCH, evening, known_on, values
from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.small_study import backfill
from nowcast_pipeline_tests.stored_study import contents


class Trap:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


HOMES = Path(__file__).parent / "homes"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setattr(Settings, "today", lambda settings: date(2011, 3, 16))
    shutil.unpack_archive(HOMES / "format_1.zip", tmp_path / "home")
    return Home(tmp_path / "home")


@pytest.fixture
def format_2(tmp_path, monkeypatch):
    monkeypatch.setattr(Settings, "today", lambda settings: date(2011, 4, 6))
    shutil.unpack_archive(HOMES / "format_2.zip", (home := Home(tmp_path / "home")).path)
    choices = remembered(home) | {"catalogue": str(home.path / "catalogue.csv")}
    home.settings_file.write_text(yaml.safe_dump(choices))
    return home


def assert_shows_what_it_showed(home, *options):
    for view, columns in VIEWS.items():
        ended = nowcast("sql", f"SELECT {columns} FROM {view} ORDER BY ALL", "--home", home.path, *options)
        assert ended.out == (home.path / "expected" / f"{view}.csv").read_text(), ended.err


def assert_reads_as_written(desk, table, folder):
    written = duckdb.sql(f"FROM '{folder}/{table}/*.parquet' ORDER BY ALL").df()
    columns = ", ".join(f'"{name}"' for name in written)
    assert len(written)
    assert_frame_equal(desk.sql(f"SELECT {columns} FROM {table} ORDER BY ALL"), written, check_exact=True)


def test_format_1_opens_with_its_data_publications_and_settings_and_its_results_stay_on_disk(old, tmp_path):
    observations = pd.read_parquet(old.path / "observations")
    shutil.copytree(old.path / "published", tmp_path / "published")
    (old.cache / "dfm").mkdir(parents=True)
    (old.cache / "dfm" / f"{1:024}.pickle").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    kept = {
        name: code
        for name, code in contents(old.path).items()
        if name.startswith(("archive", "home.yaml", "experiments")) and "CURRENT" not in name
    }
    desk = nowcast_pipeline.open_home(old.path)
    assert (old.path / "FORMAT").read_text() == "3\n"
    assert_reads_as_written(desk, "published", tmp_path)
    assert sorted(desk.table("observations")["value"]) == sorted(observations["value"])

    study = backfill(Study(old))
    assert study.settings.models == ("ar1", "dfm") and publish(study).added
    tidy(study)
    assert nowcast("prune", "--home", old.path).status == 0
    assert desk.table("forecasts")["turbulence"].notna().all()
    with duckdb.connect(old.database, read_only=True) as analyst:
        assert analyst.sql("SELECT count(DISTINCT as_of) FROM published").fetchall() == [(2,)]
    assert contents(old.path).items() >= kept.items()
    assert not (tmp_path / "ran").exists() and not list(old.cache.rglob("*.pickle"))
    with pytest.raises(InputError, match="no experiment 'format-1'"):
        nowcast_pipeline.open_home(old.path, "format-1")


def test_a_nowcast_brings_the_tables_to_this_versions_numbers(old):
    desk = nowcast_pipeline.open_home(old.path)
    today = desk.nowcast("2011-03-10").query("model == 'hybrid'")["forecast"]
    stored = desk.sql("FROM forecasts WHERE model = 'hybrid' AND as_of = '2011-03-10' ORDER BY horizon")
    assert stored["forecast"].tolist() == pytest.approx(today.tolist(), abs=1e-12)


def test_format_2_keeps_its_values_vintages_holds_decisions_outturns_and_publications(format_2):
    kept = {name: code for name, code in contents(format_2.path).items() if name.endswith(".parquet")}
    assert_shows_what_it_showed(format_2)
    assert contents(format_2.path).items() >= kept.items()
    listed = pd.read_csv(io.StringIO(nowcast("batches", "--home", format_2.path).out))
    assert listed["what"].str.split().str[0].tolist() == [
        *(
            "log.csv",
            "ECOS",
            "ECOS",
            "backdate",
            "typed",
            "typed",
            "accept",
            "set",
            "sent.csv",
            "ECOS",
            "imported",
        )
    ]
    assert listed.set_index("batch")["set_aside"].dropna().to_dict() == {6: "PROD"}


def test_a_converted_hold_can_be_accepted_and_a_converted_decision_undone(format_2):
    def in_use():
        sql = (
            "SELECT value FROM observations WHERE series = 'PROD' AND date = '2011-02-01' ORDER BY known_from"
        )
        return nowcast_pipeline.open_home(format_2.path).sql(sql)["value"].round(2).tolist()

    assert in_use() == []
    assert nowcast("accept", "PROD", "--home", format_2.path).status == 0
    assert in_use() == [63.88]
    assert nowcast("set-aside", "6", "--undo", "--home", format_2.path).status == 0
    assert in_use() == [90, 63.88]


def test_a_conversion_that_was_cut_short_is_done_again_and_named_experiments_go_along(format_2, tmp_path):
    shutil.copytree(format_2.path, tmp_path / "named")
    shutil.move(tmp_path / "named", format_2.named("other").path)
    Home.locate(format_2.path)
    (format_2.path / "FORMAT").write_text("2\n")
    assert_shows_what_it_showed(format_2)
    assert_shows_what_it_showed(format_2, "--experiment", "other")


def test_where_the_old_views_differ_they_stand(format_2):
    observations = pd.read_csv(
        format_2.path / "expected" / "observations.csv", parse_dates=["date", "known_from"]
    )
    holds = pd.read_csv(format_2.path / "expected" / "held.csv", parse_dates=["date"])
    gdp, cpi = (observations.index[observations["series"] == name][5] for name in ("GDP", "CPI"))
    observations.loc[gdp, "known_from"] += pd.Timedelta(days=3)
    holds = pd.concat([holds, observations.loc[[cpi], ["series", "date", "value"]].assign(batch=1)])
    observations = observations.drop(cpi).sort_values("known_from")
    for view, rows in (("observations", observations), ("held", holds)):
        (format_2.path / view).mkdir()
        rows.to_parquet(format_2.path / view / "all.parquet")
    desk = nowcast_pipeline.open_home(format_2.path)
    for view, rows, columns in (
        ("observations", observations, ["known_from", "value"]),
        ("held", holds, ["value"]),
    ):
        found, shown = (
            table.set_index(["series", "date", *columns]).index for table in (desk.table(view), rows)
        )
        assert set(found) == set(shown)


def test_a_series_that_was_out_of_the_catalogue_is_converted_too(format_2):
    catalogue = format_2.path / "catalogue.csv"
    listed = catalogue.read_text(encoding="utf-8")
    catalogue.write_text("\n".join(row for row in listed.splitlines() if not row.startswith("CPI")), "utf-8")
    Home.locate(format_2.path)
    catalogue.write_text(listed, encoding="utf-8")
    assert_shows_what_it_showed(format_2)


def write_format_1(home, number, source, layout, table, day):
    """A batch as version 0.1.0 wrote it."""
    series = dict.fromkeys(table["series"], "")
    facts = {
        "number": number,
        "source": source,
        "origin": f"{number}.csv",
        "arrived": evening(day).isoformat(),
    }
    facts |= {"layout": layout, "units": series, "digests": dict.fromkeys(series, str(number))}
    no_days = pd.Series(pd.NaT, table.index, "M8[s]")
    rows = pa.Table.from_pandas(
        table.assign(batch=number, valid_from=no_days, valid_to=no_days), preserve_index=False
    )
    home.archive.mkdir(exist_ok=True)
    pq.write_table(
        rows.replace_schema_metadata({"nowcast": json.dumps(facts)}),
        home.archive / f"{number:08d}-old.parquet",
    )
    (home.path / "FORMAT").write_text("1\n")


def test_a_format_1_home_recovers_from_a_short_reply(live):
    panel = known_on(FEBRUARY)
    write_format_1(live.home, 1, "ecos", "changes", panel, FEBRUARY)
    withdrawn = panel[panel["series"] == "GDP"][:-8].assign(value=float("nan"))
    write_format_1(live.home, 2, "ecos", "changes", withdrawn, date(2011, 2, 20))
    Home.locate(live.home.path)
    assert live.known().to_dict() == values(panel)
    live.publish(MARCH)
    assert live.known().to_dict() == values(known_on(MARCH)) and Study(live.home).history.held.empty


def test_in_format_1_a_newer_file_superseded_and_an_unused_one_stays_unused(live):
    panel = known_on(FEBRUARY)
    shorter = panel.query("series == 'PROD' and date >= '2005'")
    write_format_1(live.home, 1, "file", "plain", panel, FEBRUARY)
    write_format_1(live.home, 2, "ecos", "changes", panel.query("series == 'CPI'"), FEBRUARY)
    write_format_1(
        live.home, 3, "file", "plain", pd.concat([shorter, panel.query("series == 'CPI'")[:3]]), MARCH
    )
    Home.locate(live.home.path)
    assert live.known().to_dict() == values(pd.concat([panel.query("series != 'PROD'"), shorter]))
    live.command("set-aside", "3")
    assert live.known().to_dict() == values(panel)
