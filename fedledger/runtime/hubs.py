"""A consortium's hubs as one member uses them: any one that answers is enough."""

import time
from collections.abc import Callable
from functools import cache

from fedledger.contracts.chain import Receipt, Signer
from fedledger.contracts.forwarding import Forwarded, takes_anyones_call, takes_forwarded_calls
from fedledger.contracts.governance import Ledger
from fedledger.files import write_private
from fedledger.hub.client import HubClient
from fedledger.progress import notify
from fedledger.protocol.backoff import pauses
from fedledger.protocol.consortium_file import ConsortiumFile, ListedHub
from fedledger.protocol.errors import FedledgerError, Unavailable
from fedledger.protocol.task import Address, Hub
from fedledger.runtime.home import Home

_SHUNNED_SECONDS = 15  # a host that is gone costs each request its whole time to connect
_RECEIPT_SECONDS = 60


class HubPool:
    def __init__(self, home: Home, consortium: ConsortiumFile, own_url: Callable[[], str | None] | None = None) -> None:
        """A home that runs a hub gives `own_url`, and reaches that one on this machine, or not at all."""
        self._home, self._chain_id, self._own_url = home, consortium.chain_id, own_url
        self._listed = [listed.hub for listed in consortium.hubs]
        self._clients: dict[Hub, HubClient] = {}
        self._access = cache(home.access)
        self._own = home.address() if own_url and consortium.hub_list else None

    def others(self) -> list[HubClient]:
        return [self._client(hub) for hub in self._listed if hub.operator != self._own]

    def own(self) -> list[HubClient]:
        url = self._own_url() if self._own and self._own_url else None
        return [self._client(Hub(self._own, url, b""))] if self._own and url else []

    def all(self) -> list[HubClient]:
        return self.own() + self.others()

    def follow(self, ledger: Ledger) -> None:
        """Takes the chain's list, and keeps it for when the hubs that this home first knew are gone."""
        if ledger.hubs and (listed := ledger.hubs.usable()) and listed != self._listed:
            self._listed, known = listed, self._home.consortium()
            update = known.model_copy(update={"hubs": tuple(map(ListedHub.of, listed))})
            write_private(self._home.consortium_file, update.model_dump_json(indent=1))

    def renew_access(self) -> None:
        self._access.cache_clear()

    def sponsor(self, ledger: Ledger, signer: Signer, to: Address, data: bytes) -> Receipt | None:
        """Has a hub send a call for a member that has no coin."""
        if not ledger.hubs or not (hubs := self.all()):
            return None
        if takes_anyones_call(ledger, to, data):
            return _mined(ledger, first(hubs, lambda hub: hub.relay(to, data)))
        if not takes_forwarded_calls(ledger, to):
            return None
        call, waits = Forwarded.of(ledger, signer, to, data), pauses(0.25, 5)
        # A hub that falls silent may still have sent it, so this ends only when that is settled.
        while True:
            failure, is_in_doubt = None, False
            try:
                for hub in hubs:
                    try:
                        hub.relay(call.forwarder.address, call.data)
                        is_in_doubt = True
                        break
                    except FedledgerError as error:
                        failure, is_in_doubt = error, is_in_doubt or hub.failed_at is not None
                is_open = call.may_yet_happen(ledger.tasks.clock())
                if receipt := call.receipt():
                    return receipt
                if is_open and is_in_doubt:
                    raise failure or Unavailable(
                        "The hub says that it has sent the call, and the chain does not show it."
                    )
            except Unavailable as error:
                if (pause := next(waits)) == 1:
                    notify(f"{error} Waiting, since the call may yet be made; do not repeat it.", warning=True)
                time.sleep(pause)
            else:
                raise failure or Unavailable("No hub has sent the call. Try again.")

    def _client(self, hub: Hub) -> HubClient:
        if hub not in self._clients:
            self._clients[hub] = HubClient(hub, self._chain_id, self._access)
        return self._clients[hub]


def likely(hubs: list[HubClient]) -> list[HubClient]:
    """Without those that have just failed to answer, unless all have."""
    recently = time.monotonic() - _SHUNNED_SECONDS
    return [hub for hub in hubs if hub.failed_at is None or hub.failed_at < recently] or hubs


def first[T](hubs: list[HubClient], request: Callable[[HubClient], T]) -> T:
    failures = []
    for hub in sorted(hubs, key=lambda hub: hub.failed_at or 0):
        try:
            return request(hub)
        except FedledgerError as error:
            failures.append(error)
    raise gravest(failures)


def each(hubs: list[HubClient], request: Callable[[HubClient], object]) -> list[FedledgerError]:
    """Returns nothing if any hub did it, and otherwise why not."""
    failures, asked = [], likely(hubs)
    for hub in asked:
        try:
            request(hub)
        except FedledgerError as error:
            failures.append(error)
    return [] if len(failures) < len(asked) else failures or [gravest([])]


def gravest(failures: list[FedledgerError]) -> FedledgerError:
    """An outage comes first: it is waited out, and so one hub's refusal cannot stop a role while another is away."""
    none = Unavailable("This consortium lists no hub. An auditor runs `fedledger network up`, and `network announce`.")
    return next((error for error in failures if isinstance(error, Unavailable)), failures[0] if failures else none)


def _mined(ledger: Ledger, transaction: str) -> Receipt:
    give_up, waits = time.monotonic() + _RECEIPT_SECONDS, pauses(0.01, 1)
    while not (receipt := ledger.chain.receipt(transaction)):
        if time.monotonic() > give_up:
            raise Unavailable(f"A hub says that it has sent transaction {transaction}, and the chain does not show it.")
        time.sleep(next(waits))
    return receipt
