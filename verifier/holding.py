"""The updates of a round that a verifier has fetched, and the list of them that it will judge."""

from collections.abc import Iterable
from dataclasses import dataclass

from fedledger.protocol.aggregation import is_finite
from fedledger.protocol.history import Round, Update
from fedledger.protocol.messages import Kind, Listing, Offered, listed
from fedledger.protocol.task import Reason, Role, bitmap_of
from fedledger.runtime.mailbox import Signed
from fedledger.runtime.role_loop import RoleLoop

_FETCH_SECONDS = 2
_MOST_TRIED = 4  # of one trainer's updates; an honest one signs a second only after a restart


@dataclass(frozen=True)
class Held:
    signed: Signed
    is_readable: bool


class Holding:
    def __init__(self, loop: RoleLoop) -> None:
        self._loop = loop
        self._readable: dict[bytes, bool] = {}
        self._missing: set[bytes] = set()
        self.held: dict[bytes, Held] = {}

    def gather(self, wanted: Iterable[bytes]) -> None:
        """Fetches what has come. Of a trainer's many, it tries the first few, and those that others have `wanted`."""
        wanted, tries, offered = set(wanted), dict[int, int](), dict[bytes, Signed]()
        for signed in self._loop.mailbox.read(Kind.UPDATE):
            name, tries[signed.seat] = listed(signed.seat, signed.message), tries.get(signed.seat, 0) + 1
            if tries[signed.seat] <= _MOST_TRIED or name in wanted or name in self._readable:
                offered.setdefault(name, signed)
        if self._loop.stopwatch.every("fetch again", _FETCH_SECONDS):
            self._missing.clear()
        for name in [name for name in offered if name not in self._readable and name not in self._missing]:
            self._fetch(name, offered[name])
        self.held = {name: Held(one, self._readable[name]) for name, one in offered.items() if name in self._readable}

    def listing_of(self, names: Iterable[bytes]) -> Listing:
        """Those that it holds, and one for each seat."""
        by_seat = {name[0]: name for name in sorted(names, reverse=True) if name in self.held}
        return tuple(sorted(by_seat.values()))

    def seats(self) -> int:
        return bitmap_of(name[0] for name in self.held)

    def lacks_any_awaited(self, listing: Listing) -> bool:
        view = self._loop.view
        heard = bitmap_of(seat for role, seat in view.signers.values() if role == Role.TRAINER)
        return bool(view.progress.awaited & heard & ~bitmap_of(name[0] for name in listing))

    def has_quorum(self, listing: Listing) -> bool:
        return sum(self.held[name].is_readable for name in listing) >= self._loop.view.progress.trainer_quorum

    def record(self, listing: Listing) -> Round:
        return _round_of(self._loop.view.progress.round, [self.held[name].signed for name in listing])

    def _fetch(self, name: bytes, signed: Signed) -> None:
        step, blobs = signed.message.step, self._loop.blobs
        _ = blobs.model(step.basis), blobs.task_key  # first, so that trouble with these is never blamed on a trainer
        found = blobs.readable_update(_round_of(step.round, [signed]), signed.seat, step.basis, _FETCH_SECONDS)
        if found is Reason.UNAVAILABLE:
            self._missing.add(name)
        else:
            self._readable[name] = isinstance(found, dict) and is_finite(found)


def _round_of(number: int, updates: list[Signed]) -> Round:
    offers = {signed.seat: Offered.of(signed.message) for signed in updates}
    return Round(number, {seat: Update(offer.cid, "", offer.size) for seat, offer in offers.items()})
