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
    grid, values = table.grid, list(table.values)
    cells, dimensions = grid.cells, [*table.keys, table.dates]
    # A dash for an attribute, beside no value, deletes that attribute alone.
    has_dash = np.array([("-" in grid.words(np.delete(cells[row], values))) for row in deleting])
    deleting = deleting[cells[deleting][:, values].any(axis=1) | ~has_dash]
    withdrawals = deleting[:0]
    if table.valid_from is not None and table.valid_to is None:
        for end in header.columns(Role.VALID_TO):  # a history dates its deletions in this column
            undated = deleting[cells[deleting, table.valid_from] == 0]
            cells[undated, table.valid_from] = cells[undated, end]
        dated = deleting[cells[deleting, table.valid_from] != 0]
        withdrawals = dated[cells[dated][:, dimensions].all(axis=1)]
        for row in () if table.editions else np.setdiff1d(dated, withdrawals):
            raise InputError(
                f"{grid.place(row, table.dates)}: a dated deletion must name its series and period"
            )
    dimensions += [] if table.valid_from is None else [table.valid_from]
    identities = pd.DataFrame(cells[:, dimensions]).reset_index(names="row")
    is_stated = cells[deleting][:, dimensions] != 0
    for stated in np.unique(is_stated, axis=0):
        by = [identities[at] for at in np.flatnonzero(stated)] or [np.zeros(len(cells))]
        deleters = identities["row"].where(
            identities["row"].isin(deleting[(is_stated == stated).all(axis=1)])
        )
        is_deleted = identities["row"] <= deleters.groupby(by).transform("max")
        cells[np.ix_(np.flatnonzero(is_deleted[table.body :]) + table.body, values)] = 0
    # A withdrawal stands in the log as a value until the log is closed, unless the same day gives a new one.
    withdrawals = withdrawals[~identities.drop(columns="row").duplicated(keep="last").to_numpy()[withdrawals]]
    grid = grid.rewritten(np.ix_(withdrawals, values), lambda _: "0")
    return replace(table, grid=grid, withdrawals=withdrawals)
