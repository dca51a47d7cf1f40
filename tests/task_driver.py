"""Takes a task through the contracts with made-up verdicts, for tests and benchmarks of the contracts alone."""

import os

from eth_account import Account
from eth_utils import keccak

from fedledger.contracts.governance import PHASE_CHANGE_GAS, Ledger
from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.protocol.task import NO_CID, Approval, Measures, Policy, Role, Terms, seats
from fedledger.protocol.units import ETHER, WHOLE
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
            NO_CID, ETHER // 20, ETHER // 200, rounds, verifiers, trainers, 600, ETHER, ETHER, 600, 8000, ETHER
        )
        self.task = self.tasks.open_task(self.owner, self.terms)
        approval = Approval(NO_CID, NO_CID, bytes(32), "")
        self.tasks.approve(self.task, [account.address for account in self.verifiers], approval).send(self.auditor)
        for function, accounts in ((self.tasks.accept, self.verifiers), (self.tasks.join, self.trainers)):
            for account in accounts:
                function(self.task, value=ETHER).send(account, PHASE_CHANGE_GAS)
        self.aggregate()

    def admitted(self, role):
        account = funded(self.ledger.chain)
        self.ledger.consortium.register(role.words, 1 << role, "a" * 62).send(account)
        self.ledger.consortium.set_admitted(account.address, True).send(self.auditor)
        return account

    @property
    def progress(self):
        return self.tasks.state(self.task)[0]

    def round(self, ballots):
        """`ballots` has a verdict for each verifier. Returns the receipts."""
        now = self.progress
        receipts = [
            self.tasks.submit(self.task, now.round, os.urandom(32)).send(self.trainers[seat], PHASE_CHANGE_GAS)
            for seat in seats(now.roster)
        ]
        votes = [(account, ballot, os.urandom(32)) for account, ballot in zip(self.verifiers, ballots, strict=True)]
        receipts += [
            self.tasks.commit_verdict(account, self.task, now.round, ballot, salt) for account, ballot, salt in votes
        ]
        receipts += [
            self.tasks.reveal_verdict(account, self.task, now, ballot, salt) for account, ballot, salt in votes
        ]
        return receipts + self.aggregate(DIGEST if now.round == self.terms.rounds else os.urandom(32))

    def aggregate(self, digest=DIGEST):
        now, cid = self.progress, os.urandom(32)
        signers = [
            (self.tasks.post, self.owner),
            *((self.tasks.endorse, account) for account in self.verifiers[: now.majority]),
        ]
        return [
            function(self.task, now.round, digest, cid).send(account, PHASE_CHANGE_GAS) for function, account in signers
        ]

    def certify(self, function):
        self.round([even_verdict(len(self.trainers))] * len(self.verifiers))
        code = ModelCode.encode(function, Provenance(self.ledger.registry.address, self.task, DIGEST))
        measures = Measures(WHOLE, 0, WHOLE)
        self.tasks.certify(self.task, DIGEST, keccak(code.runtime()), measures, NO_CID).send(self.auditor)
        return code

    def publish(self, function):
        return DecisionModel.deploy_certified(self.ledger.registry, self.owner, self.certify(function))


def predict_transaction(contract, row):
    """`predict` is a view, and its gas is measured as that of a whole transaction."""
    return contract._transaction("predict", row)
