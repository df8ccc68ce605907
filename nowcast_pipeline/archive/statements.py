"""What a batch says about one series: a download of the whole, an edit of some cells, a log of each vintage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from nowcast_pipeline.archive.batches import Batch
from nowcast_pipeline.archive.record import (
    NOTHING_SENT,
    Record,
    differ,
    laid_out,
    last_of_each_period,
    make_sent,
)

ONE_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Statement:
    """Arrays have an entry for each period of the series, and `values` is NaN where the batch says nothing.

    A revision log has `withdrawn` periods in so many words. Others are `lacking` periods that the same file or
    service gave before. It has `unchanged` periods but no news of them. `is_first` marks the vintage with which a log
    begins the series' history.
    """

    batch: Batch
    seen: np.datetime64
    values: np.ndarray
    withdrawn: np.ndarray
    lacking: np.ndarray
    unchanged: np.ndarray | np.bool_ = np.False_
    is_first: bool = False

    def without(self, unchanged: np.ndarray) -> "Statement":
        unchanged = unchanged & ~np.isnan(self.values)
        return replace(self, values=np.where(unchanged, np.nan, self.values), unchanged=unchanged)


def earlier_versions(record: Record, batch: Batch, series: str) -> list[Batch]:
    """The batches that the same file or service sent before, set aside or not."""
    return [other for other in record.earlier(batch, series) if other.is_version_of(batch)]


def downloaded(record: Record, downloads: Sequence[Batch], series: str) -> np.ndarray:
    """The series as the last of a service's downloads had it. Each is stored as its difference from the one before."""
    rows = record.sent.get(series, NOTHING_SENT)
    rows = last_of_each_period(rows[np.isin(rows["batch"], [batch.number for batch in downloads])])
    return rows[~np.isnan(rows["value"])]


def difference(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """What turns one download of a series into the next. A period that has gone has no value."""
    periods = np.union1d(before["period"], now["period"])
    rows = make_sent(periods, laid_out(now, periods))
    return rows[differ(rows["value"], laid_out(before, periods))]


def repeated_series(record: Record, batch: Batch) -> set[str]:
    """Those of which the batch says just what was said last time."""
    if batch.kind == "download":
        return _repeated_in_download(record, batch)
    repeated = set()
    for name, digest in batch.digests.items():
        earlier = record.earlier(batch, name)
        if batch.edit:
            files = [other for other in _repeatable(record, batch, name) if other.source == batch.source]
            same = _versions_it_repeats(record, batch, name)[-1:] or files
        else:  # Sending it again undoes what others said in between.
            in_force = [other for other in earlier if (other.number, name) not in record.set_aside]
            last = [other for other in in_force if other.group == in_force[-1].group]
            same = [other for other in last if other.is_version_of(batch) and other.whole >= batch.whole]
        if any(other.digests[name] == digest for other in same):
            repeated.add(name)
    return repeated


def _repeatable(record: Record, batch: Batch, series: str) -> list[Batch]:
    """The earlier batches. One that was set aside after this one came is as if it had never come."""
    earlier = record.earlier(batch, series)
    return [other for other in earlier if record.set_aside.get((other.number, series), 0) < batch.number]


def _versions_it_repeats(record: Record, batch: Batch, series: str) -> list[Batch]:
    return [other for other in _repeatable(record, batch, series) if other.is_version_of(batch)]


def _repeated_in_download(record: Record, batch: Batch) -> set[str]:
    """Values come again if they last came with a later day. Those that were set aside do once the service has changed
    any of that download, or if the series has no other."""
    versions = {name: found for name in batch.digests if (found := _versions_it_repeats(record, batch, name))}
    last_ones = {name: found[-1] for name, found in versions.items() if found[-1].day <= batch.day}
    same = {name for name, last in last_ones.items() if last.digests[name] == batch.digests[name]}

    def is_aside(other: Batch, name: str) -> bool:
        return (other.number, name) in record.set_aside

    aside = {name: found[-1] for name, found in versions.items() if is_aside(found[-1], name)}
    mended = {last.number for name, last in aside.items() if name not in same}
    return same - {
        name
        for name, last in aside.items()
        if last.number in mended or all(is_aside(other, name) for other in versions[name])
    }


def of_table(
    record: Record, batch: Batch, series: str, starts: np.ndarray, day: np.datetime64
) -> tuple[Statement, np.ndarray]:
    """Of a download, a plain file or a typed value. Also gives the values of the version before, if that counts."""
    versions, nowhere = earlier_versions(record, batch, series), np.zeros(len(starts), bool)
    in_force = [other for other in versions if (other.number, series) not in record.set_aside]
    if batch.kind == "download":
        now = downloaded(record, [*versions, batch], series)
        before = downloaded(record, versions[: versions.index(in_force[-1]) + 1] if in_force else [], series)
    else:
        now = record.sent_by(batch, series)
        before = record.sent_by(in_force[-1], series) if batch.edit and in_force else NOTHING_SENT
    values, earlier = laid_out(now, starts), laid_out(before, starts)
    lacking = np.isnan(values) & ~np.isnan(earlier)
    # A file that keeps only its latest periods has not withdrawn the older ones.
    if batch.kind != "download":
        lacking &= np.cumsum(~np.isnan(values)) > 0
    return Statement(batch, day, values, nowhere, lacking), earlier


def log_events(record: Record, logs: Sequence[Batch], series: str, day: np.datetime64) -> np.ndarray:
    """Every new value and withdrawal in a series' revision logs, by `valid_from`, which is `day` at the latest."""
    events = []
    for log in logs:
        rows = record.sent_by(log, series)
        # A row that ends before its period's next begins leaves a gap. An end such as 9999-12-31 means "current".
        same_period = rows["period"][1:] == rows["period"][:-1]
        continued = np.r_[same_period & (rows["valid_from"][1:] <= rows["valid_to"][:-1] + ONE_DAY), False]
        gaps = rows[(rows["valid_to"] < day) & ~continued]
        gaps["value"], gaps["valid_from"] = np.nan, gaps["valid_to"] + ONE_DAY
        events += [gaps, rows]
    # On one day values come after withdrawals: where one file's row ends, another file's may go on.
    rows = np.concatenate(events)
    rows = rows[np.lexsort((~np.isnan(rows["value"]), rows["valid_from"]))]
    rows["valid_from"] = np.minimum(rows["valid_from"], day)
    return rows


def vintages(record: Record, events: np.ndarray, starts: np.ndarray) -> Iterator[Statement]:
    """A statement for each day of a log's events."""
    nowhere, first = np.zeros(len(starts), bool), 0
    for seen, run in groupby(events["valid_from"]):
        rows = events[first : (first := first + len(list(run)))]
        values = laid_out(rows, starts)
        withdrawn = np.isin(starts, rows["period"]) & np.isnan(values)
        yield Statement(record.batch(rows["batch"][-1]), seen, values, withdrawn, nowhere)


def in_order(record: Record, batches: Sequence[Batch], series: str) -> list[Batch]:
    """Files that came together, with the one that has the last word on the series last.

    That is the one that reaches the latest period, unless another only patches a small part of it.
    """
    periods = {batch.number: np.unique(record.sent_by(batch, series)["period"]) for batch in batches}

    def rank(batch: Batch) -> tuple[object, ...]:
        covered = periods[batch.number]
        is_patch = any(
            2 * len(covered) < len(other) and other[0] <= covered[0] and covered[-1] <= other[-1]
            for other in periods.values()
        )
        return is_patch, covered[-1], -len(covered), batch.digests[series], batch.origin

    return sorted(batches, key=rank) if batches[1:] else list(batches)
