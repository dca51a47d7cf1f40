"""Generated from the artifacts by `make contracts`; do not edit. The contracts' NatSpec says what each call does.

A view is called at once. Any other function gives a Transaction, which does nothing until it is sent.
"""

from collections.abc import Sequence
from typing import Self, cast

from fedledger.contracts.binding import Contract, Transaction
from fedledger.contracts.chain import Chain, Signer
from fedledger.protocol import task as records
from fedledger.protocol.task import Address


class ForwarderBinding(Contract):
    NAME = "Forwarder"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer) -> Self:
        return cls._deploy(chain, sender)

    def eip712domain(self, *, block: str = "latest") -> tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]]:
        return cast(
            tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]], self._call("eip712Domain", block=block)
        )

    def execute(self, request: tuple[Address, Address, int, int, int, bytes, bytes], *, value: int) -> Transaction:
        return self._transaction("execute", request, value=value)

    def execute_batch(
        self,
        requests: Sequence[tuple[Address, Address, int, int, int, bytes, bytes]],
        refund_receiver: Address,
        *,
        value: int,
    ) -> Transaction:
        return self._transaction("executeBatch", requests, refund_receiver, value=value)

    def nonces(self, owner: Address, *, block: str = "latest") -> int:
        return cast(int, self._call("nonces", owner, block=block))

    def verify(self, request: tuple[Address, Address, int, int, int, bytes, bytes], *, block: str = "latest") -> bool:
        return cast(bool, self._call("verify", request, block=block))


class ConsortiumBinding(Contract):
    NAME = "Consortium"

    @classmethod
    def deploy(
        cls, chain: Chain, sender: Signer, forwarder: Address, treasury: Address, first_policy: records.Policy
    ) -> Self:
        return cls._deploy(chain, sender, forwarder, treasury, first_policy)

    def delay(self, *, block: str = "latest") -> int:
        return cast(int, self._call("DELAY", block=block))

    def version(self, *, block: str = "latest") -> int:
        return cast(int, self._call("VERSION", block=block))

    def auditor_count(self, *, block: str = "latest") -> int:
        return cast(int, self._call("auditorCount", block=block))

    def back(self, change: records.Change, account: Address, task: int) -> Transaction:
        return self._transaction("back", change, account, task)

    def bearer_of(self, fingerprint: bytes, *, block: str = "latest") -> Address:
        return cast(Address, self._call("bearerOf", fingerprint, block=block))

    def bind_tasks(self, tasks: Address) -> Transaction:
        return self._transaction("bindTasks", tasks)

    def carry(self, account: Address, record: records.Participant, auditor: bool) -> Transaction:
        return self._transaction("carry", account, record, auditor)

    def change_reputation(self, account: Address, change: int) -> Transaction:
        return self._transaction("changeReputation", account, change)

    def eip712domain(self, *, block: str = "latest") -> tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]]:
        return cast(
            tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]], self._call("eip712Domain", block=block)
        )

    def enter(self, encryption_key: str, signature: bytes) -> Transaction:
        return self._transaction("enter", encryption_key, signature)

    def holder_of(self, key: Address, *, block: str = "latest") -> Address:
        return cast(Address, self._call("holderOf", key, block=block))

    def invitation(self, key: Address, *, block: str = "latest") -> records.Invitation:
        return cast(records.Invitation, self._call("invitation", key, block=block))

    def invite(self, key: Address, offer: records.Invitation) -> Transaction:
        return self._transaction("invite", key, offer)

    def is_admitted(self, account: Address, role: records.Role, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isAdmitted", account, role, block=block))

    def is_auditor(self, account: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isAuditor", account, block=block))

    def is_trusted_forwarder(self, forwarder: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isTrustedForwarder", forwarder, block=block))

    def key_offer(self, account: Address, *, block: str = "latest") -> records.KeyOffer:
        return cast(records.KeyOffer, self._call("keyOffer", account, block=block))

    def keys_of(self, accounts: Sequence[Address], *, block: str = "latest") -> tuple[Address, ...]:
        return cast(tuple[Address, ...], self._call("keysOf", accounts, block=block))

    def member_of(self, caller: Address, *, block: str = "latest") -> Address:
        return cast(Address, self._call("memberOf", caller, block=block))

    def motion(self, change: records.Change, account: Address, task: int, *, block: str = "latest") -> records.Motion:
        return cast(records.Motion, self._call("motion", change, account, task, block=block))

    def offer_key(self, account: Address, key: Address) -> Transaction:
        return self._transaction("offerKey", account, key)

    def participant(self, account: Address, *, block: str = "latest") -> records.Participant:
        return cast(records.Participant, self._call("participant", account, block=block))

    def policy(self, version: int, *, block: str = "latest") -> records.Policy:
        return cast(records.Policy, self._call("policy", version, block=block))

    def policy_version(self, *, block: str = "latest") -> int:
        return cast(int, self._call("policyVersion", block=block))

    def register(self, name: str, roles: int, encryption_key: str) -> Transaction:
        return self._transaction("register", name, roles, encryption_key)

    def require_allowed(self, terms: records.Terms, *, block: str = "latest") -> tuple[int, int, int, int]:
        return cast(tuple[int, int, int, int], self._call("requireAllowed", terms, block=block))

    def require_certifiable(self, measured: records.Measures, version: int, *, block: str = "latest") -> tuple[()]:
        return cast(tuple[()], self._call("requireCertifiable", measured, version, block=block))

    def require_eligible(
        self, account: Address, role: records.Role, version: int, *, block: str = "latest"
    ) -> tuple[()]:
        return cast(tuple[()], self._call("requireEligible", account, role, version, block=block))

    def restore_reputation(self, account: Address) -> Transaction:
        return self._transaction("restoreReputation", account)

    def revision(self, *, block: str = "latest") -> int:
        return cast(int, self._call("revision", block=block))

    def set_admitted(self, account: Address, admitted: bool) -> Transaction:
        return self._transaction("setAdmitted", account, admitted)

    def set_encryption_key(self, encryption_key: str) -> Transaction:
        return self._transaction("setEncryptionKey", encryption_key)

    def set_policy(self, next: records.Policy) -> Transaction:
        return self._transaction("setPolicy", next)

    def set_recovery(self, recovery: Address) -> Transaction:
        return self._transaction("setRecovery", recovery)

    def take_key(self, account: Address, encryption_key: str) -> Transaction:
        return self._transaction("takeKey", account, encryption_key)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))

    def treasury(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("treasury", block=block))

    def trusted_forwarder(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("trustedForwarder", block=block))

    def veto(self, change: records.Change, account: Address, task: int) -> Transaction:
        return self._transaction("veto", change, account, task)


class HubsBinding(Contract):
    NAME = "Hubs"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, consortium: Address) -> Self:
        return cls._deploy(chain, sender, consortium)

    def all(self, *, block: str = "latest") -> tuple[tuple[records.Hub, ...], tuple[bool, ...]]:
        return cast(tuple[tuple[records.Hub, ...], tuple[bool, ...]], self._call("all", block=block))

    def announce(self, url: str, certificate: bytes) -> Transaction:
        return self._transaction("announce", url, certificate)

    def consortium(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("consortium", block=block))

    def is_trusted_forwarder(self, forwarder: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isTrustedForwarder", forwarder, block=block))

    def may_operate(self, account: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("mayOperate", account, block=block))

    def trusted_forwarder(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("trustedForwarder", block=block))

    def unlist(self, operator: Address) -> Transaction:
        return self._transaction("unlist", operator)


class TasksBinding(Contract):
    NAME = "Tasks"

    @classmethod
    def deploy(
        cls, chain: Chain, sender: Signer, consortium: Address, rounds: Address, token: Address, earlier_tasks: int
    ) -> Self:
        return cls._deploy(chain, sender, consortium, rounds, token, earlier_tasks)

    def accept(self, id: int, *, value: int) -> Transaction:
        return self._transaction("accept", id, value=value)

    def advance(self, id: int) -> Transaction:
        return self._transaction("advance", id)

    def appeal(self, id: int) -> Transaction:
        return self._transaction("appeal", id)

    def approve(self, id: int, verifiers: Sequence[Address], approval: records.Approval) -> Transaction:
        return self._transaction("approve", id, verifiers, approval)

    def cancel(self, id: int) -> Transaction:
        return self._transaction("cancel", id)

    def certify(
        self, id: int, digest: bytes, code_hash: bytes, measured: records.Measures, report: bytes
    ) -> Transaction:
        return self._transaction("certify", id, digest, code_hash, measured, report)

    def consortium(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("consortium", block=block))

    def endorse(self, id: int, digest: bytes) -> Transaction:
        return self._transaction("endorse", id, digest)

    def ends_at(self, id: int, *, block: str = "latest") -> int:
        return cast(int, self._call("endsAt", id, block=block))

    def expel(self, id: int, account: Address, reason: str) -> Transaction:
        return self._transaction("expel", id, account, reason)

    def halt(self, id: int, reason: str) -> Transaction:
        return self._transaction("halt", id, reason)

    def hand_over(self, id: int, auditor: Address) -> Transaction:
        return self._transaction("handOver", id, auditor)

    def is_trusted_forwarder(self, forwarder: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isTrustedForwarder", forwarder, block=block))

    def join(self, id: int, commitment: bytes, *, value: int) -> Transaction:
        return self._transaction("join", id, commitment, value=value)

    def lapse(self, id: int, account: Address) -> Transaction:
        return self._transaction("lapse", id, account)

    def member(self, id: int, account: Address, *, block: str = "latest") -> records.Member:
        return cast(records.Member, self._call("member", id, account, block=block))

    def name(self, id: int, accounts: Sequence[Address]) -> Transaction:
        return self._transaction("name", id, accounts)

    def opt_out(self, id: int) -> Transaction:
        return self._transaction("optOut", id)

    def pay_treasury(self) -> Transaction:
        return self._transaction("payTreasury")

    def progress(self, id: int, *, block: str = "latest") -> tuple[records.Progress, int, int]:
        return cast(tuple[records.Progress, int, int], self._call("progress", id, block=block))

    def propose(self, terms: records.Terms, named: Sequence[Address], *, value: int) -> Transaction:
        return self._transaction("propose", terms, named, value=value)

    def reassign(self, id: int, auditor: Address) -> Transaction:
        return self._transaction("reassign", id, auditor)

    def record_model(self, id: int, result: tuple[int, bytes, bytes, int, Sequence[Address]]) -> Transaction:
        return self._transaction("recordModel", id, result)

    def record_scores(
        self,
        id: int,
        result: tuple[int, bytes, bytes, int, Sequence[Address]],
        entries: bytes,
        total: int,
        near: int,
        suspended: int,
    ) -> Transaction:
        return self._transaction("recordScores", id, result, entries, total, near, suspended)

    def reject(self, id: int, reason: str, report: bytes) -> Transaction:
        return self._transaction("reject", id, reason, report)

    def request_erasure(self, id: int) -> Transaction:
        return self._transaction("requestErasure", id)

    def rounds(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("rounds", block=block))

    def rule(self, id: int, account: Address, guilty: bool) -> Transaction:
        return self._transaction("rule", id, account, guilty)

    def sanction(self, id: int, account: Address, reason: str) -> Transaction:
        return self._transaction("sanction", id, account, reason)

    def summary(self, id: int, *, block: str = "latest") -> records.Summary:
        return cast(records.Summary, self._call("summary", id, block=block))

    def task_count(self, *, block: str = "latest") -> int:
        return cast(int, self._call("taskCount", block=block))

    def treasury_balance(self, *, block: str = "latest") -> int:
        return cast(int, self._call("treasuryBalance", block=block))

    def trusted_forwarder(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("trustedForwarder", block=block))

    def vault(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("vault", block=block))

    def withdraw(self, id: int, recipient: Address) -> Transaction:
        return self._transaction("withdraw", id, recipient)


class VaultBinding(Contract):
    NAME = "Vault"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, token: Address) -> Self:
        return cls._deploy(chain, sender, token)

    def collect(self, from_: Address, amount: int, *, value: int) -> Transaction:
        return self._transaction("collect", from_, amount, value=value)

    def held(self, *, block: str = "latest") -> int:
        return cast(int, self._call("held", block=block))

    def release(self, recipient: Address, amount: int) -> Transaction:
        return self._transaction("release", recipient, amount)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))

    def token(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("token", block=block))


class TokenBinding(Contract):
    NAME = "IToken"

    def domain_separator(self, *, block: str = "latest") -> bytes:
        return cast(bytes, self._call("DOMAIN_SEPARATOR", block=block))

    def allowance(self, owner: Address, spender: Address, *, block: str = "latest") -> int:
        return cast(int, self._call("allowance", owner, spender, block=block))

    def approve(self, spender: Address, value: int) -> Transaction:
        return self._transaction("approve", spender, value)

    def balance_of(self, account: Address, *, block: str = "latest") -> int:
        return cast(int, self._call("balanceOf", account, block=block))

    def decimals(self, *, block: str = "latest") -> int:
        return cast(int, self._call("decimals", block=block))

    def name(self, *, block: str = "latest") -> str:
        return cast(str, self._call("name", block=block))

    def nonces(self, owner: Address, *, block: str = "latest") -> int:
        return cast(int, self._call("nonces", owner, block=block))

    def permit(
        self, owner: Address, spender: Address, value: int, deadline: int, v: int, r: bytes, s: bytes
    ) -> Transaction:
        return self._transaction("permit", owner, spender, value, deadline, v, r, s)

    def symbol(self, *, block: str = "latest") -> str:
        return cast(str, self._call("symbol", block=block))

    def total_supply(self, *, block: str = "latest") -> int:
        return cast(int, self._call("totalSupply", block=block))

    def transfer(self, to: Address, value: int) -> Transaction:
        return self._transaction("transfer", to, value)

    def transfer_from(self, from_: Address, to: Address, value: int) -> Transaction:
        return self._transaction("transferFrom", from_, to, value)


class RoundsBinding(Contract):
    NAME = "Rounds"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, consortium: Address, tasks: Address) -> Self:
        return cls._deploy(chain, sender, consortium, tasks)

    def consortium(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("consortium", block=block))

    def eip712domain(self, *, block: str = "latest") -> tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]]:
        return cast(
            tuple[bytes, str, str, int, Address, bytes, tuple[int, ...]], self._call("eip712Domain", block=block)
        )

    def is_trusted_forwarder(self, forwarder: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isTrustedForwarder", forwarder, block=block))

    def merge(
        self,
        step: records.Step,
        model: records.Model,
        signatures: Sequence[bytes],
        owners_model: records.Model,
        owners_signature: bytes,
    ) -> Transaction:
        return self._transaction("merge", step, model, signatures, owners_model, owners_signature)

    def post(self, task: int, message: bytes) -> Transaction:
        return self._transaction("post", task, message)

    def settle(self, step: records.Step, scores: records.Scores, signatures: Sequence[bytes]) -> Transaction:
        return self._transaction("settle", step, scores, signatures)

    def share_keys(self, task: int, cid: bytes) -> Transaction:
        return self._transaction("shareKeys", task, cid)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))

    def trusted_forwarder(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("trustedForwarder", block=block))


class ModelRegistryBinding(Contract):
    NAME = "ModelRegistry"

    @classmethod
    def deploy(cls, chain: Chain, sender: Signer, tasks: Address) -> Self:
        return cls._deploy(chain, sender, tasks)

    def is_trusted_forwarder(self, forwarder: Address, *, block: str = "latest") -> bool:
        return cast(bool, self._call("isTrustedForwarder", forwarder, block=block))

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

    def status_of(self, task: int, *, block: str = "latest") -> records.ModelStatus:
        return cast(records.ModelStatus, self._call("statusOf", task, block=block))

    def store_shard(self, data: bytes) -> Transaction:
        return self._transaction("storeShard", data)

    def tasks(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("tasks", block=block))

    def trusted_forwarder(self, *, block: str = "latest") -> Address:
        return cast(Address, self._call("trustedForwarder", block=block))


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

    def thresholds(self, *, block: str = "latest") -> tuple[int, ...]:
        return cast(tuple[int, ...], self._call("thresholds", block=block))
