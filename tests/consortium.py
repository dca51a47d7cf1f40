"""A consortium in which each party is a home, and each running role a process."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

from eth_account import Account

from fedledger.contracts.chain import Chain
from fedledger.files import write_private
from fedledger.network.process import free_port
from fedledger.protocol.accounts import accounts
from fedledger.protocol.task import Phase
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.simulation.demo_data import breast_cancer
from tests.commands import call, call_json, eventually, start, start_network, stop
from tests.forking import Forked
from tests.task_driver import funded

GROUPS = {"owner": "coordinator", "auditor": "auditor", "trainer": "trainer", "verifier": "verifier"}
PASSWORD = "a password"


class Consortium(ExitStack):
    """Members reach everything through hubs, over TLS. The process of a home's hub is named "hub of HOME"."""

    def __init__(self, root, monkeypatch, trainers=3, verifiers=3, block_seconds=0, node=None, token=None, coin=True):
        """By default the auditor's hub hosts the chain. With the URL of a bare `node`, parties have keystore files."""
        super().__init__()
        self.root, self.processes, self.hubs, self.addresses = root, {}, {}, {}
        self.trainers = [f"trainer-{number}" for number in range(trainers)]
        self.verifiers = [f"verifier-{number}" for number in range(verifiers)]
        self.members = ["owner", *self.trainers, *self.verifiers]
        self._monkeypatch, self._node, self._token, self._coin = monkeypatch, node, token, coin
        self._chain_flags = ["--no-chain"] if node else ["--block-seconds", block_seconds]

    def __enter__(self):
        self.callback(self._stop_all)
        try:
            self._found()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, kind, *details):
        if kind:
            logs = sorted([*self.root.glob("*.log"), *self.root.glob("*/up.log")])
            print(*(f"{log}:\n{log.read_text()[-1200:]}" for log in logs), sep="\n", file=sys.stderr)
        return super().__exit__(kind, *details)

    def _stop_all(self):
        for name in list(self.processes):
            stop(self.processes.pop(name)) if name.startswith("hub") else self.kill(name)

    def _found(self):
        (self.root / "password").write_text(PASSWORD)
        self._monkeypatch.setenv("FEDLEDGER_PASSWORD_FILE", str(self.root / "password"))
        self.add_hub("auditor", *self._chain_flags)
        self.add_home("auditor")
        self.treasury = Account.create().address
        flags = [*["--rpc-url", self._node] * bool(self._node), *["--token", self._token] * bool(self._token)]
        self.do("auditor", "deploy", "--name", "Auditor", "--treasury", self.treasury, *flags)
        self.connection = self.enter_context(connect(Home(self.root / "auditor")))
        for name in self.members:
            self.add_member(name)
        self.do("auditor", "policy", "--min-phase-seconds", 1, "--min-verifiers", len(self.verifiers))
        rows = breast_cancer().sample(frac=1, random_state=0)
        rows[:100].to_csv(self.root / "verification.csv", index=False)
        rows[100:200].to_csv(self.root / "certification.csv", index=False)
        for index, name in enumerate(self.trainers):
            rows[200 + index :: len(self.trainers)].to_csv(self.root / f"{name}.csv", index=False)

    def add_home(self, name):
        home = Home(self.root / name)
        if self._node:
            write_private(home.key_file, json.dumps(Account.create().encrypt(PASSWORD, iterations=2)))
        self.addresses[name] = home.address() if self._node else development_keys(home).address
        if self._coin or name == "auditor":
            self.fund(self.addresses[name])
        return self.addresses[name]

    def add_member(self, name):
        self.add_home(name)
        role = name.partition("-")[0]
        invited = self.do("auditor", "invite", f"--{role}", name, "--folder", self.root / "invitations")
        self.do(name, "register", "--invitation", invited["invitations"][name])

    def add_hub(self, name, *flags):
        urls = "--hub-url", f"https://127.0.0.1:{free_port()}", "--listen", f"/ip4/127.0.0.1/tcp/{free_port()}"
        self.hubs[name] = [*urls, *flags]
        announced = self.start(f"hub of {name}")
        if self._node:
            self.fund(announced["sponsor"])
        if name != "auditor":
            call("network", "announce", "--home", self.root / name)
        return announced

    def fund(self, address):
        if self._node:
            funded(Chain.at(self._node), address)
        else:
            call("network", "fund", address, "--home", self.root / "auditor")

    def do(self, name, command, *args, status=0):
        return call_json(GROUPS[name.partition("-")[0]], command, *args, "--home", self.root / name, status=status)

    def propose(self, *init_flags, edits=(), code=(), phase_seconds=600):
        file = self.root / "task.toml"
        file.unlink(missing_ok=True)
        sample = () if code or "--from" in init_flags else (self.root / "verification.csv", "--label", "diagnosis")
        self.do("owner", "init", *sample, *code, "--output", file, "--verifiers", len(self.verifiers), *init_flags)
        for before, after in [*edits, ("phase_seconds = 600", f"phase_seconds = {phase_seconds}")]:
            file.write_text(file.read_text().replace(before, after))
        return self.do("owner", "propose", file, *code)["task"]

    def approve(self, task, auditor="auditor"):
        sets = ("--data", self.root / "verification.csv", "--certification-data", self.root / "certification.csv")
        return self.do(auditor, "approve", "--task", task, *sets)

    def open_task(self, *init_flags, joining=None, **terms):
        self.approve(task := self.propose(*init_flags, **terms))
        for name in self.verifiers:
            self.do(name, "join", "--task", task)
        for name in self.trainers if joining is None else joining:
            self.join(name, task)
        return TaskView(self.connection, task)

    def join(self, name, task):
        return self.do(name, "join", "--task", task, "--data", self.root / f"{name}.csv")

    def start(self, *names, flags=(), forked=True):
        announced = None
        for name in names:
            if (operator := name.removeprefix("hub of ")) != name:
                env = os.environ | ({"FEDLEDGER_RPC_URL": self._node} if self._node else {})
                self.processes[name], announced = start_network(self.root / operator, *self.hubs[operator], env=env)
                continue
            role = name.partition("-")[0]
            command = [GROUPS[role], "run", "--home", self.root / name, *["--decide"] * (role == "auditor"), *flags]
            self.processes[name] = (Forked if forked else start)(*command, log=self.root / f"{name}.log")
        return announced

    def kill(self, *names):
        for name in names:
            self.processes[name].kill()
        for name in names:
            self.processes.pop(name).wait()

    def log(self, name):
        return (self.root / f"{name}.log").read_text()

    def finish(self):
        """Waits until every running role has ended by itself."""
        for name in [name for name in self.processes if not name.startswith("hub")]:
            try:
                assert self.processes[name].wait(120) == 0, self.log(name)
            except subprocess.TimeoutExpired:
                raise AssertionError(f"{name} never ended") from None
            del self.processes[name]

    def run_everyone(self):
        self.start("auditor", *self.members)
        self.finish()

    def conclude(self, view):
        """Ends a task that has more rounds than the test needed."""
        self.do("auditor", "halt", "--task", view.id, "--reason", "Enough.")
        self.do("auditor", "certify", "--task", view.id)
        self.finish()
        self.assert_nothing_lost(view)

    def assert_nothing_lost(self, view):
        view.refresh(afresh=True)
        assert view.progress.phase == Phase.CERTIFIED, view.history.last("Rejected")
        assert not view.history.last("Punished")
        assert self.do("auditor", "audit", "--task", view.id)["passed"]
        books, terms = accounts(view.history, view.summary), view.summary.terms
        for name in [name for name in self.members if view.member(self.addresses[name]).role]:
            due = books[self.addresses[name]].earned + terms.stake(view.member(self.addresses[name]).role)
            due += view.summary.unspent * (name == "owner")
            assert [self.do(name, "withdraw", "--task", view.id)["withdrawn"] for _ in range(2)] == [due, 0]


def until(view, condition, seconds=60):
    """Waits for something about a task that is still training."""

    def holds():
        view.refresh()
        assert view.progress.phase < Phase.REVIEW, "the task ended before the test had done"
        return condition(view.progress)

    eventually(holds, seconds)


def after_rounds(view, count):
    view.refresh()
    wanted = view.progress.round + count
    until(view, lambda now: now.round >= wanted)
