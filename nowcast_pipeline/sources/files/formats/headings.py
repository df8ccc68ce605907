"""What the headings of a wide table say of each column: its series, and in a table of vintages its day."""

import re
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats.merged import filled
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import DATES, NAMELESS, SERIAL_DAY, Header, Role, role_of
from nowcast_pipeline.sources.files.numbers import MISSING
from nowcast_pipeline.sources.files.periods import Span, known_by, looks_like_period, parse_periods
from nowcast_pipeline.sources.files.table import Part

# The Philadelphia Fed's ROUTPUT65Q4 and IPT62M11, or ALFRED's GDPC1_20200130.
_VINTAGE = re.compile(r"(?i)(.*?)[_ /]*((?:19|20)?\d\d[-:]?(?:Q[1-4]|M\d\d?)|(?<![^_ ])\d{4}-?\d\d[-\d :]*)")
_VINTAGE_HEADING = re.compile("(?i)vintage|edition|real.?time|known|as.?of")


class Level(NamedTuple):
    """A row of headings. Its `corner` is the cell that says what the row is, such as `Unit`."""

    row: int
    role: Role
    corner: str


class Headings(NamedTuple):
    parts: dict[int, list[Part]]
    vintages: dict[int, np.datetime64]  # the day from which each column was known, in a table of vintages
    named_vintages: bool = False  # by month or quarter


def read_headings(
    header: Header, levels: list[Level], above: list[Level], values: list[int], numeric: list[int]
) -> Headings:
    """Dates among the headings are vintages if they tell a series' columns apart. Otherwise they are remarks.

    The rows `above` the headings count only for their dates. The `numeric` columns decide, so that a column
    of notes beside the vintages does not count.
    """
    grid = header.grid
    dated = {
        level: span for level in above + levels if (span := _span_of_dates(header, level, levels, numeric))
    }
    naming = [level for level in levels if level not in dated]
    dated = _without_download_day(grid, dated, above, numeric)
    texts = _texts(grid, naming, dated, values)
    stamps = {level: {at: _split(texts[level][at])[1] for at in values} for level in dated}
    parts = {at: [_part(level, texts[level][at], level in dated) for level in texts] for at in values}

    names = [tuple(text for role, text in parts[at] if text and role not in NAMELESS) for at in numeric]
    dates = [tuple(stamps[level][at] for level in dated) for at in numeric]
    tells_apart = len(set(zip(names, dates, strict=True))) > len(set(names))
    ends_names = any(_split(texts[level][at])[0] for level in dated for at in numeric)
    is_declared = header.is_across and any(_VINTAGE_HEADING.match(level.corner) for level in dated)
    if not dated or not (tells_apart or ends_names or is_declared or not any(names)):
        return Headings(parts, {})

    values = [
        at for at in values if at in numeric or any(looks_like_period(row[at]) for row in stamps.values())
    ]
    days = _vintage_days(grid, stamps, dated, values)
    if not ends_names:
        _require_orientation(header, list(texts), dated, min(days.values()))
    parts = {at: [part for part in parts[at] if part[0] is not Role.RELEASE] for at in values}
    return Headings(parts, days, max(dated.values()) > Span.DAY)


def _entries(grid: Grid, level: Level, columns: list[int]) -> list[str]:
    codes = np.unique(grid.cells[level.row, columns])
    return grid.words(codes[~grid.numbers.is_missing[codes]])


def _span_of_dates(header: Header, level: Level, levels: list[Level], numeric: list[int]) -> Span:
    """The length of the periods that a row's entries are or end in. NONE for any other row."""
    if level.role in (Role.UNIT, Role.IGNORED):
        return Span.NONE
    entries = list(map(_split, _entries(header.grid, level, numeric)))
    stamps = [stamp for _, stamp in entries if len(stamp) > 4 and looks_like_period(stamp)]
    is_dated = len(stamps) == len(entries)
    if any(name for name, _ in entries):
        naming = [other for other in levels if other.role in (Role.ITEM, Role.SERIES)]
        is_dated &= level in naming and (len(set(stamps)) > 1 or len(naming) == 1)
    elif level.row != header.row or level.role is Role.RELEASE:
        # Miswritten days count, so that they are refused and not passed over.
        is_dated = level.role is Role.RELEASE or 2 * len(stamps) >= len(entries)
        if header.is_dated and len(entries) > 1 and all(SERIAL_DAY.fullmatch(text) for _, text in entries):
            return Span.DAY if level.role is Role.RELEASE or not level.corner else Span.NONE
    return Span(max(parse_periods(stamps)[1].max(), Span.DAY)) if stamps and is_dated else Span.NONE


def _without_download_day(
    grid: Grid, dated: dict[Level, Span], above: list[Level], numeric: list[int]
) -> dict[Level, Span]:
    """A single date beside dates that vary, or in a title such as `Exported`, is no vintage's."""
    varying = {level: span for level, span in dated.items() if len(_entries(grid, level, numeric)) > 1}
    titles = [level for level in above if level.corner and level.role is not Role.RELEASE]
    return varying or {level: span for level, span in dated.items() if level not in titles}


def _texts(
    grid: Grid, naming: list[Level], dated: dict[Level, Span], values: list[int]
) -> dict[Level, dict[int, str]]:
    """The headings by row and column, with merged cells written out."""
    # Days count as lying under the vintages' names, so that a blank one is not taken from the vintage before.
    last_names = max((level.row for level, span in dated.items() if span > Span.DAY), default=0)
    depth = {level: level.row for level in (*naming, *dated)}
    depth |= {level: max(level.row, last_names) for level, span in dated.items() if span is Span.DAY}
    levels = sorted(depth, key=lambda level: (depth[level], dated.get(level) is Span.DAY))
    rows = filled(grid.cells[[level.row for level in levels]][:, values].T, always=True).T
    return {
        level: dict(zip(values, grid.words(row), strict=True))
        for level, row in zip(levels, rows, strict=True)
    }


def _part(level: Level, text: str, is_dated: bool) -> Part:
    if is_dated:
        return Role.ITEM, _split(text)[0]
    is_remark = level.role is Role.RELEASE and not _VINTAGE_HEADING.match(level.corner)
    return Role.IGNORED if is_remark else level.role, text


def _split(text: str) -> tuple[str, str]:
    """A heading's name and its date. A heading that ends in no date is taken whole for a miswritten one."""
    if looks_like_period(text) or not (match := _VINTAGE.fullmatch(text)):
        return "", text
    name, stamp = match.groups()
    if re.match(r"(?i)\d\d\W?[QM]", stamp):
        return name, ("19" if stamp >= "60" else "20") + stamp  # real-time tables begin in the 1960s
    return name, stamp


def _require_orientation(
    header: Header, levels: list[Level], dated: dict[Level, Span], first_day: np.datetime64
) -> None:
    """A heading must say which axis is which, unless vintages have names and days that follow the periods."""
    corners = [header.texts[header.dates], *(level.corner for level in levels)]
    is_headed = any(role_of(corner) in (*DATES, Role.RELEASE) for corner in corners)
    periods = header.grid.periods(header.row + 1, header.dates)[0]
    if not is_headed and not (len(set(dated.values())) > 1 and (periods < first_day).any()):
        cause = "has periods both across and down. Head the first column `date` or `vintage`"
        raise InputError(f"{header.grid.place(header.row, header.dates)}: the table {cause}")


def _vintage_days(
    grid: Grid, stamps: dict[Level, dict[int, str]], spans: dict[Level, Span], values: list[int]
) -> dict[int, np.datetime64]:
    """Each column's day, from the most exact row that gives one: a day of release outranks a vintage's name."""
    days: dict[int, np.datetime64] = {}
    ranks = {level: (spans[level], role_of(level.corner) is not Role.RELEASE) for level in stamps}
    given_by: dict[int, Level] = {}
    for level in sorted(stamps, key=ranks.__getitem__):
        columns = [at for at in values if not re.fullmatch(MISSING, stamps[level][at])]
        starts, lengths, faults = parse_periods([stamps[level][at] for at in columns], grid.timezone)
        for column, day, fault in zip(columns, known_by(starts, lengths), faults, strict=True):
            place, earlier = grid.place(level.row, column), given_by.setdefault(column, level)
            if fault:
                raise InputError(f"{place}: '{stamps[level][column][:40]}' {fault}")
            if days.setdefault(column, day) != day and ranks[earlier] == ranks[level]:
                cause = f"may be known from {days[column]} or {day}. Head the right one `release_date`"
                raise InputError(f"{place}: this vintage {cause}")
    if undated := [at for at in values if at not in days]:
        raise InputError(f"{grid.place(min(stamps).row, undated[0])}: the values here have no vintage")
    return days
