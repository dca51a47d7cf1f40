"""Each kind of evidence is corrupted in turn, and the check that guards it must be the one to fail."""

import random
import zipfile
from dataclasses import replace

import pytest

from fedledger.auditor import bundle
from fedledger.auditor.audit import Audit, outcome
from fedledger.auditor.evidence import collect
from fedledger.auditor.sources import sealed_holdout
from fedledger.protocol.aggregation import digest
from fedledger.protocol.errors import BadInput, CheckFailed
from fedledger.protocol.history import History
from fedledger.protocol.messages import Ballot, Kind, Message, model_body
from fedledger.protocol.signatures import Domain
from fedledger.protocol.task import Model, Step
from fedledger.protocol.transcript import Transcript, hash_of
from fedledger.protocol.verdict import Verdict
from fedledger.runtime.blobs import MODEL, TaskBlobs, seal
from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home, NodeConfig
from fedledger.runtime.keys import development_keys
from fedledger.runtime.view import TaskView
from fedledger.storage.ipfs import MissingBlob, verified
from tests.commands import call, call_json, run


class Scene:
    def __init__(self, connection):
        self.store, self.keys = connection.store, development_keys(connection.home)
        self.evidence = collect(TaskView(connection))
        self.events, self.replaced = list(self.evidence.history.events), {}
        self.domain = Domain(self.evidence.chain_id, self.evidence.rounds)
        self.parties = connection.home.path / "simulations" / "1"
        self.holdout = sealed_holdout(TaskView(connection), self.keys)

    def edit(self, name, change, **where):
        chosen = [
            i for i, event in enumerate(self.events) if event.name == name and where.items() <= event.args.items()
        ]
        assert chosen
        for index in reversed(chosen):
            event = self.events.pop(index)
            if change:
                self.events.insert(index, replace(event, args=event.args | change(event.args)))

    def signed(self, seat, kind, step, body):
        """By a verifier's real key."""
        key = development_keys(Home(self.parties / f"verifier-{seat + 1}")).account.key
        return Message(kind, step, body).signed(self.domain, key)

    def transcript(self, number):
        return TaskBlobs(self.evidence, self.fetch).transcript(self.evidence.history.round(number))

    def settle(self, number, scores):
        """As if all the verifiers had signed these scores, and then the round's model."""
        step = Step(1, number, self.evidence.history.base_of(number))
        signatures = [self.signed(seat, Kind.SCORES, step, hash_of(scores)).signature for seat in range(3)]
        self.edit("Settled", lambda args: {"scores": scores, "signatures": signatures}, round=number)
        self.edit("Merged", lambda args: self.endorsed(number, scores, args["model"]), round=number)

    def endorsed(self, number, scores, model):
        step = Step(1, number, hash_of(scores))
        signatures = [self.signed(seat, Kind.MODEL, step, model_body(model)).signature for seat in range(3)]
        return {"model": model, "signatures": signatures}

    def fetch(self, cid, limit, seconds):
        if cid not in self.replaced:
            return self.store.get(cid, limit)
        if self.replaced[cid] is None:
            raise MissingBlob("gone")
        return verified(cid, self.replaced[cid])

    def audit(self, **changes):
        evidence = replace(self.evidence, **changes)
        vars(evidence)["history"] = History.of(self.events)
        return Audit(evidence, self.fetch, self.keys.secret, NodeConfig(), self.holdout).run()


@pytest.fixture
def scene(demo):
    with connect(Home(demo.home)) as connection:
        yield Scene(connection)


def failing(checks, how="failed"):
    return [check.number for check in checks if check.outcome == how]


def colluded_on(scene, number):
    """The round's messages, had every verifier moved part of one clinic's pay to another."""
    honest = scene.transcript(number)
    verdict, step = next(iter(honest.verdicts.values())), honest.updates[0].step
    entries = [
        replace(entry, score=entry.score + shift)
        for entry, shift in zip(verdict.entries, (600, -600, 0, 0, 0), strict=True)
    ]
    ballot = Ballot(bytes(32), 0b111, Verdict(verdict.keep, tuple(entries)))
    return Transcript(
        honest.updates,
        {s: scene.signed(s, Kind.COMMITMENT, step, ballot.commitment(s, honest.listing).body()) for s in range(3)},
        {s: scene.signed(s, Kind.BALLOT, step, ballot.body(honest.listing)) for s in range(3)},
    )


def test_an_honest_record_passes_every_check(scene):
    assert failing(scene.audit(), "passed") == list(range(1, 11))


def test_terms_against_the_policy(scene):
    assert failing(scene.audit(policy=replace(scene.evidence.policy, max_epsilon=1000))) == [1]


def test_a_tampered_blob_is_told_from_an_unavailable_one(scene):
    cid = scene.evidence.history.round(2).updates[1].cid
    scene.replaced[cid] = b"other bytes"
    checks = scene.audit()
    (problem,) = checks[1].problems
    assert (outcome(checks), problem.kind, problem.round) == ("failed", "tampered", 2)
    assert "trainer 'Clinic 2'" in problem.party
    scene.replaced[cid] = None
    checks = scene.audit()
    assert (outcome(checks), failing(checks, "unavailable")) == ("unavailable", [2, 7, 8])


def test_ballots_that_do_not_give_the_agreed_scores(scene):
    other = scene.store.put(colluded_on(scene, 2).encode())
    scene.settle(2, replace(scene.evidence.history.round(2).scores, messages=other))
    assert failing(scene.audit()) == [3]


@pytest.mark.parametrize("part", ["updates", "commitments", "ballots"])
def test_a_message_that_its_sender_did_not_sign(scene, part):
    messages = getattr(transcript := scene.transcript(2), part)
    messages[1] = messages[1].signed(scene.domain, scene.keys.account.key)
    scene.settle(2, replace(scene.evidence.history.round(2).scores, messages=scene.store.put(transcript.encode())))
    assert failing(checks := scene.audit()) == [3]
    assert "is not signed by the member" in checks[2].problems[0].cause


def test_scores_without_a_majority(scene):
    scene.edit("Settled", lambda args: {"signatures": args["signatures"][:1] * 2}, round=4)
    assert failing(scene.audit()) == [3]


@pytest.mark.parametrize("change", [lambda args: {"endorsers": 1}, lambda args: {"signatures": args["signatures"][:1]}])
def test_a_model_without_a_majority(scene, change):
    scene.edit("Merged", change, round=4)
    assert failing(scene.audit()) == [4]


@pytest.mark.parametrize("innocent", [True, False])
def test_a_punishment_that_does_not_follow(scene, innocent):
    scene.edit("Punished", (lambda args: {"account": scene.evidence.summary.trainers[0]}) if innocent else None)
    assert failing(scene.audit()) == [5]


@pytest.mark.parametrize(("event", "field"), [("Withdrawn", "pay"), ("Withdrawn", "returned"), ("Slashed", "amount")])
def test_a_wei_too_many(scene, event, field):
    scene.edit(event, lambda args: {field: args[field] + 1})
    assert failing(scene.audit()) == [6]


def test_an_endorsed_model_that_is_one_bit_off(scene):
    evidence = scene.evidence
    model = TaskBlobs(evidence, scene.fetch, scene.keys.secret).model(evidence.history.round(10).digest)
    model["layers.0.bias"] = model["layers.0.bias"].copy()
    model["layers.0.bias"].view("u4")[0] ^= 1
    wrong = Model(digest(model), scene.store.put(seal(MODEL, model, [evidence.summary.approval.task_key])))
    scene.edit("Merged", lambda args: scene.endorsed(10, evidence.history.round(10).scores, wrong), round=10)
    scene.edit("RoundEnded", lambda args: {"digest": wrong.digest}, round=10)
    checks = scene.audit(progress=replace(evidence.progress, model_digest=wrong.digest))
    assert failing(checks)[0] == 7
    assert checks[6].problems[0].round == 10
    assert "Verifier" in checks[6].problems[0].party


def test_scores_on_which_all_verifiers_colluded(scene):
    transcript = colluded_on(scene, 2)
    scene.settle(2, transcript.scores(2, scene.store.put(transcript.encode())))
    checks = scene.audit()
    assert checks[2].outcome == "passed"
    assert [(problem.round, problem.party.count("Verifier")) for problem in checks[7].problems] == [(2, 3)]


def test_a_certificate_that_flatters_the_model(scene):
    scene.edit("Certified", lambda args: {"measured": replace(args["measured"], robustness=10_000)})
    assert failing(scene.audit()) == [9]


def test_another_certification_set(scene):
    summary = scene.evidence.summary
    assert failing(
        scene.audit(summary=replace(summary, approval=replace(summary.approval, certification_set=bytes(32))))
    ) == [9]


def test_published_code_with_another_weight(scene):
    code = bytearray(scene.evidence.publication.code)
    code[-500] ^= 1
    assert failing(scene.audit(publication=replace(scene.evidence.publication, code=bytes(code)))) == [10]


def test_without_the_key_the_public_checks_run(demo):
    checks = call_json("auditor", "audit", "--public", "--home", demo.home)["checks"]
    assert [check["number"] for check in checks if check["outcome"] != "passed"] == [7, 8, 9]


@pytest.fixture(scope="module")
def exported(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "task.zip"
    call("auditor", "export", path, "--home", demo.home)
    return path


def test_a_bundle_is_checked_with_the_key_alone(demo, exported, tmp_path):
    (tmp_path / "key.json").write_bytes((demo.home / "key.json").read_bytes())
    checks = call_json("auditor", "audit", "--bundle", exported, "--home", tmp_path)["checks"]
    assert [check["outcome"] for check in checks] == ["passed"] * 10
    assert [path.name for path in tmp_path.iterdir()] == ["key.json"]
    with zipfile.ZipFile(exported) as archive:
        clear = [name for name in archive.namelist() if not archive.read(name).startswith(b"age-encryption.org/v1")]
    assert len(clear) == 3 + 10, "the evidence, the spec, the auditor's report, and each round's signed messages"


def test_any_changed_or_missing_byte_of_a_bundle_fails(exported, tmp_path):
    content, changed = exported.read_bytes(), tmp_path / "changed.zip"
    places = [*range(60), *random.Random(0).sample(range(len(content)), 60), *range(len(content) - 260, len(content))]
    for place in places:
        for middle in (bytes([content[place] ^ 1]), bytes([content[place] ^ 32]), b""):
            changed.write_bytes(content[:place] + middle + content[place + 1 :])
            with pytest.raises(CheckFailed), bundle.bundle_audit(changed, None, None, NodeConfig()):
                pass
    assert "changed or cut short" in run("auditor", "audit", "--bundle", changed, "--home", tmp_path, status=1).stderr


def test_a_bundle_from_another_signer_or_of_a_newer_format_is_refused(demo, exported, tmp_path):
    development_keys(Home(tmp_path / "stranger"))
    with pytest.raises(CheckFailed, match="name it with `signer`"):
        call("auditor", "audit", "--bundle", exported, "--home", tmp_path / "stranger")
    (newer := tmp_path / "newer.zip").write_bytes(
        exported.read_bytes().replace(b"fedledger-bundle 2", b"fedledger-bundle 3")
    )
    bundle.sign(newer, development_keys(Home(demo.home)))
    with pytest.raises(BadInput, match="format version 3"):
        call("auditor", "audit", "--bundle", newer, "--home", demo.home)


def test_updates_unpinned_on_request_are_reported_as_such(demo, exported):
    assert call_json("trainer", "erase", "--home", demo.home / "simulations/1/trainer-5")["unpinned"] == 3
    result = call_json("auditor", "audit", "--home", demo.home)
    assert result["passed"]
    assert [(problem["kind"], problem["round"]) for problem in result["checks"][1]["problems"]] == [
        ("unpinned", n) for n in (1, 2, 3)
    ]
    assert call_json("auditor", "audit", "--bundle", exported, "--home", demo.home)["checks"][7]["outcome"] == "passed"
