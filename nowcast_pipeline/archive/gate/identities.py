"""Exact checks: growth against its level, components against their total, and part of a month against more of it."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from nowcast_pipeline.archive.gate.moves import shifted
from nowcast_pipeline.archive.gate.verdict import Hold, hold
from nowcast_pipeline.config.catalogue import WHOLE_MONTH, Catalogue, SeriesSpec

Values = Mapping[str, np.ndarray]
Found = Iterator[tuple[str, Hold]]

# In points. A growth rate is published to one decimal, and may be a vintage older than its level.
GROWTH_TOLERANCE = 0.15
# Chained volumes add up only roughly, and less so far from their base year.
SUM_TOLERANCE, RECENT_QUARTERS = 0.2, 20
WHOLE_SIDE = 5  # components, among them imports
# No revision or new base year changes a component's share of the total by this factor.
SHARE_FACTOR = 1.6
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
            for side in ("expenditure", "production"):
                yield from _sum(
                    [spec for spec in catalogue.values() if spec.side == side], level, after, changed
                )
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
    rates, levels = after[growth.name], np.where(after[level.name] > 0, after[level.name], np.nan)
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
    """A component, or the total, that is revised out of all proportion to the other."""
    for spec in catalogue.values():
        if spec.side and spec.name in after:
            with np.errstate(divide="ignore", invalid="ignore"):
                factors = (after[spec.name] / after[total.name]) / (before[spec.name] / before[total.name])
            blamed, other = (spec, total) if changed[spec.name].any() else (total, spec)
            factors = factors[changed[blamed.name] & (factors > 0) & np.isfinite(factors)]
            if len(factors) and abs(np.log(factor := float(np.median(factors)))) > np.log(SHARE_FACTOR):
                factor = factor if blamed is spec else 1 / factor
                yield (
                    blamed.name,
                    hold("share", changed[blamed.name], other=other.name, factor=round(factor, 2)),
                )


def _sum(components: list[SeriesSpec], total: SeriesSpec, after: Values, changed: Values) -> Found:
    """A catalogue may list only some components, so a sum that is too small counts only for a whole side."""
    nothing = np.full(len(after[total.name]), np.nan)

    def share(spec: SeriesSpec) -> np.ndarray:
        values = after.get(spec.name, nothing)
        if np.isnan(values).all() and spec.formula:
            values = np.abs(sum(sign * after.get(term, nothing) for sign, term in spec.formula_terms))
        return spec.sign * values / np.where(after[total.name] > 0, after[total.name], np.nan)

    shares = {spec.name: found for spec in components if np.isfinite(found := share(spec)).any()}
    subtracted = [spec.name in shares for spec in components if spec.sign < 0]
    # Without imports, the other uses add up to more than the total.
    if not shares or (components[0].side == "expenditure" and not (subtracted and all(subtracted))):
        return
    sums = np.sum(list(shares.values()), axis=0)
    recent = np.flatnonzero(np.isfinite(sums))[-RECENT_QUARTERS:]
    if not len(recent):
        return
    typical, is_whole = (
        float(np.median(sums[recent])),
        bool(subtracted) and len(shares) == len(components) >= WHOLE_SIDE,
    )
    suspects = [name for name in shares if name in changed and changed[name][recent].any()]
    if typical > 1 + SUM_TOLERANCE or (is_whole and typical < 1 - SUM_TOLERANCE):
        suspects += [total.name] * bool(changed[total.name][recent].any())
        if suspects:
            name = min(suspects, key=lambda name: _left_unexplained(sums, shares.get(name, sums)))
            yield name, hold("sum", changed[name], other=total.name, factor=round(typical, 2))
    elif len(recent) > 4 and abs(sums[at := int(recent[-1])] - typical) > SUM_TOLERANCE:
        steps = {
            name: abs(shares[name][at] - shares[name][recent[-2]]) for name in suspects if changed[name][at]
        }
        if steps:
            name = max(steps, key=steps.__getitem__)
            yield name, hold("sum", np.arange(len(sums)) == at, other=total.name, factor=round(sums[at], 2))


def _left_unexplained(sums: np.ndarray, suspect: np.ndarray) -> float:
    """How far the sums stay from one, if the suspect is scaled by the factor that suits best."""
    seen = np.isfinite(sums)
    rest, part = 1 - (sums - suspect)[seen], suspect[seen]
    factor = max(rest @ part / (part @ part), 0)
    return float(np.abs(rest - factor * part).mean())


def _part_of_month(shorter: SeriesSpec, longer: SeriesSpec, after: Values, changed: Values) -> Found:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = after[longer.name] / after[shorter.name]
        ratios /= 1000.0 ** np.round(np.log10(ratios) / 3)  # sources give thousands or millions
    if shorter.flash_days == WHOLE_MONTH:
        wrong = np.abs(ratios - 1) > MORE_DAYS_ADD
    else:
        wrong = ratios < 1 + MORE_DAYS_ADD * (longer.flash_days - shorter.flash_days) / 10
    # The indicator is held only where it alone is new.
    suspects = (longer, shorter) if longer.role == "flash" else (shorter, longer)
    for spec, other in (suspects, suspects[::-1]):
        for at in np.flatnonzero(wrong & changed[spec.name]).tolist():
            yield (
                spec.name,
                Hold("part_of_month", [at], {"other": other.name, "beside": float(after[other.name][at])}),
            )
        wrong = wrong & ~changed[spec.name]
