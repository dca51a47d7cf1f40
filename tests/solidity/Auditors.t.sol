// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Approval, Change, Measures, Motion, Role} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {Wallet} from "./Mocks.sol";
import {vm} from "./Vm.sol";

contract AuditorsTest is Fixture {
    function test_oneAuditorOfTwoCannotRemoveTheOtherOrMoveTheTreasury() external {
        address other = _secondAuditor();
        require(_saw(Events.MotionPassed.selector, abi.encode(Change.AddAuditor, 0)));
        for (uint256 i; i < 2; ++i) {
            _back(other, Change.RemoveAuditor, auditor);
            _back(other, Change.SetTreasury, stranger);
        }
        require(_saw(Events.MotionBacked.selector, abi.encode(Change.SetTreasury, 0, other)));
        require(consortium.isAuditor(auditor) && consortium.treasury() == TREASURY && consortium.auditorCount() == 2);
        require(consortium.motion(Change.SetTreasury, stranger, 0).backers.length == 1);

        _refused(Errors.NotAuditor.selector);
        _back(owner, Change.SetTreasury, stranger);
        _back(auditor, Change.SetTreasury, stranger);
        require(consortium.treasury() == stranger && consortium.isAuditor(other));
        require(consortium.motion(Change.SetTreasury, stranger, 0).readyAt == 0);
    }

    function test_oneAuditorIsEnoughAfterTheDelay() external {
        address other = _secondAuditor();
        _back(auditor, Change.RemoveAuditor, other);
        vm.warp(_time() + DELAY - 1);
        _back(auditor, Change.RemoveAuditor, other);
        require(consortium.isAuditor(other));
        vm.warp(_time() + 1);
        _back(auditor, Change.RemoveAuditor, other);
        require(!consortium.isAuditor(other) && consortium.auditorCount() == 1);
    }

    function test_aVetoHoldsUntilTheMotionLapses() external {
        address other = _secondAuditor();
        _refuse(other, Errors.NoMotion.selector);
        consortium.veto(Change.RemoveAuditor, other, 0);
        _back(auditor, Change.RemoveAuditor, other);
        _refuse(owner, Errors.NotAuditor.selector);
        consortium.veto(Change.RemoveAuditor, other, 0);
        _by(other);
        consortium.veto(Change.RemoveAuditor, other, 0);
        require(_saw(Events.MotionVetoed.selector, abi.encode(Change.RemoveAuditor, 0, other)));

        vm.warp(_time() + 2 * DELAY);
        _back(auditor, Change.RemoveAuditor, other);
        require(consortium.isAuditor(other) && consortium.motion(Change.RemoveAuditor, other, 0).vetoed);
        vm.warp(_time() + 1);
        _back(auditor, Change.RemoveAuditor, other);
        Motion memory anew = consortium.motion(Change.RemoveAuditor, other, 0);
        require(consortium.isAuditor(other) && !anew.vetoed && anew.readyAt == _time() + DELAY);
    }

    function test_theVoteOfARemovedAuditorNoLongerCounts() external {
        (address second, address third) = (_secondAuditor(), _newAccount());
        _back(auditor, Change.AddAuditor, third);
        _back(second, Change.AddAuditor, third);
        _back(third, Change.SetTreasury, stranger);
        _back(auditor, Change.RemoveAuditor, third);
        _back(second, Change.RemoveAuditor, third);
        _back(second, Change.SetTreasury, stranger);
        require(!consortium.isAuditor(third) && consortium.treasury() == TREASURY);
    }

    function test_theLastAuditorStaysAndNoAuditorIsTheTreasury() external {
        _back(auditor, Change.AddAuditor, auditor);
        _back(auditor, Change.RemoveAuditor, stranger);
        _refused(Errors.LastAuditor.selector);
        _back(auditor, Change.RemoveAuditor, auditor);
        _refused(Errors.BadTreasury.selector);
        _back(auditor, Change.AddAuditor, TREASURY);
        _refused(Errors.BadTreasury.selector);
        _back(auditor, Change.SetTreasury, auditor);
        _refused(Errors.BadTreasury.selector);
        _back(auditor, Change.SetTreasury, address(0));
    }

    function test_anAuditorCannotTakeTheEscrowThroughKeysOfItsOwn() external {
        for (uint256 i; i < 3; ++i) {
            verifiers[i] = _admit(_newAccount(), Role.Verifier);
        }
        _approve();
        _refused(Errors.NotNamed.selector);
        _accept(0);
        _by(owner);
        tasks.cancel(id);
        require(_withdraw(owner) == ESCROW + BOND);
    }

    function test_noAuditorJudgesAnothersTask() external {
        address other = _secondAuditor();
        _start(3);
        _play(1);
        _refuse(other, Errors.NotMember.selector);
        tasks.halt(id, "");
        _refuse(other, Errors.NotMember.selector);
        tasks.expel(id, trainers[0], "");
        _refuse(other, Errors.NotMember.selector);
        tasks.handOver(id, other);
        _play(ROUNDS - 1);
        _refuse(other, Errors.NotMember.selector);
        tasks.certify(id, DIGEST, 0, Measures(9000, 0, 9000, 0, 0), 0);
        _refuse(other, Errors.NotMember.selector);
        tasks.reject(id, "", 0);
        _refuse(other, Errors.NotMember.selector);
        tasks.sanction(id, trainers[0], "");
    }

    function test_aTaskIsHandedOverAndBackButNeverToOneOfItsMembers() external {
        _back(auditor, Change.AddAuditor, owner);
        _refuse(owner, Errors.AlreadyMember.selector);
        tasks.approve(id, verifiers, Approval(0, 0, 0, "", 0));
        address other = _newAccount();
        _back(auditor, Change.AddAuditor, other);
        _back(owner, Change.AddAuditor, other);
        _approve();
        _refuse(auditor, Errors.NotAuditor.selector);
        tasks.handOver(id, stranger);
        _refuse(auditor, Errors.AlreadyMember.selector);
        tasks.handOver(id, owner);
        _by(auditor);
        tasks.handOver(id, other);
        require(_saw(Events.HandedOver.selector, abi.encode(other)) && _member(other).role == Role.Auditor);
        _by(other);
        tasks.handOver(id, auditor);
        require(tasks.summary(id).auditor == auditor);
    }

    function test_theTaskOfARemovedAuditorIsReassignedByMotion() external {
        address other = _secondAuditor();
        _toReview();
        _refuse(other, Errors.NotEntrusted.selector);
        tasks.reassign(id, other);
        _back(other, Change.RemoveAuditor, auditor);
        _back(auditor, Change.RemoveAuditor, auditor);
        _refused(Errors.NotAuditor.selector);
        _certify(0);
        _back(other, Change.ReassignTask, other);
        auditor = other;
        _certify(0);
    }

    function test_aWalletIsAnAuditorWhoseOperatorWorksButCannotVote() external {
        Wallet wallet = new Wallet();
        _back(auditor, Change.AddAuditor, address(wallet));
        wallet.run(address(consortium), abi.encodeCall(consortium.register, ("Ministry", 16, AGE)));
        wallet.run(address(consortium), abi.encodeCall(consortium.offerKey, (address(wallet), stranger)));
        _by(stranger);
        consortium.takeKey(address(wallet), AGE);
        _by(stranger);
        tasks.approve(id, verifiers, Approval(0, 0, 0, "", 0));
        require(tasks.summary(id).auditor == address(wallet));

        _refused(Errors.NotAuditor.selector);
        _back(stranger, Change.RemoveAuditor, auditor);
        _back(_rotate(_admit(auditor, Role.Auditor)), Change.RemoveAuditor, auditor);
        wallet.run(address(consortium), abi.encodeCall(consortium.back, (Change.RemoveAuditor, auditor, 0)));
        require(!consortium.isAuditor(auditor));
        wallet.run(address(consortium), abi.encodeCall(consortium.offerKey, (address(wallet), TREASURY)));
        require(consortium.keyOffer(address(wallet)).readyAt == _time());
    }
}
