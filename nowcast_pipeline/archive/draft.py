"""One series while an arrival or a decision is written into the record."""

import json
from collections.abc import Iterable

import numpy as np

from nowcast_pipeline.archive.batches import FROM_AGENCY
from nowcast_pipeline.archive.dating import NEVER, FixedDays, unless_fixed
from nowcast_pipeline.archive.gate import Hold
from nowcast_pipeline.archive.record import (
    HELD,
    IN_USE,
    LATE,
    NO_ROWS,
    REBASED,
    REPLACED,
    Record,
    altered,
    last_of_each_period,
    make_rows,
    positions,
    standing,
)
from nowcast_pipeline.config.catalogue import SeriesSpec
from nowcast_pipeline.dates.periods import EPOCH_MONTH
from nowcast_pipeline.dates.releases import release_dates

# A period that was due this long before it came is history, and no release.
OVERDUE = np.timedelta64(35, "D")


class Draft:
    """`in_use` and `last` have a row for each of the `starts`: the period's last in use, and its very last."""

    def __init__(self, record: Record, spec: SeriesSpec, months: np.ndarray, ruling: int) -> None:
        self.record, self.spec, self.ruling = record, spec, ruling
        self.starts = months[:: spec.months_per_period]
        self.due = release_dates(spec, self.starts)
        self._stored, self._added = record.standing(spec.name), [NO_ROWS]
        self._read(self._stored)

    def _read(self, rows: np.ndarray) -> None:
        self.in_use = self.blank_rows(np.ones(len(self.starts), bool))
        self.last = self.in_use.copy()
        self.vintage_days: set[np.datetime64] = set()
        self.is_downloaded = False
        self._note(rows)

    def _note(self, rows: np.ndarray) -> None:
        for table, chosen in ((self.in_use, rows[rows["status"] == IN_USE]), (self.last, rows)):
            chosen = last_of_each_period(chosen)
            table[positions(self.starts, chosen["period"])] = chosen
        vintages = rows[self.record.are_vintages(rows)]
        # A part of a log may end its values on days whose vintages are in the next part.
        self.vintage_days.update(np.unique(vintages["seen"][~np.isnan(vintages["value"])]))
        self.is_downloaded |= bool(self.record.of_kind(vintages, "download").any())

    @property
    def added(self) -> np.ndarray:
        return np.concatenate(self._added)

    @property
    def rows(self) -> np.ndarray:
        return standing(np.concatenate([self._stored, self.added]))

    @property
    def values(self) -> np.ndarray:
        return self.in_use["value"].copy()

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.in_use["value"])

    @property
    def held(self) -> np.ndarray:
        return self.last["status"] == HELD

    def is_official(self, day: np.datetime64) -> np.ndarray:
        """Which values in use the agency itself had given by that day."""
        return self.record.of_kind(self.in_use, *FROM_AGENCY) & (self.in_use["seen"] <= day)

    def last_vintage_before(self, day: np.datetime64) -> np.datetime64:
        return max((seen for seen in self.vintage_days if seen < day), default=NEVER)

    def blank_rows(self, where: np.ndarray, **columns: object) -> np.ndarray:
        defaults = {"period": self.starts[where], "value": np.nan, "seen": NEVER}
        return make_rows(int(where.sum()), **defaults | columns)

    def write(self, rows: np.ndarray) -> None:
        if len(rows):
            self._added.append(altered(rows, ruling=self.ruling))
            self._note(self._added[-1])

    def replace(self, where: np.ndarray) -> None:
        """As if those periods had never had a row."""
        rows = self.last[where & (self.last["batch"] > 0)]
        self._added.append(altered(rows, status=REPLACED, reason="", facts="", ruling=self.ruling))
        self._read(self.rows)

    def hold(self, rows: np.ndarray, holds: Iterable[Hold]) -> None:
        """Write those rows as held, each for the reason of the hold that has its period."""
        at = positions(self.starts, rows["period"])
        for hold in holds:
            facts = dict(hold.facts)
            if "at" in facts:  # a position means nothing outside the gate
                facts["at"] = int(self.starts[int(facts["at"])].astype(int)) + EPOCH_MONTH
            facts["from"] = str(self.starts[hold.positions[0]])  # tells one hold from another
            chosen = rows[np.isin(at, hold.positions)]
            self.write(altered(chosen, status=HELD, reason=hold.reason, facts=json.dumps(facts)))

    def take(self, rows: np.ndarray, *, rebased: bool) -> None:
        """Put dated rows to use."""
        at = positions(self.starts, rows["period"])
        overdue = ~self.known[at] & (self.due[at] + OVERDUE < rows["known_from"]) & ~np.isnan(rows["value"])
        # What a revision log adds in a later vintage, the agency did publish only then.
        on_time = self.record.of_kind(rows, "typed", *(["log"] if self.known.any() else []))
        is_late = (overdue & ~on_time).sum() > self.known.sum()
        self.write(
            altered(rows, status=IN_USE, reason=REBASED if rebased else LATE if is_late else "", facts="")
        )

    def let_in(self, rows: np.ndarray, fixed: FixedDays, *, rebased: bool) -> None:
        """Held rows count from today, but history and a log's vintages from their own days unless those are fixed."""
        name, batch = self.spec.name, self.record.batch(self.ruling)
        keeps_day = np.isnat(rows["known_from"]) | (
            self.record.of_kind(rows, "log") & (rows["reason"] != "future")
        )
        may_rewrite = fixed.may_rewrite(name, batch, has_values=bool(self.known.any()))
        proposed = np.where(keeps_day & (keeps_day.all() or not rebased), rows["known_from"], fixed.day)
        due = np.minimum(self.due[positions(self.starts, rows["period"])], rows["seen"])
        # An agency's value was part of its later vintages all along. A plain file's is part of none.
        vintages = self.vintage_days if self.record.of_kind(rows, "file").any() else ()
        fixed_through = NEVER if may_rewrite else max([fixed.through(name), *vintages])
        days = unless_fixed(proposed, due, fixed.day, fixed_through)
        seen = np.where(days == fixed.day, fixed.day, rows["seen"])
        self.take(altered(rows, known_from=days, seen=seen), rebased=rebased)

    def with_withdrawals(self, rows: np.ndarray, gone: np.ndarray, today: np.datetime64) -> np.ndarray:
        """Held rows on a new base, and the withdrawal of the periods that stay on the old one."""
        first = rows[np.argsort(rows["seen"], kind="stable")[:1]]
        day = first["known_from"][0] if self.record.of_kind(first, "log")[0] else today
        leaving = self.blank_rows(gone, known_from=day, seen=first["seen"][0], batch=first["batch"][0])
        return np.concatenate([rows, leaving])
