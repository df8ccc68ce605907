"""Computing again what was deleted, damaged or outdated, before anything reads it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.errors import Say, StoreError
from nowcast_pipeline.pipeline.arrivals import store_history
from nowcast_pipeline.pipeline.backfill import fill, fill_hybrid
from nowcast_pipeline.pipeline.scoring import SCORE_TABLES, store_scores
from nowcast_pipeline.pipeline.stages import Stage, study_stages
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.pipeline.track_record import store_track_record
from nowcast_pipeline.pipeline.workers import stop_workers
from nowcast_pipeline.store.checked import note_checked
from nowcast_pipeline.store.coverage import SCORES, Coverage
from nowcast_pipeline.store.results import CELL_TABLES, tables_of
from nowcast_pipeline.store.schemas import HISTORY_TABLES, RESULT_TABLES, TABLES
from nowcast_pipeline.store.views import mend_database

FROM_CELLS = {*SCORE_TABLES, "track_record"}
SCORED_TABLES = {"forecasts", "bands"}
WORTH_SAYING = 3  # cells


def restore(study: Study, tables: Collection[str], say: Say) -> None:
    """Bring those tables up to date, over the cells that the home's runs have covered."""
    home, covered = study.home, covered_cells(study) if RESULT_TABLES & set(tables) else {}
    lacking = _lacking(study, set(tables), covered)
    if not home.writable:
        if lacking:
            raise StoreError(f"{home.path} is read-only, and its results need computing again: open a copy")
        return
    if HISTORY_TABLES & set(tables) and study.is_homes_own:
        with home.writing():
            store_history(study)
    if len(lacking) > WORTH_SAYING:
        say(f"Computing the results of {len(lacking)} cells, which are missing, damaged or out of date.")
    if lacking:
        _fill_covered(study, covered)
    if covered:
        study.results.drop()
        if lacking or "track_record" in tables:
            store_track_record(study)
    hindsight = "forecasts" in tables and study.settings.hybrid.in_sample
    if SCORES in covered and (lacking or hindsight or set(SCORE_TABLES) & set(tables)):
        store_scores(study, covered[SCORES])
    mend_database(home)


def note_up_to_date(study: Study, tables: Collection[str]) -> None:
    """Spare the next query the check of those tables, of which none may lack anything."""
    with study.home.writing():
        if study.is_homes_own and not study.archive_changed:
            # The track record also depends on publications, so it is always made anew.
            note_checked(
                study.home, study.experiment, study.settings.catalogue, set(tables) - {"track_record"}
            )


def complete_tables(study: Study) -> list[str]:
    """Those by cell that lack nothing. The panels are long to hash and seldom queried, so they are left out."""
    covered, hindsight = covered_cells(study), study.settings.hybrid.in_sample
    tables = [
        name
        for name in CELL_TABLES
        if not name.endswith("_panel") and not (hindsight and name == "forecasts")
    ]
    return [name for name in tables if covered and not _lacking(study, {name}, covered)]


def covered_cells(study: Study) -> dict[str, list[Cell]]:
    """By stage, and under SCORES the span that was scored last. Empty in a home that has never run."""
    home, coverage = study.home, Coverage.read(study.home)
    names = [*(stage.name for stage in study_stages(study.settings)), "hybrid", SCORES]
    if coverage.stages and (coverage.experiment == study.experiment or study.is_homes_own):
        days = {name: set(map(date.fromisoformat, coverage.stages.get(name, ()))) for name in names}
        return {
            name: own for name in names if (own := [cell for cell in study.cells if cell.as_of in days[name]])
        }
    # Without that note, the names of the files that are left tell which months were run.
    for experiment in (study.experiment, home.current_experiment):
        folders = [
            home.table_folder(name, experiment) for name in CELL_TABLES if TABLES[name].part == "month"
        ]
        if months := {path.stem for folder in folders for path in folder.glob("*.parquet")}:
            cells = [cell for cell in study.cells if min(months) <= cell.label <= max(months)]
            return dict.fromkeys(names, cells) if cells else {}
    has_run = home.reports.exists() or home.table_folder("published", None).exists()
    return dict.fromkeys(names, study.span) if has_run else {}


def _lacking(study: Study, tables: set[str], covered: dict[str, list[Cell]]) -> set[Cell]:
    read = tables | (SCORED_TABLES if tables & FROM_CELLS else set())
    read |= {"components"} if "component_scores" in tables else set()
    stages = [stage for stage in covered if stage != SCORES and read & set(tables_of(stage))]
    return {cell for stage in stages for cell in study.missing(stage, covered[stage])}


def _fill_covered(study: Study, covered: dict[str, list[Cell]]) -> None:
    """All tables, not just those about to be read: nowcast.duckdb shows them all."""
    if study.is_homes_own:
        days = {name: [str(cell.as_of) for cell in cells] for name, cells in covered.items()}
        with study.home.writing():
            Coverage(study.experiment, days).write(study.home)
    together: dict[tuple[bool, tuple[Cell, ...]], list[Stage]] = defaultdict(list)
    for stage in study_stages(study.settings):
        if stage.name in covered:
            together[stage.needs_hybrid, tuple(covered[stage.name])].append(stage)
    try:
        for (_, cells), stages in sorted(together.items()):
            fill(study, stages, cells)
        if "hybrid" in covered:
            fill_hybrid(study, covered["hybrid"][-1:])
    finally:
        stop_workers()
