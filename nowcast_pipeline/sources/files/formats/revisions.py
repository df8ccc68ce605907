"""Revision logs: a table that says, by row or by column, from when each value was known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats.tables import read_tidy, read_wide
from nowcast_pipeline.sources.files.header import DATES, Header, Role, role_of
from nowcast_pipeline.sources.files.periods import Span, looks_like_period
from nowcast_pipeline.sources.files.table import Found, Table


def read_long_log(header: Header) -> Table | None:
    """A table with `valid_from` and `valid_to`, ALFRED's `realtime_start`, or a column of release dates."""
    grid, texts, body = header.grid, header.texts, header.row + 1
    valid_from, ends = header.columns(Role.VALID_FROM), header.columns(Role.VALID_TO)
    starts = valid_from or [at for at in header.columns(Role.RELEASE) if _holds_vintages(header, at)]
    where, period = grid.place(header.row, 0), texts[header.dates]
    if header.is_across or header.is_dated or not starts + ends or re.match("(?i)as.?of", period):
        return None
    if header.dates in starts + ends or (starts and _lacks_periods(header, starts[0])):
        release = header.dates if header.dates in starts + ends else starts[0]
        cause = f"'{texts[release]}' is when a value came out"
        raise InputError(f"{where}: the table has no periods: {cause}. Add its period in a column `date`")
    if (valid_from and not ends) or not starts:
        raise InputError(f"{where}: a revision log needs both valid_from and valid_to")
    table = dated_by(header, read_tidy(header) or read_wide(header), starts)
    if ends:  # current values end at 9999-12-31 or, in ALFRED, on the last day that was asked for
        days = grid.periods(body, ends[0])[0]
        if not valid_from and not np.isnat(days).any():
            grid.cells[body:, ends[0]][days == days.max()] = 0
        table.grid = grid.rewritten(np.s_[:, ends[0]], lambda day: "" if "9999" in day[:11] else day)
        table.valid_to = ends[0]
    return table


def dated_by(header: Header, table: Table, starts: list[int]) -> Table:
    """The table as a log, by the most exact of the columns `starts`: a day outranks a vintage's name."""
    if not starts:
        return table
    periods = {at: table.grid.periods(table.body, at) for at in starts}
    spans = {at: periods[at][1].max(initial=Span.DAY) for at in starts}
    chosen, *rivals = [at for at in starts if spans[at] == min(spans.values())]
    for rival in rivals:
        if not np.array_equal(periods[chosen][0], periods[rival][0], equal_nan=True):
            names = f"'{header.texts[chosen]}' or '{header.texts[rival]}'"
            raise InputError(f"{table.grid.place(header.row, 0)}: values may be known from {names}")
    editions = any(re.match("(?i)edi", header.texts[at]) for at in starts)
    return replace(table, valid_from=chosen, named_vintages=max(spans.values()) > Span.DAY, editions=editions)


def _holds_vintages(header: Header, column: int) -> bool:
    texts = header.grid.words(np.unique(header.grid.cells[header.row + 1 :, column]))
    # A miswritten day counts, so that it is refused. A year or a name such as `v2` does not.
    return any(
        sum(map(str.isdigit, text)) > 4 or (len(text) > 4 and looks_like_period(text)) for text in texts
    )


def _lacks_periods(header: Header, release: int) -> bool:
    """Whether the supposed periods are more days of publication.

    Days that stand for periods keep their place in the month, and come before their release.
    """
    days, released = (header.grid.periods(header.row + 1, at)[0] for at in (header.dates, release))
    is_dated = ~np.isnat(days - released)
    if is_dated.sum() < 2:
        return False
    day_of_month = pd.DatetimeIndex(days[is_dated]).day
    keeps_place = day_of_month.nunique() == 1 or day_of_month.max() <= 4 or day_of_month.min() >= 26
    is_release = (days == released)[is_dated].all()
    if role_of(header.texts[header.dates]) in DATES:
        return is_release and not keeps_place
    return is_release or not keeps_place


def as_logs(table: Table, found: list[Found]) -> list[Found]:
    """Each series as one log, in which every value has its last day."""
    if table.vintages:
        columns: dict[str, list[Found]] = {}
        for series in found:
            columns.setdefault(series.label, []).append(series)
        found = list(map(_joined, columns.values()))
    for series in found:
        cells = _until_revised(series.cells)
        cells = cells[~np.isin(cells["row"], table.withdrawals)]
        series.cells = _until_next_vintage(cells) if _are_whole_series(table, cells) else cells
    return found


def _joined(vintages: list[Found]) -> Found:
    fault = next((vintage.fault for vintage in vintages if vintage.fault), "")
    return replace(vintages[0], cells=np.concatenate([vintage.cells for vintage in vintages]), fault=fault)


def _until_revised(cells: np.ndarray) -> np.ndarray:
    """Sorted, with each value valid until the day before its period's next one."""
    cells = cells[np.lexsort((cells["valid_from"], cells["date"], np.maximum(cells["span"], Span.MONTH)))]
    revised = _is_same_period(cells) & (cells["valid_from"][1:] > cells["valid_from"][:-1])
    cells["valid_to"][:-1][revised] = cells["valid_from"][1:][revised] - 1
    return cells


def _is_same_period(cells: np.ndarray) -> np.ndarray:
    """Of each value and the next. A year and its first quarter start on the same day."""
    spans = np.maximum(cells["span"], Span.MONTH)
    return (cells["date"][1:] == cells["date"][:-1]) & (spans[1:] == spans[:-1])


def _is_unchanged(cells: np.ndarray) -> np.ndarray:
    follows = cells["valid_to"][:-1] + 1 == cells["valid_from"][1:]
    return _is_same_period(cells) & follows & (cells["value"][1:] == cells["value"][:-1])


def _are_whole_series(table: Table, cells: np.ndarray) -> bool:
    """Whether each vintage is all that was known on its day, and not a list of what was new or revised."""
    if not len(cells) or np.isnat(cells["valid_from"]).any():
        return False
    if not (table.editions or table.named_vintages or _is_unchanged(cells).any()):
        return False  # as in ALFRED's "new and revised observations only"
    if table.vintages:
        return True
    # Rows may also be releases, each with a few recent periods. A whole series restates the past.
    days, vintage = np.unique(cells["valid_from"], return_inverse=True)
    is_restated = np.append(False, _is_same_period(cells))
    restated = np.bincount(vintage[is_restated], minlength=len(days))[1:]
    known = np.bincount(vintage[~is_restated], minlength=len(days)).cumsum()[:-1]
    if not restated.any():
        return False
    if table.editions:
        return bool(np.mean(restated > 0) >= 0.5)
    starts = cells["date"][np.unique(vintage, return_index=True)[1]]
    # A window of the latest periods moves on and keeps about its length.
    is_window = np.abs(np.diff(np.bincount(vintage))) <= 1
    reaches_back = ((2 * restated > known) & ~is_window) | (starts[1:] <= starts[:-1])
    return bool(restated.min() >= 2 and reaches_back.mean() > 0.75)


def _until_next_vintage(cells: np.ndarray) -> np.ndarray:
    """A vintage that lacks a period withdraws it. A value that vintages repeat is one row."""
    days = np.unique(cells["valid_from"])
    last_days = np.append(days[1:] - 1, np.datetime64("NaT"))
    cells["valid_to"] = np.fmin(cells["valid_to"], last_days[np.searchsorted(days, cells["valid_from"])])
    is_new = np.append(True, ~_is_unchanged(cells))
    runs = cells[is_new]
    runs["valid_to"] = cells["valid_to"][np.append(is_new[1:], True)]
    return runs
