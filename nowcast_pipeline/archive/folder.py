"""The archive on disk: one Parquet file for each command that brought or decided anything. None is ever rewritten."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock

from nowcast_pipeline.archive.atomic import replacing, write_text
from nowcast_pipeline.archive.batches import OF_SERIES, SENT, Batch
from nowcast_pipeline.archive.dating import Attempt
from nowcast_pipeline.archive.record import ROW, Entry, Record, Rows
from nowcast_pipeline.errors import StoreError
from nowcast_pipeline.sources.reading import SIMULATED, TYPED

# A row with no `status` is a value as it was sent. `entry` is the number of the first batch of its command.
SCHEMA = pa.schema(
    {
        "entry": pa.int32(),
        "series": pa.string(),
        "period": pa.date32(),
        "value": pa.float64(),
        "known_from": pa.date32(),
        "seen": pa.date32(),
        "batch": pa.int32(),
        "ruling": pa.int32(),
        "status": pa.string(),
        "reason": pa.string(),
        "facts": pa.string(),
        "valid_from": pa.date32(),
        "valid_to": pa.date32(),
    }
)
FACTS_KEY = b"nowcast"
# Opening a file costs more than reading its rows, so older files are also kept in one disposable copy.
BUNDLE_EVERY = 32


class Archive:
    """The batches and the record in one folder. Any number of processes may read and add at once."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        self._bundle = self.folder / "bundle.cache"
        self._log = self.folder / "downloads.jsonl"

    @property
    def simulated(self) -> bool:
        return self._first_source() == SIMULATED

    def _first_source(self) -> str | None:
        batches = (
            batch for name in self._names() for batch in _read(self.folder / name, columns=[])[0]["batches"]
        )
        return next((batch["source"] for batch in batches if batch["kind"] in OF_SERIES), None)

    @property
    def has_downloads(self) -> bool:
        return any(batch.is_download for batch in self.batches())

    def batches(self) -> list[Batch]:
        return self._contents(columns=[])[0]

    def record(self, batches: int | None = None) -> Record:
        """As it stands, or as it stood when the archive had so many batches."""
        return _record(*self._contents(), batches)

    def add(self, entry_for: Callable[[Record], Entry]) -> Entry:
        """Store what a function makes of the present record, which nobody can add to meanwhile."""
        with self._locked():
            batches, table = self._contents()
            entry = entry_for(_record(batches, table, None))
            if entry.batches:
                if len(names := self._names()) % BUNDLE_EVERY == BUNDLE_EVERY - 1:
                    _write(self._bundle, batches, table, names=names)
                self.write([entry])
        return entry

    def write(self, entries: Sequence[Entry]) -> None:
        batches = [batch for entry in entries for batch in entry.batches]
        tables = [
            _table(rows, entry.batches[0].number) for entry in entries for rows in (entry.sent, entry.rows)
        ]
        _write(self.folder / f"{batches[0].number:08d}.parquet", batches, pa.concat_tables(tables))

    def require_kind(self, source: str) -> None:
        """Refuse a source that would put simulated and real data in one archive. Values may be typed into either."""
        if source != TYPED and self._first_source() and self.simulated != (source == SIMULATED):
            held, offered = ("real", "simulated") if source == SIMULATED else ("simulated", "real")
            raise StoreError(f"{self.folder} holds {held} data, so {offered} data need another --home")

    def _contents(self, columns: list[str] | None = None) -> tuple[list[Batch], pa.Table]:
        names, parts = self._names(), []
        with suppress(StoreError, KeyError):  # absent or damaged, it only costs time
            facts, table = _read(self._bundle, columns)
            if facts["names"] == names[: len(facts["names"])]:
                names, parts = names[len(facts["names"]) :], [(facts, table)]
        parts += [_read(self.folder / name, columns) for name in names]
        batches = [Batch(**batch) for facts, _ in parts for batch in facts["batches"]]
        for expected, batch in enumerate(batches, start=1):
            if batch.number != expected:
                raise StoreError(f"{self.folder} lacks batch {expected:08d} or has one twice: restore it")
        return batches, pa.concat_tables([table for _, table in parts] or [SCHEMA.empty_table()])

    def log_download(self, attempt: Attempt) -> None:
        line = json.dumps(attempt._asdict() | {"arrived": attempt.arrived.isoformat()})
        with self._locked():
            write_text(self._log, "\n".join([*self._log_lines(), line, ""]))

    def attempts(self) -> list[Attempt]:
        try:
            entries = [json.loads(line) for line in self._log_lines()]
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot read {self._log}: {error}") from None
        return [Attempt(**entry | {"arrived": datetime.fromisoformat(entry["arrived"])}) for entry in entries]

    def _log_lines(self) -> list[str]:
        return self._log.read_text(encoding="utf-8").splitlines() if self._log.exists() else []

    def _names(self) -> list[str]:
        return sorted(path.name for path in self.folder.glob(f"{'[0-9]' * 8}.parquet"))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):
                for left_by_a_kill in self.folder.glob(".*.partial"):
                    left_by_a_kill.unlink()
                yield
        except OSError as error:
            raise StoreError(f"Cannot write to {self.folder}: {error.strerror or error}") from None


def _record(batches: list[Batch], table: pa.Table, count: int | None) -> Record:
    if count is not None:
        batches, table = batches[:count], table.filter(pc.field("entry") <= count)
    rewritten = {name: batch.number for batch in batches for name in batch.rewrote}
    is_sent = pc.field("status").is_null()
    sent = _by_series(table.filter(is_sent), SENT, {})
    return Record(batches, sent, _by_series(table.filter(~is_sent), ROW, rewritten))


def _by_series(table: pa.Table, kind: np.dtype, first_entries: Mapping[str, int]) -> Rows:
    """Of each series, the rows from its first entry that counts."""

    def coded(name: str) -> tuple[np.ndarray, np.ndarray]:
        texts = table[name].combine_chunks().dictionary_encode()
        return np.array(texts.dictionary.to_pylist(), object), texts.indices.to_numpy()

    names, codes = coded("series")
    first = np.array([first_entries.get(name, 0) for name in names], int)
    kept = np.flatnonzero(table["entry"].to_numpy() >= first[codes])
    order = kept[np.argsort(codes[kept], kind="stable")]
    rows = np.zeros(len(order), kind)
    for name in kind.names or ():
        rows[name] = (np.take(*coded(name)) if kind[name].hasobject else table[name].to_numpy())[order]
    parts = np.split(rows, np.searchsorted(codes[order], np.arange(1, len(names))))
    return {name: part for name, part in zip(names, parts, strict=False) if len(part)}


def _table(by_series: Rows, entry: int) -> pa.Table:
    if not by_series:
        return SCHEMA.empty_table()
    rows = np.concatenate(list(by_series.values()))
    names = np.repeat(np.array(list(by_series), object), [len(part) for part in by_series.values()])
    columns = {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names or ()}
    columns |= {"entry": np.full(len(rows), entry), "series": names, "period": rows["period"].astype("M8[D]")}
    arrays = [
        pa.array(columns[field.name], field.type)
        if field.name in columns
        else pa.nulls(len(rows), field.type)
        for field in SCHEMA
    ]
    return pa.table(arrays, schema=SCHEMA)


def _write(path: Path, batches: Sequence[Batch], table: pa.Table, **facts: object) -> None:
    described = json.dumps({"batches": [asdict(batch) for batch in batches], **facts})
    with replacing(path) as scratch:
        rows = table.replace_schema_metadata({FACTS_KEY: described})
        pq.write_table(rows, scratch, compression="zstd", write_page_checksum=True)


def _read(path: Path, columns: list[str] | None = None) -> tuple[dict[str, Any], pa.Table]:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            facts = json.loads((file.metadata.metadata or {})[FACTS_KEY])
            return facts, file.read(columns, use_threads=False).replace_schema_metadata()
    except (OSError, ValueError, KeyError) as error:
        raise StoreError(f"Cannot read {path} as a part of the archive: {error}") from None
