"""The stacked hybrid: weights on the base models, learnt from their past forecasts."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Weights:
    models: tuple[str, ...]
    coefficients: np.ndarray
    method: str
    periods: int
    intercept: float = 0.0

    @classmethod
    def from_terms(cls, terms: dict[str, float]) -> "Weights":
        """Weights as they were stored."""
        models = tuple(name for name in terms if name != "intercept")
        return cls(
            models, np.array([terms[name] for name in models]), "stored", 0, terms.get("intercept", 0.0)
        )

    def terms(self) -> dict[str, float]:
        terms = dict(zip(self.models, self.coefficients.tolist(), strict=True))
        return terms | {"intercept": self.intercept} if self.intercept else terms

    def combine(self, forecasts: np.ndarray) -> np.ndarray:
        """`forecasts` has the models on its last axis."""
        return self.intercept + forecasts @ self.coefficients


def equal_weights(count: int) -> np.ndarray:
    return np.full(count, 1 / count)


def least_squares(forecasts: np.ndarray, actuals: np.ndarray) -> tuple[float, np.ndarray]:
    """The paper's meta-learner: an intercept and free coefficients."""
    centre = forecasts.mean(axis=0)
    coefficients = np.linalg.lstsq(forecasts - centre, actuals - actuals.mean())[0]
    return float(actuals.mean() - centre @ coefficients), coefficients


def convex_weights(errors: np.ndarray, row_weights: np.ndarray, shrinkage: float) -> np.ndarray:
    """Non-negative weights that sum to one and minimise past squared error, shrunk toward equal.

    `row_weights` add up to one for each period. Equal weights count as much as `shrinkage` periods.
    """
    from scipy.optimize import nnls

    count = errors.shape[1]
    size = np.sqrt(np.mean(errors**2, axis=1))
    typical = np.median(size)
    if typical == 0:
        return equal_weights(count)
    # One crisis must not settle the weights for good: beyond twice the usual error, a miss counts linearly.
    damped = row_weights * 2 * typical / np.maximum(size, 2 * typical)
    design = np.vstack([errors / typical * np.sqrt(damped)[:, None], 1e-3 * np.eye(count), np.ones(count)])
    # The error term is homogeneous, so a soft sum-to-one row gives the constrained optimum up to scale.
    best = nnls(design, np.eye(1, len(design), len(design) - 1)[0])[0]
    trust = row_weights.sum() / (row_weights.sum() + shrinkage)
    return trust * best / best.sum() + (1 - trust) * equal_weights(count)
