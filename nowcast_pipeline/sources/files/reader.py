"""A file or DataFrame as a reading of the catalogue's series, or as a preview of all that it holds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from nowcast_pipeline.config.catalogue import Catalogue
from nowcast_pipeline.config.limits import MAX_HISTORY_YEARS
from nowcast_pipeline.config.shell import command_line
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats import read_series
from nowcast_pipeline.sources.files.frequency import FREQUENCY_NAMES, SPANS, in_order, split_by_frequency
from nowcast_pipeline.sources.files.grid import Grid, frame_grid, read_grids
from nowcast_pipeline.sources.files.labels import Matcher
from nowcast_pipeline.sources.files.periods import SEOUL
from nowcast_pipeline.sources.files.table import Found, fold
from nowcast_pipeline.sources.reading import FILE, Reading

_LISTED = 40  # labels in one message


def read_file(
    path: Path, catalogue: Catalogue, labels: Mapping[str, str] = {}, timezone: str = SEOUL
) -> Reading:
    """The catalogue's series in a file. `labels` maps a label, as previewed, to a series."""
    return _reading(path, read_grids(path, timezone), catalogue, labels)


def read_frame(
    frame: pd.DataFrame, catalogue: Catalogue, labels: Mapping[str, str] = {}, timezone: str = SEOUL
) -> Reading:
    """The same for a wide or tidy DataFrame, whose periods are its index or one of its columns."""
    return _reading(Path("DataFrame"), [frame_grid("DataFrame", frame, timezone)], catalogue, labels)


def preview_file(path: Path, timezone: str = SEOUL) -> pd.DataFrame:
    """All that a file holds, mapped or not, as `label, date, value`."""
    observations = {}
    for found in read_series(path, read_grids(path, timezone)):
        if found.fault and len(found.cells):
            raise InputError(found.fault)
        for position, (span, group) in enumerate(split_by_frequency(found).items()):
            # A year and its January start on the same day, so coarser periods get a label of their own.
            label = f"{found.label} [{FREQUENCY_NAMES[span]}]" if position else found.label
            observations[label] = in_order(found, group)
    return _table("label", observations)[["label", "date", "value"]]


def _reading(path: Path, grids: list[Grid], catalogue: Catalogue, labels: Mapping[str, str]) -> Reading:
    matcher, unmapped, notes = Matcher(path.stem, catalogue, labels), [], []
    candidates: dict[str, list[tuple[int, Found]]] = {}
    other_frequency: dict[str, list[str]] = {}
    for found in read_series(path, grids):
        if (match := matcher.match(found)) is None:
            unmapped += [found.label] if len(found.cells) else []
            continue
        if found.fault:
            raise InputError(found.fault)
        rank, series = match
        wanted = SPANS[catalogue[series].frequency]
        for span, group in split_by_frequency(found, wanted).items():
            if span is wanted:
                candidates.setdefault(series, []).append((rank, replace(found, cells=group)))
            else:
                cause = f"the {FREQUENCY_NAMES[span]} values of series that are {FREQUENCY_NAMES[wanted]}"
                other_frequency.setdefault(cause, []).append(series)
    notes += [f"left out {cause}: {_listing(names, ', ')}" for cause, names in other_frequency.items()]
    if not candidates:
        raise InputError(_nothing_maps(path, unmapped, notes))
    chosen = {series: _choose(path, series, rivals, notes) for series, rivals in candidates.items()}
    if unmapped:
        notes.append(f"left out, as not in the catalogue: {_listing(unmapped, ', ')}")
    table = _table("series", {series: found.cells for series, found in chosen.items()})
    if (undated := table["valid_from"].isna()).any():
        if table["valid_to"].notna().any():
            lacking = table["series"][undated].iloc[0]
            raise InputError(f"{path.name}: only some series have vintages. Import {lacking} separately")
        notes += [] if undated.all() else ["left out the release dates, as some values have none"]
        table = table.drop(columns=["valid_from", "valid_to"])
    units = {series: found.unit for series, found in chosen.items() if found.unit}
    return Reading(FILE, path.name, table, units, tuple(f"{path.name}: {note}" for note in notes))


def _choose(path: Path, series: str, rivals: list[tuple[int, Found]], notes: list[str]) -> Found:
    """The most certain label. Spellings of one name in one sheet are one series."""
    best = min(rank for rank, _ in rivals)
    first, *equals = [found for rank, found in rivals if rank == best]
    for other in equals:
        if (
            fold(other.label) != fold(first.label)
            or fold(other.unit) != fold(first.unit)
            or other.grid is not first.grid
        ):
            raise InputError(
                f"{path.name}: both '{first.label}' and '{other.label}' are {series}. "
                f"Choose one with --map {command_line(f'{first.label}={series}')}"
            )
    taken = f"as {series} is taken from '{first.label}'"
    notes += [f"left out '{found.label}', {taken}" for rank, found in rivals if rank > best]
    cells = in_order(first, np.concatenate([found.cells for found in (first, *equals)]))
    start, end = cells["date"][[0, -1]]
    if (end - start).astype(int) > MAX_HISTORY_YEARS * 365.25:
        raise first.error(cells[0], f"{start} to {end} is longer than the limit of {MAX_HISTORY_YEARS} years")
    return replace(first, cells=cells)


def _table(name: str, observations: Mapping[str, np.ndarray]) -> pd.DataFrame:
    joined = np.concatenate(list(observations.values()))
    names = pd.Index(list(observations)).repeat([len(group) for group in observations.values()])
    days = {field: joined[field].astype("M8[ns]") for field in ("date", "valid_from", "valid_to")}
    return pd.DataFrame({name: names, "date": days.pop("date"), "value": joined["value"], **days})


def _nothing_maps(path: Path, unmapped: list[str], notes: list[str]) -> str:
    lines = [f"{path.name} holds no series of the catalogue", *(f"  {note}" for note in notes)]
    if unmapped:
        command = command_line("nowcast", "import", path, "--map", f"{unmapped[0]}=SERIES")
        lines += [
            "Labels found:\n  " + _listing(unmapped, "\n  "),
            f"To say which series one is: {command}",
            "or put it under `labels:` in the settings. --preview shows every label with its values.",
        ]
    return "\n".join(lines)


def _listing(labels: list[str], separator: str) -> str:
    more = [f"and {len(labels) - _LISTED} more"] if len(labels) > _LISTED else []
    return separator.join([label[:200] for label in labels[:_LISTED]] + more)
