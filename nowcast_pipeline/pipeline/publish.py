"""Adding today's nowcast to the record of what was said, and withdrawing one from it."""

from dataclasses import dataclass
from datetime import UTC, datetime

from nowcast_pipeline.archive.publications import (
    PUBLISHED,
    RETRACTIONS,
    Published,
    standing_publications,
    write_record,
)
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.findings import require_right_clock
from nowcast_pipeline.pipeline.outlook import outlook
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.tables import make_rows
from nowcast_pipeline.store.views import mend_database

SAME_FORECAST = 1e-9


@dataclass(frozen=True)
class Publication:
    """`moves` is the hybrid's change since the publication before, by target. A repeat is not `added`."""

    study: Study
    outlook: Outlook
    added: bool
    moves: dict[str, float]


def publish(study: Study) -> Publication:
    """Publish the nowcast as of today. On data too old for one, raise an error that names their date."""
    today = study.settings.today()
    require_right_clock(study)
    current = outlook(study, today)
    if problem := study.grid.why_too_old(today):  # a cell may exist for today all the same
        raise InputError(f"No nowcast as of {today}: {problem}")
    experiment, data_key = study.results.experiment, study.estimator.timeline.data_key(today)
    with study.home.writing():
        last = next(standing_publications(study.home.path), None)
        if last and says_the_same(last, current):
            return Publication(study, current, False, {})
        now = datetime.now(UTC).replace(tzinfo=None)
        rows = make_rows(
            "published", current.table.assign(published_at=now, experiment=experiment, data_key=data_key)
        )
        facts = {"batches": len(study.history.batches), "series": list(study.catalogue)}
        write_record(study.home.path / PUBLISHED, now, rows, **facts)
        mend_database(study.home)
    before = last.forecasts(study.settings.target) if last else {}
    moves = {
        period: forecast - before[period]
        for period, forecast in current.hybrid_by_period.items()
        if period in before
    }
    return Publication(study, current, True, moves)


def says_the_same(publication: Published, current: Outlook) -> bool:
    """Whether it is this very outlook: the same day, data and forecasts."""
    day, fit = current.origin.as_of, current.origin.fit
    said, now = publication.forecasts(fit.settings.target), current.hybrid_by_period
    return (
        publication.as_of == day
        and publication.rows["data_key"][0].as_py() == fit.timeline.data_key(day)
        and said.keys() == now.keys()
        and all(abs(said[period] - now[period]) < SAME_FORECAST for period in now)
    )


def retract(home: Home, reason: str) -> Published:
    """Mark the newest publication that stands as withdrawn."""
    with home.writing():
        last = next(standing_publications(home.path), None)
        if last is None:
            raise InputError(f"{home.path} has no publication to retract")
        now = datetime.now(UTC).replace(tzinfo=None)
        row = {"published_at": last.published_at, "as_of": last.as_of, "retracted_at": now, "reason": reason}
        write_record(home.path / RETRACTIONS, last.published_at, make_rows("retractions", row))
        mend_database(home)
    return last
