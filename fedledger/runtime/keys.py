"""A member's keys, all in one file: the one that signs, those that decrypt, and the secret behind its salts and noise.

At first the others are derived from the signing key. Once either is replaced, the file holds them too,
encrypted for the signing key.
"""

import hmac
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fedledger.files import read_file, write_private
from fedledger.hub.access import Access
from fedledger.protocol.errors import BadBlob, BadKey, FedledgerError, NotAllowed
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, Address
from fedledger.runtime.home import Home
from fedledger.storage.encryption import SecretKey, decrypt, encrypt

if TYPE_CHECKING:
    from eth_account import Account
    from eth_account.signers.local import LocalAccount

LEAST_PASSWORD_LENGTH = 8


@dataclass(frozen=True)
class Keys:
    account: LocalAccount
    address: Address
    """By which the consortium knows the member."""
    root: bytes
    seeds: tuple[bytes, ...]
    """Of its encryption keys, the present one last."""
    development: bool = False
    """Stored with no password, and therefore good only on the embedded chain."""

    @classmethod
    def first(cls, account: LocalAccount, development: bool = False) -> Keys:
        return cls(account, account.address, account.key, (_derived(account.key, "encryption"),), development)

    @cached_property
    def secret(self) -> SecretKey:
        return SecretKey.from_seed(*self.seeds)

    def derive(self, *purpose: object) -> bytes:
        """A secret that a backup of the key file alone can restore."""
        return _derived(self.root, *purpose)

    def data_salt(self, scope: str) -> bytes:
        """Hides the hash of a trainer's file in its commitment."""
        return self.derive("data", scope)

    def require_fit_for(self, chain_id: int) -> None:
        if self.development and chain_id != EMBEDDED_CHAIN_ID:
            raise BadKey(
                f"This home has a development key, which is refused on chain {chain_id}. "
                "Make a key with `fedledger keys new` in another `home`."
            )


def new_account() -> LocalAccount:
    account: LocalAccount = _accounts().create()
    return account


def create(home: Home, password: Callable[[], str]) -> Keys:
    if home.key_file.exists():
        raise BadKey(
            f"{home.key_file} already holds the key of {home.address()}. It is never replaced; use another `home`."
        )
    save(keys := Keys.first(new_account()), home.key_file, password())
    return keys


def save(keys: Keys, path: Path, password: str | None) -> None:
    """As a standard keystore; or, with no password, as a development key."""
    account = keys.account
    if password is not None and len(password) < LEAST_PASSWORD_LENGTH:
        raise BadKey(f"The password must have at least {LEAST_PASSWORD_LENGTH} characters.")
    stored: dict[str, Any] = (
        {"address": account.address, "development_key": account.key.hex()}
        if password is None
        else dict(account.encrypt(password))
    )
    if keys != Keys.first(account, keys.development):
        others = encrypt(b"".join((keys.root, *keys.seeds)), [_file_key(account).recipient])
        stored |= {"member": keys.address, "secrets": others.hex()}
    write_private(path, json.dumps(stored))


def development_keys(home: Home) -> Keys:
    """The home's development key, made if it has no key at all."""

    def refuse() -> str:
        raise NotAllowed(f"{home.path} is a real participant's home. Give this command a `home` of its own.")

    if not home.key_file.exists():
        save(Keys.first(new_account(), development=True), home.key_file, None)
    return unlock(home, refuse)


def unlock(home: Home, password: Callable[[], str]) -> Keys:
    keys = opened(home.stored_key(), password, home.key_file)
    if home.consortium_file.exists():  # a home that only audits a bundle is left as it is
        grant_access(home, keys)
    return keys


def opened(stored: dict[str, Any], password: Callable[[], str], path: Path) -> Keys:
    is_plain = "development_key" in stored
    given = "" if is_plain else password()
    try:
        account = _accounts().from_key(stored["development_key"] if is_plain else _accounts().decrypt(stored, given))
        if "secrets" not in stored:
            return Keys.first(account, is_plain)
        others = decrypt(bytes.fromhex(stored["secrets"]), [_file_key(account)])
    except ValueError, KeyError, BadBlob:
        raise BadKey(f"The password does not open {path}.") from None
    root, *seeds = (others[at : at + 32] for at in range(0, len(others), 32))
    return Keys(account, stored["member"], root, tuple(seeds), is_plain)


def read_password(path: Path) -> str:
    """The file's first line."""
    return next(iter(read_file(path).decode("utf-8-sig", errors="replace").splitlines()), "")


def grant_access(home: Home, keys: Keys) -> None:
    """Gives the home an access key to the hubs, unless it has one from this key."""
    with suppress(FedledgerError):
        if home.access().holder == keys.account.address:
            return
    write_private(home.access_file, Access.granted_by(keys.account.key).model_dump_json(indent=1))


def _accounts() -> type[Account]:
    from eth_account import Account  # takes most of a second to import, and commands that only read open no key

    return Account


def _derived(root: bytes, *purpose: object) -> bytes:
    return hmac.digest(root, "/".join(["fedledger", *map(str, purpose)]).encode(), "sha256")


def _file_key(account: LocalAccount) -> SecretKey:
    return SecretKey.from_seed(_derived(account.key, "key file"))
