"""A home that store format 1 wrote (see homes/write_format_1.py) opens whole."""

import pickle
import shutil
from datetime import date
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import nowcast_pipeline
from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.pipeline.prune import tidy
from nowcast_pipeline.pipeline.publish import publish
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.small_study import backfill
from nowcast_pipeline_tests.stored_study import contents


class Trap:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setattr(Settings, "today", lambda settings: date(2011, 3, 16))
    shutil.unpack_archive(Path(__file__).parent / "homes" / "format_1.zip", tmp_path / "home")
    return Home(tmp_path / "home")


def assert_reads_as_written(desk, table, folder):
    written = duckdb.sql(f"FROM '{folder}/{table}/*.parquet' ORDER BY ALL").df()
    columns = ", ".join(f'"{name}"' for name in written)
    assert len(written)
    assert_frame_equal(desk.sql(f"SELECT {columns} FROM {table} ORDER BY ALL"), written, check_exact=True)


def test_it_opens_with_its_data_publications_settings_and_results(old, tmp_path):
    results, observations = (
        old.experiments / old.current_experiment,
        pd.read_parquet(old.path / "observations"),
    )
    (old.cache / "dfm").mkdir(parents=True)
    (old.cache / "dfm" / f"{1:024}.pickle").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    kept = {
        name: code
        for name, code in contents(old.path).items()
        if name.startswith(("archive", "published", "home.yaml", "experiments")) and "CURRENT" not in name
    }
    desk = nowcast_pipeline.open_home(old.path)
    assert (old.path / "FORMAT").read_text() == "2\n"
    for table in ("forecasts", "weights", "news", "fits", "imputed_panel"):
        assert_reads_as_written(desk, table, results)
    assert_reads_as_written(desk, "published", old.path)
    assert desk.table("forecasts")["turbulence"].isna().all()
    assert sorted(desk.table("observations")["value"]) == sorted(observations["value"])
    with duckdb.connect(old.database, read_only=True) as analyst:
        assert analyst.sql("SELECT count(*) FROM forecasts").fetchall() == [(len(desk.table("forecasts")),)]

    study = backfill(Study(old))
    assert study.settings.models == ("ar1", "dfm") and publish(study).added
    tidy(study)
    assert nowcast("prune", "--home", old.path).status == 0
    assert desk.table("forecasts")["turbulence"].notna().all()
    assert desk.table("published")["as_of"].nunique() == 2
    assert contents(old.path).items() >= kept.items()
    assert not (tmp_path / "ran").exists() and not list(old.cache.rglob("*.pickle"))

    earlier = nowcast_pipeline.open_home(old.path, "format-1")
    assert_reads_as_written(earlier, "forecasts", results)
    with pytest.raises(InputError, match="only the tables"):
        earlier.nowcast()
    assert nowcast("experiments", "--home", old.path).out.count("format-1") == 2
    assert nowcast("prune", "--experiment", "format-1", "--home", old.path).status == 0
    assert not results.exists() and len(old.earlier_experiments) == 1


def test_a_nowcast_brings_the_tables_to_this_versions_numbers(old):
    desk = nowcast_pipeline.open_home(old.path)
    today = desk.nowcast("2011-03-10").query("model == 'hybrid'")["forecast"]
    stored = desk.sql("FROM forecasts WHERE model = 'hybrid' AND as_of = '2011-03-10' ORDER BY horizon")
    assert stored["forecast"].tolist() == pytest.approx(today.tolist(), abs=1e-12)


def test_a_migration_that_was_cut_short_is_finished(old):
    Home.locate(old.path)
    names = old.earlier_experiments
    (old.path / "FORMAT").write_text("1\n")
    next(old.experiments.glob("*/EARLIER")).unlink()
    assert Home.locate(old.path).earlier_experiments == names
