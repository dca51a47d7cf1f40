// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol";
import {ModelRegistry} from "../../contracts/solidity/governance/ModelRegistry.sol";
import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import "../../contracts/solidity/governance/Types.sol";
import {Fixture, vm} from "./Fixture.sol";

/// A trainer that tries to withdraw again while it is being paid.
contract Greedy {
    Tasks private immutable tasks;
    uint256 public attempts;

    constructor(Tasks tasks_) {
        tasks = tasks_;
    }

    receive() external payable {
        ++attempts;
        try tasks.withdraw(1, payable(this)) {} catch {}
    }
}

contract Refusing {}

contract TasksTest is Fixture {
    function setUp() external {
        _found();
        trainers[3] = _admit(address(new Greedy(tasks)), Role.Trainer);
        vm.prank(AUDITOR);
        tasks.approve(ID, verifiers, Approval(0, 0, 0, ""));
        for (uint256 i; i < 7; ++i) {
            vm.prank(i < 4 ? trainers[i] : verifiers[i - 4]);
            if (i < 4) tasks.join{value: STAKE}(ID);
            else tasks.accept{value: STAKE}(ID);
        }
        _aggregate(DIGEST);
    }

    function test_reentrancyIsPaidOnce() external {
        _round(Reason.Accepted);
        uint256 expected = trainers[3].balance + REWARD * 2000 / 8100;
        _withdraw(trainers[3]);
        require(trainers[3].balance == expected && Greedy(payable(trainers[3])).attempts() == 1);
    }

    function test_aRecipientThatRevertsChangesNothing() external {
        _round(Reason.Accepted);
        (uint256 earned, address refusing) = (tasks.member(ID, trainers[0]).earned, address(new Refusing()));
        vm.expectRevert();
        vm.prank(trainers[0]);
        tasks.withdraw(ID, payable(refusing));
        require(earned != 0 && tasks.member(ID, trainers[0]).earned == earned);
    }

    function test_threeStrikesPunishAndLeavingResetsNothing() external {
        _round(Reason.Harmful);
        _round(Reason.Harmful);
        vm.prank(trainers[0]);
        tasks.optOut(ID);
        vm.prank(trainers[0]);
        tasks.join(ID);
        require(tasks.member(ID, trainers[0]).standing == Standing.Good);
        _round(Reason.Harmful);
        require(tasks.member(ID, trainers[0]).standing == Standing.Punished && _progress().roster == 0xE);
    }

    function test_aZeroScoreOrAMissingBlobCostsNothing() external {
        _round(Reason.Unavailable);
        _round(Reason.Unhelpful);
        _round(Reason.Unhelpful);
        _round(Reason.UnusualInputs);
        require(
            tasks.member(ID, trainers[0]).standing == Standing.Good
                && consortium.participant(trainers[0]).reputation == 0
        );
    }

    function test_aPunishmentGatesEntryToLaterTasks() external {
        _round(Reason.Malformed);
        vm.prank(OWNER);
        uint256 next = tasks.propose{value: DEPOSIT}(_terms());
        vm.prank(AUDITOR);
        tasks.approve(next, verifiers, Approval(0, 0, 0, ""));
        vm.expectPartialRevert(ReputationTooLow.selector);
        vm.prank(trainers[0]);
        tasks.join{value: STAKE}(next);
    }

    function testFuzz_aLapsedCaseGoesAgainstWhoeverFailedToAct(bool appealed) external {
        _round(Reason.Malformed);
        if (appealed) {
            vm.prank(trainers[0]);
            tasks.appeal(ID);
        }
        vm.expectPartialRevert(TooEarly.selector);
        tasks.lapse(ID, trainers[0]);
        vm.warp(vm.getBlockTimestamp() + 7 days + 1);
        tasks.lapse(ID, trainers[0]);
        require(tasks.treasuryBalance() == (appealed ? 0 : STAKE));
        require(consortium.participant(trainers[0]).reputation == (appealed ? int32(0) : -50));
    }

    function test_aDeadTrainerCostsOneDeadline() external {
        for (uint256 i; i < 3; ++i) {
            vm.prank(trainers[i]);
            tasks.submit(ID, 1, 0);
        }
        vm.warp(_progress().deadline + 1);
        tasks.advance(ID);
        _judge(_verdict(3, Reason.Accepted));
        _aggregate(DIGEST);
        _round(Reason.Accepted);
        require(_progress().round == 3 && tasks.member(ID, trainers[3]).standing == Standing.Good);
    }

    function test_aCopiedCommitmentCannotBeRevealed() external {
        uint256[] memory verdict = _verdict(_submit(), Reason.Accepted);
        bytes32 commitment = _commitment(verifiers[0], verdict);
        for (uint256 i; i < 3; ++i) {
            vm.prank(verifiers[i]);
            tasks.commit(ID, 1, commitment);
        }
        vm.expectPartialRevert(BadReveal.selector);
        vm.prank(verifiers[1]);
        tasks.reveal(ID, 1, verdict, 0);
    }

    function test_aWrongAggregateIsReplacedAndPunished() external {
        _judge(_verdict(_submit(), Reason.Accepted));
        _aggregate(keccak256("wrong"));
        require(_progress().modelDigest == DIGEST && tasks.member(ID, OWNER).standing == Standing.Punished);
    }

    function test_onlyCertifiedCodeIsPublishedAndOnlyAModelThatMeetsThePolicyIsCertified() external {
        ModelRegistry registry = new ModelRegistry(tasks);
        for (uint256 i; i < ROUNDS; ++i) {
            _round(Reason.Accepted);
        }
        vm.expectPartialRevert(AgainstPolicy.selector);
        vm.prank(AUDITOR);
        tasks.certify(ID, DIGEST, keccak256("code"), Measures(4999, 0, 0), 0);
        vm.expectPartialRevert(NotCertified.selector);
        vm.prank(OWNER);
        registry.publish(ID, "code");
        vm.prank(AUDITOR);
        tasks.certify(ID, DIGEST, keccak256("code"), Measures(5000, 0, 0), 0);
        vm.expectPartialRevert(NotCertified.selector);
        vm.prank(OWNER);
        registry.publish(ID, "other code");
    }

    function test_theLastAuditorStays() external {
        vm.expectPartialRevert(LastAuditor.selector);
        vm.prank(AUDITOR);
        consortium.setAuditor(AUDITOR, false);
    }

    function _round(Reason first) private {
        _judge(_verdict(_submit(), first));
        _aggregate(DIGEST);
    }

    function _submit() private returns (uint256 updates) {
        Progress memory current = _progress();
        for (uint256 seat; seat < 4; ++seat) {
            if ((current.roster >> seat) & 1 == 0) continue;
            vm.prank(trainers[seat]);
            tasks.submit(ID, current.round, 0);
            ++updates;
        }
    }

    function _judge(uint256[] memory verdict) private {
        uint256 round = _progress().round;
        for (uint256 i; i < 6; ++i) {
            bytes32 commitment = _commitment(verifiers[i % 3], verdict);
            vm.prank(verifiers[i % 3]);
            if (i < 3) tasks.commit(ID, round, commitment);
            else tasks.reveal(ID, round, verdict, 0);
        }
    }

    function _aggregate(bytes32 posted) private {
        uint256 round = _progress().round;
        vm.prank(OWNER);
        tasks.post(ID, round, posted, 0);
        for (uint256 i; i < 2; ++i) {
            vm.prank(verifiers[i]);
            tasks.endorse(ID, round, DIGEST, 0);
        }
    }

    function _withdraw(address account) private {
        vm.prank(account);
        tasks.withdraw(ID, payable(account));
    }
}
