"""Everything that the report, the charts and the exports say about one day. Each part is made when asked for."""

from datetime import date
from functools import cached_property
from typing import Any

import pandas as pd

from nowcast_pipeline.explain.growth import YEAR_ON_YEAR, annual_growth, implied_growth
from nowcast_pipeline.explain.releases import next_releases
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.reporting.cautions import Caution, banners, failed_checks, labels
from nowcast_pipeline.reporting.components import component_rows
from nowcast_pipeline.reporting.moves import Move, Moves, Path
from nowcast_pipeline.reporting.record import RecentRecord
from nowcast_pipeline.reporting.scorecard import Scorecard
from nowcast_pipeline.reporting.style import Style
from nowcast_pipeline.reporting.wording import Wording


class Briefing:
    """It is about `target`, by default the next period to be published. Its change is measured from `start`."""

    def __init__(
        self,
        study: Study,
        as_of: date | None = None,
        language: str | None = None,
        *,
        target: str | None = None,
        start: date | None = None,
    ) -> None:
        self.study, self.outlook, self.start = study, outlook(study, as_of), start
        self.origin = origin = self.outlook.origin
        self.as_of = origin.as_of
        self.words = Wording(study, language, origin.panels.target.scale)
        self.style = Style(study.settings.report, self.words.language)
        self.position = self.outlook.position(target)
        self.target = origin.target_labels[self.position]
        self.labels = labels(self.outlook)
        self.scorecard = Scorecard(study, self.outlook)
        self._moves = Moves(study, self.outlook, self.position)

    @cached_property
    def headline(self) -> pd.DataFrame:
        """The hybrid's forecasts and bands."""
        return self.outlook.table[self.outlook.table["model"] == "hybrid"]

    @cached_property
    def periods(self) -> list[dict[Any, Any]]:
        """The rows of `headline`, each with its year-on-year `growth` and the day on which it is `due`."""
        growth = self.growth[self.growth["measure"] == YEAR_ON_YEAR]
        calendar = self.study.catalogue[self.study.settings.target].calendar
        rows = self.headline.merge(growth[["target", "growth"]], how="left")
        return rows.assign(due=[calendar.due(int(month)) for month in self.origin.targets]).to_dict("records")

    @property
    def forecast(self) -> dict[Any, Any]:
        return self.periods[self.position]

    @cached_property
    def growth(self) -> pd.DataFrame:
        forecasts = dict(zip(self.origin.targets.tolist(), self.headline["forecast"], strict=True))
        return implied_growth(self.origin.snapshot, self.study.settings.target, forecasts)

    @cached_property
    def annual(self) -> pd.DataFrame:
        return annual_growth(self.outlook)

    @cached_property
    def components(self) -> pd.DataFrame:
        return component_rows(self.outlook)

    @cached_property
    def move(self) -> Move | None:
        return self._moves.since(self.start) if self.start else self._moves.since_last_time()

    @property
    def move_sentence(self) -> str:
        return self.move.sentence(self.words) if self.move else self.words("change.first")

    @cached_property
    def path(self) -> Path:
        return self._moves.path()

    @cached_property
    def record(self) -> RecentRecord:
        return RecentRecord(self.study, self.as_of)

    @cached_property
    def trust(self) -> str:
        return self.record.trust(self.target, self.words)

    @cached_property
    def cautions(self) -> list[Caution]:
        return failed_checks(self.study, self.outlook, self.words)

    @cached_property
    def banners(self) -> list[Caution]:
        return banners(self.study, self.outlook, self.words, self.cautions)

    @cached_property
    def next_releases(self) -> pd.DataFrame:
        return next_releases(self.outlook, self.target)

    @cached_property
    def country(self) -> str:
        """Empty for a user's own catalogue whose country the settings do not give: the default would be a guess."""
        seasonal, names = self.study.settings.seasonal, self.words.texts["countries"]
        korean = any(spec.ecos_table for spec in self.study.catalogue.values())
        code = seasonal.country if "country" in seasonal.model_fields_set else None
        code = (code or ("KR" if korean else "")).upper()
        name = self.style.country or names.get(code, code)
        return self.words("simulated_country", country=name) if name and "simulated" in self.labels else name

    @property
    def subject(self) -> str:
        """The country and the series."""
        return ": ".join(filter(None, [self.country, self.words.target_title]))

    @property
    def stamp(self) -> str:
        """The cut-off and the labels, for whatever may be shown apart from the report."""
        names = [self.words(f"labels.{label}.title") for label in self.labels]
        return " · ".join([self.words("cut_off", day=self.words.day(self.as_of)), *names])
