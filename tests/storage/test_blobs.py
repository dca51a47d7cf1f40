import os
from urllib.parse import urlsplit

import bech32
import ipfshttpclient
import numpy as np
import pytest

from fedledger.protocol.errors import BadBlob, Unavailable
from fedledger.protocol.task import MAX_TRAINERS
from fedledger.storage import cid, envelope
from fedledger.storage.encryption import SecretKey, decrypt, encrypt
from fedledger.storage.ipfs import BlobStore, MissingBlob, Tampered, verified
from tests.proxies import answering


@pytest.mark.parametrize(
    "size", [0, 1, 200, cid.CHUNK_BYTES, cid.CHUNK_BYTES + 1, cid.CHUNK_BYTES * cid.LINKS_PER_NODE + 5]
)
def test_a_blob_comes_back_under_the_cid_that_we_compute(store, size):
    blob = np.random.default_rng(size).bytes(size)
    stored = store.put(blob)
    assert stored == cid.of(blob)
    assert store.get(stored, size) == blob


def test_missing_oversized_and_tampered_blobs_are_told_apart(store):
    with pytest.raises(MissingBlob):
        store.get(cid.of(b"never stored"), 100)
    with pytest.raises(BadBlob, match="larger than the 99 bytes"):
        store.get(store.put(bytes(100)), 99)
    with pytest.raises(Tampered):
        verified(cid.of(b"one"), b"other")


def test_a_node_that_is_down_is_not_a_missing_blob():
    from fedledger.network.process import free_port

    with pytest.raises(Unavailable, match="does not answer") as caught:
        BlobStore(f"http://127.0.0.1:{free_port()}").get(cid.of(b""), 1)
    assert not isinstance(caught.value, MissingBlob)


def test_erasing_removes_only_the_named_blob(store):
    gone, kept = store.put(b"gone"), store.put(b"kept")
    store.erase([gone])
    assert store.get(kept, 4) == b"kept"
    with pytest.raises(MissingBlob):
        store.get(gone, 4)


def test_ipfshttpclient_reads_and_writes_the_same_blobs(store, ipfs_url):
    url = urlsplit(ipfs_url)
    client = ipfshttpclient.Client(f"/ip4/127.0.0.1/tcp/{url.port}/http", auth=(url.username, url.password))
    assert client.cat(cid.to_text(store.put(b"from fedledger"))) == b"from fedledger"
    client.add_bytes(b"from ipfshttpclient")
    assert store.get(cid.of(b"from ipfshttpclient"), 100) == b"from ipfshttpclient"


def test_only_recipients_decrypt_and_a_bad_key_stops_nobody():
    reader, stranger = SecretKey.from_seed(os.urandom(32)), SecretKey.from_seed(os.urandom(32))
    low_order = bech32.bech32_encode("age", bech32.convertbits(bytes(32), 8, 5))
    sealed = encrypt(b"secret", ["x" * 62, low_order, reader.recipient])
    assert decrypt(sealed, [stranger, reader]) == b"secret"
    for blob, key in ((sealed, stranger), (sealed[:-1], reader), (b"noise", reader)):
        with pytest.raises(BadBlob):
            decrypt(blob, [key])


def test_each_of_a_full_rosters_readers_opens_a_model_that_stays_within_its_limit():
    stranger, *readers = (SecretKey.from_seed(os.urandom(32)) for _ in range(MAX_TRAINERS + 2))
    plain = envelope.wrap({"kind": "model"}, model := {"w": np.arange(3.0)})
    sealed = encrypt(plain, [reader.recipient for reader in readers])
    assert len(sealed) < envelope.size_limit(model) - 4000
    assert {decrypt(sealed, [reader]) for reader in readers} == {plain}
    for blob, key in ((sealed, stranger), (sealed[:-1], readers[0]), (sealed[:30] + b"!" + sealed[31:], readers[0])):
        with pytest.raises(BadBlob):
            decrypt(blob, [key])


def test_an_envelope_opens_only_under_its_own_label():
    label = {"kind": "update", "round": 1}
    plain = envelope.wrap(label, {"w": np.arange(3.0)})
    assert envelope.unwrap(plain, label)["w"].tolist() == [0, 1, 2]
    with pytest.raises(BadBlob, match="another task, round"):
        envelope.unwrap(plain, label | {"round": 2})
    with pytest.raises(BadBlob, match="format version 2"):
        envelope.unwrap(plain.replace(b'"format": 1', b'"format": 2'), label)
    for broken in (plain[:-1], b"[]\n", b"", b"[" * 100_000):
        with pytest.raises(BadBlob, match="not a valid update"):
            envelope.unwrap(broken, label)


@pytest.mark.parametrize("status", [403, 500])
def test_an_erasure_that_the_node_refuses_is_not_reported_as_done(status):
    with answering(lambda path, body: (status, "no")) as url, pytest.raises(Unavailable, match=r"refuses|could not"):
        BlobStore(url).erase([cid.of(b"kept")])


def test_an_erasure_that_leaves_the_blob_is_not_reported_as_done():
    with answering(lambda path, body: (200, "{}")) as url, pytest.raises(Unavailable, match="still holds 1"):
        BlobStore(url).erase([cid.of(b"kept")])
