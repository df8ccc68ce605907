"""Random months at a desk, through the commands. After each step the archive agrees with reference.py.

NOWCAST_TEST_EXAMPLES=500 runs it long, on new seeds.
"""

import os
import shutil
import tempfile
from datetime import date, timedelta
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from nowcast_pipeline.config.settings import Settings
from nowcast_pipeline.errors import InputError
from nowcast_pipeline.pipeline.configuration import remember, remembered
from nowcast_pipeline.pipeline.ingest import ingest
from nowcast_pipeline.pipeline.publish import publish
from nowcast_pipeline.pipeline.study import Study
from nowcast_pipeline.sources.reading import Reading
from nowcast_pipeline.store.home import Home
from nowcast_pipeline_tests.archive.reference import Reference, cut_off_before
from nowcast_pipeline_tests.arrivals import Bare, evening
from nowcast_pipeline_tests.command_line import nowcast

START, LAG = date(2011, 2, 15), 40
CATALOGUE = f"""name,frequency,transform,release_days,unit,level_of
GDP,Q,level,{LAG},% q/q,
LEVEL,Q,pct,{LAG},,GDP
A,M,dlog,{LAG},,
B,M,dlog,{LAG},,
LATE,M,dlog,{LAG},,
"""
# Each kind of slip has its own period, far from the others, so that what the gate must do is beyond doubt.
SLIPS = {
    ("A", date(2005, 5, 1)): ("form", 100),
    ("B", date(2006, 8, 1)): ("form", 0.01),
    ("A", date(2008, 3, 1)): ("size", 1.4),
    ("B", date(2009, 10, 1)): ("size", 0.7),
    ("GDP", date(2007, 4, 1)): ("exact", 1.5),
}
FIRST_SERIES = ["GDP", "LEVEL", "A", "B"]
clocks = st.sampled_from([0, 0, 0, 0, 0, 40, -20])
slips = st.sets(st.sampled_from(sorted(SLIPS)), max_size=2)
revised = st.sets(st.tuples(st.sampled_from("AB"), st.sampled_from([0, 1, 2, 5])), max_size=2)


@cache
def truth():
    random, months = np.random.default_rng(0), pd.date_range("2003-01", "2016-12", freq="MS").date
    growth = dict(zip(months[::3], random.normal(0.8, 0.3, 56).round(2).tolist(), strict=True))
    levels = (3e5 * np.cumprod(1 + np.array(list(growth.values())) / 100)).round(1).tolist()
    paths = {
        name: (100 * np.exp(random.normal(0.002, 0.01, 168).cumsum())).round(2) for name in ("A", "B", "LATE")
    }
    monthly = {name: dict(zip(months, path.tolist(), strict=True)) for name, path in paths.items()}
    return {"GDP": growth, "LEVEL": dict(zip(growth, levels, strict=True)), **monthly}


@cache
def due(name, period):
    return (pd.Period(period, "Q" if name in ("GDP", "LEVEL") else "M").end_time + timedelta(LAG)).date()


def is_slip(name, period, value, in_use, kind):
    def is_off(number):
        return abs(number / truth()[name][period] - 1) > 0.2

    test = SLIPS.get((name, period), [None])[0]
    applies = test and not (test == "size" and kind in ("download", "log"))
    return applies and is_off(value) and value != in_use


def table(values, **columns):
    rows = [(name, pd.Timestamp(period), value) for name in values for period, value in values[name].items()]
    return pd.DataFrame(rows, columns=["series", "date", "value"]).assign(**columns)


class Desk(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.patch = Path(tempfile.mkdtemp()), pytest.MonkeyPatch()
        self.home, self.day, self.clock, self.count = Home(self.folder / "home"), START, 0, 0
        self.patch.setattr(Settings, "today", lambda _: self.today)
        (self.folder / "catalogue.csv").write_text(CATALOGUE)
        choices = {
            "models": ["ar1"],
            "first_cell": "2011-01",
            "start": "2011-01",
            "workers": 1,
            "source": "file",
        }
        choices |= {
            "dfm": {"max_iterations": 2, "blocks": [{"factors": 1}]},
            "hybrid": {"benchmarks_only": []},
        }
        remember(
            self.home, choices | {"catalogue": str(self.folder / "catalogue.csv"), "max_data_age_days": 999}
        )
        self.reference = Reference("GDP", {name: partial(due, name) for name in truth()}, is_slip)
        self.fixed, self.files, self.before = {}, {}, {}

    def teardown(self):
        self.patch.undo()
        shutil.rmtree(self.folder)

    @property
    def today(self):
        return self.day + timedelta(self.clock)

    def values(self, names, slipped=(), revisions=(), day=None):
        """As released by that day, with those slips, and the periods so many before the newest a little revised."""
        self.count += 1
        values = {n: {p: v for p, v in truth()[n].items() if due(n, p) <= (day or self.day)} for n in names}
        for name, back in revisions:
            if name in values:
                values[name][list(values[name])[-1 - back]] += round(0.01 * (self.count % 7 + 1), 2)
        for name, period in slipped:
            if name in values:
                test, factor = SLIPS[name, period]
                values[name][period] *= factor * (1 + self.count % 3 / 1000 * (test == "form"))
        return {name: {period: round(value, 6) for period, value in values[name].items()} for name in values}

    def command(self, *arguments):
        return nowcast(*arguments, "--home", self.home.path)

    def is_refused(self, *arguments):
        """Runs the command, which must fail if and only if the home is ahead of the clock."""
        ended, is_behind = self.command(*arguments), self.last_day() > self.today
        assert (ended.status, f"and today is {self.today}" in ended.err) == (is_behind, is_behind), ended.err
        return is_behind

    def note(self, *sent, named=None):
        """Tell the reference what was stored. The archive leaves out a series that brings nothing."""
        stored = Study(self.home).archive.batches()[max(self.reference.batches, default=0) :]
        stored = [batch for batch in stored if batch.kind in {kind for kind, _ in sent}]
        for batch in stored:
            values = dict(sent)[batch.kind]
            self.reference.batches[batch.number] = (
                named or batch.kind,
                self.today,
                {n: values[n] for n in batch.digests},
            )

    def send(self, kind, values):
        if kind == "download":
            study = Study(self.home)
            Bare(self.home.path, study.catalogue).add(
                Reading("ecos", "ECOS", table(values)), evening(self.today)
            )
        else:
            parts = [table(values)] if kind == "file" else []
            for name, vintages in values.items() if kind == "log" else ():
                parts += [table({name: vintage}, release_date=day) for day, vintage in vintages.items()]
            pd.concat(parts).to_csv(path := self.folder / f"{self.count}.csv", index=False)
            if self.is_refused("import", path):
                return
        # The history that follows one that was set aside completes that command.
        self.may_change_the_past(
            only_if="LATE" in values
            and not self.expected("LATE").known
            and any(name == "LATE" for _, name in self.reference.aside)
        )
        self.note((kind, values))

    @initialize(kind=st.sampled_from(["download", "file", "log"]), slipped=slips)
    def begin(self, kind, slipped):
        values = self.values(FIRST_SERIES, {slip for slip in slipped if slip[0] != "GDP"})
        if kind == "log":
            earlier = self.values(FIRST_SERIES, day=(day := START - timedelta(50)))
            values = {n: {day: earlier[n], START - timedelta(3): values[n]} for n in FIRST_SERIES}
        self.send(kind, values)

    @rule(days=st.sampled_from([1, 4, 11, 30]))
    def wait(self, days):
        self.day += timedelta(days)

    @rule(clock=clocks, slipped=slips, revisions=revised, with_late=st.booleans())
    def download(self, clock, slipped, revisions, with_late):
        self.clock, names = clock, FIRST_SERIES + ["LATE"] * with_late
        self.send("download", self.values(names, {slip for slip in slipped if slip[0] != "GDP"}, revisions))

    @rule(
        names=st.sampled_from([["A"], ["B", "LATE"], FIRST_SERIES]),
        slipped=slips,
        revisions=revised,
        whole=st.booleans(),
    )
    def import_a_file(self, names, slipped, revisions, whole):
        values = self.values(names, slipped, revisions)
        if not whole:
            values = {n: v if n == "LATE" else dict(list(v.items())[-3:]) for n, v in values.items()}
        self.send("file", values)

    @precondition(lambda self: self.last_day() <= self.day)
    @rule(slipped=slips, revisions=revised)
    def edit_the_remembered_file(self, slipped, revisions):
        values = self.values(FIRST_SERIES, slipped, revisions)
        table(values).to_csv(path := self.folder / "remembered.csv", index=False)
        ingest(Study(self.home, remembered(self.home) | {"data": [str(path)]}), lambda _: None)
        self.note(("file", values), named="edit")

    def has_open_days(self):
        """Logs of days that are fixed have tests of their own."""
        days = [day for day, _, _ in self.reference.publications]
        days += [day for _, day, _ in self.reference.batches.values()]
        return max([cut_off_before(self.day), *days]) < self.day - timedelta(2)

    @precondition(has_open_days)
    @rule(name=st.sampled_from("AB"))
    def import_a_log(self, name):
        days = [self.day - timedelta(2), self.day - timedelta(1)]
        vintages = {day: self.values([name], (), [(name, 0)], day)[name] for day in days}
        self.send("log", {name: {day: dict(list(v.items())[-2:]) for day, v in vintages.items()}})

    @rule(
        clock=clocks,
        which=st.sampled_from([*sorted(SLIPS), ("A", None), ("B", None)]),
        wrong=st.booleans(),
        yes=st.booleans(),
    )
    def enter(self, clock, which, wrong, yes):
        self.clock, (name, period) = clock, which
        values = self.values([name], [which] * bool(wrong and period), [(name, 0)] * (not period))[name]
        typed = {name: {(period := period or list(values)[-1]): values[period]}}
        label = str(pd.Period(period, "Q" if name == "GDP" else "M"))
        if self.last_day() > self.today:
            assert self.is_refused("enter", name, label, values[period])
            return
        ended = self.command("enter", name, label, values[period], *["--yes"] * yes)
        self.note(("typed", typed), ("accept", typed))
        assert ended.status == (period in self.expected(name).held), ended.err
        self.may_change_the_past(only_if=yes)

    @precondition(lambda self: self.last_day() <= self.day)
    @precondition(lambda self: any(self.expected(name).held for name in FIRST_SERIES))
    @rule(data=st.data(), every=st.booleans())
    def accept(self, data, every):
        name = data.draw(st.sampled_from([name for name in FIRST_SERIES if self.expected(name).held]))
        held, before = {period: one[0] for period, one in self.expected(name).held.items()}, self.in_use()
        named = held if every else {min(held): held[min(held)]}
        labels = [str(pd.Period(period, "Q" if name == "GDP" else "M")) for period in named]
        ended = self.command("accept", name, *labels * (not every))
        assert ended.status == 0 and all(label in ended.out for label in labels), ended.err
        self.note(("accept", {name: named}))
        # Rule 3: just the values that it showed.
        assert self.in_use() == before | {(name, period): value for period, value in named.items()}
        self.may_change_the_past()

    @precondition(lambda self: len(self.reference.batches) > 1)
    @rule(data=st.data(), one_series=st.booleans())
    def set_aside_or_restore(self, data, one_series):
        number = data.draw(st.sampled_from(list(self.reference.batches)[1:]))
        names = sorted(self.reference.batches[number][2])[: 1 if one_series else None]
        pairs = {(number, name) for name in names}
        undo = pairs <= self.reference.aside.keys()
        ended = self.command("set-aside", number, *["--series", names[0]] * one_series, *["--undo"] * undo)
        assert ended.status == 0, ended.err
        aside = dict.fromkeys(pairs, len(Study(self.home).archive.batches())) | self.reference.aside
        self.reference.aside = {
            pair: number for pair, number in aside.items() if not (undo and pair in pairs)
        }
        self.may_change_the_past()
        self.before = {}

    @precondition(lambda self: self.expected("LATE").late)
    @rule()
    def backdate(self):
        self.reference.backdated |= {(number, "LATE") for number in self.expected("LATE").late}
        assert (ended := self.command("backdate", "LATE")).status == 0, ended.err
        self.may_change_the_past()

    @rule(clock=clocks, revisions=revised, downloading=st.booleans())
    def refresh(self, clock, revisions, downloading):
        self.clock = clock
        if downloading:
            self.send("download", self.values(FIRST_SERIES, (), revisions))
        study = Study(self.home)
        if self.last_day() > self.today:
            with pytest.raises(InputError, match=f"dated .*, and today is {self.today}"):
                publish(study)
        elif publish(study).added:
            self.reference.publications.append([self.today, len(study.history.batches), False])

    @precondition(lambda self: any(not retracted for _, _, retracted in self.reference.publications))
    @rule()
    def retract(self):
        assert (ended := self.command("retract")).status == 0, ended.err
        publication = [one for one in self.reference.publications if not one[2]][-1]
        publication[2] = True
        self.may_change_the_past(
            only_if=any(
                day < publication[0]
                for number, (_, day, _) in self.reference.batches.items()
                if number > publication[1]
            )
        )

    def may_change_the_past(self, only_if=True):
        if only_if:
            self.fixed.clear()

    def expected(self, name):
        return self.reference.read()[0][name]

    def last_day(self):
        return max(
            [
                self.reference.read()[1],
                *(day for day, _, retracted in self.reference.publications if not retracted),
            ]
        )

    def in_use(self, rows=None, day=date.max):
        rows = Study(self.home).history.observations if rows is None else rows
        rows = rows[rows["known_from"].dt.date <= day]
        return dict(zip(zip(rows["series"], rows["date"].dt.date, strict=True), rows["value"], strict=True))

    @invariant()
    def agrees_with_the_reference_and_keeps_the_rules(self):
        history, self.clock = Study(self.home).history, 0
        rows = history.observations
        for name, series in self.reference.read()[0].items():
            found = rows[rows["series"] == name]
            changes = [
                (period, day, value)
                for period, pairs in series.known.items()
                for (_, before), (day, value) in pairwise([(None, None), *pairs])
                if value != before
            ]
            listed = zip(found["date"].dt.date, found["known_from"].dt.date, found["value"], strict=True)
            assert not set(listed) ^ set(changes), (name, history.held.values.tolist())
            found = history.held[history.held["series"] == name]
            assert dict(zip(found["date"].dt.date, found["value"], strict=True)) == {
                period: held[0] for period, held in series.held.items()
            }, name

        # Rule 2: a day that was published, or is a true vintage, stays as it was once it is over.
        now, days = (
            self.in_use(rows),
            [day for day, _, retracted in self.reference.publications if not retracted],
        )
        for day, snapshot in self.fixed.items():
            assert {
                key: value for key, value in self.in_use(rows, day[0]).items() if day[1] in (None, key[0])
            } == snapshot
        vintages = {(day, None) for day in days} | {
            (series.vintages_from, name) for name, series in history.series.items() if series.vintages_from
        }
        for day, name in vintages - self.fixed.keys():
            if day < min(self.last_day(), self.day):
                self.fixed[day, name] = {
                    key: value for key, value in self.in_use(rows, day).items() if name in (None, key[0])
                }
        # Rule 3: only `set-aside` takes a period away. And nothing on disk is ever rewritten.
        assert now.keys() >= self.before.keys()
        self.before = now
        for path in (*self.home.archive.glob("*.parquet"), *self.home.path.glob("published/*")):
            assert self.files.setdefault(path, path.read_bytes()) == path.read_bytes()


EXAMPLES = os.environ.get("NOWCAST_TEST_EXAMPLES")
TestDesk = Desk.TestCase
TestDesk.settings = settings(
    phases=[Phase.generate],  # shrinking takes minutes, and the steps that it prints are few
    max_examples=int(EXAMPLES or 10),
    stateful_step_count=25,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
