"""What the headings of a wide table say of each column: its series, and in a table of vintages its day."""

import re
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats.merged import filled
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import DATES, NAMELESS, Header, Role, role_of
from nowcast_pipeline.sources.files.numbers import MISSING
from nowcast_pipeline.sources.files.periods import Span, known_by, looks_like_period, parse_periods
from nowcast_pipeline.sources.files.table import Part

# The Philadelphia Fed's ROUTPUT65Q4 and IPT62M11, or ALFRED's GDPC1_20200130.
_VINTAGE = re.compile(r"(?i)(.*?)[_ /]*((?:19|20)?\d\d[-:]?(?:Q[1-4]|M\d\d?)|(?<![^_ ])\d{4}-?\d\d[-\d :]*)")
_VINTAGE_HEADING = re.compile("(?i)vintage|edition|real.?time|known|as.?of")
_SERIAL_DAY = re.compile(r"[34]\d{4}")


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
    dated, remarks = _dated_levels(header, levels, above, numeric)
    levels = [level for level in above if level in dated] + [
        level for level in levels if level not in remarks
    ]
    for level in [level for level in dated if dated[level] == Span.DAY]:
        # A vintage whose day is left blank does not share the day of the one before.
        levels.remove(level)
        names_at = [at + 1 for at, other in enumerate(levels) if dated.get(other, 0) > Span.DAY]
        levels.insert(max([sum(other.row < level.row for other in levels), *names_at]), level)
    codes = filled(grid.cells[[level.row for level in levels]][:, values].T, always=True)
    texts = {
        at: dict(zip(levels, grid.words(row), strict=True)) for at, row in zip(values, codes, strict=True)
    }
    stamps = {level: {at: _split(texts[at][level])[1] for at in values} for level in dated}

    def parts(column: int, with_release: bool) -> list[Part]:
        return [
            (Role.ITEM, _split(text)[0]) if level in dated else (level.role, text)
            for level, text in texts[column].items()
            if level in dated
            or level.role is not Role.RELEASE
            or (with_release and _VINTAGE_HEADING.match(level.corner))
        ]

    names = [
        tuple(text for role, text in parts(at, False) if text and role not in NAMELESS) for at in numeric
    ]
    editions = [
        (name, *(stamps[level][at] for level in dated)) for name, at in zip(names, numeric, strict=True)
    ]
    in_names = any(_split(texts[at][level])[0] for level in dated for at in numeric)
    is_declared = header.is_across and any(_VINTAGE_HEADING.match(level.corner) for level in dated)
    if not dated or not (in_names or is_declared or not any(names) or len(set(editions)) > len(set(names))):
        return Headings({at: parts(at, True) for at in values}, {})
    corners = {role_of(text) for text in (header.texts[header.dates], *(level.corner for level in levels))}
    if not in_names and corners.isdisjoint((*DATES, Role.RELEASE)):
        cause = "has periods both across and down. Head the first column `date` or `vintage`"
        raise InputError(f"{grid.place(header.row, header.dates)}: the table {cause}")
    values = [
        at for at in values if at in numeric or any(looks_like_period(stamps[level][at]) for level in dated)
    ]
    days = _vintage_days(grid, {level: {at: stamps[level][at] for at in values} for level in dated}, dated)
    return Headings({at: parts(at, False) for at in values}, days, max(dated.values()) > Span.DAY)


def _dated_levels(
    header: Header, levels: list[Level], above: list[Level], numeric: list[int]
) -> tuple[dict[Level, Span], set[Level]]:
    """The rows whose entries are or end in dates, with the dates' length, and the rows of a mere remark."""
    grid, dated, varying, serial = header.grid, {}, {}, {}
    naming = [level for level in levels if level.role in (Role.ITEM, Role.SERIES)]
    for level in (level for level in above + levels if level.role not in (Role.UNIT, Role.IGNORED)):
        codes = np.unique(grid.cells[level.row, numeric])
        entries = [_split(text) for text in grid.words(codes[~grid.numbers.is_missing[codes]])]
        stamps = [stamp for _, stamp in entries if looks_like_period(stamp) and len(stamp) > 4]
        if any(name for name, _ in entries):
            may_name = level in naming and (len(set(stamps)) > 1 or naming == [level])
            is_dated = may_name and len(stamps) == len(entries)
        else:  # a miswritten day among good ones counts, so that it is refused
            is_known = level.role is Role.RELEASE or (
                level.row != header.row and 2 * len(stamps) >= len(entries)
            )
            is_dated = bool(stamps) and (is_known or len(stamps) == len(entries))
        if is_dated:
            dated[level] = Span(max(parse_periods(stamps)[1].max(), Span.DAY))
            varying |= {level: dated[level]} if len(entries) > 1 else {}
        elif len(entries) > 1 and all(_SERIAL_DAY.fullmatch(stamp) for _, stamp in entries):
            serial |= {level: Span.DAY} if level.role is Role.RELEASE or not level.corner else {}
    if varying:  # beside dates that vary, a single one is the day of the download
        return varying | serial, dated.keys() - varying.keys()
    return dated, set()


def _split(text: str) -> tuple[str, str]:
    """A heading's name and its date. A heading that ends in no date is taken whole for a miswritten one."""
    if looks_like_period(text) or not (match := _VINTAGE.fullmatch(text)):
        return "", text
    # Real-time tables begin in the 1960s.
    return match[1], re.sub(
        r"(?i)^\d\d(?=\W?[QM])", lambda year: f"{19 + (year[0] < '60')}{year[0]}", match[2]
    )


def _vintage_days(
    grid: Grid, stamps: dict[Level, dict[int, str]], spans: dict[Level, Span]
) -> dict[int, np.datetime64]:
    """Each column's day, from the most exact row that gives one: a day of release outranks a vintage's name."""
    days: dict[int, np.datetime64] = {}
    ranks = {level: (spans[level], role_of(level.corner) is not Role.RELEASE) for level in stamps}
    given_by: dict[int, Level] = {}
    for level in sorted(stamps, key=ranks.__getitem__):
        columns = [at for at in stamps[level] if not re.fullmatch(MISSING, stamps[level][at])]
        starts, lengths, faults = parse_periods([stamps[level][at] for at in columns], grid.timezone)
        for column, day, fault in zip(columns, known_by(starts, lengths), faults, strict=True):
            place, earlier = grid.place(level.row, column), given_by.setdefault(column, level)
            if fault:
                raise InputError(f"{place}: '{stamps[level][column][:40]}' {fault}")
            if days.setdefault(column, day) != day and ranks[earlier] == ranks[level]:
                cause = f"may be known from {days[column]} or {day}. Head the right one `release_date`"
                raise InputError(f"{place}: this vintage {cause}")
    for level in stamps:
        for column in sorted(stamps[level].keys() - days.keys()):
            raise InputError(f"{grid.place(level.row, column)}: the values here have no vintage")
    return days
