"""What is wrong with a member's connection, key, funds or clock."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from fedledger.contracts.binding import FORMER_CONTRACTS
from fedledger.contracts.bindings import TokenBinding
from fedledger.hub.client import HubClient
from fedledger.protocol.errors import BadKey, FedledgerError, InsufficientFunds, NotAllowed, Unavailable
from fedledger.protocol.task import NO_ADDRESS, Admission, Role, has_seat
from fedledger.protocol.units import in_ether
from fedledger.runtime.connection import Connection
from fedledger.runtime.keys import Keys
from fedledger.web_client import without_secrets

_CLOCK_SECONDS = 60


@dataclass(frozen=True)
class Finding:
    """Whether one `subject` is `fine`, with a `detail` that names the remedy if it is not."""

    subject: str
    fine: bool
    detail: str


def finding(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except FedledgerError as error:
        return Finding(subject, False, str(error))


def examine(connection: Connection, keys: Keys) -> Iterator[Finding]:
    yield (chain := finding("chain", lambda: _chain(connection)))
    for hub in connection.hubs.all():
        yield finding(f"hub {without_secrets(hub.hub.url)}", lambda hub=hub: _hub(hub))  # type: ignore[misc]
    yield finding("clock", lambda: _clock(connection, chain.fine))
    if chain.fine:
        yield finding("admission", lambda: _admission(connection, keys))
        yield finding("funds", lambda: _funds(connection, keys))


def _chain(connection: Connection) -> str:
    if (ledger := connection.ledger).version == 1:
        raise NotAllowed(FORMER_CONTRACTS)
    return f"Chain {ledger.chain.id} is at block {ledger.chain.block_number():,}, and has the consortium's contracts."


def _hub(hub: HubClient) -> str:
    started = time.monotonic()
    if "result" not in hub.rpc("eth_blockNumber", []):
        raise Unavailable("It answers, but cannot reach the chain. Tell its operator.")
    return f"It answers in {1000 * (time.monotonic() - started):.0f} ms."


def _clock(connection: Connection, has_chain: bool) -> str:
    """A hub says its time in each answer. An idle chain's shows only that this clock is behind."""
    skews = [hub.skew for hub in connection.hubs.all() if hub.skew is not None]
    if not skews and has_chain:
        skews = [min(0, time.time() - int(connection.ledger.chain.block()["timestamp"], 16))]
    if not skews:
        raise Unavailable("Nothing answers with which to compare it.")
    if abs(skew := min(skews, key=abs)) > _CLOCK_SECONDS:
        raise NotAllowed(f"It is {abs(skew):,.0f} seconds {'fast' if skew > 0 else 'slow'}. Set it right, as NTP does.")
    return f"It is right within {_CLOCK_SECONDS} seconds."


def _admission(connection: Connection, keys: Keys) -> str:
    consortium = connection.ledger.consortium
    record, offer = consortium.participant(keys.address), consortium.key_offer(keys.address)
    if record.admission == Admission.UNKNOWN:
        raise NotAllowed(f"{keys.address} has not registered. Run `register`.")
    if record.key != keys.account.address:
        raise BadKey(f"This key has been replaced by {record.key}. Use that one's home, or finish `keys rotate`.")
    if record.encryption_key != keys.secret.recipient:
        raise BadKey(
            "Others encrypt for another key than this home's. Restore the latest key.json, or run `keys rotate`."
        )
    if record.admission != Admission.ADMITTED:
        raise NotAllowed(f"The admission of {record.name!r} is {record.admission.words}. Ask an auditor.")
    if offer.key != NO_ADDRESS:
        when = datetime.fromtimestamp(offer.ready_at, UTC)
        raise BadKey(f"{offer.key} may replace this key from {when:%Y-%m-%d %H:%M} UTC. `keys offer` withdraws that.")
    if record.reputation < (least := consortium.policy_in_force().min_reputation):
        raise NotAllowed(
            f"Its reputation is {record.reputation}, and new tasks need {least}. An auditor can restore it."
        )
    return (
        f"{record.name!r} is admitted as {' and '.join(record.role_names)}, with a reputation of {record.reputation}."
    )


def _funds(connection: Connection, keys: Keys) -> str:
    chain, currency, key = connection.ledger.chain, connection.currency, keys.account.address
    policy, roles = connection.ledger.consortium.policy_in_force(), connection.identity(keys.address).roles
    coin = chain.balance(key)
    held = TokenBinding(chain, currency.token).balance_of(key) if currency.token else coin
    stakes = {
        Role.OWNER: policy.min_owner_bond,
        Role.TRAINER: policy.min_trainer_stake,
        Role.VERIFIER: policy.min_verifier_stake,
    }
    needed = max((stake for role, stake in stakes.items() if has_seat(roles, role)), default=0)
    if not coin and not connection.hubs.all():
        raise InsufficientFunds(f"{key} has no coin for gas, and no hub is listed that would pay it.")
    short = f" That is enough for unpaid tasks only: a paid one takes {currency.show(needed)} or more." * (
        held < needed
    )
    gas = f" It has {in_ether(coin)} for gas." * bool(currency.token) if coin else " The hubs pay its gas."
    return f"{key} holds {currency.show(held)}.{short}{gas}"
