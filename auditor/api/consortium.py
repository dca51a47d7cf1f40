"""The auditor's commands about the consortium: its contracts and its policy."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fedledger.arguments import Names, PathLike, as_names
from fedledger.auditor import founding, policy
from fedledger.auditor.policy import PolicyVersion
from fedledger.contracts.chain import Chain
from fedledger.files import read_file, require_replaceable, write_private
from fedledger.participant import faucet
from fedledger.participant.member import Member
from fedledger.progress import notify, reporting_to
from fedledger.protocol.consortium_file import ConsortiumFile
from fedledger.protocol.errors import BadInput, BadOption
from fedledger.protocol.task import NO_ADDRESS
from fedledger.protocol.units import ETHER
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.home import read_consortium
from fedledger.runtime.hosting import IPFS_URL_VARIABLE, Options, embedded_network, operating_marker

_FOUNDERS_WEI = 100 * ETHER


class ConsortiumCommands(Member):
    def deploy(
        self,
        name: str,
        treasury: str,
        *,
        token: str | None = None,
        rpc_url: str | None = None,
        public_rpc_url: str | None = None,
        ipfs_peers: Names | None = None,
        confirmations: int = 0,
        output: PathLike | None = None,
    ) -> ConsortiumFile:
        """Deploys the contracts, and writes consortium.json in the home. A home that has no key gets one.

        Args:
            name: The auditor's name, for all to read.
            treasury: The address that receives slashed stakes. It cannot be an auditor's.
            token: The address of the ERC-20 token in which the consortium pays. By default the chain's coin.
            rpc_url: Any EVM node. By default this home's embedded chain. A URL with a key in it stays in this home.
            public_rpc_url: The URL of a node that is open to all members, if there is one.
            ipfs_peers: For members with IPFS nodes of their own, the multiaddresses that those dial. The file then
                holds the key of the swarm, so pass it on privately.
            confirmations: How many blocks to wait after each transaction.
            output: Also write the consortium file here.
        """
        if confirmations < 0:
            raise BadOption("`confirmations` cannot be negative.")
        _require_free(output)
        treasury, token = checked_address(treasury), checked_address(token or NO_ADDRESS)
        needed = Options(chain=not rpc_url, ipfs=not os.environ.get(IPFS_URL_VARIABLE))
        with reporting_to(self._on_progress), embedded_network(self.home, needed) as network:
            if not self._home.key_file.exists():
                notify(f"Made the key of {self.create_key()}. Back up {self._home.key_file} and its password.")
            if not rpc_url and not (chain := Chain.at(network.rpc_url or "")).balance(self._keys.account.address):
                faucet.fund(self._home, chain, self._keys.account.address, _FOUNDERS_WEI)
            peers = [peer if "/p2p/" in peer else f"{peer}/p2p/{network.ipfs_id}" for peer in as_names(ipfs_peers)]
            consortium = founding.deploy(
                founding.Site(self._home, network, public_rpc_url), self._keys, name, treasury,
                rpc_url=rpc_url, token=token, ipfs_peers=peers, confirmations=confirmations,
            )  # fmt: skip
        return _written(consortium, output)

    def upgrade(self, *, output: PathLike | None = None) -> ConsortiumFile:
        """Carries a consortium of release 0.1.0 over to today's contracts, with its members and task numbers.

        Each member then gives the new file to `register`. The old contracts keep their tasks and their money.

        Args:
            output: Also write the new consortium file here.
        """
        _require_free(output)
        with self._signing() as (connection, keys):
            if connection.ledger.version == 1:  # so that this home's network includes a hub
                write_private(operating_marker(self.home), "")
            upgraded = founding.upgrade(connection, keys)
        self._connection = None
        return _written(upgraded, output)

    def policy(self) -> PolicyVersion:
        """Returns the policy in force. It needs no key."""
        with self._connected() as connection:
            version = connection.ledger.consortium.policy_version()
            return policy.described(version, connection.ledger.consortium.policy(version), connection.currency)

    def set_policy(
        self,
        *,
        min_round_reward: float | None = None,
        min_verifier_fee: float | None = None,
        min_trainer_stake: float | None = None,
        min_verifier_stake: float | None = None,
        min_owner_bond: float | None = None,
        min_trainers: int | None = None,
        min_verifiers: int | None = None,
        min_reputation: int | None = None,
        min_phase_seconds: int | None = None,
        review_seconds: int | None = None,
        max_epsilon: float | str | None = None,
        min_quality: float | None = None,
        max_group_gap: float | None = None,
        max_error_gap: float | None = None,
        max_selection_gap: float | None = None,
        min_robustness: float | None = None,
        text: PathLike | None = None,
    ) -> PolicyVersion:
        """Adds a version of the policy. What is not given stays, and approved tasks keep the version that they have.

        Args:
            min_round_reward: In ETH or the token, as are `min_verifier_fee`, `min_trainer_stake`, `min_verifier_stake`
                and `min_owner_bond`.
            min_trainers: Also the fewest updates that make a round count.
            min_verifiers: The smallest panel.
            min_reputation: The least with which a member may enter a task.
            min_phase_seconds: The shortest deadline of a phase.
            review_seconds: The time for an approval, a certification, an appeal and a ruling, each.
            max_epsilon: The largest privacy budget, at first 8. With 0, or "none", tasks may add no noise at all.
            min_quality: The least balanced accuracy or R² to certify, from 0 to 1.
            max_group_gap: The largest gap between groups in accuracy, balanced accuracy or R² to certify, from 0 to 1.
            max_error_gap: The same for the true and the false positive rate, in a task of two classes.
            max_selection_gap: The same for the share of rows that get the second of two classes.
            min_robustness: The least quality under attack to certify, from 0 to 1.
            text: A file with the policy in words, which every member can read.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "text")}
        with self._signing() as (connection, keys):
            consortium = connection.ledger.consortium
            wanted = policy.changed(consortium.policy_in_force(), given, connection.currency)
            if text:
                wanted = replace(wanted, text=connection.store.put(read_file(Path(text))))
            consortium.set_policy(wanted).send(keys.account)
            return policy.described(consortium.policy_version(), wanted, connection.currency)


def _require_free(output: PathLike | None) -> None:
    def is_one(path: Path) -> bool:
        with suppress(BadInput):
            return not read_consortium(path).invitation
        return False

    if output:
        require_replaceable(Path(output), "a consortium's file", is_one)


def _written(consortium: ConsortiumFile, output: PathLike | None) -> ConsortiumFile:
    if output:
        write_private(Path(output), consortium.model_dump_json(indent=1))
    return consortium
