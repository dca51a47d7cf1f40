"""FedAvg as Flower's tutorials write it, with the model and the local steps of the governed benchmark."""

import time
from pathlib import Path

import numpy as np
import torch
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp
from flwr.serverapp.strategy import FedAvg

STEPS, BATCH, NODES = 15, 64, 4

server = ServerApp()
client = ClientApp()


def network():
    return torch.nn.Sequential(torch.nn.Linear(30, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))


@server.main()
def main(grid, context):
    def note_time(number, arrays):
        with Path(context.run_config["times-file"]).open("a") as file:
            print(time.time(), file=file)

    strategy = FedAvg(fraction_evaluate=0, min_train_nodes=NODES, min_available_nodes=NODES)
    strategy.start(grid, ArrayRecord(network().state_dict()), context.run_config["rounds"], evaluate_fn=note_time)


@client.train()
def train(message, context):
    rows = {name: torch.from_numpy(array) for name, array in np.load(context.node_config["rows"]).items()}
    model = network()
    model.load_state_dict(message.content["arrays"].to_torch_state_dict())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in torch.randint(len(rows["targets"]), (STEPS, BATCH)):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(rows["inputs"][batch]), rows["targets"][batch]).backward()
        optimizer.step()
    metrics = MetricRecord({"num-examples": len(rows["targets"])})
    return Message(RecordDict({"arrays": ArrayRecord(model.state_dict()), "metrics": metrics}), reply_to=message)
