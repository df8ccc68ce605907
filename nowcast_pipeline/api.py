"""A study for notebooks and scripts: its tables, and a nowcast for any day. It needs no Dagster.

>>> desk = nowcast_pipeline.open_home("nowcast-demo")
>>> desk.nowcast("2020-06-30")
"""

import atexit
import json
import shutil
import sys
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from nowcast_pipeline.config.settings import checked_config, read_config
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.evaluation.comparison import SideBySide
from nowcast_pipeline.explain.assumptions import read_scenarios
from nowcast_pipeline.explain.growth import annual_growth
from nowcast_pipeline.explain.releases import next_releases
from nowcast_pipeline.explain.scenarios import WhatIf, named_scenarios, what_if
from nowcast_pipeline.forecast.accounts import Accounts
from nowcast_pipeline.forecast.components import published_components, with_subtotals
from nowcast_pipeline.pipeline.experiments import compare
from nowcast_pipeline.pipeline.frames import run_frame
from nowcast_pipeline.pipeline.outlook import newest_day, outlook
from nowcast_pipeline.pipeline.querying import querying
from nowcast_pipeline.pipeline.restoring import restore
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.briefing import Briefing
from nowcast_pipeline.reporting.moves import Explanation, explain_move
from nowcast_pipeline.reporting.notebook import ShownChart, ShownExplanation, ShownWhatIf, briefing_html
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.schemas import TABLES

Day = date | str | None
Settings = Mapping[str, Any] | str | Path | None


def open_home(path: str | Path | None = None, experiment: str | None = None) -> "Desk":
    """The study in `path`, else in NOWCAST_HOME, ./nowcast-home or ./nowcast-demo, or one of its experiments."""
    return Desk(Study(Home.locate_existing(path).open_named(experiment)))


def run(
    frame: pd.DataFrame, settings: Settings = None, home: str | Path | None = None, *, simulated: bool = False
) -> "Desk":
    """Backtest a wide or tidy DataFrame of published values. `settings` is a dict, or a settings file.

    Without `home`, the study lives in a temporary folder until Python exits. `simulated` labels every result so.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"The data must be a pandas DataFrame, not a {type(frame).__name__}")
    config = _config(settings, "settings")
    if home is None:
        home = tempfile.mkdtemp(prefix="nowcast-")
        atexit.register(shutil.rmtree, home, ignore_errors=True)
    return Desk(run_frame(Home.locate(home), frame, config, _say, simulated))


def _config(settings: Settings, origin: str) -> dict[str, Any]:
    if isinstance(settings, str | Path):
        return read_config(Path(settings).expanduser())
    if not isinstance(settings, Mapping | None):
        raise InputError(f"{origin} must be a dict or a file's path, not a {type(settings).__name__}")
    # As YAML would hold them: paths and days as text, tuples as lists, NumPy's numbers as Python's.
    plain = json.dumps(
        dict(settings or {}), default=lambda own: own.tolist() if hasattr(own, "tolist") else str(own)
    )
    return checked_config(json.loads(plain), Path.cwd(), origin)


def _say(message: str) -> None:
    print(message, file=sys.stderr)


class Desk:
    """A day is a date or 'YYYY-MM-DD', and defaults to the study's newest.

    A Desk keeps the settings that it was opened with, and follows the home's data.
    """

    def __init__(self, study: Study) -> None:
        self._study = study

    @property
    def study(self) -> Study:
        """With the tables that a nowcast and a report read up to date."""
        restore(self._on_present_data(), ["forecasts", "news", "components"], _say)
        return self._study

    def _on_present_data(self) -> Study:
        if self._study.archive_changed:
            self._study = Study(self._study.home, self._study.choices)
        return self._study

    def __repr__(self) -> str:
        return f"Desk({str(self._study.home.path)!r})"

    def _repr_html_(self) -> str:
        return briefing_html(Briefing(self.study))

    def table(self, name: str) -> pd.DataFrame:
        """A stored table, such as 'forecasts', 'news' or 'scores'."""
        if name not in TABLES:
            raise InputError(f"Table '{name}' is not one of {', '.join(TABLES)}")
        return self.sql(f"SELECT * FROM {name}")

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pd.DataFrame:
        """Query the tables with DuckDB. `parameters` fill the query's question marks."""
        study = self._on_present_data()
        with querying(study.home, query, parameters, _say, study) as result:
            return result.df()

    def compare(
        self,
        settings: Mapping[str, Settings],
        start: str | None = None,
        end: str | None = None,
        model: str = "hybrid",
    ) -> SideBySide:
        """Backtest named changes to the home's settings from month to month, and test each against the first.

        >>> print(desk.compare({"now": {}, "two lags": {"dfm": {"var_order": 2}}}).verdict)
        """
        configs = {name: _config(own, name) for name, own in settings.items()}
        return compare(self._study.home, configs, _say, start=start, end=end, model=model)

    def nowcast(self, as_of: Day = None) -> pd.DataFrame:
        """A row for each model and horizon, from what was known that day. The hybrid's come first, with bands."""
        return outlook(self.study, self._day(as_of)).table

    def explain(
        self, start: Day = None, end: Day = None, *, model: str = "hybrid", target: str | None = None
    ) -> Explanation:
        """A forecast `before` and `after`, and the `news` that adds up to its `change`.

        It also has the `components` that moved, `of_component(name)`, and the `level` in parts.
        `start` defaults to the last publication, else the cut-off before, and `target` to the next period to come out.
        """
        move = explain_move(self.study, self._day(start) if start else None, self._day(end), model, target)
        return ShownExplanation(**vars(move), study=self._study)

    def whatif(self, *assumptions: str, as_of: Day = None) -> WhatIf:
        """`periods`, `annual` and `components` under assumptions such as 'EXP@2021-01..2021-12=base-10%'."""
        scenario = what_if(outlook(self.study, self._day(as_of)), assumptions)
        return ShownWhatIf(**vars(scenario), study=self._study)

    def scenarios(self, path: str | Path, as_of: Day = None) -> dict[str, WhatIf]:
        """Each scenario of a YAML file in which a name has a list of assumptions."""
        named = named_scenarios(
            outlook(self.study, self._day(as_of)), read_scenarios(Path(path).expanduser())
        )
        return {name: ShownWhatIf(**vars(own), study=self._study) for name, own in named.items()}

    def annual(self, as_of: Day = None) -> pd.DataFrame:
        """Annual growth through next year, with its bands and carry-over."""
        return annual_growth(outlook(self.study, self._day(as_of)))

    def components(self, as_of: Day = None) -> pd.DataFrame:
        """Each component's growth, bands and contribution at every horizon. `kind` marks the subtotals."""
        now = outlook(self.study, self._day(as_of))
        return with_subtotals(now.components.table(), now.origin.snapshot.specs, ["contribution"])

    def published_components(self, as_of: Day = None) -> pd.DataFrame:
        """Actual growth and contributions in every published quarter, as they stood on that day."""
        snapshot = self.study.estimator.timeline.snapshot(self._day(as_of))
        rows = published_components(Accounts(snapshot, self.study.settings.target))
        return with_subtotals(rows, snapshot.specs, ["contribution"])

    def next_releases(self, as_of: Day = None, target: str | None = None) -> pd.DataFrame:
        """Each series' next release, its expected value, and the forecast's `move` if it is one sd higher."""
        return next_releases(outlook(self.study, self._day(as_of)), target)

    def chart(self, name: str = "history", as_of: Day = None, *, target: str | None = None) -> ShownChart:
        """One of the report's charts for a notebook, such as 'path', 'history' or 'track_record'."""
        return ShownChart.named(Briefing(self.study, self._day(as_of), target=target), name)

    def report(
        self, as_of: Day = None, language: str | None = None, *, target: str | None = None, start: Day = None
    ) -> Path:
        """Write the HTML report into the home, in 'en' or 'ko', on `target` and its change since `start`."""
        from nowcast_pipeline.reporting.html.report import write_report

        since = self._day(start) if start else None
        return write_report(self.study, self._day(as_of), language, target=target, start=since)

    def export(
        self,
        out: str | Path | None = None,
        formats: str | Sequence[str] | None = None,
        as_of: Day = None,
        language: str | None = None,
        *,
        target: str | None = None,
        start: Day = None,
    ) -> list[Path]:
        """Write any of 'xlsx', 'csv', 'parquet', 'json' and 'charts' (default: all), and list the files."""
        from nowcast_pipeline.reporting.exports.files import write_exports

        folder, wanted = (
            Path(out).expanduser() if out else None,
            [formats] if isinstance(formats, str) else formats,
        )
        day, since = self._day(as_of), self._day(start) if start else None
        return write_exports(
            self.study, folder, wanted, day, language, warnings.warn, target=target, start=since
        )

    def _day(self, day: Day) -> date:
        if day is None:
            return newest_day(self.study)
        try:
            return date.fromisoformat(day) if isinstance(day, str) else date(day.year, day.month, day.day)
        except ValueError:
            raise InputError(f"'{day}' is not a day: write it as YYYY-MM-DD") from None
