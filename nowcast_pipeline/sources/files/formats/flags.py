"""Flags and notes, such as `p` for provisional. They describe a value, and are no part of its series' name."""

import re

import numpy as np
import pandas as pd

from nowcast_pipeline.sources.files.formats.merged import fill_keys
from nowcast_pipeline.sources.files.grid import Grid
from nowcast_pipeline.sources.files.header import VALIDITY, Header, Role

_FLAG_HEADING = re.compile(r"(?i)flag|footnote|provisional|preliminary|obs.?status|잠정")
_STATUS = re.compile(
    r"(?i)\(?(?:[per]|\*+|prov\.?|(?:provv?is|pr[eé]lim|vorl[aä]uf|voorlopig|d[eé]finit|endg[uü]lt|r[eé]vis|revid|estim"
    r"|gesch[aä]tzt)\w*\.?|final|actual|normal|observed|official|(?:잠정|속보|확정|추정)치?|(?:速報|確報|暫定|改定)値?)"
    r"(?: (?:value|data|figure|estimate)s?)?\)?"
)
_LETTERS = re.compile(r"\(?(?:[A-Za-z]{1,2}|[bcdefnprsuz]{3})\)?")  # Eurostat runs its flags together


def is_flag(grid: Grid, codes: np.ndarray) -> np.ndarray:
    """Which of the cells among the values hold a flag, or nothing."""
    flags = grid.numbers.is_missing.copy()
    words = np.unique(codes[~grid.numbers.is_number[codes]])
    flags[words] |= np.array(
        [bool(_STATUS.fullmatch(text) or _LETTERS.fullmatch(text)) for text in grid.words(words)], bool
    )
    return flags[codes]


def without_flags(header: Header, body: int, keys: dict[int, Role], values: list[int]) -> dict[int, Role]:
    """The columns of labels that name a series.

    A flag shows in its heading or its entries, or in that it cuts a series in two without telling apart
    any two values of one period.
    """
    grid = header.grid
    rows = grid.cells[body:][grid.numbers.is_number[grid.cells[body:, values]].any(axis=1)]
    certain, possible = [], []
    for column in (at for at, role in keys.items() if role is Role.ITEM and len(rows)):
        entries = grid.words(np.unique(rows[:, column]))
        statuses = [bool(_STATUS.fullmatch(text)) for text in entries if text]
        # Labels have a first row and, if they are single letters or given once, stand before the values.
        is_terse = "" in entries or all(len(text) == 1 for text in entries)
        is_no_label = not rows[0, column] or (is_terse and column > values[0] and len(keys) > 1)
        if _FLAG_HEADING.search(header.texts[column]) or (statuses and all(statuses)):
            certain.append(column)
        elif statuses and (is_no_label or (any(statuses) and all(len(text) < 2 for text in entries))):
            possible.append(column)
    if not certain and not possible:
        return keys
    names = [at for at in keys if at not in certain + possible]
    fill_keys(rows, {at: keys[at] for at in names})
    when = [header.dates, *header.columns(*VALIDITY)]

    def distinct(*columns: int) -> int:
        return pd.DataFrame(rows[:, list(columns)]).drop_duplicates().shape[0] if columns else 1

    for column in possible:
        tells_apart = distinct(*names, *when, column) > distinct(*names, *when)
        if tells_apart or distinct(*names, column) == distinct(*names):
            names.append(column)
    for column in certain:
        # First and final estimates side by side are two series. A stray repeat is refused later.
        if distinct(*names, *when, column) >= 1.5 * distinct(*names, *when):
            names.append(column)
    return {at: role for at, role in keys.items() if at in names}
