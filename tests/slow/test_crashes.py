"""Whatever is killed, the task ends with the model of an undisturbed run, and nobody loses anything."""

import random
import time

import psutil
import pytest
from eth_account import Account

from fedledger.protocol.accounts import accounts
from fedledger.protocol.task import Phase
from fedledger.protocol.units import ETHER
from tests.commands import eventually
from tests.consortium import Consortium

pytestmark = pytest.mark.slow

PHASES = (Phase.TRAIN, Phase.COMMIT, Phase.REVEAL, Phase.AGGREGATE)


def until(view, condition):
    def holds():
        view.refresh()
        assert view.progress.phase < Phase.REVIEW, "the task ended before the test had done"
        return condition(view.progress)

    eventually(holds)


def assert_nothing_lost(consortium, view):
    view.refresh()
    assert view.progress.phase == Phase.CERTIFIED
    assert not view.history.last("Punished")
    assert consortium.do("auditor", "audit", "--task", view.id)["passed"]
    books = accounts(view.history, view.summary)
    for name in consortium.members[1:]:
        assert (
            consortium.do(name, "withdraw", "--task", view.id)["withdrawn"]
            == ETHER + books[consortium.addresses[name]].earned
        )
        assert consortium.do(name, "withdraw", "--task", view.id)["withdrawn"] == 0
    assert consortium.do("owner", "withdraw", "--task", view.id)["withdrawn"] >= ETHER


def test_each_role_the_chain_and_ipfs_are_killed_in_each_phase(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, block_seconds=0.1) as consortium:
        undisturbed = consortium.open_task("--rounds", 20)
        consortium.run_everyone()
        assert_nothing_lost(consortium, undisturbed)

        view = consortium.open_task("--rounds", 20)
        for name in random.Random(0).sample(["auditor", *consortium.members], 8):
            consortium.start(name)
        until(view, lambda now: now.round == 1)
        for victims in (["trainer-1", "verifier-2", "owner", "auditor"], ["chain"], ["ipfs"]):
            for phase in PHASES:
                until(view, lambda now, phase=phase: now.phase == phase)
                before = view.progress
                for name in victims:
                    consortium.kill(name)
                time.sleep(0.3)
                for name in victims:
                    consortium.start(name)
                until(view, lambda now, before=before: (now.round, now.phase) != (before.round, before.phase))
        consortium.finish()
        assert_nothing_lost(consortium, view)
        assert view.progress.model_digest == undisturbed.progress.model_digest
        assert [r.verdict for r in view.history.rounds.values()] == [
            r.verdict for r in undisturbed.history.rounds.values()
        ]
        assert consortium.connection.ledger.chain.balance(view.tasks.address) == 0


def test_trainers_drop_out_return_run_out_of_disk_join_late_and_leave(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, trainers=5, block_seconds=0.1) as consortium:
        view = consortium.open_task(
            "--rounds",
            24,
            "--trainers",
            4,
            edits=[("phase_seconds = 600", "phase_seconds = 20")],
            joining=consortium.trainers[:4],
        )
        for name in ("auditor", *consortium.members):
            if name != "trainer-4":
                consortium.start(name)
        until(view, lambda now: now.round == 2)

        cut_off = psutil.Process(consortium.processes["trainer-3"].pid)
        cut_off.suspend()
        until(view, lambda now: now.roster == 0b0111)
        dropped_in = view.progress.round
        until(view, lambda now: now.round >= dropped_in + 2)
        assert view.progress.roster == 0b0111, "a trainer that is gone is not waited for again"
        cut_off.resume()
        until(view, lambda now: now.roster == 0b1111)

        for name in ("trainer-0", "verifier-0"):
            process = psutil.Process(consortium.processes[name].pid)
            limits, reached = process.rlimit(psutil.RLIMIT_FSIZE), view.progress.round
            process.rlimit(psutil.RLIMIT_FSIZE, (10, limits[1]))
            time.sleep(4)
            until(view, lambda now: True)
            assert view.progress.round <= reached + 2, "nothing is sent that could not be written to the outbox"
            process.rlimit(psutil.RLIMIT_FSIZE, limits)

        consortium.join("trainer-4", view.id)
        consortium.start("trainer-4")
        consortium.do("trainer-1", "leave")
        until(view, lambda now: now.roster == 0b11101)
        consortium.finish()
        assert_nothing_lost(consortium, view)
        assert list(view.history.round(24).updates) == [0, 2, 3, 4]


def test_a_task_survives_a_reorganisation_on_a_chain_with_two_second_blocks(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, own_node=True) as consortium:
        undisturbed = consortium.open_task("--rounds", 3)
        consortium.run_everyone()
        view, chain = consortium.open_task("--rounds", 3), consortium.connection.ledger.chain
        chain.request("evm_setIntervalMining", 2)
        for name in ("auditor", *consortium.members):
            consortium.start(name)
        until(view, lambda now: (now.round, now.phase) == (2, Phase.TRAIN))
        snapshot = chain.request("evm_snapshot")
        until(view, lambda now: now.round == 3)
        undone = view.history.round(2).verdict_transaction
        assert chain.request("evm_revert", snapshot)
        assert chain.receipt(undone) is None
        consortium.finish()
        chain.request("evm_setAutomine", True)
        assert_nothing_lost(consortium, view)
        undisturbed.refresh()
        assert view.progress.model_digest == undisturbed.progress.model_digest


def test_when_the_auditor_is_gone_everyone_gets_their_money_back(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, own_node=True) as consortium:
        view, chain = consortium.open_task("--rounds", 2), consortium.connection.ledger.chain
        for name in consortium.members:
            consortium.start(name)
        eventually(lambda: view.refresh() or view.progress.phase == Phase.REVIEW)
        chain.request("evm_increaseTime", 15 * 86_400)
        chain.request("evm_mine")
        elsewhere = Account.create().address
        for name in consortium.members:
            consortium.do(name, "withdraw", "--to", elsewhere)
        consortium.finish()
        assert chain.balance(elsewhere) == view.summary.terms.escrow + 7 * ETHER
