// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Errors.sol";
import {MAX_TRAINERS, MAX_VERIFIERS, Measures, Policy, Terms} from "./Types.sol";

/// @notice What a policy may demand, and what it demands of a task. The limits on time bound how long a stake is held.
library Policies {
    function requireSound(Policy memory policy) internal pure {
        require(policy.minTrainers != 0 && policy.minTrainers <= MAX_TRAINERS, BadPolicy());
        require(policy.minVerifiers != 0 && policy.minVerifiers <= MAX_VERIFIERS, BadPolicy());
        require(policy.minPhaseSeconds != 0, BadPolicy());
        require(policy.reviewSeconds != 0 && policy.reviewSeconds <= 90 days, BadPolicy());
    }

    function requireAllows(Policy storage policy, Terms calldata terms) internal view {
        require(terms.rounds != 0, BadTerms());
        require(terms.verifiers <= MAX_VERIFIERS && terms.trainersToStart <= MAX_TRAINERS, BadTerms());
        require(terms.phaseSeconds <= 30 days && terms.waitSeconds <= 90 days, BadTerms());
        require(terms.enrolSeconds <= 365 days, BadTerms());
        if (_isPaid(terms)) {
            _requireAtLeast("round reward", terms.roundReward, policy.minRoundReward);
            _requireAtLeast("verifier fee", terms.verifierFee, policy.minVerifierFee);
            _requireAtLeast("trainer stake", terms.trainerStake, policy.minTrainerStake);
            _requireAtLeast("verifier stake", terms.verifierStake, policy.minVerifierStake);
            _requireAtLeast("owner bond", terms.ownerBond, policy.minOwnerBond);
        }
        _requireAtLeast("number of trainers", terms.trainersToStart, policy.minTrainers);
        _requireAtLeast("number of verifiers", terms.verifiers, policy.minVerifiers);
        _requireAtLeast("phase length", terms.phaseSeconds, policy.minPhaseSeconds);
        bool privateEnough = policy.maxEpsilon == 0 || (terms.epsilon != 0 && terms.epsilon <= policy.maxEpsilon);
        require(privateEnough, AgainstPolicy("privacy budget", terms.epsilon, policy.maxEpsilon));
    }

    function requireMetBy(Policy storage policy, Measures calldata measured) internal view {
        _requireAtLeast("quality", measured.quality, policy.minQuality);
        _requireAtLeast("robustness", measured.robustness, policy.minRobustness);
        _requireAtMost("group gap", measured.groupGap, policy.maxGroupGap);
        _requireAtMost("gap in error rates", measured.errorGap, policy.maxErrorGap);
        _requireAtMost("gap in the share selected", measured.selectionGap, policy.maxSelectionGap);
    }

    function _isPaid(Terms calldata terms) private pure returns (bool) {
        return terms.roundReward != 0 || terms.verifierFee != 0 || terms.trainerStake != 0 || terms.verifierStake != 0
            || terms.ownerBond != 0;
    }

    function _requireAtMost(string memory term, uint256 offered, uint256 limit) private pure {
        require(offered <= limit, AgainstPolicy(term, offered, limit));
    }

    function _requireAtLeast(string memory term, uint256 offered, uint256 limit) private pure {
        require(offered >= limit, AgainstPolicy(term, offered, limit));
    }
}
