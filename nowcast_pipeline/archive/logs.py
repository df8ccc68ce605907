"""Where a revision log's vintages go in a series that has a history already."""

from dataclasses import dataclass, field, replace

import numpy as np

from nowcast_pipeline.archive.dating import NEVER
from nowcast_pipeline.archive.draft import Draft
from nowcast_pipeline.archive.gate.series import common_shift
from nowcast_pipeline.archive.record import (
    NO_ROWS,
    REBASED,
    altered,
    changes,
    days_known,
    laid_out,
    last_of_each_period,
    positions,
)
from nowcast_pipeline.archive.statements import ONE_DAY, Statement, vintages


@dataclass
class LogPlan:
    """The `vintages` to judge, by day. The rows of an `interrupted` history count again from the day it `resumes`."""

    draft: Draft
    vintages: dict[np.datetime64, Statement]
    resumes: np.datetime64 | None = None
    interrupted: np.ndarray = field(default_factory=lambda: NO_ROWS)

    @property
    def days(self) -> list[np.datetime64]:
        return [*self.vintages, *([self.resumes] if self.resumes else [])]

    def resume_on(self, day: np.datetime64) -> None:
        if day != self.resumes:
            return
        draft, rows = self.draft, self.interrupted
        rows = altered(rows, known_from=np.maximum(days_known(rows, draft.spec), day))
        shown = changes(rows, draft.spec)
        then = laid_out(shown[shown["known_from"] == day], draft.starts)
        rebased = _on_another_base(then, draft.values)
        # A true vintage has no periods but its own, and two bases are never joined.
        if rebased or draft.record.are_vintages(rows).any():
            leaving = draft.in_use[draft.known & np.isnan(then)]
            draft.write(altered(leaving, value=np.nan, known_from=day, seen=day, reason=""))
        if rebased:
            rows["reason"][(rows["known_from"] == day) & (rows["facts"] == "")] = REBASED
        draft.write(rows)


def plan_log(draft: Draft, events: np.ndarray, today: np.datetime64, fixed_through: np.datetime64) -> LogPlan:
    """A log adds vintages after the last fixed day. Until any day is fixed, it also adds them before its first
    true vintage, in place of history that the calendar dated."""
    first_vintage = min(draft.vintage_days, default=None)
    last_vintage = max(draft.vintage_days, default=NEVER)
    covered = np.isin(np.arange(len(draft.starts)), positions(draft.starts, events["period"]))
    covers_most = 2 * (covered & draft.known).sum() >= draft.known.sum()
    if (
        fixed_through > NEVER
        or not covers_most
        or (first_vintage and first_vintage <= events["valid_from"][0])
    ):
        later = _after(draft, events, max(fixed_through, last_vintage), today)
        return LogPlan(draft, _by_day(draft, later, begins_history=False))

    entry = events[events["valid_from"] == events["valid_from"][0]]
    resumes = min(filter(None, (first_vintage, _first_day_beyond(draft, events, today))), default=None)
    plan = LogPlan(draft, {}, resumes, draft.rows)
    beyond = draft.starts > events["period"].max()
    draft.replace(
        covered | (beyond & bool(resumes)) | _on_another_base(laid_out(entry, draft.starts), draft.values)
    )
    if first_vintage:
        earlier = events[events["valid_from"] < first_vintage]
        later = (
            _after(draft, events, last_vintage, today)
            if events["valid_from"][-1] > last_vintage
            else events[:0]
        )
        events = np.concatenate([earlier, later])
    plan.vintages = _by_day(draft, events, begins_history=True)
    return plan


def _after(
    draft: Draft, events: np.ndarray, fixed_through: np.datetime64, today: np.datetime64
) -> np.ndarray:
    """The log's state on the last fixed day joins its next vintage. If it has none, what is news counts from today."""
    is_past = events["valid_from"] <= fixed_through
    backlog, later = last_of_each_period(events[is_past]), events[~is_past]
    if len(later):
        return np.concatenate([altered(backlog, valid_from=later["valid_from"][0]), later])
    at = positions(draft.starts, backlog["period"])
    in_use = draft.in_use[at]
    outdated = ~draft.record.of_kind(in_use, "file") & (in_use["seen"] > backlog["valid_from"])
    before_first = (np.cumsum(draft.known) == 0)[at] & bool(draft.vintage_days)
    return altered(backlog[~outdated & ~before_first], valid_from=today)


def _first_day_beyond(draft: Draft, events: np.ndarray, today: np.datetime64) -> np.datetime64 | None:
    """History that reaches further than the log is the later vintage. It serves from its first new period's day."""
    rows = draft.in_use[draft.known & (draft.starts > events["period"].max())]
    rows = rows[np.isnat(rows["known_from"])]
    if not len(rows):
        return None
    day = max(days_known(rows, draft.spec).min(), events["valid_from"][-1] + ONE_DAY)
    return day if day <= today else None


def _by_day(draft: Draft, events: np.ndarray, *, begins_history: bool) -> dict[np.datetime64, Statement]:
    said = list(vintages(draft.record, events, draft.starts))
    said[:1] = [replace(first, is_first=begins_history) for first in said[:1]]
    return {vintage.seen: vintage for vintage in said}


def _on_another_base(one: np.ndarray, other: np.ndarray) -> bool:
    both = one * other > 0
    return bool(common_shift(np.log(one[both] / other[both])))
