"""Users' own files."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from nowcast_pipeline.catalogue import Catalogue
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.reading import Reading


def preview_file(path: Path) -> pd.DataFrame:
    """All that a file holds, as `label, date, value`."""
    return _tidy(path).rename(columns={"series": "label"})[["label", "date", "value"]]


def read_file(path: Path, catalogue: Catalogue, labels: Mapping[str, str] = {}) -> Reading:
    """The catalogue's series in a file."""
    table = _tidy(path)
    table["series"] = table["series"].map(lambda label: labels.get(label, label))
    known = table["series"].isin(catalogue)
    left_out = ", ".join(table["series"][~known].unique())
    notes = (f"{path.name}: left out, as not in the catalogue: {left_out}",) if left_out else ()
    return Reading("file", path.name, table[known].reset_index(drop=True), notes=notes)


def _tidy(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path).dropna(subset="value")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    for column in table.columns.intersection(["date", "valid_from", "valid_to"]):
        table[column] = pd.to_datetime(table[column]).astype("datetime64[ns]")
    return table
