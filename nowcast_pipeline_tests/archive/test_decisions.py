"""Rule 3, wrong clocks and full disks, and what the desk is told."""

import errno
from datetime import date, timedelta

import pandas as pd
import pytest

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.pipeline import arrivals
from nowcast_pipeline.pipeline.backfill import fill_hybrid
from nowcast_pipeline.pipeline.findings import data_findings, findings
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.scoring import actuals
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.pipeline.track_record import read_track_record
from nowcast_pipeline.reporting.html.report import write_report
from nowcast_pipeline.reporting.terminal.ending import headline
from nowcast_pipeline_tests.arrivals import FEBRUARY, MARCH, known_on, scaled, values
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.desk_studies import Page
from nowcast_pipeline_tests.small_study import small_panel, small_study

JANUARY = ("PROD", pd.Timestamp("2011-01"))
MAY = date(2011, 5, 5)


def test_an_acceptance_is_of_one_value_and_lets_no_other_in(live):
    live.refresh(MARCH)
    live.command("enter", "PROD", "2011-01", "754", status=1)
    live.command("enter", "PROD", "2011-01", "60", "--yes")
    assert "PROD: 1 changed, 1 held" in live.command("set-aside", "3")
    assert live.known().to_dict() == values(known_on(MARCH))
    assert query(live.home, "FROM held")["value"].tolist() == [754]
    live.command("set-aside", "3", "--undo")
    assert live.known()[JANUARY] == 60


def test_what_is_held_as_a_whole_is_accepted_as_a_whole_and_says_first_what_goes(filed):
    filed.refresh(FEBRUARY)
    old = scaled(known_on(FEBRUARY), "PROD", 1.1, "2000").query("series == 'PROD'")[:100]
    filed.command("import", filed.write(old))
    for periods in (["2005-03"], []):
        assert "drops the other 32 values of PROD (2008-05 to 2010-12)" in filed.command(
            "accept", "PROD", *periods, status=1
        )
        assert filed.known().to_dict() == values(known_on(FEBRUARY))
    assert "100 values of PROD (2000-01 to 2008-04) are held as a whole" in filed.command(
        "accept", "PROD", "2005-03", "--yes"
    )
    assert filed.known()[["PROD"]].to_dict() == pytest.approx(values(old))


def test_a_period_from_long_before_the_series_needs_confirming(live):
    live.refresh(FEBRUARY)
    assert "Is the year right?" in live.command("enter", "PROD", "1919-09", "60", status=1)
    assert live.known().to_dict() == values(known_on(FEBRUARY))


def test_a_download_with_the_clock_a_year_fast_is_named_and_undone(live):
    live.publish(FEBRUARY)
    live.refresh(MARCH + timedelta(365), known_on(MARCH))
    with pytest.raises(InputError, match=r"Batch 2 is dated 2012-03-07.*nowcast set-aside 2"):
        live.publish(MAY)
    assert any(said.startswith("Wrong clock: Batch 2") for said in live.said)
    live.command("set-aside", "2")
    live.publish(MAY)
    assert live.known().to_dict() == values(known_on(MAY))
    assert query(live.home, "FROM observations")["known_from"].max() == pd.Timestamp(MAY)


def test_what_a_later_download_repeated_stays_when_the_wrong_day_is_set_aside(live):
    live.refresh(FEBRUARY)
    live.refresh(MARCH + timedelta(365), known_on(MARCH))
    live.refresh(MARCH)
    assert "nowcast set-aside 2" in live.command("enter", "PROD", "2011-01", "75", status=1)
    live.command("set-aside", "2")
    assert Study(live.home).grid.data_date == MARCH and live.known().to_dict() == values(known_on(MARCH))


def test_a_download_that_repeated_one_speaks_for_itself_once_that_is_set_aside(live):
    live.refresh(FEBRUARY)
    live.refresh(date(2011, 2, 1), known_on(MARCH))
    live.refresh(MARCH)
    live.command("set-aside", "2")
    assert live.known().to_dict() == values(known_on(MARCH))


def test_a_retraction_on_a_full_disk_does_not_report_failure(live, monkeypatch):
    def full(home):
        raise OSError(errno.ENOSPC, "No space left on device")

    live.publish(FEBRUARY)
    monkeypatch.setattr("nowcast_pipeline.store.views.update_database", full)
    assert "is retracted" in live.command("retract")


def test_a_corrected_value_says_what_becomes_of_the_next_change(live):
    live.refresh(MARCH)
    following = live.known()[JANUARY]
    assert f"2011-01 stays at {following}, now {following / 75 - 1:+.1%} on it" in live.command(
        "enter", "PROD", "2010-12", "75"
    )


def test_a_publication_dated_ahead_is_named_and_undone(live):
    live.publish(FEBRUARY)
    live.publish(date(2011, 4, 1), known_on(FEBRUARY))
    write_report(Study(live.home))
    with pytest.raises(InputError, match=r"publication is dated 2011-04-01.*nowcast retract"):
        live.publish(MARCH)
    live.command("retract")
    assert query(live.home, "FROM observations")["known_from"].max() == pd.Timestamp(MARCH)
    live.publish(MARCH)
    assert write_report(Study(live.home)).read_bytes() == (live.home.reports / "latest.html").read_bytes()


@pytest.mark.parametrize(
    ("failing", "status"),
    [("nowcast_pipeline.archive.folder.pq.write_table", 1), (f"{arrivals.__name__}.write_parquet", 0)],
)
def test_on_a_full_disk_the_exit_status_says_whether_a_value_was_stored(live, monkeypatch, failing, status):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    live.refresh(MARCH, known_on(FEBRUARY))
    with monkeypatch.context() as patch:
        patch.setattr(failing, full)
        assert "No space left" in live.command("enter", "PROD", "2011-01", "75.5", status=status)
    assert ("75.5" in live.command("sql", "FROM observations WHERE source = 'typed'")) == (status == 0)


@pytest.mark.parametrize("has_published", [True, False])
def test_the_targets_held_figure_is_in_the_headline_with_the_effect_that_accept_has(filed, has_published):
    (filed.publish if has_published else filed.refresh)(FEBRUARY)
    panel = known_on(MAY)
    filed.write(
        panel.assign(
            value=panel["value"].mask((panel["series"] == "GDP") & (panel["date"] == "2011-01"), -20)
        ),
        "panel.csv",
    )
    fill_hybrid(study := filed.refresh(MAY), study.span)
    before = outlook(study, MAY)
    assert "A figure of -20 for 2011Q1 has arrived and is held" in headline(study, before)
    assert "Figure held" in Page(write_report(study)).text.split("68% band")[0]
    [finding] = [found for found in findings(study, before) if found.check == "held"]
    filed.command("accept", "GDP")
    after = outlook(study := Study(filed.home), MAY)
    assert finding.effect[1:] == pytest.approx(
        (before.hybrid_by_period["2011Q2"], after.hybrid_by_period["2011Q2"])
    )
    assert "held" not in headline(study, after)


def test_after_an_outage_the_release_day_is_the_calendars_and_an_old_period_is_no_first_release(live):
    live.refresh(FEBRUARY, known_on(FEBRUARY).query("series != 'GDP' or date >= '2001'"))
    study = live.refresh(date(2011, 5, 25))
    fill_hybrid(study, study.span)
    assert actuals(study).dropna()["target"].tolist() == ["2011Q1"]
    final = read_track_record(study).final().loc["2011Q1"]
    assert (final["release_date"], final["as_of"]) == (pd.Timestamp("2011-04-26"), pd.Timestamp("2011-04-20"))


def test_on_release_morning_growth_rates_do_for_levels(tmp_path, monkeypatch):
    monkeypatch.setattr("nowcast_pipeline.config.settings.Settings.today", lambda _: date(2011, 6, 5))
    names = ["GDP", "GDP_LEVEL", "CONSUMPTION_LEVEL", "GOVCONS_LEVEL", "PROD", "CPI"]
    panel = small_panel(date(2011, 6, 5), names)
    panel = panel[panel["series"].isin(["PROD", "CPI"]) | (panel["date"] < "2011")]
    home = small_study(tmp_path, panel, end=None).home
    for arguments in (["GDP", "2011Q1", "0.6"], ["CONSUMPTION_LEVEL", "2011Q1", "-0.1%"]):
        assert (ended := nowcast("enter", *arguments, "--home", home.path)).status == 0, ended.err
    *_, before, typed = Study(home).history.series["CONSUMPTION_LEVEL"].current["value"]
    assert typed == pytest.approx(0.999 * before, rel=1e-9)
    assert [found.series for found in data_findings(Study(home)) if found.kind == "late"] == ["GOVCONS_LEVEL"]
    for arguments, words in (
        (["CPI", "2011-05", "+4.1%"], "ambiguous"),
        (["GOVCONS_LEVEL", "2011Q2", "+1%"], "enter that period first"),
    ):
        ended = nowcast("enter", *arguments, "--home", home.path)
        assert ended.status == 1 and words in ended.err


def test_a_reverted_edit_stands_when_the_versions_before_it_are_set_aside(filed):
    panel = known_on(FEBRUARY)
    for version in (panel, scaled(panel, "PROD", 1.002, "2010-11"), panel):
        filed.write(version, "panel.csv")
        filed.refresh(FEBRUARY)
    filed.command("set-aside", "1-2", "--series", "PROD")
    assert filed.known().to_dict() == values(panel)
