"""The record of what was known: a row for each value that the gate or a person ruled on, and the query that reads it.

Rows stand in the order in which they were written. A period's value on a day is that of its last row in use that was
known by then. It is held if its very last row is.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.archive.batches import FROM_AGENCY, KINDS, REWRITING, SENT, Batch
from nowcast_pipeline.config.catalogue import SeriesSpec
from nowcast_pipeline.dates.periods import EPOCH_MONTH, period_label
from nowcast_pipeline.dates.releases import release_dates

# A `replaced` row says that a file took the place of the period's earlier rows, on all days.
IN_USE, HELD, REPLACED = "in use", "held", "replaced"
# Reasons of rows in use. After either, no earlier fit suits the series.
REBASED, LATE = "rebased", "late"
UNDATED = np.datetime64("NaT", "D")

ROW = np.dtype(
    [
        ("period", "M8[M]"),  # its first month
        ("value", "f8"),  # NaN withdraws the period
        ("known_from", "M8[D]"),  # empty for history, which the release calendar dates when it is read
        ("seen", "M8[D]"),  # the day of arrival, or that of the vintage in a revision log
        ("batch", "i4"),  # the one that brought the value
        ("ruling", "i4"),  # the arrival or decision that gave it this status
        ("status", "O"),
        ("reason", "O"),
        ("facts", "O"),  # of a held value, as JSON: what its finding quotes
    ]
)
NO_ROWS, NOTHING_SENT = np.empty(0, ROW), np.empty(0, SENT)
Rows = dict[str, np.ndarray]  # by series


class Entry(NamedTuple):
    """What one command adds to the archive, all or nothing."""

    batches: list[Batch]
    sent: Rows
    rows: Rows


@dataclass(frozen=True)
class Record:
    """All batches, oldest first, with the values that they `sent` and the `rows` that came of them."""

    batches: list[Batch] = field(default_factory=list)
    sent: Rows = field(default_factory=dict)
    rows: Rows = field(default_factory=dict)

    def plus(self, entry: Entry) -> "Record":
        rewritten = {name for batch in entry.batches for name in batch.rewrote}
        kept = {name: rows for name, rows in self.rows.items() if name not in rewritten}
        return Record(
            [*self.batches, *entry.batches], joined(self.sent, entry.sent), joined(kept, entry.rows)
        )

    def numbered(self, batches: list[Batch]) -> list[Batch]:
        """The batches as the archive's next."""
        first = len(self.batches) + 1
        return [replace(batch, number=number, group=first) for number, batch in enumerate(batches, first)]

    def batch(self, number: int | np.integer) -> Batch:
        return self.batches[number - 1]

    def standing(self, series: str) -> np.ndarray:
        """The series' rows, less those that were set aside or replaced."""
        rows = self.rows.get(series, NO_ROWS)
        if aside := [number for number, name in self.set_aside if name == series]:
            acceptances = [number for number in aside if self.batch(number).kind == "accept"]
            rows = rows[~np.isin(rows["batch"], aside) & ~np.isin(rows["ruling"], acceptances)]
        return standing(rows)

    def sent_by(self, batch: Batch, series: str) -> np.ndarray:
        rows = self.sent.get(series, NOTHING_SENT)
        return rows[rows["batch"] == batch.number]

    def of_kind(self, rows: np.ndarray, *kinds: str) -> np.ndarray:
        """Which rows come from a batch of those kinds."""
        codes = self._kind_codes[rows["batch"]]
        return np.array([False, *(kind in kinds for kind in KINDS)])[codes]

    def are_vintages(self, rows: np.ndarray) -> np.ndarray:
        return self.of_kind(rows, *FROM_AGENCY) & (rows["status"] == IN_USE)

    @cached_property
    def _kind_codes(self) -> np.ndarray:
        """By batch number. Zero stands for no batch."""
        return np.array([0, *(1 + KINDS.index(batch.kind) for batch in self.batches)])

    @cached_property
    def set_aside(self) -> dict[tuple[int, str], int]:
        """The batch numbers and series that a person set aside, with the number of that decision."""
        aside: dict[tuple[int, str], int] = {}
        for batch in self.batches:
            if batch.kind == "set aside":
                aside = dict.fromkeys(_named(batch), batch.number) | aside
            elif batch.kind == "restore":
                restored = _named(batch)
                aside = {pair: number for pair, number in aside.items() if pair not in restored}
        return aside

    @cached_property
    def backdated(self) -> set[tuple[int, str]]:
        """The rulings and series that a person had dated by the calendar."""
        return {pair for batch in self.batches if batch.kind == "backdate" for pair in _named(batch)}

    @cached_property
    def by_series(self) -> dict[str, list[Batch]]:
        """Each series' arrivals and acceptances, set aside or not."""
        batches: dict[str, list[Batch]] = {}
        for batch in self.batches:
            for series in batch.digests if batch.kind not in REWRITING else ():
                batches.setdefault(series, []).append(batch)
        return batches

    def earlier(self, batch: Batch, series: str) -> list[Batch]:
        """The series' batches from before that one and its group, set aside or not."""
        return [other for other in self.by_series.get(series, []) if other.number < batch.group]

    def in_force(self, series: str) -> list[Batch]:
        """Those not set aside, from the last file on that replaced the series' history."""
        batches = [
            batch for batch in self.by_series.get(series, []) if (batch.number, series) not in self.set_aside
        ]
        start = max((batch.group for batch in batches if batch.whole), default=0)
        return [batch for batch in batches if batch.number >= start]

    def series_in_force(self, batch: Batch) -> list[str]:
        return [name for name in batch.digests if (batch.number, name) not in self.set_aside]

    @cached_property
    def reach(self) -> dict[int, str]:
        """The latest day that each batch in force speaks for, by its number. History alone speaks for none."""
        latest = np.full(len(self.batches) + 1, UNDATED)
        for rows in self.rows.values():
            rows = rows[~np.isnat(rows["known_from"])]
            np.fmax.at(latest, rows["ruling"], rows["known_from"])
        reach = {}
        for batch in self.batches:
            if batch.kind not in (*REWRITING, "outturns") and self.series_in_force(batch):
                if batch.kind == "download":
                    reach[batch.number] = batch.day
                elif not np.isnat(latest[batch.group]):
                    reach[batch.number] = min(batch.day, str(latest[batch.group]))
        return reach


def _named(decision: Batch) -> set[tuple[int, str]]:
    return {(number, series) for number in decision.refers_to for series in decision.digests}


def joined(earlier: Mapping[str, np.ndarray], later: Mapping[str, np.ndarray]) -> Rows:
    both = {name: np.concatenate([earlier[name], rows]) for name, rows in later.items() if name in earlier}
    return {**earlier, **later, **both}


def make_rows(count: int, **columns: object) -> np.ndarray:
    rows = np.zeros(count, ROW)
    return altered(rows, **{"status": IN_USE, "reason": "", "facts": "", "known_from": UNDATED, **columns})


def make_sent(periods: np.ndarray, values: np.ndarray, batch: int = 0) -> np.ndarray:
    no_days = {"valid_from": UNDATED, "valid_to": UNDATED}
    return altered(np.zeros(len(periods), SENT), batch=batch, period=periods, value=values, **no_days)


def altered(rows: np.ndarray, **columns: object) -> np.ndarray:
    rows = rows.copy()
    for name, values in columns.items():
        rows[name] = values
    return rows


def standing(rows: np.ndarray) -> np.ndarray:
    """One series' rows, less those of a period that a file has since replaced."""
    if not len(marks := np.flatnonzero(rows["status"] == REPLACED)):
        return rows
    periods, of_row = np.unique(rows["period"], return_inverse=True)
    last_mark = np.full(len(periods), -1)
    last_mark[of_row[marks]] = marks
    return rows[np.arange(len(rows)) > last_mark[of_row]]


def last_of_each_period(rows: np.ndarray) -> np.ndarray:
    return rows[::-1][np.unique(rows["period"][::-1], return_index=True)[1]]


def current(rows: np.ndarray) -> np.ndarray:
    """Of one series' standing rows, those that give its present values."""
    last = last_of_each_period(rows[rows["status"] == IN_USE])
    return last[~np.isnan(last["value"])]


def held(rows: np.ndarray) -> np.ndarray:
    last = last_of_each_period(rows) if (rows["status"] == HELD).any() else rows[:0]
    return last[last["status"] == HELD]


def on_new_base(rows: np.ndarray) -> np.ndarray:
    """Which held rows would take the place of the whole history."""
    return np.array(["replaces" in json.loads(facts) for facts in rows["facts"]], bool)


def days_known(rows: np.ndarray, spec: SeriesSpec) -> np.ndarray:
    """`known_from`, with history dated by the release calendar, though no later than it was seen."""
    by_calendar = np.minimum(release_dates(spec, rows["period"]), rows["seen"])
    return np.where(np.isnat(rows["known_from"]), by_calendar, rows["known_from"])


def changes(rows: np.ndarray, spec: SeriesSpec) -> np.ndarray:
    """The as-of query, for all days at once: the rows that changed a period's value, by period and day."""
    rows = rows[rows["status"] == IN_USE]
    rows = rows[np.argsort(rows["period"], kind="stable")]
    if not len(rows):
        return rows
    rows["known_from"] = days_known(rows, spec)
    # A row never shows if a later one of its period is known as early. One ascending key finds them in all periods.
    days = rows["known_from"].astype(int)
    key = rows["period"].astype(int) * (np.ptp(days) + 1) + days
    earliest_later = np.r_[np.minimum.accumulate(key[::-1])[::-1][1:], key.max() + 1]
    rows = rows[key < earliest_later]
    same_period = np.r_[False, rows["period"][1:] == rows["period"][:-1]]
    before = np.where(same_period, np.roll(rows["value"], 1), np.nan)
    return rows[differ(rows["value"], before)]


def differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Two empty values are the same."""
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def closing_months(rows: np.ndarray, spec: SeriesSpec) -> np.ndarray:
    """As `dates.periods` counts months."""
    return rows["period"].astype(int) + EPOCH_MONTH + spec.months_per_period - 1


def span_of(rows: np.ndarray, spec: SeriesSpec) -> str:
    """As in '2020Q1 to 2020Q3'."""
    months = closing_months(rows, spec)
    ends = (period_label(int(end), spec.months_per_period) for end in (months.min(), months.max()))
    return " to ".join(dict.fromkeys(ends))


def whole_years(periods: np.ndarray) -> np.ndarray:
    """Every month from the January of the first period to the December of the last, as the gate takes them."""
    return np.arange(periods.min().astype("M8[Y]"), periods.max().astype("M8[Y]") + 1, dtype="M8[M]")


def positions(starts: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Of the periods among a series' `starts`."""
    return np.searchsorted(starts, periods, side="right") - 1


def laid_out(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A value for each of the `starts`, NaN where there is none. Of several rows for a period, the last counts."""
    values = np.full(len(starts), np.nan)
    values[positions(starts, rows["period"])] = rows["value"]
    return values
