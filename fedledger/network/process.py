"""A child program that cannot outlive its parent."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fedledger.protocol.errors import Unavailable

# The watcher reads a pipe that only the parent holds, so it ends the group even when the parent gets SIGKILL.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) & exec "$@" 3<&-'
_START_SECONDS = 120
_STOP_SECONDS = 5


class Child:
    """Runs in a session of its own, so that Ctrl-C reaches only the parent, which then stops things in order."""

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self._name, self._log = name, log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHED, name, *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()

    def exit_code(self) -> int | None:
        return self._process.poll()

    def last_words(self) -> str:
        return self._log.read_text(errors="replace").strip().rpartition("\n")[2]

    def require_running(self) -> None:
        if (code := self.exit_code()) is not None:
            raise Unavailable(f"{self._name} stopped with status {code}: {self.last_words()} (see {self._log})")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        give_up = time.monotonic() + _START_SECONDS
        while not ready():
            self.require_running()
            if time.monotonic() > give_up:
                raise Unavailable(f"{self._name} did not start within {_START_SECONDS} seconds (see {self._log}).")
            time.sleep(0.01)


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
