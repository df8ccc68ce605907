"""Exact checks: growth against its level, components against their total, and part of a month against more of it."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.archive.gate.moves import MIN_MOVES, shifted
from nowcast_pipeline.archive.gate.series import REBASED_SHIFT
from nowcast_pipeline.archive.gate.verdict import Hold, hold
from nowcast_pipeline.config.catalogue import WHOLE_MONTH, Catalogue, SeriesSpec

Values = Mapping[str, np.ndarray]
Found = Iterator[tuple[str, Hold]]

# In points. A growth rate is published to one decimal, and may be a vintage older than its level.
GROWTH_TOLERANCE = 0.15
# Chained volumes add up only roughly, and less so far from their base year.
SUM_TOLERANCE, RECENT_QUARTERS = 0.2, 20
SLIP_FACTORS = (0.001, 0.1, 0.25, 4, 10, 1000)  # another unit, or an annual rate
WHOLE_SIDE = 5  # components, among them imports
# No new base year changes a component's share of the total by this factor, and no revision of it alone by that.
SHARE_FACTOR, LONE_FACTOR = 1.6, 1.1
# Ten more days add at least this share, whatever holidays fall in them. Two counts of one month differ by less.
MORE_DAYS_ADD = 0.1


def contradictions(catalogue: Catalogue, before: Values, after: Values, changed: Values) -> Found:
    """`after` has the series as they would stand. Only values that the arrival `changed` are ever held."""
    for level in catalogue.values():
        growth = catalogue.get(level.level_of)
        is_rate = growth and growth.transform == "level" and growth.frequency == level.frequency
        if growth and is_rate and {growth.name, level.name} <= after.keys():
            yield from _growth_and_level(growth, level, after, changed)
        if level.level_of and level.frequency == "Q" and level.name in after:
            yield from _shares(catalogue, level, before, after, changed)
            yield from _sums(catalogue, level, after, changed)
    flashes = [spec for spec in catalogue.values() if spec.role == "flash" and spec.name in after]
    for indicator in {spec.flash_of for spec in flashes}:
        sums = sorted(
            (spec for spec in flashes if spec.flash_of == indicator), key=lambda spec: spec.flash_days
        )
        sums += [catalogue[indicator]] if indicator in after else []
        for shorter, longer in combinations(sums, 2):
            if shorter.adjust == longer.adjust:
                yield from _part_of_month(shorter, longer, after, changed)


def misreading(given: np.ndarray, right: np.ndarray, periods_a_year: int) -> str | None:
    """What growth rates that should be the `right` ones look like instead, if that fits them far better."""
    candidates = {
        "annualised": periods_a_year * right,
        "year_on_year": np.sum([shifted(right, lag) for lag in range(periods_a_year)], axis=0),
        "fraction": right / 100,
        "rounded": np.round(right),
        "late": shifted(right, 1),
        "early": shifted(right, -1),
    }
    fits = {}
    for kind, candidate in candidates.items():
        shared = np.isfinite(given + right + candidate)
        error = np.abs(given - right)[shared]
        if shared.sum() >= 4 and error.mean() > GROWTH_TOLERANCE:
            # By chance, a few revised figures can be nearer to their neighbours.
            fits[kind] = np.abs(given - candidate)[shared].mean() / error.mean() * (1 + 4 / shared.sum())
    best = min(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] < 0.7 else None


def _growth_and_level(growth: SeriesSpec, level: SeriesSpec, after: Values, changed: Values) -> Found:
    rates, levels = after[growth.name].copy(), np.where(after[level.name] > 0, after[level.name], np.nan)
    implied = 100 * (levels / shifted(levels, 1) - 1)
    # An index with one decimal gives its growth less exactly than an amount does.
    gaps, tolerance = rates - implied, GROWTH_TOLERANCE + 10 / np.maximum(levels, 50)
    wrong = np.abs(gaps) > tolerance
    of_rate = wrong & changed[growth.name]
    of_level = wrong & (changed[level.name] | np.roll(changed[level.name], 1))
    held_rates, held_levels = of_rate & ~of_level, of_level & ~of_rate
    if (both := of_rate & of_level).any() and 2 * wrong.sum() > np.isfinite(gaps).sum() >= 8:
        if misreading(rates, implied, 12 // level.months_per_period):
            held_rates = changed[growth.name]
        else:  # at current prices, or not adjusted
            held_levels = changed[level.name]
    elif both.any():
        # One wrong level makes two gaps that cancel. Of the newest period nobody can tell which is wrong.
        cancels = wrong & (np.abs(gaps + shifted(gaps, -1)) < np.abs(gaps) / 2)
        held_levels |= both & (cancels | (np.isnan(shifted(gaps, -1)) & ~np.roll(cancels, 1)))
        held_rates |= both & ~cancels & ~np.roll(cancels, 1)
    if held_rates.any():
        at = int(np.flatnonzero(held_rates & wrong)[-1])
        yield (
            growth.name,
            hold("growth_and_level", held_rates, at=at, other=level.name, beside=round(implied[at], 2)),
        )
    if held_levels.any():
        at = int(np.flatnonzero(held_levels & wrong)[0])
        # Levels that are revised together stay out together, or the rest would not join up.
        where = changed[level.name] if not changed[growth.name].any() else held_levels
        facts = {"growth": round(implied[at], 2), "beside": float(rates[at])}
        yield level.name, hold("level_and_growth", where, at=at, other=growth.name, **facts)


def _shares(catalogue: Catalogue, total: SeriesSpec, before: Values, after: Values, changed: Values) -> Found:
    """A component that is revised out of proportion to the total, or the total to most components."""

    def revision(name: str) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(after[name] / before[name])

    components, left_behind = (
        [spec.name for spec in catalogue.values() if spec.side and spec.name in after],
        {},
    )
    for name in components:
        of_part, of_total = revision(name), revision(total.name)
        revised = np.isfinite(of_part + of_total) & ((of_part != 0) | (of_total != 0))
        if not revised.any():
            continue
        part, whole = (float(np.median(shift[revised])) for shift in (of_part, of_total))
        is_alone = min(abs(part), abs(whole)) < REBASED_SHIFT and revised.sum() >= MIN_MOVES
        if abs(part - whole) > np.log(LONE_FACTOR if is_alone else SHARE_FACTOR):
            if abs(part) > abs(whole):
                yield (
                    name,
                    hold("share", changed[name], other=total.name, factor=round(np.exp(part - whole), 2)),
                )
            else:
                left_behind[name] = round(np.exp(whole - part), 2)
    if 2 * len(left_behind) > len(components):
        other, factor = next(iter(left_behind.items()))
        yield total.name, hold("share", changed[total.name], other=other, factor=factor)


class _Side(NamedTuple):
    """The components' signed shares of the total, their sums, and the last quarters that have one."""

    shares: dict[str, np.ndarray]
    sums: np.ndarray
    recent: np.ndarray
    is_whole: bool

    @property
    def typical(self) -> float:
        return float(np.median(self.sums[self.recent]))

    @property
    def is_off(self) -> bool:
        """A catalogue may list only some components, so a sum that is too small counts only for a whole side."""
        return self.typical > 1 + SUM_TOLERANCE or (self.is_whole and self.typical < 1 - SUM_TOLERANCE)


def _side(catalogue: Catalogue, side: str, total: np.ndarray, after: Values) -> _Side | None:
    components, nothing = (
        [spec for spec in catalogue.values() if spec.side == side],
        np.full(len(total), np.nan),
    )
    shares = {}
    for spec in components:
        values = after.get(spec.name, nothing)
        if np.isnan(values).all() and spec.formula:
            values = np.abs(sum(sign * after.get(term, nothing) for sign, term in spec.formula_terms))
        if np.isfinite(share := spec.sign * values / np.where(total > 0, total, np.nan)).any():
            shares[spec.name] = share
    subtracted = [spec.name in shares for spec in components if spec.sign < 0]
    # Without imports, the other uses add up to more than the total.
    if not shares or (side == "expenditure" and not (subtracted and all(subtracted))):
        return None
    sums = np.sum(list(shares.values()), axis=0)
    recent = np.flatnonzero(np.isfinite(sums))[-RECENT_QUARTERS:]
    is_whole = bool(subtracted) and len(shares) == len(components) >= WHOLE_SIDE
    return _Side(shares, sums, recent, is_whole) if len(recent) else None


def _sums(catalogue: Catalogue, total: SeriesSpec, after: Values, changed: Values) -> Found:
    sides = [
        side
        for name in ("expenditure", "production")
        if (side := _side(catalogue, name, after[total.name], after))
    ]
    total_is_borne_out = any(abs(side.typical - 1) < SUM_TOLERANCE for side in sides)
    for side in sides:
        shares, sums, recent, _ = side
        suspects = {
            name: share for name, share in shares.items() if name in changed and changed[name][recent].any()
        }
        if side.is_off:
            if changed[total.name][recent].any() and not total_is_borne_out:
                suspects[total.name] = sums
            if suspects:
                name = min(suspects, key=lambda name: _left_unexplained(sums, suspects[name]))
                yield name, hold("sum", changed[name], other=total.name, factor=round(side.typical, 2))
                if name == total.name:
                    return
        elif len(recent) > 4 and abs(sums[at := int(recent[-1])] - side.typical) > SUM_TOLERANCE:
            steps = {
                name: abs(share[at] - share[recent[-2]])
                for name, share in suspects.items()
                if changed[name][at]
            }
            if steps:
                name = max(steps, key=steps.__getitem__)
                yield (
                    name,
                    hold("sum", np.arange(len(sums)) == at, other=total.name, factor=round(sums[at], 2)),
                )


def _left_unexplained(sums: np.ndarray, suspect: np.ndarray) -> float:
    """How far the sums stay from one once the suspect is rescaled: by any factor, and by that of a usual slip."""
    seen = np.isfinite(sums)
    rest, part = 1 - (sums - suspect)[seen], suspect[seen]
    errors = [
        np.abs(rest - factor * part).mean() for factor in (max(rest @ part / (part @ part), 0), *SLIP_FACTORS)
    ]
    return float(errors[0] + min(errors[1:]))


def _part_of_month(shorter: SeriesSpec, longer: SeriesSpec, after: Values, changed: Values) -> Found:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = after[longer.name] / after[shorter.name]
        ratios /= 1000.0 ** np.round(np.log10(ratios) / 3)  # sources give thousands or millions
    if shorter.flash_days == WHOLE_MONTH:
        wrong = np.abs(ratios - 1) > MORE_DAYS_ADD
    else:
        wrong = ratios < 1 + MORE_DAYS_ADD * (longer.flash_days - shorter.flash_days) / 10
    # Where both are new, the later figure is doubted, but the indicator itself only where it alone is.
    first, second = (longer, shorter) if longer.role == "flash" else (shorter, longer)
    for at in np.flatnonzero(wrong & (changed[first.name] | changed[second.name])).tolist():
        spec, other = (first, second) if changed[first.name][at] else (second, first)
        yield (
            spec.name,
            Hold("part_of_month", [at], {"other": other.name, "beside": float(after[other.name][at])}),
        )
