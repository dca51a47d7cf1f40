"""Deploying a consortium, and carrying one of release 0.1.0 over to today's contracts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from fedledger.auditor import policy as policies
from fedledger.contracts.chain import Chain
from fedledger.contracts.data import Regression
from fedledger.contracts.governance import Carried, Ledger
from fedledger.contracts.money import fit_currency
from fedledger.files import write_private
from fedledger.network import kubo
from fedledger.participant import membership
from fedledger.progress import notify
from fedledger.protocol.consortium_file import ConsortiumFile, Earlier, ListedHub
from fedledger.protocol.errors import BadOption, NotAllowed, WrongPhase
from fedledger.protocol.task import NO_ADDRESS, Address, Hub, Participant, Phase, Role
from fedledger.protocol.units import Currency
from fedledger.runtime import hosting
from fedledger.runtime.connection import Connection
from fedledger.runtime.home import Home
from fedledger.runtime.hosting import Network
from fedledger.runtime.keys import Keys, grant_access
from fedledger.runtime.view import TaskView
from fedledger.web_client import is_bare

_LONGEST_REVIEW = 90 * 86_400
_NAME_BYTES = 110  # leaves room to tell two of the same name apart


@dataclass(frozen=True)
class Site:
    """Where a consortium's founder runs, and how members reach it."""

    home: Home
    network: Network
    public_url: str | None = None
    is_simulated: bool = False
    """Its hub's port may change from run to run, so the chain does not list it."""

    def publish_hub(self, ledger: Ledger, keys: Keys) -> tuple[ListedHub, ...]:
        path, network = self.home.path, self.network
        assert ledger.hubs and network.hub_url and network.local_hub_url
        # The embedded chain and the hub share their plain door.
        is_plain = network.hub_url == network.local_hub_url and hosting.hosts_chain(path)
        hub = Hub(
            keys.address, (is_plain and self.public_url) or network.hub_url, bytes.fromhex(network.hub_certificate)
        )
        write_private(hosting.operating_marker(path), "")
        if not self.is_simulated:
            ledger.hubs.announce(hub.url, hub.certificate).send(keys.account)
            options = hosting.fixed_options(path) or hosting.Options(chain=hosting.hosts_chain(path))
            hosting.fix_ports(path, options.model_copy(update={"rpc_port": urlsplit(network.local_hub_url).port}))
            if urlsplit(hub.url).hostname == "127.0.0.1":
                advice = "For others, run `network up` with `hub_url`, and then `network announce`."
                notify(f"Only this machine can reach the consortium's hub. {advice}", warning=True)
        return (ListedHub.of(hub),)


def deploy(
    site: Site,
    keys: Keys,
    name: str,
    treasury: Address,
    *,
    rpc_url: str | None = None,
    token: Address = NO_ADDRESS,
    ipfs_peers: Sequence[str] = (),
    confirmations: int = 0,
) -> ConsortiumFile:
    """Without `rpc_url`, on the home's embedded chain. Only with `ipfs_peers` do members get the key of the swarm."""
    home = site.home
    if home.consortium_file.exists():
        raise NotAllowed(f"{home.path} already belongs to a consortium. Use another `home`.")
    if site.public_url and not is_bare(site.public_url):
        raise BadOption(
            "`public_rpc_url` goes to every member, so it cannot hold a password, a path or a provider's key."
        )
    if not (name.isprintable() and name == name.strip() and 0 < len(name.encode()) <= 128):
        raise BadOption("`name` takes 1 to 128 bytes of printable text, with no space at either end.")
    chain = Chain.at(url := rpc_url or site.network.rpc_url or "", confirmations)
    keys.require_fit_for(chain.id)
    currency, first_block = Currency() if token == NO_ADDRESS else fit_currency(chain, token), chain.block_number()
    ledger = Ledger.deploy(chain, keys.account, treasury, policies.first(currency), token)
    ledger.consortium.register(name, 1 << Role.AUDITOR, keys.secret.recipient).send(keys.account)
    ledger.consortium.set_admitted(keys.address, True).send(keys.account)
    regression = Regression.deploy_with_datasets(chain, keys.account)
    write_private(home.node_url_file if rpc_url else hosting.hosting_marker(home.path), rpc_url or "")
    # Behind a hub with TLS, the node that the founder uses is its own affair.
    is_open = is_bare(url) and site.network.hub_url == site.network.local_hub_url
    consortium = ConsortiumFile(
        **_addresses(ledger, first_block),
        regression=regression.address,
        hubs=site.publish_hub(ledger, keys),
        rpc_url=site.public_url or (url if is_open else None),
        confirmations=confirmations,
        ipfs_peers=tuple(ipfs_peers),
        swarm_key=kubo.swarm_key_of(hosting.ipfs_directory(home.path)) if ipfs_peers else None,
    )
    home.adopt(consortium)
    grant_access(home, keys)
    return consortium


def running_tasks(connection: Connection) -> list[TaskView]:
    views = (TaskView(connection, task) for task in range(1, connection.ledger.tasks.task_count() + 1))
    return [view for view in views if view.progress.phase < Phase.REVIEW]


def upgrade(connection: Connection, keys: Keys, is_simulated: bool = False) -> ConsortiumFile:
    """The old contracts stay, with their tasks and their money."""
    old, known, home = connection.ledger, connection.consortium, connection.home
    if old.version > 1:
        raise NotAllowed("This consortium already has today's contracts.")
    if not old.consortium.is_auditor(keys.address):
        raise NotAllowed(f"{keys.address} is not an auditor of this consortium.")
    if running := running_tasks(connection):
        raise WrongPhase(
            f"Task {running[0].id} is still running. Finish it with release 0.1.0, or end it with `auditor halt` or "
            "`auditor reject`."
        )
    carried, policy = Carried(_members(connection), old.tasks.task_count()), old.consortium.policy_in_force()
    policy = replace(policy, review_seconds=min(policy.review_seconds, _LONGEST_REVIEW))
    first_block = old.chain.block_number()
    ledger = Ledger.deploy(old.chain, keys.account, old.consortium.treasury(), policy, carried=carried)

    is_hosted, url = hosting.hosts_chain(home.path), known.rpc_url or ""
    if not is_hosted:
        write_private(home.node_url_file, url)
    is_public = is_bare(url) and urlsplit(url).hostname != "127.0.0.1"
    network = connection.own_network()
    site = Site(home, network, url if is_public else None, is_simulated)
    changes = _addresses(ledger, first_block) | {
        "hubs": site.publish_hub(ledger, keys),
        "rpc_url": network.rpc_url if is_hosted and not is_public else url if is_bare(url) else None,
        "earlier": Earlier(**known.model_dump(include=set(Earlier.model_fields)), last_task=carried.tasks),
        "ipfs_peers": (),
        "swarm_key": None,
    }
    home.adopt(upgraded := known.model_copy(update=changes))
    return upgraded


def _addresses(ledger: Ledger, first_block: int) -> dict[str, Any]:
    assert ledger.hubs
    contracts = {
        "consortium": ledger.consortium,
        "tasks": ledger.tasks,
        "registry": ledger.registry,
        "hub_list": ledger.hubs,
    }
    return {name: one.address for name, one in contracts.items()} | {
        "chain_id": ledger.chain.id,
        "deployed_block": first_block,
    }


def _members(connection: Connection) -> list[tuple[Address, Participant, bool]]:
    """Names must now be printable and unique, so some get the start of their address added."""
    consortium, records = connection.ledger.consortium, membership.participants(connection)
    appointed = consortium.events(
        connection.consortium.deployed_block, consortium.chain.block_number(), names=["AuditorSet"]
    )
    for event in appointed:
        records.setdefault(event.args["account"], consortium.participant(event.args["account"]))
    members, taken = [], set()
    for account, record in records.items():
        name = "".join(filter(str.isprintable, record.name)).strip()
        if not name or name.lower() in taken or len(name.encode()) > 128:
            name = f"{name.encode()[:_NAME_BYTES].decode(errors='ignore')} ({account[:10]})".strip()
        taken.add(name.lower())
        key = record.encryption_key if record.encryption_key.isascii() else "?" * 62
        members.append((account, replace(record, name=name, encryption_key=key), consortium.is_auditor(account)))
    return members
