"""Generated from the artifacts by `make contracts`; do not edit. The contracts' NatSpec says what each call does.

A view is called at once. Any other function gives a Transaction, which does nothing until it is sent.
"""

from collections.abc import Sequence
from typing import Self, cast

from fedledger.contracts.binding import Contract, Transaction
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol import task as records
from fedledger.protocol.task import Address


class ConsortiumBinding(Contract):
    NAME = "Consortium"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, treasury: Address, first_policy: records.Policy) -> Self:
        return cls._deploy(chain, sender, treasury, first_policy)

    def version(self, *, block: str = "latest") -> int:
        return cast(int, self._call("VERSION", block=block))

    def auditor_count(self, *, block: str = "latest") -> int:
        return cast(int, self._call("auditorCount", block=block))

    def bind_tasks(self, tasks: Address) -> Transaction:
        return self._transaction("bindTasks", tasks)

    def change_reputation(self, account: Address, change: int) -> Transaction:
        return self._transaction("changeReputation", account, change)

    def is_auditor(self, key: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isAuditor", key, block=block))

    def participant(self, account: Address, *, block: str = "latest") -> records.Participant:
        return cast(records.Participant, self._call("participant", account, block=block))

    def policy(self, version: int, *, block: str = "latest") -> records.Policy:
        return cast(records.Policy, self._call("policy", version, block=block))

    def policy_version(self, *, block: str = "latest") -> int:
        return cast(int, self._call("policyVersion", block=block))

    def register(self, name: str, roles: int, encryption_key: str) -> Transaction:
        return self._transaction("register", name, roles, encryption_key)

    def require_eligible(
        self, account: Address, role: records.Role, version: int, *, block: str = "latest"
    ) -> tuple[()]:
        return cast(tuple[()], self._call("requireEligible", account, role, version, block=block))

    def set_admitted(self, account: Address, admitted: bool) -> Transaction:
        return self._transaction("setAdmitted", account, admitted)

    def set_auditor(self, account: Address, appointed: bool) -> Transaction:
        return self._transaction("setAuditor", account, appointed)

    def set_policy(self, next: records.Policy) -> Transaction:
        return self._transaction("setPolicy", next)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))

    def treasury(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("treasury", block=block))


class TasksBinding(Contract):
    NAME = "Tasks"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, consortium: Address) -> Self:
        return cls._deploy(chain, sender, consortium)

    def accept(self, id: int, *, value: int) -> Transaction:
        return self._transaction("accept", id, value=value)

    def advance(self, id: int) -> Transaction:
        return self._transaction("advance", id)

    def appeal(self, id: int) -> Transaction:
        return self._transaction("appeal", id)

    def approve(self, id: int, verifiers: Sequence[Address], approval: records.Approval) -> Transaction:
        return self._transaction("approve", id, verifiers, approval)

    def certified_code(self, id: int, *, block: str = "latest") -> bytes:
        return cast(bytes, self._call("certifiedCode", id, block=block))

    def certify(
        self, id: int, digest: bytes, code_hash: bytes, measured: records.Measures, report: bytes
    ) -> Transaction:
        return self._transaction("certify", id, digest, code_hash, measured, report)

    def commit(self, id: int, round: int, commitment: bytes) -> Transaction:
        return self._transaction("commit", id, round, commitment)

    def commit_data(self, id: int, commitment: bytes) -> Transaction:
        return self._transaction("commitData", id, commitment)

    def consortium(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("consortium", block=block))

    def endorse(self, id: int, round: int, digest: bytes, cid: bytes) -> Transaction:
        return self._transaction("endorse", id, round, digest, cid)

    def halt(self, id: int, reason: str) -> Transaction:
        return self._transaction("halt", id, reason)

    def join(self, id: int, *, value: int) -> Transaction:
        return self._transaction("join", id, value=value)

    def lapse(self, id: int, account: Address) -> Transaction:
        return self._transaction("lapse", id, account)

    def member(self, id: int, account: Address, *, block: str = "latest") -> records.Member:
        return cast(records.Member, self._call("member", id, account, block=block))

    def opt_out(self, id: int) -> Transaction:
        return self._transaction("optOut", id)

    def pay_treasury(self) -> Transaction:
        return self._transaction("payTreasury")

    def post(self, id: int, round: int, digest: bytes, cid: bytes) -> Transaction:
        return self._transaction("post", id, round, digest, cid)

    def progress(self, id: int, *, block: str = "latest") -> tuple[records.Progress, int]:
        return cast(tuple[records.Progress, int], self._call("progress", id, block=block))

    def propose(self, terms: records.Terms, *, value: int) -> Transaction:
        return self._transaction("propose", terms, value=value)

    def reject(self, id: int, reason: str, report: bytes) -> Transaction:
        return self._transaction("reject", id, reason, report)

    def request_erasure(self, id: int) -> Transaction:
        return self._transaction("requestErasure", id)

    def reveal(self, id: int, round: int, verdict: Sequence[int], salt: bytes) -> Transaction:
        return self._transaction("reveal", id, round, verdict, salt)

    def rule(self, id: int, account: Address, guilty: bool) -> Transaction:
        return self._transaction("rule", id, account, guilty)

    def sanction(self, id: int, account: Address, reason: str) -> Transaction:
        return self._transaction("sanction", id, account, reason)

    def submit(self, id: int, round: int, cid: bytes) -> Transaction:
        return self._transaction("submit", id, round, cid)

    def summary(self, id: int, *, block: str = "latest") -> records.Summary:
        return cast(records.Summary, self._call("summary", id, block=block))

    def task_count(self, *, block: str = "latest") -> int:
        return cast(int, self._call("taskCount", block=block))

    def treasury_balance(self, *, block: str = "latest") -> int:
        return cast(int, self._call("treasuryBalance", block=block))

    def withdraw(self, id: int, recipient: Address) -> Transaction:
        return self._transaction("withdraw", id, recipient)


class ModelRegistryBinding(Contract):
    NAME = "ModelRegistry"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, tasks: Address) -> Self:
        return cls._deploy(chain, sender, tasks)

    def model_of(self, task: int, *, block: str = "latest") -> Address:
        return cast(Address, self._call("modelOf", task, block=block))

    def name_successor(self, task: int, successor: int) -> Transaction:
        return self._transaction("nameSuccessor", task, successor)

    def publish(self, task: int, code: bytes) -> Transaction:
        return self._transaction("publish", task, code)

    def record_monitoring(self, task: int, quality: int, report: bytes) -> Transaction:
        return self._transaction("recordMonitoring", task, quality, report)

    def set_status(self, task: int, status: records.ModelStatus, reason: str) -> Transaction:
        return self._transaction("setStatus", task, status, reason)

    def store_shard(self, data: bytes) -> Transaction:
        return self._transaction("storeShard", data)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))


class DatasetsBinding(Contract):
    NAME = "Datasets"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer) -> Self:
        return cls._deploy(chain, sender)

    def append(self, id: int, record: Sequence[int]) -> Transaction:
        return self._transaction("append", id, record)

    def count(self, *, block: str = "latest") -> int:
        return cast(int, self._call("count", block=block))

    def create(
        self, commitment: bytes, content: bytes, numbers: bytes, chunks: int, width: int, suffix: str
    ) -> Transaction:
        return self._transaction("create", commitment, content, numbers, chunks, width, suffix)

    def datasets(
        self, id: int, *, block: str = "latest"
    ) -> tuple[Address, int, int, int, bytes, bytes, bytes, bytes, bytes, Address, int, int]:
        return cast(
            tuple[Address, int, int, int, bytes, bytes, bytes, bytes, bytes, Address, int, int],
            self._call("datasets", id, block=block),
        )

    def id_of(self, owner: Address, content: bytes, *, block: str = "latest") -> int:
        return cast(int, self._call("idOf", owner, content, block=block))

    def numbers_of(self, id: int, *, block: str = "latest") -> bytes:
        return cast(bytes, self._call("numbersOf", id, block=block))

    def set_screen(self, id: int, screen: Address) -> Transaction:
        return self._transaction("setScreen", id, screen)

    def store(self, id: int, index: int, chunk: bytes) -> Transaction:
        return self._transaction("store", id, index, chunk)


class RegressionBinding(Contract):
    NAME = "Regression"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, datasets: Address) -> Self:
        return cls._deploy(chain, sender, datasets)

    def accumulate(self, columns: int, earlier: bytes, blocks: Sequence[bytes]) -> Transaction:
        return self._transaction("accumulate", columns, earlier, blocks)

    def datasets(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("datasets", block=block))

    def engine(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("engine", block=block))

    def fit(
        self,
        problem: tuple[int, int, Sequence[tuple[bytes, int, int]], Sequence[int], int, int],
        earlier: bytes,
        blocks: Sequence[bytes],
    ) -> Transaction:
        return self._transaction("fit", problem, earlier, blocks)


class DecisionModelBinding(Contract):
    NAME = "LinearModel"

    def decide(self, features: Sequence[int], salt: bytes) -> Transaction:
        return self._transaction("decide", features, salt)

    def govern(self, next_status: records.ModelStatus, next_successor: Address) -> Transaction:
        return self._transaction("govern", next_status, next_successor)

    def predict(self, features: Sequence[int], *, block: str = "latest") -> tuple[int, ...]:
        return cast(tuple[int, ...], self._call("predict", features, block=block))

    def predict_batch(self, rows: Sequence[Sequence[int]], *, block: str = "latest") -> tuple[tuple[int, ...], ...]:
        return cast(tuple[tuple[int, ...], ...], self._call("predictBatch", rows, block=block))

    def provenance(self, *, block: str = "latest") -> tuple[Address, int, bytes]:
        return cast(tuple[Address, int, bytes], self._call("provenance", block=block))

    def shards(self, *, block: str = "latest") -> tuple[Address, ...]:
        return cast(tuple[Address, ...], self._call("shards", block=block))

    def status(self, *, block: str = "latest") -> records.ModelStatus:
        return cast(records.ModelStatus, self._call("status", block=block))

    def successor(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("successor", block=block))
