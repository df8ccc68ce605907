"""The E-step: the moments of the factors and of the anchors that the M-step asks for."""

import numpy as np

from nowcast_pipeline.models.dfm.factor_process import FactorMoments
from nowcast_pipeline.models.dfm.posterior import Posterior, loading_products


class Expectations:
    """Means and covariances given the data. Every covariance that is needed lies within the band."""

    def __init__(self, posterior: Posterior, constants: np.ndarray, unknowns: np.ndarray) -> None:
        from nowcast_pipeline.models.dfm.band_inverse import invert_within_band

        self._posterior = posterior
        self._layout = layout = posterior.layout
        self._factors = unknowns[layout.factor_unknowns]
        self._anchors = constants.copy()
        np.add.at(self._anchors.ravel(), layout.term_cell, layout.term_share * unknowns[layout.term_unknown])

        inverse = invert_within_band(posterior.root.T)
        # By (lag, month): between that month's factors and those so much earlier.
        self._factor_covariance = inverse.take(layout.factor_place)
        self._factor_products = self._factor_covariance + np.einsum(
            "ta,ltb->ltab", self._factors, self._factors.take(layout.earlier, axis=0)
        )
        # By tie: between its unknown and the other cell's factors, and the other cell itself.
        self._tie_factors = inverse.take(layout.tie_place)
        pairs = inverse.take(layout.pair_place) * layout.pair_share
        self._tie_cell = np.bincount(layout.pair_tie, pairs, len(layout.tie_share))

    def factor_moments(self, span: slice) -> FactorMoments:
        """Of one block's factors."""
        order, rows = self._posterior.parameters.var_order, self._layout.rows
        products = self._factor_products[:, :, span, span]
        size = products.shape[-1]
        running, opening = np.empty((order + 1, size, order + 1, size)), np.empty((order, size, order, size))
        for newer in range(order + 1):
            for older in range(newer, order + 1):
                total = products[older - newer, order - newer : rows - newer].sum(axis=0)
                running[newer, :, older], running[older, :, newer] = total, total.T
                if older < order:
                    first = products[older - newer, order - 1 - newer]
                    opening[newer, :, older], opening[older, :, newer] = first, first.T
        return FactorMoments(
            opening.reshape(order * size, -1), running.reshape((order + 1) * size, -1), rows - order
        )

    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each series' generalised least squares on the factors, at the current AR terms."""
        layout, posterior = self._layout, self._posterior
        lags, rows, size, _ = self._factor_products.shape
        by_lag = posterior.weights_by_lag.transpose(0, 2, 1) @ self._factor_products.reshape(lags, rows, -1)
        lagged = by_lag[1:].sum(axis=0).reshape(-1, size, size)
        gram = by_lag[0].reshape(-1, size, size) + lagged + lagged.transpose(0, 2, 1)
        moment = posterior.weigh(self._anchors).T @ self._factors
        places = layout.tie_column[:, None] * size + np.arange(size)
        ties = posterior.tie_weights[:, None] * self._tie_factors
        return gram, moment + np.bincount(places.ravel(), ties.ravel(), moment.size).reshape(moment.shape)

    def link_moments(self, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(kinds, series) sums over links of the idiosyncratic terms: later^2, later * earlier, earlier^2."""
        layout = self._layout
        lags, rows = self._factor_covariance.shape[:2]
        ties = np.einsum("ta,ta->t", self._tie_factors, loadings.take(layout.tie_column, axis=0))
        ties = layout.tie_share * (self._tie_cell - 2 * ties)
        latent = np.bincount(layout.tie_weight, ties, 2 * self._anchors.size).reshape(2, rows, -1)
        common = self._factor_covariance.reshape(lags, rows, -1) @ loading_products(loadings).T
        own = self._anchors - self._factors @ loadings.T

        squares = own**2 + common[0] + latent[0]
        # A link is tied from both of its ends.
        products = own * own.take(layout.cell_before, mode="clip") + latent[1] / 2
        return (
            layout.sum_by_link(squares),
            layout.sum_by_link(common + products),
            layout.sum_by_link(squares.take(layout.cell_before, mode="clip")),
        )
