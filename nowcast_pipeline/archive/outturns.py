"""Imported first releases and other people's forecasts. Each column is a series of the record, as `GDP: consensus`."""

import json

import numpy as np
import pandas as pd

from nowcast_pipeline.archive.batches import Batch, Moment, digests_of, sent_by_series
from nowcast_pipeline.archive.gate.identities import misreading
from nowcast_pipeline.archive.gate.moves import shifted, usual_size
from nowcast_pipeline.archive.record import (
    HELD,
    IN_USE,
    Entry,
    Record,
    Rows,
    altered,
    laid_out,
    make_rows,
    positions,
    whole_years,
)
from nowcast_pipeline.config.catalogue import SeriesSpec
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.reading import FILE

FIRST_RELEASE, SEPARATOR = "first_release", ": "
# Later revisions stay within this many standard deviations of the target, plus a share of the largest figure
# of that period and the two beside it.
REVISED_BY, REVISED_SHARE = 2.5, 0.3
FORECAST_ALLOWANCE, UNPUBLISHED_ALLOWANCE = 3, 25  # times that
# No release comes this share of a period earlier or later than the calendar says.
OFF_CALENDAR = 0.6
MISREADINGS = {
    "annualised": "are about {times} times the archive's growth, as if annualised",
    "year_on_year": "look like growth on the year before",
    "fraction": "look like fractions, not per cent",
    "rounded": "have lost their decimals",
    "late": "are those of the period before: they look dated a period late",
    "early": "are those of the period after: they look dated a period early",
}


def outturn_series(record: Record) -> dict[str, tuple[str, str]]:
    """The target and the column of each."""
    return {
        name: (batch.units[name], name.removeprefix(batch.units[name] + SEPARATOR))
        for batch in record.batches
        if batch.kind == "outturns"
        for name in batch.digests
    }


def outturns_entry(record: Record, table: pd.DataFrame, origin: str, moment: Moment) -> Entry:
    """`table` has the target's name in `series`, and `name`, `date`, `value` and `release_date`. All is in use."""
    names = table["series"] + SEPARATOR + table["name"]
    sent = sent_by_series(table.assign(series=names, valid_from=table["release_date"]), origin)
    targets = dict(zip(names, table["series"], strict=True))
    digests = digests_of(sent, targets)
    batch = Batch(
        "outturns",
        FILE,
        origin,
        moment.time.isoformat(),
        str(moment.day),
        {name: digests[name] for name in targets},
        targets,
    )
    [batch] = record.numbered([batch])
    common = {"seen": moment.day, "batch": batch.number, "ruling": batch.number}
    rows = {
        name: make_rows(
            len(rows), period=rows["period"], value=rows["value"], known_from=rows["valid_from"], **common
        )
        for name, rows in sent.items()
    }
    return Entry([batch], {name: altered(rows, batch=batch.number) for name, rows in sent.items()}, rows)


def checked(entry: Entry, target: SeriesSpec, periods: np.ndarray, published: np.ndarray) -> Entry:
    """Hold the rows that the calendar or the target's `published` values contradict. Refuse a column of them."""
    origin, judged = entry.batches[0].origin, Rows()
    everything = np.concatenate([periods, *(rows["period"] for rows in entry.rows.values())])
    starts = whole_years(everything)[:: target.months_per_period]
    archived = np.full(len(starts), np.nan)
    archived[positions(starts, periods)] = published
    for name, rows in entry.rows.items():
        column = name.removeprefix(target.name + SEPARATOR)
        if kind := misreading(laid_out(rows, starts), archived, 12 // target.months_per_period):
            cause = MISREADINGS[kind].format(times=12 // target.months_per_period)
            raise InputError(
                f"{origin}: the values of {column} {cause}. Give them as the archive has {target.name}"
            )
        at = positions(starts, rows["period"])
        beside, given = archived[at], ~np.isnan(rows["value"])
        unlike = _unlike(rows["value"], archived, at, 1 if column == FIRST_RELEASE else FORECAST_ALLOWANCE)
        due = release_dates(target, rows["period"])
        limit = np.timedelta64(round(OFF_CALENDAR * 30 * target.months_per_period), "D")
        misdated = (np.abs(rows["known_from"] - due) > limit) & given
        # A release comes after its period, unless the calendar says otherwise, and before today.
        if column == FIRST_RELEASE:
            earliest = np.minimum(due, (rows["period"] + target.months_per_period).astype("M8[D]"))
            misdated |= given & (np.fmin(rows["known_from"], rows["seen"]) < earliest)
        for faulty, cause in (
            (
                misdated,
                f"the release dates are far from the calendar's for {target.name}: are the periods right?",
            ),
            (
                unlike,
                f"the values of {column} are nothing like the archive's {target.name}: are they levels?",
            ),
        ):
            if faulty.sum() > max(1, given.sum() / 2):
                raise InputError(f"{origin}: {cause}")
        rows = judged[name] = rows.copy()
        for row in np.flatnonzero(misdated | unlike):
            typical = beside[row] if not np.isnan(beside[row]) or not len(published) else published[-1]
            facts = (
                {"day": str(np.fmin(rows["known_from"], rows["seen"])[row]), "due": str(due[row])}
                if misdated[row]
                else {"beside": typical}
            )
            rows[row]["status"], rows[row]["facts"] = HELD, json.dumps(facts)
            rows[row]["reason"] = "release_date" if misdated[row] else "outturn"
    return entry._replace(rows=judged)


def _unlike(values: np.ndarray, archived: np.ndarray, at: np.ndarray, allowance: float) -> np.ndarray:
    """A period that the archive lacks is compared with the target's norm, and allowed to be a crisis."""
    if not len(published := archived[~np.isnan(archived)]):
        return np.zeros(len(values), bool)
    norm, around = np.median(published), np.abs([shifted(archived, lag) for lag in (-1, 0, 1)])
    limit = REVISED_BY * usual_size(published - norm) + REVISED_SHARE * np.nan_to_num(around).max(axis=0)[at]
    limit *= np.where(np.isnan(archived[at]), UNPUBLISHED_ALLOWANCE, allowance)
    return np.abs(values - np.nan_to_num(archived[at], nan=norm)) > limit


def outturns_table(record: Record, months_per_period: dict[str, int]) -> pd.DataFrame:
    """The rows in use, oldest import first."""
    found = []
    for name, (target, column) in outturn_series(record).items():
        rows = record.standing(name)
        for row in rows[rows["status"] == IN_USE]:
            batch = record.batch(row["batch"])
            period = pd.Period(str(row["period"]), "Q" if months_per_period.get(target, 3) == 3 else "M")
            found.append(
                (
                    batch.number,
                    batch.arrived,
                    row["seen"],
                    target,
                    str(period),
                    row["known_from"],
                    column,
                    row["value"],
                )
            )
    columns = ["batch", "imported_at", "imported_on", "series", "target", "release_date", "name", "value"]
    table = pd.DataFrame(found, columns=columns).sort_values("batch", kind="stable")
    imported_at = pd.to_datetime(table["imported_at"], utc=True, format="ISO8601").dt.tz_localize(None)
    kinds = {"imported_on": "M8[us]", "release_date": "M8[us]", "value": "f8", "target": "str", "name": "str"}
    return table.assign(imported_at=imported_at).astype(kinds)
