import re
import shutil
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.api import Desk
from nowcast_pipeline.forecast.fit import Fit
from nowcast_pipeline.models.base import FitSummary
from nowcast_pipeline.panel.provenance import Provenance
from nowcast_pipeline.pipeline.backfill import fill, fill_hybrid
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.stages import model_stage
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.reporting.charts.figures import history_chart
from nowcast_pipeline.reporting.charts.svg import picture
from nowcast_pipeline.reporting.html.heat_map import heat_map
from nowcast_pipeline.reporting.html.report import write_briefing, write_report
from nowcast_pipeline.reporting.html.tables import main_releases
from nowcast_pipeline.reporting.wording import figure
from nowcast_pipeline.store.tables import make_rows, write_parquet
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.desk_studies import (
    AWKWARD,
    LAST_DAY,
    Page,
    awkward_study,
    copy_of,
    english_words,
    plain_study,
    with_outturns,
)
from nowcast_pipeline_tests.small_study import backfill, due_dates, small_panel, small_study


@pytest.fixture(scope="module")
def reports():
    return {language: write_report(plain_study(), language=language) for language in ("ko", "en")}


def stored(name, query):
    study = plain_study()
    return study.table(name, study.span).query(query)


def fourth_quarter():
    """GDP in 2010Q4 as it stood on the last day."""
    rows = plain_study().history.observations.query("series == 'GDP' and known_from <= '2011-03-31'")
    return rows["value"][rows["date"] == "2010-10-01"].iloc[-1]


def test_the_first_screen_has_the_stored_forecast_and_its_largest_causes(reports):
    study, text = plain_study(), Page(reports["en"]).text
    own = "model == 'hybrid' and target == '2011Q1'"
    before, after = stored("forecasts", own)["forecast"].iloc[-2:]
    band = stored("bands", "target == '2011Q1'").iloc[-1]
    assert f"Nowcast 2011 Q1 {figure(after, 2)}% % q/q · due" in text
    assert f"68% band {figure(band['lower_68'], 2)} to" in text
    moved = f"{'up' if after > before else 'down'} {abs(after - before):.2f} pp"
    assert f"nowcast is {moved} since 20 Mar 2011." in text

    news = stored("news", f"{own} and as_of >= '2011-03-31'")
    along = [row for row in news.itertuples() if row.impact * np.sign(after - before) >= 0.005]
    largest = sorted(along, key=lambda row: -abs(row.impact))[:3]
    causes = text.split("The main cause")[1].split("pp)")[: len(largest)]
    for row, cause in zip(largest, causes, strict=True):
        name = study.catalogue[row.series].label if row.kind == "release" else "the models' weights"
        assert f"{name} (" in cause
        assert float(cause.split("(")[1].split()[0].replace("−", "-")) == pytest.approx(row.impact, abs=0.005)
    assert "Pseudo-real-time" in text and "Simulated" not in text
    assert "not converged" not in text


def test_the_korean_report_says_the_same_in_korean(reports):
    text = Page(reports["ko"]).text
    forecast = stored("forecasts", "model == 'hybrid' and target == '2011Q1'")["forecast"].iloc[-1]
    assert f"전망치 2011년 1분기 {figure(forecast, 2)}%" in text
    assert "전산업 생산" in text and english_words(text) == set()


def test_the_path_is_the_stored_forecasts_whether_or_not_the_news_is_stored(tmp_path):
    expected = stored("forecasts", "model == 'hybrid' and target == '2011Q1'")
    bare = copy_of(plain_study(), tmp_path)
    shutil.rmtree(bare.home.experiments)
    for study in (plain_study(), bare):
        path = Briefing(study).path.forecasts
        assert list(path.index) == list(expected["as_of"])
        np.testing.assert_allclose(path, expected["forecast"], atol=1e-8)


@pytest.mark.parametrize("restated", [0.0, 0.75])
def test_the_change_is_measured_from_what_was_last_published(tmp_path, restated):
    study = copy_of(plain_study(), tmp_path)
    for day in (date(2011, 2, 3), date(2011, 2, 17), LAST_DAY):
        rows = outlook(study, day).table.assign(experiment="other", data_key="")
        rows = rows.assign(
            published_at=datetime(day.year, day.month, day.day), forecast=rows["forecast"] + restated
        )
        write_parquet(study.results.folder("published") / f"{day}.parquet", make_rows("published", rows))
    move = Briefing(study, date(2011, 3, 15)).move
    assert move.start == date(2011, 2, 17)
    assert move.before == pytest.approx(outlook(study, move.start).table["forecast"][0] + restated)
    assert move.news["impact"].sum() == pytest.approx(move.change, abs=1e-8)
    assert move.news.query("kind == 'restated'")["impact"].sum() == pytest.approx(-restated)


def test_the_scorecard_counts_only_what_was_published_by_the_day():
    early = Briefing(plain_study(), date(2011, 1, 20)).scorecard
    assert set(early.forecasts["target"]) == {"2010Q3"} and set(early.errors["horizon"]) == {-1}
    actual = fourth_quarter()
    misses = (
        stored("forecasts", "model == 'ar1' and target == '2010Q4' and horizon == 0")["forecast"] - actual
    )
    row = Briefing(plain_study()).scorecard.errors.query("model == 'ar1' and horizon == 0").iloc[0]
    assert (row["n"], row["rmse"]) == (1, pytest.approx(np.sqrt((misses**2).mean())))


def test_errors_are_placed_at_their_days_to_the_release():
    errors = Briefing(plain_study()).scorecard.by_days_to_release["hybrid"]
    made = stored("forecasts", "model == 'hybrid' and target == '2010Q4'")[::-1]
    actual, due = fourth_quarter(), pd.Timestamp(plain_study().catalogue["GDP"].calendar.due(2010 * 12 + 11))
    np.testing.assert_allclose(errors.index, (due - made["as_of"]).dt.days, atol=1)
    np.testing.assert_allclose(errors, (made["forecast"] - actual).abs())


def test_a_report_of_a_past_day_is_blind_to_later_data_and_leaves_latest_alone(tmp_path, reports):
    day, study, panel = date(2011, 2, 14), plain_study(), small_panel()
    later = due_dates(panel, study.catalogue) > pd.Timestamp(day)
    assert later.any()
    other = backfill(
        small_study(tmp_path, panel.assign(value=panel["value"].mask(later, 1.5 * panel["value"])))
    )
    pages = [write_report(own, day).read_text().replace(own.results.experiment, "") for own in (study, other)]
    assert pages[0] == pages[1]
    assert "Outcomes inside the 68% band" in pages[0]
    assert (study.home.reports / "latest.html").read_bytes() == reports["en"].read_bytes()


def test_names_stay_text_and_failed_checks_are_named():
    page = Page(write_report(awkward_study()))
    assert "script" not in page.tags
    assert all(name in page.text for name in AWKWARD.values())
    for words in ("not converged", "Equal weights", "too short to say how far", "No scores yet"):
        assert words in page.text
    assert "checks passed" not in page.text


def test_the_first_cell_of_a_record_has_nothing_to_compare_with():
    assert "first nowcast on record" in Page(write_report(awkward_study(), date(2011, 3, 10))).text


def test_a_monthly_target_with_one_model_stored_and_bad_data(tmp_path):
    panel = small_panel().query(
        "series != 'PROD' and not (series in ['EXP', 'SENT'] and date > '2010-03-01')"
    )
    study = small_study(
        tmp_path, panel, target="CPI", first_cell="2010-12", start="2010-12", tuned_before="2012-01-01"
    )
    fill(study, [model_stage("ar1")], study.span)
    text = Page(write_report(study)).text
    for words in (
        "Consumer prices, Mar 2011",
        "% m/m, log",
        "Nowcast Mar 2011",
        "Forecast Apr 2011",
        "Year on year",
        "Tuned in sample",
        "Stale data",
        "Model left out The model “Bridge: production” is left out as of 31 Mar 2011: it needs All-industry",
        "Late or discontinued Exports (EXP)",
        "There are no data for All-industry production",
        "Too few stored forecasts to score: Hybrid",
    ):
        assert words in text
    korean = write_report(study, language="ko")
    korean.write_text(re.sub("<code>.*?</code>", "", korean.read_text(encoding="utf-8")), encoding="utf-8")
    assert "유의 사항" in Page(korean).text and english_words(Page(korean).text) == set()


def test_simulated_data_and_the_in_sample_hybrid_are_labelled(tmp_path):
    hybrid = {"min_quarters": 4, "in_sample": True}
    study = copy_of(plain_study(), tmp_path, start="2009-01", models=["ar1", "dfm"], hybrid=hybrid)
    study.provenance = Provenance(simulated=True, real_time_from=None, downloads=())
    fill_hybrid(study, study.span)
    text = Page(write_report(study, date(2011, 1, 20))).text
    assert "South Korea (simulated)" in text
    assert "These data are simulated" in text.split("Nowcast 2010 Q4")[0]
    assert "Hybrid fitted in sample: hindsight, no forecast" in text


def test_a_network_that_learnt_a_constant_is_named(monkeypatch):
    constant = {"mean": FitSummary("nearly constant")}
    monkeypatch.setattr(Fit, "summary", lambda fit, name: constant.get(name, FitSummary()))
    found = {caution.title: caution.text for caution in Briefing(plain_study()).cautions}
    assert "“Recent mean” hardly responds" in found["Nearly constant network"]


def test_it_leads_with_the_next_quarter_to_be_published_unless_another_is_chosen():
    study, day = plain_study(), date(2011, 1, 20)
    forecasts = stored("forecasts", "model == 'hybrid'").set_index(["as_of", "target"])["forecast"]
    for target, chosen in (("2010Q4", None), ("2011Q3", "2011q3")):
        text, name = Page(write_report(study, day, target=chosen)).text, target.replace("Q", " Q")
        assert text.startswith(f"South Korea: Real GDP growth, {name}")
        assert f"{name} {figure(forecasts['2011-01-20', target], 2)}% % q/q · due" in text
        assert f"The {name} nowcast is" in text and f"How the {name} nowcast got here" in text
    assert Desk(study).explain(end=day).target == "2010Q4"
    since = Briefing(study, day, start=date(2010, 11, 30)).move
    assert [since.before, since.after] == pytest.approx(
        forecasts[:, "2010Q4"][["2010-11-30", "2011-01-20"]].tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "2010Q3"], "choose one of 2010Q4, 2011Q1"),
        (["--from", "2011-01-20"], "must be before"),
        (["--target", "2011Q4", "--from", "2010-12-31"], "2011Q4 was not yet forecast on 2010-12-31"),
    ],
)
def test_a_target_or_start_that_cannot_be_is_refused(options, message, tmp_path):
    for command in (["report"], ["export", "--out", tmp_path / "out"]):
        ended = nowcast(*command, "--as-of", "2011-01-20", *options, "--home", plain_study().home.path)
        assert ended.status == 1 and message in ended.err
    assert not (tmp_path / "out").exists()


def test_releases_to_watch_precede_the_figure_are_ranked_and_agree_with_the_headline():
    briefing = Briefing(plain_study(), date(2010, 12, 31))
    rows, due = main_releases(briefing), pd.Timestamp(briefing.forecast["due"])
    assert (briefing.next_releases["due"] > due).any() and all(row["due"] < due for row in rows)
    sizes = [abs(row["move"]) for row in rows]
    assert len(sizes) > 1 and sizes == sorted(sizes, reverse=True)
    table = Page(write_briefing(briefing)).text.split("Releases to watch")[1].split(" Track record")[0]
    assert table.endswith(" " + figure(briefing.forecast["forecast"], 2))


def test_the_track_record_and_the_trust_sentence_agree_with_a_hand_calculation(tmp_path):
    study = with_outturns(tmp_path)
    text, record = Page(write_report(study)).text, query(study.home, "FROM track_record").set_index("target")
    row = record.loc["2010Q3"]
    assert f"2010 Q3 20 Oct {figure(row['forecast'], 2)} 0.80 0.90 0.70 {figure(row['latest'], 2)}" in text
    own = (record["forecast"] - record["first_release"]).abs().mean()
    assert f"by {own:.2f} pp on average and the consensus by 0.17 pp, in the 3 quarters" in text
    assert "Consensus" not in text.split("What moved it")[0], "that poll was imported after the report's day"

    # The report's day is its quarter's last, so the nowcasts of the earlier quarters' last days count.
    bands = query(study.home, "FROM bands WHERE horizon = 0 AND vintage = 'end' AND month(as_of) % 3 = 0")
    bands = bands.set_index("target")[:"2010Q4"]
    latest = Briefing(study).scorecard.outcomes.set_index("target")["latest"]
    outcome = record["first_release"].fillna(latest)[bands.index]
    misses, held = (bands["forecast"] - outcome).abs(), outcome.between(bands["lower_68"], bands["upper_68"])
    assert (
        f"by {misses.mean():.2f} pp on average and by {misses.max():.2f} pp at worst "
        f"({misses.idxmax().replace('Q', ' Q')}), and the 68% band held {held.sum()} times in 8."
    ) in text.split("Last published")[0]


def test_the_heat_map_shows_a_surveys_change_and_its_level_apart(reports):
    briefing = Briefing(plain_study())
    rows = {row["name"]: row for rows in heat_map(briefing)["groups"].values() for row in rows}
    snapshot = briefing.origin.snapshot
    before, last = (own := snapshot.values[:, snapshot.names.index("PROD")])[~np.isnan(own)][-2:]
    published = [text for text, _, imputed in rows["PROD"]["entries"] if not imputed]
    assert (published[-1], rows["PROD"]["latest"]) == (figure(100 * (last / before - 1), 1, True), last)
    text = Page(reports["en"]).text
    assert f"Business survey: conditions points {rows['BSI_ENV']['entries'][0][0]}" in text
    assert "Change above the usual" in text and "norm" not in text and "scaled as" not in text


def test_the_country_is_named_only_where_it_is_known(tmp_path):
    assert Briefing(awkward_study()).country == ""
    for changes, name in (
        ({"seasonal": {"country": "US", "moving_holidays": []}}, "미국"),
        ({"report": {"country": "Peru"}}, "Peru"),
    ):
        study = copy_of(awkward_study(), tmp_path / name, **changes)
        assert Briefing(study, language="ko").country == name


def test_the_chart_for_dagster_is_an_svg_file():
    briefing = Briefing(awkward_study())
    texts = set(ElementTree.fromstring(picture(history_chart(briefing), briefing.stamp)).itertext())
    assert {"History and outlook", f"{AWKWARD['GDP']}, % q/q", briefing.stamp} <= texts
