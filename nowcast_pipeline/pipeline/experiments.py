"""Named experiments, and comparing them.

Each is a small home of its own inside the home, with its own settings and a copy of the archive. So its files and
its settings never reach the home's own study. They share the home's fit cache.
"""

import re
import shutil
import uuid
from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd

from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.errors import InputError, NowcastError, Say
from nowcast_pipeline.evaluation.comparison import SideBySide, side_by_side
from nowcast_pipeline.pipeline.backfill import Progress, fill_hybrid, quiet
from nowcast_pipeline.pipeline.configuration import (
    earlier_first_cell,
    remember,
    remembered,
    require_programs,
    span_choices,
    with_study,
)
from nowcast_pipeline.pipeline.ingest import ingest
from nowcast_pipeline.pipeline.scoring import actuals, store_scores
from nowcast_pipeline.pipeline.stages import study_stages
from nowcast_pipeline.pipeline.storing import show
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.pipeline.workers import stop_workers
from nowcast_pipeline.sources.reading import FILE, SIMULATED
from nowcast_pipeline.store.home import Home

NAME = re.compile(r"\w(?:[\w .+=-]{0,62}\w)?")


def name_after(file_stem: str, taken: Container[str]) -> str:
    stem = re.sub(r"[^\w-]+", "-", file_stem)[:60].strip("-") or "settings"
    return next(name for number in count(1) if (name := stem + f"-{number}" * (number > 1)) not in taken)


def describe_experiments(home: Home) -> pd.DataFrame:
    """Each one's name, and the settings in which it differs from the home's own study."""
    rows = [
        (name, _changes(remembered(home), remembered(named))) for name, named in home.named_homes().items()
    ]
    return pd.DataFrame(rows, columns=["experiment", "settings"])


def _changes(own: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    return "; ".join(f"{key}: {value}" for key, value in other.items() if own.get(key) != value)


def compare(
    home: Home,
    configs: Mapping[str, Mapping[str, Any]],
    say: Say,
    *,
    start: str | None = None,
    end: str | None = None,
    model: str = "hybrid",
    progress: Progress = quiet,
) -> SideBySide:
    """Backtest the home's settings under each of `configs`, by name, and test the others against the first."""
    if len(configs) < 2:
        raise InputError("Give at least two settings to compare")
    if len({name.casefold() for name in configs}) < len(configs):
        raise InputError("Two of the experiments' names differ only in case")
    span = span_choices(start, end)
    wanted = {name: _checked(home, name, {**config, **span}, model) for name, config in configs.items()}
    if len(targets := {study.settings.target for study in wanted.values()}) > 1:
        raise InputError(
            f"The settings forecast different series, so they cannot be compared: {sorted(targets)}"
        )
    studies, cells = _set_up(home, wanted, say)
    forecasts = {}
    try:
        for name, study in studies.items():
            say(f"{name}: backtesting {cells[0].label} to {cells[-1].label}.")
            fill_hybrid(study, cells, progress)
            store_scores(study, cells)
            # The other tables are computed when a query first names one.
            show(study, {stage.name: cells for stage in study_stages(study.settings)})
            rows = study.table("forecasts", cells, [model])
            forecasts[name] = rows[rows["scheme"] == study.settings.schemes[0]]
    finally:
        stop_workers()
    first = next(iter(studies.values()))
    found = side_by_side(forecasts, actuals(first), first.settings.sample_cut)
    notes = [f"The forecasts are the {model}'s, on {first.provenance.basis(cells[0].as_of)} data."]
    notes += [
        f"{name} was tuned on some of these periods, which flatters it."
        for name, rows in forecasts.items()
        if rows["tuned_in_sample"].any()
    ]
    return replace(found, verdict="\n".join([found.verdict, *notes]))


def _checked(home: Home, name: str, config: Mapping[str, Any], model: str) -> Study:
    """The settings are tried before anything is written."""
    if not NAME.fullmatch(name):
        raise InputError(f"'{name}' cannot name an experiment: use letters, digits, - and _, as in NAME=FILE")
    if home.named(name).path.exists() and not home.named(name).exists:
        raise InputError(f"{home.named(name).path} is in the way of the experiment {name}: give another name")
    own = remembered(home)
    choices = with_study(own, None, config)
    if files := list(dict.fromkeys([*own.get("data", []), *choices.get("data", [])])):
        choices["data"] = files
    study = Study(home, choices | earlier_first_cell(choices, name), origin=name)
    if model not in (models := ["hybrid", *study.settings.models]):
        raise InputError(f"{name}: the model '{model}' is not one of {', '.join(models)}")
    require_programs(study.settings)
    return study


def _set_up(home: Home, wanted: Mapping[str, Study], say: Say) -> tuple[dict[str, Study], list[Cell]]:
    """Each experiment's study, and the cells that they share. A name is taken only once all of them can run."""
    drafts = {name: home.named(f".{uuid.uuid4().hex}") for name in wanted}
    try:
        tried = {name: _draft(name, study, drafts[name], say) for name, study in wanted.items()}
        if not (cells := sorted(set.intersection(*(set(study.span) for study in tried.values())))):
            raise InputError(
                "The settings share no cell: give them one `start` and `end`, or --from and --to"
            )
        with home.writing():
            for name, draft in drafts.items():
                own = home.named(name)
                if (computed := own.experiments / tried[name].experiment).exists():
                    shutil.move(computed, draft.experiments / computed.name)
                shutil.rmtree(own.path, ignore_errors=True)
                draft.path.rename(own.path)
    finally:
        for draft in drafts.values():
            shutil.rmtree(draft.path, ignore_errors=True)
    return {name: Study(home.named(name)) for name in wanted}, cells


def _draft(name: str, wanted: Study, draft: Home, say: Say) -> Study:
    """On the archive as it is now, and the experiment's own files. Nothing is downloaded."""
    home = wanted.home
    with home.writing():
        remember(draft, wanted.choices)
        if home.archive.exists():
            shutil.copytree(home.archive, draft.archive, ignore=shutil.ignore_patterns(".*"))
        if home.files_seen.exists():
            shutil.copyfile(home.files_seen, draft.files_seen)
    try:
        if wanted.settings.source != SIMULATED:
            ingest(Study(draft, wanted.choices | {"source": FILE}), lambda message: say(f"{name}: {message}"))
        elif not draft.archive.exists():
            ingest(Study(draft), say)
        study = Study(draft)
        _require_added_series(study)
        study.span  # noqa: B018  (raises if empty)
    except NowcastError as error:
        raise type(error)(f"{name}: {error}".replace(str(draft.path), str(home.path))) from None
    return study


def _require_added_series(study: Study) -> None:
    """Without data, an added indicator would seem to make no difference."""
    added = [name for name, row in study.settings.series.items() if "frequency" in row]
    if absent := [name for name in added if name not in study.history.origins]:
        raise InputError(
            f"{', '.join(absent)} has no data that the gate accepts: name its file under `data:` in the settings"
        )
