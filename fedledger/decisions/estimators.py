"""Reads the decision function out of a fitted scikit-learn model."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.utils.validation import check_is_fitted

from fedledger.protocol.decision import DecisionFunction, Floats, KernelMachine, Layer, Network, Scaler
from fedledger.protocol.errors import UnsupportedModel

_SCALERS = (StandardScaler, MinMaxScaler)
_MODELS = (LinearRegression, Ridge, Lasso, LogisticRegression, LinearSVC, SVC, SVR, MLPClassifier, MLPRegressor)


def split(estimator: Any) -> tuple[Scaler, Any]:
    """A Pipeline's scalers as one, and its final model."""
    *scalers, model = _steps(estimator)
    _require_fitted(model, _MODELS)
    scaler = Scaler.identity(model.n_features_in_)
    for step in scalers:
        _require_fitted(step, _SCALERS)
        if type(step) is StandardScaler:
            mean, scale = step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
        elif step.clip:
            raise UnsupportedModel("MinMaxScaler(clip=True) cannot be published. Fit it with clip=False.")
        else:
            mean, scale = -step.min_ / step.scale_, 1 / step.scale_
        # Only a scaler that has learnt both a centre and a spread says where the inputs lie.
        fitted = scaler.fitted or type(step) is MinMaxScaler or (step.with_mean and step.with_std)
        scaler = Scaler(scaler.mean + scaler.scale * mean, scaler.scale * scale, fitted)
    return scaler, model


def column_names(estimator: Any) -> Any:
    """Those with which it was fitted, if any. A Pipeline asks only its first step, which may be "passthrough"."""
    return getattr(_steps(estimator)[0], "feature_names_in_", None)


def _steps(estimator: Any) -> list[Any]:
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    return [step for step in steps if step not in (None, "passthrough")] or [estimator]


def decision_function(scaler: Scaler, model: Any, disclose_support_vectors: bool) -> DecisionFunction:
    name = type(model).__name__
    if isinstance(model, MLPClassifier | MLPRegressor):
        if model.activation != "relu":
            raise UnsupportedModel(f"{name}(activation={model.activation!r}) cannot be published. Use 'relu'.")
        if model.out_activation_ == "exp" or (model.out_activation_ == "logistic" and model.n_outputs_ > 1):
            raise UnsupportedModel(f"A multi-label or Poisson {name} cannot be published.")
        return Network(
            scaler, tuple(Layer(_dense(w), _dense(b)) for w, b in zip(model.coefs_, model.intercepts_, strict=True))
        )

    kernel = getattr(model, "kernel", "linear")
    if kernel == "linear":
        weights = np.atleast_2d(_dense(model.coef_)).T
        return Network(scaler, (Layer(weights, np.zeros(weights.shape[1]) + model.intercept_),))
    if kernel != "rbf":
        raise UnsupportedModel(f"{name}(kernel={kernel!r}) cannot be published. Use 'rbf' or 'linear'.")
    if not disclose_support_vectors:
        raise UnsupportedModel(
            f"This {name}'s support vectors are {len(model.support_)} of its training rows, and a contract shows them "
            "to everyone for ever. Pass disclose_support_vectors=True only if those rows may be public."
        )
    bias = _dense(model.intercept_)
    if not len(model.support_):
        return Network(scaler, (Layer(np.zeros((model.n_features_in_, 1)), bias),))
    layer = Layer(_dense(model.dual_coef_).T, bias)
    class_sizes = tuple(model.n_support_.tolist()) if pairwise_classes(model) else ()
    # gamma="scale" is resolved from the training rows, and only this attribute keeps the result.
    return KernelMachine(scaler, _dense(model.support_vectors_), float(model._gamma), layer, class_sizes)


def pairwise_classes(model: Any) -> int:
    """The number of classes if the model gives one margin for each pair of them; else zero."""
    return len(model.classes_) if isinstance(model, SVC) and len(model.classes_) > 2 else 0


def _require_fitted(step: Any, supported: tuple[type, ...]) -> None:
    # Subclasses are refused too, since they may decide in another way.
    if type(step) not in supported:
        raise UnsupportedModel(
            f"{type(step).__name__} cannot be published. Use one of: {', '.join(kind.__name__ for kind in supported)}."
        )
    try:
        check_is_fitted(step)
    except NotFittedError:
        raise UnsupportedModel(f"This {type(step).__name__} is not fitted. Call fit before publishing it.") from None


def _dense(values: Any) -> Floats:
    return np.asarray(values.toarray() if sparse.issparse(values) else values, dtype=np.float64)
