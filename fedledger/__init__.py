"""Federated learning governed by a blockchain."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fedledger.decisions.publishing import publish

__all__ = ["publish"]

# Flower reads these when it is imported. Nothing of ours may contact a host that the user did not configure.
os.environ.setdefault("FLWR_TELEMETRY_ENABLED", "0")
os.environ.setdefault("FLWR_DISABLE_UPDATE_CHECK", "1")


def __getattr__(name: str) -> Any:
    # web3 and scikit-learn take seconds to import, which `fedledger --help` should not pay.
    if name == "publish":
        from fedledger.decisions.publishing import publish

        return publish
    raise AttributeError(f"module 'fedledger' has no attribute {name!r}")
