// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Measures, Role} from "./Types.sol";

/// @notice The history of every task. Storage keeps only what the next step needs.
interface TaskEvents {
    event Proposed(uint256 indexed task, address indexed owner);
    event Approved(uint256 indexed task, address auditor, uint256 policyVersion);
    event Joined(uint256 indexed task, address account, Role role);
    /// @param commitment A salted hash of the trainer's file.
    event DataCommitted(uint256 indexed task, address account, bytes32 commitment);
    event ErasureRequested(uint256 indexed task, address account);
    event Left(uint256 indexed task, address account);

    event Submitted(uint256 indexed task, uint256 round, uint256 seat, bytes32 cid);
    event Committed(uint256 indexed task, uint256 round, uint256 seat, bytes32 commitment);
    event Revealed(uint256 indexed task, uint256 round, uint256 seat, uint256[] verdict);
    /// @param paid The seats of the verifiers that earned their fee.
    event Scored(uint256 indexed task, uint256 round, uint256[] verdict, uint256 paid);
    event Posted(uint256 indexed task, uint256 round, bytes32 digest, bytes32 cid);
    event Endorsed(uint256 indexed task, uint256 round, uint256 seat, bytes32 digest, bytes32 cid);
    /// @param digest The model that stands from here on.
    event RoundEnded(uint256 indexed task, uint256 round, bytes32 digest);

    event Punished(uint256 indexed task, uint256 round, address account);
    event Sanctioned(uint256 indexed task, address account, address auditor, string reason);
    event Appealed(uint256 indexed task, address account);
    event Cleared(uint256 indexed task, address account);
    event Slashed(uint256 indexed task, address account, uint256 amount);

    event Halted(uint256 indexed task, address auditor, string reason);
    event Certified(uint256 indexed task, address auditor, bytes32 codeHash, Measures measured, bytes32 report);
    event Rejected(uint256 indexed task, address auditor, string reason, bytes32 report);
    event Expired(uint256 indexed task);
    /// @param returned The stake or bond and, for the owner, the escrow that was not spent.
    event Withdrawn(uint256 indexed task, address account, uint256 pay, uint256 returned);
    event TreasuryPaid(uint256 amount);
}
