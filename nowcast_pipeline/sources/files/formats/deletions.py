"""SDMX's `ACTION` column. Rows apply in order, and one marked `D` deletes what came before it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.header import Header, Role
from nowcast_pipeline.sources.files.table import Table

_ACTION = re.compile(
    r"(?i)([AIMRU]|append|information|insert|merge|replace|update|(?P<delete>D|deleted?))(:.*)?"
)


def take_actions(header: Header) -> np.ndarray:
    """Empties the column of actions, which names no series. Returns the rows that delete."""
    grid = header.grid
    # Where periods run across, the sheet is turned and a row is a whole series.
    top, cells = (header.dates, grid.cells.T) if header.is_across else (header.row, grid.cells)
    deleting = np.array([], int)
    for column, heading in enumerate(grid.words(cells[top])):
        if re.fullmatch(r"(?i)action(:.*)?", heading):
            codes = cells[top + 1 :, column]
            actions = {
                code: match for code in np.unique(codes) if (match := _ACTION.fullmatch(grid.texts[code]))
            }
            if 2 * np.isin(codes, list(actions)).sum() > np.count_nonzero(codes):
                deletes = np.isin(codes, [code for code, action in actions.items() if action["delete"]])
                deleting = np.union1d(deleting, top + 1 + np.flatnonzero(deletes))
                codes[:] = 0
    if header.is_across:
        cells[deleting, header.row + 1 :] = 0
        return deleting[:0]
    return deleting


def with_deletions(header: Header, table: Table, deleting: np.ndarray) -> Table:
    """A blank dimension or period deletes them all. In a revision log, a deletion withdraws from its day."""
    grid, values = table.grid, np.array(list(table.values), int)
    # A dash for an attribute, beside no value, deletes that attribute alone.
    has_dash = np.array(["-" in grid.words(np.delete(grid.cells[row], values)) for row in deleting])
    deleting = deleting[grid.cells[deleting][:, values].any(axis=1) | ~has_dash]
    withdrawals = _withdrawals(header, table, deleting)
    dimensions = [at for at in (*table.keys, table.dates, table.valid_from) if at is not None]
    identities = pd.DataFrame(grid.cells[:, dimensions])
    is_deleted = _is_deleted(identities, deleting)
    is_deleted[: table.body] = False
    grid.cells[np.ix_(np.flatnonzero(is_deleted), values)] = 0
    # A withdrawal stands in the log as a value until the log is closed, unless the same day gives a new one.
    withdrawals = withdrawals[~identities.duplicated(keep="last").to_numpy()[withdrawals]]
    grid = grid.rewritten(np.ix_(withdrawals, values), lambda _: "0")
    return replace(table, grid=grid, withdrawals=withdrawals)


def _withdrawals(header: Header, table: Table, deleting: np.ndarray) -> np.ndarray:
    """The deletions of one value on a stated day."""
    if table.valid_from is None or table.valid_to is not None:
        return deleting[:0]
    cells = table.grid.cells
    for end in header.columns(Role.VALID_TO):  # a history dates its deletions in this column
        undated = deleting[cells[deleting, table.valid_from] == 0]
        cells[undated, table.valid_from] = cells[undated, end]
    dated = deleting[cells[deleting, table.valid_from] != 0]
    is_single = cells[dated][:, [*table.keys, table.dates]].all(axis=1)
    if not is_single.all() and not table.editions:
        place = table.grid.place(dated[~is_single][0], table.dates)
        raise InputError(f"{place}: a dated deletion must name its series and period")
    return dated[is_single]


def _is_deleted(identities: pd.DataFrame, deleting: np.ndarray) -> np.ndarray:
    """The deleting rows, and the rows before each that agree with it in all that it states."""
    rows, is_deleted = np.arange(len(identities)), np.zeros(len(identities), bool)
    is_stated = identities.to_numpy()[deleting] != 0
    for stated in np.unique(is_stated, axis=0):
        groups = (identities * stated).groupby(list(identities)).ngroup().to_numpy()
        alike = deleting[(is_stated == stated).all(axis=1)]
        last_deletion = np.full(len(rows), -1)
        np.maximum.at(last_deletion, groups[alike], alike)
        is_deleted |= rows <= last_deletion[groups]
    return is_deleted
