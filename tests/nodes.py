"""Bare EVM nodes on loopback, on which tests may set balances and move the clock."""

import os
from contextlib import contextmanager

from fedledger.network import programs
from fedledger.network.anvil import FLAGS
from fedledger.network.process import Child, free_port, is_listening

HARDHAT_VERSION = "3.18.0"


@contextmanager
def run_anvil(directory, *flags):
    port = free_port()
    command = [programs.anvil(), *FLAGS, "--port", str(port), "--cache-path", directory / "cache", *flags]
    with Child("anvil", command, directory / "anvil.log", gently=False) as child:
        child.wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


@contextmanager
def run_hardhat(directory):
    package, port = programs.npm_package("hardhat", HARDHAT_VERSION), free_port()
    (project := directory / "hardhat").mkdir()
    (project / "node_modules").symlink_to(package.parent)
    (project / "package.json").write_text('{"type": "module"}')
    (project / "hardhat.config.js").write_text("export default {};")
    node = [programs.node_directory() / "node", package / "dist" / "src" / "cli.js"]
    command = ["env", "-C", project, *node, "node", "--hostname", "127.0.0.1", "--port", str(port)]
    # With CI set, Hardhat neither asks for telemetry nor looks for news.
    quiet = {"CI": "true", "HARDHAT_DISABLE_TELEMETRY": "true", "XDG_CONFIG_HOME": os.fspath(project)}
    with Child("Hardhat", command, directory / "hardhat.log", quiet, gently=False) as child:
        child.wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"
