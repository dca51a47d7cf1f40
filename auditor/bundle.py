"""One signed file from which a task can be audited with no chain and no IPFS.

It is a zip archive: `evidence.json`, `blobs/<CID>` just as IPFS holds them, and `certification-set`, encrypted. The
archive's comment ends in a signature over every byte before it.
"""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eth_account import Account
from eth_account.messages import SignableMessage, encode_defunct
from eth_keys.exceptions import BadSignature
from eth_utils.exceptions import ValidationError
from pydantic import ConfigDict, TypeAdapter

from fedledger.auditor import inventory
from fedledger.auditor.audit import Audit
from fedledger.auditor.evidence import Evidence, collect
from fedledger.auditor.sources import sealed_holdout
from fedledger.files import replacing, require_replaceable
from fedledger.progress import with_progress
from fedledger.protocol import contracts1
from fedledger.protocol.errors import BadBlob, BadFile, CheckFailed, NotAllowed, require_version
from fedledger.protocol.task import Address, Cid
from fedledger.protocol.verdict import Reason
from fedledger.runtime.blobs import SEALED_KEY_BYTES, TaskBlobs
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.keys import Keys
from fedledger.runtime.view import TaskView
from fedledger.storage import cid as cids
from fedledger.storage.ipfs import MissingBlob, verified

FORMAT = 2

_SIGNATURE_BYTES = 130
_COMMENT = re.compile(rb"fedledger-bundle (\d+) ([0-9a-f]{128}1[bc])\Z")
_EVIDENCE = TypeAdapter(list[Evidence], config=ConfigDict(ser_json_bytes="hex", val_json_bytes="hex"))


def export(view: TaskView, keys: Keys, path: Path) -> int:
    """Returns the number of blobs. One that is missing stops the export, unless it was unpinned on request."""
    require_replaceable(path, "a bundle", lambda found: _comment_of(found) is not None)
    evidence = collect(view)
    if keys.address != evidence.auditor:
        raise NotAllowed(f"Only the auditor of task {view.id} can sign its bundle.")
    fetch = inventory.AuditFetch(view.connection.store.get, evidence.erased_updates)
    with replacing(path) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("evidence.json", _EVIDENCE.dump_json([evidence])[1:-1], zipfile.ZIP_DEFLATED)
            if holdout := sealed_holdout(view, keys):
                archive.writestr("certification-set", holdout)
            stored: set[Cid] = set()
            for cid, blob in _blobs(evidence, fetch):
                if cid not in stored:
                    archive.writestr(f"blobs/{cids.to_text(cid)}", blob)
                    stored.add(cid)
            archive.comment = f"fedledger-bundle {FORMAT} ".encode() + bytes(_SIGNATURE_BYTES)
        sign(draft, keys)
    return len(stored)


def sign(path: Path, keys: Keys) -> None:
    signature = keys.account.sign_message(_statement(path)).signature
    with path.open("r+b") as file:
        file.seek(-_SIGNATURE_BYTES, os.SEEK_END)
        file.write(bytes(signature).hex().encode())


def _comment_of(path: Path) -> re.Match[bytes] | None:
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 2 * _SIGNATURE_BYTES))
            return _COMMENT.search(file.read())
    except OSError as error:
        raise BadFile(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _signer_of(path: Path) -> Address:
    comment = _comment_of(path)
    with suppress(BadSignature, ValidationError, ValueError):
        if comment:
            return str(Account.recover_message(_statement(path), signature=bytes.fromhex(comment[2].decode())))
    raise _changed(path)


@contextmanager
def bundle_audit(path: Path, expected: Address | None, keys: Keys | None, node: NodeConfig) -> Iterator[Audit]:
    """A changed byte makes the signature that of some other address, which the evidence then does not name."""
    signer = _signer_of(path)
    try:
        archive = zipfile.ZipFile(path)
        content = archive.read("evidence.json")
    except Exception:  # a damaged archive fails in zipfile, zlib or the file system, each with errors of its own
        raise _changed(path) from None
    with archive:
        if signer[2:].lower().encode() not in content:
            raise _changed(path)
        require_version(str(path), version := int(archive.comment.split()[1]), FORMAT)
        content = json.dumps(contracts1.evidence(json.loads(content))).encode() if version == 1 else content
        (evidence,) = _EVIDENCE.validate_json(b"[" + content + b"]")
        if evidence.auditor != (signer := evidence.keys.get(signer, signer)):
            raise _changed(path)
        if expected not in (None, signer):
            raise CheckFailed(
                f"{path} is signed by {signer}, not by {expected}. If you trust that auditor, name it with `signer`."
            )
        names = set(archive.namelist())

        def fetch(cid: Cid, limit: int, seconds: float | None) -> bytes:
            if (name := f"blobs/{cids.to_text(cid)}") not in names:
                raise MissingBlob(f"The bundle lacks blob {cids.to_text(cid)}.")
            if archive.getinfo(name).file_size > limit:
                raise BadBlob(f"Blob {cids.to_text(cid)} is larger than it can rightly be.")
            return verified(cid, archive.read(name))

        holdout = archive.read("certification-set") if "certification-set" in names else None
        yield Audit(evidence, fetch, keys.secret if keys and keys.address == signer else None, node, holdout)


def _blobs(evidence: Evidence, fetch: inventory.AuditFetch) -> Iterator[tuple[Cid, bytes]]:
    blobs = TaskBlobs(evidence, fetch)
    for item in with_progress(list(inventory.items(evidence, blobs)), "Blobs bundled"):
        found = False
        for cid in item.copies:
            try:
                yield cid, fetch(cid, item.limit, None)
                found = True
            except MissingBlob:
                if cid == item.copies[-1] and not found and not item.erased:
                    raise
    for event in evidence.history.named("KeysShared"):
        with suppress(MissingBlob, BadBlob):
            yield event.args["cid"], fetch(event.args["cid"], SEALED_KEY_BYTES, None)
    # Updates that were judged malformed belong to the case against their sender.
    for record in evidence.history.rounds.values():
        for seat, entry in record.entries().items():
            if entry.reason == Reason.MALFORMED:
                with suppress(MissingBlob, BadBlob):
                    yield record.updates[seat].cid, fetch(record.updates[seat].cid, blobs.spec.blob_bytes, None)


def _statement(path: Path) -> SignableMessage:
    digest, remaining = hashlib.sha256(), path.stat().st_size - _SIGNATURE_BYTES
    with path.open("rb") as file:
        while chunk := file.read(min(remaining, 2**20)):
            digest.update(chunk)
            remaining -= len(chunk)
    return encode_defunct(text=f"fedledger bundle {digest.hexdigest()}")


def _changed(path: Path) -> CheckFailed:
    return CheckFailed(
        f"{path} does not bear its auditor's signature: it was changed or cut short, or is no bundle. Get another copy."
    )
