"""A participant's one secret: an Ethereum key, from which its encryption key and its salts are derived."""

import hmac
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from eth_account import Account
from eth_account.signers.local import LocalAccount

from fedledger.files import read_file, write_private
from fedledger.protocol.errors import BadKey, NotAllowed
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, Address
from fedledger.runtime.home import Home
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

    def data_salt(self, scope: str) -> bytes:
        """Hides the hash of a trainer's file in its commitment."""
        return self.derive("data", scope)

    def require_fit_for(self, chain_id: int) -> None:
        if self.development and chain_id != EMBEDDED_CHAIN_ID:
            raise BadKey(
                f"This home has a development key, which is refused on chain {chain_id}. "
                "Make a key with `fedledger keys new` in another `home`."
            )


def create(home: Home, password: Callable[[], str]) -> Keys:
    if home.key_file.exists():
        raise BadKey(
            f"{home.key_file} already holds the key of {home.address()}. It is never replaced; use another `home`."
        )
    if len(chosen := password()) < LEAST_PASSWORD_LENGTH:
        raise BadKey(f"The password must have at least {LEAST_PASSWORD_LENGTH} characters.")
    account = Account.create()
    write_private(home.key_file, json.dumps(account.encrypt(chosen)))
    return Keys(account)


def development_keys(home: Home) -> Keys:
    """The home's development key, made if it has no key at all."""

    def refuse() -> str:
        raise NotAllowed(f"{home.path} is a real participant's home. Give this command a `home` of its own.")

    if not home.key_file.exists():
        account = Account.create()
        write_private(home.key_file, json.dumps({"address": account.address, "development_key": account.key.hex()}))
    return unlock(home, refuse)


def unlock(home: Home, password: Callable[[], str]) -> Keys:
    stored = home.stored_key()
    if "development_key" in stored:
        return Keys(Account.from_key(stored["development_key"]), development=True)
    given = password()
    try:
        return Keys(Account.from_key(Account.decrypt(stored, given)))
    except (ValueError, KeyError):
        raise BadKey(f"The password does not open {home.key_file}.") from None


def read_password(path: Path) -> str:
    """The file's first line."""
    return next(iter(read_file(path).decode("utf-8-sig", errors="replace").splitlines()), "")
