"""Runs a command in a process of its own, forked from one that has already spent the seconds to import torch."""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["fedledger.simulation.steps", "fedledger.contracts.signing", "fedledger.cli.main"])


class Forked:
    """With as much of Popen as the tests use."""

    def __init__(self, *args, log):
        log.touch()
        given = list(map(str, args)), log, dict(os.environ), Path.cwd()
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


def _run(args, log, environment, directory):
    from fedledger.cli.main import main

    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as output:
        for descriptor in (1, 2):
            os.dup2(output.fileno(), descriptor)
    sys.argv = ["fedledger", *args]
    main()
