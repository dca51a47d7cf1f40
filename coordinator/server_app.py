"""The owner as a ServerApp, for a consortium that already runs a SuperLink."""

import time

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from fedledger.coordinator.loop import OwnerLoop
from fedledger.runtime.superlink import opened

app = ServerApp()


@app.main()
def main(grid: Grid, context: Context) -> None:
    with opened(context.run_config) as (connection, keys):
        owner = OwnerLoop(connection, keys, int(context.run_config["task"]))
        terms = owner.view.summary.terms
        # The first round's deadline starts with the initial model, so the nodes get until then to connect.
        give_up = time.monotonic() + terms.phase_seconds / 2
        while len(list(grid.get_node_ids())) < terms.trainers_to_start and time.monotonic() < give_up:
            time.sleep(1)
        owner.run_on(grid)
