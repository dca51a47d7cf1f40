"""What the dossier and the dashboard say of a task in each of its states, against the record."""

import os
import shlex
import signal
from decimal import Decimal

import pandas as pd
import pytest

from fedledger.contracts.chain import Chain
from fedledger.protocol.task import Phase, Standing
from fedledger.runtime.view import TaskView, seats_of
from tests.browsing import chromium, dashboard, is_narrow_enough, needs_chromium, sheet
from tests.commands import call, stop
from tests.consortium import Consortium, after_rounds
from tests.nodes import run_hardhat
from tests.task_driver import funded

pytestmark = [pytest.mark.slow, needs_chromium]

A4_PIXELS = 680  # within the margins


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()


def check_dossier(page, consortium, view):
    view.refresh()
    consortium.do("auditor", "report", file := consortium.root / "dossier.html", "--task", view.id)
    page.goto(file.as_uri())
    text, history, phase = page.inner_text("main"), view.history, view.progress.phase
    scored = [record for record in history.rounds.values() if record.verdict]
    is_trained, is_published = view.progress.trained, bool(view.ledger.registry.published(view.id))
    claims = {
        "No model has been trained": not is_trained,
        "still being trained": is_trained and phase.is_training,
        "The model was trained": is_trained and not phase.is_training,
        "Weights' digest": is_trained,
        f"Verifiers scored the updates of {len(scored)} of": bool(scored),
        "approved task": bool(history.last("Approved")),
        "certified the model": phase == Phase.CERTIFIED,
        "rejected task": phase == Phase.REJECTED,
        "held-out rows": phase == Phase.CERTIFIED,
        "under attack was measured": phase == Phase.CERTIFIED,
        "It is published": is_published,
        "no certificate": False,
        "0" * 64: False,
    }
    assert {words: words in text for words in claims} == claims
    assert page.inner_text("#state").startswith(phase.words)
    return phase


def offered(page, url, about):
    """Runs nothing. Returns the item's text, and each of its commands' arguments by choice."""
    page.goto(url)
    item = page.locator("#duties article", has_text=about)
    choices, commands = item.locator(".soft").all_inner_texts(), item.locator("pre").all_inner_texts()
    return item.inner_text(), {c.split()[0]: shlex.split(line)[1:] for c, line in zip(choices, commands, strict=True)}


def check_money(url, view):
    view.refresh(afresh=True)
    *rows, total = sheet(f"{url}/task/{view.id}", "money")
    for row in rows:
        member, terms = view.member(row["party's address"]), view.summary.terms
        due = member.earned + member.staked * terms.stake(member.role) + view.summary.unspent * (row["role"] == "owner")
        assert Decimal(row["still held, ETH"]) * 10**18 == due
    assert len(rows) == len(seats_of(view.summary)) and total["earned, ETH"] == total["paid to others, ETH"]
    _, _, together, balance, _ = (Decimal(row["amount"]) * 10**18 for row in sheet(url, "totals"))
    assert together == balance == view.ledger.chain.balance(view.tasks.vault()) > 0


def test_each_state_of_a_task_on_hardhat(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    with (
        run_hardhat(tmp_path) as node,
        Consortium(tmp_path, monkeypatch, trainers=4, verifiers=1, node=node) as consortium,
        dashboard(tmp_path / "auditor") as url,
    ):
        seen, address = set(), consortium.addresses

        def check(view):
            seen.add(check_dossier(page, consortium, view))

        check(rejected := TaskView(consortium.connection, consortium.propose()))
        text, commands = offered(page, url, "proposes task 1")
        assert "A trainer stakes 1 ETH" in text and "ε = 8" in text and "UTC" in text
        call(*commands["Reject"])
        check(rejected)
        page.goto(f"{url}/task/1/model")
        assert "does not accept it" in page.inner_text("main .notice")
        consortium.do("owner", "cancel", "--task", consortium.propose())
        check(TaskView(consortium.connection, 2))

        view = TaskView(
            consortium.connection, consortium.propose("--model", "additive", "--rounds", 500, phase_seconds=3)
        )
        rows = pd.concat(pd.read_csv(tmp_path / f"{name}.csv") for name in ("verification", "certification"))
        rows.to_csv("rows.csv", index=False)
        call(*offered(page, url, "proposes task 3")[1]["Approve"])
        check(view)
        consortium.do("verifier-0", "join", "--task", view.id)
        for name in reversed(consortium.trainers):
            consortium.join(name, view.id)
        check(view)
        consortium.start(*(working := ["owner", "verifier-0", *consortium.trainers[:3]]))
        after_rounds(view, 19)
        consortium.kill(*working)
        check(view)
        consortium.do("auditor", "halt", "--task", view.id, "--reason", "Enough.")
        check(view)
        consortium.do("auditor", "audit", "--task", view.id)
        for name in consortium.trainers[:2]:
            consortium.do("auditor", "sanction", address[name], "--task", view.id, "--reason", "A backdoor.")
        consortium.do("trainer-0", "appeal", "--task", view.id)
        assert "has not appealed" in offered(page, url, "trainer-1 stands punished")[0]
        text, commands = offered(page, url, "trainer-0 has appealed")
        assert (
            "A backdoor." in text
            and "stake of 1 ETH" in text
            and "UTC" in text
            and list(commands) == ["Uphold", "Clear"]
        )
        call(*commands["Clear"])
        assert view.member(address["trainer-0"]).standing == Standing.GOOD
        page.goto(f"{url}/task/{view.id}")
        incidents = page.inner_text("#incidents")
        assert not page.locator(".heat .punished").count() and "punished in round" not in incidents
        assert page.locator(".heat th small").all_inner_texts() == ["sanctioned in the review"]
        assert "No update from trainer-3 counted in rounds 1 to" in incidents
        check_money(url, view)

        call(*offered(page, url, "awaits its review")[1]["Audit"])
        check(view)
        consortium.do("owner", "publish", "--task", view.id)
        consortium.do("owner", "withdraw", "--task", view.id)
        rows.assign(diagnosis=rows.diagnosis.map({"benign": "malignant", "malignant": "benign"})).to_csv(
            "bad.csv", index=False
        )
        consortium.do("auditor", "monitor", "bad.csv", "--task", view.id, status=1)
        commands = offered(page, url, "failed its monitoring")[1]
        assert "failed monitoring" in page.inner_text("#tasks")
        page.goto(f"{url}/task/{view.id}/model")
        assert page.locator("#curves svg").count() == 30
        call(*commands["Suspend"])
        page.reload()
        assert "Auditor set the model to suspended" in page.inner_text("#trial") and not page.locator("form").count()
        check(view)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_PIXELS, "height": 900})
        assert is_narrow_enough(page) and page.locator(".heat thead th").all_inner_texts().count("17") == 1

        expired = TaskView(consortium.connection, consortium.propose())
        Chain.at(node).request("evm_increaseTime", 15 * 24 * 3600)
        Chain.at(node).request("evm_mine")
        expired.tasks.advance(expired.id).send(funded(Chain.at(node)))
        check(expired)
        call(*offered(page, url, "trainer-1 stands punished")[1]["Close"])
        check_money(url, view)
        assert Decimal(sheet(url, "totals")[-1]["amount"]) == 1 == Chain.at(node).balance(consortium.treasury) / 10**18
        assert seen | {Phase.TRAIN} == set(Phase) - {Phase.NONE}


def test_pages_outlast_a_hub_that_goes_away_hangs_and_returns(tmp_path, monkeypatch, page):
    with Consortium(tmp_path, monkeypatch, trainers=1, verifiers=1) as consortium, dashboard(tmp_path / "owner") as url:
        page.set_viewport_size({"width": 390, "height": 400})
        page.clock.install()
        page.goto(url)
        page.get_by_role("link", name="verifier-0").focus()
        assert page.evaluate("scrollY") > 0
        consortium.propose("--trainers", 3)
        page.clock.fast_forward(10_000)
        page.wait_for_selector("text=proposes task 1")
        assert page.evaluate("document.activeElement.innerText") == "verifier-0" and page.evaluate("scrollY") > 0

        stop(consortium.processes.pop("hub of auditor"))
        page.clock.fast_forward(10_000)
        page.wait_for_selector("#stale:visible")
        assert page.goto(f"{url}/task/1").status == 503
        consortium.start("hub of auditor")
        page.wait_for_selector("#waiting", timeout=60_000)

        hub = consortium.processes["hub of auditor"]
        os.kill(hub.pid, signal.SIGSTOP)
        try:
            assert page.goto(url).status == 503 and "has not answered" in page.inner_text("#error")
        finally:
            os.kill(hub.pid, signal.SIGCONT)
        page.wait_for_selector("#duties")
