// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel} from "../contracts/solidity/decision/IDecisionModel.sol";

/// @notice An example of a contract that acts on a model's decision.
/// @dev A transaction's calldata is public, so send only features that may be.
contract Referrals {
    IDecisionModel public immutable model;
    mapping(bytes32 caseId => bool) public isReferred;

    constructor(IDecisionModel model_) {
        model = model_;
    }

    /// @notice Refers a case if the model chooses its second class. Reverts while the model is suspended.
    function assess(bytes32 caseId, int256[] calldata features) external {
        isReferred[caseId] = model.predict(features)[0] > 0;
    }
}
