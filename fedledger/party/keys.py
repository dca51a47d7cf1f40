"""A participant's one secret: an Ethereum key, from which its encryption key and its salts are derived."""

import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eth_account import Account
from eth_account.signers.local import LocalAccount
from eth_utils.address import to_checksum_address

from fedledger.files import write_private
from fedledger.party.home import Home
from fedledger.protocol.errors import BadInput
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, Address
from fedledger.storage.encryption import SecretKey

LEAST_PASSWORD_LENGTH = 8


@dataclass(frozen=True)
class Keys:
    account: LocalAccount
    development: bool = False
    """Stored with no password, and therefore good only on the embedded chain."""

    @property
    def address(self) -> Address:
        return self.account.address

    @cached_property
    def secret(self) -> SecretKey:
        return SecretKey.from_seed(self.derive("encryption"))

    def derive(self, *purpose: object) -> bytes:
        """A secret that a backup of the key file alone can restore."""
        return hmac.digest(self.account.key, "/".join(["fedledger", *map(str, purpose)]).encode(), "sha256")

    def require_fit_for(self, chain_id: int) -> None:
        if self.development and chain_id != EMBEDDED_CHAIN_ID:
            raise BadInput(
                f"This home has a development key, which is refused on chain {chain_id}. "
                "Make a key with `fedledger keys new` in another --home."
            )


def create(home: Home, password: Callable[[], str]) -> Keys:
    if home.key_file.exists():
        raise BadInput(
            f"{home.key_file} already holds the key of {address_of(home)}. It is never replaced; use another --home."
        )
    if len(chosen := password()) < LEAST_PASSWORD_LENGTH:
        raise BadInput(f"The password must have at least {LEAST_PASSWORD_LENGTH} characters.")
    account = Account.create()
    write_private(home.key_file, json.dumps(account.encrypt(chosen)))
    return Keys(account)


def development_keys(home: Home) -> Keys:
    """The home's development key, made if it has no key at all."""

    def refuse() -> str:
        raise BadInput(f"{home.path} is a real participant's home. Give this command a --home of its own.")

    if not home.key_file.exists():
        account = Account.create()
        write_private(home.key_file, json.dumps({"address": account.address, "development_key": account.key.hex()}))
    return unlock(home, refuse)


def unlock(home: Home, password: Callable[[], str]) -> Keys:
    stored = _stored(home)
    if "development_key" in stored:
        return Keys(Account.from_key(stored["development_key"]), development=True)
    given = password()
    try:
        return Keys(Account.from_key(Account.decrypt(stored, given)))
    except (ValueError, KeyError):
        raise BadInput(f"The password does not open {home.key_file}.") from None


def address_of(home: Home) -> Address:
    return to_checksum_address(_stored(home)["address"])


def _stored(home: Home) -> dict[str, Any]:
    if not home.key_file.exists():
        raise BadInput(f"{home.path} has no key. Check --home, or run `fedledger keys new`.")
    try:
        stored: dict[str, Any] = json.loads(home.key_file.read_bytes())
        to_checksum_address(stored["address"])
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{home.key_file} is not an Ethereum keystore file. Restore it from a backup.") from None
    return stored
