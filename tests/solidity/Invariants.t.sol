// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import "../../contracts/solidity/governance/Types.sol";
import {Fixture, vm} from "./Fixture.sol";

/// Calls the task contract in random order, as random parties, and records any call that should have been refused.
contract Handler is Fixture {
    address[] internal everyone;
    mapping(address => uint256[]) internal committed;

    bool public trespassed;

    constructor() {
        _found();
        everyone = [OWNER, AUDITOR, STRANGER];
        for (uint256 i; i < 7; ++i) {
            everyone.push(i < 4 ? trainers[i] : verifiers[i - 4]);
        }
    }

    /// Everyone does, or with some chance skips, what the phase asks. Without this, few runs would get far.
    function cooperate(uint64 seed) external {
        Phase phase = _progress().phase;
        for (uint256 i; i < everyone.length && _progress().phase == phase; ++i) {
            if (uint256(keccak256(abi.encode(seed, i))) % 12 != 0) {
                _act(everyone[i], phase, seed % 5 == 0 ? seed + i : uint256(seed));
            }
        }
    }

    function actOutOfTurn(uint256 who, uint256 phase, uint256 seed) external {
        _act(everyone[who % everyone.length], Phase(phase % 6 + 1), seed);
    }

    function wait(uint256 seed) external {
        Phase phase = _progress().phase;
        if (seed % 8 != 0 && (phase < Phase.Train || phase > Phase.Aggregate)) return;
        vm.warp(vm.getBlockTimestamp() + (seed % 32 == 0 ? 8 days : 601));
        _try(STRANGER, abi.encodeCall(tasks.advance, (ID)), 0, vm.getBlockTimestamp() > _progress().deadline);
    }

    function dispute(uint256 who, uint256 about, uint256 seed) external {
        (address caller, address account) = (seed % 2 == 0 ? AUDITOR : everyone[who % 10], everyone[about % 10]);
        Standing standing = tasks.member(ID, account).standing;
        bool judge = caller == AUDITOR;
        _try(caller, abi.encodeCall(tasks.sanction, (ID, account, "")), 0, judge && _progress().phase == Phase.Review);
        if (seed % 3 != 0) {
            _try(
                account, abi.encodeCall(tasks.appeal, (ID)), 0, tasks.member(ID, account).standing == Standing.Punished
            );
        }
        _try(caller, abi.encodeCall(tasks.rule, (ID, account, seed % 4 == 0)), 0, judge && standing != Standing.Slashed);
        _try(
            caller,
            abi.encodeCall(tasks.lapse, (ID, account)),
            0,
            vm.getBlockTimestamp() > tasks.member(ID, account).caseDeadline
        );
    }

    function conclude(uint256 who, uint256 seed) external {
        address caller = everyone[who % everyone.length];
        Progress memory current = _progress();
        bytes memory certificate = abi.encodeCall(tasks.certify, (ID, current.modelDigest, 0, Measures(9000, 0, 0), 0));
        _try(caller, certificate, 0, caller == AUDITOR && current.phase == Phase.Review);
        if (seed % 8 == 0) _try(caller, abi.encodeCall(tasks.reject, (ID, "", 0)), 0, caller == AUDITOR);
        if (seed % 8 == 1) _try(caller, abi.encodeCall(tasks.halt, (ID, "")), 0, caller == AUDITOR);
        if (seed % 4 == 2) {
            _try(caller, abi.encodeCall(tasks.optOut, (ID)), 0, tasks.member(ID, caller).role == Role.Trainer);
        }
    }

    function takeMoney(uint256 who) external {
        address caller = everyone[who % everyone.length];
        _try(caller, abi.encodeCall(tasks.withdraw, (ID, payable(caller))), 0, caller != STRANGER && caller != AUDITOR);
        _try(caller, abi.encodeCall(tasks.payTreasury, ()), 0, true);
    }

    function surplus() external view returns (int256) {
        uint256 owed = tasks.treasuryBalance() + tasks.summary(ID).unspent;
        for (uint256 i; i < everyone.length; ++i) {
            Member memory member = tasks.member(ID, everyone[i]);
            owed += member.earned + (member.staked ? STAKE : 0);
        }
        return int256(address(tasks).balance) - int256(owed);
    }

    /// Whether each member, acting alone from this state, gets its pay and, unless it is found guilty, its stake.
    function everyoneCanLeaveAlone() external returns (bool can) {
        can = true;
        for (uint256 i; i < everyone.length; ++i) {
            uint256 snapshot = vm.snapshotState();
            can = can && _leavesAlone(everyone[i]);
            vm.revertToState(snapshot);
        }
    }

    function _leavesAlone(address account) private returns (bool) {
        Member memory before = tasks.member(ID, account);
        bool keepsStake =
            before.staked && (before.standing != Standing.Punished || vm.getBlockTimestamp() <= before.caseDeadline);
        uint256 expected = account.balance + before.earned + (keepsStake ? STAKE : 0);
        for (uint256 step; step < 20; ++step) {
            _try(account, abi.encodeCall(tasks.appeal, (ID)), 0, true);
            if (_progress().phase >= Phase.Certified) break;
            vm.warp(vm.getBlockTimestamp() + 8 days);
            _try(account, abi.encodeCall(tasks.advance, (ID)), 0, true);
        }
        vm.warp(vm.getBlockTimestamp() + 8 days);
        _try(account, abi.encodeCall(tasks.lapse, (ID, account)), 0, true);
        if (account == OWNER) expected += tasks.summary(ID).unspent;
        _try(account, abi.encodeCall(tasks.withdraw, (ID, payable(account))), 0, true);
        return account.balance >= expected && !tasks.member(ID, account).staked;
    }

    function _act(address caller, Phase intended, uint256 seed) private {
        Progress memory current = _progress();
        Member memory member = tasks.member(ID, caller);
        bool due = current.phase == intended && (current.awaited >> member.seat) & 1 == 1;
        uint256 stake = member.staked ? 0 : STAKE;
        if (intended == Phase.Proposed) {
            bytes memory approval = abi.encodeCall(tasks.approve, (ID, verifiers, Approval(0, 0, 0, "")));
            _try(caller, approval, 0, caller == AUDITOR && current.phase == intended);
        } else if (intended == Phase.Enrolling) {
            _try(
                caller,
                abi.encodeCall(tasks.join, (ID)),
                stake,
                uint160(caller) >> 16 == 0xE && current.phase <= Phase.Aggregate
            );
            _try(caller, abi.encodeCall(tasks.accept, (ID)), stake, member.role == Role.Verifier);
        } else if (intended == Phase.Train) {
            _try(caller, abi.encodeCall(tasks.submit, (ID, current.round, 0)), 0, due && member.role == Role.Trainer);
        } else if (intended == Phase.Commit) {
            uint256[] memory verdict = _verdict(_updates(current.submitted), Reason(seed % 10));
            bytes memory call = abi.encodeCall(tasks.commit, (ID, current.round, _commitment(caller, verdict)));
            if (_try(caller, call, 0, due && member.role == Role.Verifier)) committed[caller] = verdict;
        } else if (intended == Phase.Reveal) {
            _try(
                caller,
                abi.encodeCall(tasks.reveal, (ID, current.round, committed[caller], 0)),
                0,
                due && member.role == Role.Verifier
            );
        } else if (intended == Phase.Aggregate) {
            bytes32 digest = bytes32(seed % 2 + 1);
            _try(
                caller,
                abi.encodeCall(tasks.post, (ID, current.round, digest, 0)),
                0,
                caller == OWNER && current.phase == intended
            );
            _try(
                caller,
                abi.encodeCall(tasks.endorse, (ID, current.round, digest, 0)),
                0,
                due && member.role == Role.Verifier
            );
        }
    }

    function _try(address caller, bytes memory call, uint256 value, bool allowed) private returns (bool succeeded) {
        vm.prank(caller);
        bytes memory answer;
        (succeeded, answer) = address(tasks).call{value: value}(call);
        require(succeeded || bytes4(answer) != bytes4(keccak256("Panic(uint256)")), "the contract panicked");
        if (succeeded && !allowed) trespassed = true;
    }

    function _updates(uint256 seats) private pure returns (uint256 count) {
        for (; seats != 0; seats >>= 1) {
            count += seats & 1;
        }
    }
}

contract InvariantsTest {
    struct Selectors {
        address target;
        bytes4[] selectors;
    }

    Handler private handler;

    function setUp() external {
        handler = new Handler();
    }

    function targetContracts() external view returns (address[] memory targets) {
        targets = new address[](1);
        targets[0] = address(handler);
    }

    function targetSelectors() external view returns (Selectors[] memory targets) {
        bytes4[] memory selectors = new bytes4[](8);
        (selectors[0], selectors[1], selectors[2]) =
        (Handler.cooperate.selector, Handler.cooperate.selector, Handler.cooperate.selector);
        (selectors[3], selectors[4]) = (Handler.actOutOfTurn.selector, Handler.wait.selector);
        (selectors[5], selectors[6], selectors[7]) =
        (Handler.dispute.selector, Handler.conclude.selector, Handler.takeMoney.selector);
        targets = new Selectors[](1);
        targets[0] = Selectors(address(handler), selectors);
    }

    function invariant_theBalanceEqualsWhatIsOwed() external view {
        require(handler.surplus() == 0);
    }

    function invariant_nobodyActsOutsideTheirRoleOrPhase() external view {
        require(!handler.trespassed());
    }

    /// forge-config: default.invariant.runs = 16
    function invariant_everyoneCanGetTheirMoneyOutAlone() external {
        require(handler.everyoneCanLeaveAlone());
    }
}
