"""Rule 5: what can be checked exactly is, from any source and in a first file too."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.pipeline.corrections import set_aside
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline_tests.arrivals import Bare, evening, scaled, values
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.desk_studies import copy_of, plain_study
from nowcast_pipeline_tests.shared_data import shared, shared_table
from nowcast_pipeline_tests.small_study import small_panel

KOREA = load_catalogue()
TODAY = date(2012, 2, 5)
NAMES = [name for name, spec in KOREA.items() if spec.role != "indicator" or name in ("GDP", "EXP", "PROD")]
GOOD = small_panel(TODAY, NAMES)
EARLIER = small_panel(date(2011, 12, 31), NAMES)
CASES = Path(__file__).parents[1] / "cases"


def with_value(series, period, value):
    return GOOD.assign(value=GOOD["value"].mask((GOOD["series"] == series) & (GOOD["date"] == period), value))


def value_of(series, period):
    return values(GOOD)[series, pd.Timestamp(period)]


SEASON = np.where(GOOD["series"] == "PROD", 1 + 0.04 * np.sin(GOOD["date"].dt.month), 1)
SLIPS = {
    "growth beside its level": with_value("GDP", "2010-07", value_of("GDP", "2010-07") - 0.5),
    "a level beside its growth": scaled(GOOD, "GDP_LEVEL", 1.005, "2010-07", "2010-07"),
    "consumption at an annual rate": scaled(GOOD, "CONSUMPTION_LEVEL", 4, "2000"),
    "government at an annual rate": scaled(GOOD, "GOVCONS_LEVEL", 4, "2000"),
    "imports at an annual rate": scaled(GOOD, "IMPORTS_LEVEL", 4, "2000"),
    "services at an annual rate": scaled(GOOD, "VA_SERVICES", 4, "2000"),
    "the total at an annual rate": scaled(GOOD, "GDP_LEVEL", 4, "2000"),
    "ten days for twenty": with_value("EXP_DAYS_1_20", "2012-01", value_of("EXP_DAYS_1_10", "2012-01")),
    "twenty days for the month": with_value(
        "EXP_FULL_MONTH", "2012-01", value_of("EXP_DAYS_1_20", "2012-01")
    ),
    "unadjusted production": GOOD.assign(value=GOOD["value"] * SEASON),
}


@pytest.mark.parametrize("source", ["file", "ecos"])
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_contradiction_is_held_and_nothing_else_until_it_is_corrected(tmp_path, slip, is_first, source):
    home = Bare(tmp_path)
    for number, table in enumerate([*[EARLIER] * (not is_first), SLIPS[slip]]):
        home.add(Reading(source, f"{number}.csv", table), evening(TODAY))
    assert values(home.history.held).items() == values(SLIPS[slip]).items() - values(GOOD).items()
    home.add(Reading(source, "good.csv", GOOD), evening(TODAY))
    assert home.history.held.empty


def test_growth_that_was_saved_without_decimals_is_held_against_the_level_that_stays(tmp_path):
    (home := Bare(tmp_path)).add(Reading("file", "good.csv", GOOD), evening(TODAY))
    home.add(
        Reading("file", "rounded.csv", GOOD.query("series in ('GDP', 'GDP_LEVEL')").round({"value": 0})),
        evening(TODAY),
    )
    growth = home.history.series["GDP"].current["value"]
    assert np.abs(growth - GOOD.query("series == 'GDP'")["value"]).max() < 0.16


@pytest.mark.parametrize("name", ["CONSUMPTION_LEVEL", "VA_MANUFACTURING", "GDP_LEVEL"])
def test_one_of_the_accounts_is_never_rebased_alone(tmp_path, name):
    home = Bare(tmp_path)
    for table in (EARLIER, scaled(GOOD, name, 1.3, "2000")):
        home.add(Reading("ecos", "ECOS", table), evening(TODAY))
    assert set(home.history.held["series"]) == {name}


def typed(series, period, value):
    return Reading(
        "typed", "typed", pd.DataFrame({"series": [series], "date": pd.Timestamp(period), "value": value})
    )


def test_a_revised_growth_rate_gets_in_once_its_level_is_revised_too(tmp_path):
    (home := Bare(tmp_path)).add(Reading("file", "panel.csv", GOOD), evening(TODAY))
    growth = value_of("GDP", "2011-10") + 0.4
    home.add(typed("GDP", "2011-10", growth), evening(TODAY))
    assert home.history.held["kind"].tolist() == ["growth_and_level"]
    home.add(
        typed("GDP_LEVEL", "2011-10", value_of("GDP_LEVEL", "2011-07") * (1 + growth / 100)), evening(TODAY)
    )
    assert home.history.held.empty and home.history.series["GDP"].current["value"][-1] == growth


def test_a_typed_level_does_not_hold_the_agencys_growth(tmp_path):
    (home := Bare(tmp_path)).add(Reading("ecos", "ECOS", EARLIER), evening(TODAY))
    home.add(typed("GDP_LEVEL", "2011-10", 1.005 * value_of("GDP_LEVEL", "2011-10")), evening(TODAY))
    home.add(Reading("ecos", "ECOS", GOOD.query("series == 'GDP'")), evening(TODAY))
    assert home.history.held.empty and len(home.history.batches) == 3


def test_ten_days_typed_for_twenty_are_held_even_where_the_home_lacks_them(tmp_path):
    (home := Bare(tmp_path)).add(Reading("file", "panel.csv", EARLIER), evening(TODAY))
    home.add(typed("EXP_DAYS_1_20", "2012-01", value_of("EXP_DAYS_1_10", "2012-01")), evening(TODAY))
    assert home.history.held["series"].tolist() == ["EXP_DAYS_1_20"]


def test_a_new_base_year_for_all_the_accounts_passes(tmp_path):
    (home := Bare(tmp_path)).add(Reading("ecos", "ECOS", EARLIER), evening(TODAY))
    rebased = GOOD.assign(value=GOOD["value"] * np.where(GOOD["series"].str.contains("LEVEL|VA_"), 1.12, 1))
    home.add(Reading("ecos", "ECOS", rebased), evening(TODAY))
    assert home.history.held.empty


def outturns(study, folder, change=lambda table: table):
    rows = study.history.observations.query("series == 'GDP' and date >= '2008'")
    table = pd.DataFrame({"period": rows["date"].dt.to_period("Q"), "release_date": rows["known_from"]})
    table = table.assign(
        first_release=(rows["value"] + 0.1).round(1), consensus=(0.8 * rows["value"]).round(1)
    )
    change(table.reset_index(drop=True)).to_csv(folder / "outturns.csv", index=False)
    return nowcast("import", "--outturns", folder / "outturns.csv", "--home", study.home.path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda t: t.assign(first_release=4 * t["first_release"]), "first_release are about 4 times"),
        (lambda t: t.assign(consensus=4 * t["first_release"]), "consensus are about 4 times"),
        (lambda t: t.assign(first_release=3e5 + t.index * 2e3), "are they levels"),
        (lambda t: t.assign(first_release=t["first_release"].rolling(4).sum()), "on the year before"),
        (lambda t: t.assign(period=t["period"] + 1), "a period late"),
        (lambda t: t.assign(release_date=t["release_date"] + pd.Timedelta(days=91)), "far from the calendar"),
    ],
)
def test_outturns_of_the_wrong_kind_are_refused(tmp_path, change, words):
    study = copy_of(plain_study(), tmp_path)
    ended = outturns(study, tmp_path, change)
    assert ended.status == 1 and words in ended.err and "outturns.csv" in ended.err
    assert len(study.archive.batches()) == 1


@pytest.mark.parametrize(
    ("column", "wrong"), [("release_date", pd.Timestamp("2010-09-07")), ("consensus", 9.0)]
)
def test_one_impossible_cell_among_outturns_is_held(tmp_path, column, wrong):
    study = copy_of(plain_study(), tmp_path)
    outturns(study, tmp_path, lambda t: t.assign(**{column: t[column].mask(t["period"] == "2010Q3", wrong)}))
    assert query(study.home, "SELECT date FROM held")["date"].tolist() == [pd.Timestamp("2010-07")]


def test_the_true_outturns_of_other_economies_pass(tmp_path):
    polls = pd.read_csv(shared("data/polls/world.csv"))
    for code, economy in {
        "BR": "BRA",
        "CA": "CAN",
        "DE": "DEU",
        "GB": "GBR",
        "IT": "ITA",
        "JP": "JPN",
    }.items():
        folder, home = shared(f"data/world/{economy}"), ("--home", tmp_path / code)
        polls[polls["economy"] == code].drop(columns="economy").to_csv(tmp_path / "polls.csv", index=False)
        assert (
            nowcast("import", folder / "panel.csv", "--config", folder / "settings.yaml", *home).status == 0
        )
        ended = nowcast("import", "--outturns", tmp_path / "polls.csv", *home)
        assert ended.status == 0 and "Held" not in ended.err, ended.err


def test_a_wrong_outturn_is_held_and_can_be_accepted_and_set_aside(tmp_path):
    study = copy_of(plain_study(), tmp_path)

    def first_release():
        return nowcast(
            "sql", "SELECT first_release FROM track_record WHERE target = '2010Q3'", "--home", study.home.path
        ).out.split()[1:]

    ended = outturns(
        study,
        tmp_path,
        lambda t: t.assign(first_release=t["first_release"].mask(t["period"] == "2010Q3", 7.0)),
    )
    assert ended.status == 0 and "nowcast accept GDP --outturns" in ended.err and first_release() == ['""']
    assert query(study.home, "SELECT series, value FROM held").values.tolist() == [["GDP: first_release", 7]]
    assert nowcast(
        "accept", "GDP", "--outturns", "--home", study.home.path
    ).status == 0 and first_release() == ["7.0"]
    assert nowcast("set-aside", "2", "--home", study.home.path).status == 0 and first_release() == ['""']
    assert query(study.home, "FROM outturns").empty and query(study.home, "FROM held").empty


def test_a_first_release_without_its_date_gets_the_calendars(tmp_path):
    study = copy_of(plain_study(), tmp_path)
    assert (
        outturns(
            study, tmp_path, lambda t: t.assign(release_date=t["release_date"].mask(t["period"] == "2010Q3"))
        ).status
        == 0
    )
    row = query(study.home, "FROM track_record WHERE target = '2010Q3'").iloc[0]
    assert row["release_date"] == pd.Timestamp("2010-10-26") and np.isfinite(row["first_release"])


def test_the_case_of_annualised_outturns(tmp_path):
    case, home = CASES / "annualised_outturns", ("--home", tmp_path)
    assert nowcast("import", case / "panel.csv", "--config", case / "settings.yaml", *home).status == 0
    ended = nowcast("import", "--outturns", case / "outturns.csv", *home)
    assert ended.status == 1 and "4 times the archive's growth" in ended.err


@pytest.mark.parametrize("polls", ["polls/korea.csv", "korea/advance.csv"])
def test_koreas_true_outturns_pass(tmp_path, polls):
    assert nowcast("import", shared("data/korea/full.csv"), "--home", tmp_path).status == 0
    assert nowcast("import", "--outturns", shared(f"data/{polls}"), "--home", tmp_path).status == 0
    assert nowcast("sql", "SELECT count(*) AS n FROM held", "--home", tmp_path).out == "n\n0\n"


def test_koreas_true_accounts_pass_and_an_annual_rate_among_them_does_not(tmp_path):
    table = scaled(shared_table("data/korea/full.csv"), "CONSUMPTION_LEVEL", 4, "1900")
    (home := Bare(tmp_path)).add(Reading("file", "full.csv", table), evening(date(2022, 6, 1)))
    assert set(home.history.held["series"]) == {"CONSUMPTION_LEVEL"}


def test_what_a_batch_bore_out_is_held_again_once_that_is_set_aside(tmp_path):
    (home := Bare(tmp_path)).add(Reading("file", "panel.csv", GOOD), evening(TODAY))
    growth = value_of("GDP", "2011-10") + 0.4
    home.add(typed("GDP", "2011-10", growth), evening(TODAY))
    home.add(
        typed("GDP_LEVEL", "2011-10", value_of("GDP_LEVEL", "2011-07") * (1 + growth / 100)), evening(TODAY)
    )
    assert set_aside(home.study(), [3], [], "", print).history.held["series"].tolist() == ["GDP"]
    assert set_aside(home.study(), [3], [], "", print, undo=True).history.held.empty


def test_outturns_need_no_dates_at_all(tmp_path):
    study = copy_of(plain_study(), tmp_path)
    for change in (lambda t: t.drop(columns="release_date"), lambda t: t.assign(release_date=None)):
        assert outturns(study, tmp_path, change).status == 0
        assert query(study.home, "FROM track_record WHERE target = '2010Q3'")["consensus"].notna().all()
