// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Approval, Phase, Progress, Role, Summary, Terms} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {vm} from "./Vm.sol";

contract EnrolmentTest is Fixture {
    function test_aProposalTakesTheEscrowAndTheBondFromAnAdmittedOwner() external {
        Summary memory facts = tasks.summary(id);
        require(id == 1 && facts.owner == owner && facts.unspent == ESCROW && facts.proposedAt == _time());
        require(_now().phase == Phase.Proposed && _now().deadline == _time() + REVIEW && _member(owner).staked);
        require(_saw(Events.Proposed.selector, "") && _saw(Events.Named.selector, abi.encode(verifiers[2])));
        (,, uint256 time) = tasks.progress(id);
        require(address(vault).balance == ESCROW + BOND && time == _time());
        _refuse(owner, Errors.WrongPayment.selector);
        tasks.propose{value: ESCROW + BOND - 1}(_terms(), verifiers);
        _refuse(trainers[0], Errors.NotAdmitted.selector);
        tasks.propose{value: ESCROW + BOND}(_terms(), verifiers);
    }

    function test_onlyAnAuditorApprovesOnceWithAWholePanelOfDifferentVerifiers() external {
        Approval memory approval;
        _refuse(stranger, Errors.NotAuditor.selector);
        tasks.approve(id, verifiers, approval);
        _refuse(auditor, Errors.WrongPanelSize.selector);
        tasks.approve(id, _only(verifiers[0]), approval);
        address[] memory panel = verifiers;
        panel[2] = panel[0];
        _refuse(auditor, Errors.AlreadyMember.selector);
        tasks.approve(id, panel, approval);
        panel[2] = trainers[0];
        _refuse(auditor, Errors.NotAdmitted.selector);
        tasks.approve(id, panel, approval);

        _approve();
        Summary memory facts = tasks.summary(id);
        require(facts.approval.sealedKey == "key" && facts.verifiers[2] == verifiers[2] && facts.auditor == auditor);
        require(_saw(Events.Approved.selector, abi.encode(auditor, 1)) && _now().deadline == _time() + ENROL);
        _refused(Errors.WrongPhase.selector);
        _approve();
    }

    function test_suspendedMembersAreNotApprovedAndNeitherEnterNorRejoin() external {
        _setAdmitted(owner, false);
        _refused(Errors.NotAdmitted.selector);
        _approve();
        _setAdmitted(owner, true);
        _approve();
        _setAdmitted(verifiers[0], false);
        _refused(Errors.NotAdmitted.selector);
        _accept(0);
        _join(0);
        _leave(0);
        _setAdmitted(trainers[0], false);
        _refused(Errors.NotAdmitted.selector);
        _join(0);
    }

    function test_trainingStartsWhenAllHaveStaked() external {
        _refused(Errors.WrongPhase.selector);
        _join(0);
        _approve();
        _refuse(trainers[0], Errors.WrongPayment.selector);
        tasks.join{value: STAKE + 1}(id, 0);
        _refuse(verifiers[0], Errors.WrongPayment.selector);
        tasks.accept{value: STAKE}(id);
        _refuse(trainers[0], Errors.NotMember.selector);
        tasks.accept{value: VERIFIER_STAKE}(id);
        for (uint256 i; i < 3; ++i) {
            _accept(i);
            require(_now().phase == Phase.Enrolling);
            _join(i);
        }
        require(_saw(Events.Joined.selector, abi.encode(trainers[2], Role.Trainer)));
        Progress memory current = _now();
        require(current.phase == Phase.Aggregate && current.majority == 2 && current.deadline == _time() + PHASE);
        require(current.eligible == 7 && current.returning == 7 && current.accepted == 0 && current.round == 0);
    }

    function test_theOwnerNamesWhoMayTrain() external {
        Terms memory terms = _terms();
        terms.namesTrainers = true;
        _propose(terms);
        _approve();
        _refused(Errors.NotNamed.selector);
        _join(0);
        _refuse(auditor, Errors.NotMember.selector);
        tasks.name(id, trainers);
        _by(owner);
        tasks.name(id, trainers);
        _join(0);
    }

    function test_nobodyHoldsTwoRoles() external {
        _register(stranger, 12);
        _setAdmitted(stranger, true);
        verifiers[0] = trainers[0] = stranger;
        _approve();
        _refused(Errors.AlreadyMember.selector);
        _join(0);
    }

    function test_theRosterHas128Seats() external {
        _approve();
        for (uint256 i; i <= 128; ++i) {
            trainers[0] = _admit(_newAccount(), Role.Trainer);
            if (i == 128) _refused(Errors.RosterFull.selector);
            _join(0);
        }
        require(_now().enrolled == type(uint128).max && _member(verifiers[0]).role == Role.Verifier);
    }

    function test_aFileIsFixedOnceTrainingStarts() external {
        _approve();
        _by(trainers[0]);
        tasks.join{value: STAKE}(id, "first");
        for (uint256 i; i < 3; ++i) {
            _join(i);
            _accept(i);
        }
        require(_saw(Events.DataCommitted.selector, abi.encode(trainers[0], bytes32("file"))));
        _refuse(trainers[0], Errors.DataFixed.selector);
        tasks.join(id, "third");
        _join(0);
        _join(3);
    }

    function test_onlyTheOwnerCancelsAndOnlyBeforeTraining() external {
        _approve();
        _join(0);
        _refuse(trainers[0], Errors.NotMember.selector);
        tasks.cancel(id);
        _by(owner);
        tasks.cancel(id);
        require(_saw(Events.Cancelled.selector, "") && _withdraw(trainers[0]) == STAKE);
        _propose(_terms());
        _enrol(3);
        _refuse(owner, Errors.WrongPhase.selector);
        tasks.cancel(id);
    }

    function test_aTrainerThatLeavesBeforeTrainingGetsItsStakeAtOnce() external {
        _approve();
        _accept(1);
        _join(0);
        _refused(Errors.NothingToWithdraw.selector);
        _withdraw(trainers[0]);
        _refused(Errors.NothingToWithdraw.selector);
        _withdraw(verifiers[1]);
        _refuse(verifiers[1], Errors.NotMember.selector);
        tasks.optOut(id);
        _leave(0);
        require(_saw(Events.Left.selector, abi.encode(trainers[0])) && _now().returning == 0);
        require(_withdraw(trainers[0]) == STAKE && _now().eligible == 0);
        _join(0);
        require(trainers[0].balance == PURSE - STAKE && tasks.summary(id).trainers.length == 1);
    }

    function test_atTheDeadlineTrainingStartsWithThePolicysLeastOrTheTaskExpires() external {
        Terms memory terms = _terms();
        terms.trainersToStart = 4;
        for (uint256 count = 2; count <= 3; ++count) {
            _propose(terms);
            _enrol(count);
            require(tasks.endsAt(id) == _time() + ENROL);
            vm.warp(_now().deadline);
            _refuse(stranger, Errors.TooEarly.selector);
            tasks.advance(id);
            _expire();
            require(_now().phase == (count == 3 ? Phase.Aggregate : Phase.Expired));
        }
        require(_saw(Events.Expired.selector, ""));
    }

    function test_anyAuditorRejectsAProposalAndNoneARunningTask() external {
        address other = _secondAuditor();
        _refuse(stranger, Errors.NotAuditor.selector);
        tasks.reject(id, "no", 0);
        _by(other);
        tasks.reject(id, "no", 0);
        require(_saw(Events.Rejected.selector, abi.encode(other, "no", 0)) && _withdraw(owner) == ESCROW + BOND);
        _propose(_terms());
        _start(3);
        _refuse(auditor, Errors.WrongPhase.selector);
        tasks.reject(id, "no", 0);
        _play(ROUNDS);
        _by(auditor);
        tasks.reject(id, "no", 0);
        require(_now().phase == Phase.Rejected);
    }
}
