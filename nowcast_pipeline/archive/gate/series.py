"""Faults of a series as a whole: the wrong kind of figure, shifted periods, another series, another base."""

import numpy as np

from nowcast_pipeline.archive.gate.moves import (
    MIN_MOVES,
    MIN_SEASONAL_YEARS,
    Economy,
    Moves,
    correlation,
    is_growth_rate,
    shifted,
    usual_size,
)
from nowcast_pipeline.archive.gate.values import outside_transform
from nowcast_pipeline.archive.gate.verdict import Facts, Offer, power_of_ten
from nowcast_pipeline.config.catalogue import SeriesSpec

Fault = tuple[str, Facts]

# The typical growth on the period before, in per cent, of any economy over several years.
GROWTH_RANGE = (0.05, 2.4)
# A new base moves every level by over 1%, and by nearly one ratio. Seasonal revisions go in both directions.
REBASED_SHIFT = 0.01
REBASED_SHARE = 0.8
REBASED_MIN_MONTHS = 48
AGENCY_REVISION = 0.03
# The time of year explains this share of the moves of an unadjusted series. In a very steady one it does no harm.
SEASONAL_SHARE, SMALLEST_SEASON = 0.55, 0.005


def wrong_kind(spec: SeriesSpec, values: np.ndarray, is_target: bool) -> Fault | None:
    """Levels where the catalogue expects growth rates, or the reverse."""
    seen = values[~np.isnan(values)]
    if len(seen) < 4:
        return None
    typical = float(np.median(np.abs(seen)))
    # Growth rates and surveys go up and down. An amount or an index climbs.
    climbs = (
        len(seen) >= MIN_MOVES and np.ptp(seen) > 0 and np.corrcoef(seen, np.arange(len(seen)))[0, 1] > 0.8
    )
    steady = np.median(np.abs(np.diff(seen))) < 0.04 * typical
    if spec.transform == "level" and steady and (seen > 0).mean() > 0.95:
        is_rate = is_growth_rate(spec)
        if (is_rate and (climbs or typical > 30)) or (is_target and climbs and "%" not in spec.unit):
            return "level", {}
    if len(seen) < MIN_MOVES:
        return None
    if spec.transform in ("dlog", "pct") and (seen < 0).mean() > 0.05 and (np.diff(seen < 0)).sum() > 2:
        return "growth_rate", {}
    is_index = "=100" in spec.unit + spec.ecos_unit or "100=" in spec.unit
    if is_index and typical < 20 and not steady and not climbs and seen[-MIN_MOVES:].max() < 50:
        return "growth_rate", {}
    if (outside_transform(spec, seen) | (is_index & (seen < 0))).mean() > 0.9:
        return "sign", {}
    return None


def at_odds_with_others(economy: Economy, name: str) -> Fault | None:
    """For a first history, which there is nothing to compare with but the other series."""
    spec, moves = economy.catalogue[name], economy.moves(name)
    if not moves.usual > 0 or not (spec.group == "activity" or is_growth_rate(spec)):
        return None
    others = economy.others(name)
    likeness = others.correlations(moves.sizes)
    best = np.abs(likeness).max(initial=0)
    if is_growth_rate(spec) and spec.frequency == "Q":
        seen = moves.values[moves.seen]
        sizes = (moves.values - np.median(seen)) / usual_size(seen - np.median(seen))
        yearly = np.abs(economy.others(name, lag=4).correlations(sizes)).max(initial=0)
        if yearly > max(0.7, np.abs(others.correlations(sizes)).max(initial=0) + 0.15):
            return "year_on_year", {}
        if not GROWTH_RANGE[0] < (typical := float(np.median(np.abs(seen)))) < GROWTH_RANGE[1]:
            return "scale", {"typical": typical}
        activity = [
            column
            for column, other in enumerate(economy.rows)
            if economy.catalogue[other].group == "activity"
        ]
        if np.median(seen) < 0 and likeness[activity].min(initial=0) == -best < -0.5:
            return "sign", {}
    # A survey of expectations or a price may rightly lead or lag the rest.
    for lag in (1, -1) if spec.group == "activity" else ():
        moved = np.abs(others.correlations(shifted(moves.sizes, -lag)))
        # Two series must agree, since the one that is out of step may be the other.
        if len(moved) > 1 and np.sort(moved)[-2] > max(0.55, best + 0.2):
            return "shifted", {"periods": lag}
    return None


def at_odds_with_history(
    economy: Economy, name: str, before: Moves, accepted: dict[str, np.ndarray]
) -> Fault | None:
    """Revisions that are the series' own values of other periods, another series' values, or unlike the old ones."""
    spec, old, new = economy.catalogue[name], before.values, economy.values[name]
    revised = np.flatnonzero(np.abs(new - old) > 0)
    if len(revised) < 3 or not before.usual > 0:
        return None
    span = slice(revised[0], revised[-1] + 1)
    usual = before.usual * (
        min(np.median(old[revised]), np.median(np.abs(new[revised]))) if before.in_logs else 1
    )

    def distance(values: np.ndarray) -> float:
        gaps = np.abs(new - values)[span]
        return float(np.nanmean(gaps)) if np.isfinite(gaps).sum() >= max(3, len(revised) / 2) else np.inf

    if (revision := distance(old)) > 0.3 * usual:
        for lag in (1, -1, 2, -2, 3, -3, 12 // spec.months_per_period, -12 // spec.months_per_period):
            # Any period's value is near a right one, beside a gross slip that is being corrected.
            if distance(shifted(old, lag)) < min(0.1 * revision, 0.3 * usual):
                return "shifted", {"periods": lag}
        # An indicator and its flash figure are meant to agree.
        alike = {
            name,
            spec.flash_of,
            *(own.name for own in economy.catalogue.values() if own.flash_of == name),
        }
        for other, values in accepted.items():
            if (
                other not in alike
                and len(values) == len(old)
                and distance(values) < min(0.1 * revision, usual)
            ):
                return "swapped", {"other": other}
    after = economy.moves(name)
    if before.far_from_zero and not after.far_from_zero and np.median(np.abs(new / old - 1)[revised]) > 0.5:
        return "different", {}
    if before.wanders and after.wanders:
        sizes = after.sizes
    else:
        sizes = before.sizes + (new - old) / before.usual if not before.wanders else np.full(len(old), np.inf)
    own, theirs = sizes[revised], before.sizes[revised]
    if len(revised) >= 2 * MIN_MOVES and correlation(own, theirs) < 0.4:
        for lag in (1, -1):
            if correlation(sizes, shifted(before.sizes, lag)) > 0.7:
                return "shifted", {"periods": lag}
        if len(revised) > 0.5 * (span.stop - span.start):
            return "different", {}
    if not before.wanders and np.median(np.abs(own - theirs)) > (0.7 if len(revised) >= MIN_MOVES else 1.5):
        return "different", {}
    return None


def other_base(spec: SeriesSpec, before: Moves, after: Moves, offer: Offer) -> tuple[bool, Fault | None]:
    """Whether the arrival rebases the series, and else the fault if it would splice two bases."""
    old, new = before.values, after.values
    revised = np.flatnonzero((old * new > 0) & (old != new))
    if not before.wanders or not len(before.seen):
        return False, None
    ratios = np.log(new[revised] / old[revised])
    covered = np.flatnonzero(~np.isnan(offer.values))
    shared = int(np.isin(covered, before.seen).sum())
    throughout = len(revised) >= max(REBASED_SHARE * shared, min(3, len(before.seen)))
    ends = [ratios[:6]] if len(revised) and before.seen[0] < revised[0] else []
    ends += [ratios[-6:]] if len(revised) and before.seen[-1] > revised[-1] else []
    shift = next((shift for part in (ratios, *ends) if (shift := common_shift(part))), 0.0)
    if not (offer.new_base or (shift and before.far_from_zero)):
        return False, None
    facts: Facts = {"factor": float(np.exp(shift))}
    if not offer.new_source and (factor := power_of_ten(np.exp(shift), 0.02)):
        return False, ("unit", {"factor": factor, "replaces": 1}) if throughout and len(
            revised
        ) >= MIN_MOVES else None
    long_enough = len(covered) >= min(REBASED_MIN_MONTHS / spec.months_per_period, len(before.seen) / 2)
    up_to_date = before.seen[-1] - covered[-1] <= 3 // spec.months_per_period
    if (throughout or offer.new_base) and long_enough and up_to_date:
        return True, None
    if offer.new_base or (throughout and long_enough):
        return False, ("other_base", facts | {"replaces": 1})
    # A stretch on another base, unless it mends a break that was there.
    unbroken = revised[-1] - revised[0] < len(revised) / REBASED_SHARE
    is_break = (
        _break_made(before, after, revised) > -2
        if offer.size_test
        else not joins_up(spec, before, offer.values)
    )
    return False, ("base_break", facts) if unbroken and is_break else None


def joins_up(spec: SeriesSpec, before: Moves, offered: np.ndarray) -> bool:
    """Whether an agency's revisions fit the periods that they leave alone. It does move years of data by 2%."""
    revised = np.flatnonzero((before.values * offered > 0) & (before.values != offered))
    if not len(revised) or not before.wanders:
        return True
    after = Moves.of(spec, np.where(np.isnan(offered), before.values, offered))
    at_ends = np.abs(
        np.log(offered / before.values, where=before.values * offered > 0, out=np.zeros(len(offered)))
    )
    return at_ends[revised[[0, -1]]].max() < AGENCY_REVISION or not _break_made(before, after, revised) > 2


def _break_made(before: Moves, after: Moves, revised: np.ndarray) -> float:
    """By how many usual moves the steps into and out of the revised stretch have grown."""
    edges = [revised[0], *before.seen[before.seen > revised[-1]][:1]]
    return float(np.nansum(np.abs(after.sizes[edges])) - np.nansum(np.abs(before.sizes[edges])))


def unadjusted(spec: SeriesSpec, moves: Moves) -> Fault | None:
    """A series that the catalogue takes as seasonally adjusted, though the time of year explains most of its moves."""
    by_year = np.clip(moves.sizes, -4, 4).reshape(-1, 12 // spec.months_per_period)
    counts = np.isfinite(by_year).sum(axis=0)
    if spec.adjust or counts.min() < MIN_SEASONAL_YEARS or (moves.in_logs and moves.usual < SMALLEST_SEASON):
        return None
    left = np.nansum((by_year - np.nanmean(by_year, axis=0)) ** 2) / (counts.sum() - len(counts))
    return ("unadjusted", {}) if left < (1 - SEASONAL_SHARE) * np.nanvar(by_year) else None


def common_shift(ratios: np.ndarray) -> float:
    """The logarithm of the ratio that all share, or zero."""
    if len(ratios) < 3:
        return 0.0
    low, middle, high = np.quantile(ratios, [0.25, 0.5, 0.75] if len(ratios) > 6 else [0, 0.5, 1])
    return (
        float(middle)
        if abs(middle) > max(REBASED_SHIFT, (2 if len(ratios) > 6 else 4) * (high - low))
        else 0.0
    )
