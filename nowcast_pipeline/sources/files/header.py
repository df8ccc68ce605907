"""Where a sheet's table starts, which column holds its periods, and what the other headings mean."""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property, lru_cache

import numpy as np

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.grid import WINDOW, Grid
from nowcast_pipeline.sources.files.periods import Span, looks_like_period

_MISWRITTEN = re.compile(r"(19|20)\d\d(?!=)|[\d.,/eE+-]{5,}$")
SERIAL_DAY = re.compile(r"[34]\d{4}")  # a spreadsheet's date that lost its format
_NUMERAL = re.compile(r"(?!\d\d?:\d\d)\d")  # but no time of day


class Role(Enum):
    """The value is the pattern of headings, in lower case and without spaces or punctuation."""

    DATE = (
        r"(ref|reference|obs|observation|target)?(dates?|time|period|month|quarter)\d?"
        "|timeperiod.*|periodstartdate|datetime|yearmonth|prdde|sasdate"
    )
    LOCAL_DATE = (
        "(수록)?시점|날짜|일자|기간|[년연]월|기준(일|일자|[년연]월|분기)"
        "|datum|zeit(raum)?|quartal|p[eé]riode|per[ií]odo|fecha|trimestre"
    )
    VALUE = "values?|datavalue|obsvalue|dt|값|자료값|수치값?|데이터값?"
    RELEASE = (
        "(vintage|released?|published|asof)(on|at|date|day|period|month|quarter)?|knownfrom|edi(tion)?"
        "|(pub|publication|announcement|rev|revision|(eco|first)?release)(date|dt)|dateof(release|publication)"
        "|realtime(start(date)?|period)|(발표|공표)일자?|ver(ö|oe)ffentlich(t|ung(sdatum)?)"
    )
    VALID_FROM = "validfrom"
    VALID_TO = "validto|realtimeend(date)?"
    SERIES = "series(id|name)?|variable"
    KEY = "series(code|key)"
    TABLE = "통계표명?|통계명|statname|tblnm"
    API_ITEM = r"itemname\d|itmnm|c\dnm|통계항목명\d"
    TABLE_CODE = "statcode|통계표코드"
    ITEM_CODE = r"itemcode\d|통계항목코드\d"
    UNIT = "units?|단위|unitname|unitnm"
    TRANSFORM = "변환"
    CYCLE = "prdse|cycle|(수록)?주기"
    IGNORED = (
        r"가중치|wgt|weight|unnamed\d+|비고|주석|코드\(.*\)|\[[a-z0-9]+\].+"
        "|(obs|conf|observation)?(status|flags?)(codes)?|provisional|(foot)?notes?|comments?|remarks?"
        "|(last)?(updated?|downloaded|retrieved)(on|at)?"
        "|next(release|update|publication)(date)?|importantnotes|preunit|sourcedatasetid"
        "|series(start|end)|(start|end)date|(first|last)obs(ervation)?|noobs|collectionmonth"
    )
    ITEM = ".*"


DATES = (Role.DATE, Role.LOCAL_DATE)
VALIDITY = (Role.RELEASE, Role.VALID_FROM, Role.VALID_TO)
NAMELESS = (Role.UNIT, Role.IGNORED, Role.CYCLE, Role.RELEASE)


@lru_cache(maxsize=4096)
def role_of(heading: str) -> Role:
    word = re.sub(r"[\s_:.-]", "", unicodedata.normalize("NFKC", heading).lower())
    return next(role for role in Role if re.fullmatch(role.value, word))


@dataclass(frozen=True)
class Header:
    """A sheet turned so that its periods run down the column `dates`, below the headings in `row`."""

    grid: Grid
    row: int
    dates: int
    is_across: bool = False

    @cached_property
    def texts(self) -> list[str]:
        return self.grid.words(self.grid.cells[self.row])

    @cached_property
    def is_dated(self) -> bool:
        """Whether the headings after the periods' own are dates, as those of vintages are."""
        entries = [text for text in self.texts[self.dates + 1 :] if text]
        return 2 * sum(map(looks_like_period, entries)) > len(entries)

    def columns(self, *roles: Role) -> list[int]:
        return [column for column, text in enumerate(self.texts) if text and role_of(text) in roles]

    def without_dates(self, body: int, columns: list[int]) -> list[int]:
        """Those of `columns` that hold no dates. Dates that could be the periods, and differ from them, stop it."""
        return [at for at in columns if at != self.dates and not self._holds_dates(body, at)]

    def _holds_dates(self, body: int, column: int) -> bool:
        grid, chosen, codes = self.grid, self.texts[self.dates], self.grid.cells[body:, column]
        start = codes[:3][codes[:3] != 0]
        is_named = role_of(self.texts[column]) in DATES or self.texts[column] == chosen
        may_be = len(start) and (is_named or not grid.numbers.is_number[start].any())
        if not may_be or not all(map(looks_like_period, grid.words(start))):
            return False
        (ours, our_spans, _), (theirs, spans, _) = grid.periods(body, self.dates), grid.periods(body, column)
        months = np.array([1, 1, 1, 3, 12])[np.maximum(our_spans, spans)]
        periods = np.array([ours, theirs], "M8[M]").astype(int) // months
        differs = (periods[0] != periods[1]) & (our_spans * spans > 0)
        # Beside a column that is called the date, one fixed period or days after the values are a remark.
        heads_values = not self.columns(Role.VALUE) and max(self.columns(Role.ITEM), default=0) > column
        is_remark = len(set(codes)) == 1 or (spans.max() == Span.DAY and not heads_values)
        if differs.any() and (is_named or not is_remark or role_of(chosen) not in DATES):
            raise InputError(
                f"{grid.place(body + differs.argmax(), column)}: a second set of dates, so the period may be "
                f"'{chosen}' or '{self.texts[column]}'. Keep one table a sheet, and call its periods `date` "
                "and any days of publication `release_date`"
            )
        return True


def find_header(grid: Grid) -> Header | None:
    """By a heading such as `date` or 시점, or else by the row or column of periods. None if there is neither."""
    if not (width := grid.cells.shape[1]):
        return None
    columns = np.union1d(np.arange(min(width, WINDOW)), np.arange(max(width - 5, 0), width)).tolist()
    cells = grid.cells[:WINDOW, columns]
    periods = np.vectorize(cache(lambda code: looks_like_period(grid.texts[code])), [bool])(cells)
    numbers = grid.numbers.is_number[cells]
    named, described = [], None
    for row, at in np.argwhere((cells != 0) & ~numbers & ~periods).tolist():
        role, below = role_of(grid.texts[cells[row, at]]), cells[row + 1 :, at]
        if role not in (*DATES, Role.RELEASE):
            continue
        dated = max(
            periods[row + 1 :, at].sum(), sum(bool(_NUMERAL.match(text)) for text in grid.words(below))
        )
        beside, under = set(map(role_of, grid.words(cells[row]))), periods[row + 1 :, at]
        if role is Role.RELEASE and under.any() and beside.isdisjoint(DATES) and periods[row].argmax() > at:
            if _heads_vintages(grid, row, columns[at]):
                return Header(grid.transposed(), columns[periods[row].argmax()] - 1, row, True)
            described = Header(grid, first_period(grid, columns[at], row + 1) - 1, columns[at])
        is_dated = 2 * dated >= np.count_nonzero(below) > 0 or Role.VALUE in beside
        # With periods beside it too, it heads its column only if every row of numbers has a period.
        is_period = under | np.array([bool(SERIAL_DAY.fullmatch(text)) for text in grid.words(below)], bool)
        heads_column = is_period.any() and is_period[numbers[row + 1 :].any(axis=1)].all()
        if role in DATES and is_dated and (not periods[row].any() or heads_column):
            named.append((under.sum(), row, len(set(below)), -columns[at]))
    if named:
        return Header(grid, max(named)[1], -max(named)[3])
    return described or _by_periods(grid, columns, periods, numbers)


def _heads_vintages(grid: Grid, row: int, column: int) -> bool:
    """Whether a heading such as `Release date` means the dates under it, and not those beside it.

    The first release comes after the first period.
    """
    beside, under = grid.transposed().periods(column + 1, row)[0], grid.periods(row + 1, column)[0]
    beside, under = beside[~np.isnat(beside)], under[~np.isnat(under)]
    return len(beside) > 0 and (not len(under) or beside.min() <= under.min())


def _by_periods(grid: Grid, columns: list[int], periods: np.ndarray, numbers: np.ndarray) -> Header | None:
    """By the row or column that has the most periods and the fewest other numbers."""
    cells = grid.cells[:WINDOW, columns]
    scores = periods - 2 * (numbers & ~periods)
    by_row, by_column = scores.sum(axis=1), scores.sum(axis=0)
    release_rows = []
    for at in np.flatnonzero(by_column > 0).tolist():
        first = periods[:, at].argmax()
        headings = np.flatnonzero(cells[:first, at]).tolist()
        if headings and role_of(grid.texts[cells[headings[-1], at]]) in VALIDITY:
            release_rows.append(headings[-1])
            by_row, by_column[at] = by_row - periods[:, at], 1  # the last resort, which a reader then refuses
        elif at == 0 and cells[:first, :2].all(axis=1).sum() > 1:
            by_row[:first] = 0  # rows such as `Title` and `Series start` describe the columns under them
    if max(by_row.max(), by_column.max()) <= 0:
        return None
    is_across = bool(by_row.max() >= by_column.max())
    dates = int(by_row.argmax()) if is_across else columns[by_column.argmax()]
    grid = grid.transposed() if is_across else grid
    if is_across and looks_like_period(grid.text(0, dates)):  # the labels stand on the right
        grid = replace(grid, cells=grid.cells[::-1], rows=grid.rows[::-1])
    body = first_period(grid, dates, 0)
    row = body - 1 if is_across else min([body - 1, *release_rows])  # a row of units may lie between
    return Header(grid, row, dates, is_across) if body else None


def first_period(grid: Grid, column: int, start: int) -> int:
    """The first period from `start` on, or a miswritten one just before it."""
    texts = grid.words(grid.cells[start : start + WINDOW, column])
    first = next((row for row, text in enumerate(texts) if looks_like_period(text)), len(texts))
    while first > 0 and _MISWRITTEN.match(texts[first - 1]):
        first -= 1
    return start + first
