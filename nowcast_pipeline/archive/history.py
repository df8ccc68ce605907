"""The record as the models and the checks read it."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from nowcast_pipeline.archive.batches import Batch
from nowcast_pipeline.archive.dating import Attempt
from nowcast_pipeline.archive.outturns import outturn_series, outturns_table
from nowcast_pipeline.archive.record import (
    IN_USE,
    LATE,
    NO_ROWS,
    REBASED,
    Record,
    changes,
    current,
    held,
)
from nowcast_pipeline.config.catalogue import Catalogue, SeriesSpec
from nowcast_pipeline.config.units import plain_unit
from nowcast_pipeline.sources.reading import FILE, SIMULATED


class Failure(NamedTuple):
    day: date
    cause: str


class SeriesHistory:
    """`changes` are by period and day. `current` and `held` have a row for each period with such a value."""

    def __init__(self, record: Record, spec: SeriesSpec) -> None:
        self.spec, self._record, rows = spec, record, record.standing(spec.name)
        self.changes, self.current, self.held = changes(rows, spec), current(rows), held(rows)
        self._in_use = rows[rows["status"] == IN_USE]

    @property
    def main_batch(self) -> Batch | None:
        """The one that gave most of the present values."""
        return self._record.batch(np.bincount(self.current["batch"]).argmax()) if len(self.current) else None

    @cached_property
    def vintages_from(self) -> date | None:
        """The day of its first true vintage."""
        days = self._in_use["seen"][self._record.are_vintages(self._in_use)]
        return days.min().item() if len(days) else None

    @property
    def accepted(self) -> np.ndarray:
        """Which of the `changes` a person let in."""
        rows, accepted = self.changes, np.zeros(len(self.changes), bool)
        for batch in self._record.by_series[self.spec.name]:
            if batch.kind == "accept":
                named = self._record.sent_by(batch, self.spec.name)["period"]
                accepted |= (rows["ruling"] == batch.number) & np.isin(rows["period"], named)
        return accepted

    def days_of(self, reason: str) -> list[date]:
        """The days on which it was REBASED, or on which most of its history came LATE."""
        days = self._in_use["known_from"][self._in_use["reason"] == reason]
        return np.unique(days[~np.isnat(days)]).tolist()

    def was_rebased_after(self, batches: int) -> bool:
        return bool(((self._in_use["reason"] == REBASED) & (self._in_use["ruling"] > batches)).any())

    @cached_property
    def units(self) -> list[tuple[date, str]]:
        """Each unit that its downloads have named, with the day from which they did."""
        numbers, first = np.unique(self._in_use["batch"], return_index=True)
        units: list[tuple[date, str]] = []
        for number, seen in zip(numbers.tolist(), self._in_use["seen"][first].tolist(), strict=True):
            batch = self._record.batch(number)
            unit = plain_unit(batch.units.get(self.spec.name, ""))
            if batch.kind == "download" and unit and (not units or unit != units[-1][1]):
                units.append((seen, unit))
        return units


@dataclass(frozen=True)
class History:
    """Of the catalogue's series. `attempts` have their days, and `source` is the setting of that name."""

    record: Record
    catalogue: Catalogue
    attempts: list[tuple[date, Attempt]]
    source: str | None = None

    @property
    def batches(self) -> list[Batch]:
        return self.record.batches

    @property
    def simulated(self) -> bool:
        return any(batch.source == SIMULATED for batch in self.batches)

    @cached_property
    def series(self) -> dict[str, SeriesHistory]:
        names = sorted(self.catalogue.keys() & self.record.rows.keys())
        return {name: SeriesHistory(self.record, self.catalogue[name]) for name in names}

    @cached_property
    def observations(self) -> pd.DataFrame:
        """Every change, by its day. A snapshot is the last row of each series and date that was known by then."""
        rows = np.concatenate([NO_ROWS, *(series.changes for series in self.series.values())])
        accepted = np.concatenate([np.empty(0, bool), *(series.accepted for series in self.series.values())])
        origins = pd.Index(["accepted", *(batch.origin for batch in self.batches)], dtype=str)
        lengths = [len(series.changes) for series in self.series.values()]
        columns = {
            "series": pd.Index(list(self.series), dtype=str).repeat(lengths),
            "date": rows["period"].astype("M8[us]"),
            "value": rows["value"],
            "known_from": rows["known_from"].astype("M8[us]"),
            "source": origins.take(np.where(accepted, 0, rows["batch"])),
        }
        return pd.DataFrame(columns).sort_values("known_from", kind="stable", ignore_index=True)

    @cached_property
    def held_rows(self) -> dict[str, np.ndarray]:
        """Of the catalogue's series and their outturns."""
        outturns = outturn_series(self.record)
        rows = {name: series.held for name, series in self.series.items()}
        rows |= {
            name: held(self.record.standing(name)) for name in outturns if outturns[name][0] in self.catalogue
        }
        return {name: found for name, found in rows.items() if len(found)}

    def spec(self, name: str) -> SeriesSpec:
        """Outturns have their target's."""
        return self.catalogue[name if name in self.catalogue else outturn_series(self.record)[name][0]]

    @property
    def held(self) -> pd.DataFrame:
        """Columns series, date, value, kind, batch and source."""
        rows = [
            (
                name,
                row["period"].item(),
                row["value"],
                row["reason"],
                row["batch"],
                self.record.batch(row["batch"]).origin,
            )
            for name, found in self.held_rows.items()
            for row in found
        ]
        table = pd.DataFrame(rows, columns=["series", "date", "value", "kind", "batch", "source"])
        return table.astype({"date": "datetime64[us]", "value": float, "batch": int})

    @cached_property
    def outturns(self) -> pd.DataFrame:
        lengths = {name: spec.months_per_period for name, spec in self.catalogue.items()}
        return outturns_table(self.record, lengths)

    @cached_property
    def origins(self) -> dict[str, str]:
        """For each series with data, where most of its history is from."""
        return {name: batch.origin for name, series in self.series.items() if (batch := series.main_batch)}

    @property
    def real_time_from(self) -> date | None:
        """The day by which every series has true vintages. One that came late has no history dated by the calendar."""
        series = [self.series[name] for name in self.origins]
        days = [
            one.vintages_from
            for one in series
            if one.changes["known_from"].min().item() not in one.days_of(LATE)
        ]
        return max(filter(None, days)) if days and all(days) else None

    @property
    def hindsight(self) -> tuple[tuple[date, date], ...]:
        """Spans of days whose snapshots have values that were only seen later. Each ends on the day they were."""
        rows = np.concatenate([NO_ROWS, *(series.changes for series in self.series.values())])
        rows = rows[rows["known_from"] < rows["seen"]]
        return tuple(
            (rows["known_from"][rows["seen"] == seen].min().item(), seen.item())
            for seen in np.unique(rows["seen"])
        )

    @property
    def rebasings(self) -> tuple[tuple[date, str], ...]:
        """The days on which a series changed its base or unit, or its history came late: no earlier fit suits it."""
        days = {
            (day, name)
            for name, series in self.series.items()
            if series.spec.role == "indicator"
            for day in (
                *series.days_of(REBASED),
                *series.days_of(LATE),
                *(day for day, _ in series.units[1:]),
            )
        }
        return tuple(sorted(days))

    @cached_property
    def downloads(self) -> tuple[date, ...]:
        """The days on which a download reached a series in use. It need not have changed it."""
        batches = [
            (name, batch)
            for name in self.catalogue
            for batch in self.record.in_force(name)
            if batch.kind == "download"
        ]
        sources = {(name, batch.source) for name, batch in batches}
        reached = {
            day
            for day, attempt in self.attempts
            if any(source == attempt.source and name not in attempt.failures for name, source in sources)
        }
        return tuple(sorted(reached | {date.fromisoformat(batch.day) for _, batch in batches}))

    @cached_property
    def failures(self) -> dict[str, Failure]:
        """What each service's last attempt did not get. In a home that runs on files, their series do not count."""
        last_attempts = {attempt.source: (day, attempt) for day, attempt in self.attempts}

        def comes_from_files(name: str) -> bool:
            kinds = {batch.kind for batch in self.record.in_force(name)}
            return self.source == FILE and bool(kinds) and "download" not in kinds

        return {
            name: Failure(day, cause)
            for day, attempt in last_attempts.values()
            for name, cause in attempt.failures.items()
            if name in self.catalogue and not comes_from_files(name)
        }
