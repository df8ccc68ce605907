"""The record as docs/gate.md states it, in plain Python. It shares no code with the archive.

It is told which values the gate must hold, and works everything out anew from all batches whenever it is asked.
"""

from dataclasses import dataclass, field
from datetime import date, timedelta

NEVER, HISTORY, DAY = date.min, None, timedelta(1)


@dataclass
class Series:
    due: callable  # period -> the calendar's day
    known: dict = field(default_factory=dict)  # period -> [(day, value), ...]
    held: dict = field(default_factory=dict)  # period -> (value, kind of batch, day)
    vintages: set = field(default_factory=set)  # days
    downloads: list = field(default_factory=list)  # days
    downloaded: tuple = None  # the last download's day and values
    forgotten_by: int = 0  # the decision that set a later download aside
    is_downloaded: bool = False  # whether any value of a download got in
    edited: dict = field(default_factory=dict)  # the remembered file as it last was
    late: set = field(default_factory=set)  # the batches that brought its history late

    def in_use(self, period):
        return self.known[period][-1][1] if period in self.known else None

    def write(self, period, value, day, seen):
        day = day or min(self.due(period), seen)
        earlier = [pair for pair in self.known.get(period, []) if pair[0] < day]
        self.known[period] = [*earlier, (day, value)]

    def days(self, periods, is_history, seen, fixed, vintage):
        calendar = {period: min(self.due(period), seen) for period in periods}
        if not is_history or any(day <= fixed for day in calendar.values()):
            return dict.fromkeys(periods, seen)
        first_day = NEVER
        if any(day <= vintage for day in calendar.values()):
            newer = [calendar[period] for period in periods if period > max(self.known, default=NEVER)]
            first_day = max(min(newer, default=seen), vintage + DAY)
        return {period: first_day if calendar[period] < first_day else HISTORY for period in periods}

    def accept(self, named, today, fixed):
        held = {p: self.held.pop(p) for p in named if p in self.held and self.held[p][0] == named[p]}
        days = {p: day if day is HISTORY or kind == "log" else today for p, (_, kind, day) in held.items()}
        if any(kind in ("file", "edit") for _, kind, _ in held.values()):
            fixed = max([fixed, *self.vintages])
        if any((days[period] or self.due(period)) <= fixed for period in days):
            days = dict.fromkeys(days, today)
        for period in held:
            self.write(period, named[period], days[period], today)
            self.is_downloaded |= held[period][1] == "download"
        return days.values()

    def take(self, kind, values, slips, seen, fixed, may_rewrite):
        """A file, a typed value, a download or one vintage of a log. Returns the days that it gave."""
        as_held = kind
        if kind == "edit":
            held = [period for period, (_, of, _) in self.held.items() if of == "edit"]
            cells = {p: value for p, value in values.items() if value != self.edited.get(p) or p in held}
            kind, self.edited, values, slips = "file", values, cells, [p for p in slips if p in cells]
        is_history = {"typed": False, "log": not self.known}.get(kind, not self.is_downloaded)
        limits = fixed, max((day for day in self.vintages if day < seen), default=NEVER)
        if may_rewrite:
            is_history, limits = is_history or kind == "file", (NEVER, NEVER)
        news = [period for period in values if period not in slips and values[period] != self.in_use(period)]
        days = self.days(news, is_history, seen, *limits) | self.days(slips, is_history, seen, *limits)
        days |= {p: seen for p in values if p not in days and (p in self.held or kind in ("download", "log"))}
        for period, day in days.items():
            if period in slips:
                self.held[period] = values[period], as_held, day
            else:
                self.held.pop(period, None)
                self.write(period, values[period], day, seen)
        if kind in ("download", "log") and (news or (not self.vintages and days.keys() - slips)):
            self.vintages.add(seen)
        self.is_downloaded |= kind == "download" and bool(days.keys() - slips)
        return days.values()


@dataclass
class Reference:
    target: str
    due: dict  # series -> period -> the calendar's day
    is_slip: callable  # (series, period, value, value in use, kind of batch) -> whether it is held
    batches: dict = field(default_factory=dict)  # number -> (kind, day, values by series)
    aside: dict = field(default_factory=dict)  # (number, series) -> the number of the decision
    backdated: set = field(default_factory=set)  # (number, series)
    publications: list = field(default_factory=list)  # [day, batches seen, retracted]

    def read(self):
        """Each series, and the last day that any batch speaks for."""
        state, reach = {name: Series(due) for name, due in self.due.items()}, NEVER
        for number, (kind, day, sent) in self.batches.items():
            published = {n: d for d, n, gone in self.publications if n < number and not (gone and d > day)}
            today = max([day, reach, *published.values()])
            for name in sent:
                if (number, name) in self.aside:
                    state[name].forgotten_by = (
                        self.aside[number, name] if kind == "download" else state[name].forgotten_by
                    )
                    continue
                days = self.apply(state[name], name, number, today, published)
                reach = max([reach, *(min(day, d) for d in days if d), day if kind == "download" else NEVER])
        return state, reach

    def apply(self, series, name, number, today, published):
        """One series of one batch. `published` has the publications' days, by the batches that they saw."""
        kind, day, sent = self.batches[number]
        said, cut_off, is_first, days = sent[name], cut_off_before(today), not series.known, []
        was_live = name != self.target and any(asked <= cut_off for asked in series.downloads)
        fixed = max([*published.values(), cut_off if was_live else NEVER])
        may_rewrite = (number, name) in self.backdated or any(
            is_first and other == name and n < number and (not published or n <= max(published) < decision)
            for (n, other), decision in self.aside.items()
        )
        if kind == "accept":
            return series.accept(said, today, fixed)
        if kind == "download":
            last = None if 0 < series.forgotten_by < number else series.downloaded
            series.downloaded, series.forgotten_by = (day, said), 0
            if last and last[0] <= day and last[1] == said:  # it only tries again what was held
                said = {p: value for p, value in said.items() if series.held.get(p, ())[:2] == (value, kind)}
        for seen, values in sorted(said.items()) if kind == "log" else [(today, said)]:
            slips = [p for p, value in values.items() if self.is_slip(name, p, value, series.in_use(p), kind)]
            if kind == "download" and day < today:  # a wrong clock
                values = {p: v for p, v in values.items() if v != series.in_use(p) or p in series.held}
                slips = [p for p in values if values[p] != series.in_use(p)]
            days += series.take(kind, values, slips, seen, fixed, may_rewrite)
        series.downloads += [day] * (kind == "download")
        series.late |= {number} if is_first and series.known and all(days) else set()
        return days


def cut_off_before(day):
    day -= DAY
    while day.day not in (10, 20) and (day + DAY).day != 1:
        day -= DAY
    return day
