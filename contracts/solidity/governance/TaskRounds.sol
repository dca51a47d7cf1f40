// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Errors.sol";
import {TaskDisputes} from "./TaskDisputes.sol";
import "./Types.sol";
import {Verdicts} from "./Verdicts.sol";

/// @notice One round: train, commit, reveal, aggregate.
/// @dev A phase ends when everyone awaited has acted, or when anyone advances it after its deadline. Whoever misses a
/// deadline is not awaited again until it rejoins. A round without a quorum pays and punishes nobody.
abstract contract TaskRounds is TaskDisputes {
    using Verdicts for uint256;
    using Verdicts for uint256[];

    uint256 private constant STRIKES_TO_FLAG = 3;
    uint256 private constant VOID_ROUNDS_TO_STOP = 3;
    int32 private constant LAPSE_REPUTATION = 2;

    /// @notice Logs the caller's encrypted update.
    function submit(uint256 id, uint256 round, bytes32 cid) external {
        (Task storage task, uint256 seat) = _act(id, round, Phase.Train, Role.Trainer);
        emit Submitted(id, round, seat, cid);
        Progress storage current = task.progress;
        if (current.awaited == 0 && current.acted >= current.trainerQuorum) _closeTrain(current);
    }

    /// @notice Binds the caller to a verdict that the other verifiers cannot yet read.
    /// @param commitment keccak256(abi.encode(chain id, this contract, id, round, caller, verdict, salt))
    function commit(uint256 id, uint256 round, bytes32 commitment) external {
        (Task storage task, uint256 seat) = _act(id, round, Phase.Commit, Role.Verifier);
        task.ballots[seat].pledge = commitment;
        emit Committed(id, round, seat, commitment);
        Progress storage current = task.progress;
        if (current.awaited == 0 && current.acted >= current.majority) _closeCommit(current);
    }

    /// @notice Opens the caller's verdict. The last one to do so pays for the tally.
    function reveal(uint256 id, uint256 round, uint256[] calldata verdict, bytes32 salt) external {
        (Task storage task, uint256 seat) = _act(id, round, Phase.Reveal, Role.Verifier);
        Ballot storage ballot = task.ballots[seat];
        bytes32 commitment = keccak256(abi.encode(block.chainid, this, id, round, msg.sender, verdict, salt));
        require(
            commitment == ballot.pledge && verdict.length == Verdicts.wordsFor(_count(task.progress.submitted)),
            BadReveal()
        );
        for (uint256 i; i < verdict.length; ++i) {
            ballot.verdict[i] = verdict[i];
        }
        emit Revealed(id, round, seat, verdict);
        if (task.progress.awaited == 0) _closeReveal(id, task);
    }

    /// @notice Posts the round's new model. If the verifiers agree on another digest, the owner is punished.
    function post(uint256 id, uint256 round, bytes32 digest, bytes32 cid) external {
        Task storage task = _inRound(id, round, Phase.Aggregate);
        require(msg.sender == task.owner, NotMember(msg.sender, Role.Owner));
        require(!task.progress.posted, NotAwaited(msg.sender));
        task.progress.posted = true;
        task.postedDigest = digest;
        emit Posted(id, round, digest, cid);
    }

    /// @notice Vouches for the model that the caller computed, which stands once a majority names the same digest.
    /// @dev The vote is on the digest alone: verifiers who stand in for the owner each encrypt a copy of their own.
    /// @param cid A copy that the caller has checked.
    function endorse(uint256 id, uint256 round, bytes32 digest, bytes32 cid) external {
        (Task storage task, uint256 seat) = _act(id, round, Phase.Aggregate, Role.Verifier);
        Progress storage current = task.progress;
        // The phase lasts two periods, and the first is the owner's.
        uint256 ownersDeadline = current.deadline - current.phaseSeconds;
        require(current.posted || block.timestamp > ownersDeadline, TooEarly(ownersDeadline));
        emit Endorsed(id, round, seat, digest, cid);

        if (current.acted < current.majority || _votesWithCallers(task, seat, digest) < current.majority) {
            task.ballots[seat].pledge = digest;
            return;
        }
        current.modelDigest = digest;
        current.modelBlock = current.aggregateBlock;
        if (current.posted && task.postedDigest != digest) _punish(id, task, task.owner);
        _endRound(id, task, current.scored || round == 0);
    }

    function _closeTrain(Progress storage current) internal {
        current.submitted = current.roster & ~current.awaited;
        if (current.awaited != 0) current.enrolled &= ~current.awaited;
        if (current.acted >= current.trainerQuorum) _open(current, Phase.Commit, current.attending);
        else _openAggregate(current, false);
    }

    function _closeCommit(Progress storage current) internal {
        current.attending &= ~uint16(current.awaited);
        if (current.acted >= current.majority) _open(current, Phase.Reveal, current.attending);
        else _openAggregate(current, false);
    }

    function _closeReveal(uint256 id, Task storage task) internal {
        Progress storage current = task.progress;
        current.attending &= ~uint16(current.awaited);
        bool quorum = current.acted >= current.majority;
        if (quorum) {
            uint256 updates = _count(current.submitted);
            Verdicts.Tally memory tally = Verdicts.tally(_ballots(task, updates.wordsFor()), updates, current.majority);
            (uint256 paid, uint96 fees) = _payVerifiers(task, tally);
            emit Scored(id, current.round, tally.verdict, paid);
            task.unspent -= fees + _payTrainers(id, task, tally);
        }
        _openAggregate(current, quorum);
    }

    /// @dev A void round has this phase too, so that the unchanged model is encrypted for those who have joined.
    function _openAggregate(Progress storage current, bool scored) internal {
        _open(current, Phase.Aggregate, current.panel);
        current.deadline += current.phaseSeconds;
        current.roster = current.enrolled;
        current.scored = scored;
        current.posted = false;
        current.aggregateBlock = uint40(block.number);
    }

    function _endRound(uint256 id, Task storage task, bool counted) internal {
        Progress storage current = task.progress;
        emit RoundEnded(id, current.round, current.modelDigest);
        current.voidRounds = counted ? 0 : current.voidRounds + 1;
        if (current.round == task.terms.rounds || current.voidRounds == VOID_ROUNDS_TO_STOP) return _openReview(task);
        ++current.round;
        _open(current, Phase.Train, current.roster);
    }

    function _openReview(Task storage task) internal {
        _open(task.progress, Phase.Review, 0);
        task.progress.deadline = _after(task.reviewSeconds);
    }

    function _open(Progress storage current, Phase phase, uint128 awaited) private {
        (current.phase, current.deadline, current.acted, current.awaited) =
        (phase, _after(current.phaseSeconds), 0, awaited);
    }

    function _inRound(uint256 id, uint256 round, Phase phase) private view returns (Task storage task) {
        task = _inPhases(id, phase, phase);
        require(task.progress.round == round, WrongRound(task.progress.round));
    }

    function _act(uint256 id, uint256 round, Phase phase, Role role) private returns (Task storage task, uint256 seat) {
        task = _inRound(id, round, phase);
        seat = _seatOfCaller(task, role);
        Progress storage current = task.progress;
        uint128 awaited = current.awaited;
        require((awaited >> seat) & 1 == 1, NotAwaited(msg.sender));
        (current.awaited, current.acted) = (awaited ^ uint128(1 << seat), current.acted + 1);
    }

    function _votesWithCallers(Task storage task, uint256 callerSeat, bytes32 digest)
        private
        view
        returns (uint256 votes)
    {
        uint256 others = task.progress.panel & ~task.progress.awaited & ~(1 << callerSeat);
        votes = 1;
        for (uint256 seat; others >> seat != 0; ++seat) {
            if ((others >> seat) & 1 == 1 && task.ballots[seat].pledge == digest) ++votes;
        }
    }

    /// @dev Once the Reveal phase has closed, those attending are exactly those who revealed.
    function _ballots(Task storage task, uint256 words) private view returns (uint256[][] memory ballots) {
        uint256 revealed = task.progress.attending;
        ballots = new uint256[][](task.progress.acted);
        uint256 next;
        for (uint256 seat; revealed >> seat != 0; ++seat) {
            if ((revealed >> seat) & 1 == 0) continue;
            uint256[] memory verdict = ballots[next++] = new uint256[](words);
            Ballot storage ballot = task.ballots[seat];
            for (uint256 i; i < words; ++i) {
                verdict[i] = ballot.verdict[i];
            }
        }
    }

    function _payVerifiers(Task storage task, Verdicts.Tally memory tally)
        private
        returns (uint256 paid, uint96 total)
    {
        (uint256 panel, uint256 revealed) = (task.progress.panel, task.progress.attending);
        uint96 fee = task.terms.verifierFee;
        uint256 ballot;
        for (uint256 seat; panel >> seat != 0; ++seat) {
            if ((panel >> seat) & 1 == 0) continue;
            if ((revealed >> seat) & 1 == 1 && !Verdicts.isFar(tally, ballot++)) {
                _credit(task.members[_place(Role.Verifier, seat)], fee);
                total += fee;
                paid |= 1 << seat;
            } else {
                consortium.changeReputation(task.verifiers[seat], -LAPSE_REPUTATION);
            }
        }
    }

    /// @dev A trainer's share of the reward is its share of the scores, rounded down. The rest stays in escrow.
    function _payTrainers(uint256 id, Task storage task, Verdicts.Tally memory tally) private returns (uint96 total) {
        uint256 submitted = task.progress.submitted;
        uint256 reward = task.terms.roundReward;
        uint256 index;
        // A score is part of totalScore, so the shares add up to at most the reward; a punished trainer submits no more.
        unchecked {
            for (uint256 seat; submitted >> seat != 0; ++seat) {
                if ((submitted >> seat) & 1 == 0) continue;
                uint256 entry = tally.verdict.entryAt(++index);
                Member storage trainer = task.members[_place(Role.Trainer, seat)];
                uint256 reason = entry.reason();
                if (reason >= uint256(Reason.Harmful)) {
                    if (++trainer.strikes >= STRIKES_TO_FLAG || reason > uint256(Reason.Harmful)) {
                        _punish(id, task, task.trainers[seat]);
                    }
                } else if (reason != uint256(Reason.Unavailable)) {
                    if (trainer.strikes != 0) trainer.strikes = 0;
                    if (entry.score() == 0) continue;
                    uint96 pay = uint96(reward * entry.score() / tally.totalScore);
                    _credit(trainer, pay);
                    total += pay;
                }
            }
        }
    }

    function _credit(Member storage worker, uint96 pay) private {
        // All pay comes out of a uint96 escrow, once a round for at most 2^16 - 1 rounds.
        unchecked {
            (worker.earned, worker.paidRounds) = (worker.earned + pay, worker.paidRounds + 1);
        }
    }
}
