// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Accusation, Kind, Model, Reason, Scores, Standing} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {vm} from "./Vm.sol";

contract CasesTest is Fixture {
    function test_threeHarmfulUpdatesInARowPunish() external {
        _start(4);
        Reason[4] memory reasons = [Reason.Harmful, Reason.Harmful, Reason.Unavailable, Reason.Harmful];
        for (uint256 i; i < 4; ++i) {
            require(_member(trainers[1]).standing == Standing.Good);
            _judge(1, reasons[i]);
        }
        require(_member(trainers[1]).standing == Standing.Punished && _reputation(trainers[1]) == -50);
        require(_saw(Events.Punished.selector, abi.encode(4, trainers[1])) && _now().eligible == 13);
    }

    function test_aHarmlessUpdateWipesTheStrikes() external {
        _start(4);
        _judge(1, Reason.Harmful);
        require(_member(trainers[1]).strikes == 1);
        _judge(1, Reason.Unhelpful);
        require(_member(trainers[1]).strikes == 0);
    }

    function test_aPunishmentNeedsTheAccusedsOwnSignatureOnThatUpdate() external {
        _start(4);
        for (uint256 i; i < 3; ++i) {
            Scores memory scores = _with(_even(15), 1, Reason.Poisoned);
            if (i == 0) scores.accusations = new Accusation[](0);
            if (i == 1) {
                scores.accusations[0].signature = _sign(trainers[0], Kind.Update, abi.encode(bytes32("update"), 99));
            }
            if (i == 2) scores.packedEntries[2 * 38 - 1] = "!";
            _refused(Errors.Unsigned.selector);
            _settle(scores, 7);
        }
        _settle(_with(_with(_even(15), 1, Reason.Poisoned), 3, Reason.Malformed), 3);
        require(_now().eligible == 5);
    }

    function test_anOwnerIsPunishedOnceAndOnlyForAWrongModelThatItSigned() external {
        _enrol(3);
        _refused(Errors.WrongModel.selector);
        _overrule(DIGEST, 3, DIGEST, _sign(owner, Kind.Model, abi.encode(Model(DIGEST, 0))));
        _refused(Errors.Unsigned.selector);
        _overrule(DIGEST, 3, "wrong", _sign(verifiers[0], Kind.Model, abi.encode(Model("wrong", 0))));
        for (uint256 round; round < 2; ++round) {
            bytes memory signature = _sign(owner, Kind.Model, abi.encode(Model("wrong", 0)));
            _overrule(DIGEST, 3, "wrong", signature);
            require(_saw(Events.Overruled.selector, abi.encode(round, Model("wrong", 0), signature)));
            _settle(_even(7), 3);
        }
        require(_member(owner).standing == Standing.Punished && _reputation(owner) == -50);
    }

    function test_withoutAnAppealTheStakeGoesToTheTreasury() external {
        address cheat = _punished();
        _refused(Errors.WrongStanding.selector);
        _join(1);
        _refuse(stranger, Errors.NothingToWithdraw.selector);
        tasks.payTreasury();
        vm.warp(_time() + REVIEW);
        _refuse(stranger, Errors.TooEarly.selector);
        tasks.lapse(id, cheat);
        vm.warp(_time() + 1);
        _refuse(cheat, Errors.TooLate.selector);
        tasks.appeal(id);
        tasks.lapse(id, cheat);
        require(_saw(Events.Slashed.selector, abi.encode(cheat, STAKE)) && !_member(cheat).staked);
        _refuse(stranger, Errors.WrongStanding.selector);
        tasks.lapse(id, cheat);
        tasks.payTreasury();
        require(TREASURY.balance == STAKE && tasks.treasuryBalance() == 0);
        require(_saw(Events.TreasuryPaid.selector, abi.encode(STAKE)));
    }

    function test_anAppealThatGetsNoRulingClears() external {
        address accused = _punished();
        _refuse(trainers[0], Errors.WrongStanding.selector);
        tasks.appeal(id);
        vm.warp(_time() + REVIEW);
        _by(accused);
        tasks.appeal(id);
        require(_saw(Events.Appealed.selector, abi.encode(accused)));
        require(_member(accused).caseDeadline == _time() + REVIEW);
        vm.warp(_time() + REVIEW + 1);
        _refuse(auditor, Errors.TooLate.selector);
        tasks.rule(id, accused, true);
        tasks.lapse(id, accused);
        require(_saw(Events.Cleared.selector, abi.encode(accused)) && _reputation(accused) == 0);
        require(_member(accused).standing == Standing.Good && _member(accused).strikes == 0);
        _join(1);
    }

    function test_onlyTheTasksAuditorRulesAndOnlyOnAnAppeal() external {
        address accused = _punished();
        _refuse(auditor, Errors.WrongStanding.selector);
        tasks.rule(id, accused, true);
        _by(accused);
        tasks.appeal(id);
        _refuse(accused, Errors.NotAuditor.selector);
        tasks.rule(id, accused, false);
        _by(auditor);
        tasks.rule(id, accused, true);
        require(_member(accused).standing == Standing.Slashed && tasks.treasuryBalance() == STAKE);
    }

    function test_aSanctionedMemberKeepsItsPayAndItsStakeWaitsForTheCase() external {
        _start(3);
        _refused(Errors.WrongPhase.selector);
        _sanction(verifiers[0]);
        _play(ROUNDS);
        _refused(Errors.WrongStanding.selector);
        _sanction(stranger);
        _sanction(verifiers[0]);
        require(_saw(Events.Sanctioned.selector, abi.encode(verifiers[0], auditor, "why")));
        _refused(Errors.WrongStanding.selector);
        _sanction(verifiers[0]);
        _sanction(owner);
        _certify(0);
        require(_withdraw(verifiers[0]) == ROUNDS * FEE);
        vm.warp(_time() + REVIEW + 1);
        tasks.lapse(id, verifiers[0]);
        tasks.lapse(id, owner);
        require(tasks.treasuryBalance() == VERIFIER_STAKE + BOND);
    }

    function test_erasureWaitsForTheEndAndForTheTrainersOwnCase() external {
        _toReview();
        _refused(Errors.WrongPhase.selector);
        _erase(trainers[0]);
        _sanction(trainers[1]);
        _certify(0);
        _refused(Errors.NotMember.selector);
        _erase(owner);
        _refused(Errors.WrongStanding.selector);
        _erase(trainers[1]);
        _erase(trainers[0]);
        require(_saw(Events.ErasureRequested.selector, abi.encode(trainers[0])));
        vm.warp(_time() + REVIEW + 1);
        tasks.lapse(id, trainers[1]);
        _erase(trainers[1]);
    }

    function _judge(uint256 seat, Reason reason) private {
        _settle(_with(_even(15), seat, reason), 3);
        _merge(DIGEST, 7);
    }

    function _punished() private returns (address) {
        _start(4);
        _judge(1, Reason.Poisoned);
        return trainers[1];
    }

    function _sanction(address account) private {
        _by(auditor);
        tasks.sanction(id, account, "why");
    }

    function _erase(address account) private {
        _by(account);
        tasks.requestErasure(id);
    }
}
