"""Calls that a member signs and someone else pays for, through OpenZeppelin's ERC-2771 forwarder."""

from dataclasses import dataclass

from eth_utils.crypto import keccak

from fedledger.contracts.binding import artifact
from fedledger.contracts.bindings import ForwarderBinding, VaultBinding
from fedledger.contracts.chain import Receipt, Signer
from fedledger.contracts.governance import PHASE_CHANGE_GAS, Ledger
from fedledger.contracts.sending import Sender
from fedledger.protocol.signatures import Domain, sign
from fedledger.protocol.task import Address

REQUEST = "(address,address,uint256,uint256,uint48,bytes,bytes)"

_TYPE = "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,uint48 deadline,bytes data)"
_PERMIT = keccak(text="permit(address,address,uint256,uint256,uint8,bytes32,bytes32)")[:4]
_VALID_SECONDS = 600


def takes_anyones_call(ledger: Ledger, to: Address, data: bytes) -> bool:
    """Whether the call carries its own signatures, so that its sender does not matter."""
    if data[:4] == _PERMIT:
        return to == VaultBinding(ledger.chain, ledger.tasks.vault()).token()
    functions = artifact("Rounds").functions
    return to == ledger.tasks.board.address and any(
        data[:4] == functions[n].hash[:4] for n in ("settle", "merge", "post")
    )


def takes_forwarded_calls(ledger: Ledger, to: Address) -> bool:
    contracts = (ledger.consortium, ledger.tasks, ledger.tasks.board, ledger.registry, ledger.hubs)
    return any(contract and contract.address.lower() == to.lower() for contract in contracts)


@dataclass(frozen=True)
class Forwarded:
    """A signed call. Its nonce lets it happen once at most, however many hubs are given it."""

    forwarder: ForwarderBinding
    data: bytes
    signer: Address
    nonce: int
    deadline: int
    first_block: int

    @classmethod
    def of(cls, ledger: Ledger, signer: Signer, to: Address, call: bytes) -> Forwarded:
        chain, forwarder = ledger.chain, ForwarderBinding(ledger.chain, ledger.tasks.trusted_forwarder())
        first_block, gas = chain.block_number(), Sender(chain, signer).estimate(to, call) + PHASE_CHANGE_GAS
        nonce, deadline = forwarder.nonces(signer.address), ledger.tasks.clock() + _VALID_SECONDS
        fields = signer.address, to, 0, gas, nonce, deadline, keccak(call)
        signature = sign(signer.key, Domain(chain.id, forwarder.address, "1").digest(_TYPE, *fields))
        data = forwarder.execute((signer.address, to, 0, gas, deadline, call, signature), value=0).data
        return cls(forwarder, data, signer.address, nonce, deadline, first_block)

    def receipt(self) -> Receipt | None:
        """Of the transaction that made this very call, if one has."""
        chain = self.forwarder.chain
        for event in self.forwarder.events(self.first_block, chain.block_number(), int(self.signer, 16)):
            sent = chain.request("eth_getTransactionByHash", event.transaction)
            if event.args["nonce"] == self.nonce and sent and self.data.hex() in sent["input"]:
                return chain.receipt(event.transaction)
        return None

    def may_yet_happen(self, now: int) -> bool:
        return now <= self.deadline and self.forwarder.nonces(self.signer) == self.nonce
