import pytest
from eth_account import Account
from hypothesis import HealthCheck, settings

from fedledger.contracts.chain import Chain
from fedledger.network.anvil import run_anvil
from fedledger.network.embedded import Options, embedded_network
from fedledger.protocol.task import ETHER
from fedledger.storage.ipfs import BlobStore

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anvil_url(tmp_path_factory):
    """A bare node, on which tests may set balances and move the clock."""
    with run_anvil(tmp_path_factory.mktemp("anvil")) as (_, url):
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
    with embedded_network(tmp_path_factory.mktemp("ipfs"), Options(chain=False)) as network:
        yield network.ipfs_url


@pytest.fixture(scope="session")
def store(ipfs_url):
    return BlobStore(ipfs_url, fetch_seconds=0.3)
