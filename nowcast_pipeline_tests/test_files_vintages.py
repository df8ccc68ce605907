"""Days of release, editions and deletions: what a file says was known on each day. All values are made up."""

import re

import pandas as pd
import pytest

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files import preview_file, read_file
from nowcast_pipeline_tests.test_files import CATALOGUE, write
from nowcast_pipeline_tests.test_files_formats import REVISED, lines
from nowcast_pipeline_tests.test_files_layouts import FILES, previewed, saved

BODY = "2019Q4,1.2,1.3,1.3\n2020Q1,,,-1.4\n"
DAYS = "2020-01-22,2020-03-03,2020-04-23\n"
NAMES = "2020m1,2020m3,2020m4\n"
SDMX = "STRUCTURE,STRUCTURE_ID,ACTION,REF_AREA,TIME_PERIOD,OBS_VALUE"


def known(log, day):
    rows = log[(log["valid_from"] <= day) & ~(log["valid_to"] < day)]
    return dict(zip(rows["date"].dt.to_period("Q").astype(str), rows["value"], strict=True))


def test_release_days_stand_above_the_vintages_of_a_series_a_sheet():
    reading = read_file(FILES / "vintage_days.xlsx", CATALOGUE, {"SPENDING": "CONSUMPTION_LEVEL"})
    first_days = reading.table.groupby(["series", "date"])["valid_from"].min().astype(str)
    for series in ("GDP", "CONSUMPTION_LEVEL"):
        assert first_days[series].tolist()[-3:] == ["2019-06-03", "2019-09-04", "2019-11-29"]
    assert known(reading.table.query("series == 'GDP'"), "2019-11-28")["2019Q2"] == 205.1


@pytest.mark.parametrize(
    "text",
    [
        f",{DAYS}time,{NAMES}{BODY}",
        f"GDP, volume\n,{DAYS}\ntime,{NAMES}{BODY}\nSource: made up\n",
        f"Exported,2024-06-05\nRelease date,{DAYS}date,{NAMES}{BODY}",
        f",{DAYS},{NAMES}2019Q1,,,\n2019Q2,,,\n{BODY}",
        f"date,{NAMES}release date,{DAYS}{BODY}",
        f"date,{NAMES},{DAYS}{BODY}",
        f"vintage,{NAMES}published,{DAYS}{BODY}",
        f"vintage,first,second,third\nreleased,{DAYS}{BODY}",
        f"release date,{DAYS}{BODY}",
        f",{DAYS}DATE,GDP20M1,GDP20M3,GDP20M4\n{BODY}",
        f",{DAYS}date,GDP,GDP,GDP\n{BODY}",
        f"Title,GDP,GDP,GDP\nRelease date,{DAYS}{BODY}",
        f"Stand,22.01.2020,03.03.2020,23.04.2020\nQuartal,Jan 2020,Mar 2020,Apr 2020\n{BODY}",
        f"공표일,{DAYS}시점,{NAMES}{BODY}",
        f"cut-off,2020-01-20,2020-03-01,2020-04-20\nrelease_date,{DAYS}date,{NAMES}{BODY}",
        "vintage,release_date,2019Q4,2020Q1\n2020m1,2020-01-22,1.2,\n2020m3,2020-03-03,1.3,\n2020m4,2020-04-23,1.3,-1.4\n",
        "date,vintage,release_date,GDP\n2019Q4,2020m1,2020-01-22,1.2\n2019Q4,2020m3,2020-03-03,1.3\n"
        "2020Q1,2020m4,2020-04-23,-1.4\n",
    ],
    ids=range(17),
)
def test_a_day_of_release_outranks_the_name_of_a_vintage(tmp_path, text):
    for path in saved(tmp_path, text):
        assert lines(path, {"value": "GDP"}) == REVISED


def test_a_vintage_without_a_day_is_known_by_its_name(tmp_path):
    path = write(tmp_path, f",2020-01-22,,2020-04-23\ndate,{NAMES}{BODY}")
    assert lines(path, {"value": "GDP"})[:2] == [
        "2019-10 1.2 2020-01-22 2020-03-30",
        "2019-10 1.3 2020-03-31",
    ]


def test_one_day_may_stand_over_several_series(tmp_path):
    text = ",2020-01-22,,2020-03-03,\n시점,GDP,GDP_LEVEL,GDP,GDP_LEVEL\n2019Q4,1.2,500,1.3,501\n"
    log = read_file(write(tmp_path, text), CATALOGUE).table
    assert known(log.query("series == 'GDP_LEVEL'"), "2020-03-02") == {"2019Q4": 500}
    assert known(log.query("series == 'GDP'"), "2020-03-03") == {"2019Q4": 1.3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f",2020-01-22,soon,2020-04-23\ndate,{NAMES}{BODY}", "line 1, column 3: 'soon' is not a date"),
        (f"time,{NAMES}43739,1.2,1.3,1.3\n", "'43739' is not a date"),
        (f",43852,43893,43944\ndate,{NAMES}{BODY}", "line 1, column 2: '43852' is not a date"),
        (f",02/01/2020,03/03/2020,04/05/2020\ndate,{NAMES}{BODY}", "could be day/month or month/day"),
        (f",{DAYS.replace('22', '20')}date,{DAYS}{BODY}", "may be known from 2020-01-20 or 2020-01-22"),
        ((FILES / "two_release_columns.csv").read_text(encoding="utf-8"), "the table has no periods"),
        ("date,GDP,ECO_RELEASE_DT\n2020-01-22,1.2,20200122\n2020-04-23,-1.4,20200423\n", "has no periods"),
        ("Release Date,Time,Actual\n2020-01-22,08:00,1.2\n2020-04-23,08:00,-1.4\n", "has no periods"),
        ("released,GDP,Termin\n2020-01-22,1.2,2020-01-17\n2020-04-23,-1.4,2020-04-20\n", "has no periods"),
        (
            f"{SDMX},VALID_FROM\nd,F,I,KR,2020-01,1,2020-02-03\nd,F,D,KR,,,2020-03-03\n",
            "must name its series",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_doubtful_days_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        preview_file(write(tmp_path, text))


@pytest.mark.parametrize("units", ["", ",,%,%\n"])
def test_a_column_of_periods_needs_no_heading_beside_release_dates(tmp_path, units):
    text = (FILES / "unnamed_period_column.csv").read_text(encoding="utf-8")
    path = write(tmp_path, text.replace("MEDIAN\n", f"MEDIAN\n{units}"))
    assert lines(path, {"ACTUAL_RELEASE": "PROD"}) == [
        *("2020-02 0.5 2020-03-17", "2020-03 -4 2020-04-15", "2020-04 -9 2020-05-15")
    ]


def editions():
    sdmx = pd.read_csv(FILES / "editions.csv")
    tidy = sdmx[["MEASURE", "EDITION", "TIME_PERIOD", "OBS_VALUE"]]
    tidy = tidy.set_axis(["series", "vintage", "date", "value"], axis=1)
    yield from (sdmx, sdmx.sample(frac=1, random_state=0), tidy, tidy.rename(columns={"vintage": "edition"}))
    yield sdmx[[*sdmx.columns.drop("EDITION"), "EDITION"]]
    named = tidy["vintage"].map({201903: "March 2019", 201906: "June 2019"})
    yield tidy.rename(columns={"vintage": "EDI"}).assign(Edition=named)
    yield tidy.pivot(index="date", columns="vintage", values="value").reset_index()
    yield tidy.pivot(index=["series", "vintage"], columns="date", values="value").reset_index()


@pytest.mark.parametrize("frame", list(editions()))
def test_an_edition_is_the_whole_series(tmp_path, frame):
    path = write(tmp_path, frame.to_csv(index=False))
    log = read_file(path, CATALOGUE, {"REVISIONS.XXA.Q.GDP": "GDP", "value": "GDP"}).table
    stated = pd.read_csv(FILES / "editions.csv")
    for edition, day in [(201903, "2019-06-29"), (201906, "2019-06-30")]:
        rows = stated[stated["EDITION"] == edition]
        assert known(log, day) == dict(
            zip(rows["TIME_PERIOD"].str.replace("-", ""), rows["OBS_VALUE"], strict=True)
        )


@pytest.mark.parametrize(
    ("heading", "window"), [("edition", 1), ("vintage", 1), ("vintage", 3), ("release_date", 5)]
)
def test_releases_of_the_latest_periods_withdraw_nothing(tmp_path, heading, window):
    quarters = pd.period_range("2015Q1", periods=16, freq="Q")
    rows = [
        f"GDP,{quarters[at]},{quarters[latest].asfreq('M') + 1},{at}"
        for latest in range(window - 1, 16)
        for at in range(latest - window + 1, latest + 1)
    ]
    log = read_file(write(tmp_path, "\n".join([f"series,date,{heading},value", *rows])), CATALOGUE).table
    assert known(log, "2020-01-01") == {str(quarter): at for at, quarter in enumerate(quarters)}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["D,KR,2020-02,"], {"2020-01": 1}),
        (["D: Delete,KR,2020-02,2"], {"2020-01": 1}),
        (["delete,KR,2020-03,3"], {"2020-01": 1, "2020-02": 2}),
        (["D,KR,2020-02,", "A,KR,2020-02,5"], {"2020-01": 1, "2020-02": 5}),
        (["D,KR,,", "R,KR,2020-03,3"], {"2020-03": 3}),
        (["D,,2020-02,"], {"2020-01": 1}),
        (["D,KR,2020-02,,-"], {"2020-01": 1, "2020-02": 2}),
    ],
)
def test_a_deletion_applies_to_the_rows_before_it(tmp_path, rows, expected):
    rows = ["I,KR,2020-01,1", "I,US,2020-01,9", "I,KR,2020-02,2", *rows]
    for path in saved(tmp_path, "\n".join([f"{SDMX},OBS_STATUS", *(f"dataflow,F,{row}" for row in rows)])):
        assert previewed(path) == {"F.KR": expected, "F.US": {"2020-01": 9}}


@pytest.mark.parametrize(
    "text",
    [
        "series,date,value,action\nA1,2020-01,1,Replace\nA1,2020-02,2,Delete\n",
        "date,ACTION,A1\n2020-01,I,1\n2020-02,D,2\n",
        "ACTION,REF_AREA,2020-01\nI,A1,1\nD,B1,2\n",
    ],
)
def test_deletions_in_other_layouts(tmp_path, text):
    assert previewed(write(tmp_path, text)) == {"A1": {"2020-01": 1}}


@pytest.mark.parametrize("day", ["2020-04-02,", ",2020-04-02"])
def test_a_dated_deletion_withdraws_a_value_from_that_day(tmp_path, day):
    rows = ["R,KR,2020-01,1,2020-02-03,", "R,KR,2020-02,0,2020-03-03,", f"D,KR,2020-02,,{day}"]
    path = write(tmp_path, "\n".join([f"{SDMX},VALID_FROM,VALID_TO", *(f"dataflow,F,{row}" for row in rows)]))
    assert lines(path, {"F.KR": "CPI"}) == ["2020-01 1 2020-02-03", "2020-02 0 2020-03-03 2020-04-01"]
