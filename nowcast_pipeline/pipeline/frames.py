"""A whole run on a DataFrame, without Dagster."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.errors import InputError, Say
from nowcast_pipeline.pipeline.backfill import fill_all
from nowcast_pipeline.pipeline.configuration import (
    earlier_first_cell,
    remember,
    remembered,
    require_programs,
    with_study,
)
from nowcast_pipeline.pipeline.ingest import import_reading, require_start
from nowcast_pipeline.pipeline.prune import tidy
from nowcast_pipeline.pipeline.request import forgetting_on_failure
from nowcast_pipeline.pipeline.scoring import store_scores
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.pipeline.track_record import store_track_record
from nowcast_pipeline.pipeline.workers import stop_workers
from nowcast_pipeline.sources.reading import FILE, SIMULATED
from nowcast_pipeline.store.home import Home


def run_frame(
    home: Home, frame: pd.DataFrame, config: Mapping[str, Any], say: Say, simulated: bool = False
) -> Study:
    """Archive the frame, fill the span and score it. The home remembers the settings unless they fail."""
    from nowcast_pipeline.sources.files import read_frame

    if config.get("data") or config.get("source", FILE) != FILE:
        raise InputError("The DataFrame is the data: leave `data` and `source` out of the settings")
    archive, source = Archive(home.archive), SIMULATED if simulated else FILE
    archive.require_kind(source)
    choices = with_study(remembered(home), None, config)
    if not archive.has_downloads:
        choices["source"] = FILE
    study = Study(home, choices | earlier_first_cell(choices, "settings"), origin="settings")
    require_programs(study.settings)
    reading = read_frame(frame, study.catalogue, study.settings.labels, study.settings.timezone)
    study = import_reading(study, replace(reading, source=source), say)
    require_start(study)
    try:
        with forgetting_on_failure(home):
            remember(home, study.choices)
            fill_all(study, study.span)
    finally:
        stop_workers()
    store_track_record(study)
    store_scores(study)
    tidy(study)
    return study
