"""Reading and writing the Parquet tables."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nowcast_pipeline.store.atomic import replacing, write_text
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.schemas import TABLES

ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "DATE": pa.date32(),
    "DOUBLE": pa.float64(),
    "INTEGER": pa.int32(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us"),
}


@cache
def arrow_schema(table: str) -> pa.Schema:
    return pa.schema([(column.name, ARROW_TYPES[column.type]) for column in TABLES[table].columns])


def make_rows(table: str, columns: Mapping[str, Any] | pd.DataFrame) -> pa.Table:
    """Rows in a table's schema. Single values are repeated, and NaN becomes empty."""
    schema = arrow_schema(table)
    values = [columns[name] for name in schema.names]
    sequences = (list, np.ndarray, pd.Series, pa.Array)
    length = next((len(value) for value in values if isinstance(value, sequences)), 1)

    def as_array(value: Any, kind: pa.DataType) -> pa.Array:
        if not isinstance(value, sequences):
            return pa.repeat(pa.scalar(value, kind, from_pandas=True), length)
        return pa.array(value, from_pandas=True).cast(kind) if length else pa.array([], kind)

    return pa.table(
        [as_array(value, kind) for value, kind in zip(values, schema.types, strict=True)], schema=schema
    )


def to_frame(table: str, pieces: Iterable[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables([arrow_schema(table).empty_table(), *pieces]).to_pandas(date_as_object=False)


def write_parquet(path: Path, rows: pa.Table) -> None:
    with replacing(path) as scratch:
        pq.write_table(rows, scratch, compression="zstd")


def _read_parquet(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(use_threads=False)


@dataclass(frozen=True)
class CellRows:
    """All that one stage produced for one cell, by table."""

    stage: str
    cell: str
    data_key: str
    tables: Mapping[str, pa.Table]


@dataclass(frozen=True)
class Results:
    """One experiment's tables, with a ledger of the cells that each stage has finished and on which data."""

    home: Home
    experiment: str

    def folder(self, table: str) -> Path:
        return self.home.table_folder(table, self.experiment)

    def read(self, table: str, parts: Collection[str] | None = None) -> pd.DataFrame:
        """A table, or only the months or models in `parts`."""
        files = sorted(self.folder(table).glob("*.parquet"))
        return to_frame(table, (_read_parquet(file) for file in files if parts is None or file.stem in parts))

    def replace(self, table: str, rows: pa.Table, part: str = "all") -> None:
        write_parquet(self.folder(table) / f"{part}.parquet", rows)

    @property
    def _ledger_file(self) -> Path:
        return self.home.experiments / self.experiment / "ledger.json"

    def ledger(self) -> dict[str, dict[str, str]]:
        """Stage -> cell -> key of the data that it was computed from."""
        return json.loads(self._ledger_file.read_text()) if self._ledger_file.exists() else {}

    def add(self, finished: Collection[CellRows]) -> None:
        """Store cells. The ledger is written last, so a cell cut short is simply done again."""
        by_file: dict[Path, list[pa.Table]] = defaultdict(list)
        for cell in finished:
            for table, rows in cell.tables.items():
                if len(rows):
                    column = TABLES[table].part
                    part = rows[column][0].as_py() if column else "all"
                    by_file[self.folder(table) / f"{part}.parquet"].append(rows)
        with self.home.writing():
            for path, pieces in by_file.items():
                rows = pa.concat_tables(pieces)
                if path.exists():
                    rows = pa.concat_tables([_without(_read_parquet(path), pc.unique(rows["as_of"])), rows])
                write_parquet(path, rows.sort_by("as_of"))
            ledger = self.ledger()
            for cell in finished:
                ledger.setdefault(cell.stage, {})[cell.cell] = cell.data_key
            write_text(self._ledger_file, json.dumps(ledger))

    def drop(self, cells: Collection[str]) -> None:
        """Forget cells, named by their cut-off day, whose data changed later on that day."""
        days = pa.array(list(cells)).cast(pa.date32())
        with self.home.writing():
            for path in (self.home.experiments / self.experiment).glob("*/*.parquet"):
                if "as_of" in pq.read_schema(path).names:
                    rows = _read_parquet(path)
                    if len(kept := _without(rows, days)) < len(rows):
                        write_parquet(path, kept)
            ledger = {
                stage: {cell: key for cell, key in done.items() if cell not in cells}
                for stage, done in self.ledger().items()
            }
            write_text(self._ledger_file, json.dumps(ledger))


def _without(rows: pa.Table, days: pa.Array) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows["as_of"], days)))
