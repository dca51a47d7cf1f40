// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Consortium} from "./Consortium.sol";
import "./Errors.sol";
import {TaskEvents} from "./Events.sol";
import "./Types.sol";

/// @notice What is stored about each task, the views on it, and the checks that every step shares.
abstract contract TaskStore is TaskEvents {
    /// A verifier's slots, written over in every round.
    struct Ballot {
        bytes32 pledge; // its commitment, then the digest that it endorses
        uint256[MAX_TRAINERS / 8 + 1] verdict;
    }

    struct Task {
        Progress progress;
        Terms terms;
        Approval approval;
        address owner;
        uint96 unspent; // escrow that nobody has earned
        uint32 policyVersion;
        uint32 reviewSeconds;
        uint40 proposedBlock;
        bytes32 postedDigest;
        bytes32 codeHash;
        address[] trainers;
        address[] verifiers;
        mapping(address => uint256) placeOf; // see _place
        mapping(uint256 place => Member) members;
        mapping(uint256 seat => Ballot) ballots;
    }

    struct Summary {
        address owner;
        uint96 unspent;
        uint32 policyVersion;
        uint40 proposedBlock;
        bytes32 codeHash;
        Terms terms;
        Approval approval;
        address[] trainers;
        address[] verifiers;
    }

    Consortium public immutable consortium;
    /// @notice Tasks count from 1.
    uint256 public taskCount;

    mapping(uint256 id => Task) internal _tasks;

    constructor(Consortium consortium_) {
        consortium = consortium_;
    }

    /// @notice All that changes from phase to phase.
    /// @return current The task's state.
    /// @return time The chain's clock, by which deadlines are judged.
    function progress(uint256 id) external view returns (Progress memory current, uint256 time) {
        return (_tasks[id].progress, block.timestamp);
    }

    /// @notice A task's terms and members, the latter in seat order.
    function summary(uint256 id) external view returns (Summary memory) {
        Task storage task = _tasks[id];
        return Summary(
            task.owner,
            task.unspent,
            task.policyVersion,
            task.proposedBlock,
            task.codeHash,
            task.terms,
            task.approval,
            task.trainers,
            task.verifiers
        );
    }

    /// @notice An account's seat, standing and pay in a task.
    function member(uint256 id, address account) external view returns (Member memory) {
        return _member(_tasks[id], account);
    }

    /// @notice The hash of the code that the auditor certified, or zero.
    function certifiedCode(uint256 id) external view returns (bytes32) {
        return _tasks[id].codeHash;
    }

    function _inPhases(uint256 id, Phase first, Phase last) internal view returns (Task storage task) {
        task = _tasks[id];
        Phase phase = task.progress.phase;
        require(phase >= first && phase <= last, WrongPhase(phase));
    }

    /// @dev Members are stored by role and seat, so that a tally reaches them without reading their addresses.
    /// Place zero, where every stranger looks, stays empty.
    function _place(Role role, uint256 seat) internal pure returns (uint256) {
        return uint256(role) << 8 | seat;
    }

    function _member(Task storage task, address account) internal view returns (Member storage) {
        return task.members[task.placeOf[account]];
    }

    function _seatOfCaller(Task storage task, Role role) internal view returns (uint256) {
        uint256 place = task.placeOf[msg.sender];
        require(place >> 8 == uint256(role), NotMember(msg.sender, role));
        return uint8(place);
    }

    function _caller(Task storage task, Role role) internal view returns (Member storage) {
        return task.members[_place(role, _seatOfCaller(task, role))];
    }

    /// @dev An auditor never judges a task in which it has another role.
    function _requireAuditor(Task storage task) internal view {
        require(consortium.isAuditor(msg.sender), NotAuditor(msg.sender));
        Role role = _member(task, msg.sender).role;
        require(role == Role.None || role == Role.Auditor, AlreadyMember(msg.sender));
    }

    function _stakeOf(Task storage task, Role role) internal view returns (uint96) {
        if (role == Role.Trainer) return task.terms.trainerStake;
        return role == Role.Verifier ? task.terms.verifierStake : task.terms.ownerBond;
    }

    function _after(uint32 duration) internal view returns (uint40) {
        return uint40(block.timestamp + duration);
    }

    function _count(uint256 seats) internal pure returns (uint8 count) {
        // A roster has at most 128 bits, and `seats` is above zero inside the loop.
        unchecked {
            for (; seats != 0; seats &= seats - 1) {
                ++count;
            }
        }
    }
}
