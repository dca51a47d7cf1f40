"""A child program that cannot outlive its parent."""

import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Self

from fedledger.progress import notify
from fedledger.protocol.backoff import pauses
from fedledger.protocol.errors import BadOption, FedledgerError, Unavailable

# The watcher reads a pipe that only the parent holds, so it ends the group even when the parent gets SIGKILL.
_WATCHED = 'exec 3<&0 </dev/null; (read _ <&3; kill -KILL 0) & exec "$@" 3<&-'
_START_SECONDS = 120
_STOP_SECONDS = 5

_LASTING_PORTS = range(20_000, 32_000)  # the system lends higher ones to any outgoing connection, also during a restart


class Child:
    """Runs in a session of its own, so that Ctrl-C reaches only the parent, which then stops things in order."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        gently: bool = True,
    ) -> None:
        self._name, self._log, self._gently = name, log, gently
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
                self._process.wait(_STOP_SECONDS * self._gently)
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


@contextmanager
def supervised(start: Callable[[], AbstractContextManager[Child]]) -> Iterator[None]:
    """Runs a program, and starts it again in the same way whenever it stops."""
    stopping = threading.Event()

    def watch(child: Child) -> None:
        waits = pauses(0.25, 10)
        while not stopping.wait(0.25):
            try:
                child.require_running()
            except Unavailable as error:
                notify(f"{error}. Starting it again.", warning=True)
                running.close()
                try:
                    child, waits = running.enter_context(start()), pauses(0.25, 10)
                except FedledgerError, OSError:
                    stopping.wait(next(waits))

    with ExitStack() as running:
        watcher = threading.Thread(target=copy_context().run, args=(watch, running.enter_context(start())), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stopping.set()
            watcher.join()


def listener(host: str, port: int, what: str, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=512)
    except (OSError, OverflowError) as error:
        cause = os.strerror(number) if (number := getattr(error, "errno", None) or 0) > 0 else error
        raise BadOption(
            f"{what} cannot listen on {host}:{port}: {cause}. Free that port, or choose another with `{option}`."
        ) from None


def free_port(preferred: int = 0) -> int:
    for port in filter(None, [preferred, *random.SystemRandom().sample(_LASTING_PORTS, 100)]):
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", port))
            return port
    raise Unavailable(f"No port from {_LASTING_PORTS[0]} to {_LASTING_PORTS[-1]} seems to be free.")


def is_listening(at: int | Path) -> bool:
    """On a port of loopback, or on a Unix socket, whose file exists a moment before it takes connections."""
    family, address = (socket.AF_INET, ("127.0.0.1", at)) if isinstance(at, int) else (socket.AF_UNIX, str(at))
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0
