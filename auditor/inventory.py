"""Every blob that a task's record names, and whether it is still there and whole."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from fedledger.auditor.evidence import Evidence
from fedledger.progress import with_progress
from fedledger.protocol.errors import BadBlob, BadInput
from fedledger.protocol.findings import MAX_FINDINGS_BYTES, Problem
from fedledger.protocol.spec import MAX_BLOB_BYTES, MAX_SPEC_BYTES
from fedledger.protocol.task import NO_CID, Address, Cid
from fedledger.protocol.transcript import MAX_TRANSCRIPT_BYTES
from fedledger.runtime.blobs import SEALED_KEY_BYTES, Fetch, TaskBlobs
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import MissingBlob

_PATIENCE_ONCE_MISSING = 0.5  # a peer that is down would otherwise cost a full wait for each of its blobs


@dataclass(frozen=True)
class Item:
    what: str
    copies: list[Cid]
    """Any one of them will do."""
    limit: int
    holder: Address | None = None
    round: int | None = None
    erased: bool = False


class AuditFetch:
    """Fetches for an audit, remembering what could not be had so that nothing is waited for twice."""

    def __init__(self, fetch: Fetch, erased: set[Cid]) -> None:
        self._fetch, self._erased = fetch, erased
        self._missing: dict[Cid, MissingBlob] = {}

    def __call__(self, cid: Cid, limit: int, seconds: float | None) -> bytes:
        if cid in self._missing:
            raise self._missing[cid]
        try:
            return self._fetch(cid, limit, _PATIENCE_ONCE_MISSING if self._missing or cid in self._erased else seconds)
        except MissingBlob as error:
            self._missing[cid] = error
            raise


def items(evidence: Evidence, blobs: TaskBlobs) -> Iterator[Item]:
    summary, history, erased = evidence.summary, evidence.history, evidence.erased_updates
    yield Item("The spec", [summary.terms.spec], MAX_SPEC_BYTES, summary.owner)
    limit = MAX_BLOB_BYTES
    with suppress(MissingBlob, BadBlob, BadInput):  # the item above reports it
        limit = blobs.spec.blob_bytes
    if evidence.auditor:
        yield Item("The task's key", [summary.approval.sealed_key], SEALED_KEY_BYTES)
        yield Item("The verification set", [summary.approval.verification_set], MAX_BLOB_BYTES)
    for record in history.rounds.values():
        if record.scores:
            yield Item(
                "The round's signed messages", [record.scores.messages], MAX_TRANSCRIPT_BYTES, round=record.number
            )
        for seat in record.opened():
            cid = record.updates[seat].cid
            yield Item("Its update", [cid], limit, summary.trainers[seat], record.number, cid in erased)
        endorsed = [claim.cid for claim in record.endorsements.values() if claim.digest == record.digest]
        if endorsed:
            yield Item("The round's model", list(dict.fromkeys(endorsed)), limit, round=record.number)
    if (ending := history.last("Certified", "Rejected")) and ending.args["report"] != NO_CID:
        yield Item("The auditor's report", [ending.args["report"]], MAX_FINDINGS_BYTES)
        with suppress(MissingBlob, BadBlob, BadInput):
            if code := blobs.findings_at(ending.args["report"]).code:
                yield Item("The certified code", [Cid(bytes.fromhex(code))], MAX_BLOB_BYTES)


def blobs_match(evidence: Evidence, blobs: TaskBlobs, fetch: Fetch) -> Iterator[Problem]:
    for item in with_progress(list(items(evidence, blobs)), "Blobs checked"):
        for cid in item.copies:
            try:
                fetch(cid, item.limit, None)
                break
            except (MissingBlob, BadBlob) as error:
                problem = _problem(evidence, item, cid, error)
        else:
            yield problem


def _problem(evidence: Evidence, item: Item, cid: Cid, error: Exception) -> Problem:
    name, party = f"{item.what}, {cids.to_text(cid)},", evidence.party(item.holder) if item.holder else None
    if isinstance(error, BadBlob):
        remedy = "Fetch it again from another hub."
        return Problem(
            kind="tampered", cause=f"{name} does not match its CID.", remedy=remedy, round=item.round, party=party
        )
    if item.erased:
        remedy = "Only a bundle exported before the request still holds it."
        return Problem(
            kind="unpinned", cause=f"{name} was unpinned on request.", remedy=remedy, round=item.round, party=party
        )
    remedy = "Ask the operator of a hub that holds it to bring that up."
    return Problem(kind="unavailable", cause=f"{name} cannot be fetched.", remedy=remedy, round=item.round, party=party)
