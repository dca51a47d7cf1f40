"""A verifier's way from a round's scores to the transaction that lets the next model stand."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from fedledger.progress import notify_round
from fedledger.protocol.aggregation import Weights, digest, is_finite, same_layout
from fedledger.protocol.errors import BadBlob
from fedledger.protocol.messages import Kind, model_body, model_of
from fedledger.protocol.task import NO_CID, NO_DIGEST, Model, Role, bitmap_of, seats
from fedledger.runtime.mailbox import Signed
from fedledger.runtime.role_loop import RoleLoop
from fedledger.storage.ipfs import MissingBlob
from fedledger.verifier.attendance import is_own_turn

_FETCH_SECONDS = 2
_LONGEST_WAIT_FOR_ENDORSERS = 5
_MOST_COPIES_TRIED = 32


class Endorsing:
    def __init__(self, loop: RoleLoop, owner_was_absent: bool) -> None:
        self._loop, self._owner_was_absent = loop, owner_was_absent
        self._copies: dict[Model, bool] = {}
        self._model: Weights | None = None
        self.owner_is_absent = True
        self.digest: bytes | None = None
        """Of the model that this verifier worked out."""

    def act(self) -> bool:
        """Says whether it sent the transaction."""
        loop = self._loop
        waited, claims = loop.stopwatch.since("model"), loop.mailbox.read(Kind.MODEL)
        owners = [signed for signed in claims if signed.role == Role.OWNER]
        self.owner_is_absent &= not owners
        if self._model is None:
            self._model = self._aggregate(owners)
            if self._model is None:
                return False
            loop.blobs.remember(self._model, its_digest := digest(self._model))
            self.digest = its_digest
        wrong = next((signed for signed in owners if model_of(signed.message).digest != self.digest), None)
        if copy := next(filter(self._is_copy, (model_of(signed.message) for signed in claims)), None):
            loop.say(Kind.MODEL, model_body(copy))
        elif (wrong or waited > self._owners_seconds) and is_own_turn(loop, self._due, "stand in"):
            self._copies[loop.offer_model(self._model)] = True
            notify_round(loop.view.progress.round, "stood in for the owner")
        if loop.stopwatch.every("repeat", loop.phase_seconds / 4):
            self._copies = {model: is_copy for model, is_copy in self._copies.items() if is_copy}
            loop.mailbox.repeat()
        if copy and loop.stopwatch.since("endorsed") > loop.phase_seconds:
            loop.mailbox.escalate(loop.keys.account, Kind.MODEL)
        return self._merge(wrong)

    @cached_property
    def _due(self) -> list[int]:
        progress = self._loop.view.progress
        return seats(progress.fees_due or progress.panel)

    @property
    def _owners_seconds(self) -> float:
        """An owner that is away costs one deadline, and then only a moment in each round."""
        return self._loop.phase_seconds / (20 if self._owner_was_absent else 1)

    def _aggregate(self, owners: list[Signed]) -> Weights | None:
        loop, progress = self._loop, self._loop.view.progress
        if progress.round:
            return loop.blobs.next_model(loop.view.judged_round(progress.round), progress.model_digest)
        # The initial model is the one that the task names, built here or else offered by the owner.
        wanted, own = bytes.fromhex(loop.blobs.spec.initial_model or ""), loop.local_task.learner.untrained
        if digest(own) == wanted:
            return own
        for signed in owners:
            with suppress(MissingBlob, BadBlob):
                offered = loop.blobs.model_copy(model_of(signed.message).cid, wanted, seconds=_FETCH_SECONDS)
                if same_layout(own, offered) and is_finite(offered):
                    return offered
        return None

    def _is_copy(self, model: Model) -> bool:
        if model.digest == self.digest and model not in self._copies and len(self._copies) < _MOST_COPIES_TRIED:
            self._copies[model] = False
            with suppress(BadBlob, MissingBlob):
                self._loop.blobs.model_copy(model.cid, model.digest, seconds=_FETCH_SECONDS)
                self._copies[model] = True
        return self._copies.get(model, False)

    def _merge(self, wrong: Signed | None) -> bool:
        loop, progress = self._loop, self._loop.view.progress
        endorsed: dict[Model, dict[int, bytes]] = defaultdict(dict)
        for signed in loop.mailbox.read(Kind.MODEL):
            if signed.role == Role.VERIFIER and self._copies.get(model := model_of(signed.message)):
                endorsed[model][signed.seat] = signed.message.signature
        model = max(endorsed, key=lambda one: len(endorsed[one]), default=Model(NO_DIGEST, NO_CID))
        if len(signatures := endorsed[model]) < progress.majority:
            return False
        patience = min(loop.phase_seconds / 20, _LONGEST_WAIT_FOR_ENDORSERS)
        if progress.fees_due & ~bitmap_of(signatures) and loop.stopwatch.since("endorsers") < patience:
            return False
        if not is_own_turn(loop, self._due, "merge"):
            return False
        accusation = (model_of(wrong.message), wrong.message.signature) if wrong else (Model(NO_DIGEST, NO_CID), b"")
        loop.send(loop.view.tasks.board.merge(loop.view.step, model, list(signatures.values()), *accusation))
        notify_round(progress.round, f"recorded model {model.digest.hex()[:12]}")
        return True
