"""Any derived file may be deleted or damaged, and the code may change: the numbers come back the same."""

import io
import json
import shutil
from dataclasses import dataclass
from datetime import date
from importlib import metadata
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import nowcast_pipeline
from nowcast_pipeline.config.settings import BridgeSettings
from nowcast_pipeline.models.base import FitSummary, Panel
from nowcast_pipeline.pipeline import study as study_module
from nowcast_pipeline.pipeline.backfill import Filled, fill, fill_all
from nowcast_pipeline.pipeline.configuration import remember, remembered
from nowcast_pipeline.pipeline.ingest import import_files
from nowcast_pipeline.pipeline.prune import tidy
from nowcast_pipeline.pipeline.stages import model_stage
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store import arrays
from nowcast_pipeline.store.checked import checked_experiment
from nowcast_pipeline.store.code_version import code_version
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.schemas import TABLES
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.small_study import backfill, small_study
from nowcast_pipeline_tests.stored_study import SETTINGS, contents, copied_home, panel, stored_study

DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "one byte changed": lambda path: path.write_bytes(flipped(path.read_bytes())),
}
EVERY_ROW = "FROM {} ORDER BY ALL"


def flipped(content):
    middle = len(content) // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def assert_same_tables(desk, tables=TABLES):
    for table in tables:
        sql = EVERY_ROW.format(table)
        assert_frame_equal(desk.sql(sql), query(stored_study().home, sql), check_exact=True, obj=table)


@pytest.fixture
def home(tmp_path):
    return copied_home(tmp_path)


def test_a_second_run_computes_and_writes_nothing(home):
    study, before = Study(home), {path: path.stat().st_mtime_ns for path in home.experiments.rglob("*.*")}
    assert fill_all(study, study.span) == Filled(0, 0)
    backfill(study)
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_one_damaged_file_of_any_table_is_computed_again_by_the_desk(home):
    desk, kinds = nowcast_pipeline.open_home(home.path), list(DAMAGE.values())
    folders = {table: home.table_folder(table, home.current_experiment) for table in TABLES}
    for position, table in enumerate(table for table in TABLES if folders[table].exists()):
        kinds[position % 3](min(folders[table].glob("*.parquet"), key=lambda path: path.stem != "dfm"))
        assert_same_tables(desk, [table])
    assert desk.study.fit_cache.fitted == 0


@pytest.mark.parametrize("kinds", [["deleted"], ["cut short", "one byte changed"]])
def test_all_derived_files_at_once(home, kinds):
    for path, damage in zip(sorted(home.path.rglob("*")), cycle(kinds)):
        derived = path.parent != home.archive and path.name not in ("FORMAT", "home.yaml")
        if derived and path.is_file() and path.stat().st_size:
            DAMAGE[damage](path)
    home.reports.mkdir()  # which says that the home has run
    printed = nowcast("sql", "SELECT count(*) AS n FROM forecasts", "--home", home.path)
    assert printed.out == f"n\n{len(query(stored_study().home, 'FROM forecasts'))}\n"
    assert_same_tables(nowcast_pipeline.open_home(home.path))


def test_a_lost_member_never_changes_the_hybrid(home):
    expected = nowcast_pipeline.Desk(stored_study()).nowcast()
    (home.table_folder("forecasts", home.current_experiment) / "dfm.parquet").unlink()
    assert_frame_equal(nowcast_pipeline.open_home(home.path).nowcast(), expected, check_exact=True)


def test_what_no_run_asked_for_is_not_computed(tmp_path):
    study = small_study(tmp_path, panel(), **SETTINGS)
    printed = nowcast("sql", "SELECT count(*) AS n FROM forecasts", "--home", study.home.path)
    assert printed.out == "n\n0\n" and "no results yet" in printed.err
    fill(study, [model_stage("ar1")], study.span[:1])
    assert nowcast_pipeline.Desk(study).sql("SELECT DISTINCT model, as_of FROM forecasts").shape == (1, 2)


@pytest.mark.parametrize("upgrade", ["code", "a new setting"])
def test_after_an_upgrade_the_exports_are_whole(home, tmp_path, monkeypatch, upgrade):
    if upgrade == "code":
        monkeypatch.setattr(study_module, "code_version", lambda: "with one more comment")
    else:
        monkeypatch.setattr(study_module, "catalogue_key", lambda catalogue: "with one more column")
    assert nowcast("export", "--format", "csv", "--out", tmp_path / "out", "--home", home.path).status == 0
    exported = pd.read_csv(tmp_path / "out" / "csv" / "forecasts.csv")
    assert len(exported) == len(query(stored_study().home, "FROM forecasts WHERE month >= '2011-02'")) > 0
    for table in ("forecasts", "news", "imputed_panel", "scores"):
        assert_frame_equal(*(query(own, EVERY_ROW.format(table)) for own in (home, stored_study().home)))


@pytest.mark.parametrize("library", ["holidays", "statsmodels", "numpy"])
def test_a_new_library_reuses_no_fit_and_no_cell(home, monkeypatch, library):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "99" if name == library else installed(name))
    code_version.cache_clear()
    try:
        study = Study(home)
        assert study.missing("hybrid", study.span) == study.span
        assert fill(study, [model_stage("ar1")], study.span[:1]).fits
    finally:
        code_version.cache_clear()


def test_a_desk_gives_one_set_of_numbers(home, tmp_path):
    def both(desk):
        stored = (
            "SELECT forecast FROM forecasts WHERE model = 'hybrid' AND as_of = '2011-03-31' AND horizon = 0"
        )
        number = desk.sql(stored)["forecast"].item()
        assert desk.nowcast("2011-03-31").query("model == 'hybrid' and horizon == 0")["forecast"].item() == (
            pytest.approx(number, abs=1e-12)
        )
        return number

    desk = nowcast_pipeline.open_home(home.path)
    first, shown = both(desk), home.current_experiment
    other = {"dfm": {"max_iterations": 1}}
    backfill(Study(home, remembered(home) | other))
    assert home.current_experiment == shown
    assert both(nowcast_pipeline.open_home(home.path)) == first

    remember(home, remembered(home) | other)
    assert both(nowcast_pipeline.open_home(home.path)) != first == both(desk)
    import_files(Study(home), [changed_panel(tmp_path, 1.01)], print)
    assert both(desk) != first


def test_a_query_that_was_answered_before_notices_every_change(home, tmp_path):
    def total():
        return nowcast("sql", "SELECT sum(forecast)::DECIMAL(9, 6) FROM forecasts", "--home", home.path).out

    seen = [total()]
    assert checked_experiment(home, ["forecasts"]) == home.current_experiment
    DAMAGE["one byte changed"](home.table_folder("forecasts", home.current_experiment) / "dfm.parquet")
    assert checked_experiment(home, ["forecasts"]) is None and total() == seen[0]
    remember(home, remembered(home) | {"models": ["dfm"]})
    seen.append(total())
    import_files(Study(home), [changed_panel(tmp_path, 1.01)], print)
    assert len({*seen, total()}) == 3


def changed_panel(folder, factor):
    table = panel()
    table.loc[(table["series"] == "PROD") & (table["date"] == "2005-06-01"), "value"] *= factor
    table.to_csv(folder / "changed.csv", index=False)
    return folder / "changed.csv"


def files_in(home):
    return len(contents(home.experiments)), len(contents(home.cache))


def test_changed_values_do_not_grow_a_home(home, tmp_path):
    before = files_in(home)
    for factor in (1.01, 1.02):
        study = backfill(import_files(Study(home), [changed_panel(tmp_path, factor)], print))
        assert study.fit_cache.fitted
        tidy(study)
        assert files_in(home) == before


def test_prune_deletes_what_only_other_settings_need(home):
    for name in ("experiments/mine/notes.txt", "cache/mine/arrays.npz", "reports/old.html"):
        (home.path / name).parent.mkdir(exist_ok=True)
        (home.path / name).write_text("the user's")
    before = contents(home.path)
    for quarters in (4, 5, 6):
        other = Study(home, remembered(home) | {"mean_quarters": quarters})
        fill(other, [model_stage("mean")], other.span[:1])
        tidy(Study(home))
    assert len(list(home.experiments.glob("*/settings.yaml"))) == 3
    crowded = contents(home.path)
    assert "Would delete" in nowcast("prune", "--dry-run", "--home", home.path).out
    assert contents(home.path) == crowded
    assert nowcast("prune", "--home", home.path).status == 0
    moved = {"views.sql": None, "nowcast.duckdb": None, "checked.json": None}
    assert contents(home.path) | moved == before | moved


def test_a_fit_comes_back_as_it_was_stored(tmp_path):
    z = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(1, 2, 3))
    fitted = {
        (1, "a"): [Panel(3, ("x", "한"), z), FitSummary("ok", "", None, float("-inf"))],
        2: (np.int64(4), np.array(["s"]), date(2020, 1, 2), frozenset({True}), BridgeSettings(series=("A",))),
    }
    (tmp_path / "fit.npz").write_bytes(arrays.to_bytes(fitted))
    read = arrays.from_file(tmp_path / "fit.npz")
    assert repr(read) == repr(fitted)
    assert read[1, "a"][0].z.flags.f_contiguous


@dataclass
class Foreign:
    value: int


@pytest.mark.parametrize(
    "kind", ["subprocess:Popen", "nowcast_pipeline.config.settings:Path", f"{__name__}:Foreign"]
)
def test_a_stored_fit_can_name_only_the_packages_own_classes(tmp_path, kind):
    content = io.BytesIO()
    np.savez(content, description=np.frombuffer(json.dumps([kind, {"value": 1}]).encode(), np.uint8))
    (tmp_path / "fit.npz").write_bytes(content.getvalue())
    with pytest.raises(TypeError, match="cannot hold"):
        arrays.from_file(tmp_path / "fit.npz")


def test_a_home_that_moved_needs_nothing_from_its_old_place(home, tmp_path):
    moved = Home(shutil.move(home.path, tmp_path / "elsewhere"))
    assert_same_tables(nowcast_pipeline.open_home(moved.path), ["forecasts", "observations"])
