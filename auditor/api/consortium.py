"""The auditor's commands about the consortium: its contracts, its policy and its members."""

from dataclasses import replace
from pathlib import Path

from fedledger.arguments import Names, PathLike, as_names
from fedledger.auditor import founding, policy
from fedledger.auditor.policy import PolicyVersion
from fedledger.files import read_file, write_private
from fedledger.network.embedded import Options, embedded_network
from fedledger.participant.member import Member
from fedledger.participant.membership import Registration, participants
from fedledger.progress import notify, reporting_to
from fedledger.protocol.errors import BadOption
from fedledger.runtime.addresses import checked_address
from fedledger.runtime.home import ConsortiumFile


class ConsortiumCommands(Member):
    def deploy(
        self,
        name: str,
        treasury: str,
        *,
        rpc_url: str | None = None,
        public_rpc_url: str | None = None,
        ipfs_peers: Names | None = None,
        confirmations: int = 0,
        output: PathLike | None = None,
    ) -> ConsortiumFile:
        """Deploys the contracts, and writes consortium.json in the home. It holds a key, so pass it on privately.

        Args:
            name: The auditor's name, for all to read.
            treasury: The address that receives slashed stakes. It cannot be an auditor's.
            rpc_url: Any EVM node. By default this home's embedded chain.
            public_rpc_url: The URL that the others use, if it differs.
            ipfs_peers: Multiaddresses of the nodes that every member dials. By default this home's, if it listens.
            confirmations: How many blocks to wait after each transaction.
            output: Also write the consortium file here.
        """
        if confirmations < 0:
            raise BadOption("`confirmations` cannot be negative.")
        keys, treasury = self._keys, checked_address(treasury)
        with reporting_to(self._on_progress), embedded_network(self.home, Options(chain=not rpc_url)) as network:
            peers = [
                peer if "/p2p/" in peer else f"{peer}/p2p/{network.ipfs_id}"
                for peer in as_names(ipfs_peers) or as_names(network.ipfs_peer)
            ]
            consortium = founding.deploy(
                self._home, keys, rpc_url or network.rpc_url or "", name, treasury,
                hosted=not rpc_url, public_rpc_url=public_rpc_url, ipfs_peers=peers, confirmations=confirmations,
            )  # fmt: skip
            if not peers:
                advice = "so members' nodes will not find each other. Add one to its ipfs_peers."
                notify(f"The file names no IPFS peer, {advice}", warning=True)
        if output:
            write_private(Path(output), consortium.model_dump_json(indent=1))
        return consortium

    def policy(self) -> PolicyVersion:
        """Returns the policy in force. It needs no key."""
        with self._connected() as connection:
            version = connection.ledger.consortium.policy_version()
            return policy.described(version, connection.ledger.consortium.policy(version))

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
        min_robustness: float | None = None,
        text: PathLike | None = None,
    ) -> PolicyVersion:
        """Adds a version of the policy. What is not given stays, and approved tasks keep the version that they have.

        Args:
            min_round_reward: In ETH, as are `min_verifier_fee`, `min_trainer_stake`, `min_verifier_stake` and
                `min_owner_bond`.
            min_trainers: Also the fewest updates that make a round count.
            min_verifiers: The smallest panel.
            min_reputation: The least with which a member may enter a task.
            min_phase_seconds: The shortest deadline of a phase.
            review_seconds: The time for an approval, a certification, an appeal and a ruling, each.
            max_epsilon: The largest privacy budget, at first 8. With 0, or "none", tasks may add no noise at all.
            min_quality: The least balanced accuracy or R² to certify, from 0 to 1.
            max_group_gap: The largest gap between groups to certify, from 0 to 1.
            min_robustness: The least quality under attack to certify, from 0 to 1.
            text: A file with the policy in words, which every member can read.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "text")}
        with self._signing() as (connection, keys):
            consortium = connection.ledger.consortium
            wanted = policy.changed(consortium.policy_in_force(), given)
            if text:
                wanted = replace(wanted, text=connection.store.put(read_file(Path(text))))
            consortium.set_policy(wanted).send(keys.account)
            return policy.described(consortium.policy_version(), wanted)

    def participants(self) -> list[Registration]:
        """Lists all who have registered. It needs no key."""
        with self._connected() as connection:
            return [Registration.of(*record) for record in participants(connection).items()]

    def admit(self, addresses: Names) -> None:
        """Admits participants, or lifts their suspension. Confirm each address with its organisation first.

        Args:
            addresses: One address, or several.
        """
        self._set_admitted(addresses, True)

    def suspend_participant(self, address: str) -> None:
        """Keeps a participant out of further tasks, until it is admitted again.

        Args:
            address: The participant's.
        """
        self._set_admitted(address, False)

    def appoint(self, address: str, *, remove: bool = False) -> None:
        """Makes a key an auditor of the consortium.

        Args:
            address: The key's.
            remove: Whether to remove it instead. The last auditor stays.
        """
        with self._signing() as (connection, keys):
            connection.ledger.consortium.set_auditor(checked_address(address), not remove).send(keys.account)

    def _set_admitted(self, addresses: Names, admitted: bool) -> None:
        accounts = [checked_address(text) for text in as_names(addresses)]
        with self._signing() as (connection, keys):
            for account in accounts:
                connection.ledger.consortium.set_admitted(account, admitted).send(keys.account)
