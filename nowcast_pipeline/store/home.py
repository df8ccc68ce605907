"""The folder that holds one study, and what it remembers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.errors import InputError, StoreError
from nowcast_pipeline.store.schemas import HOME_TABLES

FORMAT_VERSION = 3
NAMED = "named"
# The names that the store gives. A home may be a project's folder, so no other name is ever touched.
EXPERIMENT_NAME, FIT_NAME = "[0-9a-f]" * 12, "[0-9a-f]" * 24


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls, given: str | Path | None = None, *, demo: bool = False) -> "Home":
        """The home given, else NOWCAST_HOME, else the default one in the working directory."""
        chosen = given or os.environ.get("NOWCAST_HOME") or ("nowcast-demo" if demo else "nowcast-home")
        home = cls(Path(chosen).expanduser().resolve())
        if home.exists and home._format != str(FORMAT_VERSION):
            home._migrate()
        return home

    @property
    def _format(self) -> str:
        return self._format_file.read_text(errors="replace").strip()

    def _migrate(self) -> None:
        if self._format not in map(str, range(1, FORMAT_VERSION + 1)):
            raise StoreError(
                f"{self.path} has store format {self._format}, and this version reads {FORMAT_VERSION}: "
                "upgrade nowcast-pipeline"
            )
        if not self.writable:
            raise StoreError(
                f"{self.path} needs an upgrade of its store format but is read-only: open a copy"
            )
        from nowcast_pipeline.archive.migrations import convert
        from nowcast_pipeline.store.tables import arrow_schema

        with self.writing():
            if (found := self._format) != str(FORMAT_VERSION):
                convert(self.path, found, self.outermost.path, arrow_schema("published"))
                write_text(self._format_file, f"{FORMAT_VERSION}\n")

    @classmethod
    def locate_current(cls, given: str | Path | None = None) -> "Home":
        """The demo's home serves while it is the only one."""
        home, demo = cls.locate(given), cls.locate(given, demo=True)
        return demo if demo.exists and not home.exists else home

    @classmethod
    def locate_existing(cls, given: str | Path | None = None) -> "Home":
        """For commands that only read."""
        home = cls.locate_current(given)
        if not home.exists:
            raise StoreError(f"No study in {home.path}: start one with `nowcast run`, or give --home")
        return home

    @property
    def _format_file(self) -> Path:
        return self.path / "FORMAT"

    @property
    def exists(self) -> bool:
        return self._format_file.is_file()

    @property
    def writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def create(self) -> None:
        if not self.exists:
            write_text(self._format_file, f"{FORMAT_VERSION}\n")

    @property
    def settings_file(self) -> Path:
        return self.path / "home.yaml"

    @property
    def files_seen(self) -> Path:
        """A hash of each data file as it was last read."""
        return self.path / "files_seen.json"

    @property
    def archive(self) -> Path:
        return self.path / "archive"

    @property
    def archive_state(self) -> list[tuple[str, int]]:
        """Its files' names and sizes. They are only ever added or appended to."""
        return sorted((path.name, path.stat().st_size) for path in self.archive.glob("[!.]*"))

    @property
    def cache(self) -> Path:
        """The fits, which named experiments share with their home."""
        return self.outermost.path / "cache"

    @property
    def coverage_file(self) -> Path:
        return self.path / "covered.json"

    def named(self, name: str) -> "Home":
        """A named experiment is a home within the home."""
        return Home(self.path / NAMED / name)

    def find_named(self, name: str | None) -> "Home":
        """Without a name, this home."""
        if name is not None and name not in (known := self.named_homes()):
            raise InputError(f"{self.path} has no experiment '{name}'. It has: {', '.join(known) or 'none'}")
        return self if name is None else self.named(name)

    def open_named(self, name: str | None) -> "Home":
        return Home.locate(self.find_named(name).path)

    def named_homes(self) -> dict[str, "Home"]:
        return {
            file.parent.name: Home(file.parent) for file in sorted(self.path.glob(f"{NAMED}/[!.]*/FORMAT"))
        }

    @property
    def outermost(self) -> "Home":
        """The home that this named experiment is in, or else this home."""
        outer = Home(self.path.parent.parent)
        return outer if self.path.parent.name == NAMED and outer.exists else self

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def dagster(self) -> Path:
        return self.path / "dagster"

    @property
    def database(self) -> Path:
        return self.path / "nowcast.duckdb"

    @property
    def experiments(self) -> Path:
        return self.path / "experiments"

    @property
    def current_experiment(self) -> str | None:
        """The experiment that nowcast.duckdb shows: the last of the home's own settings that was filled."""
        pointer = self.experiments / "CURRENT"
        key = pointer.read_text(errors="replace").strip() if pointer.is_file() else ""
        return key if re.fullmatch(EXPERIMENT_NAME, key) else None

    def show_experiment(self, key: str) -> None:
        if key != self.current_experiment:
            write_text(self.experiments / "CURRENT", f"{key}\n")

    def table_folder(self, table: str, experiment: str | None) -> Path:
        if table in HOME_TABLES:
            return self.path / HOME_TABLES[table]
        return self.experiments / (experiment or "none") / table

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held while a file is read, changed and written back, so that two processes lose nothing."""
        from filelock import FileLock

        self.create()
        with FileLock(self.path / "write.lock", is_singleton=True):
            yield
