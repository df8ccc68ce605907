"""What a person's decisions add to the record."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import accumulate, compress, groupby

import numpy as np

from nowcast_pipeline.archive.batches import REWRITING, Batch, Kind, Moment, decision
from nowcast_pipeline.archive.dating import NEVER, Circumstances, FixedDays
from nowcast_pipeline.archive.draft import Draft
from nowcast_pipeline.archive.gate import AGAINST_OTHER_SERIES, ONE_BY_ONE
from nowcast_pipeline.archive.intake import rows_for
from nowcast_pipeline.archive.record import (
    HELD,
    IN_USE,
    LATE,
    NO_ROWS,
    Entry,
    Record,
    Rows,
    altered,
    differ,
    held,
    joined,
    laid_out,
    make_sent,
    on_new_base,
    whole_years,
)


def held_together(rows: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Of a series' held rows, those of the periods, and all that were held as one with them."""
    named = np.isin(rows["period"], periods)
    holds = list(zip(rows["ruling"], rows["reason"], rows["facts"], strict=True))
    is_whole = ~np.isin(rows["reason"], ONE_BY_ONE) | on_new_base(rows)
    wholes = set(compress(holds, named & is_whole))
    return rows[named | np.array([hold in wholes for hold in holds], bool)]


def acceptance(record: Record, values: Rows, moment: Moment, circumstances: Circumstances) -> Entry:
    """Let in those values of each series. A period whose held value is another by now stays held."""
    [batch] = record.numbered([decision("accept", list(values), moment)])
    sent = {name: make_sent(rows["period"], rows["value"], batch.number) for name, rows in values.items()}
    entry = Entry([batch], sent, {})
    return entry._replace(rows=_accepted(record.plus(entry), batch, circumstances))


def _accepted(record: Record, batch: Batch, circumstances: Circumstances) -> Rows:
    added = {}
    for name in record.series_in_force(batch):
        rows, named = held(record.standing(name)), record.sent_by(batch, name)
        rows = rows[np.isin(rows["period"], named["period"])]
        rows = rows[~differ(rows["value"], named["value"][np.isin(named["period"], rows["period"])])]
        if not len(rows):
            continue
        if name not in circumstances.catalogue:  # outturns, which have their own days
            added[name] = altered(rows, status=IN_USE, reason="", facts="", ruling=batch.number)
            continue
        draft = Draft(
            record, circumstances.catalogue[name], whole_years(record.sent[name]["period"]), batch.number
        )
        fixed, values = FixedDays(record, batch, circumstances), laid_out(rows, draft.starts)
        rows = _with_earlier_vintages(record, record.standing(name), rows)
        if replaces := on_new_base(rows).any():
            rows = draft.with_withdrawals(rows, draft.known & np.isnan(values), fixed.day)
        is_most = 2 * (~np.isnan(values)).sum() > draft.known.sum() > 0
        draft.let_in(rows, fixed, rebased=bool(replaces or is_most))
        added[name] = draft.added
    return added


def _with_earlier_vintages(record: Record, rows: np.ndarray, accepted: np.ndarray) -> np.ndarray:
    """A revision log's value comes with those that it revised, where they were held too."""
    of_log = accepted[record.of_kind(accepted, "log")]
    in_use = rows[rows["status"] == IN_USE]
    in_use_since = dict(zip(in_use["period"].tolist(), in_use["seen"], strict=True))
    last = {row["period"].item(): row for row in of_log}

    def is_earlier(row: np.void) -> bool:
        later = last.get(period := row["period"].item())
        return (
            later is not None
            and row["ruling"] == later["ruling"]
            and in_use_since.get(period, NEVER) < row["seen"] < later["seen"]
        )

    earlier = rows[rows["status"] == HELD]
    return np.concatenate([earlier[np.array([is_earlier(row) for row in earlier], bool)], accepted])


def rewriting(
    record: Record,
    kind: Kind,
    numbers: Collection[int],
    series: Collection[str],
    moment: Moment,
    circumstances: Circumstances,
    note: str = "",
) -> Entry:
    """A decision about batches. Those series are written anew from the first of them on, as it says they should be.

    So are the series that those batches bore out or contradict, and those whose days depend on a wrong clock.
    """
    [batch] = record.numbered(
        [replace(decision(kind, sorted(series), moment, note), refers_to=sorted(numbers))]
    )
    decided = record.plus(Entry([batch], {}, {}))
    in_force = [
        other for other in record.batches if other.kind not in REWRITING and decided.series_in_force(other)
    ]
    latest_days = accumulate((other.day for other in in_force), max)
    pushed = [other for other, latest in zip(in_force, latest_days, strict=True) if other.day < latest]
    pushed += [other for other, _ in dated_ahead(record)]
    first = min((other.group for other in (*map(record.batch, numbers), *pushed)), default=batch.number)
    names = {*series, *(name for other in pushed for name in other.digests), *_dependent(record, numbers)}
    names &= circumstances.catalogue.keys()
    batch = replace(batch, rewrote=sorted(names))

    def before(group: int, name: str) -> np.ndarray:
        rows = record.rows.get(name, NO_ROWS)
        return rows[rows["ruling"] < group]

    rows = {name: before(first, name) for name in names}
    for group, members in groupby(record.batches[first - 1 :], lambda other: other.group):
        batches = list(members)
        concerned = names & {name for other in batches for name in decided.series_in_force(other)}
        if batches[0].kind in (*REWRITING, "outturns") or not (
            concerned or any(len(held(rows[name])) for name in names)
        ):
            continue
        then = replace(decided, rows={name: before(group, name) for name in record.rows} | rows)
        if batches[0].kind == "accept":
            added = _accepted(then, batches[0], circumstances)
        else:
            added = rows_for(then, batches, circumstances)
        rows = joined(rows, {name: added[name] for name in names & added.keys()})
    return Entry([batch], {}, {name: rows[name] for name in sorted(names) if len(rows[name])})


def _dependent(record: Record, numbers: Collection[int]) -> Iterator[str]:
    groups = [record.batch(number).group for number in numbers]
    for name, rows in record.rows.items():
        borne_out = np.isin(rows["ruling"], groups) & (rows["batch"] < rows["ruling"])
        if borne_out.any() or np.isin(held(record.standing(name))["reason"], AGAINST_OTHER_SERIES).any():
            yield name
    for earlier in record.batches:
        if set(earlier.refers_to) & set(numbers):
            yield from earlier.rewrote


def dated_ahead(record: Record) -> list[tuple[Batch, np.datetime64]]:
    """The batches that count from after their own day, because the home had later ones already, with that day."""
    days = np.array(["NaT", *(batch.day for batch in record.batches)], "M8[D]")
    rows = np.concatenate(
        [NO_ROWS, *(rows[rows["seen"] > days[rows["ruling"]]] for rows in record.rows.values())]
    )
    counts_from = dict(zip(rows["ruling"].tolist(), rows["seen"], strict=True))
    return [(batch, counts_from[batch.group]) for batch in record.batches if batch.group in counts_from]


def late_rulings(record: Record, series: str) -> set[int]:
    """Those by which most of the series' history came, too late for the calendar to date it."""
    rows = record.standing(series)
    return set(rows["ruling"][rows["reason"] == LATE].tolist())
