// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "./DecisionModel.sol";
import {requireLength, wordAt} from "./Lanes.sol";

/// @notice One dot product per output, in full 256-bit arithmetic with the scaler folded into the weights.
/// @dev Parameters: a header (16 bits each, lowest first: inputs, outputs, shift), then for each output its bias and
/// its weights. The encoder keeps each sum within int256 for all features that fit int128.
contract LinearModel is DecisionModel {
    function _evaluate(uint256 parameters, int256[] calldata features)
        internal
        pure
        override
        returns (int256[] memory scores)
    {
        uint256 header = wordAt(parameters);
        requireLength(features, uint16(header));
        uint256 lifted;
        // scores[j] = (bias[j] + sum of features[i] * weights[j][i]) >> shift
        assembly ("memory-safe") {
            scores := mload(0x40)
            mstore(scores, and(shr(16, header), 0xffff))
            let last := add(scores, shl(5, mload(scores)))
            mstore(0x40, add(last, 32))
            let end := add(features.offset, shl(5, features.length))
            for { let score := scores } lt(score, last) {} {
                parameters := add(parameters, 32)
                let sum := mload(parameters)
                for { let source := features.offset } lt(source, end) { source := add(source, 32) } {
                    parameters := add(parameters, 32)
                    let feature := calldataload(source)
                    lifted := or(lifted, add(feature, 0x80000000000000000000000000000000))
                    sum := add(sum, mul(feature, mload(parameters)))
                }
                score := add(score, 32)
                mstore(score, sar(shr(32, header), sum))
            }
        }
        require(lifted >> 128 == 0, OutOfRange());
    }
}
