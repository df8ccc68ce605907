"""What was last published, as the point from which news is measured."""

from dataclasses import dataclass, replace
from datetime import date

from nowcast_pipeline.archive.publications import Published, standing_publications
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.forecast.outlook import Outlook
from nowcast_pipeline.pipeline.outlook import outlook, why_no_outlook
from nowcast_pipeline.pipeline.publish import says_the_same
from nowcast_pipeline.pipeline.study import Study


@dataclass(frozen=True)
class Said:
    """A publication, and the outlook that today's settings give on the very data that it had."""

    publication: Published
    outlook: Outlook


def last_said(study: Study, current: Outlook, on: date | None = None) -> Said | None:
    """The last publication that stands from before the current outlook, or the last of the day `on`.

    It may be of the same day: a value that was entered between two publications is news in the second.
    """
    day = current.origin.as_of
    # Of a past day's publications, the last is the current outlook's own, whatever has changed since.
    own_is_ahead = day < study.settings.today()
    for publication in standing_publications(study.home.path):
        if publication.as_of > (on or day) or not publication.forecasts(study.settings.target):
            continue
        if publication.as_of == day and (own_is_ahead or says_the_same(publication, current)):
            own_is_ahead = False
            continue
        if (on and publication.as_of < on) or why_no_outlook(study, publication.as_of):
            return None
        return Said(publication, _outlook_then(study, publication, current.origin.fit.scheme))
    return None


def _outlook_then(study: Study, publication: Published, scheme: str) -> Outlook:
    day = publication.as_of
    on_that_day = outlook(study, day, scheme)
    if publication.rows["data_key"][0].as_py() == study.estimator.timeline.data_key(day):
        return on_that_day
    then = study.history_of(study.archive.record(publication.batches))
    origin = study.estimator_of(then).origin(scheme, day)
    try:
        origin.fit.check_data()
    except InputError:
        # Under today's settings those data cannot carry a model, so the whole difference counts as restated.
        return on_that_day
    return replace(on_that_day, origin=origin)
