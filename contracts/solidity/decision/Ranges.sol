// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel} from "./IDecisionModel.sol";
import {wordAt} from "./Lanes.sol";

// A task's schema gives each feature a usual range, within which the model holds it, and a possible one, outside which
// the model refuses to answer. A range is one word: its low end (128 bits, signed), then its width (128 bits).
//
// The ranges are the number of features, their usual ranges, and their possible ones. Each list is padded to a
// multiple of four with ranges that hold zero.

uint256 constant WIDTH = 0xffffffffffffffffffffffffffffffff;
uint256 constant IMPOSSIBLE = 0xb10e1cbc; // IDecisionModel.Impossible.selector

/// The bytes of one list.
function listBytes(uint256 ranges) pure returns (uint256) {
    // The count is at most the 16 bits that every engine allows its inputs.
    unchecked {
        return ((wordAt(ranges) + 3) >> 2) << 7;
    }
}

/// Copies the features, followed by zeros up to a multiple of four.
function padded(int256[] calldata features) pure returns (int256[] memory copy) {
    assembly ("memory-safe") {
        copy := mload(0x40)
        mstore(copy, features.length)
        let size := shl(5, features.length)
        calldatacopy(add(copy, 32), features.offset, size)
        let end := add(add(copy, 32), size)
        calldatacopy(end, calldatasize(), 96)
        mstore(0x40, add(end, 96))
    }
}

/// Moves each unusual feature to the nearer end of its usual range, and reverts if one is impossible.
function hold(int256[] memory features, uint256 ranges) pure {
    require(features.length == wordAt(ranges), IDecisionModel.WrongLength(features.length, wordAt(ranges)));
    uint256 size = listBytes(ranges);
    // Four at a time: unusual |= (features[i] - low[i]) as unsigned > width[i]
    assembly ("memory-safe") {
        let first := add(features, 32)
        let distance := sub(ranges, features)
        for { let x := add(first, size) } gt(x, first) {} {
            x := sub(x, 128)
            let r := add(x, distance)
            let range := mload(r)
            let unusual := gt(sub(mload(x), sar(128, range)), and(range, WIDTH))
            range := mload(add(r, 32))
            unusual := or(unusual, gt(sub(mload(add(x, 32)), sar(128, range)), and(range, WIDTH)))
            range := mload(add(r, 64))
            unusual := or(unusual, gt(sub(mload(add(x, 64)), sar(128, range)), and(range, WIDTH)))
            range := mload(add(r, 96))
            if or(unusual, gt(sub(mload(add(x, 96)), sar(128, range)), and(range, WIDTH))) {
                // For each of the four: require(least <= feature <= most); feature = min(max(feature, low), high)
                for { let k := 0 } lt(k, 128) { k := add(k, 32) } {
                    let feature := mload(add(x, k))
                    range := mload(add(r, k))
                    let low := sar(128, range)
                    if gt(sub(feature, low), and(range, WIDTH)) {
                        let possible := mload(add(add(r, k), size))
                        if gt(sub(feature, sar(128, possible)), and(possible, WIDTH)) {
                            mstore(0, IMPOSSIBLE)
                            mstore(32, shr(5, sub(add(x, k), first)))
                            revert(28, 36)
                        }
                        mstore(add(x, k), add(low, mul(sgt(feature, low), and(range, WIDTH))))
                    }
                }
            }
        }
    }
}
