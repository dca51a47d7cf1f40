// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "./DecisionModel.sol";
import {requireLength, wordAt} from "./Lanes.sol";

/// @notice One dot product per output, in full 256-bit arithmetic with the scaler folded into the weights.
/// @dev Parameters: a header (16 bits each, lowest first: inputs, outputs, shift), then for each output its bias and
/// its weights. The encoder keeps each sum within int256 for all features that fit int128.
contract LinearModel is DecisionModel {
    uint256 private constant LIFT = 0x80000000000000000000000000000000;

    function _evaluate(uint256 parameters, int256[] memory features)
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
            let size := shl(5, mload(features))
            for { let score := scores } lt(score, last) { parameters := add(parameters, size) } {
                parameters := add(parameters, 32)
                let sum := mload(parameters)
                let offset := size
                if and(offset, 32) {
                    let feature := mload(add(features, offset))
                    lifted := or(lifted, add(feature, LIFT))
                    sum := add(sum, mul(feature, mload(add(parameters, offset))))
                    offset := sub(offset, 32)
                }
                for {} offset { offset := sub(offset, 64) } {
                    let source := add(features, offset)
                    let weight := add(parameters, offset)
                    let feature := mload(source)
                    let before := mload(sub(source, 32))
                    lifted := or(lifted, or(add(feature, LIFT), add(before, LIFT)))
                    sum := add(sum, add(mul(feature, mload(weight)), mul(before, mload(sub(weight, 32)))))
                }
                score := add(score, 32)
                mstore(score, sar(shr(32, header), sum))
            }
        }
        require(lifted >> 128 == 0, OutOfRange());
    }
}
