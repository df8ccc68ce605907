"""Rules 1 and 2: the order of files does not matter, and nothing changes a true vintage."""

from datetime import date
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.arrivals import Bare, evening, known_on, scaled, values
from nowcast_pipeline_tests.command_line import nowcast
from nowcast_pipeline_tests.shared_data import shared

CASES = Path(__file__).parents[1] / "cases"
TODAY = date(2012, 6, 30)
DAYS = [date(2010, 11, 5), date(2010, 12, 5), date(2011, 1, 5), date(2011, 2, 5)]
SERIES = "series in ('PROD', 'CPI')"
VINTAGES = {
    day: scaled(known_on(day), "PROD", 1 + n / 1000, "2010-06").query(SERIES) for n, day in enumerate(DAYS)
}
NEWEST = scaled(known_on(TODAY), "PROD", 1.01, "2000").query(SERIES)


def log(name="log.csv", days=DAYS, series=("PROD", "CPI")):
    table = pd.concat(VINTAGES[day].assign(valid_from=pd.Timestamp(day)) for day in days)
    return Reading("file", name, table[table["series"].isin(series)])


def snapshot(history, day):
    rows = history.observations[history.observations["known_from"] <= pd.Timestamp(day)]
    return values(rows.drop_duplicates(["series", "date"], keep="last").dropna())


def imported(folder, case, *files):
    ended = nowcast("import", *files, "--config", CASES / case / "settings.yaml", "--home", folder)
    assert ended.status == 0, ended.err
    return Study(Home(folder)).history


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("together", [False, True])
def test_a_crisis_in_revision_logs_has_its_own_days_in_any_order(tmp_path, reverse, together):
    logs = sorted((CASES / "crisis_in_log").glob("[A-Z]*.csv"), reverse=reverse)
    for files in [logs] if together else [[path] for path in logs]:
        history = imported(tmp_path, "crisis_in_log", *files)
    first = history.observations.drop_duplicates(["series", "date"]).set_index(["series", "date"])
    assert first.loc[("GDP", "2020-04-01"), ["value", "known_from"]].tolist() == [
        119.49,
        pd.Timestamp("2020-07-30"),
    ]
    assert first.loc[("OUTPUT", "2020-04-01"), "known_from"] == pd.Timestamp("2020-06-06")
    assert history.held.empty


def test_a_small_revision_of_many_years_is_no_change_of_base(tmp_path):
    history = imported(tmp_path, "old_step", CASES / "old_step" / "vintages.csv")
    book = pd.read_csv(CASES / "old_step" / "vintages.csv", parse_dates=["date"], index_col="date")
    for column, vintage in book.items():
        assert snapshot(history, column[-8:]) == {
            ("INCOME", day): value for day, value in vintage.dropna().items()
        }
    assert history.held.empty and history.rebasings == ()


def test_files_that_come_together_give_one_history_in_any_order(tmp_path):
    patch = scaled(NEWEST, "CPI", 1.001, "2011-09").query("series == 'CPI' and date == '2011-09-01'")
    files = [
        log("odd.csv", DAYS[::2]),
        log("even.csv", DAYS[1::2]),
        Reading("file", "all.csv", NEWEST),
        Reading("file", "patch.csv", patch),
    ]
    histories = []
    for number, order in enumerate(permutations(files)):
        (home := Bare(tmp_path / str(number))).add(list(order), evening(TODAY))
        histories.append(home.history)
    for history in histories:
        pd.testing.assert_frame_equal(history.observations, histories[0].observations)
    assert all(snapshot(histories[0], day) == values(vintage) for day, vintage in VINTAGES.items())
    assert snapshot(histories[0], TODAY) == values(NEWEST) | values(patch)


def test_two_files_that_differ_on_the_same_periods_are_refused(tmp_path):
    files = [
        Reading("file", "b.csv", NEWEST),
        Reading("file", "a.csv", scaled(NEWEST, "CPI", 1.001, "2012-03")),
    ]
    with pytest.raises(InputError, match=r"a\.csv and b\.csv differ in CPI for 2012-03"):
        Bare(tmp_path).add(files, evening(TODAY))
    assert Bare(tmp_path).history.batches == []


@pytest.mark.parametrize("source", ["ecos", "file"])
@pytest.mark.parametrize("log_first", [True, False])
def test_todays_data_leave_a_logs_vintages_alone_and_say_where_they_stand_in(tmp_path, source, log_first):
    home, readings = Bare(tmp_path), [log(), Reading(source, "today", NEWEST)]
    for reading in readings if log_first else readings[::-1]:
        home.add(reading, evening(TODAY))
    assert all(snapshot(home.history, day) == values(vintage) for day, vintage in VINTAGES.items())
    # The backtest has the years between, on one base, and does not call them real-time.
    between = date(2011, 10, 31)
    assert snapshot(home.history, between) == values(NEWEST.merge(known_on(between)[["series", "date"]]))
    assert snapshot(home.history, TODAY) == values(NEWEST)
    basis = home.study().provenance.basis
    assert [basis(day) for day in (date(2010, 10, 31), DAYS[1], DAYS[3], between, TODAY)] == [
        *("pseudo-real-time", "real-time", "real-time", "pseudo-real-time", "real-time")
    ]


def test_a_later_file_revises_a_log_from_its_arrival_and_a_longer_log_adds_its_vintages(tmp_path):
    home = Bare(tmp_path)
    home.add(log(days=DAYS[:2]), evening(TODAY))
    home.add(log(), evening(TODAY))
    corrected = scaled(VINTAGES[DAYS[-1]], "PROD", 1.003, "2005-01", "2005-01")
    home.add(Reading("file", "fix.csv", corrected), evening(TODAY))
    assert not home.add(Reading("file", "fix.csv", corrected), evening(TODAY))
    assert all(snapshot(home.history, day) == values(vintage) for day, vintage in VINTAGES.items())
    assert snapshot(home.history, date(2012, 6, 29)) == values(VINTAGES[DAYS[-1]])
    assert snapshot(home.history, TODAY) == values(corrected)


def test_an_old_log_changes_nothing_in_a_home_that_has_published_unless_it_is_to_replace(live):
    live.publish(day := date(2011, 3, 8))
    before, path = (
        Study(live.home).history.observations,
        live.write(log().table.rename(columns={"valid_from": "release_date"})),
    )
    assert "--replace" in live.command("import", path)
    pd.testing.assert_frame_equal(Study(live.home).history.observations, before)
    live.command("import", path, "--replace")
    found = snapshot(Study(live.home).history, day)
    assert {key: found[key] for key in found if key[0] in ("PROD", "CPI")} == values(VINTAGES[DAYS[-1]])


def test_a_held_log_is_accepted_with_all_its_vintages(filed):
    table = log(series=["PROD"]).table
    table["value"] *= np.where(table["date"].dt.month == 1, 0.8, 1)
    filed.command("import", filed.write(table.rename(columns={"valid_from": "release_date"})))
    assert set(Study(filed.home).history.held["kind"]) == {"unadjusted"}
    filed.command("accept", "PROD")
    history = Study(filed.home).history
    assert all(snapshot(history, day) == values(rows) for day, rows in table.groupby("valid_from"))


@pytest.mark.parametrize("source", ["ecos", "file"])
@pytest.mark.parametrize(
    "change",
    [
        lambda values: values.sample(frac=1, random_state=0).to_numpy(),
        lambda values: values.pct_change().fillna(0),
    ],
)
def test_a_log_of_something_else_is_held_and_takes_nothing_away(tmp_path, source, change):
    (home := Bare(tmp_path)).add(Reading(source, "today", NEWEST), evening(TODAY))
    before, table = home.history.observations, log(days=DAYS[-1:], series=["PROD"]).table
    home.add(Reading("file", "log.csv", table.assign(value=change(table["value"]))), evening(TODAY))
    pd.testing.assert_frame_equal(home.history.observations, before)
    assert len(home.history.held) == len(table)


def test_a_log_on_a_new_base_says_which_periods_go(filed):
    filed.refresh(date(2011, 2, 15))
    table = scaled(VINTAGES[DAYS[-1]], "PROD", 1.2, "2000").query("series == 'PROD' and date >= '2005'")
    said = filed.command("import", filed.write(table.assign(release_date=DAYS[-1])))
    assert "no longer in the history: 60 of PROD (2000-01 to 2004-12). `nowcast set-aside 2`" in said


def test_releases_of_the_latest_periods_withdraw_nothing(filed):
    filed.refresh(date(2011, 2, 15))
    days, filed.day = [date(2011, month, 8) for month in range(3, 9)], date(2011, 8, 15)
    releases = [known_on(day).query("series == 'PROD'")[-13:].assign(release_date=day) for day in days]
    filed.command("import", filed.write(pd.concat(releases)))
    assert filed.known()[["PROD"]].to_dict() == values(known_on(days[-1]).query("series == 'PROD'"))


def test_a_longer_log_undoes_no_correction_of_what_it_only_repeats(tmp_path):
    (home := Bare(tmp_path)).add(log(days=DAYS[:2]), evening(DAYS[1]))
    typed = VINTAGES[DAYS[1]].query("series == 'PROD' and date == '2005-01-01'")
    home.add(
        Reading("typed", "typed", typed := typed.assign(value=typed["value"] + 0.1)),
        evening(date(2010, 12, 9)),
    )
    longer = log(days=DAYS[:3]).table.drop_duplicates(["series", "date", "value"])
    home.add(Reading("file", "log.csv", longer), evening(DAYS[2]))
    assert snapshot(home.history, DAYS[2]) == values(VINTAGES[DAYS[2]]) | values(typed)


def test_a_log_changes_no_cut_off_since_downloads_began(tmp_path):
    (home := Bare(tmp_path)).add(Reading("ecos", "ECOS", VINTAGES[DAYS[0]]), evening(DAYS[0]))
    home.add(log(days=DAYS[1:2]), evening(day := date(2010, 12, 15)))
    assert snapshot(home.history, date(2010, 12, 14)) == values(VINTAGES[DAYS[0]])
    assert snapshot(home.history, day) == values(VINTAGES[DAYS[1]])


@pytest.mark.parametrize("years", [(2019, 2020, 2021), (2021, 2020, 2019)])
def test_koreas_log_in_yearly_parts_gives_its_vintages(tmp_path, years):
    table = pd.read_csv(
        shared("data/korea/vintages/revisions.csv"), parse_dates=["date", "valid_from", "valid_to"]
    )
    table, home = (
        table[table["series"].isin(["GDP", "PRODMAN", "PRODMIN", "INTENSITY", "CPI"])],
        Bare(tmp_path),
    )
    for year in years:
        home.add(
            Reading("file", f"{year}.csv", table[table["valid_from"].dt.year == year]),
            evening(date(2022, 1, 1)),
        )
    for day in pd.to_datetime(["2020-06-30", "2020-12-31", "2021-03-15", "2022-01-01"]):
        assert snapshot(home.history, day) == values(
            table[(table["valid_from"] <= day) & ~(table["valid_to"] < day)]
        ), day


def test_a_vintage_dated_before_its_period_stays_held_and_a_skipped_one_is_named(filed):
    table = (
        log(series=["PROD"])
        .table.drop_duplicates(["date", "value"])
        .rename(columns={"valid_from": "release_date"})
    )
    table.loc[
        (table["date"] == "2010-11") & (table["release_date"] == pd.Timestamp(DAYS[2])), "release_date"
    ] = pd.Timestamp("2010-11-06")
    table.loc[(table["date"] == "2010-08") & (table["release_date"] == pd.Timestamp(DAYS[1])), "value"] *= (
        1000
    )
    said = filed.command("import", filed.write(table))
    assert "2 value(s) of PROD from the vintage of 2010-11-06 on were held" in said
    assert ("PROD", pd.Timestamp("2010-11")) not in snapshot(Study(filed.home).history, date(2010, 12, 31))


def test_a_part_of_a_log_has_its_own_days_after_a_part_that_ended_every_value(tmp_path):
    home, ends = Bare(tmp_path), [pd.Timestamp(DAYS[1]) - pd.Timedelta(days=1), pd.NaT]
    for day, end in zip(DAYS, ends, strict=False):
        home.add(Reading("file", f"{day}.csv", log(days=[day]).table.assign(valid_to=end)), evening(TODAY))
    assert snapshot(home.history, date(2010, 12, 4)) == values(VINTAGES[DAYS[0]])
    assert snapshot(home.history, DAYS[1]) == values(VINTAGES[DAYS[1]])


def test_a_withdrawal_counts_while_a_revision_of_another_period_is_held(tmp_path):
    table = log(days=DAYS[:1], series=["PROD"]).table
    newest = table["date"].max()
    table["valid_to"] = pd.Series(pd.Timestamp(DAYS[2]), table.index).where(table["date"] == newest)
    zero = table[table["date"] == "2009-05"].assign(value=0.0, valid_from=pd.Timestamp(DAYS[1]))
    (home := Bare(tmp_path)).add(Reading("file", "log.csv", pd.concat([table, zero])), evening(TODAY))
    assert home.history.held["kind"].tolist() == ["zero"]
    assert snapshot(home.history, TODAY) == values(table[table["date"] < newest])
