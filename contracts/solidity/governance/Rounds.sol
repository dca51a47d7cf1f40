// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

import {Consortium} from "./Consortium.sol";
import {Entries} from "./Entries.sol";
import "./Errors.sol";
import {Events} from "./Events.sol";
import {Seats} from "./Seats.sol";
import {Tasks} from "./Tasks.sol";
import {Kind, MAX_VERIFIERS, Model, Reason, Role, Scores, Summary} from "./Types.sol";

/// @notice Finds out who signed a round's two results, and hands them to Tasks, which decides what follows.
/// @dev Anyone may send a result. A signature names its task, its round and its basis: the
/// standing model while trainers train, and the hash of the scores while the next model is made. So none counts twice.
contract Rounds is ERC2771Context, EIP712 {
    using Entries for bytes;
    using Seats for uint128;

    bytes32 private constant MESSAGE =
        keccak256("Message(uint8 kind,uint256 task,uint256 round,bytes32 basis,bytes body)");

    /// Which step of which task a message belongs to.
    struct Step {
        uint256 task;
        uint256 round;
        bytes32 basis;
    }

    /// A task's members as of one revision of the consortium. Reading each in each round would cost as much as paying it.
    struct Roll {
        uint32 revision;
        uint8 verifiers;
        uint128 suspended; // trainers
        address[MAX_VERIFIERS] keys; // by verifier's seat; zero for one that is suspended
    }

    Consortium public immutable consortium;
    Tasks public immutable tasks;

    mapping(uint256 task => Roll) private _rolls;

    constructor(Consortium consortium_, Tasks tasks_)
        ERC2771Context(consortium_.trustedForwarder())
        EIP712("fedledger", "2")
    {
        require(tasks_.rounds() == address(this), NotEntrusted());
        (consortium, tasks) = (consortium_, tasks_);
    }

    /// @notice A round's first transaction: the scores that a majority of the verifiers signed. Trainers' pay vests.
    function settle(Step calldata step, Scores calldata scores, bytes[] calldata signatures) external {
        bytes32 scoresHash = keccak256(abi.encode(scores));
        uint128 signers = _signers(step.task, _digest(Kind.Scores, step, abi.encode(scoresHash)), signatures);
        emit Events.Settled(step.task, step.round, scores, signatures);
        tasks.recordScores(
            step.task,
            Tasks.Result(step.round, step.basis, scoresHash, signers, _accused(step, scores)),
            scores.packedEntries,
            scores.total,
            scores.near,
            _rolls[step.task].suspended
        );
    }

    /// @notice A round's second transaction: the model that a majority of the verifiers signed. Their fees vest.
    /// @param ownersModel With `ownersSignature`, another model that the owner signed, for which it is punished.
    function merge(
        Step calldata step,
        Model calldata model,
        bytes[] calldata signatures,
        Model calldata ownersModel,
        bytes calldata ownersSignature
    ) external {
        uint128 signers = _signers(step.task, _digest(Kind.Model, step, abi.encode(model)), signatures);
        address[] memory accused = new address[](ownersSignature.length == 0 ? 0 : 1);
        if (accused.length != 0) {
            require(ownersModel.digest != model.digest, WrongModel());
            accused[0] = _author(_digest(Kind.Model, step, abi.encode(ownersModel)), ownersSignature);
            emit Events.Overruled(step.task, step.round, ownersModel, ownersSignature);
        }
        uint256 endorsers =
            tasks.recordModel(step.task, Tasks.Result(step.round, step.basis, model.digest, signers, accused));
        emit Events.Merged(step.task, step.round, model, endorsers, signatures);
    }

    /// @notice Carries a signed message that no hub would. Its readers check it, just as they do a hub's.
    function post(uint256 task, bytes calldata message) external {
        emit Events.MessagePosted(task, message);
    }

    /// @notice Records where a member has stored its keys to a task's blobs, encrypted for another who lacks them.
    function shareKeys(uint256 task, bytes32 cid) external {
        address account = consortium.memberOf(_msgSender());
        Role role = tasks.member(task, account).role;
        require(role != Role.None && role != Role.Trainer, NotMember(account, Role.Verifier));
        emit Events.KeysShared(task, account, cid);
    }

    /// @dev For each entry that costs its trainer something, who signed that update.
    function _accused(Step calldata step, Scores calldata scores) private view returns (address[] memory accused) {
        accused = new address[](scores.accusations.length);
        bytes calldata entries = scores.packedEntries;
        for (uint256 next; next < accused.length; entries = entries.rest()) {
            require(entries.length != 0, BadScores());
            // slither-disable-next-line unused-return
            (, Reason reason,) = entries.head();
            if (reason < Reason.Harmful) continue;
            bytes32 update = _digest(Kind.Update, step, abi.encode(entries.cid(), scores.accusations[next].size));
            accused[next] = _author(update, scores.accusations[next].signature);
            ++next;
        }
    }

    /// @dev The seats of the verifiers that signed. Only the present keys of admitted members count.
    function _signers(uint256 task, bytes32 digest, bytes[] calldata signatures) private returns (uint128 seats) {
        Roll storage roll = _rollOf(task);
        for (uint256 i; i < signatures.length; ++i) {
            address key = ECDSA.recover(digest, signatures[i]);
            uint256 seat;
            while (seat < roll.verifiers && roll.keys[seat] != key) ++seat;
            if (seat < roll.verifiers) seats = seats.with(seat);
        }
    }

    function _rollOf(uint256 task) private returns (Roll storage roll) {
        roll = _rolls[task];
        uint32 revision = consortium.revision();
        if (revision == roll.revision) return roll;

        Summary memory facts = tasks.summary(task);
        address[] memory keys = consortium.keysOf(facts.trainers);
        uint128 suspended;
        for (uint256 seat; seat < keys.length; ++seat) {
            if (keys[seat] == address(0)) suspended = suspended.with(seat);
        }
        keys = consortium.keysOf(facts.verifiers);
        for (uint256 seat; seat < keys.length; ++seat) {
            roll.keys[seat] = keys[seat];
        }
        (roll.revision, roll.verifiers, roll.suspended) = (revision, uint8(keys.length), suspended);
    }

    /// @dev A replaced key counts here, or a cheat could disown its update by changing keys.
    function _author(bytes32 digest, bytes calldata signature) private view returns (address) {
        return consortium.holderOf(ECDSA.recover(digest, signature));
    }

    function _digest(Kind kind, Step calldata step, bytes memory body) private view returns (bytes32) {
        return _hashTypedDataV4(keccak256(abi.encode(MESSAGE, kind, step, keccak256(body))));
    }
}
