"""The target's first releases, with what the consensus and other forecasters had expected."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.files.formats.revisions import dated_by, read_long_log
from nowcast_pipeline.sources.files.formats.tables import read_wide
from nowcast_pipeline.sources.files.frequency import FREQUENCY_NAMES, SPANS, in_order, split_by_frequency
from nowcast_pipeline.sources.files.grid import read_grids
from nowcast_pipeline.sources.files.header import Role, find_header
from nowcast_pipeline.sources.files.table import extract

FIRST_RELEASE = re.compile("(?i)^first.?release$")


def read_outturns(path: Path, frequency: str = "Q") -> pd.DataFrame:
    """`period` (2020Q1 or 2020-01), `release_date`, `first_release`, `consensus`, and any other forecasters."""
    headers = [header for header in map(find_header, read_grids(path)) if header]
    tables = (
        read_long_log(header) or dated_by(header, read_wide(header), header.columns(Role.RELEASE))
        for header in headers
        if any(map(FIRST_RELEASE.fullmatch, header.texts))
    )
    span, columns, days = SPANS[frequency], dict[str, pd.Series](), dict[np.datetime64, object]()
    for found in (found for table in tables for found in extract(table, [])):
        name = FIRST_RELEASE.sub("first_release", re.sub("(?i)^consensus$", "consensus", found.label))
        if not len(found.cells) and name not in ("first_release", "consensus"):
            continue  # a column of remarks
        if found.fault or name in columns:
            raise InputError(found.fault or f"{path.name} has the column {name} twice")
        if list(groups := split_by_frequency(found, span)) != [span]:
            raise InputError(f"{path.name}: the periods must be {FREQUENCY_NAMES[span]}, as the target is")
        cells = groups[span]
        for cell in cells[cells["valid_from"] < cells["date"]][: name == "first_release"]:
            raise found.error(cell, "its release_date is before its period")
        days |= dict(zip(cells["date"], cells["valid_from"].tolist(), strict=True))
        cells["valid_from"] = "NaT"  # so that a period's second row counts as a repeat
        columns[name] = pd.Series(in_order(found, cells)["value"], np.sort(cells["date"]))
    if not columns.keys() & {"first_release", "consensus"}:  # a poll comes before its release
        raise InputError(
            f"{path.name} needs the columns period and first_release, and may have release_date and consensus"
        )
    first = {"release_date": pd.Series(days, dtype="M8[ns]"), "first_release": np.nan, "consensus": np.nan}
    frame = pd.DataFrame(first | columns).sort_index()
    return frame.set_axis(pd.PeriodIndex(frame.index, freq=frequency).astype(str)).reset_index(names="period")
