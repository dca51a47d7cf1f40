"""The aggregation rules that ours is compared with. Each returns the new model and each update's share of the pay."""

import logging

import numpy as np
from flwr.app import MetricRecord, RecordDict
from flwr.serverapp import strategy

from fedledger.runtime import flower
from fedledger.simulation import faults

logging.getLogger("flwr").setLevel(logging.ERROR)


def flowers(make):
    """One of Flower's own strategies. It says nothing about pay, so all are paid alike."""

    def rule(federation, model, updates, rows, config):
        contents = (
            RecordDict({"arrays": flower.to_record(update), "metrics": MetricRecord({"num-examples": count})})
            for update, count in zip(updates, rows, strict=True)
        )
        replies = [flower.message(content, 0, config.round, seat) for seat, content in enumerate(contents)]
        arrays, _ = make(len(updates)).aggregate_train(config.round, replies)
        merged = flower.to_weights(arrays)
        return {name: merged[name].astype(np.float32) for name in model}, np.full(len(updates), 1 / len(updates))

    return rule


def fltrust(federation, model, updates, rows, config):
    """Cao and others, 2021: steps are scaled to the server's own, and weighted by their cosine with it."""
    flat, learner = faults.flatten(model), federation.learner
    own = (
        faults.flatten(
            federation.train(learner, model, learner.examples(federation.verification), config, len(updates))
        )
        - flat
    )
    steps = np.nan_to_num([faults.flatten(update) - flat for update in updates])
    directions = steps / (np.linalg.norm(steps, axis=1, keepdims=True) + 1e-20)
    trust = np.maximum(directions @ own, 0)
    shares = trust / (trust.sum() or 1)
    return faults.stepped(model, np.linalg.norm(own) * shares @ directions), shares


RULES = {
    "FedAvg": flowers(lambda count: strategy.FedAvg()),
    "FedMedian": flowers(lambda count: strategy.FedMedian()),
    "FedTrimmedAvg": flowers(lambda count: strategy.FedTrimmedAvg(beta=0.3)),
    "MultiKrum": flowers(
        lambda count: strategy.MultiKrum(num_malicious_nodes=count * 3 // 10, num_nodes_to_select=count // 2)
    ),
    "FLTrust": fltrust,
}
