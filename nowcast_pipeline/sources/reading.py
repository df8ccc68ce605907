"""What every source hands to the archive."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

SourceKind = Literal["ecos", "file", "demo"]


@dataclass(frozen=True)
class Reading:
    """One download or file: the whole history of each series in it.

    `table` has `series`, `date` (the period's first day) and a finite `value`. A revision log also has
    `valid_from` and `valid_to` (inclusive, NaT for current). `notes` tell the user what was left out.
    """

    source: SourceKind
    origin: str
    table: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
