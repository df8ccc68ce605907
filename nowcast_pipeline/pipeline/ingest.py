"""Bringing a study's sources into its archive, and saying what the gate made of them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from nowcast_pipeline.config.catalogue import expected_but_absent
from nowcast_pipeline.config.tabular import read_content
from nowcast_pipeline.dates.cells import VINTAGES, Cell
from nowcast_pipeline.dates.periods import parse_month
from nowcast_pipeline.errors import InputError, Say, SourceError
from nowcast_pipeline.evaluation.data_checks import download_findings, held_findings
from nowcast_pipeline.hashing import digest
from nowcast_pipeline.pipeline.configuration import LASTING, remember, remembered
from nowcast_pipeline.pipeline.findings import messages
from nowcast_pipeline.pipeline.notify import notify_findings
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import FILE, SIMULATED, Reading
from nowcast_pipeline.sources.registry import MAIN_SOURCE
from nowcast_pipeline.store.archive import Archive, Attempt
from nowcast_pipeline.store.atomic import write_text
from nowcast_pipeline.store.home import Home
from nowcast_pipeline.store.tables import make_rows, write_parquet
from nowcast_pipeline.store.views import update_database


def ingest(study: Study, say: Say, *, given: Sequence[Path] = ()) -> Study:
    """Take what is new from the study's source and its remembered files. Return the study on the result.

    Files `given` count in full; of the others, only what was edited since they were last read. A download that fails
    as a whole stops a first run. Later it is a finding, and the last good data serve.
    """
    source, archive = source_of(study), Archive(study.home.archive)
    archive.require_kind(source)
    before = len(archive.contents().batches)
    # Naming a remembered file again asks only for its edits, and so undoes no later correction.
    given = [path for path in given if str(path.resolve()) not in remembered(study.home).get("data", [])]
    if source == SIMULATED:
        from nowcast_pipeline.sources.demo import simulate_economy

        archive.add(simulate_economy(study.catalogue, study.settings.today()), now(study))
    else:
        found = _fingerprints(study, [*study.settings.data, *given])
        edited = [path for path in _edited_files(study, found, say) if path not in map(Path.resolve, given)]
        readings = _read(study, [*edited, *given])
        if source == FILE:
            _require_target_among(study, list(readings.values()))
        else:
            _download(study, say)
        for path, reading in readings.items():
            _archive(study, reading, say, path=str(path.resolve()), edit=path in edited)
        _note_seen(study, found)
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
    found, before = _fingerprints(study, paths), len(Archive(study.home.archive).contents().batches)
    for path, reading in _read(study, paths).items():
        _archive(study, reading, say, path=str(path.resolve()), whole=whole)
    _note_seen(study, found)
    return announce(study, before, say)


def import_readings(study: Study, readings: Sequence[Reading], say: Say) -> Study:
    """The same for data that come from no file."""
    before = len(Archive(study.home.archive).contents().batches)
    _require_target_among(study, readings)
    for reading in readings:
        _archive(study, reading, say)
    study = announce(study, before, say)
    require_target_not_held(study)
    return study


def source_of(study: Study) -> str:
    """Without the setting, a home that has files and has never downloaded takes its data from them."""
    if study.settings.source:
        return study.settings.source
    return FILE if study.settings.data and not Archive(study.home.archive).has_downloads else MAIN_SOURCE.name


def with_files(home: Home, choices: Mapping[str, Any], paths: Sequence[Path]) -> dict[str, Any]:
    """The choices with files to remember. A home that downloads goes on doing so, and keeps its other files."""
    files = [str(path.resolve()) for path in paths]
    if choices.get("source") != FILE and Archive(home.archive).has_downloads:
        return {**choices, "data": list(dict.fromkeys([*choices.get("data", []), *files]))}
    return {**choices, "source": FILE, "data": files}


def now(study: Study) -> datetime:
    """The time of an arrival, which falls on the study's today."""
    moment, zone = datetime.now(UTC), ZoneInfo(study.settings.timezone)
    today = study.settings.today()
    return moment if moment.astimezone(zone).date() == today else datetime.combine(today, time(), zone)


def require_start(study: Study) -> None:
    """The span must hold cells, and begin with the setting `start` where the user chose that."""
    first = Cell.of(parse_month(max(study.settings.start, study.settings.first_cell)), VINTAGES[0])
    if "start" in study.choices and not study.cells[0].month <= first.month <= study.cells[-1].month:
        raise InputError(f"The run cannot start in {first.label}: {study.grid.why_absent(first)}")
    study.span  # noqa: B018  (raises if empty)


def require_target_not_held(study: Study) -> None:
    """Nothing can be forecast while the gate holds the target's whole history."""
    if _target_is_held(study):
        if not remembered(study.home):  # `accept` and the next run must find a new home's files and catalogue
            remember(study.home, {key: study.choices[key] for key in LASTING if key in study.choices})
        target = study.settings.target
        held = messages(study, [own for own in held_findings(study.history) if own.series == target])
        why = " ".join(f"{message.seen} {message.advice}" for message in held)
        raise InputError(f"All of {target} is held, so nothing can be forecast. {why}")


def _target_is_held(study: Study) -> bool:
    own = study.history.series.get(study.settings.target)
    return bool(own and own.held and not own.has_values)


def announce(study: Study, batches_before: int, say: Say) -> Study:
    """Reopen the study, and say what the gate held of the batches that are new."""
    study = reopened(study)
    held = [own for own in held_findings(study.history) if own.facts["batch"] > batches_before]
    # Nothing goes on without the target, and `require_target_not_held` says so.
    held = [own for own in held if not (own.series == study.settings.target and _target_is_held(study))]
    for message in messages(study, held):
        say(f"{message.title}: {message.text}")
    if rebased := [name for name, own in study.history.series.items() if own.rebased_by > batches_before]:
        say(f"On a new base, so taken whole with nothing kept of the old one: {', '.join(rebased)}.")
    return study


def reopened(study: Study) -> Study:
    """The study on the archive as it now stands, with the views `observations` and `held` up to date."""
    study = Study(study.home, study.choices)
    with study.home.writing():
        store_history(study)
        update_database(study.home)
    return study


def store_history(study: Study) -> None:
    found, held = list(held_findings(study.history)), study.history.held
    reasons = {
        (own.series, own.facts["reason"], own.facts["batch"]): message.seen
        for own, message in zip(found, messages(study, found), strict=True)
    }
    held["reason"] = [reasons[key] for key in zip(held["series"], held["kind"], held["batch"], strict=True)]
    for table, rows in (("observations", study.history.observations), ("held", held)):
        write_parquet(study.home.table_folder(table, None) / "all.parquet", make_rows(table, rows))


def _download(study: Study, say: Say) -> None:
    from nowcast_pipeline.pipeline.fetching import fetch

    archive = Archive(study.home.archive)

    def attempts() -> list[Attempt]:
        return [attempt for attempt in archive.attempts() if attempt.source == MAIN_SOURCE.name]

    earlier = len(attempts())
    try:
        fetch(archive, study.catalogue, study.home.path / MAIN_SOURCE.name, say=say)
    except SourceError as error:
        # A first download that was cut short must be resumed, not modelled.
        if all(attempt.cut_short for attempt in attempts()):
            raise
        if len(attempts()) == earlier:
            fed = [name for name, spec in study.catalogue.items() if MAIN_SOURCE.serves(spec)]
            archive.log_download(now(study), dict.fromkeys(fed, str(error)), cut_short=True)


def _require_target_among(study: Study, readings: Sequence[Reading]) -> None:
    target, stored = study.settings.target, Archive(study.home.archive).contents().by_series
    if (
        readings
        and target not in stored
        and not any((own.table["series"] == target).any() for own in readings)
    ):
        names = ", ".join(reading.origin for reading in readings)
        notes = [note for reading in readings for note in reading.notes]
        hint = "`nowcast import --preview FILE` shows its labels, and `--map` gives one to a series"
        raise InputError(
            ". ".join([f"The target {target} is required, and has no data in {names}", *notes, hint])
        )


def _fingerprints(study: Study, paths: Sequence[Path]) -> dict[str, str]:
    """A hash of each file and of all that decides how it is read."""
    specs = [
        (s.name, s.frequency, s.ecos_table, s.ecos_item1, s.ecos_item2) for s in study.catalogue.values()
    ]
    labels = study.settings.labels
    return {
        str(path.resolve()): digest(read_content(path), specs, labels) for path in paths if path.is_file()
    }


def _seen(study: Study) -> dict[str, str]:
    with suppress(OSError, ValueError):  # without it the files are only read again
        return json.loads(study.home.files_seen.read_bytes())
    return {}


def _note_seen(study: Study, found: Mapping[str, str]) -> None:
    if not found.items() <= _seen(study).items():
        with study.home.writing():
            write_text(study.home.files_seen, json.dumps({**_seen(study), **found}))


def _edited_files(study: Study, found: Mapping[str, str], say: Say) -> Iterator[Path]:
    """The remembered files that need reading."""
    seen, origins = _seen(study), {batch.origin for batch in Archive(study.home.archive).contents().batches}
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

    Archive(study.home.archive).require_kind(FILE)
    settings = study.settings
    return {path: read_file(path, study.catalogue, settings.labels, settings.timezone) for path in paths}


def _archive(
    study: Study, reading: Reading, say: Say, *, path: str = "", edit: bool = False, whole: bool = False
) -> None:
    added = Archive(study.home.archive).add(reading, now(study), path=path, edit=edit, whole=whole)
    dates = reading.table["date"]
    span = f"{reading.table['series'].nunique()} series, {dates.min():%Y-%m} to {dates.max():%Y-%m}"
    say(f"{reading.origin}: {span}, {'archived' if added else 'already in the archive'}.")
    for note in reading.notes:
        say(note)
