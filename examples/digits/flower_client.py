"""An ordinary Flower ClientApp, which knows nothing of fedledger."""

import torch
from cnn import load, loss, model
from flwr.app import ArrayRecord, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

app = ClientApp()


@app.train()
def train(message, context):
    images, digits = map(torch.as_tensor, load(context.node_config["data-path"]))
    network = model()
    network.load_state_dict(message.content["arrays"].to_torch_state_dict())
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
    for _ in range(context.run_config["local-epochs"]):
        for batch in torch.randperm(len(digits)).split(32):
            optimizer.zero_grad()
            loss(network(images[batch]), digits[batch]).backward()
            optimizer.step()
    metrics = MetricRecord({"num-examples": len(digits)})
    return Message(RecordDict({"arrays": ArrayRecord(network.state_dict()), "metrics": metrics}), reply_to=message)


@app.evaluate()
def evaluate(message, context):
    images, digits = map(torch.as_tensor, load(context.node_config["data-path"]))
    network = model().eval()
    network.load_state_dict(message.content["arrays"].to_torch_state_dict())
    accuracy = (network(images).argmax(dim=1) == digits).float().mean().item()
    metrics = MetricRecord({"accuracy": accuracy, "num-examples": len(digits)})
    return Message(RecordDict({"metrics": metrics}), reply_to=message)
