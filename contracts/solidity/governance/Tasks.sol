// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Address} from "@openzeppelin/contracts/utils/Address.sol";

import {Consortium} from "./Consortium.sol";
import "./Errors.sol";
import {TaskRounds} from "./TaskRounds.sol";
import {TaskStore} from "./TaskStore.sol";
import "./Types.sol";

/// @notice The life of a task, from proposal to withdrawal. All money enters and leaves in this file.
/// @dev The balance always equals treasuryBalance plus, for every task, its unspent escrow and its members' stakes
/// and earnings. Every phase has a deadline after which anyone can move on, so nobody's absence locks money.
contract Tasks is TaskRounds {
    constructor(Consortium consortium_) TaskStore(consortium_) {}

    /// @notice Proposes a task. The value must be every round's reward and fees, plus the owner's bond.
    function propose(Terms calldata terms) external payable returns (uint256 id) {
        require(
            terms.rounds != 0 && terms.verifiers <= MAX_VERIFIERS && terms.trainersToStart <= MAX_TRAINERS, BadTerms()
        );
        uint96 escrow = terms.rounds * (terms.roundReward + terms.verifiers * terms.verifierFee);
        _requirePayment(escrow + terms.ownerBond);

        Task storage task = _tasks[id = ++taskCount];
        task.terms = terms;
        task.owner = msg.sender;
        task.unspent = escrow;
        task.proposedBlock = uint40(block.number);
        _adoptPolicy(task);
        _seat(task, msg.sender, Role.Owner, 0).staked = true;
        task.progress.phase = Phase.Proposed;
        task.progress.deadline = _after(task.reviewSeconds);
        emit Proposed(id, msg.sender);
    }

    /// @notice Approves a task under the policy now in force, and appoints its verifiers.
    function approve(uint256 id, address[] calldata verifiers, Approval calldata approval) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Proposed);
        _requireAuditor(task);
        require(verifiers.length == task.terms.verifiers, WrongPanelSize(verifiers.length, task.terms.verifiers));

        _adoptPolicy(task);
        task.approval = approval;
        _enter(task, msg.sender, Role.Auditor, 0);
        for (uint256 seat; seat < verifiers.length; ++seat) {
            _seat(task, verifiers[seat], Role.Verifier, seat);
            task.verifiers.push(verifiers[seat]);
        }
        task.progress.phase = Phase.Enrolling;
        task.progress.deadline = _after(task.terms.enrolSeconds);
        emit Approved(id, msg.sender, task.policyVersion);
    }

    /// @notice Accepts an appointment as verifier, with the stake. After a missed deadline, call it again with no value.
    function accept(uint256 id) external payable {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        Member storage verifier = _caller(task, Role.Verifier);
        Progress storage current = task.progress;
        // The panel is fixed once training starts, and `attending` is the list of ballots during Commit and Reveal.
        bool judging = current.phase == Phase.Commit || current.phase == Phase.Reveal;
        require(verifier.staked ? !judging : current.phase == Phase.Enrolling, WrongPhase(current.phase));
        current.panel |= uint16(1 << verifier.seat);
        current.attending |= uint16(1 << verifier.seat);
        _enrol(id, task, verifier);
    }

    /// @notice Opts in as a trainer from the next roster on, with the stake. Rejoining takes no value.
    function join(uint256 id) external payable {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        Member storage trainer = _member(task, msg.sender);
        if (trainer.role != Role.Trainer) {
            require(task.trainers.length < MAX_TRAINERS, RosterFull());
            trainer = _seat(task, msg.sender, Role.Trainer, task.trainers.length);
            task.trainers.push(msg.sender);
        }
        require(trainer.standing == Standing.Good, WrongStanding(msg.sender, trainer.standing));
        task.progress.enrolled |= uint128(1 << trainer.seat);
        _enrol(id, task, trainer);
    }

    /// @notice Leaves from the next roster on. The stake stays until the task ends, and strikes are remembered.
    function optOut(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        task.progress.enrolled &= ~uint128(1 << _caller(task, Role.Trainer).seat);
        emit Left(id, msg.sender);
    }

    /// @notice Records which file the caller trains on, so that it can later prove this to an auditor.
    function commitData(uint256 id, bytes32 commitment) external {
        _caller(_inPhases(id, Phase.Enrolling, Phase.Aggregate), Role.Trainer);
        emit DataCommitted(id, msg.sender, commitment);
    }

    /// @notice Asks the members to unpin the caller's updates, once no audit or appeal of its own needs them.
    function requestErasure(uint256 id) external {
        Standing standing = _caller(_inPhases(id, Phase.Certified, Phase.Expired), Role.Trainer).standing;
        require(standing == Standing.Good || standing == Standing.Slashed, WrongStanding(msg.sender, standing));
        emit ErasureRequested(id, msg.sender);
    }

    /// @notice Ends a phase whose deadline has passed. Anyone may call it.
    function advance(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Review);
        Progress storage current = task.progress;
        require(block.timestamp > current.deadline, TooEarly(current.deadline));

        Phase phase = current.phase;
        if (phase == Phase.Train) return _closeTrain(current);
        if (phase == Phase.Commit) return _closeCommit(current);
        if (phase == Phase.Reveal) return _closeReveal(id, task);
        if (phase == Phase.Aggregate && current.round != 0) return _endRound(id, task, false);
        if (phase == Phase.Enrolling && _hasEnrolled(current, current.trainerQuorum, _policyOf(task).minVerifiers)) {
            return _start(current);
        }
        current.phase = Phase.Expired;
        emit Expired(id);
    }

    /// @notice Stops training and brings the task to review with the model that stands.
    function halt(uint256 id, string calldata reason) external {
        Task storage task = _inPhases(id, Phase.Train, Phase.Aggregate);
        _requireAuditor(task);
        _openReview(task);
        emit Halted(id, msg.sender, reason);
    }

    /// @notice Ends a task without a certificate, before training or at its review.
    /// @param report CID digest of the auditor's findings, or zero.
    function reject(uint256 id, string calldata reason, bytes32 report) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Review);
        _requireAuditor(task);
        Phase phase = task.progress.phase;
        require(phase < Phase.Train || phase == Phase.Review, WrongPhase(phase));
        task.progress.phase = Phase.Rejected;
        emit Rejected(id, msg.sender, reason, report);
    }

    /// @notice Certifies the final model.
    /// @param codeHash Of the only code that the registry will deploy for this task; zero for a model with no contract.
    /// @param measured Must meet the policy under which the task was approved.
    /// @param report CID digest of the auditor's findings.
    function certify(uint256 id, bytes32 digest, bytes32 codeHash, Measures calldata measured, bytes32 report)
        external
    {
        Task storage task = _inPhases(id, Phase.Review, Phase.Review);
        _requireAuditor(task);
        require(digest != 0 && digest == task.progress.modelDigest, WrongModel());
        Policy memory policy = _policyOf(task);
        _requireAtLeast("quality", measured.quality, policy.minQuality);
        _requireAtLeast("robustness", measured.robustness, policy.minRobustness);
        require(
            measured.groupGap <= policy.maxGroupGap, AgainstPolicy("group gap", measured.groupGap, policy.maxGroupGap)
        );
        task.progress.phase = Phase.Certified;
        task.codeHash = codeHash;
        emit Certified(id, msg.sender, codeHash, measured, report);
    }

    /// @notice Sends the caller's pay and, once the task has ended, its stake and any escrow that was not spent.
    function withdraw(uint256 id, address payable recipient) external {
        Task storage task = _tasks[id];
        Member storage caller = _member(task, msg.sender);
        (uint96 pay, uint16 paidRounds) = (caller.earned, caller.paidRounds);
        uint256 returned;
        if (task.progress.phase >= Phase.Certified) {
            if (caller.staked && caller.standing == Standing.Good) {
                caller.staked = false;
                returned = _stakeOf(task, caller.role);
            }
            if (caller.role == Role.Owner) {
                returned += task.unspent;
                task.unspent = 0;
            }
        }
        require(pay + returned != 0, NothingToWithdraw());
        (caller.earned, caller.paidRounds) = (0, 0);
        emit Withdrawn(id, msg.sender, pay, returned);

        if (paidRounds != 0) consortium.changeReputation(msg.sender, int32(uint32(paidRounds)));
        Address.sendValue(recipient, pay + returned);
    }

    /// @notice Sends all slashed money to the treasury. Anyone may call it.
    function payTreasury() external {
        uint256 amount = treasuryBalance;
        require(amount != 0, NothingToWithdraw());
        treasuryBalance = 0;
        emit TreasuryPaid(amount);
        Address.sendValue(payable(consortium.treasury()), amount);
    }

    function _adoptPolicy(Task storage task) private {
        task.policyVersion = uint32(consortium.policyVersion());
        Policy memory policy = _policyOf(task);
        Terms storage terms = task.terms;
        _requireAtLeast("round reward", terms.roundReward, policy.minRoundReward);
        _requireAtLeast("verifier fee", terms.verifierFee, policy.minVerifierFee);
        _requireAtLeast("trainer stake", terms.trainerStake, policy.minTrainerStake);
        _requireAtLeast("verifier stake", terms.verifierStake, policy.minVerifierStake);
        _requireAtLeast("owner bond", terms.ownerBond, policy.minOwnerBond);
        _requireAtLeast("number of trainers", terms.trainersToStart, policy.minTrainers);
        _requireAtLeast("number of verifiers", terms.verifiers, policy.minVerifiers);
        _requireAtLeast("phase length", terms.phaseSeconds, policy.minPhaseSeconds);
        bool privateEnough = policy.maxEpsilon == 0 || (terms.epsilon != 0 && terms.epsilon <= policy.maxEpsilon);
        require(privateEnough, AgainstPolicy("privacy budget", terms.epsilon, policy.maxEpsilon));

        task.reviewSeconds = policy.reviewSeconds;
        task.progress.trainerQuorum = policy.minTrainers;
        task.progress.phaseSeconds = terms.phaseSeconds;
    }

    function _seat(Task storage task, address account, Role role, uint256 seat) private returns (Member storage) {
        consortium.requireEligible(account, role, task.policyVersion);
        return _enter(task, account, role, seat);
    }

    function _enter(Task storage task, address account, Role role, uint256 seat)
        private
        returns (Member storage entrant)
    {
        require(task.placeOf[account] == 0, AlreadyMember(account));
        entrant = task.members[task.placeOf[account] = _place(role, seat)];
        (entrant.role, entrant.seat) = (role, uint8(seat));
    }

    function _enrol(uint256 id, Task storage task, Member storage entrant) private {
        _requirePayment(entrant.staked ? 0 : _stakeOf(task, entrant.role));
        entrant.staked = true;
        emit Joined(id, msg.sender, entrant.role);
        Progress storage current = task.progress;
        if (current.phase == Phase.Enrolling && _hasEnrolled(current, task.terms.trainersToStart, task.terms.verifiers))
        {
            _start(current);
        }
    }

    function _start(Progress storage current) private {
        current.majority = _count(current.panel) / 2 + 1;
        _openAggregate(current, false);
        current.modelBlock = current.aggregateBlock;
    }

    function _hasEnrolled(Progress storage current, uint256 trainers, uint256 verifiers) private view returns (bool) {
        return _count(current.enrolled) >= trainers && _count(current.panel) >= verifiers;
    }

    function _policyOf(Task storage task) private view returns (Policy memory) {
        return consortium.policy(task.policyVersion);
    }

    function _requirePayment(uint256 required) private view {
        require(msg.value == required, WrongPayment(msg.value, required));
    }

    function _requireAtLeast(string memory term, uint256 offered, uint256 limit) private pure {
        require(offered >= limit, AgainstPolicy(term, offered, limit));
    }
}
