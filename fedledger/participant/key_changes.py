"""Replacing a member's keys. A new key is on the disk before the chain hears of it, so no crash can lose it."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from fedledger.contracts.bindings import TokenBinding
from fedledger.contracts.sending import Sender
from fedledger.files import write_private
from fedledger.progress import notify
from fedledger.protocol.errors import InsufficientFunds, NotAllowed
from fedledger.protocol.task import Address
from fedledger.runtime import keys as key_files
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys

_TRANSFER_GAS = 30_000


def rotate(connection: Connection, keys: Keys, password: Callable[[], str], signing: bool, encryption: bool) -> Keys:
    """It picks up where an interrupted rotation stopped."""
    home, consortium = connection.home, connection.ledger.consortium
    chosen, pending = None if keys.development else password(), home.path / "key.next.json"
    new = replace(keys, seeds=(*keys.seeds, secrets.token_bytes(32))) if encryption else keys
    if pending.exists():
        new = key_files.opened(json.loads(pending.read_bytes()), lambda: chosen or "", pending)
    elif signing:
        key_files.save(new := replace(new, account=key_files.new_account()), pending, chosen)
    else:
        key_files.save(new, home.key_file, chosen)
        consortium.set_encryption_key(new.secret.recipient).send(keys.account)
        return new

    if consortium.participant(keys.address).key != new.account.address:
        consortium.offer_key(keys.address, new.account.address).send(keys.account)
        _move_funds(connection, keys, new.account.address)
        consortium.take_key(keys.address, new.secret.recipient).send(new.account)
    # Someone may yet send money to the old address, and it still owns its datasets.
    write_private(home.path / f"key.retired-{keys.account.address}.json", home.key_file.read_bytes())
    pending.replace(home.key_file)
    key_files.grant_access(home, new)
    return new


def take(connection: Connection, keys: Keys, password: Callable[[], str], member: Address) -> Keys:
    """Makes this home's key that of a member, to which it has been offered."""
    consortium, new = connection.ledger.consortium, replace(keys, address=member)
    if keys.address not in (member, keys.account.address):
        raise NotAllowed(f"This home is already that of {keys.address}. Use another `home`.")
    chosen = None if keys.development else password()
    if consortium.participant(member).key != keys.account.address:
        consortium.take_key(member, keys.secret.recipient).send(keys.account)
    key_files.save(new, connection.home.key_file, chosen)
    return new


def _move_funds(connection: Connection, keys: Keys, to: Address) -> None:
    chain, old, currency = connection.ledger.chain, keys.account, connection.currency
    if currency.token and (held := (token := TokenBinding(chain, currency.token)).balance_of(old.address)):
        try:
            token.transfer(to, held).send(old)
        except InsufficientFunds:
            notify(f"{currency.show(held)} stay with the old key, which has no coin to send them.", warning=True)
    if (spare := chain.balance(old.address) - 2 * _TRANSFER_GAS * max(chain.quote().fees.values())) > 0:
        with suppress(InsufficientFunds):
            Sender(chain, old).send(to, value=spare)
