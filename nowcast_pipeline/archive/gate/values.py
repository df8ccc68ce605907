"""Single values that cannot be right, whatever the rest of the economy did."""

from collections.abc import Iterator

import numpy as np

from nowcast_pipeline.archive.gate.moves import MIN_MOVES, Moves, is_growth_rate
from nowcast_pipeline.archive.gate.verdict import Facts, Hold, hold, power_of_ten
from nowcast_pipeline.config.catalogue import WHOLE_MONTH, SeriesSpec

FEW = 3
STRAY_MONTHS = 24
LARGEST_GROWTH = 50  # per cent on the period before, of any economy
FLASH_LEAD_MONTHS, REFERENCE_MONTHS = 2, 7


def outside_transform(spec: SeriesSpec, values: np.ndarray) -> np.ndarray:
    """Where the series' transform has no result. Not even a person can accept such a value."""
    first_step = spec.transform.partition("|")[0]
    return values <= 0 if first_step in ("log", "dlog") else (values == 0) & (first_step == "pct")


def impossible_values(
    spec: SeriesSpec, before: Moves, after: Moves, changed: np.ndarray, may_be_typed: bool
) -> Iterator[Hold]:
    """A zero that stands for a missing value, a wrong sign, and a revision that only moves the decimal point."""
    old, new = before.values, after.values
    wrong = changed & outside_transform(spec, new)
    if (changed & (new <= 0)).any():
        unsigned = Moves.of(spec, np.where(new == 0, np.nan, np.abs(new)))
        # A sign is wrong if the value would be ordinary without it.
        fits_unsigned = (new < 0) & ~(np.abs(unsigned.sizes) > 4) & ((new < 0).sum() <= FEW)
        if unsigned.far_from_zero and (
            unsigned.in_logs or not np.nanmin(unsigned.values) < 4 * unsigned.usual
        ):
            wrong |= changed & ((new == 0) | fits_unsigned)
    yield hold("zero", wrong & (new == 0))
    yield hold("sign", wrong & (new < 0))
    # A growth rate may be anything. It is suspect when a revision of over a usual move takes one of these forms.
    # No true revision is exactly a hundredfold, so that one is suspect even in a rate near zero.
    large = (np.abs(new - old) > before.usual) | (np.abs(new) > 50 * np.abs(old))
    revised = np.flatnonzero(changed & large & (old != 0) & (not before.wanders))
    slips = [Hold(slip[0], [int(at)], slip[1]) for at in revised if (slip := _slip(new[at] / old[at]))]
    slips = [slip for slip in slips if may_be_typed or slip.reason != "sign"]
    yield from slips if len(slips) <= FEW else []  # more are a fault of the whole series
    if is_growth_rate(spec) and not may_be_typed:  # other sources get the test of size
        yield hold("decimal", changed & (np.abs(new) > LARGEST_GROWTH), factor=100)


def stray_periods(spec: SeriesSpec, after: Moves) -> np.ndarray:
    """A few values from years before the series begins, as when the century is mistyped."""
    gaps = np.flatnonzero(np.diff(after.seen[: FEW + 1]) * spec.months_per_period > STRAY_MONTHS)
    start = after.seen[gaps[-1] + 1] if len(gaps) and len(after.seen) > MIN_MOVES else 0
    return np.arange(len(after.values)) < start


def out_of_proportion(spec: SeriesSpec, new: np.ndarray, indicator: np.ndarray) -> Hold:
    """The newest sum over most of a month, if it is about that of ten days fewer."""
    offered, known = np.flatnonzero(new > 0), np.flatnonzero(indicator > 0)
    if spec.flash_days < 20 or not len(offered) or not len(known := known[known < offered[-1]][-FEW:]):
        return Hold("proportion", [], {})
    share = new[offered[-1]] / np.median(indicator[known])
    share /= 1000.0 ** np.round(np.log10(share) / 3)
    is_off = 0.2 < share * WHOLE_MONTH / spec.flash_days < (spec.flash_days - 10) / spec.flash_days + 0.08
    return Hold(
        "proportion",
        offered[-1:].tolist() * bool(is_off),
        {"other": spec.flash_of, "factor": round(share, 2)},
    )


def unlike_indicator(
    spec: SeriesSpec, new: np.ndarray, indicator: np.ndarray, changed: np.ndarray
) -> Iterator[Hold]:
    """A flash series with little history is judged by its indicator. Their units may differ by powers of 1,000."""
    known, offered = np.flatnonzero(indicator > 0), np.flatnonzero(changed & (new > 0))
    if len(known):
        # The median of the months that were out before the flash figure: the indicator may hold slips of its own.
        ends = np.maximum(np.searchsorted(known, offered - FLASH_LEAD_MONTHS, side="right"), 1)
        levels = np.array([np.median(indicator[known[:end][-REFERENCE_MONTHS:]]) for end in ends])
        fitting = levels * spec.flash_days / WHOLE_MONTH
        powers = (np.round(np.log10(new[offered] / fitting)) + 1) % 3 - 1
        for power in (-1, 1):
            yield Hold("decimal", offered[powers == power].tolist(), {"factor": 10.0**power})


def _slip(ratio: float) -> tuple[str, Facts] | None:
    if factor := power_of_ten(ratio, 1e-6):
        return "decimal", {"factor": factor}
    return ("zero" if ratio == 0 else "sign", {}) if ratio in (0, -1) else None
