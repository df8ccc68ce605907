"""The formats that agencies publish, revision logs, DataFrames and outturns. All values are made up."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files import preview_file, read_file, read_frame, read_outturns
from nowcast_pipeline_tests.shared_data import shared, shared_table
from nowcast_pipeline_tests.test_files import CATALOGUE, EXPECTED, read, rows_of, write, write_workbook

CASES = Path(__file__).with_name("cases")
US = load_catalogue(Path(__file__).parents[1] / "examples" / "us" / "catalogue.csv")
RELEASES = [
    "2019-07 0.4 2019-10-24",
    "2019-10 1.2 2020-01-22",
    "2020-01 -1.4 2020-04-23",
    "2020-04 -3.3 2020-07-23",
]
REVISED = ["2019-10 1.2 2020-01-22 2020-03-02", "2019-10 1.3 2020-03-03", "2020-01 -1.4 2020-04-23"]


def lines(path, labels=None):
    """A series' rows as `month value valid_from valid_to`, without the days that it lacks."""
    table = read_file(path, CATALOGUE, labels or {}).table
    assert table["series"].nunique() == 1
    return [
        " ".join([f"{date:%Y-%m}", f"{value:g}", *(f"{day:%Y-%m-%d}" for day in days if pd.notna(day))])
        for _, date, value, *days in table.itertuples(index=False)
    ]


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("release_date_first", {}, RELEASES),
        ("release_date_second", {}, RELEASES),
        ("sdmx_status", {"FLOW.KOR.M.LI": "LEADINDEX"}, [f"2020-0{n} 100.{n}" for n in range(1, 7)]),
        ("transform_row", {"INDPRO": "PROD"}, ["2020-01 101", "2020-02 101.5", "2020-03 97"]),
        ("months_with_wol", {}, ["2020-01 95.1", "2020-02 94.2", "2020-03 80.3"]),
        ("colon_quarters", {}, ["2019-07 0.4", "2019-10 1.2", "2020-01 -1.4"]),
        ("vintages_long", {}, [RELEASES[0], *REVISED]),
        (
            "vintage_date_first",
            {},
            ["2020-01 101 2020-02-28", "2020-02 102 2020-03-31", "2020-03 103 2020-04-29"],
        ),
        (
            "alfred_rows",
            {"alfred_rows / value": "GDP"},
            [*REVISED[:2], f"{REVISED[2]} 2020-06-01", "2020-01 -1.3 2020-06-02", RELEASES[3]],
        ),
        (
            "vintages_wide",
            {},
            [
                *("2019-07 100 2020-02-15 2020-05-14", "2019-07 100.1 2020-05-15"),
                *("2019-10 101.2 2020-02-15 2020-05-14", "2019-10 101.4 2020-05-15"),
                *("2020-01 100 2020-05-15 2020-08-14", "2020-01 100.1 2020-08-15", "2020-04 96.8 2020-08-15"),
            ],
        ),
    ],
)
def test_cases(name, labels, expected):
    path = CASES / f"{name}.csv"
    assert lines(path, labels) == expected
    assert preview_file(path).groupby("label").size().tolist() == [len(expected)]


@pytest.mark.parametrize("heading", ["sasdate", "date"])
def test_first_of_month_dates_show_their_order(tmp_path, heading):
    text = (CASES / "month_first_dates.csv").read_text(encoding="utf-8").replace("sasdate", heading)
    values = pd.read_csv(CASES / "month_first_dates.csv")["INDPRO"]
    expected = [f"{2018 + n // 12}-{n % 12 + 1:02d} {value:g}" for n, value in enumerate(values)]
    assert lines(write(tmp_path, text), {"INDPRO": "PROD"}) == expected
    assert lines(write(tmp_path, re.sub(r"(\d+)/1/", r"01/\1/", text)), {"INDPRO": "PROD"}) == expected


def test_levels_are_read_as_they_stand():
    assert read(CASES / "gdp_levels.csv")[:2] == [
        ("GDP", "2010-01-01", 402512.2),
        ("GDP", "2010-04-01", 406050.8),
    ]


def test_a_quarterly_value_may_be_repeated_in_its_months(tmp_path):
    text = (CASES / "gdp_repeated_monthly.csv").read_text(encoding="utf-8")
    quarters = [("GDP", "2019-10-01", 1.2), ("GDP", "2020-01-01", -1.4)]
    for last, more in (
        ("", []),
        ("2020-04-01,-1.4,95\n", []),
        ("2020-04-01,-3.3,95\n", [("GDP", "2020-04-01", -3.3)]),
    ):
        assert [row for row in read(write(tmp_path, text + last)) if row[0] == "GDP"] == quarters + more
    reading = read_file(write(tmp_path, text.replace("1.2,102", "1.3,102")), CATALOGUE)
    assert reading.notes == ("data.csv: left out the monthly values of series that are quarterly: GDP",)


def test_rows_that_name_no_series_ask_for_one_in_each_file(tmp_path):
    with pytest.raises(InputError, match=r"--map .alfred_rows / value=SERIES"):
        read(CASES / "alfred_rows.csv")
    other = write(tmp_path, (CASES / "alfred_rows.csv").read_text(encoding="utf-8"))
    with pytest.raises(InputError, match="data / value=SERIES"):
        read(other, {"alfred_rows / value": "GDP"})
    assert len(read(other, {"value": "GDP"})) == 5


# A heading, a row to fill with a country, period, value and status, and the label of Korea's series.
SDMX = [
    (
        "STRUCTURE,STRUCTURE_ID,STRUCTURE_NAME,ACTION,REF_AREA,Reference area,FREQ,Frequency,"
        "TIME_PERIOD,Time period,OBS_VALUE,Observation value,OBS_STATUS,Observation status,BASE_PER",
        'DATAFLOW,OECD.SDD.STES:DSD_STES@DF_CLI(4.1),"Leading, all",I,{0},Land,M,Monthly,2020-{1},,{2},,{3},{3},2015',
        "DF_CLI.KR.M",
    ),
    (
        "DATAFLOW,REF_AREA: Reference area,FREQ: Frequency,TIME_PERIOD: Time period,OBS_VALUE,OBS_STATUS: Status",
        "OECD.SDD.STES:DSD_STES@DF_CLI(4.0),{0}: Land,M: Monthly,2020-{1}: 2020-{1},{2},{3}: Flag",
        "DF_CLI.KR.M",
    ),
    (
        "DATAFLOW,LAST UPDATE,freq,unit,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG,CONF_STATUS",
        "ESTAT:STS_INPR_M(1.0),14/05/24 11:00:00,M,I21,{0},2020-{1},{2},{3},",
        "STS_INPR_M.M.I21.KR",
    ),
    (
        "KEY,FREQ,REF_AREA,TIME_PERIOD,OBS_VALUE,OBS_STATUS,OBS_PRE_BREAK,TITLE,UNIT",
        'ICP.M.{0},M,{0},2020-{1},{2},{3},7,"HICP, all",PURE_NUMB',
        "ICP.M.KR",
    ),
    (
        "STRUCTURE[;],STRUCTURE_ID,ACTION,COUNTRY,FREQUENCY,TIME_PERIOD,OBS_VALUE,STATUS,SERIES_NAME,"
        "PUBLICATION_DATE,REFERENCE_PERIOD\ndataflow,IMF.STA:CPI(5.0.0),R,,,,,,,,",
        "dataflow,IMF.STA:CPI(5.0.0),R,{0},M,2020-M{1},{2},{3},,2024-01-05T18:00:00Z,2010-M01",
        "CPI.KR.M",
    ),
    (
        "FREQ,REF_AREA,VALUE,UNIT_MULT,DECIMALS,TITLE_TS,TIME_PERIOD,OBS_VALUE,OBS_STATUS",
        "M,{0},N,0,2,Prices,2020-{1},{2},{3}",
        "M.KR.N",
    ),
    (
        "Time Series Search Export,Last update,Downloaded at\n,2026-02-19,2026-02-21\n\nDATAFLOW_ID:Dataflow ID,"
        "KEY:Timeseries Key,FREQ:Frequency,Unit,TIME_PERIOD:Period,OBS_STATUS:Status,OBS_VALUE:Value",
        '"BIS,WS_SPP,1.0",M.{0}.N,M:Monthly,Index,2020-{1}-28,{3}:Flag,{2}',
        "M.KR.N",
    ),
    (
        "STRUCTURE,STRUCTURE_ID,ACTION,FREQ:Frequency,REF_AREA:Reference area,TIME_PERIOD:Time period or range,"
        "OBS_VALUE:Observation Value,OBS_STATUS:Observation Status",
        "dataflow,BIS:WS_CBPOL(1.0): Policy rates,I,M: Monthly,{0}: Land,2020-{1},{2},{3}: Flag",
        "WS_CBPOL.M.KR",
    ),
    ("OBS_STATUS,OBS_VALUE,TIME_PERIOD,REF_AREA,FREQ", "{3},{2},2020-{1},{0},M", "KR.M"),
    ("LOCATION,SUBJECT,TIME,Time,Value,Flag Codes", "{0},LI,2020-{1},2020/{1},{2},{3}", "KR / LI"),
]


@pytest.mark.parametrize(("heading", "row", "label"), SDMX, ids=range(len(SDMX)))
def test_sdmx_series_are_told_apart_by_their_dimensions_alone(tmp_path, heading, row, label):
    cells = [("KR", "03", 99.125, "P"), ("US", "01", 7, "A"), ("KR", "01", 2020.1, "A"), ("KR", "02", 98, "")]
    path = write(
        tmp_path, "\n".join([heading, *(row.format(*one) for one in [*cells, ("KR", "04", "NaN", "M")])])
    )
    assert set(preview_file(path)["label"]) == {label, label.replace("KR", "US")}
    assert lines(path, {label: "CPI"}) == ["2020-01 2020.1", "2020-02 98", "2020-03 99.125"]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (
            "freq,unit,geo\\TIME_PERIOD\t2020-01 \t2020-02 \t2020-03 \nM,I21,KR\t99.5 \t98 ep\t: c\n",
            "M,I21,KR",
        ),
        (
            '"DATE","TIME PERIOD","HICP (ICP.M.KR)"\n2020-01-31,2020Jan,99.5\n2020-02-29,2020Feb,98\n',
            "HICP (ICP.M.KR)",
        ),
        (
            "DATASET,SERIES_CODE,OBS_MEASURE,COUNTRY,PUBLICATION_DATE,2020-M01,2020-M02\n"
            "IMF.STA:CPI(5.0.0),KOR.CPI.M,OBS_VALUE,Korea,2024-01-05T18:00:00Z,99.5,98\n"
            "IMF.STA:CPI(5.0.0),USA.CPI.M,OBS_VALUE,US,2024-01-05T18:00:00Z,,1\n",
            "KOR.CPI.M",
        ),
        ("observation_date,KORCPI\n2020-01-01,99.5\n2020-02-01,98\n2020-03-01,.\n", "KORCPI"),
        ("DATE,KORCPI\n2020:01,99.5\n2020:02,98\n", "KORCPI"),
        (
            "year,month,date,CPI,updated\n2020,1,2020-01-31,99.5,2021-01-01\n2020,2,2020-02-29,98,2021-01-02\n",
            "CPI",
        ),
        ("quarter,month,CPI\n2020Q1,2020-01,99.5\n2020Q1,2020-02,98\n", "CPI"),
        (
            "series,date,value,checked,vintage\nCPI,2020-01,99.5,2021-01-01,new\nCPI,2020-02,98,2021-01-02,new\n",
            "CPI",
        ),
        (",sasdate,CPI\n0,Transform:,5\n1,1/1/2020,99.5\n2,2/1/2020,98\n", "CPI"),
        (",CPI\nfactors,1\ntransform,5\n2020-01,99.5\n2020-02,98\n", "CPI"),
        ("series,unit,time_period,obs_value\nCPI,index,202001.0,99.5\nCPI,index,202002.0,98\n", "CPI"),
        ("as_of,CPI\n2020-01-31,99.5\n2020-02-29,98\n", "CPI"),
    ],
    ids=lambda text: text[:20],
)
def test_other_downloads(tmp_path, text, label):
    assert lines(write(tmp_path, text), {label: "CPI"}) == ["2020-01 99.5", "2020-02 98"]


@pytest.mark.parametrize(
    "text",
    [
        "period_start_date,GDP,realtime_start_date,realtime_end_date\n"
        "2019-10-01,1.2,2020-01-22,2020-03-02\n2019-10-01,1.3,2020-03-03,.\n2020-01-01,-1.4,2020-04-23,\n",
        "realtime_start,realtime_end,date,GDP\n2020-01-22,2020-03-02,2019-10-01,1.2\n"
        "2020-03-03,2020-05-01,2019-10-01,1.3\n2020-04-23,2020-05-01,2020-01-01,-1.4\n",
        ",realtime_start,date,GDP\n0,2020-03-03,2019-10-01,1.3\n1,2020-01-22,2019-10-01,1.2\n"
        "2,2020-04-23,2020-01-01,-1.4\n",
        "Release Date,GDP,for\n1/22/2020,1.2,Q4 2019\n3/3/2020,1.3,Q4 2019\n4/23/2020,-1.4,Q1 2020\n",
        "발표일,시점,GDP\n20200122,2019.4/4,1.2\n20200303,2019.4/4,1.3\n20200423,2020.1/4,-1.4\n",
        "geo,revdate,TIME_PERIOD,OBS_VALUE\nGDP,2020-01-22,2019-Q4,1.2\n"
        "GDP,2020-03-03,2019-Q4,1.3\nGDP,2020-04-23,2020-Q1,-1.4\n",
        "observation_date,GDP_20200122,GDP_20200303,GDP_20200423\n2019-10-01,1.2,1.3,1.3\n2020-01-01,.,,-1.4\n",
        "observation_date,GDP_20200423,GDP_20200122,GDP_20200303\n2019-10-01,,1.2,1.3\n2020-01-01,-1.4,,\n",
        "date,2020-01-22,2020-03-03,2020-04-23\n2019Q4,1.2,1.3,1.3\n2020Q1,,,-1.4\n",
        "vintage,2019Q4,2020Q1\n2020-01-22,1.2,\n2020-03-03,1.3,\n2020-04-23,1.3,-1.4\n",
        "vintage,series,2019Q4,2020Q1\n2020-01-22,GDP,1.2,\n2020-03-03,GDP,1.3,\n2020-04-23,GDP,1.3,-1.4\n",
        "series,vintage,2019Q4,2020Q1\nGDP,2020-01-22,1.2,\nGDP,2020-03-03,1.3,\nGDP,2020-04-23,1.3,-1.4\n",
    ],
    ids=lambda text: text[:30],
)
def test_each_shape_of_vintages_gives_the_same_log(tmp_path, text):
    assert lines(write(tmp_path, text), {"value": "GDP"}) == REVISED


def test_an_alfred_workbook_has_a_sheet_of_notes(tmp_path):
    days = [datetime(2020, 1, 22), datetime(2020, 3, 3), datetime(2020, 4, 23)]
    path = write_workbook(
        tmp_path,
        README=[["Series ID: GDP"], ["Title", *days[:2]], ["Units", 2017], ["Vintage dates"], *zip(days)],
        data=[
            ["observation_date", *(f"GDP_{day:%Y%m%d}" for day in days)],
            [datetime(2019, 10, 1), 1.2, 1.3, 1.3],
            [datetime(2020, 1, 1), "#N/A", "#N/A", -1.4],
        ],
    )
    assert lines(path) == REVISED


@pytest.mark.parametrize("seed", range(6))
def test_a_real_time_table_gives_back_each_of_its_vintages(tmp_path, seed):
    random, monthly = np.random.default_rng(seed), seed % 2
    vintages = pd.period_range("1999-07", periods=8, freq="M" if monthly else "Q")
    values = random.choice([np.nan, 1.5, 2.5, 2001.5], (6, 8)) if seed < 4 else random.random((6, 8)).round(6)
    values[0, 3], values[5] = np.nan, np.arange(8)
    names = [
        f"M1{one.year % 100:02d}" + (f"M{one.month}" if monthly else f"Q{one.quarter}") for one in vintages
    ]
    periods = pd.Index([f"1998:{month:02d}" for month in range(7, 13)], name="DATE")
    pd.DataFrame(values, periods, names).to_csv(tmp_path / "m1.csv", na_rep="#N/A")
    log = read_file(tmp_path / "m1.csv", CATALOGUE, {"M1": "M1END"}).table
    days = [
        one.end_time.normalize() if monthly else one.start_time + pd.DateOffset(months=1, days=14)
        for one in vintages
    ]
    assert log["valid_from"].min() == days[0]
    for position, day in enumerate(days):
        for when, column in [(day, position), (day - pd.Timedelta(days=1), position - 1)][: position + 1]:
            known = log[(log["valid_from"] <= when) & ~(log["valid_to"] < when)]
            expected = {
                month: value for month, value in enumerate(values[:, column], 7) if not np.isnan(value)
            }
            assert list(zip(known["date"].dt.month, known["value"], strict=True)) == list(expected.items())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,GDP,quarter\n2019-10-24,0.4,2019Q3\n2020-01-22,1.2,2019Q4\n", "may be 'date' or 'quarter'"),
        ("date,GDP,for\n2019-10-24,0.4,2019Q3\n2020-01-22,1.2,2019Q4\n", "may be 'date' or 'for'"),
        ("out,GDP,for\n2019-10-24,0.4,2019Q3\n2020-01-22,1.2,2019Q4\n", "may be 'out' or 'for'"),
        ("series,date,period,value\nGDP,2019-10-24,2019Q3,0.4\n", "may be 'date' or 'period'"),
        ("release_date,GDP\n2019-10-24,0.4\n2020-01-22,1.2\n", "'release_date' is when a value came out"),
        (
            "date,released,vintage,GDP\n2019Q3,2019-10-24,2019-12-01,0.4\n",
            "known from 'released' or 'vintage'",
        ),
        (
            "date,vintage,GDP\n2019Q3,2019-10-24,0.4\n2019Q3,2019-10-24,0.5\n",
            "two values valid on 2019-10-24",
        ),
        (
            "date,vintage,GDP\n2019Q3,2019-10-24,0.4\n2019Q4,2020-13-22,1.2\n",
            "line 3, column 2 (GDP): '2020-13-22'",
        ),
        (
            "date,GDP20Q1,GDP20Q2\n2019Q3,0.4,0.4\n2019Q4,1.2,high\n",
            "line 3, column 3 (GDP): 'high' is not",
        ),
        ("date,release_date,GDP\n2019Q3,43762,0.4\n", "'43762' is not a date"),
        (",2020Q1,2020Q2\n2019Q3,0.4,0.4\n2019Q4,1.2,1.3\n", "both across and down"),
    ],
    ids=lambda text: text[:30],
)
def test_two_readings_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(write(tmp_path, text))


def test_release_dates_that_some_values_lack_are_left_out_with_a_note(tmp_path):
    rows = [["date", "release_date", "GDP"], ["2019Q3", None, 0.4], ["2019Q4", "2020-01-22", 1.2]]
    prices = [["date", "CPI"], ["2020-01", 99.5]]
    for sheets in ({"gdp": rows}, {"gdp": [rows[0], rows[2]], "prices": prices}):
        reading = read_file(write_workbook(tmp_path, **sheets), CATALOGUE)
        assert ("GDP", "2019-10-01", 1.2) in rows_of(reading.table) and "valid_from" not in reading.table
        assert "left out the release dates" in reading.notes[0]
    with pytest.raises(InputError, match="only some series have vintages"):
        read(write_workbook(tmp_path, gdp=[rows[0], rows[2], ["2019Q4", "2020-03-03", 1.3]], prices=prices))


def test_fred_md_and_fred_qd_give_the_us_examples_panel(tmp_path):
    panel = shared_table("data/us/panel.csv").query("date >= '2015'")
    wide = panel.pivot(index="date", columns="series", values="value").assign(**{"S&P 500": 2001.5})
    quarters = wide.resample("QS").mean().shift(2, "MS")

    def published(frame, *codes):
        heading, *rows = frame.to_csv(index_label="sasdate").splitlines()
        rows = [re.sub(r"^(\d+)-0?(\d+)-01", r"\2/1/\1", row) for row in rows]
        more = [name + ",5" * frame.shape[1] for name in codes]
        return read_file(write(tmp_path, "\r\n".join([heading, *more, *rows, "," * frame.shape[1]])), US)

    monthly, quarterly = (
        published(wide.drop(columns="GDPC1"), "Transform:"),
        published(quarters, "factors", "transform"),
    )
    assert rows_of(pd.concat([monthly.table, quarterly.table])) == rows_of(panel)
    assert len(quarterly.notes) == 2


def frames():
    tidy = pd.DataFrame(EXPECTED, columns=["series", "date", "value"]).astype({"date": "M8[ns]"})
    wide = tidy.pivot(index="date", columns="series", values="value")
    periods = [pd.Period("2020-01", "M"), pd.Period("2020-02", "M"), pd.Period("2020Q4", "Q-MAR")]
    yield from (tidy, tidy.set_index(["series", "date"]), tidy.assign(date=periods), tidy.convert_dtypes())
    yield from (tidy.astype({"series": "category"}).iloc[::-1], tidy.set_index("date", drop=False))
    yield from (wide, wide.rename_axis(None), wide.rename_axis("Monat"), wide.reset_index(), wide.T)
    yield from (
        wide.to_period("M"),
        wide.tz_localize("Asia/Seoul"),
        wide.to_period("M").to_timestamp(how="end"),
    )
    yield wide.rename(columns={"CPI": "prices"}).assign(other=2001.5)


@pytest.mark.parametrize("frame", list(frames()))
def test_a_dataframe_of_any_shape(frame):
    before = frame.copy()
    assert rows_of(read_frame(frame, CATALOGUE, {"prices": "CPI"}).table) == EXPECTED
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pd.DataFrame(), "no numbers under dates"),
        (pd.DataFrame({"CPI": [99.5, 98.0]}), "no numbers under dates"),
        (pd.DataFrame({"date": ["2020-01"], "CPI": [np.inf]}), r"row 1, column 2 \(CPI\): 'inf'"),
        (pd.DataFrame({"date": ["2020-01"], "CPI": [[1, 2]]}), "DataFrame"),
    ],
)
def test_a_bad_dataframe_is_named(frame, cause):
    with pytest.raises(InputError, match=cause):
        read_frame(frame, CATALOGUE)


OUTTURNS = (
    "period,release_date,first_release,consensus,Our desk,source\n"
    "2020Q2,,,-2.3,,\n2020Q1,2020-04-23,-1.4,,-1,BOK\n"
)


@pytest.mark.parametrize(
    "text",
    [
        OUTTURNS,
        OUTTURNS.replace(",", ";").replace(".", ",").replace("first_release", "First release"),
        "Advance estimates\n\n" + OUTTURNS.replace("2020Q1", "2020-03-31").replace("2020Q2", "2020-06-30"),
        "release_date,consensus,first_release,quarter,Our desk\n23/04/2020,-,-1.4,2020:Q1,-1\n,-2.3,,2020:Q2,\n",
    ],
)
def test_outturns(tmp_path, text):
    expected = {
        "period": ["2020Q1", "2020Q2"],
        "release_date": np.array(["2020-04-23", "NaT"], "M8[ns]"),
        "first_release": [-1.4, np.nan],
        "consensus": [np.nan, -2.3],
        "Our desk": [-1, np.nan],
    }
    pd.testing.assert_frame_equal(read_outturns(write(tmp_path, text)), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("first_release", "actual", "needs the columns"),
        ("release_date", "day", "a second set of dates"),
        ("Our desk", "consensus", "twice"),
        ("-1.4", "-1.4%", r"line 3, column 3 \(first_release\)"),
        ("2020Q2,,,", "2020Q1,2020-04-23,1,", "2020-01-01"),
        ("2020-04-23", "2019-04-23", "line 3.*before its period"),
        ("2020Q1", "2019", "must be quarterly"),
    ],
)
def test_bad_outturns_are_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read_outturns(write(tmp_path, OUTTURNS.replace(old, new)))


def test_real_outturns_equal_what_pandas_reads():
    path = shared("data/korea/advance.csv")
    pd.testing.assert_frame_equal(read_outturns(path), pd.read_csv(path).astype({"release_date": "M8[ns]"}))
