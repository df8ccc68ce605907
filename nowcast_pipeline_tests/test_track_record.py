from datetime import date

import numpy as np
import pandas as pd
import pytest

from nowcast_pipeline.evaluation.track_record import NOWCAST_COLUMNS, track_record
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.track_record import read_track_record, store_track_record
from nowcast_pipeline.reporting.record import RecentRecord
from nowcast_pipeline.store.tables import make_rows, to_frame, write_parquet
from nowcast_pipeline_tests.command_line import nowcast, query
from nowcast_pipeline_tests.desk_studies import plain_study, with_outturns


def view(study):
    return query(study.home, "FROM track_record").set_index("target")


def test_the_view_has_the_last_nowcast_before_each_release(tmp_path):
    study = with_outturns(tmp_path)
    rows = view(study)
    hybrid = query(study.home, "FROM forecasts WHERE model = 'hybrid'").set_index(["target", "as_of"])
    # The second quarter came out on a cut-off day, so that day's cell is too late.
    for target, day in {"2010Q2": "2010-07-10", "2010Q3": "2010-10-20", "2010Q4": "2011-01-20"}.items():
        assert rows["as_of"][target] == pd.Timestamp(day)
        assert rows["forecast"][target] == hybrid["forecast"][target, pd.Timestamp(day)]
    assert rows.loc["2010Q3", ["first_release", "consensus"]].tolist() == [0.7, 0.8]
    assert rows["error"]["2010Q3"] == pytest.approx(rows["forecast"]["2010Q3"] - 0.7)
    assert rows["error"]["2010Q1"] == pytest.approx(rows["forecast"]["2010Q1"] - rows["latest"]["2010Q1"])
    assert np.isnan(rows["forecast"]["2011Q1"]), "the backtest stopped weeks before that release"


def test_what_was_published_stands_but_not_on_the_day_of_the_release(tmp_path):
    study = with_outturns(tmp_path)
    for day, said in ((date(2011, 1, 20), 7.0), (date(2011, 1, 26), 8.0)):
        rows = outlook(study, date(2011, 1, 20)).table.assign(
            as_of=pd.Timestamp(day), forecast=said, published_at=pd.Timestamp(day), experiment="", data_key=""
        )
        write_parquet(study.results.folder("published") / f"{day}.parquet", make_rows("published", rows))
    store_track_record(study)
    assert view(study).loc["2010Q4", ["forecast", "published"]].tolist() == [7.0, True]


def test_a_second_import_changes_only_what_it_covers_and_a_bad_one_nothing(tmp_path):
    study = with_outturns(tmp_path)
    with_outturns(tmp_path, "period,release_date,first_release\n2010Q3,2010-10-27,0.6\n", study)
    (tmp_path / "bad.csv").write_text("period,release_date,first_release\n2010Q4,soon,9\n")
    ended = nowcast("import", "--outturns", tmp_path / "bad.csv", "--home", study.home.path)
    assert ended.status == 1 and "bad.csv" in ended.err
    rows = view(study).loc["2010Q2":"2010Q4"]
    assert rows["first_release"].tolist() == [1.5, 0.6, 0.5] and rows["consensus"].tolist() == [1.2, 0.8, 0.4]
    assert read_track_record(study).forecasters["Our desk"]["2010Q3"] == 0.9


def test_a_past_day_knows_no_later_release_or_poll(tmp_path):
    record = read_track_record(with_outturns(tmp_path), date(2011, 1, 20))
    assert record.releases.index[-1] == record.forecasters.index[-1] == record.final().index[-1] == "2010Q3"


def test_a_poll_for_the_coming_release_counts_from_the_day_of_its_import(tmp_path):
    study = with_outturns(tmp_path)
    assert RecentRecord(study, study.settings.today()).consensus("2011Q1") == 1.37
    assert np.isnan(RecentRecord(study, date(2011, 4, 20)).consensus("2011Q1"))


def test_past_errors_are_taken_at_the_same_stage_of_their_quarter():
    record = read_track_record(plain_study())
    days = record.at_stage("2011Q1", date(2011, 2, 28))["as_of"]
    assert days[["2010Q2", "2010Q4"]].tolist() == [pd.Timestamp("2010-05-31"), pd.Timestamp("2010-11-30")]
    assert record.at_stage("2011Q1", date(2011, 4, 15))["as_of"]["2010Q3"] == pd.Timestamp("2010-10-10")


@pytest.mark.parametrize(("seen", "expected"), [("2020-04-24", -1.41), ("2020-06-05", -1.4)])
def test_the_archives_first_release_serves_unless_it_was_downloaded_weeks_late(seen, expected):
    days = {"known_from": pd.Timestamp(seen), "came_out": pd.Timestamp("2020-04-23")}
    archived = pd.DataFrame({"target": ["2020Q1"], "first_release": -1.41, "latest": -1.3} | days)
    stated = dict.fromkeys(["release_date", "due"], days["came_out"])
    outturns = pd.DataFrame({"target": ["2020Q1"], "name": "first_release", "value": -1.4} | stated)
    no_nowcasts = to_frame("track_record", [])[["target", *NOWCAST_COLUMNS]]
    record = track_record(no_nowcasts, archived, outturns)
    assert record.final()["first_release"].tolist() == [expected]
