"""A member's signed messages in one task. They go to every hub and come from any; failing that, through the chain."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

from fedledger.contracts.chain import Signer
from fedledger.hub.client import HubClient, Interest, News
from fedledger.progress import notify_round
from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import BadBlob, FedledgerError
from fedledger.protocol.messages import AUTHORS, Kind, Message
from fedledger.protocol.task import MAX_ROUNDS, Address, Role, Step, bitmap_of, has_seat
from fedledger.runtime.hubs import each
from fedledger.runtime.view import TaskView

_IDLE_SECONDS = 1
_POLL_SECONDS = 0.25  # with no hub to say that the chain has moved
_HUB_LIST_SECONDS = 15


@dataclass(frozen=True)
class Signed:
    message: Message
    role: Role
    seat: int


class Mailbox:
    def __init__(self, view: TaskView, kinds: Collection[Kind] = (), each_phase: bool = True) -> None:
        self._view, self._interest = view, Interest(view.id, bitmap_of(kinds), each_phase)
        self._domain, self._pool = view.tasks.board.domain, view.connection.hubs
        self._lock, self._stirred = threading.Lock(), threading.Event()
        self._inbox: dict[Step, dict[Message, Address | None]] = defaultdict(dict)
        self._outbox: dict[Message, bytes | None] = {}
        self._on_chain: set[Message] = set()
        self._events_read = 0
        self._listeners: dict[HubClient, bool] = {}
        """Whether each is connected."""
        self._has_moved = False
        self._refreshed = self._listed = time.monotonic()
        self.reconnections = 0
        """How often all hubs were away, and one came back."""

    def read(self, kind: Kind) -> list[Signed]:
        """Of the present step, from members whose word counts now, in an order that all share."""
        view, progress = self._view, self._view.progress
        self._take_from_chain()
        with self._lock:
            received = list(self._inbox[view.step].items())
        counted = {Role.OWNER: 1, Role.TRAINER: progress.eligible, Role.VERIFIER: progress.panel}
        found = (
            Signed(message, *seat)
            for message, key in received
            if message.kind == kind and key and (seat := view.signers.get(key))
        )
        valid = (one for one in found if one.role in AUTHORS[kind] and has_seat(counted[one.role], one.seat))
        return sorted(valid, key=lambda one: (one.role, one.seat, one.message.body, one.message.signature))

    def send(self, account: Signer, kind: Kind, body: bytes, blob: bytes | None = None) -> None:
        """Once for each content. The `blob` that it names is stored first, and again at a hub that may have lost it."""
        step = self._view.step
        if any((sent.step, sent.kind, sent.body) == (step, kind, body) for sent in self._outbox):
            return
        message = Message(kind, step, body).signed(self._domain, account.key)
        if blob is not None:
            self._view.connection.store.put(blob)
        if each(self._pool.all(), lambda hub: hub.send(message.encode())):
            self._post(account, message)
        self._outbox = {sent: kept for sent, kept in self._outbox.items() if sent.step == step} | {message: blob}
        with self._lock:
            self._inbox[step][message] = account.address

    def repeat(self, others: Iterable[Message] = ()) -> None:
        """Gives every hub this step's own messages again, and `others` that some members may not have been given."""
        for hub in self._pool.all():
            with suppress(FedledgerError):
                self._deliver(hub, others)

    def escalate(self, account: Signer, *kinds: Kind) -> None:
        """Posts this step's latest own message of each kind on the chain, where no hub can hold it back."""
        latest = {sent.kind: sent for sent in self._outbox if sent.step == self._view.step and sent.kind in kinds}
        for message in latest.values():
            if message not in self._on_chain:
                self._post(account, message)

    def wait(self) -> None:
        """Until there may be something to do, and for a second at most. The view is then up to date."""
        self._listen()
        patience = _IDLE_SECONDS if any(self._listeners.values()) else _POLL_SECONDS
        self._stirred.wait(max(0, self._refreshed + patience - time.monotonic()))
        self._stirred.clear()
        if self._has_moved or time.monotonic() >= self._refreshed + patience:
            self.refresh()

    def refresh(self, afresh: bool = False) -> None:
        self._has_moved, self._refreshed = False, time.monotonic()
        before = self._view.progress.round
        self._view.refresh(afresh)
        now = self._view.progress.round
        # After a restore from a backup, the messages of the lost rounds name blobs that are lost too.
        kept = range(now - 1, now + 1 if now < before else MAX_ROUNDS + 1)
        with self._lock:
            for step in [step for step in self._inbox if step.round not in kept]:
                del self._inbox[step]

    def peek(self) -> None:
        """Asks each hub once, for a command that does not stay."""
        each(self._pool.all(), lambda hub: self._take(map(bytes.fromhex, hub.news(self._interest, News()).messages)))

    def close(self) -> None:
        with self._lock:
            self._listeners.clear()

    def _post(self, account: Signer, message: Message) -> None:
        self._view.tasks.board.post(self._view.id, message.encode()).send(account)
        self._on_chain = {sent for sent in self._on_chain if sent.step == message.step} | {message}
        notify_round(message.step.round, f"posted its {message.kind.words} on the chain, since no hub passed it on")

    def _deliver(self, hub: HubClient, others: Iterable[Message] = ()) -> None:
        for message, blob in (dict.fromkeys(others) | self._outbox).items():
            if blob is not None:
                hub.put(blob)
            hub.send(message.encode())

    def _take_from_chain(self) -> None:
        events = self._view.history.events
        unread = events[self._events_read if self._events_read <= len(events) else 0 :]
        self._take(event.args["message"] for event in unread if event.name == "MessagePosted")
        self._events_read = len(events)

    def _take(self, contents: Iterable[bytes]) -> None:
        for content in contents:
            with suppress(BadBlob):
                message = Message.decode(content)
                if message.step.task == self._view.id:
                    signer = message.signer(self._domain)
                    with self._lock:
                        self._inbox[message.step][message] = signer

    def _listen(self) -> None:
        if time.monotonic() > self._listed + _HUB_LIST_SECONDS:
            self._listed = time.monotonic()
            self._pool.follow(self._view.ledger)
        hubs = self._pool.all()
        for hub in set(self._listeners) - set(hubs):
            del self._listeners[hub]
        for hub in set(hubs) - set(self._listeners):
            self._listeners[hub] = False
            threading.Thread(target=self._follow, args=(hub,), daemon=True).start()

    def _follow(self, hub: HubClient) -> None:
        known, waits, has_failed = News(), pauses(0.1, 2), False
        while hub in self._listeners:
            try:
                news = hub.news(self._interest, known)
                is_back = has_failed or known.epoch not in ("", news.epoch)
                if is_back:
                    self._deliver(hub)
            except FedledgerError:
                known, has_failed = News(), True
                self._note(hub, False)
                time.sleep(next(waits))
                continue
            self._take(map(bytes.fromhex, news.messages))
            self.reconnections += is_back and not any(up for other, up in list(self._listeners.items()) if other != hub)
            self._note(hub, True)
            self._has_moved |= news.stage != known.stage
            known, waits, has_failed = news, pauses(0.1, 2), False
            self._stirred.set()

    def _note(self, hub: HubClient, is_connected: bool) -> None:
        with self._lock:
            if hub in self._listeners:
                self._listeners[hub] = is_connected
