"""A model as an ONNX graph, which takes each column by name as an [n, 1] tensor of doubles or of strings."""

from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fedledger.decisions.model_code import ModelCode
from fedledger.predicting.card import Card
from fedledger.protocol.decision import Additive, DecisionFunction, Floats, KernelMachine, Layer
from fedledger.protocol.errors import UnsupportedModel
from fedledger.protocol.schema import Category, Number
from fedledger.tables.numbers import is_number

_OPSET, _IR_VERSION = 19, 9
PRODUCER = "fedledger"


class _Graph:
    """A value is the name of a tensor. Anything else that an operator is given becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._names = (f"/{number}" for number in count())

    def __call__(self, operator: str, *given: Any, named: str | None = None, **attributes: Any) -> str:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in given]
        self.nodes.append(helper.make_node(operator, inputs, [output := named or next(self._names)], **attributes))
        return output

    def dense(self, values: str, layer: Layer) -> str:
        return self("Add", self("MatMul", values, layer.weights), layer.bias)

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name


def onnx_file(card: Card, code: ModelCode, to_log_odds: Floats | None) -> bytes:
    graph, schema, classes = _Graph(), card.spec.data, card.spec.data.label.classes
    outputs = {"prediction": (TensorProto.STRING if classes else TensorProto.DOUBLE, 1)}
    outputs |= {} if to_log_odds is None else {"probabilities": (TensorProto.DOUBLE, len(classes))}
    if clashes := outputs.keys() & set(schema.names[1:]):
        raise UnsupportedModel(f"The column {min(clashes)!r} has the name of an ONNX output. Export a .zip file.")

    features = graph("Concat", *(_features(graph, column) for column in schema.columns), axis=1)
    scores = _scores(graph, features, code.function())
    if classes:
        # One score stands for the second class, beside a zero for the first.
        by_class = np.eye(len(classes))[len(classes) == 2 :]
        margins = graph("MatMul", graph("Sub", scores, np.array(code.thresholds or 0.0)), by_class)
        graph("Gather", np.array(classes, dtype=object), graph("ArgMax", margins, axis=1), named="prediction")
        if to_log_odds is not None:
            graph(
                "Softmax", graph("MatMul", graph("Add", scores, to_log_odds), by_class), axis=1, named="probabilities"
            )
    else:
        graph("Identity", scores, named="prediction")

    kinds = {c.name: (TensorProto.DOUBLE if isinstance(c, Number) else TensorProto.STRING, 1) for c in schema.columns}
    taken, given = (
        [helper.make_tensor_value_info(name, kind, ["n", width]) for name, (kind, width) in ends.items()]
        for ends in (kinds, outputs)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, f"task {card.certificate.task}", taken, given, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name=PRODUCER,
        doc_string=card.text(),
    )
    helper.set_model_props(model, {"model.json": card.model_dump_json()})
    return bytes(model.SerializeToString())


def _features(graph: _Graph, column: Number | Category) -> str:
    if isinstance(column, Category):
        return graph("Cast", graph("Equal", column.name, np.array(column.values, dtype=object)), to=TensorProto.DOUBLE)
    is_missing = graph("Not", graph("Equal", column.name, column.name))
    for code in filter(is_number, column.missing):
        is_missing = graph("Or", is_missing, graph("Equal", column.name, float(code)))
    return graph("Where", is_missing, column.fill, column.name)


def _scores(graph: _Graph, features: str, function: DecisionFunction) -> str:
    if isinstance(function, Additive):
        curves = function.curves
        sources = np.concatenate([np.full(len(curve.knots) - 1, at) for at, curve in enumerate(curves)])
        starts, ends = (np.concatenate([curve.knots[part] for curve in curves]) for part in (slice(-1), slice(1, None)))
        along = graph("Div", graph("Sub", graph("Gather", features, sources, axis=1), starts), ends - starts)
        rises = np.concatenate([np.diff(curve.values, axis=0) for curve in curves])
        lowest = function.bias + sum(curve.values[0] for curve in curves)
        return graph.dense(graph("Min", graph("Max", along, 0.0), 1.0), Layer(rises, lowest))
    if limits := function.scaler.limits:
        features = graph("Min", graph("Max", features, limits.low), limits.high)
    values = graph("Div", graph("Sub", features, function.scaler.mean), function.scaler.scale)
    if isinstance(function, KernelMachine):
        centres, gamma = function.centres, function.gamma
        crossed = graph.dense(values, Layer(2 * gamma * centres.T, -gamma * (centres**2).sum(axis=1)))
        own = graph("MatMul", graph("Mul", values, values), np.full((centres.shape[1], 1), gamma))
        return graph.dense(graph("Exp", graph("Sub", crossed, own)), function.layer)
    for layer in function.layers[:-1]:
        values = graph("Relu", graph.dense(values, layer))
    return graph.dense(values, function.layers[-1])
