"""Takes a task through the contracts with made-up verdicts, for tests and benchmarks of the contracts alone."""

import os
from dataclasses import astuple

from eth_account import Account
from eth_utils import keccak

from fedledger.contracts.governance import Ledger
from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.protocol.task import ETHER, NO_CID, WHOLE, Approval, Measures, Policy, Role, Terms, seats
from fedledger.protocol.verdict import Entry, Verdict

DIGEST = keccak(b"the model")


def funded(chain):
    account = Account.create()
    chain.request("anvil_setBalance", account.address, hex(1000 * ETHER))
    return account


def even_verdict(updates):
    return Verdict(100, (Entry(9900 // updates, WHOLE),) * updates)


class TaskDriver:
    def __init__(self, chain, trainers=3, verifiers=3, rounds=1):
        self.auditor = funded(chain)
        self.ledger = Ledger.deploy(chain, self.auditor, Account.create().address, Policy())
        self.tasks = self.ledger.tasks
        self.owner = self.admitted(Role.OWNER)
        self.trainers = [self.admitted(Role.TRAINER) for _ in range(trainers)]
        self.verifiers = [self.admitted(Role.VERIFIER) for _ in range(verifiers)]
        self.terms = Terms(
            NO_CID, ETHER // 20, ETHER // 200, rounds, verifiers, trainers, 600, ETHER, ETHER, 600, 0, ETHER
        )
        self.task = self.tasks.propose(self.owner, self.terms)
        approval = astuple(Approval(NO_CID, NO_CID, bytes(32), ""))
        self.tasks.send(self.auditor, "approve", self.task, [account.address for account in self.verifiers], approval)
        for function, accounts in (("accept", self.verifiers), ("join", self.trainers)):
            for account in accounts:
                self.tasks.act(account, function, self.task, value=ETHER)
        self.aggregate()

    def admitted(self, role):
        account = funded(self.ledger.chain)
        self.ledger.consortium.send(account, "register", role.words, 1 << role, "a" * 62)
        self.ledger.consortium.send(self.auditor, "setAdmitted", account.address, True)
        return account

    @property
    def progress(self):
        return self.tasks.progress(self.task)[0]

    def round(self, ballots):
        """`ballots` has a verdict for each verifier. Returns the receipts."""
        now = self.progress
        receipts = [
            self.tasks.act(self.trainers[seat], "submit", self.task, now.round, os.urandom(32))
            for seat in seats(now.roster)
        ]
        votes = [(account, ballot, os.urandom(32)) for account, ballot in zip(self.verifiers, ballots, strict=True)]
        receipts += [self.tasks.commit(account, self.task, now.round, ballot, salt) for account, ballot, salt in votes]
        receipts += [self.tasks.reveal(account, self.task, now, ballot, salt) for account, ballot, salt in votes]
        return receipts + self.aggregate(DIGEST if now.round == self.terms.rounds else os.urandom(32))

    def aggregate(self, digest=DIGEST):
        now, cid = self.progress, os.urandom(32)
        signers = [("post", self.owner), *(("endorse", account) for account in self.verifiers[: now.majority])]
        return [self.tasks.act(account, function, self.task, now.round, digest, cid) for function, account in signers]

    def certify(self, function):
        self.round([even_verdict(len(self.trainers))] * len(self.verifiers))
        code = ModelCode.encode(function, Provenance(self.ledger.registry.address, self.task, DIGEST))
        measures = astuple(Measures(WHOLE, 0, WHOLE))
        self.tasks.send(self.auditor, "certify", self.task, DIGEST, keccak(code.runtime()), measures, NO_CID)
        return code

    def publish(self, function):
        return DecisionModel.deploy_certified(self.ledger.registry, self.owner, self.certify(function))
