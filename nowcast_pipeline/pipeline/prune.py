"""Deleting derived files that nothing current needs.

Only the fit cache, the experiments and what a killed writer left are ever looked at. The archive, the publications,
the outturns, the settings, the reports and the exports are not.
"""

import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nowcast_pipeline.pipeline.restoring import complete_tables, note_up_to_date
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.store.fits_used import fits_of
from nowcast_pipeline.store.home import EXPERIMENT_NAME, FIT_NAME, Home

# After a run these stay too, so that a look at other settings and back again costs nothing.
RECENT_EXPERIMENTS = 2
ABANDONED_SECONDS = 3600
SCRATCH_NAME = "." + "[0-9a-f]" * 32 + ".partial"


@dataclass(frozen=True)
class Pruned:
    files: int
    size: int


def tidy(study: Study) -> None:
    """What every run does at its end, so that a home on the schedule stays bounded and is quick to query."""
    prune(study, recent=RECENT_EXPERIMENTS)
    study.results.drop()
    note_up_to_date(study, complete_tables(study))


def prune(study: Study, *, recent: int = 0, also: Collection[Path] = (), dry_run: bool = False) -> Pruned:
    """Keep the home's own results, the named, any with a file KEEP, so many `recent` others, and their fits."""
    home = study.home
    with home.writing():
        own = {study.experiment, home.current_experiment}
        own |= {path.name for path in _experiments(home) if (path / "KEEP").exists()}
        if not study.is_homes_own:
            own.add(Study(home).experiment)
        others = sorted(
            (path for path in _experiments(home) if path.name not in own), key=_written, reverse=True
        )
        unneeded = [*others[recent:], *also]
        outer = home.outermost
        kept = [
            path
            for owner in (outer, *outer.named_homes().values())
            for path in _experiments(owner)
            if not any(path.is_relative_to(gone) for gone in unneeded)
        ]
        fits = set().union(*map(fits_of, kept), study.fit_cache.used)
        cached = home.cache.glob(f"*/{FIT_NAME}.npz")
        unneeded += [path for path in cached if f"{path.parent.name}/{path.name}" not in fits]
        unneeded += _abandoned(home)
        return _delete(unneeded, dry_run)


def _experiments(home: Home) -> list[Path]:
    return [
        path for path in home.experiments.glob(EXPERIMENT_NAME) if path.is_dir() and not path.is_symlink()
    ]


def _written(experiment: Path) -> float:
    return max(path.stat().st_mtime for path in (experiment, *experiment.iterdir()))


def _abandoned(home: Home) -> Iterator[Path]:
    """Scratch files of a writer that was killed."""
    scratch = [f"{folder}{SCRATCH_NAME}" for folder in ("", "cache/*/", "experiments/*/*/")]
    for pattern in scratch:
        for path in home.path.glob(pattern):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    yield path


def _delete(paths: Collection[Path], dry_run: bool) -> Pruned:
    files = {file for path in paths for file in (path, *path.rglob("*")) if file.is_file()}
    sizes = {file: file.stat().st_size for file in files}
    for path in () if dry_run else paths:
        with suppress(FileNotFoundError, PermissionError):  # on Windows a reader may hold it
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    gone = [size for file, size in sizes.items() if dry_run or not file.exists()]
    return Pruned(len(gone), sum(gone))
