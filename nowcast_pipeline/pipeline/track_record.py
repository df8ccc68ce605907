"""A home's imported outturns, and its track record."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from nowcast_pipeline.archive.outturns import checked, outturns_entry
from nowcast_pipeline.archive.publications import standing_publications
from nowcast_pipeline.archive.record import closing_months, last_of_each_period
from nowcast_pipeline.dates.periods import parse_period, period_label
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.errors import Say
from nowcast_pipeline.evaluation.track_record import NOWCAST_COLUMNS, TrackRecord, track_record
from nowcast_pipeline.panel.provenance import GRACE
from nowcast_pipeline.pipeline.arrivals import announce, once_stored
from nowcast_pipeline.pipeline.scoring import actuals
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.tables import make_rows, to_frame
from nowcast_pipeline.store.views import update_database


def import_outturns(study: Study, path: Path, say: Say) -> None:
    """Keep a file of first releases and forecasts. It changes only the periods and columns that it has."""
    from nowcast_pipeline.sources.files import read_outturns

    target, before = study.catalogue[study.settings.target], len(study.archive.batches())
    wide = read_outturns(path, target.frequency)
    starts = pd.PeriodIndex(wide["period"], freq=target.frequency).to_timestamp()
    values = wide.drop(columns="period").assign(date=starts).set_index(["date", "release_date"])
    values = values.dropna(axis="columns", how="all")
    table = pd.concat(column.to_frame("value").assign(name=str(name)) for name, column in values.items())
    table = table.reset_index().assign(series=target.name)
    has_data = target.name in study.history.origins
    published = actuals(study) if has_data else pd.DataFrame({"target": [], "latest": []})
    periods = pd.PeriodIndex(published["target"], freq=target.frequency).to_timestamp().to_numpy("M8[M]")
    study.home.create()
    study.archive.add(
        lambda record: checked(
            outturns_entry(record, table, path.name, study.now()),
            target,
            periods,
            published["latest"].to_numpy(float),
        )
    )
    span = f"{wide['period'].iloc[0]} to {wide['period'].iloc[-1]}"
    say(f"{path.name}: {', '.join(values.columns)} of {target.name}, {span}, kept.")
    study = announce(study, before, say)
    if has_data:
        with once_stored(say):
            store_track_record(study)
            update_database(study.home)


def read_track_record(study: Study, day: date | None = None) -> TrackRecord:
    """As it stood on that day, or with all that the home knows."""
    outturns, calendar = study.history.outturns, study.catalogue[study.settings.target].calendar
    outturns = outturns[outturns["series"] == study.settings.target]
    due = pd.to_datetime([calendar.due(parse_period(period)) for period in outturns["target"]])
    return track_record(_nowcasts(study), _archived(study, day), outturns.assign(due=due), day)


def store_track_record(study: Study) -> None:
    rows = read_track_record(study).final().rename_axis("target").reset_index()
    study.results.replace("track_record", make_rows("track_record", rows))


def _nowcasts(study: Study) -> pd.DataFrame:
    """The hybrid's forecasts in the stored cells, and those that were published and not retracted."""
    keys = ["as_of", "scheme", "target", "basis"]
    bands = study.table("bands", study.cells).drop(columns="forecast")
    cells = study.table("forecasts", study.cells, ["hybrid"])[[*keys, "forecast"]].merge(bands, how="left")
    cells = cells[cells["scheme"] == study.settings.schemes[0]]
    published = to_frame("published", (own.rows for own in standing_publications(study.home.path)))[::-1]
    published = published[(published["series"] == study.settings.target) & (published["model"] == "hybrid")]
    rows = pd.concat([cells.assign(published=False), published.assign(published=True)])
    return rows[["target", *NOWCAST_COLUMNS]]


def _archived(study: Study, day: date | None) -> pd.DataFrame:
    """The periods published by that day: their values then, when the archive first had them, and when they came out.

    A download can be weeks late, so that is the calendar's day unless the archive had them earlier. A revision log
    is believed if it is near the calendar.
    """
    series = study.history.series[study.settings.target]
    spec, known = series.spec, series.changes[~np.isnan(series.changes["value"])]
    first = last_of_each_period(known[::-1])
    due, days = release_dates(spec, first["period"]), first["known_from"]
    is_stated = study.history.record.of_kind(first, "log") & (days <= due + np.timedelta64(GRACE.days, "D"))
    labels = [period_label(month, spec.months_per_period) for month in closing_months(first, spec).tolist()]
    dates = pd.DataFrame(
        {"known_from": days, "came_out": np.where(is_stated, days, np.minimum(days, due))}, labels
    )
    rows = actuals(study, day or date.max).join(dates, on="target")
    if day:
        months = rows["target"].map(parse_period).to_numpy(int)
        rows["latest"] = study.estimator.timeline.snapshot(day).transformed(spec.name, months)
    return rows.dropna(subset="latest")
