"""Calls a contract through its shipped ABI, and turns its reverts into sentences.

web3's contract objects match every call against the whole ABI, which costs more than the request itself.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import Any, ClassVar, Self

import eth_abi.abi
from eth_utils.abi import collapse_if_tuple
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from fedledger.contracts.chain import Chain, Log, NodeRefusal, Receipt, Signer
from fedledger.protocol import task
from fedledger.protocol.errors import BadInput, Reverted
from fedledger.protocol.history import Event
from fedledger.protocol.task import Address

_checksummed = lru_cache(maxsize=4096)(to_checksum_address)


class Signature:
    def __init__(self, entry: dict[str, Any]) -> None:
        self.name: str = entry.get("name", "")
        self.inputs: list[Any] = entry["inputs"]
        self.outputs: list[Any] = entry.get("outputs", [])
        self.hash = keccak(text=f"{self.name}({','.join(_types(self.inputs))})")

    def encode(self, args: Sequence[Any]) -> bytes:
        return eth_abi.abi.encode(_types(self.inputs), args)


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


class Contract:
    NAME: ClassVar[str]
    CALLS: ClassVar[tuple[str, ...]] = ()
    """Other contracts whose errors can come back through this one."""

    def __init__(self, chain: Chain, address: Address) -> None:
        self.chain = chain
        self.address = address
        self._artifact = artifact(self.NAME)

    @classmethod
    def deploy(cls, chain: Chain, account: Signer, *args: Any) -> Self:
        built = artifact(cls.NAME)
        with cls._explained():
            receipt = chain.send(account, None, built.code + (built.functions[""].encode(args) if args else b""))
        assert receipt.created
        return cls(chain, receipt.created)

    def call(self, function: str, *args: Any, block: str = "latest") -> Any:
        """Structs and enums come back as the classes of the same name in fedledger.protocol.task."""
        signature = self._artifact.functions[function]
        with self._explained():
            returned = self.chain.call(self.address, signature.hash[:4] + signature.encode(args), block)
        if not returned:
            raise BadInput(
                f"There is no {self.NAME} contract at {self.address} on this chain. Check the address and the node."
            )
        values = _decode(signature.outputs, returned)
        return values[0] if len(values) == 1 else values

    def send(self, account: Signer, function: str, *args: Any, value: int = 0, spare_gas: int = 0) -> Receipt:
        with self._explained():
            return self.chain.send(account, self.address, self.calldata(function, *args), value, spare_gas)

    def calldata(self, function: str, *args: Any) -> bytes:
        signature = self._artifact.functions[function]
        return signature.hash[:4] + signature.encode(args)

    def logs(self, first: int, last: int, subject: int | None = None, names: Collection[str] = ()) -> list[Log]:
        """`subject` keeps the events whose first indexed argument, such as the task, is that number."""
        kinds = [topic for topic, event in self._artifact.events.items() if event.name in names] or None
        topics = [kinds] if subject is None else [kinds, f"0x{subject:064x}"]
        return self.chain.logs([self.address], topics, first, last)

    def events(self, first: int, last: int, subject: int | None = None, names: Collection[str] = ()) -> list[Event]:
        return [self.decode(log) for log in self.logs(first, last, subject, names)]

    def emitted(self, receipt: Receipt) -> list[Event]:
        return [self.decode(log) for log in receipt.logs if log["address"].lower() == self.address.lower()]

    @classmethod
    def decode(cls, log: Log) -> Event:
        signature = artifact(cls.NAME).events[log["topics"][0]]
        args: dict[str, Any] = {}
        for indexed, data in ((True, "".join(topic[2:] for topic in log["topics"][1:])), (False, log["data"][2:])):
            fields = [field for field in signature.inputs if field["indexed"] == indexed]
            args.update(zip((field["name"] for field in fields), _decode(fields, bytes.fromhex(data)), strict=True))
        return Event(signature.name, args, int(log["blockNumber"], 16), log["transactionHash"])

    @classmethod
    @contextmanager
    def _explained(cls) -> Iterator[None]:
        try:
            yield
        except NodeRefusal as refusal:
            for built in map(artifact, (cls.NAME, *cls.CALLS)):
                if error := built.errors.get(refusal.revert_data[:4]):
                    values = _decode(error.inputs, refusal.revert_data[4:])
                    words = {f["name"]: getattr(v, "words", v) for f, v in zip(error.inputs, values, strict=True)}
                    raise Reverted(
                        error.name, built.notices.get(error.name, error.name).format(**words), values
                    ) from None
            if refusal.says("revert"):
                raise Reverted("Unknown", f"The {cls.NAME} contract refused this: {refusal.text}") from None
            raise


def _types(fields: list[Any]) -> list[str]:
    return [collapse_if_tuple(field) for field in fields]


def _decode(fields: list[Any], data: bytes) -> list[Any]:
    # Participants choose their names' bytes, and a name that is not UTF-8 must not stop its readers.
    types = [kind.replace("string", "bytes") for kind in _types(fields)]
    return [_typed(field, value) for field, value in zip(fields, eth_abi.abi.decode(types, data), strict=True)]


def _typed(field: dict[str, Any], value: Any) -> Any:
    kind, _, name = field["internalType"].partition(" ")
    if field["type"] == "address":
        return _checksummed(value)
    if field["type"] == "address[]":
        return tuple(map(_checksummed, value))
    if kind == "string":
        return value.decode(errors="replace")
    if kind == "enum":
        return getattr(task, name)(value)
    if kind == "struct":
        return getattr(task, name.rpartition(".")[2])(*map(_typed, field["components"], value))
    return value
