// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";

import {Consortium, IReassignable} from "./Consortium.sol";
import {Entries} from "./Entries.sol";
import "./Errors.sol";
import {Events} from "./Events.sol";
import {Seats} from "./Seats.sol";
import {
    Approval,
    MAX_TRAINERS,
    Measures,
    Member,
    Phase,
    Progress,
    Reason,
    Role,
    Standing,
    Summary,
    Terms
} from "./Types.sol";
import {Vault} from "./Vault.sol";

/// @notice The life of a task, from proposal to withdrawal, and the books of all money.
/// @dev The vault always holds treasuryBalance plus, for every task, its unspent escrow and its members' stakes and
/// earnings. Every phase has a time after which anyone can end it, so nobody's absence locks money.
contract Tasks is ERC2771Context, IReassignable {
    using Entries for bytes;
    using SafeCast for uint256;
    using Seats for uint128;

    uint256 private constant STRIKES_TO_PUNISH = 3;
    int32 private constant PUNISHMENT_REPUTATION = 50;
    uint256 private constant MOST_MISSES = 8;
    uint256 private constant ROUNDS_TO_FORGIVE = 8;
    /// No deadline of training lies later than this after the proposal.
    uint256 private constant LONGEST_LIFE = 2 * 365 days;

    /// What Rounds found out about a signed result.
    struct Result {
        uint256 round;
        bytes32 basis;
        bytes32 digest; // of the scores, or of the model
        uint128 signers; // verifiers
        address[] accused; // who signed each thing that is to be punished
    }

    /// What a round's entries come to.
    struct Tally {
        uint128 listed;
        uint256 readable;
        bool accuses;
    }

    struct Task {
        Progress progress;
        Summary summary;
        uint32 reviewSeconds;
        uint8 minVerifiers;
        mapping(address account => bool) isNamed; // by the owner
        mapping(address account => bytes32) commitments;
        mapping(address account => uint256) placeOf; // see _place
        mapping(uint256 place => Member) members;
    }

    Consortium public immutable consortium;
    Vault public immutable vault;
    /// @notice The only contract that reports a round's results.
    address public immutable rounds;
    /// @notice The latest task's number. It goes on from an earlier consortium's.
    uint256 public taskCount;
    /// @notice Slashed money that the treasury has not yet been sent.
    uint256 public treasuryBalance;

    mapping(uint256 id => Task) private _tasks;

    /// @param rounds_ Where the rounds' contract will be, which can only be deployed after this one.
    constructor(Consortium consortium_, address rounds_, address token, uint256 earlierTasks)
        ERC2771Context(consortium_.trustedForwarder())
    {
        (consortium, rounds, vault, taskCount) = (consortium_, rounds_, new Vault(token), earlierTasks);
    }

    /* Before training */

    /// @notice Proposes a task, and takes every round's reward and fees and the owner's bond into escrow.
    /// @param named The verifiers that the owner accepts and, if the terms say so, those who may train.
    function propose(Terms calldata terms, address[] calldata named) external payable returns (uint256 id) {
        address owner = _caller();
        Task storage task = _tasks[id = ++taskCount];
        task.summary.terms = terms;
        task.summary.owner = owner;
        task.summary.proposedAt = block.timestamp.toUint40();
        uint256 escrow = terms.rounds * (terms.roundReward + uint256(terms.verifiers) * terms.verifierFee);
        task.summary.unspent = escrow.toUint96();
        _adoptPolicy(task);
        _seat(task, owner, Role.Owner, 0).staked = true;
        _open(task, Phase.Proposed, block.timestamp + task.reviewSeconds);
        emit Events.Proposed(id, owner);
        name(id, named);
        vault.collect{value: msg.value}(_msgSender(), escrow + terms.ownerBond);
    }

    /// @notice Accepts more verifiers, or names more who may train. Only the owner may.
    function name(uint256 id, address[] calldata accounts) public {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Aggregate);
        _callerAs(task, Role.Owner);
        for (uint256 i; i < accounts.length; ++i) {
            task.isNamed[accounts[i]] = true;
            emit Events.Named(id, accounts[i]);
        }
    }

    /// @notice Ends the caller's task before training starts. All money goes back.
    function cancel(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Enrolling);
        _callerAs(task, Role.Owner);
        task.progress.phase = Phase.Cancelled;
        emit Events.Cancelled(id);
    }

    /// @notice Approves a task under the policy now in force, and appoints its verifiers. The caller becomes its auditor.
    function approve(uint256 id, address[] calldata verifiers, Approval calldata approval) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Proposed);
        Summary storage facts = task.summary;
        require(verifiers.length == facts.terms.verifiers, WrongPanelSize(verifiers.length, facts.terms.verifiers));
        _assign(task, _caller());
        _adoptPolicy(task);
        consortium.requireEligible(facts.owner, Role.Owner, facts.policyVersion);
        facts.approval = approval;
        for (uint256 seat; seat < verifiers.length; ++seat) {
            _seat(task, verifiers[seat], Role.Verifier, seat);
            facts.verifiers.push(verifiers[seat]);
        }
        _open(task, Phase.Enrolling, block.timestamp + facts.terms.enrolSeconds);
        emit Events.Approved(id, facts.auditor, facts.policyVersion);
    }

    /// @notice Accepts an appointment as verifier, with the stake. The owner must have accepted the caller.
    function accept(uint256 id) external payable {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Enrolling);
        (address account, Member storage verifier) = _callerAs(task, Role.Verifier);
        require(task.isNamed[account], NotNamed(account));
        task.progress.panel = task.progress.panel.with(verifier.seat);
        _enrol(id, account, verifier);
    }

    /// @notice Opts in as a trainer, with the stake. It also asks to be waited for again, which takes no second stake.
    /// @param commitment A salted hash of the caller's file, which is fixed once training has started.
    function join(uint256 id, bytes32 commitment) external payable {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        (Progress storage current, address account) = (task.progress, _caller());
        Member storage trainer = _member(task, account);
        if (trainer.role != Role.Trainer) {
            require(!task.summary.terms.namesTrainers || task.isNamed[account], NotNamed(account));
            require(task.summary.trainers.length < MAX_TRAINERS, RosterFull());
            trainer = _seat(task, account, Role.Trainer, task.summary.trainers.length);
            task.summary.trainers.push(account);
        }
        if (commitment != task.commitments[account]) {
            require(!trainer.staked || current.phase == Phase.Enrolling, DataFixed());
            task.commitments[account] = commitment;
            emit Events.DataCommitted(id, account, commitment);
        }
        current.eligible = current.eligible.with(trainer.seat);
        current.enrolled = current.enrolled.with(trainer.seat);
        if (!current.awaited.has(trainer.seat)) current.returning = current.returning.with(trainer.seat);
        _enrol(id, account, trainer);
    }

    /// @notice Leaves, and is no longer waited for. Once training has started, the stake stays until the task ends.
    function optOut(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        (address account, Member storage trainer) = _callerAs(task, Role.Trainer);
        _unenrol(task.progress, trainer.seat);
        emit Events.Left(id, account);
    }

    /* A round */

    // A punishment calls only the consortium's contract, which is fixed at deployment and calls nothing back.
    // slither-disable-start reentrancy-no-eth

    /// @notice Pays and punishes trainers by the scores that a majority of the panel signed.
    /// @dev Too few readable updates would give each other away in the model. Once the task has waited its time for
    /// more, such a short round still pays for them; but it merges nothing, punishes nobody, and ends training.
    /// @param suspended Trainers, who are neither paid nor waited for.
    function recordScores(
        uint256 id,
        Result calldata result,
        bytes calldata entries,
        uint256 total,
        uint128 near,
        uint128 suspended
    ) external {
        Task storage task = _signed(id, Phase.Train, result);
        Progress storage current = task.progress;
        require(near.less(current.panel) == 0, BadScores());
        Tally memory tally = _payTrainers(task, entries, total);
        require(tally.listed.less(current.eligible.less(suspended)) == 0, BadScores());
        current.awaited = current.awaited.less(suspended);
        _noteMisses(id, current.awaited.less(tally.listed));
        (current.feesDue, current.scoresHash) = (near, result.digest);

        if (tally.readable >= current.trainerQuorum) {
            if (tally.accuses) _strike(id, entries, result.accused);
            return _openPhase(task, Phase.Aggregate);
        }
        _requireAfter(uint256(current.deadline) + task.summary.terms.waitSeconds);
        _payFees(id, current.round, near);
        emit Events.RoundEnded(id, current.round, current.modelDigest);
        _stall(id, block.timestamp);
    }

    /// @notice Lets the model stand that a majority of the panel signed, pays their fees, and opens the next round.
    function recordModel(uint256 id, Result calldata result) external returns (uint128 endorsers) {
        Task storage task = _signed(id, Phase.Aggregate, result);
        Progress storage current = task.progress;
        endorsers = result.signers & current.panel;
        if (result.accused.length != 0) {
            require(result.accused[0] == task.summary.owner, Unsigned(task.summary.owner));
            _punish(id, task.summary.owner);
        }
        if (current.round != 0 && result.digest != current.modelDigest) current.trained = true;
        current.modelDigest = result.digest;
        _payFees(id, current.round, endorsers & current.feesDue);
        emit Events.RoundEnded(id, current.round, result.digest);

        if (current.round == task.summary.terms.rounds) {
            _open(task, Phase.Review, block.timestamp + task.reviewSeconds);
        } else {
            ++current.round;
            _awaitReturning(task);
            _openPhase(task, Phase.Train);
        }
    }

    // slither-disable-end reentrancy-no-eth

    /// @notice Endorses the latest round's model after it stands, so that its sender cannot deny the caller's fee.
    function endorse(uint256 id, bytes32 digest) external {
        Task storage task = _inPhases(id, Phase.Train, Phase.Review);
        Progress storage current = task.progress;
        (address account, Member storage verifier) = _callerAs(task, Role.Verifier);
        require(current.phase != Phase.Aggregate, WrongPhase(current.phase));
        require(current.feesDue.has(verifier.seat) && digest == current.modelDigest, NoFeeDue(account));
        require(consortium.isAdmitted(account, Role.Verifier), NotAdmitted(account, Role.Verifier));
        _payFees(id, current.phase == Phase.Train ? current.round - 1 : current.round, Seats.with(0, verifier.seat));
    }

    /// @notice Ends a phase that has run out of time. Anyone may call it.
    function advance(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Review);
        Progress storage current = task.progress;
        uint256 limit = endsAt(id);
        _requireAfter(limit);
        if (current.phase == Phase.Enrolling && _hasEnrolled(current, current.trainerQuorum, task.minVerifiers)) {
            _start(task);
        } else if (current.phase != Phase.Review && current.scoresHash != 0) {
            _stall(id, limit);
        } else {
            current.phase = Phase.Expired;
            emit Events.Expired(id);
        }
    }

    /* The task's auditor */

    /// @notice Stops training and brings the task to review with the model that stands.
    function halt(uint256 id, string calldata reason) external {
        Task storage task = _inPhases(id, Phase.Train, Phase.Aggregate);
        emit Events.Halted(id, _auditorOf(task), reason);
        _stopTraining(task, block.timestamp);
    }

    /// @notice Puts a trainer or a verifier out of a task. It keeps its pay, and its stake unless it is sanctioned.
    /// @dev The majority stays as it was, so that expulsions cannot hand a task to a minority.
    function expel(uint256 id, address account, string calldata reason) external {
        Task storage task = _inPhases(id, Phase.Enrolling, Phase.Aggregate);
        Member storage entrant = _member(task, account);
        require(entrant.role == Role.Trainer || entrant.role == Role.Verifier, NotMember(account, Role.Trainer));
        entrant.expelled = true;
        _exclude(task.progress, entrant);
        emit Events.ExpelledFrom(id, account, _auditorOf(task), reason);
    }

    /// @notice Makes another auditor the task's.
    function handOver(uint256 id, address auditor) external {
        _auditorOf(_tasks[id]);
        _handOver(id, auditor);
    }

    /// @notice The same on the auditors' motion, for a task whose auditor is gone.
    function reassign(uint256 id, address auditor) external {
        require(msg.sender == address(consortium), NotEntrusted());
        _handOver(id, auditor);
    }

    /// @notice Ends a task without a certificate, before training or at its review. Any auditor may refuse a proposal.
    /// @param report CID digest of the auditor's findings, or zero.
    function reject(uint256 id, string calldata reason, bytes32 report) external {
        Task storage task = _inPhases(id, Phase.Proposed, Phase.Review);
        Phase phase = task.progress.phase;
        require(phase < Phase.Train || phase == Phase.Review, WrongPhase(phase));
        if (phase == Phase.Proposed) _assign(task, _caller());
        task.progress.phase = Phase.Rejected;
        emit Events.Rejected(id, _auditorOf(task), reason, report);
    }

    /// @notice Certifies the final model.
    /// @param codeHash Of the only code that the registry will deploy for this task; zero for a model with no contract.
    /// @param measured Must meet the policy under which the task was approved.
    /// @param report CID digest of the auditor's findings.
    function certify(uint256 id, bytes32 digest, bytes32 codeHash, Measures calldata measured, bytes32 report)
        external
    {
        Task storage task = _inPhases(id, Phase.Review, Phase.Review);
        require(task.progress.trained && digest == task.progress.modelDigest, WrongModel());
        consortium.requireCertifiable(measured, task.summary.policyVersion);
        task.progress.phase = Phase.Certified;
        task.summary.codeHash = codeHash;
        emit Events.Certified(id, _auditorOf(task), codeHash, measured, report);
    }

    /* Cases. A punished stake stays put until its case is over. */

    /// @notice Punishes a member for what the auditor's replay showed, such as a verifier in a colluding majority.
    function sanction(uint256 id, address account, string calldata reason) external {
        Task storage task = _inPhases(id, Phase.Review, Phase.Review);
        Member storage accused = _member(task, account);
        require(accused.staked && accused.standing == Standing.Good, WrongStanding(account, accused.standing));
        emit Events.Sanctioned(id, account, _auditorOf(task), reason);
        _punish(id, account);
    }

    /// @notice Asks the auditor to rule on the caller's punishment. Without a ruling in time, the caller is cleared.
    function appeal(uint256 id) external {
        address account = _caller();
        Member storage accused = _openCase(id, account, Standing.Punished);
        accused.standing = Standing.Appealed;
        accused.caseDeadline = (block.timestamp + _tasks[id].reviewSeconds).toUint40();
        emit Events.Appealed(id, account);
    }

    /// @notice Decides an appeal.
    function rule(uint256 id, address account, bool guilty) external {
        _auditorOf(_tasks[id]);
        _openCase(id, account, Standing.Appealed);
        _closeCase(id, account, guilty);
    }

    /// @notice Closes a case whose deadline has passed, against whoever failed to act. Anyone may call it.
    function lapse(uint256 id, address account) external {
        Member storage accused = _member(_tasks[id], account);
        Standing standing = accused.standing;
        require(standing == Standing.Punished || standing == Standing.Appealed, WrongStanding(account, standing));
        _requireAfter(accused.caseDeadline);
        _closeCase(id, account, standing == Standing.Punished);
    }

    /* Leaving */

    /// @notice Sends the caller's pay and, once the task has ended, its stake and any escrow that was not spent.
    /// @dev A trainer that has left before training starts gets its stake at once.
    function withdraw(uint256 id, address recipient) external {
        (Task storage task, address account) = (_tasks[id], _caller());
        (Progress storage current, Member storage caller) = (task.progress, _member(task, account));
        (uint96 pay, uint16 paidRounds) = (caller.earned, caller.paidRounds);
        bool hasEnded = current.phase >= Phase.Certified;
        bool hasLeftEarly =
            current.phase == Phase.Enrolling && caller.role == Role.Trainer && !current.enrolled.has(caller.seat);
        uint256 returned;
        if ((hasEnded || hasLeftEarly) && caller.staked && caller.standing == Standing.Good) {
            caller.staked = false;
            returned = _stakeOf(task, caller.role);
            if (hasLeftEarly) _exclude(current, caller);
        }
        if (hasEnded && caller.role == Role.Owner) {
            returned += task.summary.unspent;
            task.summary.unspent = 0;
        }
        require(pay + returned + paidRounds != 0, NothingToWithdraw());
        (caller.earned, caller.paidRounds) = (0, 0);
        emit Events.Withdrawn(id, account, pay, returned);

        if (paidRounds != 0) consortium.changeReputation(account, int32(uint32(paidRounds)));
        vault.release(recipient, pay + returned);
    }

    /// @notice Sends all slashed money to the treasury. Anyone may call it.
    function payTreasury() external {
        uint256 amount = treasuryBalance;
        require(amount != 0, NothingToWithdraw());
        treasuryBalance = 0;
        emit Events.TreasuryPaid(amount);
        vault.release(consortium.treasury(), amount);
    }

    /// @notice Asks the members to unpin the caller's updates, once no audit or appeal of its own needs them.
    function requestErasure(uint256 id) external {
        Task storage task = _inPhases(id, Phase.Certified, Phase.Cancelled);
        (address account, Member storage trainer) = _callerAs(task, Role.Trainer);
        Standing standing = trainer.standing;
        require(standing == Standing.Good || standing == Standing.Slashed, WrongStanding(account, standing));
        emit Events.ErasureRequested(id, account);
    }

    /* Views */

    /// @notice All that changes while a task runs.
    /// @return current The task's state.
    /// @return revision The consortium's, which says whether members' keys must be read again.
    /// @return time The chain's clock, by which deadlines are judged.
    function progress(uint256 id) external view returns (Progress memory current, uint256 revision, uint256 time) {
        return (_tasks[id].progress, consortium.revision(), block.timestamp);
    }

    /// @notice A task's terms and members.
    function summary(uint256 id) external view returns (Summary memory) {
        return _tasks[id].summary;
    }

    /// @notice An account's seat, standing and pay in a task.
    function member(uint256 id, address account) external view returns (Member memory) {
        return _member(_tasks[id], account);
    }

    /// @notice When anyone may end the present phase. Training waits for absent members, and then for a short round.
    function endsAt(uint256 id) public view returns (uint256) {
        (Progress storage current, Terms storage terms) = (_tasks[id].progress, _tasks[id].summary.terms);
        if (current.phase != Phase.Train && current.phase != Phase.Aggregate) return current.deadline;
        return uint256(current.deadline) + terms.waitSeconds + terms.phaseSeconds;
    }

    /* Steps of a round */

    function _signed(uint256 id, Phase phase, Result calldata result) private view returns (Task storage task) {
        require(msg.sender == rounds, NotEntrusted());
        task = _inPhases(id, phase, phase);
        Progress storage current = task.progress;
        bytes32 basis = phase == Phase.Train ? current.modelDigest : current.scoresHash;
        require(result.round == current.round && result.basis == basis, WrongRound(current.round));
        uint256 signed = (result.signers & current.panel).count();
        require(signed >= current.majority, NoMajority(signed, current.majority));
    }

    /// @dev Each miss doubles the rounds before a trainer is waited for again, so an idle one costs few deadlines.
    function _noteMisses(uint256 id, uint128 missing) private {
        if (missing == 0) return;
        Progress storage current = _tasks[id].progress;
        _requireAfter(current.deadline);
        current.awaited = current.awaited.less(missing);
        for (uint256 seat; missing.reaches(seat); ++seat) {
            if (!missing.has(seat)) continue;
            Member storage trainer = _tasks[id].members[_place(Role.Trainer, seat)];
            uint256 awaitedFrom = current.round + 2 ** uint256(trainer.misses);
            trainer.awaitedFrom = awaitedFrom > type(uint16).max ? type(uint16).max : uint16(awaitedFrom);
            if (trainer.misses < MOST_MISSES) ++trainer.misses;
        }
        emit Events.Missed(id, current.round, missing);
    }

    /// @dev A trainer's share of the reward is its share of `total`, rounded down. The rest stays in escrow.
    function _payTrainers(Task storage task, bytes calldata entries, uint256 total)
        private
        returns (Tally memory tally)
    {
        uint256 reward = task.summary.terms.roundReward;
        bool forgives = task.progress.round % ROUNDS_TO_FORGIVE == 0;
        uint128 accepted;
        uint96 spent;
        for (; entries.length != 0; entries = entries.rest()) {
            (uint8 seat, Reason reason, uint16 score) = entries.head();
            require(seat < MAX_TRAINERS && !tally.listed.reaches(seat), BadScores());
            Member storage trainer = _note(task, tally, seat, reason);
            if (forgives && trainer.misses != 0) --trainer.misses;
            if (score == 0) continue;
            require(reason == Reason.Accepted, BadScores());
            spent += _credit(trainer, (reward * score / total).toUint96());
            accepted = accepted.with(seat);
        }
        require(spent <= reward, BadScores());
        task.progress.accepted |= accepted;
        task.summary.unspent -= spent;
    }

    function _note(Task storage task, Tally memory tally, uint8 seat, Reason reason)
        private
        returns (Member storage trainer)
    {
        trainer = task.members[_place(Role.Trainer, seat)];
        tally.listed = tally.listed.with(seat);
        if (reason == Reason.Unavailable) return trainer;
        if (reason != Reason.Malformed) ++tally.readable;
        if (reason >= Reason.Harmful) tally.accuses = true;
        else if (trainer.strikes != 0) trainer.strikes = 0;
    }

    function _strike(uint256 id, bytes calldata entries, address[] calldata accused) private {
        for (uint256 next; entries.length != 0; entries = entries.rest()) {
            // slither-disable-next-line unused-return
            (uint8 seat, Reason reason,) = entries.head();
            if (reason < Reason.Harmful) continue;
            address account = _tasks[id].summary.trainers[seat];
            require(next < accused.length && accused[next++] == account, Unsigned(account));
            uint8 strikes = ++_member(_tasks[id], account).strikes;
            if (strikes >= STRIKES_TO_PUNISH || reason != Reason.Harmful) _punish(id, account);
        }
    }

    function _payFees(uint256 id, uint256 round, uint128 seats) private {
        if (seats == 0) return;
        Task storage task = _tasks[id];
        task.progress.feesDue = task.progress.feesDue.less(seats);
        for (uint256 seat; seats.reaches(seat); ++seat) {
            if (!seats.has(seat)) continue;
            task.summary.unspent -= _credit(task.members[_place(Role.Verifier, seat)], task.summary.terms.verifierFee);
        }
        emit Events.FeesPaid(id, round, seats);
    }

    function _credit(Member storage worker, uint96 pay) private returns (uint96) {
        (worker.earned, worker.paidRounds) = (worker.earned + pay, worker.paidRounds + 1);
        return pay;
    }

    function _awaitReturning(Task storage task) private {
        Progress storage current = task.progress;
        for (uint256 seat; current.returning.reaches(seat); ++seat) {
            if (current.returning.has(seat) && task.members[_place(Role.Trainer, seat)].awaitedFrom <= current.round) {
                (current.awaited, current.returning) = (current.awaited.with(seat), current.returning.without(seat));
            }
        }
    }

    /* Phases */

    function _open(Task storage task, Phase phase, uint256 deadline) private {
        (task.progress.phase, task.progress.deadline) = (phase, deadline.toUint40());
    }

    function _openPhase(Task storage task, Phase phase) private {
        uint256 deadline = block.timestamp + task.summary.terms.phaseSeconds;
        uint256 latest = task.summary.proposedAt + LONGEST_LIFE;
        _open(task, phase, deadline < latest ? deadline : latest);
    }

    function _start(Task storage task) private {
        task.progress.majority = task.progress.panel.count() / 2 + 1;
        _openPhase(task, Phase.Aggregate);
    }

    /// @dev The review counts from when training could have been ended, so that a late caller waits no longer for it.
    function _stall(uint256 id, uint256 since) private {
        emit Events.Stalled(id);
        _stopTraining(_tasks[id], since);
    }

    function _stopTraining(Task storage task, uint256 since) private {
        task.progress.feesDue = 0;
        _open(task, Phase.Review, since + task.reviewSeconds);
    }

    function _inPhases(uint256 id, Phase first, Phase last) private view returns (Task storage task) {
        task = _tasks[id];
        Phase phase = task.progress.phase;
        require(phase >= first && phase <= last, WrongPhase(phase));
    }

    function _requireAfter(uint256 time) private view {
        require(block.timestamp > time, TooEarly(time));
    }

    function _adoptPolicy(Task storage task) private {
        (task.summary.policyVersion, task.reviewSeconds, task.progress.trainerQuorum, task.minVerifiers) =
            consortium.requireAllowed(task.summary.terms);
    }

    /* Members */

    function _seat(Task storage task, address account, Role role, uint256 seat)
        private
        returns (Member storage entrant)
    {
        consortium.requireEligible(account, role, task.summary.policyVersion);
        require(task.placeOf[account] == 0, AlreadyMember(account));
        entrant = task.members[task.placeOf[account] = _place(role, seat)];
        (entrant.role, entrant.seat) = (role, seat.toUint8());
    }

    function _enrol(uint256 id, address account, Member storage entrant) private {
        Task storage task = _tasks[id];
        require(consortium.isAdmitted(account, entrant.role), NotAdmitted(account, entrant.role));
        require(!entrant.expelled, Expelled(account));
        require(entrant.standing == Standing.Good, WrongStanding(account, entrant.standing));
        uint256 due = entrant.staked ? 0 : _stakeOf(task, entrant.role);
        entrant.staked = true;
        emit Events.Joined(id, account, entrant.role);
        Terms storage terms = task.summary.terms;
        if (
            task.progress.phase == Phase.Enrolling
                && _hasEnrolled(task.progress, terms.trainersToStart, terms.verifiers)
        ) {
            _start(task);
        }
        vault.collect{value: msg.value}(_msgSender(), due);
    }

    function _unenrol(Progress storage current, uint256 seat) private {
        current.enrolled = current.enrolled.without(seat);
        current.awaited = current.awaited.without(seat);
        current.returning = current.returning.without(seat);
    }

    function _exclude(Progress storage current, Member storage entrant) private {
        if (entrant.role == Role.Verifier) {
            current.panel = current.panel.without(entrant.seat);
            current.feesDue = current.feesDue.without(entrant.seat);
        } else if (entrant.role == Role.Trainer) {
            _unenrol(current, entrant.seat);
            current.eligible = current.eligible.without(entrant.seat);
            current.accepted = current.accepted.without(entrant.seat);
        }
    }

    function _hasEnrolled(Progress storage current, uint256 trainers, uint256 verifiers) private view returns (bool) {
        return current.enrolled.count() >= trainers && current.panel.count() >= verifiers;
    }

    /// @dev An auditor never judges a task in which it has another role. All a task's auditors share one place.
    function _assign(Task storage task, address auditor) private {
        require(consortium.isAuditor(auditor), NotAuditor(auditor));
        uint256 place = _place(Role.Auditor, 0);
        require(task.placeOf[auditor] == 0 || task.placeOf[auditor] == place, AlreadyMember(auditor));
        (task.summary.auditor, task.placeOf[auditor], task.members[place].role) = (auditor, place, Role.Auditor);
    }

    function _handOver(uint256 id, address auditor) private {
        _assign(_inPhases(id, Phase.Enrolling, Phase.Cancelled), auditor);
        emit Events.HandedOver(id, auditor);
    }

    /// @dev Returns the caller, and reverts unless it is the task's auditor and still one of the consortium's.
    function _auditorOf(Task storage task) private view returns (address account) {
        account = _caller();
        require(consortium.isAuditor(account), NotAuditor(account));
        require(account == task.summary.auditor, NotMember(account, Role.Auditor));
    }

    function _caller() private view returns (address) {
        return consortium.memberOf(_msgSender());
    }

    function _callerAs(Task storage task, Role role) private view returns (address account, Member storage caller) {
        account = _caller();
        caller = _member(task, account);
        require(caller.role == role, NotMember(account, role));
    }

    function _member(Task storage task, address account) private view returns (Member storage) {
        return task.members[task.placeOf[account]];
    }

    /// @dev Members are stored by role and seat, so that scores reach them without reading their addresses.
    /// Place zero, where every stranger looks, stays empty.
    function _place(Role role, uint256 seat) private pure returns (uint256) {
        return uint256(role) * MAX_TRAINERS + seat;
    }

    function _stakeOf(Task storage task, Role role) private view returns (uint96) {
        if (role == Role.Trainer) return task.summary.terms.trainerStake;
        return role == Role.Verifier ? task.summary.terms.verifierStake : task.summary.terms.ownerBond;
    }

    /* Steps of a case */

    function _punish(uint256 id, address account) private {
        Task storage task = _tasks[id];
        Member storage accused = _member(task, account);
        if (accused.standing != Standing.Good) return;
        accused.standing = Standing.Punished;
        accused.caseDeadline = (block.timestamp + task.reviewSeconds).toUint40();
        _exclude(task.progress, accused);
        emit Events.Punished(id, task.progress.round, account);
        consortium.changeReputation(account, -PUNISHMENT_REPUTATION);
    }

    function _openCase(uint256 id, address account, Standing standing) private view returns (Member storage accused) {
        accused = _member(_tasks[id], account);
        require(accused.standing == standing, WrongStanding(account, accused.standing));
        require(block.timestamp <= accused.caseDeadline, TooLate(accused.caseDeadline));
    }

    function _closeCase(uint256 id, address account, bool guilty) private {
        Member storage accused = _member(_tasks[id], account);
        if (guilty) {
            uint96 stake = _stakeOf(_tasks[id], accused.role);
            (accused.standing, accused.staked) = (Standing.Slashed, false);
            treasuryBalance += stake;
            emit Events.Slashed(id, account, stake);
        } else {
            (accused.standing, accused.strikes) = (Standing.Good, 0);
            emit Events.Cleared(id, account);
            consortium.changeReputation(account, PUNISHMENT_REPUTATION);
        }
    }
}
