"""What stands around the values: flags, header rows, footnotes, empty cells and time zones. All is made up."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files import preview_file, read_file, read_frame
from nowcast_pipeline_tests.test_files import CATALOGUE, read, rows_of, write, write_workbook

FILES = Path(__file__).with_name("cases") / "files"
QUARTERS = {"2020-04": 5, "2020-07": 6, "2020-10": 7}


def previewed(path):
    table = preview_file(path)
    return {
        label: dict(zip(rows["date"].dt.strftime("%Y-%m"), rows["value"], strict=True))
        for label, rows in table.groupby("label")
    }


def saved(folder, text):
    """The table as CSV and as a workbook."""
    return write(folder, text), write_workbook(folder, Sheet1=list(csv.reader(io.StringIO(text))))


@pytest.mark.parametrize(
    ("name", "label", "month", "value", "count"),
    [
        ("flag_column.csv", "Northland / Output", "2020-10", 107, 8),
        ("series_with_header_rows.csv", "Output, volume / QQQQ", "2020-04", 95, 4),
        ("deleted_row.csv", "Y.NOR.M", "2020-03", 103, 3),
        ("quote_in_footnote.csv", "All items / Northland", "2020-02", 101.4, 3),
        ("time_row_under_labels.xlsx", "Northland", "2020-04", 6.1, 3),
        ("styled_last_row.xlsx", "OUTPUT", "2020-06", 106, 6),
        ("sydney.parquet", "X", "2021-01", 100, 4),
        ("quarters_as_month_ranges.csv", "Output", "2019-04", 5120, 5),
    ],
)
def test_cases(name, label, month, value, count):
    series = previewed(FILES / name)[label]
    assert (series[month], len(series)) == (value, count)


def test_parquet_periods_are_read_by_a_process_that_has_written_none():
    command = [
        sys.executable,
        "-m",
        "nowcast_pipeline",
        "import",
        "--preview",
        FILES / "period_index.parquet",
    ]
    assert subprocess.check_output(command, text=True).splitlines()[1] == "X,2021-01-01,100.0"


@pytest.mark.parametrize(
    "text",
    [
        "item,date,value,Flag description\nA1,2020Q2,5,Official\nA1,2020Q3,6,Imputed\nA1,2020Q4,7,Official\n",
        "Kennz.,item,date,value\n,A1,2020Q2,5\nv,A1,2020Q3,6\n,A1,2020Q4,7\n",
        "item,date,value,Anmerkung\nA1,2020Q4,7,Streik\nA1,2020Q3,6,\nA1,2020Q2,5,\n",
        "item,Estado,date,value\nA1,Definitivo,2020Q2,5\nA1,Definitivo,2020Q3,6\nA1,Provisional,2020Q4,7\n",
        "항목,시점,값,구분\nA1,2020Q2,5,확정\nA1,2020Q3,6,잠정\nA1,2020Q4,7,속보\n",
        "item,date,value,q,quality\nA1,2020Q2,5,A,Normal\nA1,2020Q3,6,A,Normal\nA1,2020Q4,7,P,Provisional value\n",
        "item,date,value,Q\nA1,2020Q2,5,A\nA1,2020Q3,6,B\nA1,2020Q4,7,A\n",
        "item,unit,date,value,Flags\nA1,Index,2020Q2,5,\nA1,INDEX,2020Q3,6,\nA1,Index.,2020Q4,7,p\n",
        "item,date,value,is_provisional\nA1,2020Q2,5,0\nA1,2020Q3,6,0\nA1,2020Q4,7,1\n",
        "item,date,value,SYMBOL\nA1,2020Q2,5,p\nA1,2020Q3,6,p\nA1,2020Q4,7,p\n",
        "item,date,value,mark\nA1,2020Q2,5,\n,2020Q3,6,b\n,2020Q4,7,ep\n",
        "Datum,Stand,A1\n2020Q2,endgültig,5\n2020Q3,endgültig,6\n2020Q4,vorläufig,7\n",
        "date,A1,A1\n2020Q2,5,\n2020Q3,6,b\n2020Q4,7,ep\n",
        "TIME,2020-Q2,,2020-Q3,,2020-Q4,\nGEO (Labels),,,,,,\nA1,5,b,6,,7,p\n\nAvailable flags:\np,provisional\n",
        "name,2020Q2,2020Q2,2020Q3,2020Q3,2020Q4,2020Q4\nA1,5,,6,e,7,p\n",
        "name,2020Q2,2020Q3,2020Q4\n,,r,p\nA1,5,6,7\n",
    ],
    ids=lambda text: text[:40],
)
def test_flags_are_no_part_of_a_series(tmp_path, text):
    for path in saved(tmp_path, text):
        assert previewed(path) == {"A1": QUARTERS}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (
            "item,stage,date,value\nA1,provisional,2020Q2,5\nA1,final,2020Q2,6\n",
            ["A1 / final", "A1 / provisional"],
        ),
        ("item,part,date,value\nA1,,2020Q2,5\nA1,Cars,2020Q2,6\n", ["A1", "A1 / Cars"]),
        ("item,part,date,value\nA1,,2020Q2,5\nB1,Adjusted,2020Q2,6\n", ["A1", "B1 / Adjusted"]),
        ("item,date,value,basis\nA1,2020Q2,5,old\nA1,2020Q3,6,new\n", ["A1 / new", "A1 / old"]),
    ],
)
def test_a_column_that_names_series_is_no_flag(tmp_path, text, labels):
    assert list(previewed(write(tmp_path, text))) == labels


def test_a_period_with_two_flags_is_refused(tmp_path):
    text = (FILES / "flag_column.csv").read_text(encoding="utf-8") + "2020Q4,Northland,Index,Output,109,\n"
    with pytest.raises(InputError, match="2020-10-01 appears twice"):
        preview_file(write(tmp_path, text))


@pytest.mark.parametrize(
    "rows",
    [
        "Title,A1\nUnit,m\nRelease date,05-03-2021\nNext release,To be announced\nImportant notes,\n",
        "Title,A1\nRelease date,22-Mar-21\nNext release,12 May 2021\n",
        "Title,A1\nRelease date,2021-03-22\n",
        "Release date,2021-03-22\nTitle,A1\n",
        "Title:,A1\nUnit:,m\nRelease date:,22 March 2021\n\n",
        "Title,A1\n\nUnit,m\nPublication date,22-Mar-2021\n",
        "Titel,A1\nStand,22.03.2021\nNächster Termin,12.05.2021\n",
        "이름,A1\n단위,십억원\n공표일,2021.03.22\n",
        ",A1\nSeries Start,Jun-2020\nSeries End,Dec-2020\nNo. Obs,3\n",
        "Title,Output\nPublication date,22-Mar-2021\nSeries ID,A1\n",
        "Date:,2021-03-22\n,A1\n",
        "GEO (Labels),A1\nTIME,\n",
    ],
    ids=lambda text: text[-30:],
)
@pytest.mark.parametrize("width", [1, 12])
def test_header_rows_describe_their_column(tmp_path, rows, width):
    lines = [line.partition(",") for line in (rows + "2020 Q2,5\n2020 Q3,6\n2020 Q4,7").splitlines()]
    names = [f"A{number + 1}" for number in range(width)]
    text = "\n".join(
        corner + "".join(comma + cell.replace("A1", name) for name in names) for corner, comma, cell in lines
    )
    for path in saved(tmp_path, text):
        assert previewed(path) == dict.fromkeys(names, QUARTERS)
        assert list(read_file(path, CATALOGUE, {"A1": "GDP"}).table) == ["series", "date", "value"]


def test_names_stand_above_a_row_that_heads_only_the_labels(tmp_path):
    text = "GEO,,North,,South\nTIME,SEX,,,\n2020-01,All,3,p,8\n2020-01,Men,4,,9\n"
    assert previewed(write(tmp_path, text))["Men / South"] == {"2020-01": 9}


def test_a_region_and_a_base_may_each_be_given_once_over_all_periods(tmp_path):
    text = "Geography,North,,\nProducts,2020Q2,2020Q3,2020Q4\n,2002=100,,\nA1,5,6,7\n"
    assert previewed(write(tmp_path, text)) == {"A1 / North / 2002=100": QUARTERS}


def test_header_columns_describe_their_row(tmp_path):
    text = "Title,Unit,Release date,Next release,2020 Q2,2020 Q3,2020 Q4\nA1,m,2021-03-22,12 May 2021,5,6,7\n"
    assert previewed(write(tmp_path, text)) == {"A1": QUARTERS}
    assert "valid_from" not in read_file(write(tmp_path, text), CATALOGUE, {"A1": "GDP"}).table


@pytest.mark.parametrize(
    "periods",
    [
        ["2020/ 4- 6.", "7- 9.", "10-12."],
        ["2020/4-6", "2020/7-9", "2020/10-12"],
        ["2020년 4~6월", "7~9월", "10~12월"],
        ["2020年4-6月", "7-9月", "10-12月"],
        ["Apr-Jun 2020", "Jul-Sep 2020", "Oct-Dec 2020"],
        ["2020 Apr to Jun", "Jul to Sep", "Oct to Dec"],
        ["2020 Q2", "Q3", "Q4"],
        ["2020.2/4", "3/4", "4/4 p)"],
    ],
    ids=lambda periods: periods[0],
)
def test_quarters_as_ranges_of_months_or_with_their_year_given_once(tmp_path, periods):
    frame = pd.DataFrame({"A1": [5, 6, 7]}, periods)
    for text in (
        frame.to_csv(),
        frame.T.to_csv(),
        frame.assign(series="A1").to_csv(header=["value", "series"], index_label="date"),
    ):
        assert previewed(write(tmp_path, text)) == {"A1": QUARTERS}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            ",A1\n2020/ 1- 3.,5\n2020/ 2- 4.,6\n",
            "'2020/ 2- 4.' is a range of months that is no calendar quarter",
        ),
        (
            ",A1\n2020/ 1- 3.,5\n10-12.,6\n7- 9.,7\n2019/ 4- 6.,8\n",
            "line 3, column 1 (A1): '10-12.' is not a date",
        ),
        ('date,A1\n2020-01,5\n"2020-02,"6"\n', "line 3: check the quotes"),
        ('date,A1\n2020-01,"5"5\n', "line 2: check the quotes"),
    ],
)
def test_what_has_no_single_reading_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        preview_file(write(tmp_path, text))


@pytest.mark.parametrize(
    "cell", ['"The "core", adjusted"', '"The ""core"", adjusted"', '"The ""core"",\nadjusted"']
)
def test_quotes_inside_a_cell_move_no_column(tmp_path, cell):
    text = f'"date",{cell},"","B1"\r\n"2020-01","5","","6"\r\n1,"See <a href="x" rel="y">this</a>\nand that."'
    assert previewed(write(tmp_path, text)) == {'The "core", adjusted': {"2020-01": 5}, "B1": {"2020-01": 6}}


def test_styled_cells_at_the_edges_of_a_sheet_are_empty(tmp_path):
    workbook = Workbook()
    for row in [["date", "CPI"], ["2020-01", 99.5]]:
        workbook.active.append(row)
    workbook.active["XFD1"].font = workbook.active["XFD5000"].font = Font(bold=True)
    workbook.active["A9000"] = "Source: made up"
    workbook.save(tmp_path / "data.xlsx")
    assert read(tmp_path / "data.xlsx") == [("CPI", "2020-01-01", 99.5)]


def test_a_time_of_day_is_judged_in_the_users_time_zone():
    def days(stamp, timezone):
        frame = pd.DataFrame({"CPI": [99.5]}, pd.DatetimeIndex([stamp]))
        return [day for _, day, _ in rows_of(read_frame(frame, CATALOGUE, timezone=timezone).table)]

    assert days("2021-01-31 16:00-05:00", "America/New_York") == ["2021-01-01"]
    assert days("2021-01-01 00:00Z", "America/New_York") == ["2021-01-01"]
    with pytest.raises(InputError, match="another day in Australia/Sydney"):
        days("2020-12-31 13:00Z", "Australia/Sydney")
