"""Members are killed, fall silent or leave, and nobody loses anything."""

import random
import time

import psutil
import pytest
from eth_account import Account

from fedledger.protocol.task import Phase, has_seat
from fedledger.protocol.units import ETHER
from tests.commands import eventually
from tests.consortium import Consortium, after_rounds, until
from tests.nodes import run_anvil

pytestmark = pytest.mark.slow


@pytest.fixture
def own_node(tmp_path):
    with run_anvil(tmp_path) as url:
        yield url


def test_each_role_and_the_hub_are_killed_in_each_phase(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch, block_seconds=0.2) as consortium:
        undisturbed = consortium.open_task("--rounds", 16)
        consortium.run_everyone()
        consortium.assert_nothing_lost(undisturbed)

        view = consortium.open_task("--rounds", 16)
        consortium.start(*random.Random(0).sample(["auditor", *consortium.members], 8))
        until(view, lambda now: now.round == 1)
        for victims in (["trainer-1", "verifier-2", "owner", "auditor"], consortium.verifiers, ["hub of auditor"]):
            for phase in (Phase.TRAIN, Phase.AGGREGATE):
                until(view, lambda now, phase=phase: now.phase == phase)
                before = view.progress
                consortium.kill(*victims)
                consortium.start(*victims)
                until(view, lambda now, before=before: now.round > before.round)
        consortium.finish()
        consortium.assert_nothing_lost(view)
        assert view.progress.model_digest == undisturbed.progress.model_digest
        assert [r.verdict for r in view.history.rounds.values()] == [
            r.verdict for r in undisturbed.history.rounds.values()
        ]
        assert view.ledger.chain.balance(view.tasks.vault()) == 0


def test_a_trainer_is_killed_misses_three_deadlines_and_recovers_while_others_come_and_go(tmp_path, monkeypatch):
    def misses():
        return len(list(view.history.named("Missed")))

    with Consortium(tmp_path, monkeypatch, trainers=5, block_seconds=0.1) as consortium:
        view = consortium.open_task("--rounds", 300, "--trainers", 4, phase_seconds=5, joining=consortium.trainers[:4])
        consortium.start("owner", *consortium.verifiers, "trainer-3")
        eventually(lambda: "submitted an update" in consortium.log("trainer-3"))
        consortium.kill("trainer-3")
        consortium.start(*consortium.trainers[:3])
        until(view, lambda now: misses() == 1)
        assert view.history.round(1).entries()[3].score and view.member(consortium.addresses["trainer-3"]).earned
        after_rounds(view, 3)
        assert misses() == 1, "a trainer that is gone is not waited for again"

        for count in (2, 3):
            consortium.start("trainer-3")
            until(view, lambda now: has_seat(now.awaited, 3))
            consortium.kill("trainer-3")
            until(view, lambda now, count=count: misses() == count)
        consortium.join("trainer-4", view.id)
        consortium.start("trainer-3", "trainer-4")
        until(view, lambda now: now.awaited == 0b11111)

        for name in ("trainer-0", "verifier-0"):  # a full disk
            process = psutil.Process(consortium.processes[name].pid)
            limits = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (10, limits[1]))
            time.sleep(1)
            process.rlimit(psutil.RLIMIT_FSIZE, limits)
        after_rounds(view, 1)
        before = misses()
        consortium.do("trainer-1", "leave")
        after_rounds(view, 3)
        assert list(view.history.round(view.progress.round - 1).updates) == [0, 2, 3, 4] and misses() == before
        consortium.conclude(view)


def test_a_verifier_that_is_away_for_a_whole_task_joins_the_next(tmp_path, monkeypatch):
    with Consortium(tmp_path, monkeypatch) as consortium:
        first, absent = consortium.open_task("--rounds", 14, phase_seconds=12), consortium.addresses["verifier-2"]
        consortium.start("auditor", *consortium.members[:-1])
        consortium.finish()
        assert first.member(absent).earned == 0
        consortium.assert_nothing_lost(first)
        second = consortium.open_task("--rounds", 2)
        consortium.run_everyone()
        assert second.member(absent).paid_rounds == 2


def test_a_task_survives_a_reorganisation(tmp_path, monkeypatch, own_node):
    with Consortium(tmp_path, monkeypatch, node=own_node) as consortium:
        view, chain = consortium.open_task("--rounds", 3), consortium.connection.ledger.chain
        chain.request("evm_setIntervalMining", 1)
        consortium.start("auditor", *consortium.members)
        until(view, lambda now: (now.round, now.phase) == (2, Phase.TRAIN))
        snapshot = chain.request("evm_snapshot")
        until(view, lambda now: now.round == 3)
        undone = view.history.round(2)
        assert chain.request("evm_revert", snapshot)
        assert chain.receipt(undone.verdict_transaction) is None
        consortium.finish()
        chain.request("evm_setAutomine", True)
        consortium.assert_nothing_lost(view)
        assert (view.history.round(2).verdict, view.history.round(2).digest) == (undone.verdict, undone.digest)


def test_everyone_else_vanishes_in_mid_round_and_withdraw_alone_returns_the_stake(tmp_path, monkeypatch, own_node):
    with Consortium(tmp_path, monkeypatch, node=own_node) as consortium:
        view, chain = consortium.open_task("--rounds", 300), consortium.connection.ledger.chain
        consortium.start(*consortium.members)
        after_rounds(view, 3)
        consortium.kill(*consortium.members, "hub of auditor")
        monkeypatch.setenv("FEDLEDGER_RPC_URL", own_node)
        assert 0 < consortium.do("trainer-0", "withdraw")["withdrawn"] < ETHER
        chain.request("anvil_mine", 2, 16 * 86_400)
        assert consortium.do("trainer-0", "withdraw")["withdrawn"] == ETHER
        for name in consortium.members:
            consortium.do(name, "withdraw", "--to", Account.create().address)
        assert chain.balance(view.tasks.vault()) == 0
