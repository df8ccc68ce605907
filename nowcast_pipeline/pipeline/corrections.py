"""What a person does to the archive: typing a value, and deciding about what is in it. Each adds a batch."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nowcast_pipeline.archive.batches import REWRITING, Kind, arrival_of
from nowcast_pipeline.archive.corrections import (
    acceptance,
    dated_ahead,
    held_together,
    late_rulings,
    rewriting,
)
from nowcast_pipeline.archive.dating import FixedDays
from nowcast_pipeline.archive.gate.values import outside_transform
from nowcast_pipeline.archive.outturns import outturn_series
from nowcast_pipeline.archive.record import NO_ROWS, Entry, Record, Rows, closing_months
from nowcast_pipeline.config.catalogue import SeriesSpec
from nowcast_pipeline.dates.periods import first_day, first_days, parse_period, period_label
from nowcast_pipeline.errors import InputError, Say
from nowcast_pipeline.pipeline.arrivals import receive, reopened
from nowcast_pipeline.pipeline.findings import require_right_clock
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import TYPED, Reading

# With a comma only between groups of three digits, and never as in 1,234, which may be either.
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})")


def series_named(study: Study, name: str) -> SeriesSpec:
    found = [spec for spec in study.catalogue.values() if spec.name.casefold() == name.strip().casefold()]
    if spec := study.catalogue.get(name) or next(iter(found), None):
        return spec
    raise InputError(f"The catalogue has no series {name}")


def typed_value(study: Study, spec: SeriesSpec, period: str, text: str) -> tuple[int, float]:
    """The period's closing month and the value. A level may be typed as its change in per cent, such as +0.1%."""
    month, example = parse_period(period), "2026Q3" if spec.frequency == "Q" else "2026-11"
    if ("Q" in period.upper()) != (spec.frequency == "Q"):
        raise InputError(
            f"{spec.name} is {'quarterly' if spec.frequency == 'Q' else 'monthly'}: write its period as {example}"
        )
    plain = text.strip().replace("−", "-")
    is_rate = "%" in spec.unit and spec.transform != "dlog"
    # Without a sign, 101.9% may be an index that was typed with a per cent sign.
    is_change = plain.endswith("%") and not is_rate and (plain[0] in "+-" or spec.frequency == "Q")
    plain = plain.removesuffix("%").strip() if is_rate or is_change else plain
    if not NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", ""))):
        raise InputError(
            f"'{text}' is not a value of {spec.name}: type it as published, such as 101.9, with no comma"
            + ("" if is_rate or spec.adjust else ", or its change on the period before, such as +0.4%")
        )
    return month, _level_after(study, spec, month, value) if is_change else value


def _level_after(study: Study, spec: SeriesSpec, month: int, change: float) -> float:
    if spec.adjust or not spec.moves_in_per_cent:
        cause = "is not seasonally adjusted" if spec.adjust else "is no amount or index"
        raise InputError(f"{spec.name} {cause}, so a change in per cent is ambiguous: type the value itself")
    before = month - spec.months_per_period
    if before not in (values := values_in_use(study, spec)):
        raise InputError(
            f"{spec.name} has no value for {period_label(before, spec.months_per_period)} to apply "
            f"{change:+g}% to: enter that period first"
        )
    return float(f"{values[before] * (1 + change / 100):.10g}")


def values_in_use(study: Study, spec: SeriesSpec) -> dict[int, float]:
    """By closing month."""
    series = study.history.series.get(spec.name)
    rows = series.current if series else NO_ROWS
    return dict(zip(closing_months(rows, spec).tolist(), rows["value"].tolist(), strict=True))


def enter(study: Study, spec: SeriesSpec, month: int, value: float, say: Say) -> Study:
    """Archive one value, known from now. The gate may hold it."""
    label, start = period_label(month, spec.months_per_period), first_day(month - spec.months_per_period + 1)
    if not {spec.name, spec.flash_of} & study.history.origins.keys():
        raise InputError(f"{spec.name} has no history to add a value to: import or fetch it first")
    if start > study.settings.today():
        raise InputError(
            f"{spec.name} cannot have a value for {label}, which has not begun. To try one, use `nowcast whatif`"
        )
    if outside_transform(spec, np.array(value)):
        raise InputError(
            f"{spec.name} cannot be {value:g}: its transform '{spec.transform}' has no result for that"
        )
    table = pd.DataFrame({"series": [spec.name], "date": [pd.Timestamp(start)], "value": [value]})
    receive(study, [arrival_of(Reading(TYPED, TYPED, table), study.now())])
    return reopened(study, say)


@dataclass(frozen=True)
class Acceptance:
    """The held `values` that would get in, how many of them were not `named`, and the rows that would be `leaving`."""

    spec: SeriesSpec
    values: Rows
    unnamed: int
    leaving: np.ndarray


def propose_acceptance(
    study: Study, spec: SeriesSpec, months: Collection[int] = (), *, outturns: bool = False
) -> Acceptance:
    """Of all that is held of a series or of its `outturns`, or of the periods that close in `months`."""
    require_right_clock(study)
    history = study.history
    held = {
        name: rows
        for name, rows in history.held_rows.items()
        if history.spec(name).name == spec.name and (name != spec.name) == outturns
    }
    starts = first_days(np.array([month - month % spec.months_per_period for month in months], int)).astype(
        "M8[M]"
    )
    if months:
        held = {name: found for name, rows in held.items() if len(found := held_together(rows, starts))}
    if not held:
        where, others = " in that period" if months else "", ", ".join(history.held_rows)
        raise InputError(
            f"Nothing of {spec.name} is held{where}" + (f". Values are held of {others}" if others else "")
        )
    if spec.name in held:
        rows = held[spec.name]
        held = {spec.name: rows[~outside_transform(spec, rows["value"])]}
        if not len(held[spec.name]):
            raise InputError(
                f"{spec.name} is {rows['value'][0]:g} in {rows['period'][0]}, for which its transform "
                f"'{spec.transform}' has no result. Correct the value, or change the transform"
            )
    periods = np.concatenate([rows["period"] for rows in held.values()])
    entry = acceptance(history.record, held, study.now(), study.circumstances())
    added = entry.rows.get(spec.name, NO_ROWS)
    leaving = added[~np.isin(added["period"], periods)]
    return Acceptance(spec, held, int((~np.isin(periods, starts)).sum()) if months else 0, leaving)


def accept(study: Study, proposed: Acceptance, say: Say) -> Study:
    def accepted(record: Record) -> Entry:
        if len(record.batches) != len(study.history.batches):
            raise InputError("Other data arrived meanwhile, so nothing was accepted: try again")
        return acceptance(record, proposed.values, study.now(), study.circumstances())

    study.archive.add(accepted)
    return reopened(study, say)


def set_aside(
    study: Study,
    numbers: Collection[int],
    series: Sequence[str],
    reason: str,
    say: Say,
    *,
    undo: bool = False,
) -> Study:
    """Read the archive as if those batches had not come, or only those series in them. With `undo`, as if they had."""
    batches = {batch.number: batch for batch in study.history.batches if batch.kind not in REWRITING}
    if unknown := sorted(set(numbers) - batches.keys()):
        raise InputError(
            f"The archive has no batch {unknown[0]} to set aside or restore: `nowcast batches` lists them"
        )
    inside = {name for number in numbers for name in batches[number].digests}
    outturns = outturn_series(study.history.record)
    parts = {name: {part for part in inside if name in (part, *outturns.get(part, ()))} for name in series}
    if absent := [name for name in series if not parts[name]]:
        raise InputError(
            f"{absent[0]} is in none of those batches: `nowcast batches {absent[0]}` lists its own"
        )
    chosen = set().union(*parts.values()) or inside
    return _rewrite(study, "restore" if undo else "set aside", numbers, chosen, say, reason)


def backdate(study: Study, series: Sequence[str], say: Say) -> list[str]:
    """Date the history of those series, or of all that entered late, by the release calendar."""
    late = {
        name: found for name in study.history.series if (found := late_rulings(study.history.record, name))
    }
    if others := [name for name in series if name not in late]:
        raise InputError(f"{others[0]} did not enter late, so there is nothing to backdate")
    if not late:
        raise InputError("No series entered late, so there is nothing to backdate")
    names = list(series or late)
    _rewrite(study, "backdate", set().union(*(late[name] for name in names)), names, say)
    return names


def redate(study: Study, say: Say) -> None:
    """After the retraction of a publication that was dated ahead: what it had pushed gets its own day back."""
    record, circumstances = study.history.record, study.circumstances()
    if any(FixedDays(record, batch, circumstances).day < day for batch, day in dated_ahead(record)):
        _rewrite(study, "retraction", (), (), say, "arrivals dated anew")


def _rewrite(
    study: Study, kind: Kind, numbers: Collection[int], series: Collection[str], say: Say, note: str = ""
) -> Study:
    study.archive.add(
        lambda record: rewriting(record, kind, numbers, series, study.now(), study.circumstances(), note)
    )
    return reopened(study, say)
