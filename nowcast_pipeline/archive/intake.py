"""Judges an arrival once, and gives the rows that the record gains by it."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nowcast_pipeline.archive import statements
from nowcast_pipeline.archive.batches import CONFIRMATION, EXACT, SIZE, Arrival, Batch, require_span
from nowcast_pipeline.archive.dating import NEVER, Circumstances, FixedDays, Past, known_from
from nowcast_pipeline.archive.draft import Draft
from nowcast_pipeline.archive.gate import AGAINST_OTHER_SERIES, Hold, Offer, Verdict, judge
from nowcast_pipeline.archive.gate.verdict import Facts
from nowcast_pipeline.archive.logs import LogPlan, goes_before, plan_after, plan_before
from nowcast_pipeline.archive.record import (
    IN_USE,
    NO_ROWS,
    Entry,
    Record,
    Rows,
    altered,
    current,
    differ,
    held,
    joined,
    laid_out,
    on_new_base,
    whole_years,
)
from nowcast_pipeline.archive.statements import Statement
from nowcast_pipeline.config.units import is_later_base, plain_unit

OF_BASE = ("other_base", "base_break")


def entry_for(record: Record, arrivals: Sequence[Arrival], circumstances: Circumstances) -> Entry:
    """What arrivals that came together add to the archive. It has no batch for one that brings nothing.

    A series that merely repeats itself is stored only if a value that was held of it now passes.
    """
    in_use = [current(record.standing(name))["period"] for name in circumstances.catalogue]
    periods = [rows["period"] for arrival in arrivals for rows in arrival.sent.values()]
    origins = ", ".join(arrival.batch.origin for arrival in arrivals)
    require_span(np.concatenate([NO_ROWS["period"], *in_use, *periods]), f"With {origins}, the archive")

    batches = record.numbered([arrival.batch for arrival in arrivals])
    repeats = [statements.repeated_series(record, batch) for batch in batches]
    retried = {name for names in repeats for name in names if len(held(record.standing(name)))}
    entry = _judged(record, arrivals, [names - retried for names in repeats], circumstances)
    passed = {name for name, rows in entry.rows.items() if (rows["status"] == IN_USE).any()}
    if retried - passed:
        return _judged(record, arrivals, [names - (retried & passed) for names in repeats], circumstances)
    return entry


def _judged(
    record: Record, arrivals: Sequence[Arrival], left_out: Sequence[set[str]], circumstances: Circumstances
) -> Entry:
    kept = [
        (replace(batch, digests={name: batch.digests[name] for name in names}), sent)
        for (batch, sent), skipped in zip(arrivals, left_out, strict=True)
        if (names := [name for name in batch.digests if name not in skipped])
    ]
    batches, stored = record.numbered([batch for batch, _ in kept]), Rows()
    for batch, (_, sent) in zip(batches, kept, strict=True):
        for name in batch.digests:
            rows = sent[name]
            if batch.kind == "download":
                earlier = statements.earlier_versions(record, batch, name)
                rows = statements.difference(statements.downloaded(record, earlier, name), rows)
            stored = joined(stored, {name: altered(rows, batch=batch.number)})
    entry = Entry(batches, stored, {})
    return entry._replace(rows=rows_for(record.plus(entry), batches, circumstances)) if batches else entry


def rows_for(record: Record, batches: Sequence[Batch], circumstances: Circumstances) -> Rows:
    """The record has the batches and what they sent, and the rows from before them."""
    intake = _Intake(record, batches, circumstances)
    intake.run()
    return {name: rows for name, draft in intake.drafts.items() if len(rows := draft.added)}


def _held_for_clock(verdict: Verdict, differs: np.ndarray, day: np.datetime64) -> Verdict:
    passed = set(np.flatnonzero(differs).tolist()).difference(*(hold.positions for hold in verdict.holds))
    facts: Facts = {"day": str(day), **({"replaces": 1} if verdict.rebased else {})}
    return Verdict([*verdict.holds, *([Hold("clock", sorted(passed), facts)] if passed else [])])


class _Intake:
    def __init__(self, record: Record, batches: Sequence[Batch], circumstances: Circumstances) -> None:
        self.record, self.circumstances = record, circumstances
        self.fixed, catalogue = FixedDays(record, batches[0], circumstances), circumstances.catalogue
        # A download whose day cannot be right is kept for the case that the other clock was wrong.
        self.waits_for_clock = (
            self.fixed.clock_is_behind and batches[0].kind == "download" and EXACT in batches[0].tests
        )
        self.arrived: dict[str, list[Batch]] = defaultdict(list)
        self.repeats = {batch.number: statements.repeated_series(record, batch) for batch in batches}
        for batch in batches:
            for name in catalogue.keys() & record.series_in_force(batch):
                self.arrived[name].append(batch)
        names = sorted(catalogue.keys() & {*record.rows, *self.arrived})
        periods = [record.sent[name]["period"] for name in names if name in record.sent]
        months = whole_years(np.concatenate(periods)) if periods else NO_ROWS["period"]
        self.drafts = {name: Draft(record, catalogue[name], months, batches[0].group) for name in names}

    def run(self) -> None:
        """Tables first, all series together. Then the logs, vintage by vintage across all their series."""
        ordered = {
            name: statements.in_order(self.record, batches, name) for name, batches in self.arrived.items()
        }
        for name, batches in ordered.items():
            if any(batch.whole and name not in self.repeats[batch.number] for batch in batches):
                self.drafts[name].replace(np.ones(len(self.drafts[name].starts), bool))
        tables = {
            name: [batch for batch in batches if batch.kind != "log"] for name, batches in ordered.items()
        }
        for turn in range(max(map(len, tables.values()), default=0)):
            said = {
                name: self._of_table(name, batches[turn])
                for name, batches in tables.items()
                if batches[turn:]
            }
            self._judge(said, self.fixed.day)

        logs = {
            name: [batch for batch in batches if batch.kind == "log"] for name, batches in ordered.items()
        }
        plans = {name: self._plan(name, batches) for name, batches in logs.items() if batches}
        for day in sorted({day for plan in plans.values() for day in plan.days}):
            for plan in plans.values():
                plan.resume_on(day)
            self._judge(
                {name: plan.vintages[day] for name, plan in plans.items() if day in plan.vintages}, day
            )

    def _of_table(self, name: str, batch: Batch) -> Statement:
        draft = self.drafts[name]
        said, before = statements.of_table(self.record, batch, name, draft.starts, self.fixed.day)
        versions = [other.number for other in statements.earlier_versions(self.record, batch, name)]
        held_before = draft.held & np.isin(draft.last["batch"], versions)
        if name in self.repeats[batch.number]:
            unchanged = ~(held_before & (draft.last["value"] == said.values))
            return replace(said.without(unchanged), lacking=np.zeros_like(unchanged))
        # A download or remembered file speaks for its earlier versions: what they had held, and it has not, is over.
        absent = held_before & np.isnan(said.values) & (batch.edit or batch.kind == "download")
        still_lacking = absent & np.isnan(draft.last["value"])
        self._end_holds(draft, absent & ~still_lacking, batch)
        lacking = (said.lacking & draft.known & np.isin(draft.in_use["batch"], versions)) | still_lacking
        if batch.edit:  # Only the edited cells count, so that it undoes no later correction.
            said = said.without((said.values == before) & ~held_before)
        return replace(said, lacking=lacking)

    def _end_holds(self, draft: Draft, where: np.ndarray, batch: Batch) -> None:
        """The value in use, or the lack of one, is written again."""
        rows = draft.in_use[where]
        given_by = np.where(rows["batch"] > 0, rows["batch"], batch.number)
        draft.write(altered(rows, known_from=self.fixed.day, seen=self.fixed.day, batch=given_by, reason=""))

    def _plan(self, name: str, logs: list[Batch]) -> LogPlan:
        draft = self.drafts[name]
        events, today = statements.log_events(self.record, logs, name, self.fixed.day), self.fixed.day
        published, fixed_through = self.fixed.published(name), self.fixed.through(name)
        if self.fixed.may_rewrite(name, logs[0], has_values=bool(draft.known.any())):
            published = fixed_through = NEVER
        # Where the series has true vintages, they keep the cut-offs since then as they were.
        if not goes_before(draft, events, published if draft.vintage_days else fixed_through):
            return plan_after(draft, events, today, fixed_through)
        if draft.known.any() and self._holds_as_unfit(draft, events, logs[-1]):
            return LogPlan(draft, {})
        return plan_before(draft, events, today, fixed_through)

    def _holds_as_unfit(self, draft: Draft, events: np.ndarray, log: Batch) -> bool:
        """Before a log takes a history's place, its last vintage must be of the same series, if on another base."""
        name, nowhere = draft.spec.name, np.zeros(len(draft.starts), bool)
        said = Statement(log, self.fixed.day, laid_out(events, draft.starts), nowhere, nowhere)
        offers, accepted = {name: self._offer(draft, said, nowhere, said.seen)}, self._accepted()
        for history in (draft.values, np.full(len(nowhere), np.nan)):  # as a revision, and on its own
            verdict = judge(
                self.circumstances.catalogue,
                self.circumstances.target,
                accepted | {name: history},
                offers,
                lambda _: np.False_,
            )[name]
            for hold in verdict.holds:
                if hold.reason not in OF_BASE and 2 * len(hold.positions) > np.isfinite(said.values).sum():
                    where = np.isin(np.arange(len(nowhere)), hold.positions)
                    days = {"known_from": said.seen, "seen": said.seen}
                    draft.hold(
                        draft.blank_rows(where, value=said.values[where], batch=log.number, **days), [hold]
                    )
                    return True
        return False

    def _accepted(self) -> dict[str, np.ndarray]:
        return {name: draft.values for name, draft in self.drafts.items()}

    def _judge(self, said: Mapping[str, Statement], day: np.datetime64) -> None:
        if not said:
            return
        doubts = {name: self._doubts(draft, said.get(name), day) for name, draft in self.drafts.items()}
        offers = {
            name: self._offer(draft, said.get(name), doubts[name], day)
            for name, draft in self.drafts.items()
            if name in said or doubts[name].any()
        }
        accepted = self._accepted()
        catalogue, target = self.circumstances.catalogue, self.circumstances.target
        verdicts = judge(catalogue, target, accepted, offers, lambda name: self.drafts[name].is_official(day))
        for name, offer in offers.items():
            if self.waits_for_clock:
                verdicts[name] = _held_for_clock(
                    verdicts[name],
                    ~np.isnan(offer.values) & differ(offer.values, accepted[name]),
                    self.fixed.day,
                )
            self._settle(self.drafts[name], said.get(name), doubts[name], offer, verdicts[name])

    def _doubts(self, draft: Draft, said: Statement | None, day: np.datetime64) -> np.ndarray:
        """The held values that this arrival may bear out: new periods held for their size, and contradictions."""
        doubts = draft.held & (draft.last["reason"] != "future") & (not self.waits_for_clock)
        if said:
            doubts &= np.isnan(said.values) & ~said.withdrawn
        for at in np.flatnonzero(doubts):
            row = draft.last[at]
            batch = self.record.batch(row["batch"])
            for_size = "size" in json.loads(row["facts"]) and np.isnan(draft.in_use["value"][at])
            # Held values of a revision log are part of each of its later vintages.
            in_log = bool(said) and batch.kind == "log" and row["ruling"] == draft.ruling
            alike = not said or (SIZE in batch.tests) == (SIZE in said.batch.tests)
            doubts[at] = (
                (for_size or in_log or row["reason"] in AGAINST_OTHER_SERIES) and alike and row["seen"] <= day
            )
        return doubts

    def _offer(self, draft: Draft, said: Statement | None, doubts: np.ndarray, day: np.datetime64) -> Offer:
        batch = said.batch if said else self.record.batch(draft.last["batch"][doubts].max())
        values = np.where(doubts, draft.last["value"], said.values if said else np.nan)
        # Revisions are shown among the values that they came with. Alone, a stretch would look like a rebasing.
        beside = said.unchanged if said else np.False_
        if not on_new_base(draft.last[doubts & draft.known]).all():
            beside = ~said.withdrawn if said else np.True_
        values = np.where(np.isnan(values) & beside, draft.values, values)

        numbers = draft.in_use["batch"][draft.known]
        given_by = [self.record.batch(number) for number in np.unique(numbers)]
        unit, *older = (
            plain_unit(other.units.get(draft.spec.name, "")) for other in (batch, *given_by[::-1])
        )
        old_unit = next(filter(None, older), "")
        new_unit = bool(said and unit and old_unit and unit != old_unit)
        main_source = self.record.batch(np.bincount(numbers).argmax()).source if given_by else batch.source
        # Surveys come out before their month ends.
        ends = (draft.starts + draft.spec.months_per_period).astype("M8[D]") - 1
        earliest = np.where(draft.due <= ends, draft.starts.astype("M8[D]"), ends - 6)
        confirmable = draft.held & ~draft.known & np.isin(draft.last["reason"], ("jump", "base_break"))
        return Offer(
            values,
            unpublished=int(np.searchsorted(earliest, day, side="right")),
            new_base=new_unit and is_later_base(max(unit, old_unit), min(unit, old_unit)),
            new_source=new_unit or main_source != batch.source,
            size_test=SIZE in batch.tests,
            exact_checks=EXACT in batch.tests,
            is_vintage=batch.kind == "log",
            confirmable=tuple(np.flatnonzero(confirmable & (CONFIRMATION in batch.tests)).tolist()),
        )

    def _settle(
        self, draft: Draft, said: Statement | None, doubts: np.ndarray, offer: Offer, verdict: Verdict
    ) -> None:
        passed = ~np.isnan(offer.values)
        for hold in verdict.holds:
            passed[hold.positions] = False
        gone = draft.known & ~passed & (verdict.rebased and not verdict.joins_up)
        if not said:
            if (passed & doubts).any():
                rows = draft.with_withdrawals(draft.last[passed & doubts], gone, self.fixed.day)
                draft.let_in(rows, self.fixed, rebased=verdict.rebased)
            return
        # A new base is dated as one, with whatever was held of it.
        borne_out, values = passed & doubts & (not verdict.rebased), np.where(passed, offer.values, np.nan)
        if not any("replaces" in hold.facts for hold in verdict.holds):  # those would go with it
            gone |= draft.known & said.withdrawn
        changed = (passed & ~borne_out & differ(values, draft.values)) | gone
        refused = ~np.isnan(said.values) & ~passed
        # A value that is in use already is written again to end a hold, or to note that the agency gave it.
        repeated = (
            passed & ~changed & ~np.isnan(said.values) & (draft.held | self._confirms(draft, said, offer))
        )
        repeated |= said.withdrawn & draft.held & ~draft.known

        taken = self._dated(draft, said, changed, values, rebased=verdict.rebased)
        kept_out = self._dated(draft, said, refused, offer.values, rebased=False)
        draft.take(taken, rebased=verdict.rebased)
        columns = {"known_from": said.seen, "seen": said.seen, "batch": said.batch.number}
        draft.write(draft.blank_rows(repeated, value=values[repeated], **columns))
        if borne_out.any():
            draft.let_in(draft.last[borne_out], self.fixed, rebased=False)
        draft.hold(kept_out, verdict.holds)
        if (lacking := said.lacking & ~gone).any():
            draft.hold(
                draft.blank_rows(lacking, **columns),
                [Hold("withdrawn", np.flatnonzero(lacking).tolist(), {})],
            )

    def _confirms(self, draft: Draft, said: Statement, offer: Offer) -> np.ndarray:
        """Where an agency repeats a value that was typed or imported ahead of it, or that had another unit."""
        if said.batch.kind not in ("download", "log") or self.waits_for_clock:
            return np.zeros(len(draft.starts), bool)
        return ~self.record.of_kind(draft.in_use, said.batch.kind) | offer.new_source

    def _dated(
        self, draft: Draft, said: Statement, where: np.ndarray, values: np.ndarray, *, rebased: bool
    ) -> np.ndarray:
        name, batch = draft.spec.name, said.batch
        # A log's later vintages are no history, even if the earlier ones are held or have ended.
        had_vintage = (draft.held & (draft.last["ruling"] == draft.ruling)) | self.record.are_vintages(
            draft.in_use
        )
        past = Past(draft.starts[draft.known | (had_vintage & (batch.kind == "log"))], draft.is_downloaded)
        if said.is_first:
            past = Past(draft.starts[:0])
        elif self.fixed.may_rewrite(name, batch, has_values=bool(draft.known.any())):
            past = past._replace(is_downloaded=draft.is_downloaded and batch.kind == "download")
        else:
            past = past._replace(
                last_vintage=draft.last_vintage_before(said.seen), fixed_through=self.fixed.through(name)
            )
        days = known_from(batch.kind, draft.starts[where], draft.due[where], said.seen, past)
        if rebased and (days == said.seen).any():  # two bases never meet on any day
            days[:] = said.seen
        return draft.blank_rows(
            where, value=values[where], known_from=days, seen=said.seen, batch=batch.number
        )
