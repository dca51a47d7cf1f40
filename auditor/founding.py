"""Deploying a consortium."""

from collections.abc import Sequence

from fedledger.contracts.chain import Chain
from fedledger.contracts.data import Regression
from fedledger.contracts.governance import Ledger
from fedledger.files import write_private
from fedledger.network import kubo
from fedledger.network.embedded import hosting_marker, ipfs_directory
from fedledger.protocol.errors import NotAllowed
from fedledger.protocol.task import Address, Policy, Role
from fedledger.runtime.home import ConsortiumFile, Home
from fedledger.runtime.keys import Keys


def deploy(
    home: Home,
    keys: Keys,
    rpc_url: str,
    name: str,
    treasury: Address,
    *,
    hosted: bool,
    public_rpc_url: str | None = None,
    ipfs_peers: Sequence[str] = (),
    confirmations: int = 0,
) -> ConsortiumFile:
    """`hosted` says that the chain is this home's embedded one. The home's IPFS node gives the swarm its key."""
    if home.consortium_file.exists():
        raise NotAllowed(f"{home.path} already belongs to a consortium. Use another `home`.")
    chain = Chain.at(rpc_url, confirmations)
    keys.require_fit_for(chain.id)
    first_block = chain.block_number()
    ledger = Ledger.deploy(chain, keys.account, treasury, Policy())
    ledger.consortium.register(name, 1 << Role.AUDITOR, keys.secret.recipient).send(keys.account)
    ledger.consortium.set_admitted(keys.address, True).send(keys.account)
    kubo.initialise(ipfs_directory(home.path))
    consortium = ConsortiumFile(
        rpc_url=public_rpc_url or rpc_url,
        chain_id=chain.id,
        consortium=ledger.consortium.address,
        tasks=ledger.tasks.address,
        registry=ledger.registry.address,
        regression=Regression.deploy_with_datasets(chain, keys.account).address,
        deployed_block=first_block,
        confirmations=confirmations,
        ipfs_peers=tuple(ipfs_peers),
        swarm_key=kubo.swarm_key_of(ipfs_directory(home.path)),
    )
    if hosted:
        write_private(hosting_marker(home.path), ledger.consortium.address)
    home.adopt(consortium)
    return consortium
