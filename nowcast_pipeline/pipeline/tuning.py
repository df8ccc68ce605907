"""Choosing the networks' layers, units, rate, activation and dropout on data known before a date."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.config.settings import NetworkSettings, merged
from nowcast_pipeline.dates.periods import last_day, month_of
from nowcast_pipeline.errors import InputError, ModelError
from nowcast_pipeline.evaluation.objective import Objective
from nowcast_pipeline.evaluation.search import Candidate, Search, Space, Trial
from nowcast_pipeline.forecast.fit import Fit
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.models.recurrent.specification import NETWORKS
from nowcast_pipeline.pipeline.backfill import Progress, quiet
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.pipeline.workers import run_tasks
from nowcast_pipeline.store.code_version import code_version

if TYPE_CHECKING:
    from optuna.storages import BaseStorage

DEFAULT_TRIALS = 40
MAX_UNBUDGETED_GRID = 100_000

Task = tuple[str, int, Candidate]  # the network, the trial's number and what to try


@dataclass(frozen=True)
class Tuning:
    """`present` scores the settings that the study had. `trained` leaves out the trials that the home kept."""

    settings_file: Path
    trials_file: Path
    trials: list[Trial]
    best: dict[str, Trial]
    present: dict[str, Trial]
    trained: int
    validation_periods: int


def tune(
    study: Study,
    before: date,
    *,
    models: Sequence[str] = (),
    trials: int | None = None,
    minutes: float | None = None,
    grid: bool = False,
    space: Space | None = None,
    out: Path | None = None,
    progress: Progress = quiet,
) -> Tuning:
    """Search for each network, and write the best as a settings file. The home's own settings stay.

    `trials` counts per network, those kept from earlier runs included; `minutes` is this run's.
    """
    deadline = time.monotonic() + 60 * (math.inf if minutes is None else minutes)
    space, models = space or Space(), _networks(study, models)
    budget = _budget(space, trials, minutes, grid)
    fit = last_fit_before(study, before)
    objectives = {model: Objective.of(fit, model) for model in models}
    storage = _storage(study.home.path / "tuning" / "trials.log")
    # A budget that covers the space needs no sampler.
    grid = grid or space.size <= (trials or DEFAULT_TRIALS)
    present = [_search(storage, own, _present_candidate(own.settings), True) for own in objectives.values()]
    searches = [_search(storage, own, space, grid) for own in objectives.values()]

    trained = _run(study, objectives, present, 1)
    trained += _run(study, objectives, searches, budget, deadline, progress)
    done = [trial for search in searches for trial in search.finished(budget)]

    trials_file = study.home.path / "tuning" / f"before-{before}.csv"
    write_text(trials_file, _trials_csv(done, study))
    best = {model: _best(model, done, trials_file) for model in models}
    settings_file = out or trials_file.with_suffix(".yaml")
    write_text(settings_file, _settings_text(study, before, best))
    scored = {search.model: search.finished(1)[0] for search in present}
    return Tuning(settings_file, trials_file, done, best, scored, trained, len(objectives[models[0]].months))


def last_fit_before(study: Study, before: date) -> Fit:
    if study.settings.target not in study.history.origins:
        raise InputError(
            f"{study.home.path} has no data for {study.settings.target} to tune on: "
            "run `nowcast import FILE`, `nowcast fetch` or `nowcast run` first"
        )
    if not date(1900, 1, 1) < before <= study.settings.today() + timedelta(days=1):
        raise InputError(f"Cannot tune before {before}: give a date from 1900 to tomorrow")
    day = min(before - timedelta(days=1), last_day(month_of(study.grid.data_date)))
    return study.estimator.fit(study.settings.schemes[0], day)


def _storage(path: Path) -> "BaseStorage":
    """Optuna's journal file. A damaged one is begun again."""
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

    def opened() -> JournalStorage:
        return JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with suppress(OSError, ValueError, LookupError, TypeError):
        if path.read_bytes().endswith(b"\n"):
            return opened()
    write_text(path, "")
    return opened()


def _search(storage: "BaseStorage", objective: Objective, space: Space | Candidate, grid: bool) -> Search:
    """Kept trials serve only the same data, code, settings and space."""
    import optuna

    key = digest(objective.key, objective.outcomes, objective.settings, space, grid, code_version())
    study = optuna.create_study(storage=storage, study_name=f"{objective.model} {key}", load_if_exists=True)
    return Search(study, objective.model, space, grid)


def _run(
    study: Study,
    objectives: Mapping[str, Objective],
    searches: Sequence[Search],
    budget: int,
    deadline: float = math.inf,
    progress: Progress = quiet,
) -> int:
    """Train round after round, and count the trials. However short the time, each network gets one."""
    by_model, trained = {search.model: search for search in searches}, 0
    while True:
        late = time.monotonic() > deadline
        wanted = [search for search in searches if not (late and search.finished(budget))]
        rounds = [[(own.model, *item) for item in own.pending(budget).items()] for own in wanted]
        in_turn = [task for together in zip_longest(*rounds) for task in together if task]
        if not (tasks := in_turn[: len(wanted)] if late else in_turn):
            return trained
        for number, trial in run_tasks(partial(_try, objectives), tasks, study.settings):
            by_model[trial.model].tell(number, trial)
            trained += 1
            if not late and time.monotonic() > deadline:
                break
        progress("tuning", sum(len(own.finished(budget)) for own in searches), budget * len(searches))


def _try(objectives: Mapping[str, Objective], task: Task) -> tuple[int, Trial]:
    model, number, candidate = task
    return number, objectives[model](candidate)


def _networks(study: Study, models: Sequence[str]) -> list[str]:
    if unknown := [model for model in models if model not in NETWORKS]:
        raise InputError(f"Cannot tune {', '.join(unknown)}: only {' and '.join(NETWORKS)} are tuned")
    chosen = [model for model in NETWORKS if model in (models or study.settings.models)]
    if not chosen:
        raise InputError("The setting 'models' lists no network: name one, as in --model lstm")
    return chosen


def _budget(space: Space, trials: int | None, minutes: float | None, grid: bool) -> int:
    """The most trials for each network."""
    for name, given in (("trials", trials), ("minutes", minutes)):
        if given is not None and not 0 < given < math.inf:
            raise InputError(f"The number of {name} must be above 0, not {given}")
    if trials is None and minutes is None and grid and space.size > MAX_UNBUDGETED_GRID:
        raise InputError(
            f"The grid has {space.size:,} points. Narrow it to {MAX_UNBUDGETED_GRID:,} with --space, "
            "or limit it with --trials or --minutes"
        )
    return min(trials or (space.size if grid or minutes else DEFAULT_TRIALS), space.size)


def _present_candidate(settings: NetworkSettings) -> Candidate:
    return Candidate(settings.units, settings.activation, settings.dropout_by_layer, settings.learning_rate)


def _best(model: str, trials: Sequence[Trial], trials_file: Path) -> Trial:
    own = [trial for trial in trials if trial.model == model]
    best = min(own, key=lambda trial: math.inf if trial.rmse is None else trial.rmse)
    if best.rmse is None:
        raise ModelError(f"Every trial of {model} failed (see {trials_file}). The first: {best.failure}")
    return best


def _as_settings(candidate: Candidate) -> dict[str, Any]:
    return asdict(candidate) | {"units": list(candidate.units), "dropout": list(candidate.dropout)}


def _trials_csv(trials: Sequence[Trial], study: Study) -> str:
    rows = [
        {"model": trial.model, **_as_settings(trial.candidate), "rmse": trial.rmse, "failure": trial.failure}
        for trial in trials
    ]
    table = pd.DataFrame(rows).assign(simulated=study.provenance.simulated)
    return table.to_csv(index=False, lineterminator="\n")


def _settings_text(study: Study, before: date, best: dict[str, Trial]) -> str:
    settings = study.settings
    # A network that was not tuned again keeps its values, and with them their hindsight.
    if settings.tuned_before and any(model in settings.models and model not in best for model in NETWORKS):
        seen_until = max(before, settings.tuned_before)
    else:
        seen_until = before
    tuned: dict[str, Any] = {model: _as_settings(trial.candidate) for model, trial in best.items()}
    if added := [model for model in best if model not in settings.models]:
        tuned["models"] = [*settings.models, *added]
    choices = merged({"preset": settings.preset} | study.choices, tuned | {"tuned_before": seen_until})
    data = "simulated data" if study.provenance.simulated else "data"
    scores = ", ".join(f"{model} {trial.rmse:.4f}" for model, trial in best.items())
    heading = f"# Tuned on {data} known before {before}. Validation RMSE: {scores}.\n"
    return heading + yaml.safe_dump(choices, allow_unicode=True, sort_keys=False)
