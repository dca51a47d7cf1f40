"""The privacy of a task's model, which also holds what the tasks before it learnt."""

from collections.abc import Iterator

from fedledger.runtime.blobs import Fetch, TaskBlobs
from fedledger.runtime.view import TaskView


def predecessors(view: TaskView, fetch: Fetch | None = None) -> Iterator[TaskView]:
    """The task from whose model this one starts, and so on back."""
    while (earlier := TaskBlobs(view, fetch or view.connection.store.get).spec.predecessor) and 0 < earlier < view.id:
        yield (view := TaskView(view.connection, earlier))


def privacy_of(view: TaskView, fetch: Fetch | None = None) -> str:
    budgets = {earlier.id: earlier.summary.terms.epsilon / 1000 for earlier in predecessors(view, fetch)}
    own = view.summary.terms.epsilon / 1000
    if not own:
        return (
            "No noise is added. Whoever reads an update or the model may learn who is in a file, and even whole rows."
        )
    stated = f"Differential privacy for each row, with ε = {own:g} over the whole task and δ at most 1e-5."
    if plain := [task for task, budget in budgets.items() if not budget]:
        return (
            f"{stated} Its model builds on task {plain[0]}, which added no noise: that task's rows have no guarantee."
        )
    if budgets:
        tasks, total = ", ".join(map(str, sorted(budgets))), own + sum(budgets.values())
        return f"{stated} Its model builds on task {tasks}: a row that was in each has ε = {total:g} in all."
    return stated
