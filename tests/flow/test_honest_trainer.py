"""What a hospital is asked before it joins, and what may go wrong around it without costing it anything."""

import pytest

import fedledger
from fedledger.coordinator import task_file
from fedledger.protocol.task import Standing
from fedledger.protocol.verdict import Reason
from fedledger.runtime.blobs import TaskBlobs
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.storage import envelope
from fedledger.storage.ipfs import verified
from tests.commands import call, eventually
from tests.consortium import Consortium


def test_less_protection_needs_leave_and_consent_and_a_file_keeps_its_account(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, verifiers=1) as consortium:
        for budget in ("none", 9):
            with pytest.raises(fedledger.Reverted, match="privacy budget"):
                consortium.propose("--epsilon", budget)
        consortium.do("auditor", "policy", "--max-epsilon", "none")
        file = ("--data", tmp_path / "trainer-0.csv")
        usual, weak, bare = (
            consortium.open_task(*f, joining=[]).id for f in ((), ("--epsilon", 9), ("--epsilon", "none"))
        )
        assert consortium.join("trainer-0", usual)["notes"] == []
        for task, consent in ((weak, ()), (bare, ()), (bare, ("--accept-epsilon", 1000))):
            with pytest.raises(fedledger.NotAllowed, match="To consent to that"):
                consortium.do("trainer-0", "join", "--task", task, *file, *consent)
            assert not TaskView(consortium.connection, task).member(consortium.addresses["trainer-0"]).staked
        # Read as a budget, zero is the strictest of all, and so it must not stand for consent to no noise.
        with pytest.raises(fedledger.BadOption, match="write none"):
            consortium.do("trainer-0", "join", "--task", bare, *file, "--accept-epsilon", 0)

        spent, objection = consortium.do("trainer-0", "check", "--task", weak, *file)["notes"]
        assert spent == "This file is in task 1, for ε = 8; this task makes that 17." and "consent" in objection
        consortium.do("trainer-0", "join", "--task", bare, *file, "--accept-epsilon", "none")
        (spent,) = consortium.do("trainer-0", "join", "--task", weak, *file, "--accept-epsilon", 9)["notes"]
        assert "tasks 1, 3, and without noise in one" in spent


def test_a_reckless_recipe_costs_nobody_and_a_late_joiner_is_paid_its_share(tmp_path, monkeypatch):
    monkeypatch.setattr(task_file, "_MOST_RATE", 1e40)  # as an owner who writes the spec by other means would
    with Consortium(tmp_path, monkeypatch, trainers=4, verifiers=1) as consortium:
        consortium.do("auditor", "policy", "--max-epsilon", "none")
        edits = [("learning_rate = 0.5", "learning_rate = 5000.0"), ("weight_decay = 0.007", "weight_decay = 0.0")]
        reckless = consortium.open_task("--rounds", 4, "--epsilon", "none", edits=edits, joining=[])
        for name in consortium.trainers[:3]:
            consortium.do(
                name, "join", "--task", reckless.id, "--data", tmp_path / f"{name}.csv", "--accept-epsilon", "none"
            )
        early = ["owner", "auditor", *consortium.verifiers, *consortium.trainers[:3]]
        for name in early:
            consortium.start(name)
        consortium.finish()
        reckless.refresh()
        entries = [entry for record in reckless.history.rounds.values() for entry in record.entries().values()]
        assert len(entries) == 12 and all(entry.reason < Reason.HARMFUL for entry in entries)

        view = consortium.open_task("--rounds", 4, joining=consortium.trainers[:3])
        for name in early[:-1]:
            consortium.start(name)
        eventually(lambda: view.refresh() or view.progress.round == 1)
        consortium.join("trainer-3", view.id)
        for name in ("trainer-2", "trainer-3"):
            consortium.start(name)
        consortium.finish()
        view.refresh()
        scores = [entry.score for entry in view.history.round(4).entries().values()]
        assert len(scores) == 4 and max(scores) < 1.3 * min(scores)
        assert view.member(consortium.addresses["trainer-3"]).standing == Standing.GOOD
        assert "Round 4: accepted, and paid" in (tmp_path / "trainer-3.log").read_text()
        assert "round 4  accepted, and paid" in call("trainer", "status", "--home", tmp_path / "trainer-3").stdout
        assert consortium.do("auditor", "audit")["passed"]


def test_a_verifiers_spoilt_copy_or_a_newer_format_is_not_held_against_the_sender(demo, monkeypatch):
    with connect(Home(demo.home)) as connection:
        view, secret = TaskView(connection), development_keys(Home(demo.home)).secret
        record, base = view.history.round(2), view.history.base_of(2)

        def spoilt(cid, limit, seconds):
            blob = connection.store.get(cid, limit, seconds)
            return verified(cid, blob[:-1] + bytes([blob[-1] ^ (cid == record.updates[0].cid)]))

        assert TaskBlobs(view, spoilt, secret).readable_update(record, 0, base) == Reason.UNAVAILABLE
        assert isinstance(TaskBlobs(view, connection.store.get, secret).readable_update(record, 0, base), dict)
        blobs = TaskBlobs(view, connection.store.get, secret)
        blobs.model(base), blobs.task_key
        monkeypatch.setattr(envelope, "FORMAT", 0)
        assert blobs.readable_update(record, 0, base) == Reason.UNAVAILABLE
