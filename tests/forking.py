"""Runs a command in a process of its own, forked from one that has already spent the seconds to import torch."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["fedledger.simulation.steps", "fedledger.contracts.signing", "fedledger.cli.main"])


class Forked:
    """With as much of Popen as the tests use."""

    def __init__(self, *args, log, output=None):
        """Its standard output goes to the `log` too, unless it has a file of its own."""
        log.touch()
        given = list(map(str, args)), (output or log, log), dict(os.environ), Path.cwd()
        self._process = _CONTEXT.Process(target=_run, args=given)
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("fedledger", timeout)
        return self.poll()


def run_forked(args, seconds):
    with tempfile.TemporaryDirectory() as name:
        process = Forked(*args, log=Path(name, "log"), output=Path(name, "output"))
        try:
            status = process.wait(seconds)
        finally:
            process.kill()
        return subprocess.CompletedProcess(args, status, *(Path(name, file).read_text() for file in ("output", "log")))


def _run(args, files, environment, directory):
    from fedledger.cli.main import main

    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, file in enumerate(files, 1):
        with file.open("a") as output:
            os.dup2(output.fileno(), descriptor)
    sys.argv = ["fedledger", *args]
    main()
