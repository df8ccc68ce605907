"""What a format's reader says of a sheet, and the series that follow from it."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nowcast_pipeline.config.limits import MAX_SERIES
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import NAMELESS, Role
from nowcast_pipeline.sources.files.numbers import read_values
from nowcast_pipeline.sources.files.periods import Span, known_by

MAX_LABELS = 50 * MAX_SERIES  # a whole ECOS or KOSIS table has thousands of rows
TOO_MANY = f"more than the limit of {MAX_SERIES:,} series ({MAX_LABELS:,} rows of a Korean download)"
HANGUL = re.compile("[가-힣]")
UNIT = re.compile(
    r" ?[(\[] ?(\d{4}(?:\.\d+)* ?[=＝] ?100(?:\.0)?|%p?|p|[십백천만억조 ]*(?:명|원|불|달러)) ?[)\]]$"
)
_OBSERVATION = np.dtype("M8[D], i1, f8, M8[D], M8[D], i4, i4")
_OBSERVATION.names = ("date", "span", "value", "valid_from", "valid_to", "row", "column")
Part = tuple[Role, str]  # one cell of a series' headings


@dataclass
class Table:
    """Periods run down the column `dates`. A series is a value column with one combination of the keys."""

    grid: Grid
    body: int  # the first row of data
    dates: int
    values: dict[int, list[Part]]  # each value column, with what its headings say
    keys: dict[int, Role]
    titles: list[str]
    label: Callable[[list[Part], list[Part]], list[Part]] = list.__add__  # from the keys and the headings
    valid_from: int | None = None  # the columns of a revision log
    valid_to: int | None = None
    vintages: dict[int, np.datetime64] = field(default_factory=dict)  # or the day of each value column
    named_vintages: bool = False  # by month or quarter, as lists of changes are not
    editions: bool = False  # the heading says that each vintage is the whole series
    withdrawals: np.ndarray = field(default_factory=lambda: np.array([], int))  # rows that only end a value


@dataclass
class Found:
    """A series as it stands in a file. Its first unusable cell, the `fault`, matters only if it is wanted."""

    label: str
    table: str
    items: tuple[str, ...]
    unit: str
    codes: tuple[str, ...]  # the ECOS table and item codes of an API dump
    titles: str
    grid: Grid
    cells: np.ndarray
    fault: str = ""

    def error(self, cell: np.void, cause: str) -> InputError:
        return InputError(f"{self.grid.place(cell['row'], cell['column'])} ({self.label}): {cause}")


def fold(name: str) -> str:
    """A name regardless of case, spacing, letter width and a final full stop."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def extract(table: Table, about: list[Part]) -> list[Found]:
    """The table's series. `about` is what a KOSIS metadata sheet says of them all."""
    grid, body, columns = table.grid, table.grid.cells[table.body :], np.array(list(table.values), int)
    rows, slots = np.nonzero(~grid.numbers.is_missing[body[:, columns]])
    keys, combination = body[:, list(table.keys)], np.zeros(len(body), np.int64)
    for codes, role in zip(keys.T, table.keys.values(), strict=True):
        if role is Role.UNIT:  # `Index` and `INDEX` are one unit
            distinct, picks = np.unique(codes, return_inverse=True)
            codes = pd.factorize(np.array(list(map(fold, grid.words(distinct))), object))[0][picks]
        combination = pd.factorize(combination * len(grid.texts) + codes)[0]
    owner, identities = pd.factorize(slots * len(body) + combination[rows], sort=True)
    if len(identities) > MAX_LABELS:
        raise InputError(f"{grid.place(table.body, 0)}: {TOO_MANY}")
    headings = set(grid.words(np.union1d(grid.cells[: table.body], keys[:100]))) - set(table.titles)
    cells = np.zeros(len(rows), _OBSERVATION)
    cells["row"], cells["column"] = rows + table.body, columns[slots]
    faults = _fill(table, cells, owner, korean=any(map(HANGUL.search, headings)))
    found, titles = [], " ".join([grid.sheet, *table.titles])
    for number, at in sorted(pd.Series(owner).groupby(owner).indices.items()):
        row, column = cells[at[0]][["row", "column"]]
        shared = list(zip(table.keys.values(), grid.words(keys[row - table.body]), strict=True))
        parts = table.label(shared, table.values[column])
        if table.vintages and not any(text for role, text in parts if role not in NAMELESS):
            parts = [*parts, (Role.ITEM, "value")]
        series = _series(parts, dict(about), titles, grid, cells[at][~np.isnan(cells["value"][at])])
        if not series.label and len(series.cells):
            cause = "this value has no series name. Add one or, if a comma splits a number, put it in quotes"
            raise InputError(f"{grid.place(row, column)}: {cause}")
        series.fault = f" ({series.label[:100]}): ".join(faults.get(number, ()))
        found += [series] if series.label else []
    return found


def _series(parts: list[Part], about: dict[Role, str], titles: str, grid: Grid, cells: np.ndarray) -> Found:
    def texts(*roles: Role) -> list[str]:
        return [text for role, text in parts if role in roles and text not in ("", "-")]

    names = [*(texts(Role.SERIES)[:1] or texts(Role.ITEM, Role.API_ITEM)), *texts(Role.RELEASE)]
    names = texts(Role.KEY) if texts(Role.KEY) and not texts(Role.SERIES) else names
    changes = [text for text in texts(Role.TRANSFORM) if text not in ("원자료", "원데이터")]
    table = "" if texts(Role.SERIES) else next(iter(texts(Role.TABLE)), about.get(Role.TABLE, ""))
    items = tuple(dict.fromkeys(names + changes))
    codes = () if changes else (*texts(Role.TABLE_CODE), *texts(Role.ITEM_CODE))
    units = texts(Role.UNIT) + [unit for name in names for unit in UNIT.findall(name)]
    units += [*re.findall(r"단위 ?: ?([^\s,)]+)(?:[)\s]|$)", titles), about.get(Role.UNIT, "")]
    label = " / ".join(filter(None, (table, *items))) or " / ".join(codes)
    return Found(label, table, items, units[0].replace("＝", "="), codes, titles, grid, cells)


def _fill(table: Table, cells: np.ndarray, owner: np.ndarray, korean: bool) -> dict:
    """Writes the dates and values into `cells`. Returns the place and cause of each series' first fault."""
    grid, rows, faults = table.grid, cells["row"], dict[int, tuple[str, str]]()

    def note(causes: np.ndarray, columns: np.ndarray | int) -> None:
        faulty = np.flatnonzero(causes != "")
        for cell in faulty[np.unique(owner[faulty], return_index=True)[1]]:
            row, column = rows[cell], np.broadcast_to(columns, len(rows))[cell]
            shown = f"'{grid.text(row, column)[:40]}'" if grid.cells[row, column] else "the empty cell"
            faults.setdefault(owner[cell], (grid.place(row, column), f"{shown} {causes[cell]}"))

    cells["date"], cells["span"], causes = grid.periods(table.body, table.dates, rows)
    note(causes, table.dates)
    codes = grid.cells[rows, cells["column"]]
    cells["value"], causes = read_values(grid.numbers, codes, owner, grid.delimiter, korean)
    note(causes, cells["column"])
    cells["valid_from"] = cells["valid_to"] = "NaT"
    if table.vintages:
        days = np.full(grid.cells.shape[1], "NaT", "M8[D]")
        days[list(table.vintages)] = list(table.vintages.values())
        cells["valid_from"] = days[cells["column"]]
    for name, column in (("valid_from", table.valid_from), ("valid_to", table.valid_to)):
        if column is not None:
            starts, spans, causes = grid.periods(table.body, column, rows)
            causes[spans > (Span.QUARTER if table.valid_to is None else Span.DAY)] = "is not a day"
            if table.valid_to in (None, column):  # only a value with an end must have a start
                causes[grid.numbers.is_missing[grid.cells[rows, column]]] = ""
            cells[name] = known_by(starts, spans)
            note(causes, column)
    return faults
