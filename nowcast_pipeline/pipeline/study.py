"""A home with its settings, its data and the tables computed from them."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from nowcast_pipeline.archive.batches import Moment
from nowcast_pipeline.archive.dating import Attempt, Circumstances, first_failed
from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.archive.history import History
from nowcast_pipeline.archive.publications import Publications
from nowcast_pipeline.archive.record import Record
from nowcast_pipeline.config.settings import Settings, StudySettings
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.errors import InputError, SettingsError
from nowcast_pipeline.forecast.estimator import Estimator
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.panel.provenance import Provenance
from nowcast_pipeline.panel.snapshot import Timeline, catalogue_key
from nowcast_pipeline.pipeline.configuration import checked_settings, remembered, require_groups
from nowcast_pipeline.pipeline.grid import Grid
from nowcast_pipeline.store.cache import FitCache
from nowcast_pipeline.store.code_version import code_version
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.results import Results
from nowcast_pipeline.store.schemas import TABLES


class Study:
    """The archive is read once, when first needed: open a new Study after adding to it."""

    def __init__(self, home: Home, choices: Mapping[str, Any] | None = None, *, origin: str | None = None):
        """`origin` names the settings in errors. By default they are the home's own."""
        self.home = home
        self.choices = remembered(home) if choices is None else dict(choices)
        self.settings: Settings = checked_settings(self.choices, origin or str(home.settings_file))
        self.catalogue = self.settings.load_catalogue()
        require_groups(self.choices, self.catalogue)
        self.archive, self.fit_cache = Archive(home.archive), FitCache(home.cache)
        self._archive_read: list[tuple[str, int]] | None = None
        self._keys: dict[str, str] = {}

    @cached_property
    def history(self) -> History:
        self._archive_read = self.home.archive_state
        return self.history_of(self.archive.record())

    @property
    def archive_changed(self) -> bool:
        """Since this study read it."""
        return self._archive_read not in (None, self.home.archive_state)

    def history_of(self, record: Record) -> History:
        return History(record, self.catalogue, self._attempts(), self.settings.source)

    def with_record(self, record: Record) -> "Study":
        """As it would be on that record. It is for asking, not for storing results."""
        other = Study(self.home, self.choices)
        other.history, other.fit_cache = self.history_of(record), self.fit_cache
        return other

    def _attempts(self) -> list[tuple[date, Attempt]]:
        return [(self.moment_of(attempt.arrived).day, attempt) for attempt in self.archive.attempts()]

    def circumstances(self) -> Circumstances:
        """As they are now."""
        publications = Publications(self.home.path)
        return Circumstances(
            self.catalogue, self.settings.target, publications, first_failed(self._attempts())
        )

    def moment_of(self, time: datetime) -> Moment:
        return Moment(time, time.astimezone(ZoneInfo(self.settings.timezone)).date())

    def now(self) -> Moment:
        """It falls on the study's today."""
        moment, today = self.moment_of(datetime.now(UTC)), self.settings.today()
        midnight = datetime(today.year, today.month, today.day, tzinfo=ZoneInfo(self.settings.timezone))
        return moment if moment.day == today else Moment(midnight, today)

    @cached_property
    def estimator(self) -> Estimator:
        if self.settings.target not in self.history.origins:
            raise InputError(
                f"The target {self.settings.target} is required, and has no data in {self.home.archive}"
            )
        return self.estimator_of(self.history)

    def estimator_of(self, history: History) -> Estimator:
        timeline = Timeline(history.observations, self.catalogue)
        rebasings = tuple(day for day, _ in history.rebasings)
        return Estimator(self.settings, timeline, self.fit_cache, rebasings)

    @cached_property
    def provenance(self) -> Provenance:
        history = self.history
        return Provenance(history.simulated, history.real_time_from, history.downloads, history.hindsight)

    @cached_property
    def experiment(self) -> str:
        """A hash of the settings and the catalogue, under which the results are kept."""
        settings = self.settings.model_dump(include=set(StudySettings.model_fields))
        return digest(settings, catalogue_key(self.catalogue))[:12]

    @property
    def is_homes_own(self) -> bool:
        """Whether the settings that the home remembers give these results, whatever the span."""
        own = remembered(self.home)
        if all(own.get(key) == self.choices.get(key) for key in {*own, *self.choices} - {"start", "end"}):
            return True
        try:
            return Study(self.home, own).experiment == self.experiment
        except SettingsError:
            return False

    def key(self, cut_off: str) -> str:
        """A hash of the data and the code behind a cut-off's rows. It is written as 2020-06-30."""
        if cut_off not in self._keys:
            day, estimator, provenance = date.fromisoformat(cut_off), self.estimator, self.provenance
            self._keys[cut_off] = digest(
                estimator.timeline.data_key(day),
                [rebased for rebased in estimator.rebasings if rebased <= day],
                provenance.basis(day),
                provenance.downloads_stopped(day),
                code_version(),
            )[:16]
        return self._keys[cut_off]

    @cached_property
    def results(self) -> Results:
        return Results(self.home, self.experiment, self.key)

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.settings, self.history, self.estimator)

    @property
    def cells(self) -> list[Cell]:
        return self.grid.cells

    @cached_property
    def span(self) -> list[Cell]:
        return self.grid.span

    def done(self, stage: str) -> list[Cell]:
        """The cells whose rows are stored, undamaged and up to date."""
        done = self.results.done(stage)
        return [cell for cell in self.cells if str(cell.as_of) in done]

    def missing(self, stage: str, cells: Sequence[Cell]) -> list[Cell]:
        done = self.results.done(stage)
        return [cell for cell in cells if str(cell.as_of) not in done]

    def table(self, name: str, cells: Sequence[Cell], models: Sequence[str] | None = None) -> pd.DataFrame:
        """A stored table's rows for those cells."""
        parts = {cell.label for cell in cells} if TABLES[name].part == "month" else models
        return self.results.read(name, parts, days=[cell.as_of for cell in cells])
