"""The gate: the tests that every download, file and typed value passes before any model sees it.

They run from the surest to the least sure, each over all series of the arrival. What one test holds is gone before
the next begins, so a plain slip in one series never bears out a doubtful move in another.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from nowcast_pipeline.archive.gate import series
from nowcast_pipeline.archive.gate.identities import contradictions
from nowcast_pipeline.archive.gate.jumps import Jumps
from nowcast_pipeline.archive.gate.moves import MIN_MOVES, Economy, Moves
from nowcast_pipeline.archive.gate.values import (
    impossible_values,
    out_of_proportion,
    stray_periods,
    unlike_indicator,
)
from nowcast_pipeline.archive.gate.verdict import Hold, Offer, Verdict, hold
from nowcast_pipeline.config.catalogue import Catalogue

__all__ = ["AGAINST_OTHER_SERIES", "ONE_BY_ONE", "Hold", "Offer", "Verdict", "judge"]

# With more slips than this in one series, none of it can be trusted.
MOST_HOLDS = 40
# What is held for these reasons gets in when the other series comes to agree.
AGAINST_OTHER_SERIES = ("growth_and_level", "level_and_growth", "share", "sum", "part_of_month")
# For any other reason, values are held as a whole.
ONE_BY_ONE = (
    "zero",
    "sign",
    "future",
    "clock",
    "stray",
    "withdrawn",
    "growth_and_level",
    "outturn",
    "release_date",
)


def judge(
    catalogue: Catalogue,
    target: str,
    accepted: Mapping[str, np.ndarray],
    offers: Mapping[str, Offer],
    is_official: Callable[[str], np.ndarray | np.bool_],
) -> dict[str, Verdict]:
    """A verdict for each series offered. `accepted` has every series' values so far.

    `is_official` marks those of a series that are an agency's. No others can contradict an agency.
    """
    economy = Economy(catalogue, accepted)
    trials = [_Trial(economy, name, accepted[name], offer) for name, offer in offers.items()]
    for trial in trials:
        trial.check_values(trial.name == target)
    for trial in trials:
        trial.check_history(accepted)
    offered = {
        name: np.where(offer.values != accepted[name], offer.values, np.nan) for name, offer in offers.items()
    }
    searches = [
        (trial, Jumps(economy, trial.name, trial.before, trial.changed, offered, trial.offer))
        for trial in trials
    ]
    for trial, jumps in searches:
        trial.hold_each(jumps.gross)
    first_histories = [trial for trial in trials if not len(trial.before.seen) and trial.changed.any()]
    faults = [trial.first_fault() for trial in first_histories]
    for trial, fault in zip(first_histories, faults, strict=True):
        trial.hold_all(fault)
    for _ in range(2):  # a move that only a slip bore out is alone the second time
        for trial, jumps in searches:
            if trial.offer.size_test:
                trial.hold_each(jumps.lone)
        if not any(trial.verdict.holds for trial in trials):
            break
    exact = [trial for trial in trials if trial.offer.exact_checks]
    _check_exactly(economy, accepted, [trial for trial in exact if not trial.offer.size_test], is_official)
    _check_exactly(
        economy, accepted, [trial for trial in exact if trial.offer.size_test], lambda name: np.True_
    )
    return {trial.name: trial.final_verdict() for trial in trials}


def _check_exactly(
    economy: Economy,
    accepted: Mapping[str, np.ndarray],
    trials: list["_Trial"],
    counts: Callable[[str], np.ndarray | np.bool_],
) -> None:
    """Against the arrival's own values, and those of the accepted ones that count."""
    if not any(trial.changed.any() for trial in trials):
        return
    by_name = {trial.name: trial for trial in trials}
    before, after, changed = {}, {}, {}
    for name, values in economy.values.items():
        before[name] = np.where(counts(name), accepted[name], np.nan)
        offered = by_name[name].offer.values if name in by_name else np.nan
        after[name] = np.where((values == before[name]) | (values == offered), values, np.nan)
        changed[name] = by_name[name].changed.copy() if name in by_name else np.zeros(len(values), bool)
    # Once a level is held, its growth rate is compared with the level that stays.
    for name, found in chain(*(contradictions(economy.catalogue, before, after, changed) for _ in range(2))):
        if name in by_name:
            after[name][found.positions], changed[name][found.positions] = (
                before[name][found.positions],
                False,
            )
            by_name[name].hold(found)


class _Trial:
    """One series of the arrival. The economy has it as it would stand with all that is not held so far."""

    def __init__(self, economy: Economy, name: str, accepted: np.ndarray, offer: Offer) -> None:
        self.economy, self.name, self.verdict = economy, name, Verdict()
        self.spec = economy.catalogue[name]
        self.before = Moves.of(self.spec, accepted)
        if offer.is_vintage and not offer.size_test and series.joins_up(self.spec, self.before, offer.values):
            offer = replace(offer, values=np.where(np.isnan(offer.values), accepted, offer.values))
            self.verdict.joins_up = True
        self.offer = offer
        self.changed = ~np.isnan(offer.values) & (offer.values != accepted)
        self._underneath = accepted
        self._update()

    def check_values(self, is_target: bool) -> None:
        self.hold(hold("future", np.arange(len(self.changed)) >= self.offer.unpublished))
        if self.changed.sum() > 0.5 * np.isfinite(self.offer.values).sum():
            self.hold_all(series.wrong_kind(self.spec, self.offer.values, is_target))
        for found in list(
            impossible_values(self.spec, self.before, self._after, self.changed, self.offer.size_test)
        ):
            self.hold(found)
        indicator = self.economy.values.get(self.spec.flash_of)
        if self.spec.role == "flash" and indicator is not None and len(self.before.seen) <= MIN_MOVES:
            for found in unlike_indicator(self.spec, self.offer.values, indicator, self.changed):
                self.hold(found)
        if self.offer.size_test and self.offer.exact_checks:
            self.hold(hold("stray", stray_periods(self.spec, self._after)))
            if self.spec.role == "flash" and indicator is not None:
                self.hold(out_of_proportion(self.spec, self._after.values, indicator))

    def first_fault(self) -> series.Fault | None:
        """Of a series that has no history yet."""
        unadjusted = self.offer.exact_checks and series.unadjusted(self.spec, self._after)
        return unadjusted or series.at_odds_with_others(self.economy, self.name)

    def check_history(self, accepted: Mapping[str, np.ndarray]) -> None:
        self.hold_all(series.at_odds_with_history(self.economy, self.name, self.before, dict(accepted)))
        if self.changed.any():
            self.verdict.rebased, fault = series.other_base(self.spec, self.before, self._after, self.offer)
            self.hold_all(fault)
        if self.verdict.rebased:
            self._underneath = np.where(self.offer.values == self._underneath, self._underneath, np.nan)
            self._update()

    def hold_all(self, fault: series.Fault | None) -> None:
        if fault:
            self.hold(hold(fault[0], self.changed, **fault[1]))

    def hold_each(self, search: Callable[[], Hold | None]) -> None:
        while self.changed.any() and (found := search()):
            self.hold(found)
            if len(self.verdict.holds) > MOST_HOLDS:
                self.hold_all(("erratic", {}))

    def final_verdict(self) -> Verdict:
        """A rebasing of which a stretch is held would lose those periods, so all of it is held."""
        breaks = [
            found
            for found in self.verdict.holds
            if len(found.positions) > 1
            and found.reason != "future"
            and np.isin(found.positions, self.before.seen).any()
        ]
        if not (self.verdict.rebased and breaks):
            return self.verdict
        changed = ~np.isnan(self.offer.values) & (self.offer.values != self.before.values)
        if breaks[0].reason in AGAINST_OTHER_SERIES:
            return Verdict([hold(breaks[0].reason, changed, **breaks[0].facts, replaces=1)])
        return Verdict([hold("base_break", changed)])

    @property
    def _after(self) -> Moves:
        return self.economy.moves(self.name)

    def hold(self, found: Hold) -> None:
        if positions := [position for position in found.positions if self.changed[position]]:
            self.verdict.holds.append(found._replace(positions=positions))
            self.changed[positions] = False
            self._update()

    def _update(self) -> None:
        self.economy.replace(self.name, np.where(self.changed, self.offer.values, self._underneath))
