// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "./DecisionModel.sol";
import {LANE, SIGNS, centre, readOut, requireLength, reserve, setWord, wordAt} from "./Lanes.sol";

/// @notice A ReLU network of any shape, in block floating point.
/// @dev A layer's activations share one exponent: the integer 2^exponent stands for 1. Before each layer they are
/// shifted down until they, and that 1, fit ACTIVATION_BITS. The encoder keeps each neuron's absolute weights below
/// 2^33 in sum, so no lane can overflow whatever the input, and precision does not fall with depth.
///
/// Parameters: a header (16 bits each, lowest first: inputs, widest layer, input range in bits, outputs, readout
/// shift), the scaler, the readout, then the layers. A layer is a header (16 bits each: groups of four neurons,
/// neurons or zero if it is the last, weights' exponent) and, for each group, a word of biases and one word per input.
contract MlpModel is DecisionModel {
    uint256 private constant ACTIVATION_BITS = 30;
    uint256 private constant INPUT_EXPONENT = 26;

    function _evaluate(uint256 parameters, int256[] memory features) internal pure override returns (int256[] memory) {
        // Sizes are 16-bit fields, and each exponent is checked before anything is taken from it.
        unchecked {
            uint256 header = wordAt(parameters);
            uint256 inputs = uint16(header);
            requireLength(features, inputs);
            uint256 activations = reserve(uint16(header >> 16));
            uint256 sums = reserve(uint16(header >> 18) & 0x3fff);

            uint256 magnitude = centre(features, parameters + 32, activations);
            uint256 exponent = INPUT_EXPONENT;
            if (magnitude >> ACTIVATION_BITS != 0) {
                require(magnitude >> uint16(header >> 32) == 0, OutOfRange());
                exponent -= _shrink(activations, inputs, magnitude);
            }

            uint256 readout = parameters + 32 + 32 * inputs;
            uint256 layer = readout + 32 + 32 * uint256(uint16(header >> 48));
            while (true) {
                uint256 shape = wordAt(layer);
                layer = _multiply(layer + 32, activations, inputs, 1 << exponent, sums, uint16(shape));
                inputs = uint16(shape >> 16);
                if (inputs == 0) break;
                exponent = _activate(sums, uint16(shape), activations, exponent + (shape >> 32));
            }
            return readOut(sums, uint16(header >> 48), readout, exponent + (header >> 64));
        }
    }

    /// @dev The encoder's input range keeps the shift within INPUT_EXPONENT.
    function _shrink(uint256 activations, uint256 count, uint256 magnitude) private pure returns (uint256 shift) {
        unchecked {
            while (magnitude >> (ACTIVATION_BITS + shift) != 0) ++shift;
            for (uint256 end = activations + 32 * count; activations < end; activations += 32) {
                setWord(activations, uint256(int256(wordAt(activations)) >> shift));
            }
        }
    }

    /// @dev sums[g] = SIGNS + one * biases[g] + sum of activations[i] * weights[g][i]
    function _multiply(uint256 weights, uint256 activations, uint256 inputs, uint256 one, uint256 sums, uint256 groups)
        private
        pure
        returns (uint256)
    {
        // An early return also stops solc from inlining the loop, which would spill its variables to memory.
        if (groups == 0) return weights;
        assembly ("memory-safe") {
            let unrolled := add(activations, shl(5, and(inputs, not(7))))
            for { groups := add(sums, shl(5, groups)) } 1 {} {
                let sum := add(SIGNS, mul(one, mload(weights)))
                weights := add(weights, 32)
                let a := activations
                for {} lt(a, unrolled) { a := add(a, 256) } {
                    sum := add(sum, mul(mload(weights), mload(a)))
                    sum := add(sum, mul(mload(add(weights, 32)), mload(add(a, 32))))
                    sum := add(sum, mul(mload(add(weights, 64)), mload(add(a, 64))))
                    sum := add(sum, mul(mload(add(weights, 96)), mload(add(a, 96))))
                    sum := add(sum, mul(mload(add(weights, 128)), mload(add(a, 128))))
                    sum := add(sum, mul(mload(add(weights, 160)), mload(add(a, 160))))
                    sum := add(sum, mul(mload(add(weights, 192)), mload(add(a, 192))))
                    sum := add(sum, mul(mload(add(weights, 224)), mload(add(a, 224))))
                    weights := add(weights, 256)
                }
                if and(inputs, 4) {
                    sum := add(sum, mul(mload(weights), mload(a)))
                    sum := add(sum, mul(mload(add(weights, 32)), mload(add(a, 32))))
                    sum := add(sum, mul(mload(add(weights, 64)), mload(add(a, 64))))
                    sum := add(sum, mul(mload(add(weights, 96)), mload(add(a, 96))))
                    weights := add(weights, 128)
                    a := add(a, 128)
                }
                if and(inputs, 2) {
                    sum := add(sum, mul(mload(weights), mload(a)))
                    sum := add(sum, mul(mload(add(weights, 32)), mload(add(a, 32))))
                    weights := add(weights, 64)
                    a := add(a, 64)
                }
                if and(inputs, 1) {
                    sum := add(sum, mul(mload(weights), mload(a)))
                    weights := add(weights, 32)
                }
                mstore(sums, sum)
                sums := add(sums, 32)
                if eq(sums, groups) { break }
            }
        }
        return weights;
    }

    /// @dev activations[j] = max(lane j, 0) >> shift, with the least shift from 26 up that makes them and 2^exponent fit.
    /// The encoder keeps `exponent` below 63.
    /// @return The exponent after that shift.
    function _activate(uint256 sums, uint256 groups, uint256 activations, uint256 exponent)
        private
        pure
        returns (uint256)
    {
        uint256 shift;
        // Both shifts of a constant are meant: a power of two, and a look-up table.
        // slither-disable-start incorrect-shift
        assembly ("memory-safe") {
            groups := add(sums, shl(5, groups))
            let magnitude := shl(exponent, 1)
            for { let g := sums } lt(g, groups) { g := add(g, 32) } {
                // A lifted lane has its top bit set exactly when it is not negative.
                let positive := and(mload(g), SIGNS)
                let rectified := and(mload(g), sub(positive, shr(63, positive)))
                magnitude := or(magnitude, rectified)
                mstore(g, rectified)
            }
            magnitude := or(magnitude, shr(128, magnitude))
            // shift = 26 + the bit length of the lanes' top byte. Hex digit k of the constant is the bit length of k.
            let top := byte(24, or(magnitude, shr(64, magnitude)))
            shift := shl(2, gt(top, 15))
            shift := add(add(shift, 26), and(shr(shl(2, shr(shift, top)), 0x4444444433332210), 15))
        }
        // slither-disable-end incorrect-shift
        require(shift <= exponent, OutOfRange());
        assembly ("memory-safe") {
            let mask := shr(shift, LANE)
            for {} lt(sums, groups) { sums := add(sums, 32) } {
                let lanes := shr(shift, mload(sums))
                mstore(activations, and(lanes, mask))
                mstore(add(activations, 32), and(shr(64, lanes), mask))
                mstore(add(activations, 64), and(shr(128, lanes), mask))
                mstore(add(activations, 96), shr(192, lanes))
                activations := add(activations, 128)
            }
            exponent := sub(exponent, shift)
        }
        return exponent;
    }
}
