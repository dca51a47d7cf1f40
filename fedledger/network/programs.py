"""Finds anvil and Kubo on PATH, or installs them once into the user's cache."""

import asyncio
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from fedledger.progress import notify
from fedledger.protocol.errors import Unavailable

FOUNDRY_VERSION = "1.7.1"
KUBO_VERSION = "0.40.1"
NODE_SERIES = "26"


def anvil() -> Path:
    return foundry("anvil")


def foundry(program: str) -> Path:
    if found := _on_path(program, FOUNDRY_VERSION):
        return found
    modules = npm_package(f"@foundry-rs/{program}", FOUNDRY_VERSION).parent
    # The named package is a Node launcher; the native binary comes in a sibling package for this platform.
    binary = next(modules.glob(f"{program}-*/bin/{program}"), None)
    if binary is None:
        raise Unavailable(f"There is no {program} build for this platform. Put {program} {FOUNDRY_VERSION} on PATH.")
    return binary


def kubo() -> Path:
    return _on_path("ipfs", KUBO_VERSION) or conda_package("kubo", KUBO_VERSION) / "bin" / "ipfs"


def node_directory() -> Path:
    """The folder that holds `node` and `npm`."""
    if npm := shutil.which("npm"):
        return Path(npm).parent
    return conda_package("nodejs", NODE_SERIES) / "bin"


def npm_package(name: str, version: str) -> Path:
    def install(prefix: Path) -> None:
        tools = node_directory()
        result = subprocess.run(
            [tools / "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier",
             "--prefix", prefix, f"{name}@{version}"],
            env={**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}"},
            capture_output=True,
            text=True,
        )  # fmt: skip
        if result.returncode:
            raise OSError(result.stderr.strip().partition("\n")[0])

    return _installed(name, version, install) / "node_modules" / name


def conda_package(name: str, version: str) -> Path:
    async def install(prefix: Path) -> None:
        import rattler

        platform = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [f"{name}={version}"], virtual_packages=platform)
        await rattler.install(records, prefix, cache_dir=_cache() / "downloads", show_progress=False)

    # In a thread of its own, since a notebook's main thread already runs an event loop.
    with ThreadPoolExecutor(1) as pool:
        return _installed(name, version, lambda prefix: pool.submit(asyncio.run, install(prefix)).result())


def _installed(name: str, version: str, install: Callable[[Path], None]) -> Path:
    prefix = _cache() / f"{name.rpartition('/')[2]}-{version}"
    complete = prefix / ".complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            notify(f"Installing {name} {version} into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            prefix.mkdir()
            try:
                install(prefix)
            except Exception as error:  # rattler's errors have no common base
                raise Unavailable(
                    f"Could not install {name} {version}: {error}. Check the network, or put it on PATH."
                ) from error
            complete.touch()
    return prefix


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fedledger"


def _on_path(program: str, version: str) -> Path | None:
    """Another minor version does not fit: flags and configuration keys change between them."""
    path = shutil.which(program)
    if path is None:
        return None
    banner = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    found = re.search(r"(\d+\.\d+)\.\d+", banner)
    return Path(path) if found and found[1] == version.rpartition(".")[0] else None
