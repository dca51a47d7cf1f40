"""A connection to any EVM JSON-RPC node, for reading. sending.py gets a transaction mined."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import BadOption, Unavailable
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, Address
from fedledger.protocol.units import GAS_CAP
from fedledger.web_client import NoAnswer, WebClient

Log = dict[str, Any]
Transport = Callable[[Any, list[Any]], Mapping[str, Any]]
"""From a method and its parameters to a JSON-RPC reply, as a web3 provider's `make_request`."""


class Signer(Protocol):
    """eth-account's LocalAccount, which takes half a second to import and which readers do without."""

    @property
    def address(self) -> Address: ...

    @property
    def key(self) -> bytes: ...


_PASSING_TRIES = 6
_PASSING_REFUSALS = (
    "rate limit", "too many requests", "indexing is in progress",
    # A new block arrived during the call, or has not reached this node yet.
    "blockoutofrange", "header not found", "beyond current head", "unknown block", "block not found",
)  # fmt: skip
_LAG_BLOCKS = 64
_QUOTE_SECONDS = 3
_FEW_BLOCKS = 10_000


class NodeRefusal(Unavailable):
    """The node answered with an error."""

    def __init__(self, method: str, error: Mapping[str, Any]) -> None:
        # Providers quote the request's URL, in which they keep their keys.
        self.text = re.sub(r"\w+://\S+", "(a URL)", str(error.get("message", "")))
        super().__init__(f"The chain's node refused {method}: {self.text}")
        data = error.get("data")
        found = re.search(r"0x((?:[0-9a-fA-F]{2})+)$", str(data.get("data") if isinstance(data, dict) else data))
        self.revert_data = bytes.fromhex(found[1]) if found else b""

    def says(self, *phrases: str) -> bool:
        return any(phrase in self.text.lower() for phrase in phrases)


@dataclass
class _HttpRefusal(OSError):
    status_code: int


@dataclass(frozen=True)
class Receipt:
    transaction: str
    sender: Address
    block: int
    gas: int
    succeeded: bool
    created: Address | None
    logs: list[Log]


@dataclass(frozen=True)
class Quote:
    fees: dict[str, int]
    most_gas: int
    until: float


def http_transport(url: str) -> Transport:
    """Plain HTTP requests: importing web3 for its provider would take longer than most commands do."""
    if not url.startswith(("http://", "https://")):
        raise BadOption("The URL of a chain's node must start with http:// or https://.")
    client = WebClient(url)

    def transport(method: str, params: list[Any]) -> Any:
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = client.request(body=json.dumps(call).encode(), headers=["Content-Type: application/json"])
        if reply.status != 200:
            raise _HttpRefusal(reply.status)
        return json.loads(reply.content)

    return transport


class Chain:
    def __init__(self, transport: Transport, confirmations: int = 0, patience: float = 45) -> None:
        """`patience` is how many seconds a transaction waits for a block before it is offered again, or let go."""
        self.transport, self.confirmations, self.patience = transport, confirmations, patience
        self.sponsor: Callable[[Signer, Address, bytes], Receipt | None] | None = None
        """Has someone else pay for a call. It gives None for a contract that takes no such calls."""
        self.nudged = -float("inf")
        self._log_span: int | None = None
        self._quote: Quote | None = None
        self.id = int(self.request("eth_chainId"), 16)

    @classmethod
    def at(cls, url: str, confirmations: int = 0, patience: float = 45) -> Chain:
        return cls(http_transport(url), confirmations, patience)

    @property
    def is_embedded(self) -> bool:
        return self.id == EMBEDDED_CHAIN_ID

    def request(self, method: str, *params: Any) -> Any:
        for pause in islice(pauses(0.25, 8), _PASSING_TRIES):
            try:
                reply = self.transport(method, list(params))
            except (OSError, json.JSONDecodeError, UnicodeDecodeError) as error:
                # A web3 provider's error quotes the URL, and providers put API keys there.
                status = getattr(getattr(error, "response", error), "status_code", None)
                if status == 413:
                    raise NodeRefusal(method, {"message": "the request or its answer is too large"}) from None
                if status != 429:
                    cause = (
                        f"HTTP {status}" if status else error if isinstance(error, NoAnswer) else type(error).__name__
                    )
                    raise Unavailable(
                        f"The chain's node does not answer ({cause}). Check its URL, and that it runs."
                    ) from None
            else:
                if not reply.get("error"):
                    return reply["result"]
                refusal = NodeRefusal(method, reply["error"])
                if not refusal.says(*_PASSING_REFUSALS):
                    raise refusal
            time.sleep(pause)
        raise Unavailable("The chain's node keeps limiting the rate of requests, or lags. Use another node.")

    def block_number(self) -> int:
        return int(self.request("eth_blockNumber"), 16)

    def block(self, number: int | None = None, transactions: bool = False) -> dict[str, Any]:
        """The header, by default of the latest block; nothing if the chain is not that long."""
        return self.request("eth_getBlockByNumber", "latest" if number is None else hex(number), transactions) or {}

    def block_before(self, moment: int, first: int) -> int:
        """One from `first` on that is not much older. A contract's own block.number is another chain's on a roll-up."""
        last = first if self.is_embedded else self.block_number()
        while last - first > _FEW_BLOCKS:
            middle = (first + last) // 2
            first, last = (middle, last) if int(self.block(middle)["timestamp"], 16) < moment else (first, middle)
        return first

    def balance(self, address: Address) -> int:
        return int(self.request("eth_getBalance", address, "latest"), 16)

    def nonce(self, address: Address, block: str = "latest") -> int:
        return int(self.request("eth_getTransactionCount", address, block), 16)

    def code(self, address: Address) -> bytes:
        return bytes.fromhex(self.request("eth_getCode", address, "latest")[2:])

    def call(self, address: Address, data: bytes, block: str = "latest") -> bytes:
        return bytes.fromhex(self.request("eth_call", {"to": address, "data": f"0x{data.hex()}"}, block)[2:])

    def quote(self) -> Quote:
        """No mark-up on the node's suggestion: it follows recent tips, so on a quiet chain a mark-up would compound."""
        if not self._quote or time.monotonic() > self._quote.until:
            latest = self.block()
            if (base_fee := latest.get("baseFeePerGas")) is None:
                fees = {"gasPrice": int(self.request("eth_gasPrice"), 16)}
            else:
                tip = int(self.request("eth_maxPriorityFeePerGas"), 16)
                fees = {"maxFeePerGas": 2 * int(base_fee, 16) + tip, "maxPriorityFeePerGas": tip}
            self._quote = Quote(fees, min(GAS_CAP, int(latest["gasLimit"], 16)), time.monotonic() + _QUOTE_SECONDS)
        return self._quote

    def logs(self, addresses: list[Address], topics: list[Any], first: int, last: int) -> list[Log]:
        for pause in islice(pauses(0.25, 8), _PASSING_TRIES):
            found = self._logs_in_spans({"address": addresses, "topics": topics}, first, last)
            if self.is_embedded or not self._is_cut_short(found, addresses, topics, first, last):
                return found
            time.sleep(pause)
        raise Unavailable("The chain's node lags, and keeps leaving out the latest events. Use another node.")

    def receipt(self, transaction: str) -> Receipt | None:
        raw = self.request("eth_getTransactionReceipt", transaction)
        if raw is None:
            return None
        created = to_checksum_address(raw["contractAddress"]) if raw.get("contractAddress") else None
        block, gas = int(raw["blockNumber"], 16), int(raw["gasUsed"], 16)
        return Receipt(
            transaction, to_checksum_address(raw["from"]), block, gas, raw["status"] == "0x1", created, raw["logs"]
        )

    def _logs_in_spans(self, query: dict[str, Any], first: int, last: int) -> list[Log]:
        """Nodes limit a query's range in ways that they word differently, so any refusal halves it."""
        found: list[Log] = []
        while first <= last:
            end = min(last, first + self._log_span - 1) if self._log_span else last
            try:
                found += self.request("eth_getLogs", query | {"fromBlock": hex(first), "toBlock": hex(end)})
            except NodeRefusal:
                if end == first:
                    raise
                self._log_span = (end - first + 1) // 2
                continue
            if self._log_span == end - first + 1:  # the refusal may have been of one crowded stretch
                self._log_span += self._log_span // 4 + 1
            first = end + 1
        return found

    def _is_cut_short(
        self, found: list[Log], addresses: list[Address], topics: list[Any], first: int, last: int
    ) -> bool:
        """A node that lags may end a range early in silence.

        Asked for one block by its hash, it must answer or refuse.
        """
        after = max(first - 1, last - _LAG_BLOCKS, *(int(log["blockNumber"], 16) for log in found[-1:]))
        for number in range(last, after, -1):
            if not (header := self.block(number)):
                return True
            is_likely = any(_is_in_bloom(address, header["logsBloom"]) for address in addresses)
            query = {"address": addresses, "topics": topics, "blockHash": header["hash"]}
            if is_likely and self.request("eth_getLogs", query):
                return True
        return False


def _is_in_bloom(address: Address, bloom: str) -> bool:
    digest = keccak(hexstr=address)
    return all(int(bloom, 16) >> (int.from_bytes(digest[at : at + 2]) % 2048) & 1 for at in (0, 2, 4))
