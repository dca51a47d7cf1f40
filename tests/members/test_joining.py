"""Getting into the consortium, and into a task."""

import pytest

import fedledger
from fedledger.protocol.task import Phase
from fedledger.protocol.units import ETHER
from fedledger.runtime.view import TaskView
from tests.commands import call, eventually
from tests.consortium import Consortium


@pytest.fixture(scope="module")
def consortium(tmp_path_factory):
    root = tmp_path_factory.mktemp("joining")
    with pytest.MonkeyPatch.context() as patch, Consortium(root, patch, trainers=4, verifiers=1) as made:
        yield made


def test_an_invitation_works_once_and_only_for_its_role(consortium):
    invitation = ("--invitation", consortium.root / "invitations" / "trainer-0.json")
    assert consortium.do("trainer-0", "register", *invitation)["admission"] == "admitted"
    consortium.add_home("trainer-8")
    with pytest.raises(fedledger.Reverted, match="has been used"):
        consortium.do("trainer-8", "register", *invitation)
    invited = consortium.do("auditor", "invite", "--verifier", "Lab", "--folder", consortium.root / "invitations")
    with pytest.raises(fedledger.NotAllowed, match="not for a trainer"):
        consortium.do("trainer-8", "register", "--invitation", invited["invitations"]["Lab"])
    assert "invitation" not in (consortium.root / "trainer-0" / "consortium.json").read_text()


def test_a_request_needs_a_name_of_its_own_and_can_be_refused(consortium):
    address, file = consortium.add_home("trainer-9"), ("--consortium", consortium.root / "auditor" / "consortium.json")
    for name, cause in (("TRAINER-0", "has that name"), ("a\u202eb", "printable")):
        with pytest.raises(fedledger.BadInput, match=cause):
            consortium.do("trainer-9", "register", "--name", name, *file)
    consortium.do("trainer-9", "register", "--name", "Zu\u0308rich", *file)
    consortium.do("auditor", "refuse", address)
    assert consortium.do("trainer-9", "register", "--name", "Spital Zürich")["admission"] == "requested"


def test_the_owner_accepts_the_panel_names_the_trainers_and_may_cancel(consortium):
    consortium.add_member("verifier-1")
    task = consortium.propose("--rounds", 2, edits=[("only_trainers = []", 'only_trainers = ["trainer-0"]')])
    rows = ("--data", consortium.root / "verification.csv", "--verifier", "verifier-1")
    assert "yet to accept" in consortium.do("auditor", "approve", "--task", task, *rows)["notes"][-1]
    assert consortium.do("owner", "status")["waiting_for"] == "the owner to accept the panel"
    for name, flags in (("verifier-1", ()), ("trainer-1", ("--data", consortium.root / "trainer-1.csv"))):
        with pytest.raises(fedledger.Reverted, match="owner has not accepted"):
            consortium.do(name, "join", "--task", task, *flags)
    consortium.do("owner", "accept", "verifier-1")
    consortium.do("verifier-1", "join", "--task", task)
    consortium.join("trainer-0", task)

    consortium.do("owner", "cancel")
    withdrawn = [consortium.do(name, "withdraw")["withdrawn"] for name in ("owner", "verifier-1", "trainer-0")]
    assert withdrawn == [ETHER + 2 * 55 * 10**15, ETHER, ETHER]
    consortium.do("auditor", "suspend", "--participant", "verifier-1")


def test_the_commitment_names_the_file_that_is_trained_on(consortium):
    def is_committed(file):
        flags = ("--task", view.id, "--trainer", consortium.addresses["trainer-0"], "--salt", salt)
        try:
            return bool(consortium.do("auditor", "check-file", consortium.root / file, *flags))
        except fedledger.CheckFailed:
            return False

    def join_with(file):
        consortium.do("trainer-0", "join", "--task", view.id, "--data", consortium.root / file)

    view = consortium.open_task("--rounds", 2, joining=["trainer-0"])
    salt = consortium.do("trainer-0", "prove")["salt"]
    consortium.start("trainer-0")
    eventually(lambda: "Taking part" in consortium.log("trainer-0"))
    join_with("trainer-3.csv")
    (consortium.root / "trainer-0.csv").rename(consortium.root / "moved.csv")
    for name in ("trainer-1", "trainer-2"):
        consortium.join(name, view.id)
    with pytest.raises(fedledger.NotAllowed, match="can no longer be changed"):
        join_with("moved.csv")

    consortium.start("auditor", "owner", "verifier-0", "trainer-1", "trainer-2")
    consortium.finish()
    assert view.member(consortium.addresses["trainer-0"]).paid_rounds == 2
    assert (is_committed("moved.csv"), is_committed("trainer-3.csv")) == (False, True)
    (consortium.root / "moved.csv").rename(consortium.root / "trainer-0.csv")


def test_one_command_serves_all_of_a_members_tasks_and_an_expelled_one_is_out(consortium):
    consortium.start("auditor", "owner", *consortium.trainers, flags=["--all"])
    tasks = [consortium.propose("--rounds", 2, "--trainers", 4) for _ in range(2)]
    for task in tasks:
        consortium.approve(task)
        for name in consortium.trainers:
            consortium.join(name, task)
    with pytest.raises(fedledger.BadOption, match="Say why"):
        consortium.do("auditor", "expel", "trainer-3", "--task", tasks[0], "--reason", "")
    consortium.do("auditor", "expel", "trainer-3", "--task", tasks[0], "--reason", "Its consent has lapsed.")
    consortium.add_member("trainer-4")
    consortium.do("trainer-4", "join", "--task", tasks[0], "--data", consortium.root / "trainer-3.csv")
    consortium.start("trainer-4", flags=["--all"])
    consortium.start("verifier-0", flags=["--all", "--join"])

    views = [TaskView(consortium.connection, task) for task in tasks]
    for view in views:
        eventually(lambda view=view: view.refresh() or view.progress.phase == Phase.CERTIFIED)
    assert [list(view.history.round(2).updates) for view in views] == [[0, 1, 2, 4], [0, 1, 2, 3]]
    assert "(expelled)" in call("status", "--task", tasks[0], "--home", consortium.root / "trainer-3").stdout
    assert all(process.poll() is None for process in consortium.processes.values())
