from fedledger.coordinator.server_app import app as server
from fedledger.trainer.node_app import app as client

__all__ = ["client", "server"]
