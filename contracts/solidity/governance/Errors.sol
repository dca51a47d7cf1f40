// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Phase, Role, Standing} from "./Types.sol";

// Each notice is the sentence that clients show, with the arguments filled in.

/// @notice {account} is not an auditor of this consortium.
error NotAuditor(address account);
/// @notice The last auditor cannot be removed; add another first.
error LastAuditor();
/// @notice The treasury must be an address of its own, so that no judge gains from a punishment.
error BadTreasury();
/// @notice Only the consortium's task contract may do this, and it is bound once.
error NotTasksContract();
/// @notice {account} has already registered.
error AlreadyRegistered(address account);
/// @notice {account} has not asked to register.
error NotRegistered(address account);
/// @notice A name takes 1 to 128 bytes, and the encryption key must be an age recipient.
error BadRegistration();
/// @notice {account} is not admitted as {role}; ask an auditor to admit it.
error NotAdmitted(address account, Role role);
/// @notice The reputation of {account} is {reputation}, and the policy asks for {required}.
error ReputationTooLow(address account, int256 reputation, int256 required);
/// @notice A policy needs 1 to 128 trainers, 1 to 15 verifiers and deadlines above zero.
error BadPolicy();
/// @notice A task needs a round or more, at most 128 trainers and at most 15 verifiers.
error BadTerms();
/// @notice The task's {term} is {offered}, and the policy's limit is {limit}.
error AgainstPolicy(string term, uint256 offered, uint256 limit);
/// @notice This needs exactly {required} wei, and {sent} were sent.
error WrongPayment(uint256 sent, uint256 required);
/// @notice The task asks for {required} verifiers, and {appointed} were appointed.
error WrongPanelSize(uint256 appointed, uint256 required);
/// @notice {account} already has a role in this task, and nobody holds two.
error AlreadyMember(address account);
/// @notice {account} is not this task's {role}.
error NotMember(address account, Role role);
/// @notice All 128 trainers' seats are taken.
error RosterFull();
/// @notice This cannot be done while the task is in phase {phase}.
error WrongPhase(Phase phase);
/// @notice The task is in round {round}.
error WrongRound(uint256 round);
/// @notice {account} has already acted in this phase, or is not on its roster.
error NotAwaited(address account);
/// @notice This must wait until the deadline, at Unix time {deadline}.
error TooEarly(uint256 deadline);
/// @notice The deadline passed at Unix time {deadline}.
error TooLate(uint256 deadline);
/// @notice The verdict is not the one that was committed, or does not cover this round's updates.
error BadReveal();
/// @notice This cannot be done while the standing of {account} is {standing}.
error WrongStanding(address account, Standing standing);
/// @notice The model under review is another one.
error WrongModel();
/// @notice There is nothing to withdraw yet.
error NothingToWithdraw();
/// @notice Task {task} has no certificate for this code.
error NotCertified(uint256 task);
/// @notice The model of task {task} is already published.
error AlreadyPublished(uint256 task);
/// @notice Task {task} has no published model.
error NotPublished(uint256 task);
/// @notice The model's shard at {shard} must be stored first.
error MissingShard(address shard);
