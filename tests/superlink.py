"""A real SuperLink and SuperNodes, on loopback."""

import os
import subprocess
from contextlib import ExitStack, contextmanager

from fedledger.network.process import Child, free_port, is_listening
from tests.commands import PATH


def pairs(config):
    return " ".join(f"{key}={value}" if isinstance(value, int) else f'{key}="{value}"' for key, value in config.items())


@contextmanager
def superlink(directory, node_configs):
    """Yields a function that runs an app to its end."""
    port, home = free_port(), directory / "flower"
    home.mkdir()
    (home / "config.toml").write_text(
        f'[superlink]\ndefault = "here"\n[superlink.here]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
    )
    environment = {
        "PATH": PATH,
        "FLWR_HOME": str(home),
        "FLWR_TELEMETRY_ENABLED": "0",
        "FLWR_DISABLE_UPDATE_CHECK": "1",
        "OMP_NUM_THREADS": "1",
    }

    def run_app(app, config):
        command = ["flwr", "run", app, "here", "--stream", "--run-config", pairs(config)]
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=600, check=True
        )

    with ExitStack() as stack:
        command = [
            "flower-superlink",
            "--insecure",
            "--disable-runtime-dependency-installation",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        stack.enter_context(Child("SuperLink", command, directory / "superlink.log", environment)).wait_until(
            lambda: is_listening(port)
        )
        for index, config in enumerate(node_configs):
            command = [
                "flower-supernode",
                "--insecure",
                "--superlink",
                f"127.0.0.1:{port}",
                "--node-config",
                pairs(config),
            ]
            command += ["--host", "127.0.0.1", "--port", str(free_port())]
            own = environment | {"FLWR_HOME": str(directory / f"flower-node-{index}")}
            stack.enter_context(Child("SuperNode", command, directory / f"supernode-{index}.log", own))
        yield run_app
