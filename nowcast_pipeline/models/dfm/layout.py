"""The unknowns of one pattern of missing values, and where their products sit in the band.

Idiosyncratic terms stay out of the unknowns. A series enters through its *anchors*: each is linked to the
one before it, k months earlier, by an AR(1) step with coefficient rho^k. An anchor is an observed monthly
value or a *latent* cell: a month of a quarterly series, or a knot in a gap so long that a single link
would widen the band. The unknowns are the factors and the latent cells, month by month. An observed
quarter fixes its weight-3 month, the *pivot*, given the other four, so that one is no unknown.

Rows here count from `padding` months before the sample. A cell is `row * series + column`.
"""

import numpy as np

from nowcast_pipeline.errors import ModelError
from nowcast_pipeline.models.dfm.parameters import QUARTER_REACH, QUARTER_WEIGHTS

_PIVOT_LAG = 2
PIVOT_WEIGHT = QUARTER_WEIGHTS[_PIVOT_LAG]
_AROUND_PIVOT = np.array([-2, -1, 1, 2])
_PIVOT_SHARES = -QUARTER_WEIGHTS[_PIVOT_LAG + _AROUND_PIVOT] / PIVOT_WEIGHT

# A link of kind k reaches back `lags[k]` months. A series' first anchor has the kind of lag 0.
FIRST = 0


class Layout:
    """Index arrays that hold for all parameters of one shape.

    With `every_month`, all months of a quarterly series are latent cells. Without, only those that an
    observation covers are, which is all that EM needs and lets it converge faster.
    """

    def __init__(
        self, observed: np.ndarray, quarterly: np.ndarray, factors: int, var_order: int, *, every_month: bool
    ) -> None:
        self.observed, self.quarterly = observed, quarterly
        self.padding = max(QUARTER_REACH, var_order)
        self.rows, self.series = len(observed) + self.padding, observed.shape[1]

        known = np.zeros((self.rows, self.series), dtype=bool)
        known[self.padding :] = observed
        quarters = np.flatnonzero(known & self.quarterly)
        self.known = known & ~self.quarterly
        self.pivots = quarters - _PIVOT_LAG * self.series
        around = self.pivots[:, None] + _AROUND_PIVOT * self.series
        latent = np.zeros_like(known)
        latent[:, self.quarterly] = every_month
        latent.ravel()[around] = True
        latent.ravel()[self.pivots] = False
        if not latent.ravel()[around].all():
            raise ModelError("A quarterly series has values less than three months apart")
        self.anchored = self.known | latent
        self.anchored.ravel()[self.pivots] = True

        gap = self._find_neighbours()
        if gap.max() > QUARTER_REACH:
            knots = self._knots(latent, factors, int(gap.max()))
            latent |= knots
            self.anchored |= knots
            gap = self._find_neighbours()
        self._link(gap, var_order)
        self._number_unknowns(latent, around, factors)
        self._place_in_band()

    def constants(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The part of each anchor that the observed `values` of these columns fix."""
        constants = np.zeros((self.rows, values.shape[1]))
        np.copyto(constants[self.padding :], values, where=self.observed[:, columns])
        quarterly = self.quarterly[columns]
        constants[:, quarterly] = np.roll(constants[:, quarterly], -_PIVOT_LAG, axis=0) / PIVOT_WEIGHT
        return constants

    def sum_by_link(self, amounts: np.ndarray) -> np.ndarray:
        """(kinds, series): the sum of amounts per cell, or per kind and cell, over the links ending there."""
        return np.einsum("...ti,...ti->...i", self.has_lag, amounts)

    def _find_neighbours(self) -> np.ndarray:
        """Note each cell's anchors before (else row -1) and after (else `rows`); give each link's lag."""
        row = np.arange(self.rows)[:, None]
        self.before = np.full(self.anchored.shape, -1)
        self.after = np.full(self.anchored.shape, self.rows)
        np.maximum.accumulate(np.where(self.anchored, row, -1)[:-1], axis=0, out=self.before[1:])
        np.minimum.accumulate(np.where(self.anchored, row, self.rows)[:0:-1], axis=0, out=self.after[-2::-1])
        return (row - self.before) * (self.anchored & (self.before >= 0))

    def _link(self, gap: np.ndarray, var_order: int) -> None:
        used = np.bincount(gap.ravel(), minlength=var_order + 1) > 0
        used[: var_order + 1] = True
        self.lags = np.flatnonzero(used)
        self.has_lag = ((gap == self.lags[:, None, None]) & self.anchored).astype(float)

        # Into a (1 + kinds, series) table, whose first row stands for no link.
        column = np.arange(self.series)
        self.link = (np.cumsum(used) * self.series).take(gap) * self.anchored + column
        self.cell_before, self.cell_after = (
            self.before * self.series + column,
            self.after * self.series + column,
        )
        following = self.link.take(self.cell_after, mode="clip")
        self.next_link = following * (self.anchored & (self.after < self.rows))
        self.link_counts = self.has_lag.sum(axis=1)

    def _knots(self, latent: np.ndarray, factors: int, longest: int) -> np.ndarray:
        """Knots in the long gaps, as far apart as makes the factorisation cheapest."""
        inside = ~self.anchored & (self.before >= 0) & (self.after < self.rows)
        gap = (self.after - self.before) * inside
        per_row = factors + latent.sum(axis=1)
        options = []
        for doublings in range(longest.bit_length() - 1):
            spacing = min(QUARTER_REACH << doublings, longest)
            knots = (gap > spacing) & (np.arange(self.rows) % spacing == 0)[:, None]
            sizes = per_row + knots.sum(axis=1)
            width = np.convolve(sizes, np.ones(spacing + 1)).max()
            options.append((sizes.sum() * width**2, knots))
        return min(options, key=lambda option: option[0])[1]

    def _number_unknowns(self, latent: np.ndarray, around: np.ndarray, factors: int) -> None:
        """Write each cell's unknown part as `shares[recipe[cell]] @ unknowns[sources[recipe[cell]]]`."""
        cells = np.flatnonzero(latent)
        row = np.arange(self.rows)
        opens = row * factors + np.searchsorted(cells, row * self.series)
        self.factor_unknowns = opens[:, None] + np.arange(factors)
        self.size = self.rows * factors + len(cells)
        own = np.arange(len(cells)) + (cells // self.series + 1) * factors

        # Recipe 0 is empty and serves all other cells.
        recipe_cells = np.concatenate([[0], cells, self.pivots])
        self.recipe = np.zeros(latent.size, dtype=np.intp)
        self.recipe[recipe_cells[1:]] = np.arange(1, len(recipe_cells))
        self.sources = np.zeros((len(recipe_cells), len(_AROUND_PIVOT)), dtype=np.intp)
        self.shares = np.zeros(self.sources.shape)
        split = 1 + len(cells)
        self.sources[1:split, 0], self.shares[1:split, 0] = own, 1.0
        self.sources[split:], self.shares[split:] = self.sources[self.recipe[around], 0], _PIVOT_SHARES

        # The same as a flat list of terms.
        recipe, slot = np.nonzero(self.shares)
        self.term_cell = recipe_cells[recipe]
        self.term_unknown, self.term_share = self.sources[recipe, slot], self.shares[recipe, slot]

    def _place_in_band(self) -> None:
        """List the products of unknowns that the links give rise to.

        A *tie* joins a term to its own cell or to the anchor before or after it, and so to the factors of
        that month. A *pair* joins a tie to a term of that other cell.
        """
        row, column = np.divmod(self.term_cell, self.series)
        others = np.stack([row, self.before.ravel()[self.term_cell], self.after.ravel()[self.term_cell]])
        side, term = np.nonzero((others >= 0) & (others < self.rows))
        other_row = others[side, term]
        self.tie_column, self.tie_share = column[term], self.term_share[term]
        other_cell = other_row * self.series + self.tie_column
        # Into a (2, rows, series) array: a cell with itself, then with the anchor before it.
        self.tie_weight = np.maximum(self.term_cell[term], other_cell) + (side > 0) * self.anchored.size
        tie_unknown = self.term_unknown[term]

        recipe = self.recipe[other_cell]
        self.pair_tie, slot = np.nonzero(self.shares[recipe])
        self.pair_share = self.shares[recipe[self.pair_tie], slot]
        pair = tie_unknown[self.pair_tie], self.sources[recipe[self.pair_tie], slot]
        # Off the diagonal each pair comes twice, and the band holds one triangle.
        self.pair_in_triangle = np.where(pair[0] == pair[1], 1.0, 0.5) * self.pair_share

        factors = self.factor_unknowns
        tie = tie_unknown[:, None], factors[other_row]
        # Months too early for a lag point at month 0 and carry no weight.
        self.earlier = earlier = np.maximum(np.arange(self.rows) - self.lags[:, None], 0)
        self.width = 1 + max(
            (factors[:, -1] - factors[earlier[-1], 0]).max(),
            np.abs(tie[0] - tie[1]).max(initial=0),
            np.abs(pair[0] - pair[1]).max(initial=0),
        )
        self.tie_place, self.pair_place = self._place(*tie), self._place(*pair)
        self.factor_place = self._place(factors[:, :, None], factors[earlier][:, :, None, :])

    def _place(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where an entry lies in the flattened (size, width) band, whose row j starts on the diagonal."""
        return np.minimum(first, second) * (self.width - 2) + first + second
