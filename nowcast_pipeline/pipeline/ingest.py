"""Bringing a study's sources and files into its archive."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nowcast_pipeline.archive.atomic import write_text
from nowcast_pipeline.archive.batches import arrival_of
from nowcast_pipeline.archive.dating import Attempt
from nowcast_pipeline.archive.folder import Archive
from nowcast_pipeline.config.catalogue import expected_but_absent
from nowcast_pipeline.config.tabular import read_content
from nowcast_pipeline.dates.cells import VINTAGES, Cell
from nowcast_pipeline.dates.periods import parse_month
from nowcast_pipeline.errors import InputError, Say, SourceError
from nowcast_pipeline.evaluation.data_checks import download_findings, held_findings
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.pipeline.arrivals import announce, once_stored, receive, target_is_held
from nowcast_pipeline.pipeline.configuration import LASTING, remember, remembered
from nowcast_pipeline.pipeline.findings import messages
from nowcast_pipeline.pipeline.notify import notify_findings
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import FILE, SIMULATED, Reading
from nowcast_pipeline.sources.registry import MAIN_SOURCE
from nowcast_pipeline.store.home import Home


def ingest(study: Study, say: Say, *, given: Sequence[Path] = ()) -> Study:
    """Take what is new from the study's source and its remembered files. Return the study on the result.

    Files `given` count in full; of the others, only what was edited since they were last read. A download that fails
    as a whole stops a first run. Later it is a finding, and the last good data serve.
    """
    source, before = source_of(study), len(study.archive.batches())
    study.archive.require_kind(source)
    # Naming a remembered file again asks only for its edits, and so undoes no later correction.
    given = [path for path in given if str(path.resolve()) not in remembered(study.home).get("data", [])]
    if source == SIMULATED:
        from nowcast_pipeline.sources.demo import simulate_economy

        receive(study, [arrival_of(simulate_economy(study.catalogue, study.settings.today()), study.now())])
    else:
        found = _fingerprints(study, [*study.settings.data, *given])
        edited = [path for path in _edited_files(study, found, say) if path not in map(Path.resolve, given)]
        readings = _read(study, [*edited, *given])
        if source == FILE:
            _require_target_among(study, list(readings.values()))
        else:
            _download(study, say)
        _archive(study, readings, say, edited=edited)
        _note_seen(study, found, say)
    study = announce(study, before, say)
    if source not in (FILE, SIMULATED) and (
        failed := list(download_findings(study.history, study.catalogue))
    ):
        for message in messages(study, failed):
            say(message.text)
        notify_findings(study, "failure", failed, say)
    require_target_not_held(study)
    if absent := expected_but_absent(study.catalogue, study.history.origins):
        say(f"No data for {', '.join(absent)}: left out.")
    return study


def import_files(study: Study, paths: Sequence[Path], say: Say, *, whole: bool = False) -> Study:
    """Archive files, all or none. With `whole` they replace the entire history of their series."""
    found, before = _fingerprints(study, paths), len(study.archive.batches())
    _archive(study, _read(study, paths), say, whole=whole)
    _note_seen(study, found, say)
    return announce(study, before, say)


def import_reading(study: Study, reading: Reading, say: Say) -> Study:
    """The same for data that come from no file."""
    before = len(study.archive.batches())
    _require_target_among(study, [reading])
    _archive(study, {None: reading}, say)
    study = announce(study, before, say)
    require_target_not_held(study)
    return study


def source_of(study: Study) -> str:
    """Without the setting, a home that has files and has never downloaded takes its data from them."""
    if study.settings.source:
        return study.settings.source
    return FILE if study.settings.data and not study.archive.has_downloads else MAIN_SOURCE.name


def with_files(home: Home, choices: Mapping[str, Any], paths: Sequence[Path]) -> dict[str, Any]:
    """The choices with files to remember. A home that downloads goes on doing so, and keeps its other files."""
    files = [str(path.resolve()) for path in paths]
    if choices.get("source") != FILE and Archive(home.archive).has_downloads:
        return {**choices, "data": list(dict.fromkeys([*choices.get("data", []), *files]))}
    return {**choices, "source": FILE, "data": files}


def require_start(study: Study) -> None:
    """The span must hold cells, and begin with the setting `start` where the user chose that."""
    first = Cell.of(parse_month(max(study.settings.start, study.settings.first_cell)), VINTAGES[0])
    if "start" in study.choices and not study.cells[0].month <= first.month <= study.cells[-1].month:
        raise InputError(f"The run cannot start in {first.label}: {study.grid.why_absent(first)}")
    study.span  # noqa: B018  (raises if empty)


def require_target_not_held(study: Study) -> None:
    """Nothing can be forecast while the gate holds the target's whole history."""
    if target_is_held(study):
        if not remembered(study.home):  # `accept` and the next run must find a new home's files and catalogue
            remember(study.home, {key: study.choices[key] for key in LASTING if key in study.choices})
        target = study.settings.target
        held = messages(study, [own for own in held_findings(study.history) if own.series == target])
        why = " ".join(f"{message.seen} {message.advice}" for message in held)
        raise InputError(f"All of {target} is held, so nothing can be forecast. {why}")


def _download(study: Study, say: Say) -> None:
    from nowcast_pipeline.pipeline.fetching import fetch

    def attempts() -> list[Attempt]:
        return [attempt for attempt in study.archive.attempts() if attempt.source == MAIN_SOURCE.name]

    earlier = len(attempts())
    try:
        fetch(study, say=say)
    except SourceError as error:
        # A first download that was cut short must be resumed, not modelled.
        if all(attempt.cut_short for attempt in attempts()):
            raise
        if len(attempts()) == earlier:
            fed = [name for name, spec in study.catalogue.items() if MAIN_SOURCE.serves(spec)]
            failures = dict.fromkeys(fed, str(error))
            study.archive.log_download(Attempt(study.now().time, MAIN_SOURCE.name, failures, cut_short=True))


def _require_target_among(study: Study, readings: Sequence[Reading]) -> None:
    target = study.settings.target
    if (
        readings
        and not any((reading.table["series"] == target).any() for reading in readings)
        and not any(target in batch.digests for batch in study.archive.batches())
    ):
        names = ", ".join(reading.origin for reading in readings)
        notes = [note for reading in readings for note in reading.notes]
        hint = "`nowcast import --preview FILE` shows its labels, and `--map` gives one to a series"
        raise InputError(
            ". ".join([f"The target {target} is required, and has no data in {names}", *notes, hint])
        )


def _fingerprints(study: Study, paths: Sequence[Path]) -> dict[str, str]:
    """A hash of each file and of all that decides how it is read and judged."""
    specs = [
        (s.name, s.frequency, s.ecos_table, s.ecos_item1, s.ecos_item2, s.transform, s.adjust, s.unit)
        for s in study.catalogue.values()
    ]
    labels = study.settings.labels
    return {
        str(path.resolve()): digest(read_content(path), specs, labels) for path in paths if path.is_file()
    }


def _seen(study: Study) -> dict[str, str]:
    with suppress(OSError, ValueError):  # without it the files are only read again
        return json.loads(study.home.files_seen.read_bytes())
    return {}


def _note_seen(study: Study, found: Mapping[str, str], say: Say) -> None:
    if not found.items() <= _seen(study).items():
        with once_stored(say), study.home.writing():
            write_text(study.home.files_seen, json.dumps({**_seen(study), **found}))


def _edited_files(study: Study, found: Mapping[str, str], say: Say) -> Iterator[Path]:
    """The remembered files that need reading."""
    seen, origins = _seen(study), {batch.origin for batch in study.archive.batches()}
    for path in study.settings.data:
        key = str(path.resolve())
        if not path.exists() and path.name in origins:
            say(f"{path} is gone; what the archive holds of it serves.")
        elif key not in found or seen.get(key) != found[key] or path.name not in origins:
            yield path


def _read(study: Study, paths: Sequence[Path]) -> dict[Path, Reading]:
    if not paths:
        return {}
    from nowcast_pipeline.sources.files import read_file

    study.archive.require_kind(FILE)
    once_each, settings = {path.resolve(): path for path in paths}.values(), study.settings
    return {path: read_file(path, study.catalogue, settings.labels, settings.timezone) for path in once_each}


def _archive(
    study: Study,
    readings: Mapping[Path, Reading] | Mapping[None, Reading],
    say: Say,
    *,
    edited: Collection[Path] = (),
    whole: bool = False,
) -> None:
    if not readings:
        return
    now = study.now()
    arrivals = [
        arrival_of(reading, now, path=str(path.resolve()) if path else "", edit=path in edited, whole=whole)
        for path, reading in readings.items()
    ]
    stored = {batch.path for batch in receive(study, arrivals, say).batches}
    for reading, arrival in zip(readings.values(), arrivals, strict=True):
        dates = reading.table["date"]
        span = f"{len(arrival.sent)} series, {dates.min():%Y-%m} to {dates.max():%Y-%m}"
        say(
            f"{reading.origin}: {span}, {'archived' if arrival.batch.path in stored else 'already in the archive'}."
        )
        for note in reading.notes:
            say(note)
