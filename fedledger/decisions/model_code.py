"""A decision contract's code: building it from a model, and reading it back to predict without the chain.

DecisionModel.sol gives the layout.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from eth_hash.auto import keccak

from fedledger.decisions.engines import additive, linear, mlp, ranges, svm
from fedledger.decisions.engines.fixed_point import WAD, BigInts, OutOfRange, Reader, big_ints, pack_words, to_wad
from fedledger.protocol import addresses
from fedledger.protocol.decision import Additive, DecisionFunction, Floats, KernelMachine, Limits
from fedledger.protocol.errors import BadTable, NotFound, TooLarge, UnsupportedModel, require_version
from fedledger.protocol.task import NO_ADDRESS, NO_DIGEST, Address
from fedledger.protocol.units import CODE_LIMIT, GAS_CAP

if TYPE_CHECKING:
    from fedledger.contracts.chain import Chain

FORMAT = 2
"""Code of format 1 is the same without ranges and thresholds, and a model that has neither is still written so."""
_EVALUATORS: dict[str, type[linear.Evaluator | mlp.Evaluator | svm.Evaluator | additive.Evaluator]] = {
    "LinearModel": linear.Evaluator,
    "MlpModel": mlp.Evaluator,
    "SvmModel": svm.Evaluator,
    "AdditiveModel": additive.Evaluator,
}
ENGINES = tuple(_EVALUATORS)

_TRAILER = struct.Struct(">20s12s32sBBBBH")
_SHARD_BYTES = CODE_LIMIT - 1
_ROWS_AT_ONCE = 512  # keeps an SVM's rows × centres matrices in the processor's cache


@dataclass(frozen=True)
class Provenance:
    registry: Address = NO_ADDRESS
    task: int = 0
    model_digest: bytes = NO_DIGEST


@dataclass(frozen=True)
class ModelCode:
    engine: str
    engine_code: bytes
    parameters: bytes
    voters: int
    """The number of classes, if the engine's outputs are one-against-one margins to be voted on; else zero."""
    provenance: Provenance
    has_ranges: bool = False
    """Whether the parameters start with them, and end with the thresholds."""

    @classmethod
    def encode(
        cls,
        model: DecisionFunction,
        provenance: Provenance | None = None,
        voters: int = 0,
        thresholds: Sequence[float] = (),
    ) -> ModelCode:
        from fedledger.contracts.binding import artifact  # a prediction from a file does without the chain's libraries

        engine, parameters = _encoded(model)
        everything = np.full((4, len(model.scaler.mean)), [[-np.inf], [np.inf]] * 2)
        if limits := model.scaler.limits or (Limits(*everything) if thresholds else None):
            ending = pack_words([*big_ints(to_wad(np.array(thresholds))), len(thresholds)])
            parameters = ranges.encode(limits) + parameters + ending
        return cls(engine, artifact(engine).code, parameters, voters, provenance or Provenance(), bool(limits))

    @classmethod
    def parse(cls, code: bytes, shards: Sequence[bytes]) -> ModelCode:
        registry, task, digest, version, engine, voters, _, length = _trailer(code)
        end = len(code) - _TRAILER.size - 20 * len(shards)
        provenance = Provenance(addresses.from_bytes(registry), int.from_bytes(task), digest)
        parameters = code[end - length : end] + b"".join(shards)
        return cls(ENGINES[engine], code[: end - length], parameters, voters, provenance, version == FORMAT)

    @classmethod
    def fetch(cls, chain: Chain, address: Address) -> ModelCode:
        code = chain.code(address)
        return cls.parse(code, [chain.code(shard)[1:] for shard in shard_addresses(code)])

    @property
    def shards(self) -> list[bytes]:
        if len(self.engine_code) + len(self.parameters) + _TRAILER.size <= CODE_LIMIT:
            return []
        return [self.parameters[at : at + _SHARD_BYTES] for at in range(0, len(self.parameters), _SHARD_BYTES)]

    def registry_shard_addresses(self) -> list[Address]:
        """Where ModelRegistry.storeShard puts each shard."""
        prefix = b"\xff" + addresses.to_bytes(self.provenance.registry) + bytes(32)
        return [
            addresses.from_bytes(keccak(prefix + keccak(creation_code(b"\0" + shard)))[12:]) for shard in self.shards
        ]

    def runtime(self, shards: Sequence[Address] | None = None) -> bytes:
        """The contract's code, given where its shards are: by default, where the registry puts them."""
        shards = self.registry_shard_addresses() if shards is None else shards
        inline = b"" if shards else self.parameters
        origin = self.provenance
        trailer = _TRAILER.pack(
            addresses.to_bytes(origin.registry), origin.task.to_bytes(12), origin.model_digest,
            1 + self.has_ranges, ENGINES.index(self.engine), self.voters, len(shards), len(inline),
        )  # fmt: skip
        return self.engine_code + inline + b"".join(map(addresses.to_bytes, shards)) + trailer

    @cached_property
    def evaluator(self) -> linear.Evaluator | mlp.Evaluator | svm.Evaluator | additive.Evaluator:
        parameters = self.parameters[ranges.size_of(self.parameters) if self.has_ranges else 0 :]
        return _EVALUATORS[self.engine](parameters)

    @cached_property
    def thresholds(self) -> tuple[float, ...]:
        """A model has them if, and only if, its scores are calibrated log-odds."""
        count = int.from_bytes(self.parameters[-32:]) if self.has_ranges else 0
        return tuple(word / WAD for word in Reader(self.parameters[-32 * (count + 1) :]).words(count))

    def function(self) -> DecisionFunction:
        """The same model in floating point."""
        function, held = self.evaluator.function(), self._holder
        limits = Limits(*(ends / WAD for ends in vars(held.wads).values())) if held else None
        return replace(function, scaler=replace(function.scaler, limits=limits))

    @cached_property
    def _holder(self) -> ranges.Holder | None:
        return ranges.Holder.read(self.parameters) if self.has_ranges else None

    def coefficients(self) -> list[float]:
        """A linear model's intercept, then its slopes, in the data's own units."""
        assert isinstance(self.evaluator, linear.Evaluator)
        (layer,) = self.evaluator.function().layers
        return [float(layer.bias[0]), *layer.weights[:, 0].tolist()]

    def wads(self, features: Floats) -> Floats:
        if features.ndim != 2 or features.shape[1] != self.evaluator.inputs:
            raise BadTable(
                f"The model takes rows of {self.evaluator.inputs} features, and the input has shape {features.shape}."
            )
        return to_wad(features)

    def integer_scores(self, features: Floats) -> BigInts:
        """What the contract answers for these rows, bit for bit."""
        wads = self.wads(features)
        wads = self._holder.hold(wads) if self._holder else wads
        parts = [np.empty((0, self.evaluator.outputs), dtype=object)]
        for at in range(0, len(wads), _ROWS_AT_ONCE):
            try:
                parts.append(self.evaluator.scores(wads[at : at + _ROWS_AT_ONCE]))
            except OutOfRange as error:
                raise OutOfRange(at + error.index, error.feature) from None
        scores = np.concatenate(parts)
        return vote(scores, self.voters) if self.voters else scores

    def scores(self, features: Floats) -> Floats:
        return from_wad(self.integer_scores(features))


def _encoded(model: DecisionFunction) -> tuple[str, bytes]:
    """The engine, and its parameters."""
    inputs = len(model.scaler.mean)
    if isinstance(model, Additive):
        _require_finite(model.bias, *(curve.values for curve in model.curves))
        require_evaluable([inputs, len(model.bias)], knots=sum(len(curve.knots) for curve in model.curves))
        return "AdditiveModel", additive.encode(model)
    layers = [model.layer] if isinstance(model, KernelMachine) else model.layers
    _require_finite(model.scaler.mean, model.scaler.scale, *(part for one in layers for part in vars(one).values()))
    sizes = [inputs, *(layer.weights.shape[1] for layer in layers)]
    if isinstance(model, KernelMachine):
        require_evaluable(sizes, len(model.centres))
        return "SvmModel", svm.encode(model)
    require_evaluable(sizes)
    return ("LinearModel", linear.encode(model)) if len(layers) == 1 else ("MlpModel", mlp.encode(model))


def _require_finite(*arrays: Floats) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise UnsupportedModel("The model holds a weight that is not a finite number. Train it again.")


def departures(code: bytes, shards: Sequence[bytes], origin: Provenance, certified_hash: bytes) -> list[str]:
    """How some code differs from the model that a task's certificate names."""
    if keccak(code) != certified_hash:
        return [f"The code is not that which was certified for task {origin.task}."]
    model = ModelCode.parse(code, shards)
    if model.provenance != origin:
        return [f"The code names another registry, task or model than task {origin.task}."]
    return [] if model.runtime() == code else ["The code's shards do not hold the certified weights."]


def from_wad(scores: BigInts) -> Floats:
    return np.asarray(scores / WAD, dtype=np.float64)


def vote(margins: BigInts, classes: int) -> BigInts:
    votes, sums = np.zeros((2, len(margins), classes), dtype=object)
    for margin, (first, second) in zip(margins.T, combinations(range(classes), 2), strict=True):
        votes[np.arange(len(margins)), np.where(margin >= 0, first, second)] += WAD
        sums[:, first] += margin
        sums[:, second] -= margin
    # Solidity's division rounds towards zero.
    scores: BigInts = votes + np.sign(sums) * (abs(sums) * WAD // (3 * (abs(sums) + WAD)))
    return scores


def creation_code(runtime: bytes) -> bytes:
    """The same ten bytes as ModelRegistry puts in front."""
    return b"\x61" + len(runtime).to_bytes(2) + bytes.fromhex("80600a5f395ff3") + runtime


def shard_addresses(code: bytes) -> list[Address]:
    end = len(code) - _TRAILER.size
    return [addresses.from_bytes(code[at : at + 20]) for at in range(end - 20 * _trailer(code)[6], end, 20)]


def gas_bound(sizes: Sequence[int], centres: int = 0, knots: int = 0) -> int:
    """At least the gas of one prediction, as a whole transaction. `sizes` runs from the inputs to the outputs."""
    inputs, outputs = sizes[0], sizes[-1]
    if centres:
        execution, size = svm.execution_gas(inputs, centres, outputs), svm.parameter_bytes(inputs, centres, outputs)
    elif knots:
        execution, size = (cost(inputs, knots, outputs) for cost in (additive.execution_gas, additive.parameter_bytes))
    elif len(sizes) == 2:
        execution, size = linear.execution_gas(inputs, outputs), linear.parameter_bytes(inputs, outputs)
    else:
        execution, size = mlp.execution_gas(sizes), mlp.parameter_bytes(sizes)
    size += 64 * inputs + 32 * (outputs + 1)
    words = size // 32 + 3 * max(sizes)
    loading = 6 * words + words**2 // 512 + 3500 * math.ceil(size / _SHARD_BYTES)
    return 30_000 + (1280 + ranges.GAS_A_FEATURE) * inputs + 600 * outputs + loading + execution


def require_evaluable(sizes: Sequence[int], centres: int = 0, knots: int = 0) -> None:
    if (gas := gas_bound(sizes, centres, knots)) > GAS_CAP:
        raise TooLarge(
            f"One prediction of this model could cost {gas:,} gas, and a transaction may use {GAS_CAP:,}. "
            f"Use fewer {'centres' if centres else 'knots' if knots else 'neurons'}, features or classes."
        )


def _trailer(code: bytes) -> tuple[bytes, bytes, bytes, int, int, int, int, int]:
    fields = _TRAILER.unpack(code[-_TRAILER.size :].rjust(_TRAILER.size, b"\0"))
    version, engine, _, shards, length = fields[3:]
    if not version or engine >= len(ENGINES) or bool(shards) == bool(length) or length > len(code):
        raise NotFound("The code at this address is not a fedledger decision contract.")
    require_version("The decision contract", version, FORMAT)
    return fields
