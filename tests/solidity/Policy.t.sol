// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Measures, Policy, Terms} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";

contract PolicyTest is Fixture {
    function test_onlyAnAuditorAddsAVersionAndAnApprovedTaskKeepsItsOwn() external {
        Policy memory strict = _policy();
        strict.minQuality = 9999;
        _toReview();
        _refuse(owner, Errors.NotAuditor.selector);
        consortium.setPolicy(strict);
        _setPolicy(strict);
        require(_saw(Events.PolicySet.selector, abi.encode(2, auditor)) && consortium.policyVersion() == 2);
        require(consortium.policy(1).minQuality == 5000 && consortium.policy(2).minQuality == 9999);
        _certify(0);
    }

    function test_aProposalIsApprovedUnderThePolicyOfThatMoment() external {
        Policy memory strict = _policy();
        strict.minTrainers = 4;
        _setPolicy(strict);
        _refused(Errors.AgainstPolicy.selector);
        _approve();
    }

    function test_aPolicyStaysWithinItsBounds() external {
        for (uint256 i; i < 7; ++i) {
            Policy memory policy = _policy();
            if (i == 0) policy.minTrainers = 0;
            if (i == 1) policy.minTrainers = 129;
            if (i == 2) policy.minVerifiers = 0;
            if (i == 3) policy.minVerifiers = 16;
            if (i == 4) policy.minPhaseSeconds = 0;
            if (i == 5) policy.reviewSeconds = 0;
            if (i == 6) policy.reviewSeconds = 90 days + 1;
            _refused(Errors.BadPolicy.selector);
            _setPolicy(policy);
        }
        Policy memory widest = _policy();
        (widest.minTrainers, widest.minVerifiers, widest.reviewSeconds) = (128, 15, 90 days);
        _setPolicy(widest);
    }

    function test_termsCannotHoldAStakeForLong() external {
        for (uint256 i; i < 6; ++i) {
            Terms memory terms = _terms();
            if (i == 0) terms.rounds = 0;
            if (i == 1) terms.verifiers = 16;
            if (i == 2) terms.trainersToStart = 129;
            if (i == 3) terms.phaseSeconds = 30 days + 1;
            if (i == 4) terms.waitSeconds = 90 days + 1;
            if (i == 5) terms.enrolSeconds = 365 days + 1;
            _refused(Errors.BadTerms.selector);
            _propose(terms);
        }
        Terms memory widest = _terms();
        (widest.verifiers, widest.trainersToStart) = (15, 128);
        (widest.phaseSeconds, widest.waitSeconds, widest.enrolSeconds) = (30 days, 90 days, 365 days);
        _propose(widest);
    }

    function test_eachTermIsHeldToThePolicy() external {
        for (uint256 i; i < 10; ++i) {
            Terms memory terms = _terms();
            if (i == 0) --terms.roundReward;
            if (i == 1) --terms.verifierFee;
            if (i == 2) --terms.trainerStake;
            if (i == 3) --terms.verifierStake;
            if (i == 4) --terms.ownerBond;
            if (i == 5) terms.trainersToStart = 2;
            if (i == 6) terms.verifiers = 2;
            if (i == 7) terms.phaseSeconds = 59;
            if (i == 8) terms.epsilon = 8001;
            if (i == 9) terms.epsilon = 0;
            _refused(Errors.AgainstPolicy.selector);
            _propose(terms);
        }
    }

    function test_aTaskWithoutNoiseNeedsThePolicysLeave() external {
        (Policy memory lax, Terms memory terms) = (_policy(), _terms());
        (lax.maxEpsilon, terms.epsilon) = (0, 0);
        _setPolicy(lax);
        _propose(terms);
    }

    function test_aTaskIsUnpaidOnlyIfAllItsAmountsAreZero() external {
        for (uint256 i; i < 6; ++i) {
            Terms memory terms = _terms();
            terms.roundReward = i == 0 ? REWARD : 0;
            terms.verifierFee = i == 1 ? FEE : 0;
            terms.trainerStake = i == 2 ? STAKE : 0;
            terms.verifierStake = i == 3 ? VERIFIER_STAKE : 0;
            terms.ownerBond = i == 4 ? BOND : 0;
            if (i < 5) _refused(Errors.AgainstPolicy.selector);
            _propose(terms);
        }
        _toReview();
        _certify(0);
        require(_withdraw(trainers[0]) == 0 && trainers[0].balance == PURSE && _reputation(trainers[0]) == 4);
    }

    function test_aCertificateNeedsEachMeasure() external {
        _toReview();
        Measures[5] memory short = [
            Measures(4999, 0, 9000, 0, 0),
            Measures(9000, 2001, 9000, 0, 0),
            Measures(9000, 0, 2999, 0, 0),
            Measures(9000, 0, 9000, 1001, 0),
            Measures(9000, 0, 9000, 0, 1501)
        ];
        for (uint256 i; i < 5; ++i) {
            _refuse(auditor, Errors.AgainstPolicy.selector);
            tasks.certify(id, DIGEST, 0, short[i], 0);
        }
    }
}
