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
        self.holdout = sealed_holdout(connection.home, self.evidence)

    def edit(self, name, change, **where):
        chosen = [
            i for i, event in enumerate(self.events) if event.name == name and where.items() <= event.args.items()
        ]
        assert chosen
        for index in reversed(chosen):
            event = self.events.pop(index)
            if change:
                self.events.insert(index, replace(event, args=event.args | change(event.args)))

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


def with_scores_swapped(args):
    verdict = Verdict.from_words(args["verdict"], 5)
    ranked = sorted(range(5), key=lambda index: verdict.entries[index].score)
    entries = list(verdict.entries)
    entries[ranked[1]], entries[ranked[-1]] = entries[ranked[-1]], entries[ranked[1]]
    return {"verdict": Verdict(verdict.keep, tuple(entries)).words()}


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
    scene.edit("Revealed", with_scores_swapped, round=2)
    assert failing(scene.audit()) == [3]


def test_a_model_without_a_majority(scene):
    scene.edit("Endorsed", None, round=4, seat=next(iter(scene.evidence.history.round(4).endorsements)))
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
    model = TaskBlobs(evidence, scene.fetch, scene.keys.secret).model(evidence.history.round(5).digest)
    model["layers.0.bias"] = model["layers.0.bias"].copy()
    model["layers.0.bias"].view("u4")[0] ^= 1
    claim = {"digest": digest(model), "cid": scene.store.put(seal(MODEL, model, [evidence.summary.approval.task_key]))}
    for name in ("Posted", "Endorsed", "RoundEnded"):
        scene.edit(name, lambda args: claim, round=5)
    checks = scene.audit()
    assert failing(checks)[0] == 7
    assert checks[6].problems[0].round == 5
    assert "Verifier" in checks[6].problems[0].party


def test_scores_on_which_all_verifiers_colluded(scene):
    for name in ("Revealed", "Scored"):
        scene.edit(name, with_scores_swapped, round=2)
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
    assert len(clear) == 3, "the evidence, the spec and the auditor's report"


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
        exported.read_bytes().replace(b"fedledger-bundle 1", b"fedledger-bundle 2")
    )
    bundle.sign(newer, development_keys(Home(demo.home)))
    with pytest.raises(BadInput, match="format version 2"):
        call("auditor", "audit", "--bundle", newer, "--home", demo.home)


def test_updates_unpinned_on_request_are_reported_as_such(demo, exported, monkeypatch):
    with connect(Home(demo.home)) as connection:
        monkeypatch.setenv("FEDLEDGER_IPFS_URL", connection.own_network().ipfs_url)
        monkeypatch.setenv("FEDLEDGER_RPC_URL", connection.own_network().rpc_url)
    assert call_json("trainer", "erase", "--home", demo.home / "simulations/1/trainer-5")["unpinned"] == 3
    result = call_json("auditor", "audit", "--home", demo.home)
    assert result["passed"]
    assert [(problem["kind"], problem["round"]) for problem in result["checks"][1]["problems"]] == [
        ("unpinned", n) for n in (1, 2, 3)
    ]
    assert call_json("auditor", "audit", "--bundle", exported, "--home", demo.home)["checks"][7]["outcome"] == "passed"
