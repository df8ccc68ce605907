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
        # A download has no periods but its own, and two bases are never joined.
        if rebased or draft.record.of_kind(rows, "download").any():
            leaving = draft.in_use[draft.known & np.isnan(then)]
            draft.write(altered(leaving, value=np.nan, known_from=day, seen=day, reason=""))
        if rebased:
            rows["reason"][(rows["known_from"] == day) & (rows["facts"] == "")] = REBASED
        draft.write(rows)


def goes_before(draft: Draft, events: np.ndarray, fixed_through: np.datetime64) -> bool:
    """Whether a log is to take the place of history that the calendar dated: it has most periods, and the earliest
    true vintage, and no day is fixed."""
    dated_by_calendar = draft.known & ~draft.record.of_kind(draft.in_use, "log")
    covers_most = (
        2 * np.isin(draft.starts[dated_by_calendar], events["period"]).sum() >= dated_by_calendar.sum()
    )
    is_earliest = all(events["valid_from"][0] < day for day in draft.vintage_days)
    return bool(fixed_through == NEVER and is_earliest and covers_most)


def plan_after(
    draft: Draft, events: np.ndarray, today: np.datetime64, fixed_through: np.datetime64
) -> LogPlan:
    """The log adds its vintages after the last fixed day."""
    return LogPlan(draft, _by_day(draft, _after(draft, events, today, fixed_through), begins_history=False))


def plan_before(
    draft: Draft, events: np.ndarray, today: np.datetime64, fixed_through: np.datetime64
) -> LogPlan:
    """The log also adds its vintages before the series' first, and makes room for them."""
    first_vintage, days = min(draft.vintage_days, default=None), events["valid_from"]
    resumes = min(filter(None, (first_vintage, _first_day_beyond(draft, events, today))), default=None)
    plan = LogPlan(draft, {}, resumes, draft.rows)
    gives_way = np.isin(draft.starts, events["period"]) | (
        (draft.starts > events["period"].max()) & bool(resumes)
    )
    gives_way |= draft.record.of_kind(draft.last, "log")
    gives_way |= _on_another_base(laid_out(events[days == days[0]], draft.starts), draft.values)
    if first_vintage:
        events = np.concatenate([events[days < first_vintage], _after(draft, events, today, fixed_through)])
    draft.replace(gives_way)
    plan.vintages = _by_day(draft, events, begins_history=True)
    return plan


def _after(
    draft: Draft, events: np.ndarray, today: np.datetime64, fixed_through: np.datetime64
) -> np.ndarray:
    """The events after the last fixed day. What is news of the earlier ones joins the next vintage, or else today's."""
    is_past = events["valid_from"] <= max([fixed_through, *draft.vintage_days])
    backlog, later = last_of_each_period(events[is_past]), events[~is_past]
    at = positions(draft.starts, backlog["period"])
    # History may be of any vintage, but that is later than the log's if it reaches further.
    is_history = np.isnat(draft.in_use["known_from"]) & draft.record.of_kind(draft.in_use, "file")
    reaches_further = (draft.known & (draft.starts > events["period"].max())).any()
    outdated = (draft.in_use["seen"][at] > backlog["valid_from"]) & (~is_history[at] | reaches_further)
    outdated |= np.isnan(backlog["value"]) & (draft.in_use["seen"][at] >= backlog["valid_from"])
    before_first = (np.cumsum(draft.known) == 0)[at] & bool(draft.vintage_days or reaches_further)
    day = later["valid_from"][0] if len(later) else today
    return np.concatenate([altered(backlog[~outdated & ~before_first], valid_from=day), later])


def _first_day_beyond(draft: Draft, events: np.ndarray, today: np.datetime64) -> np.datetime64 | None:
    """History that reaches further than the log is the later vintage. It serves from its first new period's day."""
    rows = draft.in_use[draft.known & (draft.starts > events["period"].max())]
    rows = rows[np.isnat(rows["known_from"]) & ~draft.record.of_kind(rows, "log")]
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
