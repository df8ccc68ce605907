"""What the gate holds of true data when nobody attends to it, and how many planted slips it holds, as Markdown.

python -m benchmarks.gate DATA    # the folder that has korea/, us/ and world/
"""

import argparse
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.measuring import print_head, print_row
from nowcast_pipeline.archive.batches import Moment, arrival_of
from nowcast_pipeline.archive.dating import Circumstances
from nowcast_pipeline.archive.gate.moves import Moves, shifted
from nowcast_pipeline.archive.intake import entry_for
from nowcast_pipeline.archive.publications import Publications
from nowcast_pipeline.archive.record import Record, held
from nowcast_pipeline.config.catalogue import Catalogue, load_catalogue
from nowcast_pipeline.dates.cells import Cell
from nowcast_pipeline.dates.releases import release_dates
from nowcast_pipeline.sources.reading import FILE, Reading

US_CATALOGUE = Path(__file__).parents[1] / "examples" / "us" / "catalogue.csv"
SLIP_DAYS = pd.date_range("2010-02", "2022-01", freq="13MS") + pd.Timedelta(days=4)
AGENCY = "agency"
LARGE = {"M": 3.5, "Q": 2}  # in usual moves: somewhat less than the gate ever questions
Value = tuple[str, pd.Period, str]  # the series, the period, and why it is held


class Panel:
    def __init__(self, path: Path, catalogue: Catalogue) -> None:
        table = pd.read_csv(path, parse_dates=["date"]).query("series in @catalogue").sort_values("date")
        due = table.groupby("series")["date"].transform(
            lambda starts: release_dates(catalogue[starts.name], starts)
        )
        cut_offs = {day: pd.Timestamp(Cell.on_or_after(day.date()).as_of) for day in set(due)}
        due = due.map(cut_offs)  # the scheduled refresh that brings it
        self.table, self.catalogue = table.assign(due=due), catalogue
        self.circumstances = Circumstances(catalogue, "GDP", Publications(path), {})

    def after(self, record: Record, rows: pd.DataFrame, source: str, day: pd.Timestamp) -> Record:
        arrival = arrival_of(Reading(source, source, rows), Moment(datetime.now(UTC), day.date()))
        return record.plus(entry_for(record, [arrival], self.circumstances))

    def held(self, record: Record) -> set[Value]:
        return {
            (name, pd.Period(str(row["period"]), self.catalogue[name].frequency), row["reason"])
            for name in record.rows
            for row in held(record.standing(name))
        }

    def held_at_first(self, source: str) -> list[str]:
        found = self.held(self.after(Record(), self.table, source, self.table["due"].max()))
        return [f"{name} {period}" for name, period, _ in sorted(found)]

    def held_as_released(self, source: str) -> list[str]:
        """From the seventh year on, with the days for which each was held. Nobody accepts anything.

        Releases come with their own refresh around a large move and while anything is held, and otherwise together.
        """
        table, large = self.table, set()
        for name, rows in table.groupby("series"):
            years = pd.date_range(str(rows["date"].min().year), f"{rows['date'].max().year}-12", freq="MS")
            rows = rows.set_index("date").reindex(years[:: self.catalogue[name].months_per_period])
            large |= set(
                rows["due"][
                    np.abs(Moves.of(self.catalogue[name], rows["value"].to_numpy()).sizes)
                    > LARGE[self.catalogue[name].frequency]
                ]
            )
        days = (
            table["due"][table["date"].dt.year >= table["date"].min().year + 6]
            .drop_duplicates()
            .sort_values()
        )
        record, sent, since, waited = Record(), pd.Timestamp("1900"), {}, {}
        for day, following in zip(days, [*days[1:], None], strict=True):
            if since or following is None or {day, following} & large:
                new = (table["due"] > sent) & (table["due"] <= day)
                # A download has the whole of each series, and a file only the new values.
                whole = table["series"].isin(table["series"][new]) & (table["due"] <= day)
                record, sent = self.after(record, table[new if source == FILE else whole], source, day), day
                now = {(name, period): kind for name, period, kind in self.held(record)}
                for value, (kind, first) in since.items():
                    waited[value] = kind, np.inf if value in now else (day - first).days
                since = {value: since.get(value, (kind, day)) for value, kind in now.items()}
        waited |= {value: (kind, np.inf) for value, (kind, _) in since.items()}
        return list(stretches(waited))


def stretches(waited: dict[tuple[str, pd.Period], tuple[str, float]]) -> Iterator[str]:
    """Consecutive periods of a series, with why the first was held and for how long."""
    runs = groupby(enumerate(sorted(waited)), lambda pair: (pair[1][0], pair[1][1].ordinal - pair[0]))
    for (name, _), run in runs:
        periods = [period for _, (_, period) in run]
        kind, days = waited[name, periods[0]]
        span = " to ".join(dict.fromkeys(map(str, (periods[0], periods[-1]))))
        yield f"{name} {span} ({kind}, {'for good' if np.isinf(days) else f'{days} days'})"


def times(factor: float, periods: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: np.r_[values[:-periods], values[-periods:] * factor]


SLIPS = {
    "Newest value times 10 or 100": [times(10), times(100)],
    "Newest value over 10": [times(0.1)],
    "Wrong sign, or zero": [times(-1), times(0)],
    "Last four periods 10% lower": [times(0.9, 4)],
    "Every value a period late": [lambda values: shifted(values, 1)],
}


def share_held(panel: Panel, names: list[str], slips: list[Callable], source: str, *, first: bool) -> str:
    caught = []
    for day in SLIP_DAYS:
        known = panel.table[panel.table["due"] <= day]
        for name in names:
            chosen = known["series"] == name
            earlier = known[~chosen | (not first) & (known["due"] <= day - pd.Timedelta(days=31))]
            record = panel.after(Record(), earlier, source, day)
            for slip in slips:
                rows = known[chosen].assign(value=slip(known["value"][chosen].to_numpy())).dropna()
                caught.append(panel.held(panel.after(record, rows, source, day)) > panel.held(record))
    return f"{np.mean(caught):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data, korea = parser.parse_args().data, load_catalogue()
    groups = {
        "Korea": {
            name: (data / "korea" / name, korea) for name in ("full.csv", "vintages/panel_2021-03.csv")
        },
        "United States": {"": (data / "us" / "panel.csv", load_catalogue(US_CATALOGUE))},
        "Twenty economies": {
            folder.name: (folder / "panel.csv", load_catalogue(folder / "catalogue.csv"))
            for folder in sorted(data.glob("world/*/"))
        },
    }

    def holds(place: str, panel: Panel, source: str) -> tuple[list[str], ...]:
        found = panel.held_at_first(source), panel.held_as_released(source)
        return tuple([f"{place} {value}".strip() for value in values] for values in found)

    print_head("Data", "Values", "From", "Held of the whole", "Held as released")
    for title, places in groups.items():
        panels = {place: Panel(*source) for place, source in places.items()}
        jobs = [(place, panel, source) for source in (AGENCY, FILE) for place, panel in panels.items()]
        found, size = (
            Parallel(-1)(delayed(holds)(*job) for job in jobs),
            sum(len(one.table) for one in panels.values()),
        )
        for source, part in (("Downloads", found[: len(panels)]), ("Files", found[len(panels) :])):
            columns = [", ".join(chain(*column)) or "None" for column in zip(*part, strict=True)]
            print_row(title, f"{size:,}", source, *columns)
    panel = Panel(data / "korea" / "panel.csv", korea)
    indicators = sorted(set(panel.table["series"]) - {"GDP"})
    cases = ((AGENCY, False), (FILE, False), (FILE, True))
    print_head("Slip", "Later download", "Later file", "First file")
    for title, slips in SLIPS.items():
        shares = (
            delayed(share_held)(panel, indicators, slips, source, first=first) for source, first in cases
        )
        print_row(title, *Parallel(-1)(shares))


if __name__ == "__main__":
    main()
