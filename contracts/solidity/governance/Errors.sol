// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Admission, Phase, Role, Standing} from "./Types.sol";

// Each notice is the sentence that clients show, with the arguments filled in.
// They stand outside any library, where Slither can follow them through `require`.

/// @notice {account} is not an auditor of this consortium.
error NotAuditor(address account);
/// @notice The last auditor cannot be removed; add another first.
error LastAuditor();
/// @notice {account} is an auditor, and only the auditors together can remove one.
error IsAuditor(address account);
/// @notice The treasury must be an address of its own, so that no judge gains from a punishment.
error BadTreasury();
/// @notice Only the consortium's own contracts may do this, or its founder while it sets them up.
error NotEntrusted();
/// @notice Nobody has proposed that change.
error NoMotion();
/// @notice {account} has already registered, or has been a member's key.
error AlreadyRegistered(address account);
/// @notice This cannot be done while the admission of {account} is {admission}.
error WrongAdmission(address account, Admission admission);
/// @notice A name takes 1 to 128 bytes of printable text, with no space at either end.
error BadName();
/// @notice Another member has that name. Choose one that tells you apart.
error NameTaken();
/// @notice The encryption key must be an age recipient.
error BadEncryptionKey();
/// @notice The invitation has been used, withdrawn or has expired. Ask the auditor for another.
error BadInvitation();
/// @notice The key {key} has been replaced, and no longer acts for its member.
error KeyReplaced(address key);
/// @notice {account} may not replace that member's key.
error NotGuardian(address account);
/// @notice Nobody has offered {key} as that member's new key.
error NotOffered(address key);
/// @notice {account} is not admitted as {role}; ask an auditor to admit it.
error NotAdmitted(address account, Role role);
/// @notice The reputation of {account} is {reputation}, and the policy asks for {required}.
error ReputationTooLow(address account, int256 reputation, int256 required);
/// @notice A policy needs 1 to 128 trainers, 1 to 15 verifiers, and deadlines from a second to 90 days.
error BadPolicy();
/// @notice Only an auditor, a verifier or an owner may list a hub, and a consortium has 16 at most.
error BadHub();
/// @notice A task needs a round or more, at most 128 trainers and 15 verifiers, a phase of at most 30 days, a wait of at most 90, and a year at most to enrol.
error BadTerms();
/// @notice The task's {term} is {offered}, and the policy's limit is {limit}.
error AgainstPolicy(string term, uint256 offered, uint256 limit);
/// @notice This needs exactly {required} wei, and {sent} were sent.
error WrongPayment(uint256 sent, uint256 required);
/// @notice The token takes a fee or changes balances by itself, so the task contract refuses it.
error UnfitToken();
/// @notice Money sent to {recipient} would be lost.
error BadRecipient(address recipient);
/// @notice The task asks for {required} verifiers, and {appointed} were appointed.
error WrongPanelSize(uint256 appointed, uint256 required);
/// @notice The task's owner has not accepted {account}. It does so with `fedledger coordinator accept`.
error NotNamed(address account);
/// @notice {account} already has a role in this task, and nobody holds two.
error AlreadyMember(address account);
/// @notice {account} is not this task's {role}.
error NotMember(address account, Role role);
/// @notice {account} has been expelled from this task.
error Expelled(address account);
/// @notice All 128 trainers' seats are taken.
error RosterFull();
/// @notice Training has started, so the file to which this trainer committed cannot be changed.
error DataFixed();
/// @notice This cannot be done while the task is in phase {phase}.
error WrongPhase(Phase phase);
/// @notice These signatures are for another round or model; the task is in round {round}.
error WrongRound(uint256 round);
/// @notice {signed} verifiers of the panel have signed, and {required} must.
error NoMajority(uint256 signed, uint256 required);
/// @notice The scores name a seat twice or one that takes no part, or pay more than is due.
error BadScores();
/// @notice A punishment needs the signature of {account} on what it is punished for.
error Unsigned(address account);
/// @notice No fee is due to {account} for that model.
error NoFeeDue(address account);
/// @notice This must wait until the deadline, at Unix time {deadline}.
error TooEarly(uint256 deadline);
/// @notice The deadline passed at Unix time {deadline}.
error TooLate(uint256 deadline);
/// @notice This cannot be done while the standing of {account} is {standing}.
error WrongStanding(address account, Standing standing);
/// @notice The model under review is another one, or no round has changed it.
error WrongModel();
/// @notice There is nothing to withdraw yet.
error NothingToWithdraw();
/// @notice Task {task} has no certificate for this code.
error NotCertified(uint256 task);
/// @notice The auditor has suspended or revoked the certificate of task {task}.
error CertificateWithdrawn(uint256 task);
/// @notice The certificate of task {task} is revoked, which is final.
error Revoked(uint256 task);
/// @notice The code names another registry, task or model than its certificate does.
error WrongProvenance();
/// @notice The model of task {task} is already published.
error AlreadyPublished(uint256 task);
/// @notice Task {task} has no published model.
error NotPublished(uint256 task);
/// @notice The model's shard at {shard} must be stored first.
error MissingShard(address shard);
