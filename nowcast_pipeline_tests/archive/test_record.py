"""The archive, and the history that is read from it."""

import errno
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.archive import folder as archive_module
from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.errors import InputError, StoreError
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline_tests.arrivals import Bare
from nowcast_pipeline_tests.shared_data import shared

CATALOGUE = load_catalogue()


@pytest.fixture
def archive(tmp_path):
    return Bare(tmp_path)


def at(day):
    return datetime.fromisoformat(f"{day}T18:00+09:00")


def monthly(start="2020-01", **values):
    tables = [
        pd.DataFrame({"series": name, "date": pd.date_range(start, periods=len(v), freq="MS"), "value": v})
        for name, v in values.items()
    ]
    return pd.concat(tables).dropna()


def download(units=None, **values):
    return Reading("ecos", "ECOS", monthly(**values), units or {})


def file(name, **values):
    return Reading("file", name, monthly(**values))


def log(*rows):
    table = pd.DataFrame(rows, columns=["series", "date", "value", "valid_from", "valid_to"])
    days = dict.fromkeys(["date", "valid_from", "valid_to"], "datetime64[s]")
    return Reading("file", "log.csv", table.astype(days))


def as_dict(table):
    return dict(zip(zip(table["series"], table["date"].to_numpy("M8[D]")), table["value"]))  # noqa: B905


def snapshot(observations, day):
    known = observations[observations["known_from"] <= pd.Timestamp(day)]
    return as_dict(known.drop_duplicates(["series", "date"], keep="last").dropna())


def listed(archive):
    rows = archive.history.observations.fillna({"value": -1}).itertuples()
    return [(f"{row.date:%Y-%m}", row.value, f"{row.known_from:%Y-%m-%d}") for row in rows]


@pytest.mark.parametrize(
    ("series", "start", "due"),
    [
        ("GDP", "2019-10-01", "2020-01-22"),
        ("CPI", "2020-02-01", "2020-03-03"),
        ("SENT", "2020-02-01", "2020-02-27"),
    ],
)
def test_release_dates(series, start, due):
    for starts in (pd.Series(pd.to_datetime([start])), pd.to_datetime([start]), [start]):
        assert release_dates(CATALOGUE[series], starts).tolist() == [date.fromisoformat(due)]


def test_an_empty_archive_reads_as_an_empty_history(archive):
    empty = archive.history
    assert list(empty.observations) == ["series", "date", "value", "known_from", "source"]
    assert (len(empty.observations), empty.real_time_from, archive.archive.simulated) == (0, None, False)


def test_a_first_download_is_dated_by_the_calendar_and_later_ones_by_their_day(archive):
    archive.add(download(CPI=[1, 2, 3]), at("2020-04-01"))
    archive.add(download(CPI=[np.nan, 2.5, 3, 4]), datetime(2020, 5, 9, 16, tzinfo=UTC))
    assert listed(archive) == [
        ("2020-01", 1, "2020-02-04"),
        ("2020-02", 2, "2020-03-03"),
        ("2020-03", 3, "2020-04-01"),
        ("2020-02", 2.5, "2020-05-10"),
        ("2020-04", 4, "2020-05-10"),
    ]
    assert archive.history.held[["date", "kind"]].values.tolist() == [[pd.Timestamp("2020-01"), "withdrawn"]]
    read = archive.history
    assert (read.real_time_from, read.origins) == (date(2020, 4, 1), {"CPI": "ECOS"})


def test_an_unchanged_download_adds_nothing_but_is_logged(archive):
    assert archive.add(download(CPI=[1, 2], PPI=[3]), at("2020-04-01"))
    before = archive.history.batches
    assert not archive.add(Reading("ecos", "ECOS", monthly(CPI=[1.0, 2.0])[::-1]), at("2020-04-02"))
    archive.log_download(at("2020-04-02"), {"PPI": "ERROR-500"})
    archive.log_download(at("2020-04-03"), {"PPI": "offline", "CPI": "offline"})
    assert archive.history.batches == before
    assert archive.history.downloads == (date(2020, 4, 1), date(2020, 4, 2))
    assert archive.history.failures == dict.fromkeys(["PPI", "CPI"], (date(2020, 4, 3), "offline"))


def test_a_download_with_the_clock_set_back_waits_for_the_next(archive):
    for day, value in (("2020-04-01", 1), ("2020-06-01", 2), ("2020-05-01", 3)):
        archive.add(download(CPI=[value]), at(day))
    assert archive.history.held[["value", "kind"]].values.tolist() == [[3, "clock"]]
    archive.add(download(CPI=[3]), at("2020-06-09"))
    assert [row[1:] for row in listed(archive)] == [(1, "2020-02-04"), (2, "2020-06-01"), (3, "2020-06-09")]


def test_every_day_shows_its_own_download(archive, monkeypatch):
    monkeypatch.setattr(archive_module, "BUNDLE_EVERY", 8)
    random = np.random.default_rng(1)
    day, known, expected, stored = date(2021, 1, 1), {}, {}, {}
    for _ in range(30):
        day += timedelta(int(random.integers(0, 3)))
        reading = download(**{name: [1, *random.choice([1, 1.005, np.nan], 4)] for name in ("CPI", "PPI")})
        archive.add(reading, at(day))
        known |= as_dict(reading.table)  # a period that a download lacks keeps its value
        expected[day] = dict(known)
        for path in archive.home.archive.glob("*.parquet"):
            assert stored.setdefault(path, path.read_bytes()) == path.read_bytes()
    observations = archive.history.observations
    assert {day: snapshot(observations, day) for day in expected} == expected
    assert not observations.duplicated(["series", "date", "known_from"]).any()
    (archive.home.archive / "bundle.cache").unlink()
    pd.testing.assert_frame_equal(archive.history.observations, observations)


def test_a_file_changes_only_its_periods_unless_it_is_to_replace_the_series(archive):
    archive.add(file("a.csv", CPI=[1, 2], PPI=[5]), at("2021-01-01"))
    archive.add(file("b.csv", CPI=[1.5]), at("2021-01-02"))
    assert archive.history.observations[["value", "source"]].values.tolist() == [
        [1.5, "b.csv"],
        [5, "a.csv"],
        [2, "a.csv"],
    ]
    assert archive.history.real_time_from is None
    archive.add(file("b.csv", CPI=[1.5]), at("2021-01-03"), whole=True)
    assert archive.history.origins == {"CPI": "b.csv", "PPI": "a.csv"}
    assert archive.history.observations["value"].tolist() == [1.5, 5]


def test_a_file_counts_from_its_arrival_in_a_downloaded_series_until_the_source_has_news(archive):
    archive.add(download(CPI=[1, 2]), at("2020-03-15"))
    archive.add(file("a.csv", CPI=[np.nan, 2.5, 3], UNLISTED=[0]), at("2020-04-08"))
    assert not archive.add(download(CPI=[1, 2]), at("2020-04-09"))
    archive.add(download(CPI=[1, 2, 3.5]), at("2020-04-10"))
    assert listed(archive)[2:] == [
        ("2020-02", 2.5, "2020-04-08"),
        ("2020-03", 3, "2020-04-08"),
        ("2020-02", 2, "2020-04-10"),
        ("2020-03", 3.5, "2020-04-10"),
    ]
    assert (archive.history.origins, archive.history.real_time_from) == ({"CPI": "ECOS"}, date(2020, 3, 15))


def test_a_log_of_a_few_periods_adds_to_a_history_on_its_own_days(archive):
    archive.add(file("a.csv", CPI=[1, 2, 3]), at("2020-04-15"))
    rows = [("CPI", "2020-03-01", 3.5, "2020-05-20", None), ("CPI", "2020-04-01", 4, "2020-05-20", None)]
    archive.add(log(*rows), at("2021-01-01"))
    assert [row[1:] for row in listed(archive)[3:]] == [(3.5, "2020-05-20"), (4, "2020-05-20")]


@pytest.mark.parametrize("sources", [("demo", "file"), ("ecos", "demo")])
def test_simulated_and_real_data_never_share_an_archive(archive, sources):
    archive.add(Reading(sources[0], "first", monthly(CPI=[1])), at("2021-01-01"))
    with pytest.raises(StoreError, match="another --home"):
        archive.add(Reading(sources[1], "second", monthly(CPI=[2])), at("2021-01-01"))
    assert archive.archive.simulated == archive.history.simulated == (sources[0] == "demo")


def test_a_log_has_inclusive_ends_and_its_gaps_are_withdrawals(archive):
    reading = log(
        ("CPI", "2020-01-01", 1, "2020-06-01", "2020-06-09"),
        ("CPI", "2020-01-01", 1, "2020-06-10", "2020-06-19"),
        ("CPI", "2020-01-01", 2, "2020-06-20", "2020-06-25"),
        ("CPI", "2020-01-01", 3, "2020-07-01", "9999-12-31"),
        ("CPI", "2020-02-01", 4, "2020-06-05", None),
    )
    archive.add(reading, at("2021-01-01"))
    assert listed(archive) == [
        ("2020-01", 1, "2020-02-04"),
        ("2020-02", 4, "2020-06-05"),
        ("2020-01", 2, "2020-06-20"),
        ("2020-01", -1, "2020-06-26"),
        ("2020-01", 3, "2020-07-01"),
    ]


def test_the_korean_revision_log_equals_a_row_filter(archive):
    path = shared("data/korea/vintages/revisions.csv")
    table = pd.read_csv(path, parse_dates=["date", "valid_from", "valid_to"])
    archive.add(Reading("file", path.name, table), at("2021-04-01"))
    read = archive.history
    table = table[table["series"].isin(list(CATALOGUE))]
    entered = table.groupby("series")["valid_from"].min()
    days = pd.concat([table["valid_from"], table["valid_to"].dropna()]).drop_duplicates().sort_values()
    for day in days[::5]:
        valid = table[(table["valid_from"] <= day) & ~(table["valid_to"] < day)]
        in_log = read.observations[read.observations["series"].isin(entered.index[entered <= day])]
        assert snapshot(in_log, day) == as_dict(valid)
    assert (read.real_time_from, read.series["GDP"].vintages_from) == (date(2020, 5, 13), date(2019, 6, 10))
    assert read.rebasings == () and read.held.empty


def test_a_rebasing_is_seen_from_the_unit_or_the_levels_and_never_spliced(archive):
    levels = np.linspace(90, 110, 24) * np.random.default_rng(1).normal(1, 0.02, 24)
    noise = np.random.default_rng(0).normal(1, 0.02, 24)
    archive.add(download({"EXP": "천불"}, CPI=levels, PPI=levels, EXP=levels), at("2022-02-01"))
    rebased = np.r_[[np.nan] * 12, (levels[12:] / 1.07).round(1)]
    later = download({"EXP": "백만불"}, CPI=rebased, PPI=levels * noise, EXP=levels)
    archive.add(later, at("2022-03-01"))
    assert archive.history.rebasings == ((date(2022, 3, 1), "CPI"), (date(2022, 3, 1), "EXP"))
    assert snapshot(archive.history.observations, "2022-03-01") == as_dict(later.table)


def test_a_rebasing_is_seen_in_a_log(archive):
    months = [f"2020-{month:02}-01" for month in range(1, 13)]
    old = [("CPI", month, 105, "2021-02-01", "2021-02-28") for month in months]
    archive.add(log(*old, *(("CPI", month, 100, "2021-03-01", None) for month in months)), at("2022-01-01"))
    assert archive.history.rebasings == ((date(2021, 3, 1), "CPI"),)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (monthly(CPI=[1, np.inf]), "CPI has no finite value for 2020-02"),
        (pd.concat([monthly(CPI=[1]), monthly(CPI=[2])]), "CPI has two values for 2020-01"),
        (pd.concat([monthly("1900-01", CPI=[1]), monthly(CPI=[2])]), "1900 to 2020; the limit is 100"),
    ],
)
def test_a_faulty_reading_is_refused_before_it_is_stored(archive, table, message):
    with pytest.raises(InputError, match=message):
        archive.add(Reading("file", "a.csv", table), at("2021-01-01"))
    assert archive.history.batches == []


def test_files_that_are_too_long_together_are_refused(archive):
    archive.add(file("a.csv", start="1900-01", CPI=[1]), at("2021-01-01"))
    with pytest.raises(InputError, match="limit is 100 years"):
        archive.add(file("b.csv", PPI=[1]), at("2021-01-01"))
    assert list(archive.history.origins) == ["CPI"]


def test_writers_at_once_lose_nothing(archive):
    names = ["CPI", "PPI", "EXP", "IMP"]
    with ThreadPoolExecutor(4) as pool:
        added = pool.map(lambda name: archive.add(download(**{name: [1]}), at("2021-01-01")), names * 2)
    assert sum(added) == 4
    assert sorted(archive.history.origins) == sorted(names)


def test_a_full_disk_leaves_the_archive_as_it_was(archive, monkeypatch):
    def write_half(table, path, **options):
        path.write_bytes(b"PAR1")
        raise OSError(errno.ENOSPC, "No space left on device")

    archive.add(download(CPI=[1]), at("2021-01-01"))
    monkeypatch.setattr(archive_module.pq, "write_table", write_half)
    with pytest.raises(StoreError, match="No space left"):
        archive.add(download(CPI=[2]), at("2021-01-02"))
    assert listed(archive) == [("2020-01", 1, "2020-02-04")]


def test_a_damaged_or_missing_batch_is_named(archive):
    archive.add(download(CPI=[1]), at("2021-01-01"))
    archive.add(download(CPI=[1, 2]), at("2021-01-02"))
    first = min(archive.home.archive.glob("*.parquet"))
    first.write_bytes(first.read_bytes()[:100])
    with pytest.raises(StoreError, match=first.name):
        archive.archive.record()
    first.unlink()
    with pytest.raises(StoreError, match="lacks batch 00000001"):
        archive.archive.record()
