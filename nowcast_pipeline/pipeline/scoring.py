"""Scoring a study's span against what was published."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
import pandas as pd

from nowcast_pipeline.archive.record import closing_months
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.evaluation.backtest import IN_SAMPLE, in_sample_hybrid, outcomes
from nowcast_pipeline.evaluation.bands import score_bands
from nowcast_pipeline.evaluation.components import score_components
from nowcast_pipeline.evaluation.scores import score
from nowcast_pipeline.forecast.accounts import Accounts
from nowcast_pipeline.forecast.components import published_components
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.panel.provenance import GRACE
from nowcast_pipeline.pipeline.storing import show
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.coverage import SCORES
from nowcast_pipeline.store.tables import make_rows

SCORE_TABLES = ("scores", "band_scores", "component_scores")


def actuals(study: Study, corrected_by: date = date.max) -> pd.DataFrame:
    """Each published period's latest value, and its first release where the archive saw that happen."""
    released = dict(_first_releases(study, corrected_by))
    return outcomes(study.estimator.timeline, study.settings.target, study.grid.data_date, released)


def _first_releases(study: Study, until: date) -> Iterator[tuple[int, date]]:
    """Each period that came as the target's newest and was seen to come, with a day whose value is that release.

    A typed figure may be a slip, so the source's first one soon after it stands in for it, or else the last one typed.
    """
    series, record = study.history.series[study.settings.target], study.history.record
    rows = series.changes[~np.isnan(series.changes["value"])]
    months, days, typed = closing_months(rows, series.spec), rows["known_from"], record.of_kind(rows, "typed")
    for month, first in zip(*(found.tolist() for found in np.unique(months, return_index=True)), strict=True):
        day = days[first].item()
        if month < months[days <= day].max() or day < rows["seen"][first]:
            continue
        soon = (months == month) & (days <= min(until, day + GRACE))
        if typed[first] and soon.any() and day <= series.spec.calendar.due(month) + GRACE:
            official = days[soon & ~typed]
            yield month, (official[0] if len(official) else days[soon][-1]).item()
        elif series.vintages_from and series.vintages_from < day:
            yield month, day


def span_forecasts(study: Study) -> pd.DataFrame:
    """The span's stored forecasts, of the base models and the hybrid."""
    return study.table("forecasts", study.span, [*study.settings.models, "hybrid"])


def store_scores(study: Study, cells: Sequence[Cell] | None = None) -> pd.DataFrame:
    """Score whatever the span holds, or those cells. Store the tables of scores, and return `scores`."""
    cells, results = cells or study.span, study.results
    stamp = {"scored": _scoring_key(study, cells)}
    lacks_hindsight = study.settings.hybrid.in_sample and not results.stamp("forecasts", IN_SAMPLE)
    if lacks_hindsight or any(results.stamp(table) != stamp for table in SCORE_TABLES):
        results.drop()
        for table, rows in _scores(study, cells).items():
            results.replace(table, make_rows(table, rows), stamp=stamp)
    show(study, {SCORES: cells})
    return results.read("scores")


def _scoring_key(study: Study, cells: Sequence[Cell]) -> str:
    """A hash of all that scores depend on. A new value of a monthly indicator is not among it."""
    settings, observations = study.settings, study.history.observations
    scored = [settings.target, *(name for name, spec in study.catalogue.items() if spec.frequency == "Q")]
    published = observations[observations["series"].isin(scored)]
    return digest(
        [study.key(str(cell.as_of)) for cell in cells],
        [study.missing(stage, cells) for stage in (*settings.models, "hybrid", "components")],
        pd.util.hash_pandas_object(published, index=False).to_numpy(),
        list(_first_releases(study, date.max)),
        settings.sample_cut,
    )


def _scores(study: Study, cells: Sequence[Cell]) -> dict[str, pd.DataFrame]:
    settings, published = study.settings, actuals(study)
    forecasts = study.table("forecasts", cells, [*settings.models, "hybrid"])
    if settings.hybrid.in_sample:
        hindsight = in_sample_hybrid(forecasts, published, settings.hybrid_members)
        keys = {str(cell.as_of): study.key(str(cell.as_of)) for cell in cells}
        study.results.replace("forecasts", make_rows("forecasts", hindsight), IN_SAMPLE, keys)
        forecasts = pd.concat([forecasts, hindsight], ignore_index=True)
    months = forecasts["month"].tolist() or [cells[0].label]
    span = {
        "first_month": min(months),
        "last_month": max(months),
        "basis": study.provenance.basis(cells[0].as_of),
    }
    freedom, cut = settings.bands.degrees_of_freedom, settings.sample_cut
    latest = Accounts(study.estimator.timeline.snapshot(study.grid.data_date), settings.target)
    tables = {
        "scores": score(forecasts, published, cut=cut),
        "band_scores": score_bands(study.table("bands", cells), published, freedom, cut),
        "component_scores": score_components(study.table("components", cells), published_components(latest)),
    }
    return {name: rows.assign(**span) for name, rows in tables.items()}
