"""Which cells exist: the grid of months and vintages that the data and the settings allow."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from nowcast_pipeline.archive.history import History
from nowcast_pipeline.config.limits import MAX_QUARTERLY_INDICATORS
from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.dates.cells import Cell, cells_of_months
from nowcast_pipeline.dates.periods import last_day, month_of, parse_month, period_label
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.forecast.estimator import Estimator
from nowcast_pipeline.panel.preparation import TooLittleDataError

LAST_RELEASE_DAYS = 366


@dataclass
class Grid:
    settings: Settings
    history: History
    estimator: Estimator

    @property
    def data_date(self) -> date:
        """The day on which the newest value became known."""
        return self.history.observations["known_from"].iloc[-1].date()

    @cached_property
    def _newest_month(self) -> int:
        """Of the target and the indicators: customs' figures alone cannot carry a nowcast."""
        rows, specs = self.history.observations.dropna(), self.estimator.timeline.specs
        modelled = [self.settings.target, *(spec.name for spec in specs if spec.role == "indicator")]
        return month_of(rows.loc[rows["series"].isin(modelled), "date"].max())

    def why_too_old(self, day: date) -> str | None:
        if (day - last_day(self._newest_month)).days <= self.settings.max_data_age_days:
            return None
        newest = period_label(self._newest_month)
        return f"the data are too old: they end with {newest}, last released on {self.data_date}"

    @cached_property
    def cells(self) -> list[Cell]:
        """Every cell there is: from the record's first that the history can carry, to the newest data."""
        estimator, settings = self.estimator, self.settings
        self._require_few_quarterly()
        # A correction that is typed in years after the data end adds no cells.
        days = self.history.observations["known_from"]
        end = last_day(self._newest_month) + timedelta(max(settings.max_data_age_days, LAST_RELEASE_DAYS))
        newest = days[days <= str(end)].iloc[-1].date() if days.iloc[0].date() <= end else self.data_date
        last = min(Cell.on_or_after(newest), Cell.on_or_before(settings.today()))
        # A download without new values shows that the archive was up to date on its day.
        if checked := [day for day in self.history.downloads if not self.why_too_old(day)]:
            last = max(last, Cell.on_or_before(min(max(checked), settings.today())))
        cells = [
            cell for cell in cells_of_months(parse_month(settings.first_cell), last.month) if cell <= last
        ]
        problem = InputError(
            f"The data end on {self.data_date}, before the setting first_cell ({settings.first_cell})"
        )
        for position, cell in enumerate(cells):
            try:
                for scheme in settings.schemes:
                    estimator.fit(scheme, cell.as_of).check_data()
                return cells[position:]
            except TooLittleDataError as error:
                problem = error
        raise problem

    def _require_few_quarterly(self) -> None:
        indicators = self.history.origins.keys() - {self.settings.target}
        specs = [spec for spec in self.estimator.timeline.specs if spec.name in indicators]
        count = sum(spec.frequency == "Q" and spec.role == "indicator" for spec in specs)
        if count > MAX_QUARTERLY_INDICATORS:
            raise InputError(
                f"{count} quarterly indicators have data, and the limit is {MAX_QUARTERLY_INDICATORS}. "
                "Take some out of the catalogue, or give them the role 'accounts', which no model reads"
            )

    @cached_property
    def span(self) -> list[Cell]:
        """The cells that a run backfills and scores."""
        start, end = parse_month(self.settings.start), self.settings.end
        span = [cell for cell in self.cells if start <= cell.month <= parse_month(end or "2999-12")]
        if not span:
            raise InputError(
                f"No cell lies between {self.settings.start} and {end or 'the newest data'}: "
                f"the history carries {self.cells[0].label} to {self.cells[-1].label}"
            )
        return span

    def why_absent(self, cell: Cell) -> str | None:
        if cell.as_of > self.settings.today():
            return f"its cut-off, {cell.as_of}, is in the future"
        if cell > self.cells[-1]:
            return f"the data end on {self.data_date}"
        if cell.month < parse_month(self.settings.first_cell):
            return f"it is before the setting first_cell ({self.settings.first_cell})"
        if cell < self.cells[0]:
            return f"too short a history: {self.settings.target} can be modelled from {self.cells[0]}"
        return None
