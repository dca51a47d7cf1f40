// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Errors.sol";
import {TaskStore} from "./TaskStore.sol";
import "./Types.sol";

/// @notice Punishments, appeals and rulings. A punished stake stays put until its case is over.
abstract contract TaskDisputes is TaskStore {
    int32 private constant PUNISHMENT_REPUTATION = 50;

    /// @notice Slashed money that the treasury has not yet been sent.
    uint256 public treasuryBalance;

    /// @notice Punishes a member for what the auditor's replay showed, such as a verifier in a colluding majority.
    function sanction(uint256 id, address account, string calldata reason) external {
        Task storage task = _inPhases(id, Phase.Review, Phase.Review);
        _requireAuditor(task);
        Member storage accused = _member(task, account);
        require(accused.staked && accused.standing == Standing.Good, WrongStanding(account, accused.standing));
        emit Sanctioned(id, account, msg.sender, reason);
        _punish(id, task, account);
    }

    /// @notice Asks an auditor to rule on the caller's punishment. Without a ruling in time, the caller is cleared.
    function appeal(uint256 id) external {
        Task storage task = _tasks[id];
        Member storage accused = _member(task, msg.sender);
        _requireOpenCase(accused, msg.sender, Standing.Punished);
        accused.standing = Standing.Appealed;
        accused.caseDeadline = _after(task.reviewSeconds);
        emit Appealed(id, msg.sender);
    }

    /// @notice Decides an appeal.
    function rule(uint256 id, address account, bool guilty) external {
        Task storage task = _tasks[id];
        _requireAuditor(task);
        _requireOpenCase(_member(task, account), account, Standing.Appealed);
        _closeCase(id, task, account, guilty);
    }

    /// @notice Closes a case whose deadline has passed, against whoever failed to act. Anyone may call it.
    function lapse(uint256 id, address account) external {
        Task storage task = _tasks[id];
        Member storage accused = _member(task, account);
        Standing standing = accused.standing;
        require(standing == Standing.Punished || standing == Standing.Appealed, WrongStanding(account, standing));
        require(block.timestamp > accused.caseDeadline, TooEarly(accused.caseDeadline));
        _closeCase(id, task, account, standing == Standing.Punished);
    }

    function _punish(uint256 id, Task storage task, address account) internal {
        Member storage accused = _member(task, account);
        if (accused.standing != Standing.Good) return;
        accused.standing = Standing.Punished;
        accused.caseDeadline = _after(task.reviewSeconds);
        // slither-disable-next-line incorrect-equality
        if (accused.role == Role.Trainer) task.progress.enrolled &= ~uint128(1 << accused.seat);
        emit Punished(id, task.progress.round, account);
        consortium.changeReputation(account, -PUNISHMENT_REPUTATION);
    }

    function _requireOpenCase(Member storage accused, address account, Standing standing) private view {
        require(accused.standing == standing, WrongStanding(account, accused.standing));
        require(block.timestamp <= accused.caseDeadline, TooLate(accused.caseDeadline));
    }

    function _closeCase(uint256 id, Task storage task, address account, bool guilty) private {
        Member storage accused = _member(task, account);
        if (guilty) {
            uint96 stake = _stakeOf(task, accused.role);
            accused.standing = Standing.Slashed;
            accused.staked = false;
            treasuryBalance += stake;
            emit Slashed(id, account, stake);
        } else {
            accused.standing = Standing.Good;
            accused.strikes = 0;
            emit Cleared(id, account);
            consortium.changeReputation(account, PUNISHMENT_REPUTATION);
        }
    }
}
