"""Storing a study's rows. Only the home's own study moves the views."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

import yaml

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.coverage import SCORES, Coverage
from nowcast_pipeline.store.fits_used import note_fits
from nowcast_pipeline.store.results import StageRows
from nowcast_pipeline.store.views import update_database


def store_rows(
    study: Study, finished: Sequence[StageRows], fits: Mapping[date, Collection[str]] | None = None
) -> None:
    """`fits` names the cached fits that the rows came from, by estimation date."""
    folder = study.home.experiments / study.experiment
    with study.home.writing():
        if not (folder / "settings.yaml").exists():
            write_text(
                folder / "settings.yaml", yaml.safe_dump(study.choices, allow_unicode=True, sort_keys=False)
            )
        study.results.add(finished)
        note_fits(folder, {(str(day), study.key(str(day))): names for day, names in (fits or {}).items()})


def show(study: Study, covered: Mapping[str, Sequence[Cell]]) -> None:
    """Note that those stages now cover those cells, and point the views at the study."""
    home = study.home
    with home.writing():
        if not study.is_homes_own:
            return
        coverage = Coverage.read(home)
        if coverage.experiment != study.experiment:
            coverage = Coverage(study.experiment)
        for stage, cells in covered.items():
            earlier = () if stage == SCORES else coverage.stages.get(stage, ())
            coverage.stages[stage] = sorted({*earlier, *(str(cell.as_of) for cell in cells)})
        coverage.write(home)
        home.show_experiment(study.experiment)
        update_database(home)
