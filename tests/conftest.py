import os
import shutil
from types import SimpleNamespace

import pytest
from eth_account import Account
from hypothesis import HealthCheck, settings

from fedledger.contracts.chain import Chain
from fedledger.protocol.units import ETHER
from fedledger.runtime.hosting import Options, embedded_network
from fedledger.storage.ipfs import BlobStore
from tests.commands import network_up, run_json
from tests.nodes import run_anvil

os.environ["OMP_NUM_THREADS"] = "1"
REAL_DATA = os.environ.get("FEDLEDGER_DATA")
for name in [name for name in os.environ if name.startswith("FEDLEDGER_")]:
    del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anvil_url(tmp_path_factory):
    """A bare node, on which tests may set balances and move the clock."""
    with run_anvil(tmp_path_factory.mktemp("anvil")) as url:
        yield url


@pytest.fixture(scope="session")
def chain(anvil_url):
    return Chain.at(anvil_url)


@pytest.fixture(scope="session")
def new_account(chain):
    def funded():
        account = Account.create()
        chain.request("anvil_setBalance", account.address, hex(1000 * ETHER))
        return account

    return funded


@pytest.fixture(scope="session")
def ipfs_url(tmp_path_factory):
    with embedded_network(tmp_path_factory.mktemp("ipfs"), Options(chain=False, hub=False)) as network:
        yield network.ipfs_url


@pytest.fixture(scope="session")
def store(ipfs_url):
    return BlobStore(ipfs_url, fetch_seconds=0.3)


@pytest.fixture(scope="session")
def finished_demo(tmp_path_factory):
    """The demo's home, with no network running, and what the demo printed."""
    home = tmp_path_factory.mktemp("demo")
    return home, run_json("demo", "--home", home, cwd=home)  # an option, so a fresh interpreter


@pytest.fixture(scope="module")
def demo(finished_demo, tmp_path_factory):
    """A copy of that home that a module's tests may change, with its network up."""
    home = tmp_path_factory.mktemp("copy") / "home"
    shutil.copytree(finished_demo[0], home)
    with network_up(home):
        yield SimpleNamespace(home=home, printed=finished_demo[1], rows=home / "demo-patients.csv")
