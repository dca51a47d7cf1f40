"""Takes a task through the contracts with made-up verdicts, for tests and benchmarks of the contracts alone."""

import os

from eth_account import Account
from eth_utils import keccak

from fedledger.contracts.governance import PHASE_CHANGE_GAS, Ledger
from fedledger.decisions.contract import DecisionModel
from fedledger.decisions.model_code import ModelCode, Provenance
from fedledger.protocol.messages import Ballot, Kind, Message, Offered, listed, model_body
from fedledger.protocol.task import NO_CID, NO_DIGEST, Approval, Measures, Model, Policy, Role, Terms, seats
from fedledger.protocol.transcript import Transcript, hash_of
from fedledger.protocol.units import ETHER, WHOLE
from fedledger.protocol.verdict import Entry, Verdict

DIGEST = keccak(b"the model")


def funded(chain, address=None):
    account = Account.create()
    chain.request("hardhat_setBalance", address or account.address, hex(1000 * ETHER))  # anvil has it too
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
        panel = [account.address for account in self.verifiers]
        self.proposal = self.tasks.propose(self.terms, panel, value=self.terms.escrow + ETHER).send(self.owner)
        self.task = self.tasks.task_count()
        self.tasks.approve(self.task, panel, Approval(NO_CID, NO_CID, bytes(32), "")).send(self.auditor)
        for account in self.verifiers:
            self.tasks.accept(self.task, value=ETHER).send(account)
        for account in self.trainers:
            self.tasks.join(self.task, os.urandom(32), value=ETHER).send(account, PHASE_CHANGE_GAS)
        self.merge(os.urandom(32))

    def admitted(self, role):
        account = funded(self.ledger.chain)
        self.ledger.consortium.register(account.address, 1 << role, "a" * 62).send(account)
        self.ledger.consortium.set_admitted(account.address, True).send(self.auditor)
        return account

    @property
    def progress(self):
        return self.tasks.state(self.task).progress

    def round(self, verdicts):
        """One for each verifier. Returns the two receipts."""
        is_last = self.progress.round == self.terms.rounds
        return [self.settle(verdicts), self.merge(DIGEST if is_last else os.urandom(32))]

    def scores(self, verdicts):
        now = self.progress
        updates = {
            seat: self._signed(self.trainers[seat], now, Kind.UPDATE, Offered(os.urandom(32), 5000).body())
            for seat in seats(now.enrolled)
        }
        listing, commitments, ballots = tuple(listed(*item) for item in updates.items()), {}, {}
        for seat, (account, verdict) in enumerate(zip(self.verifiers, verdicts, strict=True)):
            ballot = Ballot(os.urandom(32), now.panel, verdict)
            commitments[seat] = self._signed(account, now, Kind.COMMITMENT, ballot.commitment(seat, listing).body())
            ballots[seat] = self._signed(account, now, Kind.BALLOT, ballot.body(listing))
        return Transcript(updates, commitments, ballots).scores(now.majority, os.urandom(32))

    def settle(self, verdicts):
        now, scores = self.progress, self.scores(verdicts)
        signatures = self._signatures(now, Kind.SCORES, hash_of(scores))[: now.majority]
        return self.tasks.board.settle(now.step(self.task), scores, signatures).send(self.verifiers[0])

    def merge(self, digest):
        now, model = self.progress, Model(digest, os.urandom(32))
        signatures, unopposed = self._signatures(now, Kind.MODEL, model_body(model)), (Model(NO_DIGEST, NO_CID), b"")
        return self.tasks.board.merge(now.step(self.task), model, signatures, *unopposed).send(self.verifiers[0])

    def certify(self, function):
        self.round([even_verdict(len(self.trainers))] * len(self.verifiers))
        code = ModelCode.encode(function, Provenance(self.ledger.registry.address, self.task, DIGEST))
        measures = Measures(WHOLE, 0, WHOLE)
        self.tasks.certify(self.task, DIGEST, keccak(code.runtime()), measures, NO_CID).send(self.auditor)
        return code

    def publish(self, function):
        return DecisionModel.deploy_certified(self.ledger.registry, self.owner, self.certify(function))

    def _signed(self, account, now, kind, body):
        return Message(kind, now.step(self.task), body).signed(self.tasks.board.domain, account.key)

    def _signatures(self, now, kind, body):
        return [self._signed(account, now, kind, body).signature for account in self.verifiers]


def predict_transaction(contract, row):
    """`predict` is a view, and its gas is measured as that of a whole transaction."""
    return contract._transaction("predict", row)
