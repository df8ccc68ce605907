"""Release morning and its slips: typed values, files beside downloads, and a person's decisions."""

import shutil
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
import yaml

from nowcast_pipeline.api import open_home
from nowcast_pipeline.pipeline import ingest as ingesting
from nowcast_pipeline.pipeline.backfill import fill_hybrid
from nowcast_pipeline.pipeline.configuration import remember, remembered, with_study
from nowcast_pipeline.pipeline.findings import findings, messages
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.scoring import actuals
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.sources import files
from nowcast_pipeline_tests.arrivals import FEBRUARY, MARCH, known_on, scaled, values
from nowcast_pipeline_tests.command_line import nowcast, query

CASES = Path(__file__).parents[1] / "cases"
JANUARY = pd.Timestamp("2011-01")
PRODUCTION = known_on(MARCH).set_index(["series", "date"])["value"]["PROD", JANUARY]


def january(value=PRODUCTION):
    return pd.DataFrame({"series": ["PROD"], "date": [JANUARY], "value": [value]})


def test_release_morning_in_an_ecos_home(live):
    lagging = known_on(FEBRUARY)
    first = live.publish(FEBRUARY)["2011Q1"]
    study = live.refresh(MARCH, lagging)
    fill_hybrid(study, study.span)
    shown = live.command("enter", "prod", "2011-01", PRODUCTION + 1)
    typed = live.publish(MARCH, lagging)["2011Q1"]
    assert "(PROD), 2011-01" in shown and "% on 2010-12" in shown and f"to {typed:.2f} (" in shown
    assert typed != first

    assert f"It replaces {PRODUCTION + 1:.10g}" in live.command("enter", "PROD", "2011-01", PRODUCTION - 1)
    corrected = live.publish(MARCH, lagging)["2011Q1"]
    for move in (Briefing(Study(live.home)).move, open_home(live.home.path).explain()):
        assert (move.start, move.before, move.after) == (
            MARCH,
            pytest.approx(typed),
            pytest.approx(corrected),
        )
        assert move.causes[["kind", "series"]].values.tolist() == [["revision", "PROD"]]

    live.refresh(date(2011, 3, 9))
    rows = query(live.home, "FROM observations WHERE series = 'PROD' AND date = '2011-01-01'")
    assert rows[["value", "source"]].values.tolist() == [[PRODUCTION - 1, "typed"], [PRODUCTION, "ECOS"]]


def test_an_implausible_typed_value_needs_confirming(live, monkeypatch):
    before = live.refresh(MARCH, known_on(FEBRUARY)).history.observations
    said = live.command("enter", "PROD", "2011-01", 10 * PRODUCTION, status=1)
    assert "All-industry production (PROD)" in said and "nowcast accept PROD" in said
    assert query(live.home, "SELECT series, value FROM held").values.tolist() == [["PROD", 10 * PRODUCTION]]
    assert len(query(live.home, "FROM observations")) == len(before)
    live.command("accept", "PROD")
    assert live.known()["PROD", JANUARY] == 10 * PRODUCTION and query(live.home, "FROM held").empty
    live.command("enter", "PROD", "2011-01", PRODUCTION)  # the way back needs no confirming
    live.command("enter", "GDP", "2010Q4", "-30", "--yes")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    live.command("enter", "SENT", "2011-02", "900")
    assert live.known()[[("GDP", "2010-10"), ("SENT", "2011-02")]].tolist() == [-30, 900]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["enter", "PRDO", "2011-01", "70"], "no series PRDO"),
        (["enter", "PROD", "2011Q1", "70"], "PROD is monthly"),
        (["enter", "GDP", "2010-12", "1"], "GDP is quarterly"),
        (["enter", "PROD", "2012-01", "70"], "has not begun"),
        (["enter", "PROD", "2011-01", "70,1"], "not a value of PROD"),
        (["enter", "PROD", "2011-01", "1.5%"], "not a value of PROD"),
        (["enter", "PROD", "2011-01", "-70"], "PROD cannot be -70"),
        (["accept", "PROD"], "Nothing of PROD is held"),
        (["set-aside", "7"], "no batch 7"),
        (["backdate", "PROD"], "did not enter late"),
        (["retract"], "no publication"),
    ],
)
def test_a_faulty_command_is_refused_and_stores_nothing(first_run, monkeypatch, arguments, words):
    monkeypatch.setattr("nowcast_pipeline.config.settings.Settings.today", lambda _: date(2011, 12, 31))
    stored = set(first_run[0].archive.iterdir())
    ended = nowcast(*arguments, "--home", first_run[0].path)
    assert ended.status == 1 and words in ended.err and set(first_run[0].archive.iterdir()) == stored


def test_a_held_value_leaves_the_nowcast_alone_and_its_finding_says_what_accepting_does(live):
    live.publish(FEBRUARY)
    good = known_on(MARCH)
    published = live.publish(MARCH, scaled(good, "PROD", 100, "2011-01"))["2011Q1"]
    study = Study(live.home)
    [finding] = [own for own in findings(study, outlook(study, MARCH)) if own.check == "held"]
    assert live.known().to_dict() == values(good[~((good["series"] == "PROD") & (good["date"] == JANUARY))])
    assert any(message.startswith("Held: All-industry production (PROD)") for message in live.said)
    live.command("accept", "PROD")
    accepted = live.publish(MARCH, scaled(good, "PROD", 100, "2011-01"))["2011Q1"]
    assert finding.effect[1:] == (pytest.approx(published), pytest.approx(accepted))
    for language, name in (("en", "All-industry production"), ("ko", "전산업 생산")):
        [message] = messages(study, [finding], language)
        assert (
            name in message.seen and f"{accepted:,.2f}" in message.effect and "accept PROD" in message.advice
        )


def test_a_late_value_is_dated_after_the_publication_that_lacked_it_and_is_its_news(filed):
    said = filed.publish(date(2011, 3, 5))["2011Q1"]
    filed.day = MARCH
    filed.command("import", filed.write(january(PRODUCTION + 1)))
    assert len(filed.known()) == len(known_on(FEBRUARY)) + 1
    assert query(filed.home, "FROM observations WHERE source = 'sent.csv'")["known_from"].tolist() == [
        pd.Timestamp(MARCH)
    ]
    now = filed.publish(MARCH)["2011Q1"]
    for move in (Briefing(Study(filed.home)).move, open_home(filed.home.path).explain()):
        assert (move.before, move.after) == (pytest.approx(said), pytest.approx(now))
        assert move.causes.iloc[0].tolist()[:2] == ["release", "PROD"]


def test_an_edit_of_an_older_file_changes_that_cell_alone_and_an_unchanged_one_is_not_read(
    filed, monkeypatch
):
    filed.refresh(FEBRUARY)
    newer = scaled(known_on(MARCH), "PROD", 1.002, "2010-11")
    filed.day = MARCH
    filed.command("import", filed.write(newer))
    path = filed.write(scaled(known_on(FEBRUARY), "PROD", 1.003, "2005-01", "2005-01"), "panel.csv")
    ingesting.ingest(Study(filed.home), print, given=[path])
    assert filed.known().to_dict() == pytest.approx(
        values(scaled(newer, "PROD", 1.003, "2005-01", "2005-01"))
    )
    monkeypatch.setattr(files, "read_file", None)
    filed.refresh(MARCH)


def test_a_file_given_to_an_ecos_home_ends_no_download(live, no_report):
    live.refresh(FEBRUARY)
    live.day = MARCH
    live.command("run", "--data", live.write(january(PRODUCTION + 0.5)))
    assert live.known()["PROD", JANUARY] == PRODUCTION + 0.5
    live.refresh(date(2011, 4, 10))
    assert live.known().to_dict() == values(known_on(date(2011, 4, 10)))


def test_short_replies_change_nothing_that_they_lack(live, tmp_path):
    live.refresh(FEBRUARY)
    day = date(2011, 4, 30)  # a day of refit
    cut = live.publish(day, known_on(day).groupby("series").tail(8))
    assert set(query(live.home, "FROM held")["kind"]) == {"withdrawn"}
    assert live.known().to_dict() == values(known_on(day))
    assert live.publish(day).equals(cut) and query(live.home, "FROM held").empty


def test_the_rest_of_a_first_download_that_was_cut_short_is_used_at_once(live):
    panel = known_on(FEBRUARY)
    live.publish(FEBRUARY, panel.query("series != 'PRODSER' or date >= '2010-05'"))
    assert "PRODSER" in outlook(live.refresh(MARCH), MARCH).origin.fit.preparation.names


def test_a_series_that_first_downloads_late_changes_no_earlier_day(live):
    live.server.fail("PRODSER", "ERROR-100", times=2)
    live.refresh(FEBRUARY)
    before = live.refresh(date(2011, 2, 20))
    study = live.refresh(MARCH)
    for day in (date(2011, 1, 31), date(2011, 2, 20)):
        assert outlook(study, day).table.equals(outlook(before, day).table)
    assert "PRODSER" in outlook(study, MARCH).origin.fit.preparation.names
    live.command("backdate", "PRODSER")
    assert query(live.home, "FROM observations WHERE series = 'PRODSER'")["known_from"].min().year == 2000


def test_a_wrong_code_is_mended_by_setting_its_batches_aside(live):
    good = known_on(FEBRUARY)
    live.publish(
        FEBRUARY,
        pd.concat(
            [good.query("series != 'PRODSER'"), good.query("series == 'EMP_NUM'").assign(series="PRODSER")]
        ),
    )
    stored = {path: path.read_bytes() for path in live.home.archive.glob("*.parquet")}
    assert set(live.refresh(MARCH).history.held["series"]) == {"PRODSER"}
    live.command("set-aside", "1", "--series", "PRODSER", "--reason", "wrong code")
    assert live.known().to_dict() == values(known_on(MARCH)) and query(live.home, "FROM held").empty
    assert query(live.home, "FROM observations WHERE series = 'PRODSER'")["known_from"].min().year == 2000
    assert "set aside 1: wrong code" in live.command("batches", "PRODSER")
    live.command("set-aside", "1", "--undo")
    assert not query(live.home, "FROM held").empty
    assert all(path.read_bytes() == content for path, content in stored.items())


def test_a_typed_release_is_the_first_release_once_its_slip_is_corrected(filed):
    filed.refresh(FEBRUARY)
    for day, value in ((date(2011, 4, 27), 1.9), (date(2011, 4, 28), 0.9), (date(2011, 6, 10), 1.1)):
        filed.day = day
        filed.command("enter", "GDP", "2011Q1", value, "--yes")
    study = Study(filed.home)
    assert actuals(study).iloc[-1].tolist() == ["2011Q1", 0.9, 1.1]
    assert actuals(study, date(2011, 4, 27))["first_release"].dropna().tolist() == [1.9]


def test_a_retraction_erases_nothing_and_news_runs_from_the_publication_before(live):
    first = live.publish(FEBRUARY)["2011Q1"]
    live.publish(date(2011, 2, 28))
    published = query(live.home, "FROM published")
    live.home.reports.mkdir()
    live.command("retract", "--reason", "a wrong survey")
    assert "a wrong survey" in (live.home.reports / "latest.html").read_text(encoding="utf-8")
    assert query(live.home, "FROM published").equals(published)
    assert query(live.home, "SELECT as_of, reason FROM retractions").values.tolist() == [
        [pd.Timestamp("2011-02-28"), "a wrong survey"]
    ]
    live.publish(MARCH)
    briefing = Briefing(Study(live.home))
    assert (briefing.move.start, briefing.move.before) == (FEBRUARY, pytest.approx(first))
    assert any("a wrong survey" in caution.text for caution in briefing.cautions)
    assert "Reason" not in live.command("retract")
    assert "retracted: no reason given." in (live.home.reports / "latest.html").read_text(encoding="utf-8")


def test_levels_for_growth_stop_a_run_and_name_the_setting_that_mends_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "gdp_levels.csv", tmp_path)
    ended = nowcast("run", "--data", "gdp_levels.csv")
    assert ended.status == 1 and "looks like a level" in ended.err and "transform: pct" in ended.err
    assert "All of GDP is held" in ended.err and "the nowcast goes on" not in ended.err
    (tmp_path / "pct.yaml").write_text("series: {GDP: {transform: pct}}")
    assert nowcast("import", "gdp_levels.csv", "--config", "pct.yaml").status == 0
    assert nowcast("sql", "SELECT count(*) AS n FROM held").out == "n\n0\n"


def test_a_run_says_why_its_file_lacks_the_target(tmp_path):
    (tmp_path / "own.csv").write_text(
        "date,GDP,PROD\n2020-01,1,100\n2020-02,2,101\n2020-03,3,102\n2020-04,4,103\n"
    )
    ended = nowcast("run", "--data", tmp_path / "own.csv", "--home", tmp_path / "home")
    assert ended.status == 1 and "that are quarterly: GDP" in ended.err.splitlines()[-1]


def test_a_settings_file_changes_only_what_it_names_and_a_preset_starts_afresh(filed):
    own = remembered(filed.home) | {"series": {"PROD": {"ecos_item1": "B00", "release_days": 35}}}
    remember(filed.home, own)
    (filed.folder / "labels.yaml").write_text(yaml.safe_dump({"labels": {"output": "PROD"}}))
    filed.command("import", filed.folder / "panel.csv", "--config", filed.folder / "labels.yaml")
    assert remembered(filed.home) == own | {"labels": {"output": "PROD"}}
    afresh = with_study(own, "default", {"mean_quarters": 8})
    assert "models" not in afresh and afresh["series"] == {"PROD": {"ecos_item1": "B00"}}
