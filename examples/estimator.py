"""A scikit-learn classifier whose gradient comes from `spx.autodiff`."""

from typing import Any, Self

import numpy as np
import scipy.optimize
import scipy.special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import spx
from spx.autodiff import value_and_grad


class SoftmaxRegression(ClassifierMixin, BaseEstimator):
    """Multinomial logistic regression with an L2 penalty of `alpha`."""

    def __init__(self, alpha: float = 1e-3) -> None:
        self.alpha = alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=float)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        A, shape = spx.asarray(X), (X.shape[1] + 1, len(self.classes_))

        def loss(flat: Any) -> Any:
            weights = flat.reshape(shape)
            scores = A @ weights[:-1] + weights[-1]
            scores = scores - scores.max(axis=1, keepdims=True)
            surprise = np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(labels)), labels]
            return surprise.mean() + self.alpha / 2 * np.sum(weights[:-1] ** 2)

        found = scipy.optimize.minimize(value_and_grad(loss), np.zeros(shape).ravel(), jac=True, method="L-BFGS-B")
        self.coef_, self.intercept_ = found.x.reshape(shape)[:-1].T, found.x.reshape(shape)[-1]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=float, reset=False)
        return scipy.special.softmax(spx.asarray(X) @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def main() -> float:
    X = spx.random_array((3000, 40), density=0.2, format="csr", rng=0)
    y = (X @ np.random.default_rng(0).standard_normal((40, 3))).argmax(axis=1)
    accuracy = SoftmaxRegression().fit(X[:2500], y[:2500]).score(X[2500:], y[2500:])
    print(f"test accuracy {accuracy:.3f}")
    return accuracy


if __name__ == "__main__":
    main()
