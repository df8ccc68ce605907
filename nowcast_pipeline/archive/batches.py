"""A batch: one download, file, typed value or decision, as it came."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from nowcast_pipeline.config.limits import MAX_HISTORY_YEARS
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.sources.reading import FILE, SIMULATED, TYPED, Reading

Kind = Literal[
    "download", "file", "log", "typed", "outturns", "accept", "set aside", "restore", "backdate", "retraction"
]
KINDS = get_args(Kind)
FROM_AGENCY = ("download", "log")
OF_SERIES = (*FROM_AGENCY, "file", "typed")
# These decisions write the rows of some series anew. They cannot be set aside themselves.
REWRITING = ("set aside", "restore", "backdate", "retraction")
DECISION = "decision"  # in place of a source

# The gate's tests beyond those of form, which every arrival gets.
SIZE, EXACT, CONFIRMATION = "size", "exact", "confirmation"

# One series' values as they came. Only a revision log or a file of outturns has the two days.
SENT = np.dtype(
    [("batch", "i4"), ("period", "M8[M]"), ("value", "f8"), ("valid_from", "M8[D]"), ("valid_to", "M8[D]")]
)


@dataclass(frozen=True)
class Batch:
    """`day` is that of `arrived` in the home's time zone. `digests` has a hash of each series in the batch.

    Files that came together share their `group`, which is the number of the first. An `edit` is a new version of the
    remembered file at `path`. A `whole` file replaces the history of its series, and like any batch that
    `rewrites_past` it may change days that are otherwise fixed. A decision about batches `refers_to` them, and
    `rewrote` the rows of those series.
    """

    kind: Kind
    source: str
    origin: str
    arrived: str
    day: str
    digests: dict[str, str]
    units: dict[str, str] = field(default_factory=dict)
    tests: list[str] = field(default_factory=list)
    path: str = ""
    edit: bool = False
    whole: bool = False
    rewrites_past: bool = False
    refers_to: list[int] = field(default_factory=list)
    rewrote: list[str] = field(default_factory=list)
    number: int = 0
    group: int = 0

    @property
    def is_download(self) -> bool:
        """From a web service, as the demo's are not."""
        return self.kind == "download" and self.source != SIMULATED

    @property
    def description(self) -> str:
        if self.source == DECISION:
            decision = " ".join([self.kind, *map(str, self.refers_to)])
            return f"{decision}: {self.origin}" if self.origin else decision
        remarks = {"edited": self.edit, "whole history": self.whole, "outturns": self.kind == "outturns"}
        return self.origin + "".join(f" ({remark})" for remark, applies in remarks.items() if applies)

    def is_version_of(self, other: "Batch") -> bool:
        """Whether both come from one file or one service. Where a path is not known, the name decides."""
        same_place = self.path == other.path or not (self.path and other.path)
        return self.source == other.source and (
            self.kind == "download" or (self.origin == other.origin and same_place)
        )


class Moment(NamedTuple):
    """When something arrives or is decided: the time, and the day that it is in the home's time zone."""

    time: datetime
    day: date


class Arrival(NamedTuple):
    """A batch that is not yet stored, with the values of each series."""

    batch: Batch
    sent: dict[str, np.ndarray]


def arrival_of(
    reading: Reading, moment: Moment, *, path: str = "", edit: bool = False, whole: bool = False
) -> Arrival:
    kind: Kind = "typed" if reading.source == TYPED else "file" if reading.source == FILE else "download"
    kind = "log" if "valid_from" in reading.table else kind
    trusted = kind in FROM_AGENCY and reading.source != SIMULATED
    sent = sent_by_series(reading.table, reading.origin)
    for name, rows in sent.items():
        _require_sound(rows, f"{reading.origin}: {name}", is_log=kind == "log")
    units = {name: reading.units.get(name, "") for name in sent}
    batch = Batch(
        kind,
        reading.source,
        reading.origin,
        moment.time.isoformat(),
        str(moment.day),
        digests_of(sent, units),
        units,
        tests=[EXACT] if trusted else [EXACT, SIZE, CONFIRMATION],
        path=path,
        edit=edit,
        whole=whole,
        rewrites_past=whole,
    )
    return Arrival(batch, sent)


def decision(kind: Kind, series: list[str], moment: Moment, note: str = "") -> Batch:
    return Batch(kind, DECISION, note, moment.time.isoformat(), str(moment.day), dict.fromkeys(series, ""))


def sent_by_series(table: pd.DataFrame, origin: str) -> dict[str, np.ndarray]:
    """In one order and one set of types, so that equal content hashes equally."""
    rows = np.zeros(len(table), SENT)
    rows["value"] = table["value"].to_numpy(float)
    for name, column in (("period", "date"), ("valid_from", "valid_from"), ("valid_to", "valid_to")):
        rows[name] = table[column].astype("datetime64[s]").to_numpy() if column in table else "NaT"
    require_span(rows["period"], origin)
    order = np.lexsort((rows["valid_from"], rows["period"]))
    rows, names = rows[order], table["series"].astype(str).iloc[order]
    return {str(name): rows[at] for name, at in sorted(names.groupby(names.to_numpy()).indices.items())}


def require_span(periods: np.ndarray, holder: str) -> None:
    """Refuse a history that is longer than the limit."""
    if len(periods):
        first, last = (int(end.astype("M8[Y]").astype(int)) + 1970 for end in (periods.min(), periods.max()))
        if last - first > MAX_HISTORY_YEARS:
            raise InputError(f"{holder} runs from {first} to {last}; the limit is {MAX_HISTORY_YEARS} years")


def _require_sound(rows: np.ndarray, holder: str, *, is_log: bool) -> None:
    same_day = np.diff(rows["valid_from"].view(np.int64)) == 0
    for problem, faulty in (
        ("has no finite value", ~np.isfinite(rows["value"])),
        ("has two values", np.r_[False, (rows["period"][1:] == rows["period"][:-1]) & same_day]),
        ("has no valid_from", np.isnat(rows["valid_from"]) & is_log),
        ("has a valid_to before its valid_from", rows["valid_to"] < rows["valid_from"]),
    ):
        if faulty.any():
            raise InputError(f"{holder} {problem} for {rows['period'][faulty][0]}")


def digests_of(sent: Mapping[str, np.ndarray], units: Mapping[str, str]) -> dict[str, str]:
    """Batches store these, so unlike `hashing.digest` the recipe must never change."""
    digests = {}
    for name, rows in sent.items():
        periods, begins, ends = (rows[day].astype("M8[s]") for day in ("period", "valid_from", "valid_to"))
        parts = [column.tobytes() for column in (periods, rows["value"], begins, ends)]
        digests[name] = hashlib.sha256(b"\0".join([units.get(name, "").encode(), *parts])).hexdigest()[:16]
    return digests
