"""Getting a transaction mined, once.

After a broadcast nothing here gives up until the nonce is settled. Someone who is told that a payment failed pays
again.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from fedledger.contracts.chain import Chain, NodeRefusal, Receipt, Signer
from fedledger.progress import notify
from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import InsufficientFunds, Reverted, TooLarge, Unavailable
from fedledger.protocol.task import Address
from fedledger.protocol.units import in_ether

_NONCE_RACES = 5
_FEE_RAISE = 1.3  # nodes replace a waiting transaction only for a tenth more or so
_FEE_RAISES = 8
_NUDGE_SECONDS = 60
_SLOW_SECONDS = 1
_POLLS_TO_FILL_A_GAP = 3
_TRANSFER_GAS = 21_000
_NO_FUNDS = ("insufficient funds", "outoffunds", "exceeds allowance", "enough funds", "exceeds account balance")
_UNDERPRICED = ("underpriced", "less than block base fee")
_KNOWN = ("nonce too low", "already known", "already imported", "known transaction", "alreadyknown", "oldnonce")


class _NonceTaken(Reverted):
    """This transaction can never be mined now, so it is safe to make it again."""

    def __init__(self) -> None:
        super().__init__("Overtaken", "Another transaction from this account was mined in its place. Try again.")


@dataclass(frozen=True)
class Sender:
    chain: Chain
    account: Signer
    shared_account: bool = False
    """A role's key is its own, so what an earlier run left stuck is replaced; a shared one's is queued behind."""

    def send(self, to: Address | None, data: bytes = b"", value: int = 0, spare_gas: int = 0) -> Receipt:
        """`spare_gas` covers work that depends on who else acts before this is mined, which no estimate can see."""
        # A command and a running role may share a key. Money is never sent twice unasked: the other may be our own.
        for _ in range(0 if value else _NONCE_RACES):
            with suppress(_NonceTaken):
                return self._send_once(to, data, value, spare_gas)
        return self._send_once(to, data, value, spare_gas)

    def nudge(self) -> bool:
        """Makes an idle chain mine a block, and says whether it did.

        A wrong clock here must not cost gas without end.
        """
        if time.monotonic() < self.chain.nudged + _NUDGE_SECONDS:
            return False
        self.chain.nudged = time.monotonic()
        return self.send(self.account.address).succeeded

    def estimate(self, to: Address | None, data: bytes, value: int = 0) -> int:
        call = {"from": self.account.address, "data": f"0x{data.hex()}", "value": hex(value)}
        return int(self.chain.request("eth_estimateGas", call | ({"to": to} if to else {}), "pending"), 16)

    def _send_once(self, to: Address | None, data: bytes, value: int, spare_gas: int) -> Receipt:
        chain, address = self.chain, self.account.address
        try:
            gas, most_gas = self.estimate(to, data, value), chain.quote().most_gas
            if gas > most_gas:
                raise TooLarge(f"This needs {gas:,} gas, and a transaction on this chain may use {most_gas:,}.")
            unsigned = {"chainId": chain.id, "data": data, "value": value} | ({"to": to} if to else {})
            unsigned["gas"] = min(most_gas, gas + gas // 8 + spare_gas)
            unsigned["nonce"] = chain.nonce(address, "pending" if self.shared_account else "latest")
            receipt = _Flight(self, unsigned).land()
        except NodeRefusal as refusal:
            if refusal.says(*_NO_FUNDS):
                raise InsufficientFunds(
                    f"{address} holds {in_ether(chain.balance(address))}, too little for {in_ether(value)} plus gas. "
                    "Fund it; on the embedded chain, with `fedledger network fund`."
                ) from None
            raise
        if not receipt.succeeded:
            raise Reverted(
                "Overtaken", f"Transaction {receipt.transaction} reverted: the chain moved on before it was mined."
            )
        return receipt


@dataclass
class _Flight:
    """One nonce, and every offer that was made for it."""

    sender: Sender
    unsigned: dict[str, Any]
    fees: dict[str, int] = field(default_factory=dict)
    offers: dict[str, str] = field(default_factory=dict)
    """Each one's bytes, by its hash."""
    gap_polls: int = 0

    def land(self) -> Receipt:
        chain, waits, said = self.sender.chain, pauses(0.004, _SLOW_SECONDS), ""
        self._take_off()
        offered = time.monotonic()
        while True:
            pause, news = next(waits), "is not yet mined"
            try:
                if (receipt := self._receipt()) and self._is_confirmed(receipt):
                    return receipt
                if pause >= _SLOW_SECONDS:
                    self._keep_minable()
                if time.monotonic() > offered + chain.patience:
                    offered = time.monotonic()
                    self._offer()
            except (Unavailable, OSError) as error:
                news = f"may be mined or not. {str(error).rstrip('.')}"
            if time.monotonic() - offered > 10 * _SLOW_SECONDS or "may be" in news:
                if news != said:
                    notify(f"Transaction {next(iter(self.offers))} {news}. Waiting; do not repeat it.", warning=True)
                said = news
            time.sleep(pause)

    def _take_off(self) -> None:
        """Only a node's plain refusal of the first offers shows that nothing is on its way."""
        for _ in range(_FEE_RAISES):
            try:
                return self._offer()
            except NodeRefusal as refusal:
                if not refusal.says(*_UNDERPRICED):
                    raise
            except Unavailable, OSError:
                if not self.offers:
                    raise
                return None
        raise Unavailable("The chain's node finds every fee too low. Try again later.")

    def _offer(self) -> None:
        chain = self.sender.chain
        if len(self.offers) < _FEE_RAISES:
            quoted = chain.quote().fees
            self.fees = {name: max(fee, math.ceil(self.fees.get(name, 0) * _FEE_RAISE)) for name, fee in quoted.items()}
        its_hash, raw = self._signed(self.unsigned)
        self.offers[its_hash] = raw
        self._broadcast(raw)

    def _signed(self, transaction: dict[str, Any]) -> tuple[str, str]:
        from fedledger.contracts.signing import signed

        return signed(transaction | self.fees, self.sender.account.key)

    def _broadcast(self, raw: str) -> None:
        try:
            self.sender.chain.request("eth_sendRawTransaction", raw)
        except NodeRefusal as refusal:
            if not refusal.says(*_KNOWN):
                raise

    def _receipt(self) -> Receipt | None:
        """Asked afresh each time, since a reorganisation takes it away."""
        return next(filter(None, map(self.sender.chain.receipt, reversed(self.offers))), None)

    def _is_confirmed(self, receipt: Receipt) -> bool:
        """A chain that mines only for transactions may never add the blocks, so each gets the chain's patience."""
        chain, head, since = self.sender.chain, receipt.block, time.monotonic()
        waits = pauses(0.05, _SLOW_SECONDS)
        while head < receipt.block + chain.confirmations:
            if time.monotonic() - since > chain.patience:
                notify(
                    f"Transaction {receipt.transaction} is mined, but no more blocks come to confirm it.", warning=True
                )
                break
            time.sleep(next(waits))
            if (number := chain.block_number()) > head:
                head, since = number, time.monotonic()
        return not chain.confirmations or self._receipt() == receipt

    def _keep_minable(self) -> None:
        chain, account, nonce = self.sender.chain, self.sender.account, self.unsigned["nonce"]
        if (mined := chain.nonce(account.address)) > nonce:
            if self._winner() not in (None, *self.offers):
                raise _NonceTaken
            return
        # A reorganisation, or a host that was restored, may have lost this transaction and those before it.
        self.gap_polls = self.gap_polls + 1 if chain.nonce(account.address, "pending") < nonce else 0
        if self.gap_polls >= _POLLS_TO_FILL_A_GAP:
            filler = {"chainId": chain.id, "to": account.address, "value": 0, "gas": _TRANSFER_GAS}
            for lost in range(mined, nonce):
                self._broadcast(self._signed(filler | {"nonce": lost})[1])
        self._broadcast(next(reversed(self.offers.values())))

    def _winner(self) -> str | None:
        """The hash of the transaction that used the nonce. A missing receipt proves nothing, since the node may lag."""
        chain, own, nonce = self.sender.chain, self.sender.account.address.lower(), self.unsigned["nonce"]
        for number in range(chain.block_number(), -1, -1):
            block = chain.block(number, transactions=True)
            used = {int(one["nonce"], 16): one for one in block.get("transactions", ()) if one["from"].lower() == own}
            if nonce in used:
                return str(used[nonce]["hash"])
            if not block or min(used, default=nonce) < nonce:
                break
        return None
