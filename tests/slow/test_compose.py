"""Runs compose.yaml's own commands, each service in a network namespace of its own."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from fedledger.network.process import Child
from fedledger.network.programs import conda_package
from tests.commands import PATH, ROOT, eventually

pytestmark = pytest.mark.slow

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_each_service_has_its_own_volume_a_health_check_and_only_loopback_ports():
    for name, service in SERVICES.items():
        assert [volume.split(":")[0] for volume in service["volumes"]] == [
            name,
            "board",
            *["dashboard"] * (name == "auditor"),
        ]
        assert service["healthcheck"]["test"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert {service["image"] for service in SERVICES.values()} == {"fedledger"}
    assert sum("build" in service for service in SERVICES.values()) == 1
    assert "\nUSER fedledger\n" in (ROOT / "Dockerfile").read_text()


def test_compose_accepts_the_file():
    compose = next(conda_package("docker-compose", "5").rglob("bin/docker-compose"))
    command = [compose, "--file", ROOT / "compose.yaml", "config", "--format", "json"]
    assert json.loads(subprocess.check_output(command))["services"].keys() == SERVICES.keys()


def ip(*args):
    subprocess.run(["ip", *args], check=True)


def isolated_hosts(stack, prefix):
    """Joined by a bridge in a namespace of its own, so that nothing touches this machine's network."""
    addresses = {name: f"10.0.0.{number}" for number, name in enumerate(SERVICES, 1)}
    for name in ("switch", *SERVICES):
        ip("netns", "add", prefix + name)
        stack.callback(ip, "netns", "delete", prefix + name)
    on_switch = partial(ip, "-n", f"{prefix}switch", "link")
    on_switch("add", "bridge", "up", "type", "bridge")
    for name, address in addresses.items():
        on_switch("add", f"to-{name}", "up", "type", "veth", "peer", "eth0", "netns", prefix + name)
        on_switch("set", f"to-{name}", "master", "bridge")
        ip("-n", prefix + name, "address", "add", f"{address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            ip("-n", prefix + name, "link", "set", device, "up")
    return addresses


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("ip"), reason="network namespaces need root and iproute2")
def test_the_services_reach_a_published_model(tmp_path):
    prefix = f"fedledger{os.getpid()}-"
    subprocess.run(["fedledger", "network", "install"], env=os.environ | {"PATH": PATH}, check=True)
    with ExitStack() as stack:
        addresses = isolated_hosts(stack, prefix)
        (hosts := tmp_path / "hosts").write_text(
            "".join(f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **addresses}.items())
        )
        for volume in ("board", *SERVICES):
            (tmp_path / volume).mkdir()

        def inside(name, command):
            """`ip netns exec` also makes a mount namespace, in which the service names resolve."""
            volumes = {
                target: str(tmp_path / source)
                for source, target, *_ in (v.split(":") for v in SERVICES[name]["volumes"])
            }
            settings = [f"{key}={volumes.get(value, value)}" for key, value in SERVICES[name]["environment"].items()]
            script = 'mount --bind "$0" /etc/hosts && cd "$1" && shift && exec env -i "$@"'
            cache = [f"{key}={os.environ[key]}" for key in ("HOME", "XDG_CACHE_HOME") if key in os.environ]
            shell = ["ip", "netns", "exec", prefix + name, "sh", "-c", script, hosts, ROOT]
            return [*shell, f"PATH={PATH}", *cache, *settings, *command]

        def is_healthy(name):
            kind, *test = SERVICES[name]["healthcheck"]["test"]
            command = ["sh", "-c", test[0].replace("$$", "$")] if kind == "CMD-SHELL" else test
            return subprocess.run(inside(name, command), capture_output=True).returncode == 0

        children = {}
        for name, service in SERVICES.items():
            eventually(lambda service=service: all(map(is_healthy, service["depends_on"])))
            children[name] = stack.enter_context(
                Child(name, inside(name, service["command"]), tmp_path / f"{name}.log")
            )
        lasting = {"chain", "auditor", "verifier-1", "dashboard"}

        def have_ended():
            assert not {name: child.last_words() for name, child in children.items() if child.exit_code()}
            return all(child.exit_code() == 0 for name, child in children.items() if name not in lasting)

        eventually(have_ended, seconds=420)
        assert all(map(is_healthy, lasting))
        audit = json.loads(
            subprocess.check_output(
                inside(
                    "auditor",
                    ["fedledger", "auditor", "audit", "--json", "--password-file", tmp_path / "auditor/password"],
                )
            )
        )
        assert [check["outcome"] for check in audit["checks"]] == ["passed"] * 10
        fetch = "import httpx; print(httpx.get('http://127.0.0.1:8780/task/1').text)"
        page = subprocess.check_output(inside("dashboard", ["python", "-c", fetch]), text=True)
        assert "Predict diagnosis" in page and 'title="unavailable"' not in page and 'title="no update"' not in page
        assert not (tmp_path / "dashboard" / "key.json").exists()
        hubs = json.loads((tmp_path / "clinic-1" / "consortium.json").read_text())["hubs"]
        assert [hub["url"] for hub in hubs] == ["https://auditor:8443", "https://verifier-1:8443"]
        assert [path.parts[-3] for path in sorted(tmp_path.glob("*/network/ipfs"))] == ["auditor", "verifier-1"]
