// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel} from "../contracts/solidity/decision/IDecisionModel.sol";

/// @notice An example of a contract that acts on a model's decision.
/// @dev A transaction's calldata is public, so send only features that may be.
contract Referrals {
    IDecisionModel public immutable model;
    /// @notice The task's operating point, as log-odds.
    int256 public immutable threshold;
    mapping(bytes32 caseId => bool) public isReferred;

    constructor(IDecisionModel model_) {
        int256[] memory thresholds = model_.thresholds();
        (model, threshold) = (model_, thresholds.length == 0 ? int256(0) : thresholds[0]);
    }

    /// @notice Refers a case if the model chooses its second class. Reverts while the model is suspended.
    function assess(bytes32 caseId, int256[] calldata features) external {
        isReferred[caseId] = model.predict(features)[0] > threshold;
    }
}
