"""Federated learning governed by a blockchain. Start with `simulate`, or with the class of your role.

__init__.pyi lists the public names. Each is imported when it is first used, since pandas, torch and web3 take seconds.
"""

import os

import lazy_loader

# Flower reads these when it is imported. Nothing of ours may contact a host that the user did not configure.
os.environ.setdefault("FLWR_TELEMETRY_ENABLED", "0")
os.environ.setdefault("FLWR_DISABLE_UPDATE_CHECK", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
