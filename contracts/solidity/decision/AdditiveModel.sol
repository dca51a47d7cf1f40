// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "./DecisionModel.sol";
import {requireLength, wordAt} from "./Lanes.sol";

/// @notice A sum of curves, one for each feature. Each is straight between its knots, and flat beyond them.
/// @dev Parameters: a header (16 bits each, lowest first: inputs, outputs) and the biases. Then, for each feature, the
/// number of its knots and, for each knot in rising order, its place and the curve's value there for each output.
contract AdditiveModel is DecisionModel {
    function _evaluate(uint256 parameters, int256[] memory features)
        internal
        pure
        override
        returns (int256[] memory scores)
    {
        requireLength(features, uint16(wordAt(parameters)));
        scores = new int256[](wordAt(parameters) >> 16);
        // The encoder keeps places and values below 2^126, so no product or sum overflows.
        unchecked {
            uint256 stride = 32 + 32 * scores.length;
            for (uint256 j; j < scores.length; ++j) {
                scores[j] = _at(parameters + 32 + 32 * j);
            }
            parameters += stride;
            for (uint256 i; i < features.length; ++i) {
                uint256 left = parameters + 32;
                parameters = left + stride * wordAt(parameters);
                _addCurve(scores, features[i], left, parameters - stride, stride);
            }
        }
    }

    function _addCurve(int256[] memory scores, int256 x, uint256 left, uint256 last, uint256 stride) private pure {
        unchecked {
            if (x < _at(left)) x = _at(left);
            if (x > _at(last)) x = _at(last);
            uint256 right = left + stride;
            while (x > _at(right)) (left, right) = (right, right + stride);
            (int256 along, int256 width) = (x - _at(left), _at(right) - _at(left));
            for (uint256 j; j < scores.length; ++j) {
                int256 start = _at(left + 32 + 32 * j);
                scores[j] += start + (_at(right + 32 + 32 * j) - start) * along / width;
            }
        }
    }

    function _at(uint256 pointer) private pure returns (int256) {
        return int256(wordAt(pointer));
    }
}
