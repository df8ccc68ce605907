"""Parquet files that say what they were computed from, and that show any damage.

The stamp and a checksum of the whole file are in Parquet's own metadata, so any reader opens the file.
"""

import json
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from inspect import signature
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nowcast_pipeline.archive.atomic import replacing

Stamp = Mapping[str, str]

# A month's three panels are much alike, and compress well only within one page. Older versions have no such limit.
LARGE_PAGES = (
    {"max_rows_per_page": 2**20} if "max_rows_per_page" in signature(pq.write_table).parameters else {}
)
START = b"nowcast-stamp:"
CHECKSUM_AND_STAMP = re.compile(rb"([0-9a-f]{8})(\{[^}]*\})")


def write_stamped(path: Path, rows: pa.Table, stamp: Stamp) -> None:
    """A file that would not change is left alone."""
    # Doubles seldom repeat exactly, so a dictionary of them costs time and saves nothing.
    repeating = [field.name for field in rows.schema if not pa.types.is_floating(field.type)]
    sink, text = pa.BufferOutputStream(), json.dumps(stamp, sort_keys=True).encode()
    with pq.ParquetWriter(
        sink,
        rows.schema,
        compression="zstd",
        use_dictionary=repeating,
        store_schema=False,
        write_statistics=["as_of"],
        **LARGE_PAGES,
    ) as writer:
        writer.write_table(rows)
        writer.add_key_value_metadata({b"nowcast": START + b"0" * 8 + text})
    content = bytearray(sink.getvalue())
    at = content.rfind(START) + len(START)
    content[at : at + 8] = _checksum(content, at)
    with suppress(FileNotFoundError):
        if path.stat().st_size == len(content) and path.read_bytes() == content:
            return
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def read_stamped(path: Path) -> tuple[Stamp, bytes] | None:
    """The stamp and the file's content, or None for a file that is absent, cut short or altered."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    at = content.rfind(START) + len(START)
    found = CHECKSUM_AND_STAMP.match(content, at)
    return (json.loads(found[2]), content) if found and found[1] == _checksum(content, at) else None


def rows_in(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)


def _checksum(content: bytes | bytearray, at: int) -> bytes:
    """Of all but its own eight characters."""
    view = memoryview(content)
    return b"%08x" % zlib.crc32(view[at + 8 :], zlib.crc32(view[:at]))
