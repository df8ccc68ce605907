"""The definitions of one home."""

from collections.abc import Callable

import dagster as dg

from nowcast_pipeline.orchestration.cell_assets import cell_assets
from nowcast_pipeline.orchestration.resources import RESOURCE, study_resource
from nowcast_pipeline.orchestration.schedules import (
    REFRESH_CRON,
    killed_runs_sensor,
    main_job,
    refresh_job,
    refresh_schedule,
)
from nowcast_pipeline.orchestration.study_assets import study_assets
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.study.study import Study


def build_definitions(
    home: Home,
    *,
    prepared: Study | None = None,
    say: Callable[[str], None] | None = None,
    cron: str = REFRESH_CRON,
) -> dg.Definitions:
    """The assets follow the home's settings. A command passes the study that it has `prepared` and ingested."""
    settings = (prepared or Study(home)).settings
    return dg.Definitions(
        assets=[*study_assets(settings), *cell_assets(settings)],
        jobs=[main_job, refresh_job],
        schedules=[refresh_schedule(settings, cron)],
        sensors=[killed_runs_sensor(home)],
        resources={RESOURCE: study_resource(home, prepared, say)},
        # The assets share one study, and spread their cells over a pool of their own.
        executor=dg.in_process_executor,
    )
