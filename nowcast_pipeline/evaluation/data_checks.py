"""Checks on the data as they stood on a day. Those of accepted values look at recent changes, so they clear."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from nowcast_pipeline.archive.gate.moves import Moves
from nowcast_pipeline.archive.gate.values import outside_transform
from nowcast_pipeline.archive.history import History, SeriesHistory
from nowcast_pipeline.archive.outturns import SEPARATOR
from nowcast_pipeline.archive.record import (
    LATE,
    NO_ROWS,
    REBASED,
    closing_months,
    current,
    days_known,
    laid_out,
    whole_years,
)
from nowcast_pipeline.config.catalogue import Catalogue, expected_but_absent
from nowcast_pipeline.config.units import is_later_base
from nowcast_pipeline.dates.periods import EPOCH_MONTH
from nowcast_pipeline.evaluation.findings import MOST_NAMES, Finding, Names, Periods, Phrase
from nowcast_pipeline.panel.provenance import DEAD, Provenance, late_series
from nowcast_pipeline.panel.snapshot import Snapshot
from nowcast_pipeline.sources.reading import TYPED

RECENT = timedelta(days=35)
NEWEST_PERIODS = 3
REVISION_LIMIT = 3.0
OUTLIER_LIMIT = 6.0
# The download log keeps each cause as an English sentence. The first pattern that it matches names it in any language.
CAUSES = {
    "key": r"INFO-100|accept the key|API_KEY",
    "blocked": r"too many calls|blocked calls",
    "insecure": r"secure connection|redirect",
    "unreachable": r"Cannot reach|in time|connection broke",
    "unit": r"gives the unit",
    "no_rows": r"INFO-200|every value",
    "server": r"ERROR-[456]0|HTTP|not JSON|out of order",
    "reply": r"",
}


def held_findings(history: History, until: date = date.max) -> Iterator[Finding]:
    """One for each reason for which values of a series are held. Many slips of one kind make one finding."""
    for name, rows in history.held_rows.items():
        rows = rows[np.minimum(days_known(rows, history.spec(name)), rows["seen"]) <= until]
        for reason, batch in dict.fromkeys(zip(rows["reason"], rows["batch"].tolist(), strict=True)):
            yield _held_finding(history, name, rows[(rows["reason"] == reason) & (rows["batch"] == batch)])


def held_target_findings(history: History, target: str, months: np.ndarray, day: date) -> Iterator[Finding]:
    """For the headline: of the closing months that are forecast on a day, the first whose own figure is held."""
    rows, spec = history.held_rows.get(target, NO_ROWS), history.spec(target)
    rows = rows[
        (days_known(rows, spec) <= day)
        & (rows["reason"] != "future")
        & ~np.isnan(rows["value"])
        & np.isin(closing_months(rows, spec), months)
    ]
    for month, value in zip(closing_months(rows, spec)[:1].tolist(), rows["value"].tolist(), strict=False):
        facts = {"period": Periods(month, month, spec.months_per_period), "value": float(f"{value:.6g}")}
        yield Finding("held", "target_held", target, facts=facts)


def _held_finding(history: History, name: str, rows: np.ndarray) -> Finding:
    spec, facts, reason = history.spec(name), json.loads(rows["facts"][0]), rows["reason"][0]
    batch, months = history.record.batch(rows["batch"][0]), closing_months(rows, spec).tolist()
    is_outturn, length = name != spec.name, spec.months_per_period
    if "at" in facts:
        shown = months.index(facts["at"] + length - 1) if facts["at"] + length - 1 in months else 0
    else:
        shown = 0 if "size" in facts or reason == "future" or "beside" in facts else -1
    in_use = current(history.record.standing(name))
    old = in_use["value"][in_use["period"] == rows["period"][shown]]
    figures = {
        "value": float(rows["value"][shown]),
        "period": Periods(months[shown], months[shown], length),
        "old": float(old[0]) if len(old) else np.nan,
        "count": len(rows),
        "periods": Periods(months[0], months[-1], length),
    }
    extra: dict[str, object] = {
        "reading": Phrase("revised" if len(old) else "new", figures),
        "held": Phrase("one_value" if len(rows) == 1 else "values", figures),
        "source": Phrase("typed") if batch.source == TYPED else batch.origin,
        "batch": batch.number,
        "reason": reason,
        "transform": spec.transform,
        "unit": spec.unit,
    }
    for key, digits in (("size", 0), ("beside", 4), ("factor", 4), ("typical", 3), ("growth", 2)):
        if key in facts:
            extra[key] = round(float(facts[key]), digits)
    extra |= {key: date.fromisoformat(facts[key]) for key in ("day", "due") if key in facts}
    if "other" in facts:
        extra["other"] = Names((facts["other"],))
    if "periods" in facts:
        extra["shift"] = Phrase(
            "late" if facts["periods"] > 0 else "early", {"count": abs(int(facts["periods"]))}
        )
    usable = is_outturn or not outside_transform(spec, rows["value"]).any()
    extra["accept"] = Phrase(
        "accept" if usable else "cannot_accept",
        {"name": spec.name + " --outturns" * is_outturn, "transform": spec.transform},
    )
    if is_outturn:
        extra |= {"series": Names((spec.name,)), "column": name.removeprefix(spec.name + SEPARATOR)}
    alternative = dict(zip(months, rows["value"].tolist(), strict=True)) if usable and not is_outturn else {}
    kind = "jump_of_rate" if reason == "jump" and "at" not in facts else reason
    return Finding("held", kind, name, facts=figures | extra, alternative=alternative)


def download_findings(history: History, catalogue: Catalogue, until: date = date.max) -> Iterator[Finding]:
    """Series that failed for one cause make one finding."""
    by_cause, with_data = defaultdict(list), history.origins
    for name, failure in history.failures.items():
        if failure.day <= until and (name in with_data or not catalogue[name].optional):
            by_cause[failure].append(name)
    for (day, cause), names in by_cause.items():
        kind = next(kind for kind, pattern in CAUSES.items() if re.search(pattern, cause))
        code = re.search(r"(INFO|ERROR)-\d+|HTTP \d+", cause)
        facts = {
            "names": Names(tuple(names)),
            "day": day,
            "cause": cause.rstrip("."),
            "code": f" ({code[0]})" if code else "",
            "fallback": Phrase("last_good" if with_data.keys() >= set(names) else "no_good"),
        }
        yield Finding("failed_download", f"download_{kind}", "" if names[1:] else names[0], facts=facts)


def absence_findings(history: History, catalogue: Catalogue) -> Iterator[Finding]:
    explained = {*history.origins, *history.failures, *history.held_rows}
    if absent := expected_but_absent(catalogue, explained):
        yield Finding(
            "series_present", "absent", "" if absent[1:] else absent[0], facts={"names": Names(tuple(absent))}
        )


def freshness_findings(history: History, snapshot: Snapshot, provenance: Provenance) -> Iterator[Finding]:
    """When the data as a whole are stale, only series that look dead are also named one by one."""
    day, late, is_stale = snapshot.as_of, late_series(snapshot), provenance.is_stale(snapshot)
    if last := provenance.downloads_stopped(day):
        yield Finding("fresh_data", "downloads_stopped", facts={"day": last})
    elif is_stale:
        yield Finding("fresh_data", "stale", facts={"names": Names(tuple(late)), "day": day})
    for name, (month, due) in late.items():
        length, is_dead = snapshot.spec(name).months_per_period, day - due > DEAD
        if (is_dead or not is_stale) and name not in history.held_rows:
            facts = {
                "period": Periods(month - length, month - length, length),
                "day": due,
                "days": (day - due).days,
            }
            yield Finding("late_or_dead", "dead" if is_dead else "late", name, facts=facts)


def change_findings(history: History, day: date) -> Iterator[Finding]:
    """What passed the gate lately and still deserves a look. Many series rebased on one day are one finding."""
    rebased = defaultdict(list)
    for series in history.series.values():
        if len(series.changes):
            for finding in _bases(series, day):
                if finding.kind in ("rebased", "new_base"):
                    rebased[finding.facts["day"]].append(finding)
                else:
                    yield finding
            yield from _moves(series, day)
    for when, found in rebased.items():
        facts = {"day": when, "names": Names(tuple(finding.series for finding in found))}
        yield from [Finding("rebasing", "many_rebased", facts=facts)] if len(found) > MOST_NAMES else found


def _bases(series: SeriesHistory, day: date) -> Iterator[Finding]:
    name, expected, rebased_on = series.spec.name, series.spec.ecos_unit, series.days_of(REBASED)
    changes = {when: {"old": old, "new": new} for (_, old), (when, new) in pairwise(series.units)}
    for when in sorted({*rebased_on, *changes}):
        if day - RECENT < when <= day:
            units = changes.get(when, {})
            if when in rebased_on and (not units or is_later_base(units["new"], units["old"])):
                yield Finding(
                    "rebasing", "new_base" if units else "rebased", name, facts={"day": when, **units}
                )
            else:
                yield Finding("changed_unit", "changed_unit", name, facts={"day": when, **units})
    for entered, unit in series.units if not changes else ():
        if day - RECENT < entered <= day and is_later_base(unit, expected):
            yield Finding("rebasing", "later_base", name, facts={"old": expected, "new": unit})
    for when in series.days_of(LATE)[-1:]:
        if day - RECENT < when <= day:
            yield Finding("late_entry", "late_entry", name, facts={"day": when})


def _moves(series: SeriesHistory, day: date) -> Iterator[Finding]:
    spec, name, rows = series.spec, series.spec.name, series.changes
    starts = whole_years(rows["period"])[:: spec.months_per_period]
    months = starts.astype(int) + EPOCH_MONTH + spec.months_per_period - 1

    def periods(positions: np.ndarray | list[int]) -> Periods:
        return Periods(int(months[positions[0]]), int(months[positions[-1]]), spec.months_per_period)

    def by_month(positions: np.ndarray, values: np.ndarray) -> dict[int, float]:
        return dict(zip(months[positions].tolist(), values[positions].tolist(), strict=True))

    rows = rows[rows["known_from"] <= day]
    now, before = laid_out(rows, starts), laid_out(rows[rows["known_from"] <= day - RECENT], starts)
    was_rebased = any(day - RECENT < when <= day for when in series.days_of(REBASED))
    if was_rebased or np.array_equal(now, before, equal_nan=True):
        return
    moves = Moves.of(spec, now)
    # A period that came and was revised within these days is compared with its first value.
    earlier = np.where(
        np.isnan(before), laid_out(rows[rows["known_from"] > day - RECENT][::-1], starts), before
    )
    if len(gone := np.flatnonzero(np.isfinite(earlier) & np.isnan(now))):
        facts: dict[str, object] = {"count": len(gone), "periods": periods(gone)}
        yield Finding(
            "large_revision", "was_withdrawn", name, facts=facts, alternative=by_month(gone, earlier)
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.nan_to_num(np.abs(now / earlier - 1 if moves.in_logs else now - earlier) / moves.usual)
    if sizes[at := int(sizes.argmax())] > REVISION_LIMIT:
        facts = {"period": periods([at]), "old": float(earlier[at]), "value": float(now[at])}
        facts["size"] = round(float(sizes[at]), 1)
        alternative = by_month(np.flatnonzero(sizes > 0), earlier)
        yield Finding("large_revision", "revised", name, facts=facts, alternative=alternative)
    new = [
        at
        for at in moves.seen[-NEWEST_PERIODS:]
        if np.isnan(before[at]) and abs(moves.sizes[at]) > OUTLIER_LIMIT
    ]
    for at in new[:1]:
        facts = {"period": periods([at]), "value": float(now[at]), "old": float(now[moves.before(at)])}
        facts["size"] = round(abs(float(moves.sizes[at])), 1)
        alternative = dict.fromkeys(months[moves.seen[moves.seen >= at]].tolist(), np.nan)
        yield Finding("outlier", "outlier", name, facts=facts, alternative=alternative)
