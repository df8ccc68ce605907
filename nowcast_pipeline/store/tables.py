"""Rows in a table's schema, and the Parquet files that hold them."""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nowcast_pipeline.archive.atomic import replacing
from nowcast_pipeline.errors import StoreError
from nowcast_pipeline.store.schemas import TABLES

Columns = Mapping[str, Any]
SEQUENCES = (list, np.ndarray, pd.Series, pa.Array)
ARROW_TYPES = {
    "VARCHAR": pa.string(),
    "DATE": pa.date32(),
    "DOUBLE": pa.float64(),
    "INTEGER": pa.int32(),
    "BOOLEAN": pa.bool_(),
    "TIMESTAMP": pa.timestamp("us"),
}


@cache
def arrow_schema(table: str, coded: bool = False) -> pa.Schema:
    """`coded` holds each distinct text once, which halves a long table in memory. Its file is the same."""
    types = ARROW_TYPES | ({"VARCHAR": pa.dictionary(pa.int32(), pa.string())} if coded else {})
    return pa.schema([(column.name, types[column.type]) for column in TABLES[table].columns])


def make_rows(table: str, *pieces: Columns | pd.DataFrame, coded: bool = False) -> pa.Table:
    """Rows in a table's schema, one piece after another. Single values are repeated, and NaN becomes empty."""
    schema = arrow_schema(table, coded)
    lengths = [
        next((len(piece[name]) for name in schema.names if isinstance(piece[name], SEQUENCES)), 1)
        for piece in pieces
    ]
    piece_of_row = pa.array(np.repeat(np.arange(len(pieces)), lengths))

    def column(values: list[Any], kind: pa.DataType) -> pa.Array:
        if not any(isinstance(value, SEQUENCES) for value in values):
            return pa.array(values, kind, from_pandas=True).take(piece_of_row)
        arrays = [as_array(value, length, kind) for value, length in zip(values, lengths, strict=True)]
        return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)

    def as_array(value: Any, length: int, kind: pa.DataType) -> pa.Array:
        if not isinstance(value, SEQUENCES):
            return pa.repeat(pa.array([value], kind, from_pandas=True)[0], length)
        if not length:
            return pa.array([], kind)
        array = value if isinstance(value, pa.Array) else pa.array(value, from_pandas=True)
        if pa.types.is_dictionary(kind) and array.type != kind:
            return array.cast(pa.string()).dictionary_encode()
        return array if array.type == kind else array.cast(kind)

    if not len(piece_of_row):
        return schema.empty_table()
    return pa.table(
        [column([piece[own.name] for piece in pieces], own.type) for own in schema], schema=schema
    )


def to_frame(table: str, pieces: Iterable[pa.Table]) -> pd.DataFrame:
    return pa.concat_tables([arrow_schema(table).empty_table(), *pieces]).to_pandas(date_as_object=False)


def write_parquet(path: Path, rows: pa.Table) -> None:
    with replacing(path) as scratch:
        pq.write_table(rows, scratch, compression="zstd")


def read_parquet(table: str, path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read(use_threads=False).cast(arrow_schema(table))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise StoreError(f"{path} cannot be read: put it back from a backup ({error})") from None
