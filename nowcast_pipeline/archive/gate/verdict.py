"""What the gate is shown, and what it answers.

A series is an array with one entry for each of its periods, NaN where there is no value. All series start in the
same January and end in the same December, so a position means the same month or quarter in each.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Facts = dict[str, float | str]


@dataclass(frozen=True)
class Offer:
    """The values that one arrival gives for one series.

    Periods from position `unpublished` on cannot have come out yet. `new_base` says that the unit names another
    base year than before, and `new_source` that the series last came from another source or in another unit.
    `is_vintage` marks a revision log, which leaves out the values that stay as they were. `confirmable` are new
    periods that were held for their size, which a later value at their level lets in.
    """

    values: np.ndarray
    unpublished: int
    new_base: bool = False
    new_source: bool = False
    size_test: bool = True
    exact_checks: bool = True
    is_vintage: bool = False
    confirmable: tuple[int, ...] = ()


class Hold(NamedTuple):
    """Periods that stay out for one reason. `facts` are the numbers and names that its message needs."""

    reason: str
    positions: list[int]
    facts: Facts


@dataclass
class Verdict:
    """A `rebased` series is taken whole: what the arrival does not cover is on the old base, and goes,
    unless it `joins_up`."""

    holds: list[Hold] = field(default_factory=list)
    rebased: bool = False
    joins_up: bool = False


def hold(reason: str, where: np.ndarray, **facts: float | str) -> Hold:
    return Hold(reason, np.flatnonzero(where).tolist(), facts)


def power_of_ten(ratio: float, tolerance: float) -> float | None:
    """10, 100, 0.1 and so on, if the ratio is within `tolerance` (in logarithms) of one of them."""
    if not 0 < ratio < np.inf:
        return None
    exponent = round(float(np.log10(ratio)))
    return 10.0**exponent if exponent and abs(np.log(ratio / 10.0**exponent)) < tolerance else None
