"""A bare anvil node. It forgets everything when it stops; the gateway's journal is what lasts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fedledger.network import programs
from fedledger.network.process import Child, free_port, is_listening


@contextmanager
def run_anvil(directory: Path, *flags: str) -> Iterator[tuple[Child, str]]:
    """Yields the process and its URL."""
    port = free_port()
    command: list[str | Path] = [
        programs.anvil(), "--host", "127.0.0.1", "--port", str(port), "--no-cors", "--quiet", "--accounts", "0",
        "--hardfork", "osaka", "--enable-tx-gas-limit", "--prune-history", "--cache-path", directory / "cache", *flags,
    ]  # fmt: skip
    with Child("anvil", command, directory / "anvil.log") as child:
        child.wait_until(lambda: is_listening(port))
        yield child, f"http://127.0.0.1:{port}"
