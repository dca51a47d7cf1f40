"""The Flower ClientApp that trains: ours, or the user's own."""

import math
import tomllib
from collections.abc import Callable
from typing import Any

from flwr.app import ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.common.config import flatten_dict
from flwr.supercore.object_ref import load_app

from fedledger.files import read_file
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadCode, BadFile, BadInput, FedledgerError
from fedledger.runtime import flower
from fedledger.runtime.home import NodeConfig

_RATE_KEYS = ("lr", "learning-rate", "learning_rate")


def built_in(train_round: Callable[[Weights, int], Weights]) -> ClientApp:
    app = ClientApp()

    @app.train()
    def train(message: Message, context: Context) -> Message:
        round_number = message.content.config_records["config"]["server-round"]
        assert isinstance(round_number, int)
        update = train_round(flower.to_weights(message.content.array_records["arrays"]), round_number)
        return Message(RecordDict({"arrays": flower.to_record(update), "metrics": MetricRecord()}), reply_to=message)

    return app


def users_own(node: NodeConfig) -> ClientApp:
    try:
        app = load_app(node.client_app or "", BadInput, node.client_directory)
    except Exception as error:
        raise BadCode(
            f"The ClientApp {node.client_app} cannot be loaded: {str(error).strip().splitlines()[0]}"
        ) from error
    if not isinstance(app, ClientApp):
        raise BadCode(f"{node.client_app} is a {type(app).__name__}, not a Flower ClientApp.")
    return app


def settings(node: NodeConfig) -> dict[str, Any]:
    """The app's own [tool.flwr.app.config], under what this trainer gave. A rate under any usual name is also `lr`."""
    own: dict[str, Any] = {}
    if node.client_directory and (project := node.client_directory / "pyproject.toml").exists():
        try:
            tool = tomllib.loads(read_file(project).decode("utf-8-sig")).get("tool", {})
            own = flatten_dict(tool.get("flwr", {}).get("app", {}).get("config"))
        except ValueError as error:
            raise BadFile(f"{project} is not a valid Flower project: {error}") from None
    rates = [source[key] for source in (node.flower_config, own) for key in _RATE_KEYS if key in source]
    data = {"data-path": str(node.data)} if node.data else {}
    return own | data | node.flower_config | ({"lr": rates[0]} if rates else {})


class Node:
    """Runs a ClientApp as a SuperNode would, in this process."""

    def __init__(self, app: ClientApp, task: int, seat: int, node: NodeConfig) -> None:
        config = settings(node)
        self._app = app
        self._context = Context(run_id=task, node_id=seat, node_config=config, state=RecordDict(), run_config=config)

    def train(self, model: Weights, round_config: TrainConfig) -> Weights:
        """`model` is in the order of its state_dict, on which apps that pass lists of arrays rely."""
        config = ConfigRecord({"lr": round_config.rate, **self._context.run_config, "server-round": round_config.round})
        # An app made from a client_fn expects the records of the older FitIns, and only this attribute tells.
        names = ("fitins.parameters", "fitins.config") if self._app._call else ("arrays", "config")
        content = RecordDict({names[0]: flower.to_record(model), names[1]: config})
        try:
            reply = self._app(
                flower.message(content, self._context.run_id, round_config.round, self._context.node_id), self._context
            )
            if reply.has_error():
                raise BadCode(f"Training failed, and nothing was submitted: {reply.error.reason}")
            (record,) = reply.content.array_records.values()
            arrays = flower.to_weights(record)
            named = arrays if arrays.keys() == model.keys() else dict(zip(model, arrays.values(), strict=True))
            return {name: named[name].astype(tensor.dtype, copy=False) for name, tensor in model.items()}
        except FedledgerError:
            raise
        except Exception as error:
            raise BadCode(f"Training failed, and nothing was submitted: {type(error).__name__}: {error}") from error

    def evaluate(self, model: Weights, round_number: int) -> dict[str, float]:
        """The numbers in the app's reply."""
        config = ConfigRecord({**self._context.run_config, "server-round": round_number})
        names = ("evaluateins.parameters", "evaluateins.config") if self._app._call else ("arrays", "config")
        content, context = RecordDict({names[0]: flower.to_record(model), names[1]: config}), self._context
        try:
            reply = self._app(
                flower.message(content, context.run_id, round_number, context.node_id, "evaluate"), context
            )
        except Exception as error:
            raise BadCode(f"The ClientApp's evaluate failed: {type(error).__name__}: {error}") from error
        if reply.has_error():
            raise BadCode(f"The ClientApp's evaluate failed: {reply.error.reason}")
        records = (record for name, record in reply.content.items() if not name.endswith(".status"))
        numbers = {
            name: value for record in records for name, value in record.items() if isinstance(value, int | float)
        }
        return {name: float(value) for name, value in numbers.items() if math.isfinite(value)}
