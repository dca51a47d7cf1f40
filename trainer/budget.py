"""A trainer's consent to a task's privacy, and what its files have spent."""

from fedledger.models.privacy import budget_share
from fedledger.protocol.errors import NotAllowed
from fedledger.runtime.home import NodeConfig
from fedledger.runtime.view import TaskView


def objection(view: TaskView, node: NodeConfig) -> str | None:
    epsilon = view.summary.terms.epsilon / 1000
    if not node.accepted_epsilon or 0 < epsilon <= node.accepted_epsilon:
        return None
    if not epsilon:
        return (
            f"Task {view.id} adds no noise, so its owner and verifiers could read rows from this site's updates. "
            "To consent to that, join with `accept_epsilon` none."
        )
    return (
        f"Task {view.id} has a privacy budget of {epsilon:g}, which protects less than {node.accepted_epsilon:g} does. "
        f"To consent to that, join with `accept_epsilon` {epsilon:g}."
    )


def require_consent(view: TaskView, node: NodeConfig) -> None:
    if found := objection(view, node):
        raise NotAllowed(found)


def allows(view: TaskView, round_number: int) -> bool:
    """Whether the task's budget has room for an update of this round."""
    terms, rounds = view.summary.terms, [*view.connection.home.sent_updates(view.id), round_number]
    return not terms.epsilon or sum(budget_share(number, terms.rounds) for number in rounds) < 1 + 1e-9


def spending(view: TaskView, data_hash: str | None) -> list[str]:
    """What this file has spent in other tasks, or is pledged to; and the home's other files, which may share rows."""
    home, own = view.connection.home, view.summary.terms.epsilon / 1000
    same: dict[int, float] = {}
    others: dict[int, float] = {}
    for task in set(home.joined_tasks()) - {view.id}:
        node, earlier = home.node_config(task), TaskView(view.connection, task)
        if (node.data or node.client_app) and (home.sent_updates(task) or not earlier.progress.phase.ended):
            (same if data_hash and node.data_hash == data_hash else others)[task] = earlier.summary.terms.epsilon / 1000
    subjects = {"This file is": same, "Other files of this home, which may share rows with this one, are": others}
    return [f"{subject} in {_sum(budgets, own)}." for subject, budgets in subjects.items() if budgets]


def _sum(budgets: dict[int, float], own: float) -> str:
    tasks, total = f"task{'s' * (len(budgets) > 1)} {', '.join(map(str, sorted(budgets)))}", sum(budgets.values())
    if not all(budgets.values()):
        return f"{tasks}, and without noise in {'that' if len(budgets) == 1 else 'one'}, so no budget holds for them"
    return f"{tasks}, for ε = {total:g}" + (f"; this task makes that {total + own:g}" if own else "")
