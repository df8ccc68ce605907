"""The main commands, as a user meets them."""

import io
import socket
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import dagster as dg
import numpy as np
import pandas as pd
import pytest
import yaml
from rich.console import Console

from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.cli.query import sql
from nowcast_pipeline.config.settings import read_config, resolve
from nowcast_pipeline.orchestration.instance import open_instance
from nowcast_pipeline.pipeline.configuration import checked_settings, remember, remembered
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.paper import results as paper
from nowcast_pipeline.reporting.progress import showing_progress
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.command_line import TINY, nowcast, query
from nowcast_pipeline_tests.ecos_server import EcosServer
from nowcast_pipeline_tests.small_study import SMALL, small_panel


def test_a_run_is_in_dagsters_history_and_prints_its_results(first_run):
    home, ended = first_run
    with open_instance(home) as instance:
        [run] = instance.get_runs()
        assert (run.job_name, run.is_success) == ("nowcast", True)
        cells = {f"2011-0{month}-01|{name}" for month in "123" for name in ("beginning", "middle", "end")}
        for asset in ("adjusted_panel", "imputed_panel", "news", "components"):
            assert instance.get_materialized_partitions(dg.AssetKey(asset)) == cells
    nowcasts = query(
        home, "FROM forecasts WHERE model = 'hybrid' AND horizon = 0 AND month >= '2011' ORDER BY as_of"
    )
    actual = small_panel().set_index(["series", "date"])["value"]["GDP", pd.Timestamp("2011-01-01")]
    rmse = np.sqrt(np.mean((nowcasts["forecast"] - actual) ** 2))
    card = [line.split() for line in ended.out.splitlines() if line.startswith(("model", "hybrid", "ar1"))]
    hybrid, ar1 = (dict(zip(card[0], row, strict=True)) for row in card[1:3])
    assert hybrid["nowcast"] == f"{rmse:.3f}" and "pools all cut-offs" in ended.out
    assert hybrid["final"] == f"{abs(nowcasts['forecast'].iloc[-1] - actual):.3f}"
    assert float(hybrid["/ar1"]) == pytest.approx(rmse / float(ar1["nowcast"]), rel=0.02)
    assert f"2011Q1: {nowcasts['forecast'].iloc[-1]:.2f}" in ended.out
    assert "Pseudo-real-time" in ended.out and "no data for" in ended.out.lower()
    assert "DEBUG" not in ended.err
    assert str(home.reports / "latest.html") in ended.out and (home.reports / "latest.html").exists()


def test_a_rerun_fits_nothing_and_its_span_is_not_remembered(filled_home, no_report):
    fits, before = set(filled_home.cache.rglob("*")), remembered(filled_home)
    ended = nowcast("run", "--from", "2011-02", "--to", "2011-02", "--home", filled_home.path)
    assert ended.status == 0 and "2011-02 to 2011-02" in ended.out
    assert set(filled_home.cache.rglob("*")) == fits and remembered(filled_home) == before
    with open_instance(filled_home) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey("hybrid_forecasts"))
        assert event.run_id == instance.get_runs()[1].run_id  # the first run's: nothing is recorded again


def test_an_early_start_moves_the_first_cell(filled_home, no_report):
    assert nowcast("run", "--from", "2009-05", "--to", "2009-05", "--home", filled_home.path).status == 0
    assert remembered(filled_home).items() >= {"first_cell": "2009-05", "start": "2011-01"}.items()
    assert set(query(filled_home, "FROM forecasts")["month"]) == {"2009-05"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--from", "1999-01"], "cannot start in 1999-01: too short a history"),
        (["--from", "2019-01", "--to", "2020-01"], "the data end on 2011-12"),
        (["--from", "2011-03", "--to", "2011-01"], "after its end"),
        (["--to", "soon"], "'soon' is not a month"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--data", "short.csv", "--demo"], "exclude each other"),
        (["--demo"], "another --home"),
        (["--preset", "best"], "not one of default, paper"),
        (["--config", "x13.yaml"], "not a program"),
        (["--config", "no_series.yaml"], "dfm.blocks"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(
    filled_home, monkeypatch, tmp_path, arguments, words
):
    monkeypatch.chdir(tmp_path)
    small_panel().query("date >= '2011'").to_csv("short.csv", index=False)
    (tmp_path / "x13.yaml").write_text("seasonal: {method: x13, x13_path: absent}\nsource: ecos")
    (tmp_path / "no_series.yaml").write_text(
        yaml.safe_dump(SMALL | TINY | {"dfm": {"blocks": [{"groups": ["none"]}]}})
    )

    def state():
        archive = Archive(filled_home.archive)
        return (
            remembered(filled_home),
            archive.batches(),
            archive.attempts(),
            filled_home.current_experiment,
        )

    before = state()
    ended = nowcast("run", *arguments, "--home", filled_home.path)
    assert ended.status == 1 and state() == before
    assert ended.err.splitlines()[-1].startswith("Error: ") and words in ended.err.splitlines()[-1]


def test_without_a_network_the_first_run_points_to_the_demo_and_does_not_hide_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ECOS_CALL_INTERVAL", "0")
    ended = nowcast("run")
    assert ended.status == 1 and "--demo" in ended.err
    Home.locate(demo=True).create()
    assert Home.locate_existing() == Home.locate(demo=True)


def test_preview_prints_the_file_and_makes_no_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.csv").write_text("date,output\n2020-01,100\n2020-02,101.5\n")
    ended = nowcast("import", "own.csv", "--preview")
    assert ended.out == "label,date,value\noutput,2020-01-01,100.0\noutput,2020-02-01,101.5\n"
    assert [path.name for path in tmp_path.iterdir()] == ["own.csv"]


def test_import_maps_labels_and_adds_to_the_history(filled_home, tmp_path):
    file, before = tmp_path / "own.csv", remembered(filled_home)
    file.write_text("date,a=b\n2011-01,100\n2011-02,101.5\n")
    for mapping in ("PROD", "a=b=NOPE"):
        assert nowcast("import", file, "--map", mapping, "--home", filled_home.path).status == 1
    assert remembered(filled_home) == before
    known = query(filled_home, "FROM observations WHERE series = 'PROD' ORDER BY date")["value"].tolist()
    file.write_text(f"date,a=b\n2011-12,{known[-1] + 0.5}\n")
    assert nowcast("import", file, "--map", "a=b=PROD", "--home", filled_home.path).status == 0
    added = query(filled_home, "FROM observations WHERE series = 'PROD' ORDER BY date")["value"].tolist()
    assert added == [*known, known[-1] + 0.5]
    assert remembered(filled_home)["labels"] == {"a=b": "PROD"}


def test_fetch_archives_and_an_import_on_another_base_does_not_displace_it(tmp_path, monkeypatch):
    home, panel = Home(tmp_path / "home"), small_panel(date(2004, 12, 31))
    with EcosServer(panel) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        checked = nowcast("fetch", "--check", "--home", home.path)
        codes = pd.read_csv(io.StringIO(checked.out))
        assert checked.status == 1 and not home.exists
        assert set(codes.loc[codes["problem"].isna(), "series"]) == set(panel["series"])
        fetched = nowcast("fetch", "--home", home.path)
    assert fetched.status == 1 and "9 series downloaded" in fetched.err and "PRODMAN" in fetched.err
    (tmp_path / "own.csv").write_text("date,PROD\n2003-01,100\n2003-02,101.5\n")
    assert (
        "Held: All-industry production (PROD)"
        in nowcast("import", tmp_path / "own.csv", "--home", home.path).err
    )
    assert len(query(home, "FROM observations")) == len(panel)


def test_sql_pipes_csv_and_keeps_errors_short(first_run, tmp_path):
    home = first_run[0].path
    ended = nowcast("sql", "SELECT 'a,b' AS text, NULL AS none, min(as_of) AS day FROM news", "--home", home)
    assert ended == (0, 'text,none,day\n"a,b",,2011-01-10\n', "")
    ended = nowcast("sql", "SELECT forcast FROM forecasts", "--home", home)
    assert ended.status == 1 and ended.err.count("\n") == 1 and "forcast" in ended.err
    assert "No study in" in nowcast("sql", "SELECT 1", "--home", tmp_path).err


def test_help_and_sql_import_nothing_heavy(first_run):
    script = "import sys, nowcast_pipeline.cli as cli; cli.app(standalone_mode=False); print(*sys.modules)"
    arguments = ["sql", "SELECT count(*) FROM forecasts", "--home", first_run[0].path]
    modules = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split()
    assert "duckdb" in modules and not {"pandas", "dagster", "numpy"} & set(modules)


def test_init_writes_files_that_work_and_never_overwrites(tmp_path):
    assert nowcast("init", tmp_path / "own").status == 0
    file = tmp_path / "own" / "settings.yaml"
    assert Study(Home(tmp_path), read_config(file)).catalogue == resolve({}).load_catalogue()
    examples = [line[2:] for line in file.read_text().splitlines() if line.startswith("# ")]
    examples = examples[next(at for at, line in enumerate(examples) if line.startswith("data:")) :]
    uncommented = yaml.safe_load("\n".join(line for line in examples if not line[0].isupper()))
    assert checked_settings(uncommented).workers == 2
    file.write_text("mine")
    assert nowcast("init", tmp_path / "own").status == 1 and file.read_text() == "mine"


def test_version(tmp_path, monkeypatch):
    (tmp_path / "nowcast_pipeline-7.1.dist-info").mkdir()
    (tmp_path / "nowcast_pipeline-7.1.dist-info" / "METADATA").write_text(
        "Name: nowcast-pipeline\nVersion: 7.1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert nowcast("--version") == (0, "nowcast-pipeline 7.1\n", "")


def test_ui_names_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = nowcast("ui", "--port", taken.getsockname()[1], "--home", tmp_path)
    assert ended.status == 1 and "--port" in ended.err


def test_the_time_remaining_follows_the_measured_pace(monkeypatch):
    clock, printed = SimpleNamespace(monotonic=lambda: now), io.StringIO()
    monkeypatch.setattr("nowcast_pipeline.reporting.progress.time", clock)
    now = 0
    with showing_progress(Console(file=printed)) as progress:
        for stage, seconds_a_task in (("adjusted_panel", 1), ("models", 4)):
            for done in range(5):
                progress(stage, done, 20)
                now += seconds_a_task
    assert printed.getvalue() == "adjusted panel: 10%, 00:18 remaining\nmodels: 10%, 01:12 remaining\n"


def test_no_commands_summary_is_cut_short_in_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    summaries = nowcast("--help").out.partition("Commands:")[2]
    assert "whatif" in summaries and "..." not in summaries


def test_a_run_prints_the_papers_tables_that_its_asset_built(filled_home, no_report, monkeypatch):
    built, build = [], paper.study_tables
    monkeypatch.setattr(paper, "study_tables", lambda study: built.append(build(study)) or built[-1])
    remember(filled_home, remembered(filled_home) | {"paper_tables": True})
    ended = nowcast("run", "--home", filled_home.path)
    [tables] = built
    assert tables and all(table.title[:30] in ended.out for table in tables)


@pytest.mark.parametrize(("columns", "lines"), [(3, 1), (12, 12)])
def test_a_terminal_never_breaks_a_value_across_lines(first_run, monkeypatch, capsys, columns, lines):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    sql("SELECT " + ", ".join(f"DATE '2011-01-31' AS day_{n}" for n in range(columns)), first_run[0].path)
    shown = capsys.readouterr().out
    assert shown.count("2011-01-31") == columns
    assert sum("2011" in line for line in shown.splitlines()) == lines
    assert max(map(len, shown.splitlines())) <= 80
