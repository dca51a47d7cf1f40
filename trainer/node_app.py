"""The trainer on a SuperNode. Flower's message only wakes it; the model and the update go through IPFS."""

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp

from fedledger.runtime.superlink import opened
from fedledger.trainer.loop import TrainerLoop

app = ClientApp()


@app.train()
def train(message: Message, context: Context) -> Message:
    """Only in a task that this node's home has joined."""
    task = message.content.config_records["config"]["task"]
    assert isinstance(task, int)
    with opened(context.node_config) as (connection, keys):
        TrainerLoop(connection, keys, task).catch_up()
    return Message(RecordDict(), reply_to=message)
