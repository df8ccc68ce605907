"""What the gate holds of true data, and how many planted slips it holds, as Markdown.

python -m benchmarks.gate DATA    # the folder that has korea/, us/ and world/
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import print_head, print_row
from nowcast_pipeline.archive.gate import Offer, judge
from nowcast_pipeline.archive.gate.moves import Moves, shifted
from nowcast_pipeline.config.catalogue import Catalogue, load_catalogue
from nowcast_pipeline.dates.releases import release_dates

Values = dict[str, np.ndarray]
US_CATALOGUE = Path(__file__).parents[1] / "examples" / "us" / "catalogue.csv"
SLIP_DAYS = np.arange("2010-02", "2022-01", 13, dtype="datetime64[M]").astype("datetime64[D]") + 4


class Panel:
    def __init__(self, path: Path, catalogue: Catalogue) -> None:
        table = pd.read_csv(path, parse_dates=["date"]).query("series in @catalogue")
        first, last = table["date"].min().year, table["date"].max().year
        months = pd.date_range(f"{first}-01", f"{last}-12", freq="MS")
        self.catalogue, self.size, self.first_year = catalogue, len(table), first
        self.starts = {
            name: months[:: catalogue[name].months_per_period] for name in table["series"].unique()
        }
        wide = table.pivot(index="date", columns="series", values="value")
        self.values = {name: wide[name].reindex(starts).to_numpy() for name, starts in self.starts.items()}
        self.due = {name: release_dates(catalogue[name], starts) for name, starts in self.starts.items()}

    def known(self, day: np.datetime64) -> Values:
        return {name: np.where(self.due[name] <= day, own, np.nan) for name, own in self.values.items()}

    def held(self, accepted: Values, offered: Values) -> list[str]:
        offers = {
            name: Offer(values, len(values)) for name, values in offered.items() if np.isfinite(values).any()
        }
        return [
            f"{name} {self.starts[name][position].to_period(self.catalogue[name].frequency)}"
            for name, verdict in judge(self.catalogue, "GDP", accepted, offers).items()
            for hold in verdict.holds
            for position in hold.positions
        ]

    def held_of_a_first_file(self) -> list[str]:
        return self.held(self.known(np.datetime64("1900")), self.values)

    def held_as_released(self) -> Iterator[str]:
        """From the seventh year on, on each day with a large move. What is held counts as accepted the next day."""
        large = [
            self.due[name][np.abs(Moves.of(self.catalogue[name], own).sizes) > 2]
            for name, own in self.values.items()
        ]
        for day in np.unique(np.concatenate(large)):
            if day >= np.datetime64(str(self.first_year + 6)):
                new = {
                    name: np.where(self.due[name] == day, own, np.nan) for name, own in self.values.items()
                }
                yield from self.held(self.known(day - 1), new)


def times(factor: float, periods: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    return lambda values: np.where(
        np.isin(np.arange(len(values)), np.flatnonzero(np.isfinite(values))[-periods:]),
        values * factor,
        values,
    )


SLIPS = {
    "Newest value times 100": times(100),
    "Newest value times 10": times(10),
    "Newest value over 10": times(0.1),
    "Newest value with the wrong sign": times(-1),
    "Zero for the newest value": times(0),
    "Last four periods 20% higher": times(1.2, 4),
    "Last four periods 10% lower": times(0.9, 4),
    "Every value a period late": lambda values: shifted(values, 1),
}


def share_held(
    panel: Panel, names: list[str], slip: Callable[[np.ndarray], np.ndarray], *, first: bool
) -> str:
    held = []
    for day in SLIP_DAYS:
        known, earlier = panel.known(day), panel.known(np.datetime64("1900") if first else day - 31)
        held += [bool(panel.held(known | {name: earlier[name]}, {name: slip(known[name])})) for name in names]
    return f"{np.mean(held):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data, korea = parser.parse_args().data, load_catalogue()
    groups = {
        "Korea": {
            name: Panel(data / "korea" / name, korea) for name in ("full.csv", "vintages/panel_2021-03.csv")
        },
        "United States": {"": Panel(data / "us" / "panel.csv", load_catalogue(US_CATALOGUE))},
        "Twenty economies": {
            own.name: Panel(own / "panel.csv", load_catalogue(own / "catalogue.csv"))
            for own in sorted(data.glob("world/*/"))
        },
    }
    print_head("Data", "Values", "Held of a first file", "Held as released")
    for title, panels in groups.items():
        held = [
            ", ".join(f"{place} {own}".strip() for place, panel in panels.items() for own in find(panel))
            or "None"
            for find in (Panel.held_of_a_first_file, Panel.held_as_released)
        ]
        print_row(title, f"{sum(panel.size for panel in panels.values()):,}", *held)
    panel = Panel(data / "korea" / "panel.csv", korea)
    indicators = [name for name in panel.values if name != "GDP"]
    print_head("Slip", "Indicators, later arrival", "Indicators, first file", "GDP growth, first file")
    for title, slip in SLIPS.items():
        cases = ((indicators, False), (indicators, True), (["GDP"], True))
        print_row(title, *(share_held(panel, names, slip, first=first) for names, first in cases))


if __name__ == "__main__":
    main()
