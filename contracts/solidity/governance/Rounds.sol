// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

import {Consortium} from "./Consortium.sol";
import {Errors} from "./Errors.sol";
import {Events} from "./Events.sol";
import {Tasks} from "./Tasks.sol";
import {Judged, Kind, Model, Reason, Role, Scores} from "./Types.sol";

/// @notice Finds out who signed a round's two results, and hands them to Tasks, which decides what follows.
/// @dev It stores nothing, and anyone may send a result. A signature names its task, its round and its basis: the
/// standing model while trainers train, and the hash of the scores while the next model is made. So none counts twice.
contract Rounds is ERC2771Context, EIP712 {
    bytes32 private constant MESSAGE =
        keccak256("Message(uint8 kind,uint256 task,uint256 round,bytes32 basis,bytes body)");

    /// Which step of which task a message belongs to.
    struct Step {
        uint256 task;
        uint256 round;
        bytes32 basis;
    }

    Consortium public immutable consortium;
    Tasks public immutable tasks;

    constructor(Consortium consortium_, Tasks tasks_)
        ERC2771Context(consortium_.trustedForwarder())
        EIP712("fedledger", "2")
    {
        (consortium, tasks) = (consortium_, tasks_);
    }

    /// @notice A round's first transaction: the scores that a majority of the verifiers signed. Trainers' pay vests.
    function settle(Step calldata step, Scores calldata scores, bytes[] calldata signatures) external {
        bytes32 scoresHash = keccak256(abi.encode(scores));
        address[] memory signers = _signers(_digest(Kind.Scores, step, abi.encode(scoresHash)), signatures);
        emit Events.Settled(step.task, step.round, scores, signatures);
        tasks.recordScores(
            step.task,
            Tasks.Result(step.round, step.basis, scoresHash, signers, _accused(step, scores)),
            scores.entries,
            scores.keep,
            scores.near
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
        address[] memory signers = _signers(_digest(Kind.Model, step, abi.encode(model)), signatures);
        address[] memory accused = new address[](ownersSignature.length == 0 ? 0 : 1);
        if (accused.length != 0) {
            require(ownersModel.digest != model.digest, Errors.WrongModel());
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
        require(role != Role.None && role != Role.Trainer, Errors.NotMember(account, Role.Verifier));
        emit Events.KeysShared(task, account, cid);
    }

    /// @dev For each entry that costs its trainer something, who signed that update.
    function _accused(Step calldata step, Scores calldata scores) private view returns (address[] memory accused) {
        accused = new address[](scores.accusations.length);
        uint256 next;
        for (uint256 i; next < accused.length; ++i) {
            require(i < scores.entries.length, Errors.BadScores());
            Judged calldata entry = scores.entries[i];
            if (entry.reason < Reason.Harmful) continue;
            bytes32 update = _digest(Kind.Update, step, abi.encode(entry.cid, scores.accusations[next].size));
            accused[next] = _author(update, scores.accusations[next].signature);
            ++next;
        }
    }

    /// @dev Only the present keys of admitted members count. Any other signer comes back as zero.
    function _signers(bytes32 digest, bytes[] calldata signatures) private view returns (address[] memory) {
        address[] memory keys = new address[](signatures.length);
        for (uint256 i; i < keys.length; ++i) {
            keys[i] = ECDSA.recover(digest, signatures[i]);
        }
        return consortium.signersOf(keys);
    }

    /// @dev A replaced key counts here, or a cheat could disown its update by changing keys.
    function _author(bytes32 digest, bytes calldata signature) private view returns (address) {
        return consortium.holderOf(ECDSA.recover(digest, signature));
    }

    function _digest(Kind kind, Step calldata step, bytes memory body) private view returns (bytes32) {
        return _hashTypedDataV4(keccak256(abi.encode(MESSAGE, kind, step, keccak256(body))));
    }
}
