"""Finds the table in a sheet and turns it so that periods run down."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.headings import DATES, Role, is_remark, role_of
from nowcast_pipeline.sources.files.periods import looks_like_period

_WINDOW = 50  # the table starts within this many rows, and as many columns of either edge
_MISWRITTEN = re.compile(r"(19|20)\d\d(?!=)|[\d.,/eE+-]{5,}$")
_API_ROLES = {Role.API_ITEM, Role.ITEM_CODE}
_NO_LABEL = (*DATES, Role.VALUE, Role.IGNORED)


@dataclass(frozen=True)
class Layout:
    """A series is one value column together with one combination of the key columns."""

    grid: Grid
    date_column: int
    body: int  # the first row of data
    header_rows: dict[int, Role]
    key_columns: dict[int, Role]
    value_columns: list[int]
    titles: list[str]
    is_across: bool = False

    @property
    def is_long(self) -> bool:
        return not self.header_rows

    @property
    def has_lone_date(self) -> bool:
        return self.is_across and np.count_nonzero(self.grid.cells[self.body :, self.date_column]) == 1


def find_layout(grid: Grid) -> Layout | None:
    """None if the sheet has no periods."""
    layout = _orient(grid)
    if layout and not layout.is_long:
        _refuse_second_table(layout)
    return layout


def _refuse_second_table(layout: Layout) -> None:
    """The values of a table beside the first would be read against the wrong periods."""
    grid, body = layout.grid, layout.body
    dates = grid.cells[body:, layout.date_column]
    corner = grid.cells[:body, layout.date_column]
    for column in layout.value_columns:
        codes = grid.cells[body:, column]
        start = codes[:3][codes[:3] != 0]
        if not len(start) or not all(grid.texts[code][:2] in ("19", "20") for code in start):
            continue
        heading = grid.cells[:body, column]
        headed_alike = np.array_equal(heading, corner) or role_of("".join(grid.words(heading))) in DATES
        if (
            (headed_alike or not grid.numbers.is_number[start].any())
            and all(map(looks_like_period, grid.words(start)))
            and column != layout.value_columns[-1]
            and not np.array_equal(codes, dates)
        ):
            raise InputError(f"{grid.place(body, column)}: a second set of dates. Keep one table a sheet")


def _orient(grid: Grid) -> Layout | None:
    window = _Window(grid)
    if named := window.named_date_column():
        return _periods_down(grid, *named)
    row, row_score = window.best_line(window.periods, window.others)
    column, column_score = window.best_line(window.periods.T, window.others.T)
    if max(row_score, column_score) <= 0:
        return None
    if row_score >= column_score:
        return _periods_across(grid, row)
    return _periods_down(grid, None, int(window.columns[column]))


class _Window:
    """The top of a sheet: which cells are periods, and which are other numbers."""

    def __init__(self, grid: Grid) -> None:
        width = grid.cells.shape[1]
        self.grid = grid
        self.columns = np.union1d(np.arange(min(width, _WINDOW)), np.arange(max(width - 5, 0), width))
        self.cells = grid.cells[: 2 * _WINDOW, self.columns]
        is_period = cache(lambda code: looks_like_period(grid.texts[code]))
        self.periods = np.array([[is_period(code) for code in row] for row in self.cells.tolist()])
        self.others = grid.numbers.is_number[self.cells] & ~self.periods

    def named_date_column(self) -> tuple[int, int] | None:
        """The lowest heading like `date` or 시점 that has periods below it and none beside it."""
        named = []
        for row, codes in enumerate(self.cells[:_WINDOW]):
            if self.periods[row].any():
                continue
            roles = [role_of(text) for text in self.grid.words(codes)]
            for position in (position for position, role in enumerate(roles) if role in DATES):
                below = self.cells[row + 1 :, position]
                periods = self.periods[row + 1 :, position].sum()
                dated = sum(text[:1].isdigit() for text in self.grid.words(below))
                if Role.VALUE in roles or 2 * max(periods, dated) >= np.count_nonzero(below) > 0:
                    named.append((periods, row, -int(self.columns[position])))
        if not named:
            return None
        _, row, column = max(named)
        return row, -column

    @staticmethod
    def best_line(periods: np.ndarray, others: np.ndarray) -> tuple[int, int]:
        scores = periods.sum(axis=1) - 2 * others.sum(axis=1)
        return int(scores.argmax()), int(scores.max())


def _periods_down(grid: Grid, named_row: int | None, date_column: int) -> Layout:
    if named_row is not None:
        roles = [role_of(text) for text in grid.words(grid.cells[named_row])]
        if Role.VALUE in roles and (long := _long(grid, named_row, date_column, roles)):
            return long
    body = _first_period(grid, date_column, 0 if named_row is None else named_row + 1)
    english = named_row is not None and role_of(grid.text(named_row, date_column)) is Role.DATE
    if named_row is not None:
        # Numbers under the heading are data, even if their date cannot be read.
        for row in range(body - 1, named_row, -1):
            unnamed = role_of(grid.text(row, date_column)) is Role.ITEM
            body = row if unnamed and grid.numbers.is_number[grid.cells[row]].any() else body
    top = max(body - 1, 0) if named_row is None else named_row
    top = top if english else _header_top(grid, top, date_column)
    header_rows = {row: _label_role(grid.text(row, date_column)) for row in range(top, body)}
    if english:
        header_rows = {row: Role.ITEM if row == top else Role.UNIT for row in header_rows}
    dates = grid.cells[body:, date_column]
    repeats = len(np.unique(dates)) < 0.6 * len(dates)
    keys: dict[int, Role] = {}
    values: list[int] = []
    for column in range(grid.cells.shape[1]):
        heading = next(filter(None, grid.words(grid.cells[top:body, column])), "")
        role = role_of(heading)
        if column == date_column or role is Role.IGNORED or (not heading and column < date_column):
            continue
        if role in (Role.UNIT, Role.TRANSFORM, Role.CYCLE, Role.TABLE, Role.SERIES) or (
            not values and (repeats or not english) and _holds_labels(grid, body, column)
        ):
            keys[column] = role
        else:
            values.append(column)
    titles = grid.words(np.unique(grid.cells[:top]))
    return Layout(grid, date_column, body, header_rows or {body: Role.IGNORED}, keys, values, titles)


def _long(grid: Grid, header: int, date_column: int, roles: list[Role]) -> Layout | None:
    """One value a row: tidy files, revision logs and dumps of the ECOS and KOSIS APIs."""
    headings = grid.cells[header]
    for column in range(int(np.flatnonzero(headings)[-1]) + 1, len(headings)):
        for row in np.flatnonzero(grid.cells[header:, column])[:1] + header:
            raise InputError(
                f"{grid.place(row, column)}: '{grid.text(row, column)}' has no heading. "
                "If a comma splits a number or name, put it in quotes"
            )
    for role in (Role.VALUE, Role.SERIES, Role.VALID_FROM, Role.VALID_TO):
        twins = [column for column, other in enumerate(roles) if other is role]
        if len(twins) > 1 and (role is not Role.SERIES or headings[twins[0]] == headings[twins[1]]):
            raise InputError(
                f"{grid.place(header, twins[1])}: a second '{grid.text(header, twins[0])}' column"
            )
    if (Role.VALID_FROM in roles) != (Role.VALID_TO in roles):
        raise InputError(f"{grid.place(header, 0)}: a revision log needs both valid_from and valid_to")
    named = Role.SERIES in roles or not _API_ROLES.isdisjoint(roles)
    keys = {
        column: role
        for column, role in enumerate(roles)
        if headings[column] and role not in _NO_LABEL and not (named and role is Role.ITEM)
    }
    if not named and not {Role.ITEM, Role.TABLE} & set(keys.values()) and Role.VALID_FROM not in roles:
        return None
    titles = grid.words(np.unique(grid.cells[:header]))
    return Layout(grid, date_column, header + 1, {}, keys, [roles.index(Role.VALUE)], titles)


def _periods_across(sheet: Grid, date_row: int) -> Layout:
    grid = sheet.transposed()
    if looks_like_period(grid.text(0, date_row)):
        grid = grid.upside_down()
    body = _first_period(grid, date_row, 0)
    first = _header_top(sheet, date_row, 0)
    while not grid.cells[body, first]:
        first += 1
    start = date_row + 1
    while start < grid.cells.shape[1] and _holds_labels(grid, body, start):
        start += 1
    keys = {column: Role.ITEM for column in range(first, start) if column != date_row}
    header_rows = {
        row: _label_role(next(filter(None, grid.words(grid.cells[row, first:start])), ""))
        for row in range(body)
    }
    titles = grid.words(np.unique(grid.cells[:, :first]))
    values = list(range(start, grid.cells.shape[1]))
    return Layout(
        grid, date_row, body, header_rows or {body: Role.IGNORED}, keys, values, titles, is_across=True
    )


def _first_period(grid: Grid, column: int, start: int) -> int:
    """The first period from `start` on, or a miswritten one just before it."""
    texts = grid.words(grid.cells[start : start + 2 * _WINDOW, column])
    first = next((row for row, text in enumerate(texts) if looks_like_period(text)), len(texts))
    while first > 0 and _MISWRITTEN.match(texts[first - 1]):
        first -= 1
    return start + first


def _header_top(grid: Grid, last: int, corner: int) -> int:
    """The first row of a header that includes `last`. Titles, remarks and all above a gap are no part."""
    top = last
    for row in range(last - 1, max(last - _WINDOW, -1), -1):
        texts = [text for text in grid.words(grid.cells[row]) if text]
        if grid.rows[row] + 1 != grid.rows[row + 1] or is_remark(texts[0]):
            break
        if len(texts) > 1 or not (grid.cells[row, corner] or grid.cells[row, 0]):
            top = row
    return top


def _holds_labels(grid: Grid, body: int, column: int) -> bool:
    codes = grid.cells[body:, column]
    return not grid.numbers.is_number[codes].any() and not grid.numbers.is_missing[codes].all()


def _label_role(heading: str) -> Role:
    role = role_of(heading)
    return Role.ITEM if role in (*DATES, Role.VALUE) else role
