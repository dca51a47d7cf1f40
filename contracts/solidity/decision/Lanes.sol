// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel} from "./IDecisionModel.sol";

// Memory and fixed-point helpers of the engines. A word holds four signed 64-bit lanes, lowest first, so that one
// multiplication serves four outputs. Sums start from SIGNS, which lifts each lane by 2^63; the encoder keeps every
// lane's sum within that, so no lane ever borrows from its neighbour.
uint256 constant SIGNS = 0x8000000000000000800000000000000080000000000000008000000000000000;
uint256 constant LANE = 0xffffffffffffffff;

function wordAt(uint256 pointer) pure returns (uint256 value) {
    assembly ("memory-safe") {
        value := mload(pointer)
    }
}

function setWord(uint256 pointer, uint256 value) pure {
    assembly ("memory-safe") {
        mstore(pointer, value)
    }
}

/// Reserves memory without clearing it.
function reserve(uint256 words) pure returns (uint256 pointer) {
    assembly ("memory-safe") {
        pointer := mload(0x40)
        mstore(0x40, add(pointer, shl(5, words)))
    }
}

/// Writes (features[i] >> shift) - centre to `target`, where each word of `scaler` is centre << 8 | shift.
/// @return magnitude Has the bit length of the largest result, a negative result v counting as -v - 1.
function centre(int256[] memory features, uint256 scaler, uint256 target) pure returns (uint256 magnitude) {
    assembly ("memory-safe") {
        // If a difference wraps, it is near 2^255 in size and the caller's range check refuses it.
        let end := add(target, shl(5, mload(features)))
        for {} lt(add(target, 96), end) { target := add(target, 128) } {
            let column := mload(scaler)
            let value := sub(sar(and(column, 0xff), mload(add(features, 32))), sar(8, column))
            magnitude := or(magnitude, xor(value, sar(255, value)))
            mstore(target, value)
            column := mload(add(scaler, 32))
            value := sub(sar(and(column, 0xff), mload(add(features, 64))), sar(8, column))
            magnitude := or(magnitude, xor(value, sar(255, value)))
            mstore(add(target, 32), value)
            column := mload(add(scaler, 64))
            value := sub(sar(and(column, 0xff), mload(add(features, 96))), sar(8, column))
            magnitude := or(magnitude, xor(value, sar(255, value)))
            mstore(add(target, 64), value)
            column := mload(add(scaler, 96))
            features := add(features, 128)
            value := sub(sar(and(column, 0xff), mload(features)), sar(8, column))
            magnitude := or(magnitude, xor(value, sar(255, value)))
            mstore(add(target, 96), value)
            scaler := add(scaler, 128)
        }
        for {} lt(target, end) { target := add(target, 32) } {
            features := add(features, 32)
            let column := mload(scaler)
            let value := sub(sar(and(column, 0xff), mload(features)), sar(8, column))
            magnitude := or(magnitude, xor(value, sar(255, value)))
            mstore(target, value)
            scaler := add(scaler, 32)
        }
    }
}

/// scores[j] = (lane j of `sums` * multiplier >> shift) + bias[j], where `readout` is the multiplier, then the biases.
function readOut(uint256 sums, uint256 outputs, uint256 readout, uint256 shift) pure returns (int256[] memory scores) {
    assembly ("memory-safe") {
        scores := mload(0x40)
        mstore(scores, outputs)
        let multiplier := mload(readout)
        for { let j := 0 } lt(j, outputs) {} {
            let lane := and(shr(shl(6, and(j, 3)), mload(add(sums, shl(5, shr(2, j))))), LANE)
            j := add(j, 1)
            let scaled := sar(shift, mul(sub(lane, 0x8000000000000000), multiplier))
            mstore(add(scores, shl(5, j)), add(scaled, mload(add(readout, shl(5, j)))))
        }
        mstore(0x40, add(scores, shl(5, add(outputs, 1))))
    }
}

function requireLength(int256[] memory features, uint256 expected) pure {
    require(features.length == expected, IDecisionModel.WrongLength(features.length, expected));
}
