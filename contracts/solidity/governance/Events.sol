// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Admission, Change, Measures, Model, Role, Scores} from "./Types.sol";

/// @notice The history of the consortium and of every task. Storage keeps only what the next step needs.
library Events {
    event Registered(address indexed account, string name, uint8 roles);
    event Invited(address indexed invitation, string name, address auditor);
    event AdmissionSet(address indexed account, Admission admission, address auditor);
    event ReputationChanged(address indexed account, int32 reputation);
    event KeyOffered(address indexed account, address key, address by, uint256 readyAt);
    event KeyChanged(address indexed account, address key, string encryptionKey);
    event RecoverySet(address indexed account, address recovery);
    event MotionBacked(Change change, address indexed account, uint256 task, address auditor);
    event MotionVetoed(Change change, address indexed account, uint256 task, address auditor);
    event MotionPassed(Change change, address indexed account, uint256 task);
    event PolicySet(uint256 version, address auditor);
    event HubSet(address indexed operator, string url);

    event Proposed(uint256 indexed task, address indexed owner);
    event Named(uint256 indexed task, address account);
    event Approved(uint256 indexed task, address auditor, uint256 policyVersion);
    event HandedOver(uint256 indexed task, address auditor);
    event Joined(uint256 indexed task, address account, Role role);
    /// @param commitment A salted hash of the trainer's file.
    event DataCommitted(uint256 indexed task, address account, bytes32 commitment);
    event ErasureRequested(uint256 indexed task, address account);
    event Left(uint256 indexed task, address account);
    event ExpelledFrom(uint256 indexed task, address account, address auditor, string reason);

    /// @param message Signed, just as a hub would carry it.
    event MessagePosted(uint256 indexed task, bytes message);
    /// @param cid Of keys to the task's blobs, encrypted for a member that lacks them.
    event KeysShared(uint256 indexed task, address account, bytes32 cid);
    event Settled(uint256 indexed task, uint256 round, Scores scores, bytes[] signatures);
    /// @param seats The trainers for whom the round waited in vain.
    event Missed(uint256 indexed task, uint256 round, uint256 seats);
    /// @param endorsers The seats of those who gave the signatures.
    event Merged(uint256 indexed task, uint256 round, Model model, uint256 endorsers, bytes[] signatures);
    /// @param model What the owner signed in place of the model that stands.
    event Overruled(uint256 indexed task, uint256 round, Model model, bytes signature);
    event FeesPaid(uint256 indexed task, uint256 round, uint256 seats);
    /// @param digest The model that stands from here on.
    event RoundEnded(uint256 indexed task, uint256 round, bytes32 digest);

    event Punished(uint256 indexed task, uint256 round, address account);
    event Sanctioned(uint256 indexed task, address account, address auditor, string reason);
    event Appealed(uint256 indexed task, address account);
    event Cleared(uint256 indexed task, address account);
    event Slashed(uint256 indexed task, address account, uint256 amount);

    event Halted(uint256 indexed task, address auditor, string reason);
    event Stalled(uint256 indexed task);
    event Certified(uint256 indexed task, address auditor, bytes32 codeHash, Measures measured, bytes32 report);
    event Rejected(uint256 indexed task, address auditor, string reason, bytes32 report);
    event Expired(uint256 indexed task);
    event Cancelled(uint256 indexed task);
    /// @param returned The stake or bond and, for the owner, the escrow that was not spent.
    event Withdrawn(uint256 indexed task, address account, uint256 pay, uint256 returned);
    event TreasuryPaid(uint256 amount);
}
