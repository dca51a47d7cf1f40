"""What a hub refuses, and what it keeps to itself."""

import socket
import ssl
import stat
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from eth_account import Account

import fedledger
from fedledger.hub import access, limits
from fedledger.hub.access import Access
from fedledger.hub.certificates import own_certificate
from fedledger.hub.client import HubClient, Interest, News
from fedledger.protocol.messages import Kind, Message, Offered
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import EMBEDDED_CHAIN_ID, NO_ADDRESS
from fedledger.runtime.home import Home
from fedledger.storage import cid
from fedledger.web_client import WebClient, without_secrets
from tests.commands import call, call_json, run
from tests.consortium import Consortium
from tests.proxies import altering


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Consortium(tmp_path_factory.mktemp("hub"), patch, verifiers=1) as made:
        made.view = made.open_task()
        yield made


@pytest.fixture(scope="module")
def hub(consortium):
    return consortium.connection.ledger.hubs.usable()[0]


@pytest.fixture
def client_of(consortium, hub):
    return lambda name: HubClient(hub, EMBEDDED_CHAIN_ID, Home(consortium.root / name).access)


def test_a_request_counts_only_as_it_was_signed(consortium, hub, monkeypatch):
    own, domain = Home(consortium.root / "owner").access(), Domain(EMBEDDED_CHAIN_ID, hub.operator)
    web = WebClient(hub.url, hub.certificate)

    def status(header, body=b"blob"):
        return web.request("/hub/blobs", body, [f"Authorization: {header}"]).status

    signed = own.authorization(domain, "POST", "/hub/blobs", b"blob")
    assert [status(signed), status(signed, b"blub"), status(""), status("Fedledger 1 2")] == [200, 401, 401, 401]
    assert status(own.authorization(domain, "POST", "/hub/messages", b"blob")) == 401
    assert status(own.authorization(replace(domain, contract=NO_ADDRESS), "POST", "/hub/blobs", b"blob")) == 401
    assert web.request("/", b'{"method": "eth_chainId"}').status == 404
    with monkeypatch.context() as patch:
        patch.setattr(access.time, "time", lambda: 1_700_000_000)
        stale = own.authorization(domain, "POST", "/hub/blobs", b"blob")
    assert status(stale) == 401


def test_a_stranger_and_a_suspended_member_read_only_the_chain(consortium, hub, client_of):
    stranger = HubClient(hub, EMBEDDED_CHAIN_ID, lambda: Access.granted_by(Account.create().key))
    (member := client_of("trainer-2")).put(b"known")
    consortium.do("auditor", "suspend", "--participant", "trainer-2")
    for client, cause in ((stranger, "no member's key"), (member, "is suspended")):
        assert client.rpc("eth_chainId", [])["result"] == hex(EMBEDDED_CHAIN_ID)
        for request in (
            lambda client: client.put(b"blob"),
            lambda client: client.get(cid.of(b"known"), 10),
            lambda client: client.send(b"message"),
            lambda client: client.news(Interest(1, 63, True), News()),
        ):
            with pytest.raises(fedledger.NotAllowed, match=cause):
                request(client)
    consortium.do("auditor", "admit", "trainer-2")
    assert member.get(cid.of(b"known"), 10) == b"known"


def test_a_trainer_gets_no_swarm_key_and_no_gas_for_its_own_errands(consortium, client_of):
    with pytest.raises(fedledger.NotAllowed, match="may run a hub"):
        client_of("trainer-0").swarm()
    with pytest.raises(fedledger.NotAllowed, match="pays only for calls of the consortium's"):
        client_of("trainer-0").relay(consortium.addresses["trainer-0"], b"data")
    assert client_of("verifier-0").swarm().key


def test_bodies_and_messages_past_the_limits_are_refused(consortium, client_of):
    client = client_of("trainer-0")
    with pytest.raises(fedledger.TooLarge, match="the limit is 8,192"):
        client.send(bytes(8193))
    with pytest.raises(fedledger.TooLarge, match="the limit is 2,097,152"):
        client.rpc("eth_call", ["0" * limits.CALL_BYTES])

    def send(number):
        client.send(Message(Kind.UPDATE, consortium.view.step, Offered(bytes(32), number).body(), bytes(65)).encode())

    for number in range(limits.MESSAGES_A_ROUND):
        send(number)
    with pytest.raises(fedledger.TooLarge, match="512 messages in a round"):
        send(1000)


def test_a_flood_from_strangers_is_refused_and_members_are_still_served(hub, client_of):
    stranger, domain = Access.granted_by(Account.create().key), Domain(EMBEDDED_CHAIN_ID, hub.operator)
    web = WebClient(hub.url, hub.certificate)
    signed = ["Authorization: " + stranger.authorization(domain, "GET", "/hub/swarm", b"")]
    assert any(web.request("/hub/swarm", headers=signed).status == 429 for _ in range(3000))
    client_of("owner").put(b"still served")


def test_another_certificate_than_the_pinned_one_is_not_trusted(consortium, hub, tmp_path, monkeypatch):
    other = replace(hub, certificate=own_certificate(tmp_path, "127.0.0.1")[1])
    (authorities := tmp_path / "authorities.pem").write_text(ssl.DER_cert_to_PEM_cert(hub.certificate))
    unpinned = replace(hub, certificate=b"")
    with pytest.raises(fedledger.Unavailable, match="certificate is not trusted"):
        HubClient(unpinned, EMBEDDED_CHAIN_ID, Home(consortium.root / "owner").access).put(b"blob")
    monkeypatch.setenv("SSL_CERT_FILE", str(authorities))
    HubClient(unpinned, EMBEDDED_CHAIN_ID, Home(consortium.root / "owner").access).put(b"blob")
    with pytest.raises(fedledger.Unavailable, match="certificate is not trusted"):
        HubClient(other, EMBEDDED_CHAIN_ID, Home(consortium.root / "owner").access).put(b"blob")


def test_another_user_of_the_machine_reaches_neither_anvil_nor_kubo(consortium):
    children = psutil.Process(consortium.processes["hub of auditor"].pid).children(recursive=True)
    (anvil,) = (child for child in children if child.name() == "anvil")
    (door,) = (one.laddr for one in anvil.net_connections() if one.status == "LISTEN")
    for host in (door.ip, "127.0.0.1"):
        with pytest.raises(OSError), socket.create_connection((host, door.port), 1):
            pass
    ipc = Path(anvil.cmdline()[anvil.cmdline().index("--ipc") + 1])
    private = ipc.parent, consortium.root / "auditor" / "network", consortium.root / "auditor" / "network.json"
    assert [stat.S_IMODE(path.stat().st_mode) for path in private] == [0o700, 0o700, 0o600]

    url = consortium.connection.own_network().ipfs_url
    statuses = [httpx.post(f"{one}/api/v0/pin/ls", trust_env=False).status_code for one in (without_secrets(url), url)]
    assert statuses == [403, 200]
    seen_by_all = " ".join(word for child in children for word in child.cmdline())
    assert urlsplit(url).password not in seen_by_all + (consortium.root / "auditor" / "up.log").read_text()


def test_no_file_for_members_and_no_message_holds_a_providers_key(tmp_path, monkeypatch, anvil_url):
    with ExitStack() as node, ExitStack() as members:
        secret = node.enter_context(altering(anvil_url, lambda *_: None)).replace("//", "//user:SECRET@") + "/SECRET"
        members.enter_context(Consortium(tmp_path, monkeypatch, trainers=1, verifiers=1, node=secret))
        node.close()
        files = [*tmp_path.glob("invitations/*"), *tmp_path.glob("*/consortium.json"), tmp_path / "auditor" / "up.log"]
        assert len(files) == 8 and not [path for path in files if "SECRET" in path.read_text()]
        for name in ("auditor", "owner"):
            said = run("status", "--home", tmp_path / name, status=3).stderr
            assert "does not answer" in said and "SECRET" not in said


def test_a_port_that_is_taken_is_an_error(consortium, tmp_path):
    _, url, _, listen, *_ = consortium.hubs["auditor"]
    plain = urlsplit(consortium.connection.own_network().rpc_url).port
    for flags in (("--hub-url", url), ("--listen", listen), ("--rpc-port", plain)):
        assert "Address already in use" in run("network", "up", "--home", tmp_path, *flags, status=2).stderr


def test_the_doctor_names_what_is_wrong(consortium, tmp_path, monkeypatch):
    def faults(home):
        found = fedledger.Participant(home).doctor()
        return {one.subject.split()[0]: one.detail for one in found if not one.fine}

    home = consortium.root / "trainer-1"
    assert all(one["fine"] for one in call_json("doctor", "--home", home)["findings"])
    assert "has no key" in call("doctor", "--home", tmp_path, status=1).stdout
    with monkeypatch.context() as patch:
        patch.setattr(access.time, "time", lambda now=access.time.time: now() + 3600)
        assert "seconds fast" in faults(home)["clock"]
    consortium.do("auditor", "suspend", "--participant", "trainer-1")
    assert "is suspended" in faults(home)["admission"]

    consortium.kill("hub of auditor")
    try:
        assert "does not answer" in faults(home)["hub"]
    finally:
        consortium.start("hub of auditor")
