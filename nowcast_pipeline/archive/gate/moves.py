"""A series' moves from period to period, measured in its usual move, and how other series moved with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nowcast_pipeline.config.catalogue import Catalogue, SeriesSpec

MIN_MOVES = 12
MIN_SEASONAL_YEARS = 4
MIN_SHARED_MOVES = 16
# Correlations are taken of moves cut off at this size, so that one slip or one crisis does not decide them.
CORRELATION_CUT = 3.0


def is_growth_rate(spec: SeriesSpec) -> bool:
    return spec.transform == "level" and spec.unit.replace(" ", "").lower() in ("%q/q", "%m/m")


def usual_size(surprises: np.ndarray) -> float:
    """A standard deviation that crises do not inflate and rounded figures do not bring to zero."""
    sizes = np.sort(np.abs(surprises))
    moving = sizes[sizes > 1e-12]
    if not len(moving):
        return np.nan
    typical = moving[(len(moving) - 1) // 2]
    # The upper bound holds it down where over a tenth of the values are slips.
    return float(np.clip(sizes[int(0.9 * (len(sizes) - 1))] / 1.645, 0.7 * typical, 5 * typical))


@dataclass(frozen=True)
class Moves:
    """`path` is the series, in logarithms if `in_logs`, less its trend and season. `usual` is NaN if it is too short.

    Most series wander, and their move is the change of `path`. A growth rate returns to its mean instead, and its
    move is its distance from that mean.
    """

    values: np.ndarray
    path: np.ndarray
    usual: float
    in_logs: bool
    wanders: bool

    @classmethod
    def of(cls, spec: SeriesSpec, values: np.ndarray) -> "Moves":
        seen = values[~np.isnan(values)]
        steps = set(spec.transform.split("|"))
        in_logs = bool(steps & {"log", "dlog", "pct"} and (seen > 0).all())
        levels = np.log(values) if in_logs else values
        changes = np.diff(levels, prepend=np.nan)
        if np.isfinite(changes).sum() < MIN_MOVES:
            return cls(values, levels, np.nan, in_logs, steps != {"level"})
        drift = _norm(spec, changes)
        usual = usual_size((changes - drift)[np.isfinite(changes)])
        if steps == {"level"}:
            distances = levels - _norm(spec, levels)
            usual_distance = usual_size(distances[np.isfinite(distances)])
            if usual_distance < 1.5 * usual or is_growth_rate(spec):
                return cls(values, distances, usual_distance, in_logs, False)
        return cls(values, levels - np.cumsum(drift), usual, in_logs, True)

    @cached_property
    def seen(self) -> np.ndarray:
        return np.flatnonzero(~np.isnan(self.values))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each period's move in usual moves, with its sign. A move across a gap is expected to be larger."""
        if not self.wanders:
            return self.path / self.usual
        sizes = np.full(len(self.path), np.nan)
        sizes[self.seen[1:]] = np.diff(self.path[self.seen]) / np.sqrt(np.diff(self.seen)) / self.usual
        return sizes

    @cached_property
    def far_from_zero(self) -> bool:
        """Whether the series is an index, an amount or a rate that no run of moves would bring to zero."""
        others = self.values[self.seen][self.values[self.seen] != 0]
        if self.in_logs or len(others) < 2 or others.min() < 0:
            return self.in_logs
        changes = np.abs(np.diff(np.log(others)))
        return bool(np.quantile(changes, 0.9, method="lower") < 0.2 and self.wanders)

    def before(self, position: int) -> int:
        """The last period with a value before that one; the period itself if it is the first."""
        return int(self.seen[max(int(np.searchsorted(self.seen, position)) - 1, 0)])

    def by_quarter(self, lag: int = 1) -> np.ndarray:
        """A monthly series' moves as quarterly averages show them, over `lag` quarters."""
        months = self.path.reshape(-1, 3)
        known = np.isfinite(months).sum(axis=1)
        # GDP can come out before its quarter's third month of production.
        averages = np.nansum(months, axis=1) / np.where(known >= 2, known, np.nan)
        return _standardised(averages, lag if self.wanders else 0)


def _norm(spec: SeriesSpec, values: np.ndarray) -> np.ndarray:
    """The median, for each month or quarter of the year apart if the series is not seasonally adjusted."""
    by_year = values.reshape(-1, 12 // spec.months_per_period)
    counts = np.isfinite(by_year).sum(axis=0)
    if not spec.adjust or counts.min() < MIN_SEASONAL_YEARS:
        return np.full(len(values), np.median(values[np.isfinite(values)]))
    ordered, columns = np.sort(by_year, axis=0), np.arange(len(counts))
    return np.tile((ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2, len(by_year))


def _standardised(path: np.ndarray, lag: int) -> np.ndarray:
    moves = path - shifted(path, lag) if lag else path
    seen = moves[np.isfinite(moves)]
    if len(seen) < MIN_MOVES:
        return np.full(len(moves), np.nan)
    return (moves - np.median(seen)) / usual_size(seen - np.median(seen))


def shifted(values: np.ndarray, periods: int) -> np.ndarray:
    """Each value so many periods later."""
    moved = np.roll(values, periods, axis=0)
    moved[slice(periods) if periods >= 0 else slice(periods, None)] = np.nan
    return moved


class Table:
    """Several series' moves, a row each, kept in the form in which correlating with them is fast."""

    def __init__(self, series: int, periods: int) -> None:
        self.sizes = np.full((series, periods), np.nan)
        self._seen, self._cut, self._squared = np.zeros((3, series, periods))

    def put(self, row: int, sizes: np.ndarray) -> None:
        self.sizes[row] = sizes
        self._seen[row], self._cut[row], self._squared[row] = _cut_off(sizes)

    def correlations(self, own: np.ndarray) -> np.ndarray:
        """With each row, over the periods that both have; zero where those are too few."""
        parts = np.column_stack(_cut_off(own))
        (count, x, xx), (y, xy, _), yy = (
            (self._seen @ parts).T,
            (self._cut @ parts).T,
            self._squared @ parts[:, 0],
        )
        spread = np.sqrt(np.maximum((count * xx - x * x) * (count * yy - y * y), 1e-12))
        return np.where(count >= MIN_SHARED_MOVES, (count * xy - x * y) / spread, 0)


def _cut_off(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    seen = np.isfinite(sizes)
    cut = np.where(seen, np.clip(sizes, -CORRELATION_CUT, CORRELATION_CUT), 0)
    return seen, cut, cut * cut


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    table = Table(1, len(other))
    table.put(0, other)
    return float(table.correlations(one)[0])


class Economy:
    """All series as they would stand if an arrival were let in. Moves are worked out when first asked for."""

    def __init__(self, catalogue: Catalogue, values: Mapping[str, np.ndarray]) -> None:
        self.catalogue, self.values = catalogue, dict(values)
        self.rows = {name: row for row, name in enumerate(values)}
        self._moves: dict[str, Moves] = {}
        # By frequency and lag: a table, and the series whose rows are out of date.
        self._tables: dict[tuple[str, int], tuple[Table, set[str]]] = {}

    def replace(self, name: str, values: np.ndarray) -> None:
        self.values[name] = values
        self._moves.pop(name, None)
        for _, outdated in self._tables.values():
            outdated.add(name)

    def moves(self, name: str) -> Moves:
        if name not in self._moves:
            self._moves[name] = Moves.of(self.catalogue[name], self.values[name])
        return self._moves[name]

    def others(self, name: str, lag: int = 1) -> Table:
        """The other series' moves at that series' frequency, in `rows`. It holds until the next call."""
        frequency, blank = self.catalogue[name].frequency, np.full(len(self.values[name]), np.nan)
        if (frequency, lag) not in self._tables:
            self._tables[frequency, lag] = Table(len(self.rows), len(blank)), set(self.rows)
        table, outdated = self._tables[frequency, lag]
        for other in outdated - {name}:
            if self.catalogue[other].frequency == frequency and lag == 1:
                table.put(self.rows[other], self.moves(other).sizes)
            elif self.catalogue[other].frequency == "M":
                table.put(self.rows[other], self.moves(other).by_quarter(lag))
        table.put(self.rows[name], blank)
        outdated.clear()
        outdated.add(name)
        return table
