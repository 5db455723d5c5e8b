"""The regressor."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from . import _core
from ._arrays import as_weights
from ._base import BaseSVM
from ._labels import Targets, number_targets
from ._one_fit import OneFit

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(kw_only=True, repr=False, eq=False)
class BaseSVR(RegressorMixin, BaseSVM):  # type: ignore[misc]
    loss: Literal["auto", "epsilon_insensitive", "squared_epsilon_insensitive"] = "auto"
    epsilon: float = 0.0

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The value of each row."""
        return self._apply(_core.Model.scores, X)[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²."""
        true = number_targets(y).values
        weights = as_weights(sample_weight, len(true))
        return float(r2_score(true, self.predict(X), sample_weight=weights))

    def _targets(self, y: Any) -> Targets:
        return number_targets(y)

    def _blank_model(self, cols: int) -> _core.Model:
        return _core.Model.blank("regression", [], "", cols)


@dataclass(kw_only=True, repr=False, eq=False)
class LinearSVR(BaseSVR, OneFit):
    """A support vector regressor, trained to a proven optimum.

    It minimises R·‖w‖₁ + (1 − R)/2·‖w‖² + C · Σ sᵢ · loss(yᵢ − w·xᵢ − b).

    Parameters
    ----------
    loss : "auto", "epsilon_insensitive" or "squared_epsilon_insensitive"
        max(0, |error| − epsilon), or its square. "auto" is the square, with which the predictions
        do not depend on the unit of y.
    epsilon : float
        An error up to this costs nothing.

    The others, and the attributes, are those of LinearSVC that do not concern classes.
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Self":
        """Runs one epoch of SGD on this batch, or `epochs` of them, from the model so far."""
        return self._partial_fit(X, number_targets(y), sample_weight)
