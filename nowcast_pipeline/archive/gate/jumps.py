"""Moves that are too large for a series. A slip is alone, while a crisis moves related series too."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nowcast_pipeline.archive.gate.moves import Economy, Moves, is_growth_rate
from nowcast_pipeline.archive.gate.verdict import Facts, Hold, Offer, hold, power_of_ten


class Limits(NamedTuple):
    """In usual moves. A move below `ordinary` is never questioned.

    `lone` is for a move that nothing bears out or contradicts, `relative` for the distance from what the closest
    relative implies, in usual such distances, and `revision` for the amount by which a revision enlarges a move.
    """

    ordinary: float
    lone: float
    relative: float
    revision: float


LIMITS = Limits(4.0, 10.0, 7.0, 5.0)
# In quarterly growth a slipped sign or decimal point makes a smaller move, and a real one shows in most indicators.
GROWTH_LIMITS = Limits(2.5, 3.5, 5.0, 2.0)
ORDINARY = LIMITS.ordinary
# A move may be this many times that of the series that bear it out.
BORNE_OUT = 4.0
# No crisis bears out a fivefold change of a level that is also this many usual moves.
FIVEFOLD_LIMIT = 80.0
# Prices and employment are so steady that a real move of 2% can be ten usual ones.
SMALLEST_CHANGE = 0.03
# Series that no model reads, such as the value added of utilities, swing more wildly and do less harm.
SIDE_SERIES_ALLOWANCE = 2.5
RELATED_CORRELATION = 0.4
CLOSE_CORRELATION = 0.6
RELATIVES = 5
DECIMAL_TOLERANCE = 0.35  # in logarithms
RECENT_MONTHS = 24


@dataclass
class Jumps:
    """The search in one series. `changed` marks what the arrival adds or revises, and is not yet held."""

    economy: Economy
    name: str
    before: Moves
    changed: np.ndarray
    offered: dict[str, np.ndarray]
    offer: Offer

    def __post_init__(self) -> None:
        self._settled: set[int] = set()
        spec = self.economy.catalogue[self.name]
        self._months = spec.months_per_period
        self._is_growth = is_growth_rate(spec) and spec.frequency == "Q"
        self._limits = GROWTH_LIMITS if self._is_growth else LIMITS

    @property
    def moves(self) -> Moves:
        return self.economy.moves(self.name)

    def gross(self) -> Hold | None:
        """The first fivefold change that nothing could bear out. A short series has this test too."""
        moves = self.moves
        if not moves.wanders or not moves.far_from_zero:
            return None
        ratios = moves.values[moves.seen[1:]] / moves.values[moves.seen[:-1]]
        for position in moves.seen[1:][(ratios > 5) | (ratios < 0.2)]:
            # An interest rate near zero changes fivefold in an ordinary move.
            possible = abs(moves.sizes[position]) < (FIVEFOLD_LIMIT if moves.in_logs else 2 * ORDINARY)
            if not self.offer.size_test:
                possible = possible and (
                    not moves.in_logs or self._crisis(position, witnesses=2) > LIMITS.lone
                )
                possible = possible or not self._is_another_unit(position)
            if not possible and self._is_open(position) and (found := self._hold(position)):
                return found
        return None

    def _is_another_unit(self, position: int) -> bool:
        """An agency's tenfold change is a crisis, unless it is just a power of ten and an ordinary move."""
        moves, previous = self.moves, self.moves.before(position)
        ratio, tolerance = moves.values[position] / moves.values[previous], DECIMAL_TOLERANCE
        if moves.in_logs and moves.usual > 0:
            ratio, tolerance = (
                np.exp(moves.path[position] - moves.path[previous]),
                min(ORDINARY * moves.usual, tolerance),
            )
        return bool(power_of_ten(ratio, tolerance)) or not 1 / 100 < ratio < 100

    def lone(self) -> Hold | None:
        """The first move that is too large and that no other series bears out."""
        for position in np.flatnonzero(np.abs(self.moves.sizes) > self._limits.ordinary).tolist():
            if not self._is_open(position) or self._is_confirmed(position):
                continue
            if (other := self._swapped_with(position)) and (found := self._hold(position)):
                return Hold("swapped", found.positions, {"other": other, "at": position})
            if self._is_alone(position) and (found := self._hold(position)):
                return found
        return None

    def _is_open(self, position: int) -> bool:
        """Whether the arrival made this move, and it is not the way back from one that was accepted."""
        moves = self.moves
        if not moves.wanders:
            return bool(self.changed[position])
        previous = moves.before(position)
        if position in self._settled or not (self.changed[position] or self.changed[previous]):
            return False
        earlier = moves.seen[(moves.seen < previous) & (moves.seen >= previous - 12 // self._months)]
        step, distances = (
            moves.path[position] - moves.path[previous],
            moves.path[position] - moves.path[earlier],
        )
        return bool(
            (self.changed[previous] and not self.changed[position]) or not (distances / step < 0.35).any()
        )

    def _is_confirmed(self, position: int) -> bool:
        """Whether the level was held before, and the arrival's next period goes on from the held ones."""
        moves, held = self.moves, self.offer.confirmable
        if position not in held or not moves.wanders:
            return False
        following = next((int(at) for at in moves.seen if at > position and at not in held), None)
        if following is None or not self.changed[following]:
            return False
        jump, step = (moves.path[at] - moves.path[moves.before(at)] for at in (position, following))
        return bool(abs(step) < abs(jump) / 2)

    def _is_alone(self, position: int) -> bool:
        moves = self.moves
        change = abs(moves.values[position] / (moves.values[moves.before(position)] or np.nan) - 1)
        if moves.in_logs and change < SMALLEST_CHANGE:
            return False
        move = moves.sizes[position]
        enlarged = abs(move) - abs(self.before.sizes[position])  # NaN for a new period
        if enlarged > self._limits.revision * self._turbulence(position):
            return True
        if enlarged < self._limits.ordinary:
            return False
        size = abs(move) / self._turbulence(position)
        if self.economy.catalogue[self.name].role != "indicator":
            size /= SIDE_SERIES_ALLOWANCE
        # Two series must show a crisis, as two can slip together.
        crisis = self._crisis(position, witnesses=2)
        if size < crisis and crisis > ORDINARY and moves.wanders:
            return False
        others = self.economy.others(self.name)
        likeness, then = others.correlations(moves.sizes), others.sizes[:, position]
        related = np.flatnonzero(np.isfinite(then) & (np.abs(likeness) > RELATED_CORRELATION))
        if len(relatives := related[np.argsort(-np.abs(likeness[related]))][:RELATIVES]):
            along = np.sign(move) * np.sign(likeness[relatives]) * then[relatives]
            # An ordinary move of a relative bears out nothing.
            borne_out = along.max() > max(size / (2 if self._is_growth else BORNE_OUT), 2)
            if borne_out or np.median(along) > max(size / BORNE_OUT, 1 if self._is_growth else 2):
                return bool(crisis < ORDINARY and size > LIMITS.lone)
            closeness = min(abs(likeness[relatives[0]]), 0.85)
            distance = (size - closeness * along[0]) / np.sqrt(1 - closeness**2)
            if closeness > CLOSE_CORRELATION and distance > self._limits.relative:
                return True
        calm = 0.75 + 0.55 * np.log(max(len(then) - 1, 1))  # what two of so many series reach by chance
        if self._is_growth and len(relatives) >= 3:
            return bool(size > GROWTH_LIMITS.lone + 2.5 * max(crisis - calm, 0))
        return bool(size > LIMITS.lone + BORNE_OUT * max(crisis - calm, 0))

    def _crisis(self, position: int, witnesses: int) -> float:
        """The move that so many other series reached, in that period or one beside it."""
        sizes = self.economy.others(self.name).sizes[:, max(position - 1, 0) : position + 2]
        around = np.nan_to_num(np.abs(sizes)).max(axis=1)
        return float(np.sort(np.r_[np.zeros(witnesses), around])[-witnesses])

    def _turbulence(self, position: int) -> float:
        """How many times larger than usual the series' moves were in the year before or the year after."""
        sizes, span = np.abs(self.moves.sizes), max(12 // self._months, 8)
        sides = [sizes[max(position - span, 0) : position], sizes[position + 2 : position + 2 + span]]
        seen = [side[np.isfinite(side)] for side in sides]
        turbulence = max([1.0, *(np.quantile(side, 0.7) for side in seen if len(side) >= span / 2)])
        # A level that is wrong for a year makes two large moves. A growth rate makes one in every period.
        return turbulence if self.moves.wanders else min(turbulence, 2.0)

    def _swapped_with(self, position: int) -> str | None:
        """The series whose new value would fit here, while this one would fit there."""

        def fits(moves: Moves, value: float) -> bool:
            if moves.in_logs and value <= 0:
                return False
            own = moves.values[position]
            step = np.log(value / own) if moves.in_logs else value - own
            return bool(abs(moves.sizes[position] + step / moves.usual) < ORDINARY - 1)

        # Among many series, and in a crisis above all, two moves can mirror each other by chance.
        if not self.changed[position] or self._crisis(position, witnesses=3) > ORDINARY:
            return None
        for other, values in self.offered.items():
            if other == self.name or len(values) != len(self.changed) or np.isnan(values[position]):
                continue
            theirs = self.economy.moves(other)
            if theirs.values[position] != values[position]:  # it is held already
                standing = np.where(np.arange(len(values)) == position, values, theirs.values)
                theirs = Moves.of(self.economy.catalogue[other], standing)
            own_size, their_size = abs(self.moves.sizes[position]), abs(theirs.sizes[position])
            both_moved = (
                their_size > ORDINARY and own_size > ORDINARY and max(own_size, their_size) > 2 * ORDINARY
            )
            if (
                both_moved
                and fits(self.moves, values[position])
                and fits(theirs, self.moves.values[position])
            ):
                return other
        return None

    def _hold(self, position: int) -> Hold | None:
        """The values that a move puts in doubt."""
        moves = self.moves
        previous = moves.before(position)
        stretch = self._stretch(position) if moves.wanders else np.arange(len(self.changed)) == position
        if not (held := stretch & self.changed).any():
            return None
        wrong, right = (position, previous) if stretch[position] else (previous, position)
        facts: Facts = {"size": abs(float(np.nan_to_num(moves.sizes[position])))}
        if not moves.wanders:
            return hold("jump", held, **facts, beside=float(np.median(moves.values[moves.seen])))
        facts |= {"beside": float(moves.values[right]), "at": int(wrong)}
        if moves.far_from_zero and (
            factor := power_of_ten(moves.values[wrong] / moves.values[right], DECIMAL_TOLERANCE)
        ):
            return hold("decimal", held, **facts, factor=factor)
        return hold("base_break" if held.sum() > 1 else "jump", held, **facts)

    def _stretch(self, position: int) -> np.ndarray:
        """The periods on the wrong side of a jump: up to where the series jumps back, or else one whole side."""
        moves, positions = self.moves, np.arange(len(self.changed))
        previous, later = moves.before(position), moves.seen[moves.seen >= position]
        head, tail, recent = positions < position, positions >= position, RECENT_MONTHS // self._months
        path = (
            np.log(np.maximum(moves.values, 1e-12))
            if moves.far_from_zero and not moves.in_logs
            else moves.path
        )
        step = path[position] - path[previous]
        if not self.changed[position]:
            return head & (
                positions > moves.seen[~self.changed[moves.seen] & head[moves.seen]].max(initial=-1)
            )
        if len(back := later[1:][np.diff(path[later]) / step < -0.6]) and (
            back[0] - position <= recent or abs(step) > np.log(5) * moves.far_from_zero > 0
        ):
            return tail & (positions < back[0])
        if len(self.before.seen) and not self.changed[previous]:
            return tail & (positions < later[~self.changed[later]].min(initial=len(positions)))
        shorter = tail if len(later) <= len(moves.seen) / 2 else head
        earlier = moves.seen[moves.seen < position]
        lasting = abs(np.median(path[later[:12]]) - np.median(path[earlier[-12:]]))
        if shorter[moves.seen].sum() <= recent or (moves.far_from_zero and lasting > np.log(7)):
            return shorter
        # Years of data lie on either side of an old break. Without the value at the break, no growth rate spans it.
        self._settled.update(later[1:2].tolist())
        return positions == position
