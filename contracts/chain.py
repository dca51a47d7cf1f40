"""A connection to any EVM JSON-RPC node: reading, and getting a transaction mined."""

import json
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol
from urllib.parse import urlsplit

import httpx
from eth_utils.address import to_checksum_address

from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import BadOption, InsufficientFunds, Reverted, Unavailable
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, Address
from fedledger.protocol.units import ETHER

GAS_CAP = 2**24
CODE_LIMIT = 24_576

Log = dict[str, Any]
Transport = Callable[[Any, list[Any]], Mapping[str, Any]]
"""From a method and its parameters to a JSON-RPC reply, as a web3 provider's `make_request`."""


class Signer(Protocol):
    """eth-account's LocalAccount, which takes half a second to import and which readers do without."""

    @property
    def address(self) -> Address: ...

    def sign_transaction(self, transaction: Any, /) -> Any: ...


_RATE_LIMIT_TRIES = 6
# The last two mean that a new block arrived during the call, or has not reached this node yet.
_PASSING_REFUSALS = ("rate limit", "too many requests", "blockoutofrange", "header not found")
_NONCE_RACES = 5
_FEE_RAISE = 1.3  # nodes replace a waiting transaction only for a tenth more or so
_FEE_RAISES = 8
_QUOTE_SECONDS = 3
_POLL_SECONDS = 0.5


class NodeRefusal(Unavailable):
    """The node answered with an error."""

    def __init__(self, method: str, error: dict[str, Any]) -> None:
        self.text = str(error.get("message", ""))
        super().__init__(f"The chain's node refused {method}: {self.text}")
        data = error.get("data")
        self.revert_data = bytes.fromhex(data[2:]) if isinstance(data, str) and data.startswith("0x") else b""

    def says(self, *phrases: str) -> bool:
        return any(phrase in self.text.lower() for phrase in phrases)


class _NonceTaken(Reverted):
    """This transaction can never be mined now, so it is safe to make it again."""

    def __init__(self) -> None:
        super().__init__("Overtaken", "Another transaction from this account was mined first. Try again.")


@dataclass(frozen=True)
class Receipt:
    transaction: str
    sender: Address
    block: int
    gas: int
    succeeded: bool
    created: Address | None
    logs: list[Log]


class Chain:
    def __init__(self, transport: Transport, confirmations: int = 0, patience: float = 45) -> None:
        """`patience` is how many seconds a transaction may wait before it is sent again at a higher fee."""
        self._transport = transport
        self._confirmations = confirmations
        self._patience = patience
        self._log_span: int | None = None
        self._quote: tuple[float, dict[str, int]] = 0, {}
        self.id = int(self.request("eth_chainId"), 16)

    @classmethod
    def at(cls, url: str, confirmations: int = 0, patience: float = 45) -> "Chain":
        """Plain HTTP requests: importing web3 for its provider would take longer than most commands do."""
        if not url.startswith(("http://", "https://")):
            raise BadOption("The URL of a chain's node must start with http:// or https://.")
        is_local = urlsplit(url).hostname in ("127.0.0.1", "localhost")
        client = httpx.Client(timeout=60, trust_env=not is_local, verify=url.startswith("https"))

        def transport(method: str, params: list[Any]) -> Any:
            return (
                client.post(url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
                .raise_for_status()
                .json()
            )

        return cls(transport, confirmations, patience)

    @property
    def is_embedded(self) -> bool:
        """The embedded chain never reorganises, and can wake those who watch it."""
        return self.id == EMBEDDED_CHAIN_ID

    def request(self, method: str, *params: Any) -> Any:
        for pause in islice(pauses(0.25, 8), _RATE_LIMIT_TRIES):
            try:
                reply = self._transport(method, list(params))
            except (OSError, httpx.HTTPError, json.JSONDecodeError) as error:
                # The error's own text holds the URL, and providers put API keys there.
                status = getattr(getattr(error, "response", None), "status_code", None)
                if status != 429:
                    cause = f"HTTP {status}" if status else type(error).__name__
                    raise Unavailable(
                        f"The chain's node does not answer ({cause}). Check its URL, and that it runs."
                    ) from None
            else:
                if "error" not in reply:
                    return reply["result"]
                refusal = NodeRefusal(method, reply["error"])
                if not refusal.says(*_PASSING_REFUSALS):
                    raise refusal
            time.sleep(pause)
        raise Unavailable("The chain's node keeps limiting the rate of requests, or lags. Use another node.")

    def block_number(self) -> int:
        return int(self.request("eth_blockNumber"), 16)

    def block(self, number: int | None = None) -> dict[str, Any]:
        """The header, by default of the latest block; nothing if the chain is not that long."""
        return self.request("eth_getBlockByNumber", "latest" if number is None else hex(number), False) or {}

    def balance(self, address: Address) -> int:
        return int(self.request("eth_getBalance", address, "latest"), 16)

    def code(self, address: Address) -> bytes:
        return bytes.fromhex(self.request("eth_getCode", address, "latest")[2:])

    def call(self, address: Address, data: bytes, block: str = "latest") -> bytes:
        return bytes.fromhex(self.request("eth_call", {"to": address, "data": f"0x{data.hex()}"}, block)[2:])

    def watch(self, address: Address, data: bytes, known: list[tuple[int, int]]) -> None:
        """Pause until it is worth calling a view again: `known` pairs the places of its words with their values."""
        if self.is_embedded:
            self.request("fedledger_watch", {"to": address, "data": f"0x{data.hex()}"}, known)
        else:
            time.sleep(_POLL_SECONDS)

    def logs(self, addresses: list[Address], topics: list[Any], first: int, last: int) -> list[Log]:
        """Nodes limit a query's range in ways that they word differently, so any refusal halves it."""
        found: list[Log] = []
        while first <= last:
            end = min(last, first + self._log_span - 1) if self._log_span else last
            query = {"address": addresses, "topics": topics, "fromBlock": hex(first), "toBlock": hex(end)}
            try:
                found += self.request("eth_getLogs", query)
                first = end + 1
            except NodeRefusal:
                if end == first:
                    raise
                self._log_span = (end - first + 1) // 2
        return found

    def receipt(self, transaction: str) -> Receipt | None:
        raw = self.request("eth_getTransactionReceipt", transaction)
        if raw is None:
            return None
        created = to_checksum_address(raw["contractAddress"]) if raw.get("contractAddress") else None
        block, gas = int(raw["blockNumber"], 16), int(raw["gasUsed"], 16)
        return Receipt(
            transaction, to_checksum_address(raw["from"]), block, gas, raw["status"] == "0x1", created, raw["logs"]
        )

    def send(
        self,
        account: Signer,
        to: Address | None,
        data: bytes = b"",
        value: int = 0,
        spare_gas: int = 0,
        shared_account: bool = False,
    ) -> Receipt:
        """Send a transaction and wait until it is confirmed.

        `spare_gas` covers work that depends on who else acts before this is mined, which no estimate can see.
        A role's key is its own, so what an earlier run left stuck is replaced; a `shared_account` is queued behind.
        """
        # A command and a running role may share a key. Money is never sent twice unasked: the other may be our own.
        for _ in range(0 if value else _NONCE_RACES):
            with suppress(_NonceTaken):
                return self._send_once(account, to, data, value, spare_gas, shared_account)
        return self._send_once(account, to, data, value, spare_gas, shared_account)

    def _send_once(
        self, account: Signer, to: Address | None, data: bytes, value: int, spare_gas: int, shared_account: bool
    ) -> Receipt:
        call = {"from": account.address, "data": f"0x{data.hex()}", "value": hex(value)} | ({"to": to} if to else {})
        try:
            gas = int(self.request("eth_estimateGas", call), 16)
            nonce = self._nonce(account.address, "pending" if shared_account else "latest")
            unsigned = {"chainId": self.id, "nonce": nonce, "data": data, "value": value}
            unsigned |= {"gas": min(GAS_CAP, gas + gas // 8 + spare_gas)} | ({"to": to} if to else {})
            receipt = self._mine(account, unsigned)
        except NodeRefusal as refusal:
            if refusal.says("insufficient funds", "outoffunds", "exceeds allowance"):
                held = self.balance(account.address) / ETHER
                raise InsufficientFunds(
                    f"{account.address} holds {held:g} ETH, too little for {value / ETHER:g} ETH plus gas. "
                    "Fund it; on the embedded chain, with `fedledger network fund`."
                ) from None
            raise
        if not receipt.succeeded:
            raise Reverted(
                "Overtaken", f"Transaction {receipt.transaction} reverted: the chain moved on before it was mined."
            )
        return receipt

    def _mine(self, account: Signer, unsigned: dict[str, Any]) -> Receipt:
        sent: list[str] = []
        fees: dict[str, int] = {}
        for _ in range(_FEE_RAISES):
            fees = {name: max(fee, math.ceil(fees.get(name, 0) * _FEE_RAISE)) for name, fee in self._fees().items()}
            signed = account.sign_transaction(unsigned | fees)
            sent.append(signed.hash.to_0x_hex())
            try:
                self.request("eth_sendRawTransaction", signed.raw_transaction.to_0x_hex())
            except NodeRefusal as refusal:
                if refusal.says("underpriced", "less than block base fee"):
                    continue
                if refusal.says("nonce too low") and not any(map(self.receipt, sent)):
                    raise _NonceTaken from None
                if not refusal.says("nonce too low", "already known", "already imported"):
                    raise
            if receipt := self._confirmed(sent, account.address, unsigned["nonce"]):
                return receipt
        raise Unavailable(
            f"Transaction {sent[-1]} is still not mined after {_FEE_RAISES} offers. Check that the chain makes blocks."
        )

    def _fees(self) -> dict[str, int]:
        if time.monotonic() > self._quote[0]:
            self._quote = time.monotonic() + _QUOTE_SECONDS, self._ask_fees()
        return self._quote[1]

    def _ask_fees(self) -> dict[str, int]:
        """No mark-up on the node's suggestion: it follows recent tips, so on a quiet chain a mark-up would compound."""
        base_fee = self.block().get("baseFeePerGas")
        if base_fee is None:
            return {"gasPrice": int(self.request("eth_gasPrice"), 16)}
        tip = int(self.request("eth_maxPriorityFeePerGas"), 16)
        return {"maxFeePerGas": 2 * int(base_fee, 16) + tip, "maxPriorityFeePerGas": tip}

    def _confirmed(self, sent: list[str], sender: Address, nonce: int) -> Receipt | None:
        """Asks for the receipt afresh each time, since a reorganisation takes it away."""
        give_up, waits = time.monotonic() + self._patience, pauses(0.004, 1)
        while True:
            pause = next(waits)
            receipt = next(filter(None, map(self.receipt, reversed(sent))), None)
            if receipt and (not self._confirmations or self.block_number() >= receipt.block + self._confirmations):
                return receipt
            if not receipt and time.monotonic() > give_up:
                return None
            if not receipt and pause >= 1:
                self._require_minable(sent, sender, nonce)
            time.sleep(pause)

    def _require_minable(self, sent: list[str], sender: Address, nonce: int) -> None:
        """Waiting is in vain if the nonce went to another transaction, or the node has lost this or an earlier one."""
        if (mined := self._nonce(sender, "latest")) > nonce:
            if not any(map(self.receipt, sent)):
                raise _NonceTaken
        elif self._nonce(sender, "pending") <= nonce and (
            mined < nonce or not self.request("eth_getTransactionByHash", sent[-1])
        ):
            raise Reverted("Overtaken", "A reorganisation undid this transaction, or an earlier one. Try again.")

    def _nonce(self, sender: Address, block: str) -> int:
        return int(self.request("eth_getTransactionCount", sender, block), 16)
