"""The record of what was said. Each publication, and each retraction of one, is a file that nothing rewrites."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nowcast_pipeline.archive.atomic import replacing
from nowcast_pipeline.errors import StoreError

FACTS_KEY = b"nowcast"
NAME_FORMAT = "%Y%m%dT%H%M%S%f"
PUBLISHED, RETRACTIONS = "published", "retractions"


@dataclass(frozen=True)
class Published:
    """One publication's rows. It saw the archive's first `batches` through a catalogue of `series`."""

    rows: pa.Table
    batches: int
    series: list[str]

    @property
    def published_at(self) -> datetime:
        return self.rows["published_at"][0].as_py()

    @property
    def as_of(self) -> date:
        return self.rows["as_of"][0].as_py()

    def forecasts(self, series: str, model: str = "hybrid") -> dict[str, float]:
        """By the period forecast."""
        rows = self.rows.select(["series", "model", "target", "forecast"]).to_pylist()
        return {
            row["target"]: row["forecast"] for row in rows if (row["series"], row["model"]) == (series, model)
        }


def publication_files(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(folder.glob("[0-9]*.parquet"), reverse=True)


class Publications:
    """A home's publications, each read once."""

    def __init__(self, home: Path) -> None:
        self._home, self._files = home, publication_files(home / PUBLISHED)
        self._read: dict[Path, Published] = {}

    def last_before(self, batch: int, day: date) -> Published | None:
        """The newest from before that batch came on that day. One that is dated later and retracted does not count."""
        for path in self._files:
            if path not in self._read:
                self._read[path] = read_publication(path)
            publication, is_retracted = self._read[path], (self._home / RETRACTIONS / path.name).exists()
            if publication.batches < batch and not (is_retracted and publication.as_of > day):
                return publication
        return None


def read_publication(path: Path) -> Published:
    rows = _read(path)
    facts = json.loads((rows.schema.metadata or {}).get(FACTS_KEY, "{}"))
    return Published(rows, facts.get("batches", 0), facts.get("series", []))


def _read(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            return file.read(use_threads=False)
    except (OSError, ValueError) as error:
        raise StoreError(f"Cannot read the publication {path}: {error}. Restore it from a backup") from None


def write_record(folder: Path, published_at: datetime, rows: pa.Table, **facts: object) -> None:
    """A publication, or a retraction under the name of the publication that it withdraws."""
    with replacing(folder / f"{published_at:{NAME_FORMAT}}.parquet") as scratch:
        pq.write_table(
            rows.replace_schema_metadata({FACTS_KEY: json.dumps(facts)}), scratch, compression="zstd"
        )


def standing_publications(home: Path) -> Iterator[Published]:
    """Those that are not retracted, newest first."""
    for path in publication_files(home / PUBLISHED):
        if not (home / RETRACTIONS / path.name).exists():
            yield read_publication(path)


def retractions(home: Path, day: date) -> Iterator[tuple[Published, str]]:
    """The retracted publications, with their reasons, since the last one that stands from before that day.

    One that was published anew on its own day is left out, as readers would take the new one for the retracted.
    """
    if not (home / RETRACTIONS).exists():
        return
    republished = set()
    for path in publication_files(home / PUBLISHED):
        publication, retraction = read_publication(path), home / RETRACTIONS / path.name
        if retraction.exists() and publication.as_of <= day:
            if publication.as_of not in republished:
                yield publication, _read(retraction)["reason"][0].as_py()
        elif publication.as_of < day:
            return
        else:
            republished.add(publication.as_of)
