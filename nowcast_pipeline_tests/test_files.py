"""Tidy and wide files, revision logs and the catalogue, as people save them."""

import io
import os
import re
import subprocess
import sys
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from nowcast_pipeline.config.catalogue import KOREA_CATALOGUE, load_catalogue
from nowcast_pipeline.config.limits import MAX_FILE_BYTES, MAX_SERIES
from nowcast_pipeline.errors import InputError, SettingsError
from nowcast_pipeline.sources.files import preview_file, read_file
from nowcast_pipeline_tests.shared_data import shared, shared_table

CATALOGUE = load_catalogue()
TIDY = "series,date,value\nCPI,2020-01-01,99.5\nCPI,2020-02-01,1100.25\nGDP,2020-01-01,-1.3\n"
EXPECTED = [("CPI", "2020-01-01", 99.5), ("CPI", "2020-02-01", 1100.25), ("GDP", "2020-01-01", -1.3)]
LOG = "series,date,value,valid_from,valid_to\nGDP,2020Q1,-1.4,2020-04-23,{}\nGDP,2020Q1,-1.3,2020-06-02,\n"


def write(folder, text, name="data.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def write_workbook(folder, **sheets):
    workbook = Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(folder / "data.xlsx")
    return folder / "data.xlsx"


def rows_of(table):
    return sorted(
        (name, f"{date:%Y-%m-%d}", value) for name, date, value, *_ in table.itertuples(index=False)
    )


def read(path, labels=None):
    return rows_of(read_file(path, CATALOGUE, labels or {}).table)


def series_file(folder, series, dates):
    lines = [f'{series},"{date}",{number}' for number, date in enumerate(dates)]
    return write(folder, "\n".join(["series,date,value", *lines]))


@pytest.mark.parametrize(
    "text",
    [
        TIDY,
        TIDY.replace("\n", "\r"),
        TIDY.replace(",", " , "),
        TIDY.replace(",", "\t"),
        "sep=;\n" + TIDY.replace(",", ";").replace(".", ",").replace("1100", "1.100"),
        TIDY.replace("1100.25", '"1,100.25"').replace("-1.3", "−１.３"),
        TIDY.replace("series,date,value", " Series,DATE ,Value"),
        TIDY.replace("CPI,2020-02", "cpi,2020-02"),
        TIDY.replace("\n", ",note\n"),
        "My data, by month\n# Exported: 2024-06-05\nDate:,2024-06-05\n\n" + TIDY + ",,\nSource: own\n",
        TIDY + "Total,,1198.45\nCPI,2020-03-01,\nCPI,2020-04-01,NA\n",
        "value,date,series\n-1.3,2020Q1,GDP\n1100.25,2020-02,CPI\n99.5,2020-01,CPI\n",
        ",series,date,value\n0,CPI,2020-01,99.5\n1,CPI,2020-02,1100.25\n2,GDP,2020Q1,-1.3\n",
        "series,date,value\nCPI,2020-01,99.5\n,2020-02,1100.25\nGDP,2020Q1,-1.3\n",
        "Date,CPI,GDP\n2020-01-31,99.5,\n2020-02-29,1100.25,\n2020-03-31,,-1.3\n",
        ",CPI,GDP\n2020-02,1100.25,-\n2020-01,99.5,-1.3\n",
        "GDP,note,CPI,date\n-1.3,a,99.5,202001\n,b,1100.25,202002\n",
        "date,CPI,GDP\n,index,%\n2020-01,99.5,-1.3\n2020-02,1100.25,\nTotal,1199.75,-1.3\n",
        "series,about,2020-01,2020-02,2020Q1\nCPI,prices,99.5,1100.25,\nGDP,growth,,,-1.3\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_table(tmp_path, text):
    assert read(write(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize("label", ["물가", "계", "소비자물가 총지수", "전국", "취업자 (천명)", "수출"])
def test_korean_text_survives_each_encoding(tmp_path, encoding, label):
    path = write(tmp_path, TIDY.replace("CPI", label), encoding=encoding)
    assert read(path, {label: "CPI"}) == EXPECTED


def test_a_western_spreadsheet_keeps_its_accents(tmp_path):
    path = write(tmp_path, TIDY.replace("CPI", "Prix à la consommation"), encoding="cp1252")
    assert read(path, {"Prix à la consommation": "CPI"}) == EXPECTED


@pytest.mark.parametrize("seed", range(4))
def test_a_random_panel_reads_back_exactly_from_every_shape_and_format(tmp_path, seed):
    random = np.random.default_rng(seed)
    dates = pd.date_range("2001-01-01", periods=20, freq="MS", name="date")
    values = np.round(random.normal(size=(20, 3)) * [1, 2000, 1e6], random.integers(0, 5))
    wide = pd.DataFrame(values, dates, ["CPI", "EXP", "M2END"]).mask(random.random((20, 3)) < 0.15)
    tidy = wide.reset_index().melt("date", var_name="series").dropna()[["series", "date", "value"]]
    for frame in (wide, wide.T, wide.to_period("M"), tidy.sample(frac=1, random_state=seed)):
        frame = frame.rename(columns=str)
        frame.to_csv(tmp_path / "a.csv")
        frame.to_csv(tmp_path / "b.csv", sep=";", decimal=",", float_format="%.4f")
        frame.to_excel(tmp_path / "a.xlsx")
        frame.rename_axis(frame.index.name or "series" * ("series" not in frame) or None).to_parquet(
            tmp_path / "a.parquet"
        )
        for name in ("a.csv", "b.csv", "a.xlsx", "a.parquet"):
            assert read(tmp_path / name) == rows_of(tidy), name


@pytest.mark.parametrize(
    "date",
    [
        *[
            "2020-03",
            "202003",
            "2020-03-31",
            "20200331",
            "2020/3/1",
            "2020/03",
            "2020.03",
            "2020. 03",
            "2020M03",
        ],
        *[
            "2020-03-01T00:00:00+09:00",
            "2020-03-31 23:59:59",
            "2020-03-01T00:00:00Z",
            "2020년 3월",
            "2020.03 월",
        ],
        *[
            "2020.03 p)",
            "31/03/2020",
            "3/31/2020",
            "01.03.2020",
            "Mar 2020",
            "31 March 2020",
            "M202003 2020.03",
        ],
    ],
)
def test_spellings_of_a_month(tmp_path, date):
    assert read(series_file(tmp_path, "CPI", [date])) == [("CPI", "2020-03-01", 0)]


@pytest.mark.parametrize(
    "pattern",
    [
        "2020Q{}",
        "2020/Q{}",
        "2020-q{}",
        "2020.{}/4",
        "2020{}/4",
        "2020:Q{}",
        "2020 {}/4 p)",
        "2020년 {}분기",
        "Q{} 2020",
    ],
)
def test_spellings_of_a_quarter(tmp_path, pattern):
    path = series_file(tmp_path, "GDP", [pattern.format(1), pattern.format(4)])
    assert read(path) == [("GDP", "2020-01-01", 0), ("GDP", "2020-10-01", 1)]


@pytest.mark.parametrize(
    "dates", [["2020-03-31", "2020-06-30", "2020-09-30"], ["2020-02-15", "2020-05-15", "2020-08-15"]]
)
def test_any_consistent_day_stands_for_its_quarter(tmp_path, dates):
    path = series_file(tmp_path, "GDP", dates)
    expected = [("GDP", "2020-01-01", 0), ("GDP", "2020-04-01", 1), ("GDP", "2020-07-01", 2)]
    assert read(path) == rows_of(preview_file(path)) == expected


@pytest.mark.parametrize(
    ("dates", "months"),
    [(["2022.09", "2022.1", "2022.11"], [9, 10, 11]), (["2022.1", "2022.9", "2022.10"], [1, 9, 10])],
)
def test_neighbours_tell_october_from_january(tmp_path, dates, months):
    assert [int(date[5:7]) for _, date, _ in read(series_file(tmp_path, "CPI", dates))] == months


@pytest.mark.parametrize(
    ("series", "dates", "cause"),
    [
        ("CPI", ["2020Q1", "2020Q2"], "left out the quarterly values"),
        ("CPI", ["2020-01-01", "2020-04-01", "2020-07-01"], "left out the quarterly values"),
        ("CPI", ["2020-01-06", "2020-01-13", "2020-01-20"], "left out the daily values"),
        ("CPI", ["2019", "2020"], "left out the annual values"),
        ("CPI", ["2020.1/2", "2020.2/2"], "left out the annual values"),
        ("CPI", [f"{year}0{part}" for year in (2019, 2020) for part in "1234"], "only January to April"),
        ("GDP", ["2020-01", "2020-02", "2020-03"], "left out the monthly values"),
        ("GDP", ["2018-12-31", "2019-12-31", "2020-12-31"], "left out the annual values"),
        (
            "GDP",
            ["2020-01", "2020-04", "2020-08", "2020-10"],
            "line 4, column 3 (GDP): 2020-08-01 does not fit",
        ),
        ("CPI", ["01/02/2024", "01/03/2024"], "line 2, column 2 (CPI): '01/02/2024' could be day/month"),
        ("CPI", ["2021.11", "2021.12", "2022.1"], "'2022.1' has several readings"),
        ("GDP", ["2020.1", "2020.2", "2020.3", "2020.4"], "'2020.1' has several readings"),
        ("CPI", ["2020-02-29T15:00:00Z"], "is another day in Asia/Seoul"),
        ("CPI", ["2020-01", "2020-13"], "line 3, column 2 (CPI): '2020-13' is not a date"),
        ("CPI", ["43831"], "'43831' is not a date"),
        ("CPI", ["2020-01", ""], "line 3, column 2 (CPI): the empty cell is not a date"),
        ("CPI", ["2020-01-01", "2020-01-31"], "line 3, column 3 (CPI): the period 2020-01-01 appears twice"),
        ("CPI", ["1901-01", "2020-02"], "limit of 100 years"),
    ],
)
def test_wrong_frequencies_and_doubtful_dates_are_refused(tmp_path, series, dates, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(series_file(tmp_path, series, dates))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "data.csv is empty"),
        ("series,date,value\n", "data.csv has no numbers under dates"),
        (
            "Title\n\n" + TIDY.replace("99.5", "about 99"),
            "line 4, column 3 (CPI): 'about 99' is not a number",
        ),
        (TIDY.replace("99.5", "inf"), "(CPI): 'inf' is not a"),
        (TIDY.replace("99.5", "1e999"), "(CPI): '1e999' is not a finite number"),
        (TIDY.replace("99.5", '"99,5"'), "'99,5' has another decimal mark"),
        (TIDY.replace("1100.25", '"99,625"'), "'99,625' could have thousands or decimals"),
        (TIDY.replace("1100.25", "1,100.25"), "line 3, column 4: '100.25' has no heading"),
        (TIDY.replace("99.5", '"99.5'), "check the quotes"),
        (TIDY + "GDP,2020Q2,1\n,2020Q3,1\n", "line 6, column 3: this value has no series name"),
        ("시점;CPI\n2020.01;24.287\n", "'24.287' could have thousands or decimals"),
        ("date;CPI\n2020-01;1.234\n2020-02;1.250\n", "'1.234' could have thousands or decimals"),
        ('date,CPI\n2020-01,"1,234"\n', "'1,234' could have thousands or decimals"),
        ("date,CPI\n2020-01,1,234.5\n", "this value has no series name"),
        ("date,CPI\nJanury,1\n2020-02,2\n2020-03,3\n", "line 2, column 1 (CPI): 'Janury' is not a date"),
        ("date,CPI\n2020-01,1\n2020-02,2\nMarch,3\n", "line 4, column 1 (CPI): 'March' is not a date"),
        ("date,CPI,PPI\n2020-01,abc,1\n", "line 2, column 2 (CPI): 'abc' is not a number"),
        ("date,CPI,date,PPI\n2020-01,1,2021-01,2\n", "line 2, column 3: a second set of dates"),
        (
            "name,2020.01,2020.02\nCPI,1,2\n\nname,2021.01,2021.02\nPPI,1,2\n",
            "line 4, column 2: a second set",
        ),
        ("date,CPI\n2020-01,1\n2020-02,1\ndate,PPI\n2020-03,2\n", "line 4, column 1 (CPI): 'date' is not"),
        ("date,CPI,CPI\n2020-01,1,2\n2020-02,,3\n", "both 'CPI' and 'CPI #2' are CPI"),
        ("series,date,value,unit\nCPI,2020-01,1,2015=100\nCPI,2020-02,1,2020=100\n", "both 'CPI' and"),
        (LOG.format("2020-06-02"), "(GDP): the period 2020-01-01 has two values valid on 2020-06-02"),
        (LOG.format(""), "has two values valid on 2020-06-02"),
        (LOG.format("2020-04-22"), "line 2, column 3 (GDP): valid_to is before valid_from"),
        (LOG.format("2020-05"), "'2020-05' is not a day"),
        (LOG.format("").replace("2020-04-23", ""), "line 2, column 4 (GDP): the empty cell is not a date"),
        (LOG.format("").replace("valid_to", "until"), "needs both valid_from and valid_to"),
        ("series,date,value\n" + "".join(f"S{n},2020-01,1\n" for n in range(MAX_SERIES + 1)), "1,000 series"),
        ("PK\x03\x04 cut short", "not a readable xlsx workbook"),
        ("PAR1 cut short", "not a readable Parquet table"),
        ("<?xml version='1.0'?><Workbook/>", "save it as xlsx or CSV"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_input_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(write(tmp_path, text))


def test_missing_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read(tmp_path / "absent.csv")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"large\.csv is larger than the limit"):
        read(tmp_path / "large.csv")


def test_a_revision_log_keeps_its_validity(tmp_path):
    table = read_file(write(tmp_path, LOG.format("2020-06-01")), CATALOGUE).table
    assert table["value"].tolist() == [-1.4, -1.3]
    assert table["valid_from"].tolist() == [pd.Timestamp("2020-04-23"), pd.Timestamp("2020-06-02")]
    assert table["valid_to"].tolist() == [pd.Timestamp("2020-06-01"), pd.NaT]


def test_unknown_series_are_named_and_their_faults_stop_nothing(tmp_path):
    reading = read_file(write(tmp_path, TIDY + "OIL,2020-01,3\nOIL,2020-02,high\n"), CATALOGUE)
    assert (reading.source, reading.origin, rows_of(reading.table)) == ("file", "data.csv", EXPECTED)
    assert list(reading.table.columns) == ["series", "date", "value"]
    assert reading.notes == ("data.csv: left out, as not in the catalogue: OIL",)


def test_the_users_map_wins_and_must_name_a_catalogue_series(tmp_path):
    path = write(tmp_path, "date,CPI,mine\n2020-01,1,2\n")
    assert read(path, {"mine": "CPI", "of another file": "PPI"}) == [("CPI", "2020-01-01", 2)]
    with pytest.raises(InputError, match="'mine' is mapped to CPX"):
        read(path, {"mine": "CPX"})


def test_a_workbook_is_read_across_sheets(tmp_path):
    path = write_workbook(
        tmp_path,
        notes=[["Exported", datetime(2024, 6, 5)], ["Rows", 3]],
        months=[[], [None, "date", "CPI"], [None, datetime(2020, 1, 31), 99.5], [None, 2020.02, "1,100.25"]],
        quarters=[["series", "date", "value"], ["GDP", "2020Q1", -1.3]],
    )
    assert read(path) == rows_of(preview_file(path)) == EXPECTED


def test_workbook_cells_that_hide_their_value_are_refused(tmp_path):
    with pytest.raises(InputError, match="cell B2: the formula has no result"):
        read(write_workbook(tmp_path, data=[["date", "CPI"], ["2020-01", "=1+1"]]))
    workbook = Workbook()
    workbook.active.append(["date", "UEMPR"])
    workbook.active.append(["2020-01", 0.035])
    workbook.active["B2"].number_format = "0.0%"
    workbook.save(tmp_path / "rate.xlsx")
    with pytest.raises(InputError, match=r"cell B2 \(UEMPR\): '3.5%' is not a number"):
        read(tmp_path / "rate.xlsx")


def test_a_workbook_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("nowcast_pipeline.config.tabular.MAX_FILE_BYTES", 10_000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 20_000)
    (tmp_path / "data.xlsx").write_bytes(packed.getvalue())
    with pytest.raises(InputError, match="unpacks to more than"):
        read(tmp_path / "data.xlsx")


def test_the_catalogue_is_read_as_a_spreadsheet_saves_it(tmp_path):
    frame = pd.read_csv(KOREA_CATALOGUE, dtype=str).assign(owner="research").rename(columns=str.title)
    text = "Our series\n\n" + frame.to_csv(sep=";", index=False) + ";;;\n"
    assert load_catalogue(write(tmp_path, text, encoding="cp949")) == CATALOGUE
    with pytest.raises(SettingsError, match=r"line 5 \(PROD\): frequency"):
        load_catalogue(write(tmp_path, text.replace("PROD;M", "PROD;W")))
    with pytest.raises(SettingsError, match="lacks the column transform"):
        load_catalogue(write(tmp_path, text.replace("Transform", "Steps")))


@pytest.mark.parametrize("name", ["data/korea/panel.csv", "data/korea/vintages/revisions.csv"])
def test_real_tidy_files_equal_what_pandas_reads(name):
    expected = shared_table(name)
    assert read(shared(name)) == rows_of(expected[expected["series"].isin(CATALOGUE)])


@pytest.mark.parametrize("label", ["Neë Läsé-Noçbôlâ", "Größe", "소비자물가"])
def test_utf8_labels_survive_the_file_and_an_ascii_locale(tmp_path, label):
    path = write(tmp_path, TIDY.replace("CPI", label))
    command = [sys.executable, "-m", "nowcast_pipeline", "import", "--preview", path]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed.decode().splitlines()[1] == f"{label},2020-01-01,99.5"
