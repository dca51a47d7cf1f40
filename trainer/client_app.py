"""The Flower ClientApp that trains: ours, or the user's own."""

from collections.abc import Callable

from flwr.app import ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.supercore.object_ref import load_app

from fedledger.models.learner import Examples, Learner
from fedledger.models.training import TrainConfig
from fedledger.protocol.aggregation import Weights
from fedledger.protocol.errors import BadCode, BadInput, FedledgerError
from fedledger.runtime import flower
from fedledger.runtime.home import NodeConfig

Training = Callable[[Learner, Weights, Examples, TrainConfig, int], Weights]


def built_in(
    learner: Learner, examples: Examples, configs: Callable[[int], TrainConfig], training: Training
) -> ClientApp:
    app = ClientApp()

    @app.train()
    def train(message: Message, context: Context) -> Message:
        round_number = message.content.config_records["config"]["server-round"]
        assert isinstance(round_number, int)
        model = flower.to_weights(message.content.array_records["arrays"])
        update = training(learner, model, examples, configs(round_number), context.node_id)
        metrics = MetricRecord({"num-examples": len(examples)})
        return Message(RecordDict({"arrays": flower.to_record(update), "metrics": metrics}), reply_to=message)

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


class Node:
    """Runs a ClientApp as a SuperNode would, in this process."""

    def __init__(self, app: ClientApp, task: int, seat: int, node: NodeConfig) -> None:
        config = ({"data-path": str(node.data)} if node.data else {}) | node.flower_config
        self._app = app
        self._context = Context(run_id=task, node_id=seat, node_config=config, state=RecordDict(), run_config=config)

    def train(self, model: Weights, round_config: TrainConfig) -> Weights:
        """`model` is in the order of its state_dict, on which apps that pass lists of arrays rely."""
        config = ConfigRecord({**self._context.run_config, "server-round": round_config.round, "lr": round_config.rate})
        # An app made from a client_fn expects the records of the older FitIns, and only this attribute tells.
        names = ("fitins.parameters", "fitins.config") if self._app._call else ("arrays", "config")
        content = RecordDict({names[0]: flower.to_record(model), names[1]: config})
        try:
            reply = self._app(
                flower.message(content, self._context.run_id, round_config.round, self._context.node_id), self._context
            )
            (record,) = reply.content.array_records.values()
            arrays = flower.to_weights(record)
            named = arrays if arrays.keys() == model.keys() else dict(zip(model, arrays.values(), strict=True))
            return {name: named[name].astype(tensor.dtype, copy=False) for name, tensor in model.items()}
        except FedledgerError:
            raise
        except Exception as error:
            raise BadCode(f"Training failed, and nothing was submitted: {type(error).__name__}: {error}") from error
