"""Sending members' calls at the hub's expense."""

import threading

import eth_abi.abi
from eth_abi.exceptions import DecodingError

from fedledger.contracts.binding import Transaction, artifact
from fedledger.contracts.forwarding import REQUEST, takes_anyones_call, takes_forwarded_calls
from fedledger.contracts.governance import Ledger, Rounds
from fedledger.contracts.sending import Sender
from fedledger.hub.limits import Allowance
from fedledger.hub.watch import Caller
from fedledger.protocol.errors import InsufficientFunds, NotAllowed, Unavailable
from fedledger.protocol.task import Address

# With these, anyone can become a member or recover a key, and a suspended member can defend itself and get its money.
_FOR_OUTSIDERS = {
    "Consortium": ("register", "enter", "offerKey", "takeKey"),
    "Tasks": ("withdraw", "appeal", "advance", "lapse"),
}


class Sponsor:
    def __init__(self, key: bytes) -> None:
        self._key, self._lock = key, threading.Lock()

    def send(self, ledger: Ledger, caller: Caller, gas: Allowance, to: Address, data: bytes) -> bytes:
        """Returns the transaction's hash, once it is mined."""
        from eth_account import Account  # slow to import, and most hubs never need it

        if not _is_allowed(ledger, caller, to, data):
            raise NotAllowed("A hub pays only for calls of the consortium's contracts, and for few of an outsider's.")
        account, target = Account.from_key(self._key), Rounds(ledger.chain, to)
        with self._lock:
            with target.explaining_reverts():
                if not gas.take(Sender(ledger.chain, account).estimate(to, data)):
                    raise Unavailable("This member has used up the gas that the hub pays for in an hour.")
            try:
                return bytes.fromhex(Transaction(target, data, 0).send(account, shared_account=True).transaction[2:])
            except InsufficientFunds:
                raise Unavailable(f"It has no coin to pay for gas. Its operator must fund {account.address}.") from None


def _is_allowed(ledger: Ledger, caller: Caller, to: Address, data: bytes) -> bool:
    if takes_anyones_call(ledger, to, data):
        return caller.is_admitted
    if to != ledger.tasks.trusted_forwarder() or data[:4] != artifact("Forwarder").functions["execute"].hash[:4]:
        return False
    try:
        ((sender, target, _, _, _, call, _),) = eth_abi.abi.decode([REQUEST], data[4:])
    except DecodingError:
        return False
    open_to_all = (artifact(name).functions[one].hash[:4] for name, some in _FOR_OUTSIDERS.items() for one in some)
    is_own_and_open = sender == caller.key.lower() and call[:4] in open_to_all
    return takes_forwarded_calls(ledger, target) and (caller.is_admitted or is_own_and_open)
