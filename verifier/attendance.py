"""Which of the other verifiers are worth waiting for, and whose turn it is to send a transaction."""

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from fedledger.protocol.messages import Kind
from fedledger.protocol.task import Role, bitmap_of, has_seat, seats
from fedledger.runtime.role_loop import RoleLoop

_LONGEST_TURN = 30


class Attendance:
    def __init__(self, loop: RoleLoop) -> None:
        self._loop = loop
        self._misses: Counter[int] = Counter()
        self._missed_in: dict[int, int] = {}
        self.judging_seconds = math.inf
        """How long this verifier's latest verdict took."""

    def is_expected(self, seat: int) -> bool:
        """Without a word from it: because it was paid for the last round's ballot, or this is the first."""
        number = self._loop.view.progress.round
        return number == 1 or has_seat(self._loop.view.history.round(number - 1).near, seat)

    def expected(self) -> int:
        """Those, and any that says it is there. Each time that one lets the others wait, it is believed later."""
        view = self._loop.view
        present = {signed.seat for signed in self._loop.mailbox.read(Kind.RECEIPT)}
        heard = (seat for role, seat in view.signers.values() if role == Role.VERIFIER)
        return view.progress.panel & bitmap_of(
            seat for seat in heard if self.is_expected(seat) or (seat in present and self._is_believed(seat))
        )

    def note_absent(self, absent: int) -> None:
        number = self._loop.view.progress.round
        for seat in seats(absent):
            self._misses[seat] += self._missed_in.get(seat) != number
            self._missed_in[seat] = number

    @contextmanager
    def judging(self) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.judging_seconds = time.monotonic() - started

    def _is_believed(self, seat: int) -> bool:
        return bool(self._loop.view.progress.round >= self._missed_in.get(seat, 0) + 2 ** (self._misses[seat] - 1))


def is_own_turn(loop: RoleLoop, candidates: list[int], subject: Hashable) -> bool:
    """The first turn rotates with the round.

    The next comes only if that verifier is slow, so usually one pays the gas.
    """
    is_candidate, number = loop.seat in candidates, loop.view.progress.round
    place = (candidates.index(loop.seat) + number) % len(candidates) if is_candidate else len(candidates)
    return loop.stopwatch.since(("turn", subject)) >= place * min(loop.phase_seconds / 10, _LONGEST_TURN)
