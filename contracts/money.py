"""Paying into the vault, in the chain's coin or in the consortium's token."""

from contextlib import suppress

from eth_utils.crypto import keccak

from fedledger.contracts.bindings import TokenBinding, VaultBinding
from fedledger.contracts.chain import Chain, NodeRefusal, Signer
from fedledger.contracts.governance import Ledger
from fedledger.protocol.errors import BadOption, InsufficientFunds, NotFound, Reverted
from fedledger.protocol.signatures import sign, typed_digest, words
from fedledger.protocol.task import NO_ADDRESS, Address
from fedledger.protocol.units import Currency

_PERMIT = "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)"
_PERMIT_SECONDS = 3600
_MOST_DECIMALS = 24
# Tokens whose balances move by themselves keep shares behind them, and the well-known ones show them so.
_SIGNS_OF_REBASING = ("sharesOf", "scaledBalanceOf", "creditsBalanceOf", "gonsForBalance")


def currency_of(ledger: Ledger) -> Currency:
    if ledger.version == 1 or (token := VaultBinding(ledger.chain, ledger.tasks.vault()).token()) == NO_ADDRESS:
        return Currency()
    return _described(TokenBinding(ledger.chain, token))


def fit_currency(chain: Chain, address: Address) -> Currency:
    """Refuses what can be seen in advance. The vault refuses a token that takes a fee, or shrinks, when it does so."""
    try:
        currency = _described(TokenBinding(chain, address))
    except Reverted, NotFound:
        raise BadOption(f"{address} is no ERC-20 token with a symbol and decimals on this chain.") from None
    if currency.decimals > _MOST_DECIMALS:
        raise BadOption(f"{currency.symbol} has {currency.decimals} decimals, and {_MOST_DECIMALS} is the most.")
    for name in _SIGNS_OF_REBASING:
        with suppress(NodeRefusal):
            if chain.call(address, keccak(text=f"{name}({'uint256' if 'For' in name else 'address'})")[:4] + words(0)):
                raise BadOption(
                    f"{currency.symbol} rebases, so stakes in it would not keep their size. Use its wrapped form."
                )
    return currency


def provide(ledger: Ledger, payer: Signer, amount: int) -> int:
    """Lets the vault collect exactly this amount from the payer, and returns the coin to send with the call."""
    if not amount or not (currency := currency_of(ledger)).token:
        return amount
    token, vault = TokenBinding(ledger.chain, currency.token), ledger.tasks.vault()
    if (held := token.balance_of(payer.address)) < amount:
        raise InsufficientFunds(f"{payer.address} holds {currency.show(held)}, and this needs {currency.show(amount)}.")
    if (allowed := token.allowance(payer.address, vault)) < amount:
        try:
            for step in [0] * bool(allowed) + [amount]:  # some tokens change an allowance only from zero
                token.approve(vault, step).send(payer)
        except InsufficientFunds:
            if not _permit(ledger, token, payer, amount):
                raise
    return 0


def _permit(ledger: Ledger, token: TokenBinding, payer: Signer, amount: int) -> bool:
    try:
        separator, nonce = token.domain_separator(), token.nonces(payer.address)
    except Reverted, NotFound:
        return False
    vault, deadline = ledger.tasks.vault(), ledger.tasks.clock() + _PERMIT_SECONDS
    signature = sign(payer.key, typed_digest(separator, _PERMIT, payer.address, vault, amount, nonce, deadline))
    token.permit(payer.address, vault, amount, deadline, signature[64], signature[:32], signature[32:64]).send(payer)
    return True


def _described(token: TokenBinding) -> Currency:
    return Currency(token.symbol()[:16], token.decimals(), token.address)
