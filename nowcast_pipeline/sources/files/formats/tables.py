"""Tidy and wide tables. ECOS and KOSIS downloads are wide ones with nested and merged labels."""

import re
from dataclasses import replace

import numpy as np

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats.flags import is_flag, without_flags
from nowcast_pipeline.sources.files.formats.headings import Level, read_headings
from nowcast_pipeline.sources.files.formats.merged import fill_keys, filled
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import DATES, VALIDITY, Header, Role, first_period, role_of
from nowcast_pipeline.sources.files.periods import looks_like_period
from nowcast_pipeline.sources.files.table import Table

_KEYS = (Role.UNIT, Role.TRANSFORM, Role.TABLE, Role.SERIES)
_NAMES = (Role.SERIES, Role.KEY, Role.TABLE)
_NO_VALUES = (*VALIDITY, Role.IGNORED, Role.CYCLE)


def read_tidy(header: Header) -> Table | None:
    """One value a row: `series,date,value`, or other columns of labels in place of `series`."""
    grid, texts, body = header.grid, header.texts, header.row + 1
    if header.is_across or not (values := header.columns(Role.VALUE)):
        return None
    unheaded = max(at for at, text in enumerate(texts) if text) + 1
    for row, column in np.argwhere(grid.cells[body:, unheaded:])[:1] + np.array([body, unheaded]):
        cause = "has no heading. If a comma splits a number or name, put it in quotes"
        raise InputError(f"{grid.place(row, column)}: '{grid.text(row, column)}' {cause}")
    for role in (Role.VALUE, Role.SERIES, Role.VALID_FROM, Role.VALID_TO):
        twins = header.columns(role)
        if len(twins) > 1 and (role is not Role.SERIES or texts[twins[0]] == texts[twins[1]]):
            raise InputError(f"{grid.place(header.row, twins[1])}: a second '{texts[twins[0]]}' column")
    others = set(header.without_dates(body, header.columns(Role.ITEM, *DATES))) - set(header.columns(*DATES))
    names = header.columns(Role.SERIES, Role.KEY, Role.API_ITEM, Role.ITEM_CODE) or list(others)
    keys = {at: role_of(texts[at]) for at in sorted(names + header.columns(*_KEYS, Role.TABLE_CODE))}
    keys = without_flags(header, body, keys, values)
    if keys.keys().isdisjoint(names + header.columns(Role.TABLE)):
        return None  # nothing names a series, so this is a wide table of one column
    fill_keys(grid.cells[body:], keys)
    return Table(grid, body, header.dates, {values[0]: []}, keys, grid.words(grid.cells[: header.row]))


def read_wide(header: Header) -> Table:
    """A column for each series, under one row of names or, in a download, several."""
    if header.is_across:
        return _periods_across(header)
    grid, dates = header.grid, header.dates
    body = first_period(grid, dates, header.row + 1)
    for row in range(body - 1, header.row, -1):  # numbers under the headings are data, even with a bad date
        if role_of(grid.text(row, dates)) is Role.ITEM and grid.numbers.is_number[grid.cells[row]].any():
            body = row
    is_plain = role_of(header.texts[dates]) is Role.DATE
    levels = _levels_down(header, body, is_plain)
    may_nest = not is_plain or len(np.unique(grid.cells[body:, dates])) < 0.6 * (len(grid.cells) - body)
    rows = [header.row] * is_plain + [level.row for level in levels]
    headings = [next(filter(None, grid.words(codes)), "") for codes in grid.cells[rows].T]
    roles = {at: role_of(text) for at, text in enumerate(headings) if text or at > dates}
    keys, values = dict[int, Role](), list[int]()
    for column in header.without_dates(body, [at for at in roles if roles[at] not in _NO_VALUES]):
        if roles[column] in _KEYS or (may_nest and not values and _holds_labels(grid, body, column)):
            keys[column] = roles[column]
        else:
            values.append(column)
    above = [_level(grid, row, [dates]) for row in range(levels[0].row)]
    return _table(header, body, levels, above, keys, values, grid.words(grid.cells[: levels[0].row]))


def _levels_down(header: Header, body: int, is_plain: bool) -> list[Level]:
    """The rows of headings over periods that run down."""
    grid, dates = header.grid, header.dates
    has_numbers = np.count_nonzero(grid.numbers.is_number[grid.cells[body:]], axis=0) > 0
    has_numbers[dates] = False
    entries = np.count_nonzero(grid.cells[:body, has_numbers], axis=1)
    entries[header.row] += not has_numbers.any()  # so that the error names the series
    levels = [_level(grid, row, [dates]) for row in range(body)]
    if not header.is_dated and entries[header.row] and (is_plain or set(header.columns(*VALIDITY)) - {dates}):
        # One row of names, and perhaps one of units.
        below = [level._replace(role=Role.UNIT) if level.role is Role.ITEM else level for level in levels]
        return [levels[header.row]._replace(role=Role.ITEM), *below[header.row + 1 :]]
    if is_plain and header.is_dated:  # over the names of vintages, a single entry is a title
        top = _top(grid, header.row, dates)
        return [level for level in levels[top:] if level.row >= header.row or entries[level.row] > 1]

    def is_remark(level: Level) -> bool:
        is_dated = any(map(looks_like_period, grid.words(grid.cells[level.row])))
        is_described = level.role is not Role.ITEM or (is_dated and role_of(level.corner) not in DATES)
        return not entries[level.row] or (bool(level.corner) and is_described and level.role not in _NAMES)

    # The names may stand above a row such as `TIME` or `Release date`, and a gap.
    named = (level.row for level in levels[header.row :: -1] if not is_remark(level))
    last = next((row for row in named if entries[row] >= entries[row:].max()), header.row)
    return levels[_top(grid, last, dates) :]


def _periods_across(header: Header) -> Table:
    """A row for each series. The sheet is turned, so its columns of labels are rows here."""
    grid, dates, body = header.grid, header.dates, header.row + 1
    first, start, width = _top(grid.transposed(), dates, 0), dates + 1, grid.cells.shape[1]
    while not grid.cells[body, first]:
        first += 1
    while start < width and _holds_labels(grid, body, start):
        start += 1
    keys = {column: Role.ITEM for column in range(first, start) if column != dates}
    levels = [_level(grid, row, list(range(first, start))) for row in range(body)]
    values = header.without_dates(body, list(range(start, width)))
    table = _table(header, body, levels, [], keys, values, grid.words(grid.cells[:, :first]))
    return replace(table, label=lambda above, left: left + above)


def _table(
    header: Header,
    body: int,
    levels: list[Level],
    above: list[Level],
    keys: dict[int, Role],
    values: list[int],
    titles: list[str],
) -> Table:
    """Fills the grid's merged cells, and leaves out its flags, footnotes and totals."""
    grid, cells = header.grid, header.grid.cells[body:]
    if keys:
        cells[:, header.dates] = filled(cells[:, [header.dates]], bare_rows=True)[:, 0]
        keys = without_flags(header, body, keys, values)
        fill_keys(cells, keys, bare_rows=header.is_across)
    cells[~_is_data(header, body, values)] = 0
    has_numbers = np.count_nonzero(grid.numbers.is_number[cells], axis=0)
    numeric = [at for at in values if has_numbers[at]]
    parts, vintages, named_vintages = read_headings(header, levels, above, values, numeric)
    holds_values = np.count_nonzero(~is_flag(grid, cells), axis=0)
    parts = {at: parts[at] for at in parts if holds_values[at]}
    return Table(
        grid, body, header.dates, parts, keys, titles, vintages=vintages, named_vintages=named_vintages
    )


def _is_data(header: Header, body: int, values: list[int]) -> np.ndarray:
    """Which rows are to be read, if only to be refused."""
    grid = header.grid
    periods, cells = grid.cells[body:, header.dates], grid.cells[body:, values]
    is_dated = grid.periods(body, header.dates)[1] > 0
    is_data = is_dated | grid.numbers.is_number[cells].any(axis=1)
    for last in np.flatnonzero(is_dated)[-1:]:
        # Text between periods may head another table, unless it repeats the headings.
        is_data[:last] |= (cells[:last] != grid.cells[body - 1, values]).any(axis=1)
        summary = r"\D+" if header.is_across else r"(?i)(total|sum|mean|average|합계|총계|평균)\D*"
        for row, text in enumerate(grid.words(periods[last:]), last):
            is_data[row] &= not re.fullmatch(summary, text)
    # Where periods run across, each may be followed by a column of its flags.
    has_no_period = ~is_dated | (periods == np.roll(periods, 1))
    return is_data & ~(has_no_period & is_flag(grid, cells).all(axis=1))


def _top(grid: Grid, last: int, corner: int) -> int:
    """The first row of headings that end at `last`. Titles, remarks and all above a gap are no part."""
    top, has_colons = last, grid.text(last, corner).endswith(":")
    for row in range(last - 1, -1, -1):
        texts = [text for text in grid.words(grid.cells[row]) if text]
        is_remark = re.match(r"#|\W*\w+( \w+)? ?:", texts[0]) and not (has_colons and texts[0].endswith(":"))
        if grid.rows[row] + 1 != grid.rows[row + 1] or is_remark:
            break
        if len(texts) > 1 or not (grid.cells[row, corner] or grid.cells[row, 0]):
            top = row
    return top


def _holds_labels(grid: Grid, body: int, column: int) -> bool:
    codes = grid.cells[body:, column]
    return not grid.numbers.is_number[codes].any() and not grid.numbers.is_missing[codes].all()


def _level(grid: Grid, row: int, corners: list[int]) -> Level:
    corner = next(filter(None, grid.words(grid.cells[row, corners])), "")
    return Level(row, Role.ITEM if role_of(corner) in (*DATES, Role.VALUE) else role_of(corner), corner)
