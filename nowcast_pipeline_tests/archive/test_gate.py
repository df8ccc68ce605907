"""Each kind of slip is held, in a first file and in a later one, and true data pass."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline_tests.arrivals import Bare, evening, scaled
from nowcast_pipeline_tests.shared_data import shared, shared_table
from nowcast_pipeline_tests.small_study import SERIES, due_dates, small_panel

KOREA = load_catalogue()
TODAY = date(2012, 2, 5)
GOOD = small_panel(TODAY, [*SERIES, "PRODMIN", "UEMPR"])
EARLIER = small_panel(date(2011, 12, 31), [*SERIES, "PRODMIN", "UEMPR"])


def after(folder, *tables, source="file", catalogue=KOREA, day=TODAY):
    home = Bare(folder, catalogue)
    for number, table in enumerate(tables):
        home.add(Reading(source, f"{number}.csv", table), evening(day))
    return home.history


def points(table):
    current = table.drop_duplicates(["series", "date"], keep="last").dropna(subset="value")
    return set(current[["series", "date", "value"]].itertuples(index=False, name=None))


def changed(series, change):
    own = GOOD["series"] == series
    return GOOD.assign(value=GOOD["value"].mask(own, change(GOOD.loc[own, "value"]))).dropna()


def swapped(one, other, first, last="2999"):
    names = GOOD["series"].replace({one: other, other: one})
    return GOOD.assign(series=GOOD["series"].mask(GOOD["date"].between(first, last), names))


SLIPS = {
    "times 100": (scaled(GOOD, "PROD", 100, "2011-12"), "decimal"),
    "a tenth": (scaled(GOOD, "EXP", 0.1, "2011-12"), "decimal"),
    "years ago": (scaled(GOOD, "PROD", 10, "2005-06", "2005-06"), "decimal"),
    "in a recession": (scaled(GOOD, "PRODMIN", 10, "2008-11", "2008-11"), "decimal"),
    "the first value": (scaled(GOOD, "CPI", 1000, "2000-01", "2000-01"), "decimal"),
    "a survey": (scaled(GOOD, "BSI_ENV", 10, "2012-01"), "decimal"),
    "a unit for years": (scaled(GOOD, "EXP", 1000, "2009-01"), "decimal"),
    "growth times 100": (scaled(GOOD, "GDP", 100, "2011-10"), "jump"),
    "years of levels": (scaled(GOOD, "GDP", 1e5, "2009-01"), None),
    "many decimals": (changed("PROD", lambda v: v * np.where(np.arange(len(v)) % 9 == 4, 10, 1)), "decimal"),
    "growth times 10": (scaled(GOOD, "GDP", 10, "2009-04", "2009-04"), "jump"),
    "digits": (scaled(GOOD, "PROD", 1.09, "2011-12"), "jump"),
    "sign": (scaled(GOOD, "PROD", -1, "2011-12"), "sign"),
    "sign of a rate": (scaled(GOOD, "UEMPR", -1, "2011-12"), "sign"),
    "zero": (scaled(GOOD, "PROD", 0, "2011-12"), "zero"),
    "zeros of a survey": (scaled(GOOD, "BSI_ENV", 0, "2003-01", "2005-12"), "zero"),
    "base break": (scaled(GOOD, "PROD", 0.9, "2011-09"), "base_break"),
    "one swapped row": (swapped("PROD", "CPI", "2011-12", "2011-12"), None),
    "levels": (changed("GDP", lambda v: 4e5 * (1 + v / 100).cumprod()), "level"),
    "year on year": (changed("GDP", lambda v: v.rolling(4).sum()), None),
    "annualised": (changed("GDP", lambda v: 4 * v), None),
    "fractions": (changed("GDP", lambda v: v / 100), None),
    "growth for an index": (changed("PROD", lambda v: 100 * v.pct_change()), "growth_rate"),
}
# Only the history shows these.
LATER_SLIPS = {
    "a month late": (changed("PROD", lambda v: v.shift()), "shifted"),
    "another unit": (changed("EXP", lambda v: v / 1000), "unit"),
    "swapped columns": (swapped("PROD", "PRODSER", "2000-01"), "swapped"),
    "a small base break": (scaled(GOOD, "EXP", 1.04, "2011-06"), "base_break"),
    "a quarter early": (changed("GDP", lambda v: v.shift(-1)), "shifted"),
    "a revised sign": (scaled(GOOD, "GDP", -1, "2009-04", "2009-04"), "sign"),
    "a revised zero": (scaled(GOOD, "GDP", 0, "2009-04", "2009-04"), "zero"),
    "another series": (
        changed("CPI", lambda v: v * np.random.default_rng(0).normal(1, 0.01, len(v))),
        "different",
    ),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_in_a_first_file_is_held_and_nothing_else(tmp_path, slip):
    table, kind = SLIPS[slip]
    history = after(tmp_path, table)
    assert points(history.held) == points(table) - points(GOOD)
    assert points(history.observations) == points(table) & points(GOOD)
    assert kind is None or set(history.held["kind"]) == {kind}


# Only their size shows these, and an agency's download does not get that test.
BY_SIZE = {
    "digits",
    "base break",
    "one swapped row",
    "a revised sign",
    "a small base break",
}
ALL_SLIPS = SLIPS | LATER_SLIPS


@pytest.mark.parametrize("slip", sorted(BY_SIZE - {"base break"}))
def test_an_agencys_large_move_passes_from_a_download_and_from_a_log(tmp_path, slip):
    table = ALL_SLIPS[slip][0]
    assert points(after(tmp_path / "download", EARLIER, table, source="ecos").observations) == points(table)
    first, second = EARLIER.assign(valid_from="2011-12-31"), table.assign(valid_from=str(TODAY))
    assert points(after(tmp_path / "log", pd.concat([first, second])).observations) == points(table)


@pytest.mark.parametrize(
    ("slip", "source"),
    [*((slip, "file") for slip in ALL_SLIPS), *((slip, "ecos") for slip in ALL_SLIPS if slip not in BY_SIZE)],
)
def test_a_slip_in_a_later_arrival_is_held_until_a_good_one_replaces_it(tmp_path, slip, source):
    table, _ = ALL_SLIPS[slip]
    history = after(tmp_path, EARLIER, table, source=source)
    assert points(history.held) == points(table) - points(GOOD)
    assert points(history.observations) == points(EARLIER) | (points(table) & points(GOOD))
    assert slip not in LATER_SLIPS or LATER_SLIPS[slip][1] in set(history.held["kind"])
    mended = after(tmp_path, GOOD, source=source)
    assert mended.held.empty and points(mended.observations) == points(GOOD)


@pytest.mark.parametrize("source", ["file", "ecos"])
@pytest.mark.parametrize("first", ["2005-01", "2011-06"])
def test_a_held_stretch_stays_held_when_it_is_sent_again(tmp_path, source, first):
    home, broken = Bare(tmp_path), scaled(GOOD, "PROD", 1.2, first)
    stored = [home.add(Reading(source, "data", table), evening(TODAY)) for table in (GOOD, broken, broken)]
    assert stored == [True, True, False] and points(home.history.observations) == points(GOOD)


def test_a_hundredfold_revision_is_held_even_in_a_growth_rate_near_zero(tmp_path):
    flat = scaled(GOOD, "GDP", 0.002, "2011-10")
    assert after(tmp_path, flat, scaled(flat, "GDP", 100, "2011-10")).held["kind"].tolist() == ["decimal"]


def test_a_whole_row_in_another_unit_is_no_crisis(tmp_path):
    table = GOOD.assign(value=GOOD["value"].mask(GOOD["date"] == "2011-12", GOOD["value"] * 10))
    assert points(after(tmp_path, table).held) == points(table) - points(GOOD)


@pytest.mark.parametrize(
    ("factor", "next_factor", "held_months"),
    [(0.85, 0.85, []), (0.85, 1, [11]), (0.85, 0.6, [11, 12]), (10, 10, [11, 12])],
)
def test_a_later_value_at_a_held_level_lets_it_in_unless_that_is_another_unit(
    tmp_path, factor, next_factor, held_months
):
    table = scaled(scaled(GOOD, "PROD", factor, "2011-11", "2011-11"), "PROD", next_factor, "2011-12")
    months = [table[table["date"] == month] for month in ("2011-11", "2011-12")]
    assert after(tmp_path, GOOD[GOOD["date"] < "2011-11"], months[0]).held["series"].tolist() == ["PROD"]
    assert after(tmp_path, months[1]).held["date"].dt.month.tolist() == held_months


def test_a_step_near_the_end_of_a_first_file_gets_in_when_the_series_goes_on_from_there(tmp_path):
    stepped = scaled(GOOD, "PROD", 1.12, "2010-03")
    assert set(after(tmp_path, stepped[stepped["date"] < "2011-12"]).held["kind"]) == {"base_break"}
    assert after(tmp_path, stepped[stepped["date"] == "2011-12"]).held.empty


def test_an_old_break_in_a_first_file_costs_one_value_and_no_growth_rate_spans_it(tmp_path):
    held = after(tmp_path, scaled(GOOD, "PROD", 0.8, "2005-01")).held
    assert held[["series", "date"]].values.tolist() == [["PROD", pd.Timestamp("2005-01")]]


def test_a_period_that_cannot_be_out_yet_is_held(tmp_path):
    early = pd.DataFrame({"series": ["GDP"], "date": [pd.Timestamp("2012-01")], "value": [0.0]})
    assert after(tmp_path, GOOD, early).held["kind"].tolist() == ["future"]


def test_a_lone_move_is_let_in_once_related_series_bear_it_out(tmp_path):
    slump = GOOD
    for name in ("PROD", "PRODMIN", "PRODSER", "RETAILSALES"):
        slump = scaled(slump, name, 0.88, "2011-12")
    lone = slump[(slump["series"] == "PRODSER") | (slump["date"] < "2011-12")]
    assert after(tmp_path, lone).held["series"].tolist() == ["PRODSER"]
    assert after(tmp_path, slump[(slump["series"] != "PRODSER") & (slump["date"] == "2011-12")]).held.empty


@pytest.mark.parametrize("source", ["file", "ecos"])
def test_a_rebasing_is_taken_whole_and_a_short_one_is_never_spliced(tmp_path, source):
    rebased = changed("PROD", lambda v: (v / 1.17).round(1)).query("series == 'PROD'")
    short = after(tmp_path, EARLIER, rebased.tail(5), source=source)
    assert points(short.observations) == points(EARLIER) and len(points(short.held)) == 5
    whole = after(tmp_path, rebased.query("date >= '2005'"), source=source)
    assert whole.held.empty
    assert points(whole.observations.query("series == 'PROD'")) == points(rebased.query("date >= '2005'"))


@pytest.mark.parametrize("name", ["panel.csv", "full.csv", "vintages/panel_2021-03.csv"])
def test_nothing_of_koreas_panels_is_held(tmp_path, name):
    assert after(tmp_path, shared_table(f"data/korea/{name}"), day=date(2026, 1, 1)).held.empty


def test_a_first_file_with_a_series_a_month_out_of_step_is_seen_from_its_relatives(tmp_path):
    table = shared_table("data/korea/panel.csv")
    table.loc[table["series"] == "PROD", "date"] += pd.DateOffset(months=1)
    held = after(tmp_path, table, day=date(2026, 1, 1)).held
    assert set(zip(held["series"], held["kind"], strict=True)) == {("PROD", "shifted")}


@pytest.mark.parametrize(("first", "last"), [("2008-11", "2009-02"), ("2020-03", "2020-07")])
def test_koreas_crises_pass_as_they_are_released(tmp_path, first, last):
    table = shared_table("data/korea/panel.csv")
    due = due_dates(table, KOREA)
    files = [table[due < first], *(table[due == day] for day in np.unique(due[due.between(first, last)]))]
    history = after(tmp_path, *files, day=date(2026, 1, 1))
    # A value that was held for a while would be taken with a later batch than its own.
    sources = {f"{number}.csv": len(own) for number, own in enumerate(files)}
    assert history.observations["source"].value_counts().to_dict() == sources


def test_under_one_value_in_5000_of_other_economies_is_held(tmp_path):
    us = Path(__file__).parents[2] / "examples" / "us" / "catalogue.csv"
    world = [(own, own / "catalogue.csv") for own in sorted(shared("data/world").glob("*/"))]
    for folder, catalogue in [(shared("data/us"), us), *world]:
        table = pd.read_csv(folder / "panel.csv", parse_dates=["date"])
        held = after(
            tmp_path / folder.name, table, catalogue=load_catalogue(catalogue), day=date(2027, 1, 1)
        ).held
        assert len(held) < len(table) / 5000, held
