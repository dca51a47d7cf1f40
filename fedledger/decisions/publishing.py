"""`fedledger.publish`: a fitted scikit-learn model as a decision contract, with no task and no compiler."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from eth_account.signers.local import LocalAccount
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from web3 import Web3

from fedledger.contracts.chain import Chain
from fedledger.decisions import estimators
from fedledger.decisions.contract import Decision, DecisionModel
from fedledger.decisions.engines.fixed_point import BigInts
from fedledger.decisions.model_code import ModelCode, from_wad, vote
from fedledger.decisions.precision import require_precise
from fedledger.protocol.decision import Floats, chosen_classes
from fedledger.protocol.errors import BadTable


class PublishedModel:
    """A scikit-learn model's decision contract, at `address`. It answers locally, with the contract's own integers.

    Example:
        model = fedledger.publish(estimator, web3, account)
        same = model.predict(X) == model.predict(X, on_chain=True)
    """

    def __init__(self, contract: DecisionModel, model: Any, columns: NDArray[Any] | None) -> None:
        self.address = contract.address
        self.contract = contract
        self._model = copy(model)  # the caller may fit its own again
        self._columns = columns

    def scores(self, X: ArrayLike, on_chain: bool = False) -> Floats:
        """Returns the contract's scores divided by 1e18, a row of them for each row.

        Args:
            X: Rows as the estimator takes them. Named columns may come in any order.
            on_chain: Whether to ask the contract, which shows the rows to the node.
        """
        return from_wad(self._integer_scores(X, on_chain))

    def predict(self, X: ArrayLike, on_chain: bool = False) -> NDArray[Any]:
        """Returns what the estimator's own `predict` does.

        Args:
            X: Rows as the estimator takes them. Named columns may come in any order.
            on_chain: Whether to ask the contract, which shows the rows to the node.
        """
        integers = self._integer_scores(X, on_chain)
        classes = estimators.pairwise_classes(self._model)
        scores = from_wad(vote(integers, classes) if classes and not self.contract.code.voters else integers)
        if not hasattr(self._model, "classes_"):
            return scores[:, 0] if scores.shape[1] == 1 else scores
        # SVC.predict counts whole votes and gives a tie to the first class, unless told to break ties.
        whole_votes = classes and not self._model.break_ties
        labels: NDArray[Any] = self._model.classes_[chosen_classes(np.rint(scores) if whole_votes else scores)]
        return labels

    def decide(self, row: ArrayLike, account: LocalAccount) -> Decision:
        """Logs a decision on the chain. The log holds only a salted hash, but the calldata, with the row, is public.

        Args:
            row: One row.
            account: The eth-account LocalAccount that pays for it.
        """
        features = np.atleast_2d(self._features(row))
        if len(features) != 1:
            raise BadTable(f"decide takes one row, and {len(features)} were given.")
        return self.contract.log_decision(account, features[0])

    def _integer_scores(self, X: ArrayLike, on_chain: bool) -> BigInts:
        return (self.contract if on_chain else self.contract.code).integer_scores(self._features(X))

    def _features(self, X: Any) -> Floats:
        # An Arrow table, a DataFrame of any library, or a Series or a dictionary.
        names = next((getattr(X, name) for name in ("column_names", "columns") if hasattr(X, name)), None)
        names = list(X.keys()) if names is None and hasattr(X, "keys") else names
        if self._columns is not None and names is not None:
            if missing := [name for name in self._columns if name not in list(names)]:
                raise BadTable(f"The model was fitted with columns that the input lacks: {', '.join(missing)}.")
            X = np.stack([np.asarray(X[name]) for name in self._columns], axis=-1)
        cells = np.asarray(X.toarray() if sparse.issparse(X) else X)
        if len(gaps := np.argwhere(np.atleast_2d(pd.isna(cells)))):
            row, feature = gaps[0]
            raise BadTable(f"Feature {feature} of row {row} (counting from 0) is a missing value. Fill it in first.")
        try:
            return cells.astype(np.float64)
        except (ValueError, TypeError) as error:
            raise BadTable(f"The model takes only numbers: {error}.") from None


def publish(
    estimator: Any, web3: Web3, account: LocalAccount, *, disclose_support_vectors: bool = False
) -> PublishedModel:
    """Deploys a fitted scikit-learn model as a decision contract, with no task. Its weights become public.

    Args:
        estimator: The model, bare or in a Pipeline with StandardScaler or MinMaxScaler.
        web3: A connection to any EVM node.
        account: The eth-account LocalAccount that pays for it.
        disclose_support_vectors: Needed for an RBF model, whose support vectors are training rows.
    """
    scaler, model = estimators.split(estimator)
    function = estimators.decision_function(scaler, model, disclose_support_vectors)
    voters = estimators.pairwise_classes(model) if getattr(model, "decision_function_shape", None) == "ovr" else 0
    code = ModelCode.encode(function, voters=voters)
    require_precise(replace(code, voters=0), function, is_regression=not hasattr(model, "classes_"))
    contract = DecisionModel.deploy_ungoverned(Chain(web3.provider.make_request), account, code)
    return PublishedModel(contract, model, estimators.column_names(estimator))
