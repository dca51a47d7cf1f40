"""Calls a contract through its shipped ABI, and turns its reverts into sentences.

web3's contract objects match every call against the whole ABI, which costs more than the request itself.
"""

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import Any, ClassVar, Self

import eth_abi.abi
from eth_utils.abi import collapse_if_tuple
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from fedledger.contracts.chain import Chain, Log, NodeRefusal, Receipt, Signer
from fedledger.contracts.sending import Sender
from fedledger.protocol import task
from fedledger.protocol.errors import InsufficientFunds, NotAllowed, NotFound, Reverted
from fedledger.protocol.history import Event
from fedledger.protocol.task import Address

FORMER_CONTRACTS = (
    "The contracts of release 0.1.0 are now only read, and paid out from. "
    "An auditor carries the consortium over with `fedledger auditor upgrade`."
)

_checksummed = lru_cache(maxsize=4096)(to_checksum_address)


class Signature:
    def __init__(self, entry: dict[str, Any]) -> None:
        self.name: str = entry.get("name", "")
        self.inputs: list[Any] = entry["inputs"]
        self.outputs: list[Any] = entry.get("outputs", [])
        self.hash = keccak(text=f"{self.name}({','.join(_types(self.inputs))})")

    def encode(self, args: Sequence[Any]) -> bytes:
        return eth_abi.abi.encode(_types(self.inputs), [_plain(value) for value in args])


@dataclass(frozen=True)
class Artifact:
    code: bytes
    notices: dict[str, str]
    functions: dict[str, Signature]
    """The constructor's name is empty."""
    events: dict[str, Signature]
    errors: dict[bytes, Signature]


@cache
def artifact(name: str) -> Artifact:
    built = json.loads((resources.files("fedledger.contracts") / "artifacts" / f"{name}.json").read_text())

    def signatures(*kinds: str) -> list[Signature]:
        return [Signature(entry) for entry in built["abi"] if entry["type"] in kinds]

    return Artifact(
        bytes.fromhex(built["code"]),
        built["notices"],
        {function.name: function for function in signatures("function", "constructor")},
        {f"0x{event.hash.hex()}": event for event in signatures("event")},
        {error.hash[:4]: error for error in signatures("error")},
    )


@dataclass(frozen=True)
class Transaction:
    """A call that changes a contract, ready to be sent."""

    contract: Contract
    data: bytes
    value: int

    def send(self, sender: Signer, spare_gas: int = 0, shared_account: bool = False) -> Receipt:
        """A sender that has no coin for the gas has a hub send it, if the chain has a `sponsor`."""
        chain = self.contract.chain
        try:
            try:
                return self._send(sender, spare_gas, shared_account)
            except Reverted as refusal:
                # An idle chain's clock stands still, and some nodes judge a call by it.
                if refusal.name == "TooEarly" and refusal.arguments[0] < time.time() and Sender(chain, sender).nudge():
                    return self._send(sender, spare_gas, shared_account)
                raise
        except InsufficientFunds:
            if (
                self.value
                or not chain.sponsor
                or not (receipt := chain.sponsor(sender, self.contract.address, self.data))
            ):
                raise
            return receipt

    def _send(self, sender: Signer, spare_gas: int, shared_account: bool) -> Receipt:
        contract = self.contract
        with contract.explaining_reverts():
            return Sender(contract.chain, sender, shared_account).send(
                contract.address, self.data, self.value, spare_gas
            )


class Contract:
    """What the generated classes in bindings.py share."""

    NAME: ClassVar[str]
    CALLS: ClassVar[tuple[str, ...]] = ()
    """Other contracts whose errors can come back through this one."""
    RECORDS: ClassVar[Mapping[str, Any]] = vars(task)
    """What makes each struct and enum, by its name."""

    def __init__(self, chain: Chain, address: Address) -> None:
        self.chain = chain
        self.address = address
        self._artifact = artifact(self.NAME)
        self._latest: dict[str, tuple[bytes, list[Any]]] = {}

    @classmethod
    def _deploy(cls, chain: Chain, sender: Signer, *args: Any) -> Self:
        built = artifact(cls.NAME)
        with cls.explaining_reverts():
            receipt = Sender(chain, sender).send(None, built.code + (built.functions[""].encode(args) if args else b""))
        assert receipt.created
        return cls(chain, receipt.created)

    def _call(self, function: str, *args: Any, block: str) -> Any:
        """Structs and enums come back as the classes of the same name in fedledger.protocol.task."""
        with self.explaining_reverts():
            returned = self.chain.call(self.address, self._calldata(function, *args), block)
        outputs = self._artifact.functions[function].outputs
        if outputs and not returned:
            raise NotFound(
                f"There is no {self.NAME} contract at {self.address} on this chain. Check the address and the node."
            )
        # A role asks the same thing every second, and decoding takes longer than asking.
        before, values = self._latest.get(function, (None, []))
        if returned != before:
            self._latest[function] = returned, (values := _decode(outputs, returned, self.RECORDS))
        return values[0] if len(values) == 1 else tuple(values)

    def _transaction(self, function: str, *args: Any, value: int = 0) -> Transaction:
        return Transaction(self, self._calldata(function, *args), value)

    def _calldata(self, function: str, *args: Any) -> bytes:
        if not (signature := self._artifact.functions.get(function)):
            raise NotAllowed(FORMER_CONTRACTS)
        return signature.hash[:4] + signature.encode(args)

    def logs(self, first: int, last: int, subject: int | None = None, names: Collection[str] = ()) -> list[Log]:
        """`subject` keeps the events whose first indexed argument, such as the task, is that number."""
        kinds = [topic for topic, event in self._events().items() if event.name in names] or None
        topics = [kinds] if subject is None else [kinds, f"0x{subject:064x}"]
        return self.chain.logs(self.sources(), topics, first, last)

    def sources(self) -> list[Address]:
        """The contracts whose events are this one's history."""
        return [self.address]

    @classmethod
    def _events(cls) -> dict[str, Signature]:
        return artifact(cls.NAME).events

    def events(self, first: int, last: int, subject: int | None = None, names: Collection[str] = ()) -> list[Event]:
        return [self.decode(log) for log in self.logs(first, last, subject, names)]

    def emitted(self, receipt: Receipt) -> list[Event]:
        return [self.decode(log) for log in receipt.logs if _checksummed(log["address"]) in self.sources()]

    @classmethod
    def decode(cls, log: Log) -> Event:
        signature = cls._events()[log["topics"][0]]
        args: dict[str, Any] = {}
        for indexed, data in ((True, "".join(topic[2:] for topic in log["topics"][1:])), (False, log["data"][2:])):
            fields = [field for field in signature.inputs if field["indexed"] == indexed]
            args.update(
                zip((field["name"] for field in fields), _decode(fields, bytes.fromhex(data), cls.RECORDS), strict=True)
            )
        return Event(signature.name, args, int(log["blockNumber"], 16), log["transactionHash"])

    @classmethod
    @contextmanager
    def explaining_reverts(cls) -> Iterator[None]:
        try:
            yield
        except NodeRefusal as refusal:
            for built in map(artifact, (cls.NAME, *cls.CALLS)):
                if error := built.errors.get(refusal.revert_data[:4]):
                    values = _decode(error.inputs, refusal.revert_data[4:], cls.RECORDS)
                    words = {f["name"]: getattr(v, "words", v) for f, v in zip(error.inputs, values, strict=True)}
                    raise Reverted(
                        error.name, built.notices.get(error.name, error.name).format(**words), values
                    ) from None
            if refusal.says("revert"):
                raise Reverted("Unknown", f"The {cls.NAME} contract refused this: {refusal.text}") from None
            raise


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = tuple(vars(value).values())
    return tuple(map(_plain, value)) if isinstance(value, tuple | list) else value


def _types(fields: list[Any]) -> list[str]:
    return [collapse_if_tuple(field) for field in fields]


def _decode(fields: list[Any], data: bytes, records: Mapping[str, Any]) -> list[Any]:
    # Participants choose their text's bytes, and text that is not UTF-8 must not stop its readers.
    values = eth_abi.abi.decode([kind.replace("string", "bytes") for kind in _types(fields)], data)
    return [_typed(field, value, records) for field, value in zip(fields, values, strict=True)]


def _typed(field: dict[str, Any], value: Any, records: Mapping[str, Any]) -> Any:
    kind, _, name = field["internalType"].partition(" ")
    if field["type"] in ("address[]", "tuple[]"):
        element = field | {key: field[key].removesuffix("[]") for key in ("type", "internalType")}
        return tuple(_typed(element, item, records) for item in value)
    if field["type"] == "address":
        return _checksummed(value)
    if kind == "string":
        return value.decode(errors="replace")
    if kind == "enum":
        return records[name](value)
    if kind == "struct":
        parts = zip(field["components"], value, strict=True)
        return records[name.rpartition(".")[2]](*(_typed(part, item, records) for part, item in parts))
    return value
