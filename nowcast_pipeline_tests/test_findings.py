"""Each data check fires on its fault, names the series, and clears in time."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import yaml

from nowcast_pipeline.config.catalogue import load_catalogue
from nowcast_pipeline.evaluation.findings import CHECKS, TEXTS, render
from nowcast_pipeline.evaluation.model_checks import outlook_findings
from nowcast_pipeline.pipeline.configuration import remembered
from nowcast_pipeline.pipeline.findings import data_findings
from nowcast_pipeline.pipeline.findings import findings as all_findings
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline_tests.arrivals import Bare, data_findings_on, evening
from nowcast_pipeline_tests.shared_data import shared_table
from nowcast_pipeline_tests.small_study import small_panel, small_study

CATALOGUE = load_catalogue()
MONTHS = pd.date_range("2010-01", "2021-12", freq="MS")
NOISE = np.random.default_rng(3).normal(0.002, 0.01, (len(MONTHS), 2))
LEVELS = pd.DataFrame(100 * np.exp(NOISE.cumsum(axis=0)), MONTHS, ["PROD", "EXP"])
# A strong season is no outlier.
LEVELS.loc[MONTHS.month == 1, "EXP"] *= 0.8


@pytest.fixture
def archive(tmp_path):
    return Bare(tmp_path)


def add(archive, wide, day, source="ecos", **units):
    table = wide.rename_axis("date").reset_index().melt("date", var_name="series").dropna()
    archive.add(Reading(source, "data.csv", table, units), datetime.fromisoformat(f"{day}T18:00+09:00"))


def found(archive, day):
    history = archive.history
    findings = data_findings_on(history, CATALOGUE, date.fromisoformat(day))
    return {(finding.check, finding.series): render(finding, CATALOGUE, "en").text for finding in findings}


def test_an_empty_archive_has_no_findings(archive):
    assert found(archive, "2021-01-01") == {}


@pytest.mark.parametrize(
    ("periods", "factor", "unit", "check", "words"),
    [
        (slice(None), 1, "", None, ""),
        (slice("2020-06", "2020-06"), 1.01, "", None, ""),
        (slice("2020-06", "2020-06"), 1.04, "", "large_revision", "2020-06 was revised"),
        (slice("2020-06", "2020-06"), 10, "", "held", "for 2020-06, where it was"),
        (
            slice("2015-01", "2015-03"),
            np.nan,
            "",
            "held",
            "came without 3 value(s) that it had before (2015-01 to",
        ),
        (slice("2021-01", "2021-01"), 1.085, "", "outlier", "for 2021-01"),
        (slice("2021-01", "2021-01"), 0, "", "held", "is 0 for 2021-01"),
        (slice(None), 0.9, "", "rebasing", "rebased on 2021-03-02"),
        (slice(None), 1000, "원", "changed_unit", "from '천원' to '원'"),
    ],
)
def test_a_fault_raises_its_own_check_and_clears(archive, periods, factor, unit, check, words):
    add(archive, LEVELS[:"2020-12"], "2021-01-31", PROD="천원")
    changed = LEVELS.copy()
    changed.loc[periods, "PROD"] *= factor
    add(archive, changed[:"2021-01"], "2021-03-02", PROD=unit or "천원")
    findings = found(archive, "2021-03-02")
    assert list(findings) == ([(check, "PROD")] if check else [])
    assert all(words in message for message in findings.values())
    add(archive, (LEVELS if check == "held" else changed)[:"2021-05"], "2021-06-30", PROD=unit or "천원")
    assert found(archive, "2021-06-30") == {}


def test_the_rebasing_of_many_series_is_one_finding(archive):
    names = ["PROD", "PRODMAN", "PRODSER", "PRODMIN", "MAFSHIP", "MAFINVEN", "RETAILSALES"]
    noise = np.random.default_rng(4).normal(0.002, 0.01, (len(MONTHS), len(names)))
    wide = pd.DataFrame(100 * np.exp(noise.cumsum(axis=0)), MONTHS, names)
    add(archive, wide[:"2020-12"], "2021-01-31")
    add(archive, 0.9 * wide[:"2021-01"], "2021-03-02")
    [message] = found(archive, "2021-03-02").values()
    assert "and 1 more were rebased on 2021-03-02" in message


def test_a_failed_download_is_flagged_until_one_succeeds(archive):
    add(archive, LEVELS[:"2020-12"], "2021-01-31")
    arrived = datetime.fromisoformat("2021-02-01T18:00+09:00")
    archive.log_download(arrived, {"EXP": "ERROR-500", "CPI": "INFO-200"})
    findings = found(archive, "2021-02-01")
    assert list(findings) == [("failed_download", "EXP"), ("failed_download", "CPI")]
    assert "ERROR-500. The last good data serve." in findings["failed_download", "EXP"]
    assert "a series that has none is left out" in findings["failed_download", "CPI"]
    archive.log_download(arrived, {})
    assert found(archive, "2021-02-01") == {}


def test_a_series_turns_late_and_then_dead_and_many_late_ones_are_stale_data(archive):
    table = small_panel(date(2011, 3, 18)).query("series != 'EXP' or date < '2011'")
    archive.add(Reading("ecos", "ECOS", table), evening(date(2011, 3, 18)))
    due = CATALOGUE["EXP"].calendar.due(2011 * 12)
    assert ("late_or_dead", "EXP") not in found(archive, str(due + timedelta(14)))
    [message] = found(archive, str(due + timedelta(15))).values()
    assert message.startswith(
        f"Exports (EXP) is 15 days late: it ends at 2010-12, and more was due on {due}."
    )
    findings = found(archive, str(due + timedelta(184)))
    assert list(findings) == [("fresh_data", ""), ("late_or_dead", "EXP")]
    assert "looks discontinued" in findings["late_or_dead", "EXP"]


def test_a_backtest_is_judged_on_its_own_last_day(tmp_path, first_run):
    study = small_study(tmp_path, small_panel().query("series != 'EXP' or date < '2011-04'"))
    assert "late_or_dead" not in {finding.check for finding in data_findings(study)}
    whole = Study(study.home, study.choices | {"end": None})
    assert [finding.series for finding in data_findings(whole) if finding.check == "late_or_dead"] == ["EXP"]
    # The end of a run is not remembered, and a report on its last day is no staler for that.
    later = Study(first_run[0], remembered(first_run[0]) | {"end": None})
    assert "fresh_data" not in {
        finding.check for finding in all_findings(later, outlook(later, date(2011, 3, 31)))
    }


def test_clean_korean_data_raise_few_findings(archive):
    table = shared_table("data/korea/vintages/panel_2021-03.csv")
    archive.add(Reading("file", "panel.csv", table), datetime.fromisoformat("2026-01-01T00:00+09:00"))
    assert found(archive, "2020-12-31") == {}
    assert len(found(archive, "2021-02-28")) <= 2


def test_weights_and_bands_that_rest_on_their_priors_are_flagged_until_the_record_is_long_enough(tmp_path):
    study = small_study(
        tmp_path, models=["ar1", "trend"], hybrid={"benchmarks_only": []}, first_cell="2008-10"
    )

    def kinds_on(day):
        return {finding.kind for finding in outlook_findings(outlook(study, day))}

    assert kinds_on(date(2009, 6, 30)) == {"prior_weights", "prior_bands"}
    assert kinds_on(date(2011, 11, 30)) == set()


def test_every_finding_has_all_its_parts_in_both_languages_and_no_english_in_korean():
    english, korean = (yaml.safe_load((TEXTS / f"{own}.yaml").read_bytes()) for own in ("en", "ko"))
    assert english["checks"].keys() == korean["checks"].keys() == CHECKS.keys()
    assert (
        english["kinds"].keys() == korean["kinds"].keys()
        and english["phrases"].keys() == korean["phrases"].keys()
    )
    for section in ("checks", "kinds"):
        for name, parts in korean[section].items():
            assert parts.keys() >= english[section][name].keys() - {"seen"}
            for text in parts.values():
                assert "{cause}" not in text and not re.search(
                    "[A-Za-z]", re.sub(r"`.*?`|\{\w+\}", "", text)
                ), text
