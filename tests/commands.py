"""Runs fedledger's commands: in a process of their own, or, where only the result matters, in this one."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from typer.testing import CliRunner

from fedledger.cli.main import app
from tests.forking import run_forked

ROOT = Path(__file__).parent.parent
FEDLEDGER = [sys.executable, "-P", "-m", "fedledger"]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def run(*args, status=0, **options):
    """With `options` for subprocess, such as `env`, it is a fresh interpreter, which takes seconds longer."""
    if options:
        options |= {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        done = subprocess.run([*FEDLEDGER, *map(str, args)], timeout=400, **options)
    else:
        done = run_forked(args, seconds=400)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout)


def call(*args, status=0):
    """The product's own errors are raised, not printed."""
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def call_json(*args, status=0):
    return json.loads(call(*args, "--json", status=status).stdout)


def start(*args, log, program=FEDLEDGER, **options):
    with log.open("a") as output:
        return subprocess.Popen(
            [*program, *map(str, args)], stdout=output, stderr=output, stdin=subprocess.DEVNULL, **options
        )


def stop(*processes):
    for process in processes:
        process.terminate()
    for process in processes:
        process.wait()


def eventually(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)
    return result


def start_network(home, *flags, **options):
    home.mkdir(exist_ok=True)
    (announcement := home / "network.json").unlink(missing_ok=True)
    process = start("network", "up", "--home", home, *flags, log=home / "up.log", **options)
    eventually(lambda: announcement.exists() or process.poll() is not None)
    assert process.poll() is None, (home / "up.log").read_text()
    return process, json.loads(announcement.read_text())


@contextmanager
def network_up(home, *flags):
    process, announced = start_network(home, *flags)
    try:
        yield announced
    finally:
        stop(process)
