"""The folder that holds one study, and what it remembers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from nowcast_pipeline.errors import StoreError
from nowcast_pipeline.store.atomic import write_text
from nowcast_pipeline.store.schemas import HOME_TABLES

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls, given: str | Path | None = None, *, demo: bool = False) -> "Home":
        """The home given, else NOWCAST_HOME, else the default one in the working directory."""
        chosen = given or os.environ.get("NOWCAST_HOME") or ("nowcast-demo" if demo else "nowcast-home")
        home = cls(Path(chosen).expanduser().resolve())
        if home.exists and (found := home._format_file.read_text().strip()) != str(FORMAT_VERSION):
            raise StoreError(
                f"{home.path} has store format {found}, and this version reads {FORMAT_VERSION}: "
                "upgrade nowcast-pipeline"
            )
        return home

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
    def cache(self) -> Path:
        return self.path / "cache"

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
        """The experiment that the views show: the one last written to."""
        pointer = self.experiments / "CURRENT"
        return pointer.read_text().strip() if pointer.is_file() else None

    def show_experiment(self, key: str) -> None:
        if key != self.current_experiment:
            write_text(self.experiments / "CURRENT", f"{key}\n")

    def table_folder(self, table: str, experiment: str | None) -> Path:
        return (
            self.path / table if table in HOME_TABLES else self.experiments / (experiment or "none") / table
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held while a file is read, changed and written back, so that two processes lose nothing."""
        from filelock import FileLock

        self.create()
        with FileLock(self.path / "write.lock", is_singleton=True):
            yield
