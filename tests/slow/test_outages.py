"""Hubs, nodes and disks fail, and it costs no member a round's pay."""

import json
import re
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from fedledger.protocol.task import Phase
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.storage.ipfs import BlobStore
from tests.commands import ROOT, eventually, start, start_network, stop
from tests.consortium import Consortium, after_rounds, until
from tests.proxies import tunnelling

pytestmark = pytest.mark.slow


def assert_everyone_took_part(consortium, view):
    ended = [record for record in view.history.rounds.values() if record.number and record.digest]
    assert [record.number for record in ended] == list(range(1, len(ended) + 1))
    assert {tuple(record.updates) for record in ended} == {tuple(range(len(consortium.trainers)))}
    assert not view.history.last("Missed")


def test_any_one_hub_is_killed_for_three_rounds(tmp_path, monkeypatch, anvil_url):
    with Consortium(tmp_path, monkeypatch, trainers=4, node=anvil_url) as consortium:
        consortium.add_hub("verifier-0")
        view = consortium.open_task("--rounds", 300, "--trainers", 4)
        consortium.start(*consortium.members)
        for hub in ("hub of auditor", "hub of verifier-0"):
            after_rounds(view, 2)
            consortium.kill(hub)
            after_rounds(view, 4)
            consortium.start(hub)
        after_rounds(view, 2)
        consortium.conclude(view)
        assert_everyone_took_part(consortium, view)
        assert all(record.near == 0b111 for record in view.history.rounds.values() if record.scores)


def test_with_the_only_hub_down_the_task_waits_and_loses_no_round(tmp_path, monkeypatch, anvil_url):
    with Consortium(tmp_path, monkeypatch, trainers=4, node=anvil_url) as consortium:
        view = consortium.open_task("--rounds", 8, "--trainers", 4, phase_seconds=8)
        consortium.start("auditor", *consortium.members)
        after_rounds(view, 2)
        consortium.kill("hub of auditor")
        time.sleep(1)
        view.refresh()
        eventually(lambda: time.time() > view.progress.deadline + 3)
        consortium.start("hub of auditor")
        consortium.finish()
        consortium.assert_nothing_lost(view)
        assert_everyone_took_part(consortium, view)
        assert view.history.round(8).digest


def test_a_hub_that_drops_one_trainers_messages_cannot_keep_it_out(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, trainers=4) as consortium:
        view = consortium.open_task("--rounds", 2, "--trainers", 4, phase_seconds=9)
        consortium.kill("hub of auditor")
        program = [sys.executable, Path(__file__).with_name("censoring_hub.py"), consortium.addresses["trainer-3"]]
        hub, _ = start_network(tmp_path / "auditor", *consortium.hubs["auditor"], program=program)
        consortium.processes["hub of auditor"] = hub
        consortium.run_everyone()
        consortium.assert_nothing_lost(view)
        assert_everyone_took_part(consortium, view)
        assert consortium.log("trainer-3").count("posted its update on the chain") == 2


def test_anvil_and_kubo_are_restarted_as_they_were_and_no_command_takes_over_otherwise(tmp_path, monkeypatch):
    def programs():
        children = psutil.Process(consortium.processes["hub of auditor"].pid).children(recursive=True)
        return {child.name(): child for child in children if child.status() != psutil.STATUS_ZOMBIE}

    def announced():
        return json.loads((tmp_path / "auditor" / "network.json").read_text()) | {"lasting": None}

    with Consortium(tmp_path, monkeypatch, block_seconds=0.1) as consortium:
        view, before = consortium.open_task("--rounds", 300), announced()
        consortium.start(*consortium.members)
        for name in ("anvil", "ipfs"):
            after_rounds(view, 2)
            programs()[name].kill()
        after_rounds(view, 2)
        assert announced() == before

        stop(consortium.processes.pop("hub of auditor"))
        home = ("--home", tmp_path / "auditor")
        consortium.processes["hub by dashboard"] = start(
            "auditor", "dashboard", "--port", 0, *home, log=tmp_path / "d.log"
        )
        eventually(lambda: "The dashboard is at" in (tmp_path / "d.log").read_text())
        assert announced() == before
        after_rounds(view, 2)
        consortium.conclude(view)
        assert_everyone_took_part(consortium, view)
        height = view.ledger.chain.block_number()
        eventually(lambda: view.ledger.chain.block_number() > height + 2, seconds=10)


def test_a_damaged_blob_is_fetched_again_and_blames_nobody(tmp_path, monkeypatch, anvil_url):
    with Consortium(tmp_path, monkeypatch, verifiers=1, node=anvil_url) as consortium:
        stores = {"auditor": consortium.connection.store.own}
        stores["verifier-0"] = BlobStore(consortium.add_hub("verifier-0")["ipfs_url"])
        view = consortium.open_task("--rounds", 2)
        consortium.start(*consortium.members)
        eventually(lambda: view.refresh() or view.progress.phase == Phase.REVIEW)
        for seat, (name, store) in enumerate(stores.items()):
            blob = store.get(update := view.history.round(1).updates[seat].cid, 10**6)
            (file,) = (path for path in (tmp_path / name).rglob("*.data") if blob in path.read_bytes())
            file.write_bytes(file.read_bytes().replace(blob, blob[:-1] + bytes([blob[-1] ^ 1])))
            with connect(Home(tmp_path / name)) as connection:
                if name == "auditor":
                    assert consortium.do("auditor", "certify")["passed"]
                else:
                    assert connection.store.get(update, 10**6) == blob
            assert store.get(update, 10**6, offline=True) == blob
        consortium.finish()
        consortium.assert_nothing_lost(view)


def documented_backup(home, who):
    """Copies what docs/hubs.md tells that party to back up."""
    rows = re.findall(r"^\| (?:every member|" + who + r") \|([^|]*)", (ROOT / "docs" / "hubs.md").read_text(), re.M)
    backup = home.with_name(f"backup of {home.name}")
    backup.mkdir()
    for path in (home / name for row in rows for name in re.findall(r"`(.+?)`", row) if (home / name).exists()):
        (target := backup / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if path.is_dir() else shutil.copy)(path, target)
    return backup


def restore(home, backup):
    shutil.rmtree(home)
    backup.rename(home)


def test_each_party_is_restored_from_its_backup_and_the_host_from_an_older_one(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch) as consortium:
        view, host = consortium.open_task("--rounds", 300), tmp_path / "auditor"
        for name in ("owner", "trainer-0", "verifier-0"):
            restore(tmp_path / name, documented_backup(tmp_path / name, "an owner" if name == "owner" else "nobody"))
        consortium.start(*consortium.members)
        after_rounds(view, 3)
        consortium.kill("hub of auditor")
        backup = documented_backup(host, "a hub's operator|the embedded chain's host")
        consortium.start("hub of auditor")
        after_rounds(view, 10)
        undone = view.history.round(lost := view.progress.round - 1).verdict_transaction
        assert view.ledger.chain.receipt(undone)
        consortium.kill("hub of auditor")
        restore(host, backup)
        consortium.start("hub of auditor")
        until(view, lambda now: now.round > lost + 2)
        consortium.conclude(view)
        assert_everyone_took_part(consortium, view)
        assert view.ledger.chain.receipt(undone) is None


def test_a_member_with_no_coin_daemon_or_open_port_works_through_a_proxy(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, coin=False) as consortium:
        hub_port = urlsplit(consortium.hubs["auditor"][1]).port
        monkeypatch.setenv("HTTPS_PROXY", proxy := consortium.enter_context(tunnelling(hub_port)))
        for name in ("NO_PROXY", "no_proxy", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        view = consortium.open_task("--rounds", 10, "--unpaid")
        consortium.start("auditor", *consortium.members)
        after_rounds(view, 3)
        trainer = psutil.Process(consortium.processes["trainer-0"].pid)
        assert not trainer.children()
        assert {one.raddr and one.raddr.port for one in trainer.net_connections()} == {urlsplit(proxy).port}
        consortium.finish()
        consortium.assert_nothing_lost(view)
        assert_everyone_took_part(consortium, view)
        assert consortium.do("owner", "publish")["contract"]
        assert not any(view.ledger.chain.balance(consortium.addresses[name]) for name in consortium.members)
        assert not (tmp_path / "trainer-0" / "network").exists()
