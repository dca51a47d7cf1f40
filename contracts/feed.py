"""A contract's events, fetched once each, and afresh after a reorganisation."""

from collections.abc import Collection

from fedledger.contracts.binding import Contract
from fedledger.protocol.history import History


class EventFeed:
    def __init__(self, first_block: int, subject: int | None = None, names: Collection[str] = ()) -> None:
        self._first, self._subject, self._names = first_block, subject, names
        self.forget()

    def forget(self) -> None:
        self._history = History()
        self._tip: tuple[int, str] | None = None

    def read(self, contract: Contract) -> History:
        latest = contract.chain.block()
        if self._tip and latest["hash"] == self._tip[1]:
            return self._history
        if (
            self._tip
            and self._tip[1] != latest["parentHash"]
            and self._tip[1] != contract.chain.block(self._tip[0]).get("hash")
        ):
            self.forget()
        number = int(latest["number"], 16)
        for event in contract.events(
            self._tip[0] + 1 if self._tip else self._first, number, self._subject, self._names
        ):
            self._history.add(event)
        self._tip = number, latest["hash"]
        return self._history
