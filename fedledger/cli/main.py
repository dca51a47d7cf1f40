"""Assembles the commands, and turns errors into a line and an exit status."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

import fedledger
from fedledger.cli import auditor, coordinator, dataset, keys, members, network, predict, simulate, trainer, verifier
from fedledger.cli.options import group
from fedledger.cli.output import note

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = group("Federated learning governed by a blockchain. Start with `fedledger demo`.")
for command in (
    simulate.demo,
    simulate.simulate,
    predict.predict,
    predict.export,
    predict.serve,
    predict.verify,
    members.status,
    members.doctor,
):
    app.command()(command)
for module in (network, keys, coordinator, trainer, verifier, auditor, dataset):
    app.add_typer(module.app, name=module.__name__.rpartition(".")[2])


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"fedledger {version('fedledger')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # it would report its objects as leaks
        gc.freeze()


def main() -> None:
    # Threads only cost time on matrices this small, and one thread gives the same sums on every machine.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # a large model spends a quarter of its time on page faults
    # Most commands make few objects but the libraries' own, which the collector would go through again and again.
    # A prediction ends so soon that it needs no collection at all.
    gc.set_threshold(0 if sys.argv[1:2] == ["predict"] else _OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_the_last_collection)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        app(prog_name="fedledger")
    except fedledger.FedledgerError as error:
        note(f"Error: {error}")
        sys.exit(error.exit_code)
    except MemoryError:
        note("Error: There is not enough memory for this. Use fewer rows or columns, or a larger machine.")
        sys.exit(2)
    except OSError as error:
        note(
            f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}. "
            "Check the path and the disk."
        )
        sys.exit(2)
