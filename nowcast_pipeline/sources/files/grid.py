"""A sheet as a matrix of codes into its distinct texts, so that each text is parsed once."""

import io
from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nowcast_pipeline.config.limits import MAX_FILE_BYTES
from nowcast_pipeline.config.tabular import Sheet, cell_text, clean, read_content, read_sheets
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.numbers import Numbers, parse_numbers
from nowcast_pipeline.sources.files.periods import SEOUL, carry_years, is_part_of_year, parse_periods

MAX_CELLS = MAX_FILE_BYTES // 4
WINDOW = 100  # the first period lies within this many rows, and as many columns unless it is among the last


@dataclass(frozen=True)
class Grid:
    """The rows and columns that hold anything. Code 0 is the empty cell."""

    cells: np.ndarray
    texts: list[str]
    numbers: Numbers
    rows: np.ndarray
    columns: np.ndarray
    locate: Callable[[int, int], str]
    sheet: str
    delimiter: str
    timezone: str

    def text(self, row: int, column: int) -> str:
        return self.texts[self.cells[row, column]]

    def words(self, codes: np.ndarray) -> list[str]:
        return [self.texts[code] for code in codes.ravel().tolist()]

    def place(self, row: int, column: int) -> str:
        """Where the user finds a cell."""
        return self.locate(int(self.rows[row]), int(self.columns[column]))

    def periods(self, body: int, column: int, rows: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
        """The first day, span and fault of a column's cells from `body` on, or of some `rows` among them."""
        distinct, picks = np.unique(self.cells[body:, column], return_inverse=True)
        picks = picks if rows is None else picks[rows - body]
        return tuple(part[picks] for part in parse_periods(self.words(distinct), self.timezone))

    def transposed(self) -> "Grid":
        turned = replace(self, cells=self.cells.T, rows=self.columns, columns=self.rows)
        return replace(turned, locate=lambda row, column: self.locate(column, row))

    def rewritten(self, where: Any, change: Callable[[str], str]) -> "Grid":
        """A copy in which the texts of `cells[where]` are changed."""
        distinct, picks = np.unique(self.cells[where], return_inverse=True)
        return self.with_texts(where, list(map(change, self.words(distinct))), picks)

    def with_texts(self, where: Any, new: list[str], picks: np.ndarray) -> "Grid":
        """A copy in which `cells[where]` hold `new[picks]`."""
        texts, cells = [*self.texts, *new], self.cells.copy()
        cells[where] = len(self.texts) + picks
        cells, texts = _recoded(cells, texts)
        return replace(self, cells=cells, texts=texts, numbers=parse_numbers(texts))


def read_grids(path: Path, timezone: str = SEOUL) -> list[Grid]:
    """Each sheet of a CSV, xlsx or Parquet file."""
    content = read_content(path)
    if not content.startswith(b"PAR1"):
        return [_sheet_grid(path.name, sheet, timezone) for sheet in read_sheets(path.name, content)]
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(io.BytesIO(content))
        _check_size(path.name, metadata.num_rows * metadata.num_columns)
        return [frame_grid(path.name, pd.read_parquet(io.BytesIO(content)), timezone)]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path.name} is not a readable Parquet table: {error}") from None


def frame_grid(name: str, frame: pd.DataFrame, timezone: str) -> Grid:
    """A DataFrame as it would be saved, so that it is read by the rules of a file."""
    _check_size(name, frame.size)
    if frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    rows = chain([_texts(frame.columns)], zip(*(_texts(column) for _, column in frame.items()), strict=True))
    return _sheet_grid(
        name, Sheet(rows, lambda row, column: f"{name}, row {row}, column {column + 1}"), timezone
    )


def _texts(values: pd.Index | pd.Series) -> list[str]:
    def text(value: object) -> str:
        if isinstance(value, pd.Period) and value.freqstr.startswith("Q"):
            return str(value.asfreq("Q"))  # a fiscal year numbers its quarters otherwise
        return " / ".join(filter(None, map(text, value))) if isinstance(value, tuple) else cell_text(value)

    picks, distinct = pd.factorize(values.map(text, "ignore") if values.dtype == object else values)
    return np.array([*map(text, distinct.tolist()), ""], object)[picks].tolist()  # a missing value picks -1


def _sheet_grid(file: str, sheet: Sheet, timezone: str) -> Grid:
    vocabulary: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    filled_rows = ((number, row) for number, row in enumerate(sheet) if any(row))
    codes, row_numbers, widths, widest = array("i"), array("i"), array("i"), 0
    while batch := list(islice(filled_rows, 256)):
        numbers, rows = zip(*batch, strict=True)
        row_numbers.extend(numbers)
        widths.extend(map(len, rows))
        widest = max(widest, *map(len, rows))
        _check_size(file, len(widths) * widest)
        codes.extend(map(vocabulary.__getitem__, chain.from_iterable(rows)))
    padded = np.zeros((len(widths), widest), np.int32)
    padded[np.arange(widest) < np.asarray(widths)[:, None]] = codes
    cells, texts = _recoded(padded, list(map(clean, vocabulary)))
    kept, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    cells, kept = cells[kept][:, columns], np.asarray(row_numbers)[kept]
    grid = Grid(
        cells, texts, parse_numbers(texts), kept, columns, sheet.place, sheet.name, sheet.delimiter, timezone
    )
    return _with_years(_with_years(grid).transposed()).transposed()


def _with_years(grid: Grid) -> Grid:
    """Writes out the year in columns that give it only where it changes."""
    corner = grid.cells[:WINDOW, :WINDOW]
    lacks_year = [code for code in np.unique(corner) if is_part_of_year(grid.texts[code])]
    for column in np.flatnonzero(np.isin(corner, lacks_year).any(axis=0)):
        rows = np.flatnonzero(grid.cells[:, column])
        texts = grid.words(grid.cells[rows, column])
        if (completed := carry_years(texts)) != texts:
            grid = grid.with_texts(np.s_[rows, column], completed, np.arange(len(rows)))
    return grid


def _recoded(cells: np.ndarray, texts: list[str]) -> tuple[np.ndarray, list[str]]:
    """Gives equal texts one code."""
    codes, distinct = pd.factorize(np.array(texts, object))
    return codes.astype(np.int32)[cells], distinct.tolist()


def _check_size(file: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{file} has more than {MAX_CELLS:,} cells, which is the limit")
