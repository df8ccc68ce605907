"""From which day a value counts as known."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.archive.batches import Batch, Kind
from nowcast_pipeline.archive.publications import Publications
from nowcast_pipeline.archive.record import UNDATED, Record
from nowcast_pipeline.config.catalogue import Catalogue
from nowcast_pipeline.dates.cells import Cell

NEVER = np.datetime64("0001-01-01")


class Past(NamedTuple):
    """What a series has already. `fixed_through` is the last day on which a nowcast was made with it, or without it."""

    periods: np.ndarray
    is_downloaded: bool = False
    last_vintage: np.datetime64 = NEVER
    fixed_through: np.datetime64 = NEVER


def known_from(
    kind: Kind, periods: np.ndarray, due: np.ndarray, seen: np.datetime64, past: Past
) -> np.ndarray:
    """The day for each period that an arrival changes in one series, or UNDATED where the calendar is to date it.

    `due` are the calendar's days, and `seen` is the day of arrival or, in a revision log, of the vintage.
    """
    is_older = periods < past.periods[0] if len(past.periods) else np.ones(len(periods), bool)
    is_newer = periods > past.periods[-1] if len(past.periods) else is_older
    if kind == "typed":
        is_history = np.zeros(len(periods), bool)
    elif kind == "log":
        is_history = np.full(len(periods), not len(past.periods))
    elif not past.is_downloaded:
        is_history = np.ones(len(periods), bool)
    else:
        is_history = is_older & (kind == "download")
    days = unless_fixed(np.where(is_history, UNDATED, seen), due, seen, past.fixed_through)

    # History that would change a true vintage waits for its first new period, which it is a later vintage of.
    by_calendar = np.minimum(due, seen)
    if (by_calendar[np.isnat(days)] <= past.last_vintage).any():
        first_day = max(min(by_calendar[is_newer & np.isnat(days)], default=seen), past.last_vintage + 1)
        days = np.where(np.isnat(days) & (by_calendar < first_day), first_day, days)
    return days


def unless_fixed(
    days: np.ndarray, due: np.ndarray, seen: np.datetime64, fixed_through: np.datetime64
) -> np.ndarray:
    """The days, unless one is fixed. Then all become `seen`: no day may see new periods beside outdated levels."""
    would_be = np.where(np.isnat(days), np.minimum(due, seen), days)
    return np.full(len(days), seen) if (would_be <= fixed_through).any() else days


class Attempt(NamedTuple):
    """One try at downloading, whether or not it brought anything new. `cut_short` left series untried."""

    arrived: datetime
    source: str
    failures: dict[str, str]
    cut_short: bool


def first_failed(attempts: Iterable[tuple[date, Attempt]]) -> dict[str, date]:
    """For each series, the first day on which a download tried all series and failed on this one."""
    asked = [(day, name) for day, attempt in attempts if not attempt.cut_short for name in attempt.failures]
    return {name: day for day, name in sorted(asked, reverse=True)}


@dataclass(frozen=True)
class Circumstances:
    """All that judging and dating need to know of a home, besides its record."""

    catalogue: Catalogue
    target: str
    publications: Publications
    first_failed: dict[str, date]


class FixedDays:
    """The days that a batch may not change, because nowcasts were made on them."""

    def __init__(self, record: Record, batch: Batch, circumstances: Circumstances) -> None:
        self._record, self._batch, self._circumstances = record, batch, circumstances
        self._publication = circumstances.publications.last_before(batch.group, date.fromisoformat(batch.day))
        earlier = [day for number, day in record.reach.items() if number < batch.group]
        published = [str(self._publication.as_of)] if self._publication else []
        # Whatever the clock says, nothing arrives before what the home has already.
        self.day = np.datetime64(max([batch.day, *earlier, *published]))
        self.clock_is_behind = batch.day < str(self.day)
        self._cut_off = Cell.on_or_before(date.fromisoformat(str(self.day)) - timedelta(1)).as_of

    def may_rewrite(self, series: str, batch: Batch, *, has_values: bool) -> bool:
        """Whether a command said so: `import --replace`, `backdate`, or `set-aside` of all that the series had.

        The next history stands in for that only if the last publication still had it.
        """
        record, last = self._record, self._publication
        stands_in = not has_values and any(
            not last or other.number <= last.batches < record.set_aside[other.number, series]
            for other in self._record.earlier(self._batch, series)
            if (other.number, series) in record.set_aside
        )
        return batch.rewrites_past or stands_in or (self._batch.group, series) in record.backdated

    def published(self, series: str) -> np.datetime64:
        """A series that the catalogue did not have then was lacking from nothing."""
        last = self._publication
        return np.datetime64(last.as_of) if last and series in last.series else NEVER

    def through(self, series: str) -> np.datetime64:
        """The last publication's day, or the last cut-off if the series was being downloaded by then."""
        asked = [self._circumstances.first_failed.get(series, date.max)]
        asked += [
            date.fromisoformat(other.day)
            for other in self._record.earlier(self._batch, series)
            if other.is_download and (other.number, series) not in self._record.set_aside
        ]
        # Without the target's history there were no nowcasts.
        was_real_time = series != self._circumstances.target and min(asked) <= self._cut_off
        return max(self.published(series), np.datetime64(self._cut_off) if was_real_time else NEVER)
