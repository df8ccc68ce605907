"""Bringing a study's sources into its archive."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from nowcast_pipeline.errors import InputError, SourceError
from nowcast_pipeline.panel.snapshot import Timeline
from nowcast_pipeline.panel.transforms import transform
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.store.archive import Archive
from nowcast_pipeline.store.tables import make_rows, write_parquet
from nowcast_pipeline.study.study import Study

Say = Callable[[str], None]


def ingest(study: Study, say: Say) -> Study:
    """Take what is new from the study's source, and return the study on the archive as it now stands.

    A download that fails as a whole stops a first run. Later it is reported and the last good data serve.
    """
    source, archive = study.settings.source or "ecos", Archive(study.home.archive)
    study.home.create()
    archive.require_kind(source)
    if source == "demo":
        from nowcast_pipeline.sources.demo import simulate_economy

        archive.add(simulate_economy(study.catalogue, study.settings.today()), datetime.now(UTC))
    elif source == "ecos":
        from nowcast_pipeline.study.fetching import fetch

        try:
            fetch(archive, study.catalogue, study.home.path / "ecos", say=say)
        except SourceError as error:
            if not _was_ever_complete(archive, study):
                raise
            say(f"The download failed, so the last good data serve: {error}")
    if source != "demo":
        present = [path for path in study.settings.data if path.exists()]
        for path in sorted(set(study.settings.data) - set(present)):
            say(f"{path} is gone; what the archive holds of it serves.")
        import_files(study, present, say, only_unseen=True)
    study = reopened(study)
    if absent := [name for name in study.catalogue if name not in study.history.origins]:
        say(f"No data for {', '.join(absent)}: left out.")
    return study


def import_files(study: Study, paths: Sequence[Path], say: Say, *, only_unseen: bool = False) -> None:
    """Archive files, all or none. With `only_unseen`, a file that a newer one superseded stays superseded."""
    from nowcast_pipeline.sources.files import read_file

    archive = Archive(study.home.archive)
    readings = [read_file(path, study.catalogue, study.settings.labels) for path in paths]
    for reading in readings:
        archive.require_kind(reading.source)
        _check_transforms(reading, study)
    for reading in readings:
        if only_unseen and archive.holds(reading):
            continue
        study.home.create()
        added = archive.add(reading, datetime.now(UTC))
        dates = reading.table["date"]
        span = f"{reading.table['series'].nunique()} series, {dates.min():%Y-%m} to {dates.max():%Y-%m}"
        say(f"{reading.origin}: {span}, {'archived' if added else 'already in the archive'}.")
        for note in reading.notes:
            say(note)


def reopened(study: Study) -> Study:
    """The study on the archive as it now stands, with the `observations` view up to date."""
    study = Study(study.home, study.choices, study.progress)
    with study.home.writing():
        observations = study.history.observations
        rows = make_rows(
            "observations", observations.assign(source=observations["series"].map(study.history.origins))
        )
        write_parquet(study.home.table_folder("observations", None) / "all.parquet", rows)
        study.update_views()
    return study


def _was_ever_complete(archive: Archive, study: Study) -> bool:
    """Whether some download reached most series. A first one that was cut short must be resumed, not modelled."""
    return any(len(attempt.failures) <= len(study.catalogue) // 10 for attempt in archive.attempts())


def _check_transforms(reading: Reading, study: Study) -> None:
    # Smallest last: of several revisions, the one that a logarithm would refuse is the one checked.
    observations = reading.table.assign(known_from=pd.Timestamp(0)).sort_values("value", ascending=False)
    snapshot = Timeline(observations, study.catalogue).snapshot(study.settings.today())
    try:
        transform(snapshot.values, snapshot.specs, snapshot.first_month)
    except InputError as error:
        raise InputError(f"{reading.origin}: {error}") from None
