// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "./DecisionModel.sol";
import {SIGNS, centre, readOut, requireLength, reserve, setWord, wordAt} from "./Lanes.sol";

/// @notice Sums of RBF kernels, of any shape: score[j] = bias[j] + sum of coefficient[c][j] * 2^-|x - centre[c]|^2.
/// @dev Coordinates are scaled so that the kernel is a power of two, and moved so that no centre's is negative.
/// A word holds ten 25-bit coordinates, as two interleaved sets of five fields 51 bits apart. Multiplying a set by five
/// of the input's coordinates in reverse order leaves their dot product in the top 52 bits; the encoder proves that the
/// lower fields, lifted by GUARD, neither borrow from it nor carry into it.
///
/// Parameters: a header (16 bits each, lowest first: inputs, columns, blocks, fraction bits, readout shift; then the
/// squared reach), the table of powers, the scaler, each input's multiplier, the blocks, then the readout. A block is its
/// length in bytes (4 bytes) and its centres. A centre is its coordinate words, its squared norm (7 bytes) and one
/// coefficient per column, four lanes to a word, the last word cut short.
///
/// With one block, the columns are the outputs. Several blocks are libsvm's one-against-one layout: a block holds one
/// class's support vectors, with a column for each other class, and there is an output for each pair of classes.
///
/// No columns means the narrow layout, for one output and at most ten inputs: a block of positive terms and one of
/// negative terms, with -log2 of each coefficient's size added to the centre's norm.
contract SvmModel is DecisionModel {
    uint256 private constant INPUT_BITS = 50;
    uint256 private constant FIELDS = (2 ** 25 - 1) * (1 + 2 ** 51 + 2 ** 102 + 2 ** 153 + 2 ** 204);
    uint256 private constant GUARD = 2 ** 50 * (1 + 2 ** 51 + 2 ** 102 + 2 ** 153);
    uint256 private constant TABLE_BYTES = 1056;
    /// Added to every exponent, so that the kernel's one shift also brings it down to 28 bits.
    uint256 private constant KERNEL_SHIFT = 203;
    /// 2^-u is close to DIVISOR / (DIVISOR + u * 2^24) for u below 1/256.
    uint256 private constant DIVISOR = 24171653;

    struct Pass {
        uint256 table;
        uint256 input; // two words for each coordinate word of a centre
        uint256 inputEnd;
        uint256 base; // what every centre's exponent starts from
        uint256 shift; // leaves an exponent with 24 fraction bits
        uint256 cut; // bits missing from the last word of coefficients
    }

    function _evaluate(uint256 parameters, int256[] memory features) internal pure override returns (int256[] memory) {
        // Sizes are 16-bit and 32-bit fields.
        unchecked {
            uint256 header = wordAt(parameters);
            requireLength(features, uint16(header));
            (uint256 columns, uint256 blocks) = (uint16(header >> 16), uint16(header >> 32));
            (Pass memory pass, bool withinReach) = _prepare(parameters + 32, features, header);
            uint256 next = parameters + 32 + TABLE_BYTES + 64 * features.length;
            uint256 sums;
            if (columns == 0) {
                uint256 negatives = _blockEnd(next);
                uint256 end = _blockEnd(negatives);
                uint256 sum =
                    withinReach ? _sumNarrow(pass, next + 4, negatives) - _sumNarrow(pass, negatives + 4, end) : 0;
                (sums, columns, next) = (_filled(1, SIGNS + sum), 1, end);
            } else {
                uint256 groups = (columns + 3) / 4;
                pass.cut = 32 + 64 * (4 * groups - columns);
                sums = _filled(blocks * groups, SIGNS);
                for (uint256 sum = sums; sum < sums + 32 * groups * blocks; sum += 32 * groups) {
                    if (withinReach) _sumWide(pass, next + 4, _blockEnd(next), sum, sum + 32 * (groups - 1));
                    next = _blockEnd(next);
                }
                if (blocks > 1) (sums, columns) = _pairUp(sums, blocks, groups);
            }
            return readOut(sums, columns, next, uint16(header >> 64));
        }
    }

    function _blockEnd(uint256 start) private pure returns (uint256) {
        unchecked {
            return start + 4 + (wordAt(start) >> 224);
        }
    }

    /// @return pass With the input as -2x, five coordinates to a word, highest field first.
    /// @return withinReach If not, every kernel rounds to zero, and the input may not fit its fields.
    function _prepare(uint256 table, int256[] memory features, uint256 header)
        private
        pure
        returns (Pass memory pass, bool withinReach)
    {
        // Coordinates stay below 2^INPUT_BITS, and the other terms are 16-bit fields.
        unchecked {
            uint256 count = features.length;
            uint256 centred = reserve(count);
            require(centre(features, table + TABLE_BYTES, centred) >> INPUT_BITS == 0, OutOfRange());
            uint256 multipliers = table + TABLE_BYTES + 32 * count;
            uint256 words = (count + 9) / 10 * 2;
            uint256 input = _filled(words, 0);
            uint256 norm;
            // x = centred[i] * multipliers[i] >> 32; norm += x * x; input[i / 5] -= 2x << 51 * (4 - i % 5)
            assembly ("memory-safe") {
                for {} count {} {
                    count := sub(count, 1)
                    let x := sar(32, mul(mload(add(centred, shl(5, count))), mload(add(multipliers, shl(5, count)))))
                    norm := add(norm, mul(x, x))
                    let target := add(input, shl(5, div(count, 5)))
                    mstore(target, sub(mload(target), shl(sub(205, mul(51, mod(count, 5))), x)))
                }
            }
            uint256 fractionBits = uint16(header >> 48);
            if (norm > header >> 80) return (pass, false);
            (pass.table, pass.input, pass.inputEnd) = (table, input, input + 32 * words);
            pass.base = ((norm + (KERNEL_SHIFT << (2 * fractionBits))) << 204) + GUARD;
            pass.shift = 180 + 2 * fractionBits;
            withinReach = true;
        }
    }

    /// @dev For each centre: exponent = (base + norm + coordinates . input) >> shift; sums += kernel * coefficients.
    /// The kernel, 2^(28 + KERNEL_SHIFT - exponent / 2^24), is a shift for the exponent's whole part, a 4-byte table
    /// entry for its next eight bits, and a division for the rest. The bytes after a norm land below 2^200, which GUARD
    /// absorbs. The arithmetic is spelled out in both loops because a call would cost a third as much again.
    function _sumWide(Pass memory pass, uint256 c, uint256 end, uint256 sums, uint256 lastSum) private pure {
        // An early return also stops solc from inlining a loop, which would spill its variables to memory.
        if (c == end) return;
        (uint256 table, uint256 base, uint256 shift, uint256 cut) = (pass.table, pass.base, pass.shift, pass.cut);
        (uint256 input, uint256 inputEnd) = (pass.input, pass.inputEnd);
        assembly ("memory-safe") {
            for {} 1 {} {
                let e := base
                for { let x := input } 1 {} {
                    let w := mload(c)
                    e := add(add(mul(and(shr(25, w), FIELDS), mload(add(x, 32))), mul(and(w, FIELDS), mload(x))), e)
                    c := add(c, 32)
                    x := add(x, 64)
                    if eq(x, inputEnd) { break }
                }
                e := shr(shift, add(mload(c), e))
                e := shr(shr(24, e), div(mload(add(and(shr(14, e), 0x3fc), table)), add(and(e, 0xffff), DIVISOR)))
                c := add(c, 7)
                for { let sum := sums } lt(sum, lastSum) { sum := add(sum, 32) } {
                    mstore(sum, add(mul(mload(c), e), mload(sum)))
                    c := add(c, 32)
                }
                mstore(lastSum, add(mul(sar(cut, mload(c)), e), mload(lastSum)))
                c := add(c, sub(32, shr(3, cut)))
                if eq(c, end) { break }
            }
        }
    }

    /// @dev The sum of the kernels alone, for the narrow layout, where inner loops would cost as much as their work.
    /// It takes two centres, of 39 bytes each, at a time; the encoder pads each block to an even number.
    function _sumNarrow(Pass memory pass, uint256 c, uint256 end) private pure returns (uint256 sum) {
        if (c == end) return 0;
        (uint256 table, uint256 base, uint256 shift) = (pass.table, pass.base, pass.shift);
        (uint256 low, uint256 high) = (wordAt(pass.input), wordAt(pass.input + 32));
        assembly ("memory-safe") {
            for {} 1 {} {
                let w := mload(c)
                let e := add(mul(and(shr(25, w), FIELDS), high), mul(and(w, FIELDS), low))
                e := shr(shift, add(add(e, mload(add(c, 32))), base))
                sum := add(
                    shr(shr(24, e), div(mload(add(and(shr(14, e), 0x3fc), table)), add(and(e, 0xffff), DIVISOR))),
                    sum
                )

                w := mload(add(c, 39))
                e := add(mul(and(shr(25, w), FIELDS), high), mul(and(w, FIELDS), low))
                e := shr(shift, add(add(e, mload(add(c, 71))), base))
                sum := add(
                    shr(shr(24, e), div(mload(add(and(shr(14, e), 0x3fc), table)), add(and(e, 0xffff), DIVISOR))),
                    sum
                )

                c := add(c, 78)
                if eq(c, end) { break }
            }
        }
    }

    /// @dev The margin of classes i < j is block i's column j - 1 plus block j's column i.
    function _pairUp(uint256 sums, uint256 classes, uint256 groups)
        private
        pure
        returns (uint256 margins, uint256 pairs)
    {
        // Each lane is lifted by 2^63, and the encoder leaves room for the sum of two.
        unchecked {
            margins = _filled((classes * (classes - 1) / 2 + 3) / 4, 0);
            for (uint256 i; i < classes; ++i) {
                for (uint256 j = i + 1; j < classes; ++j) {
                    uint256 margin = _lane(sums, 4 * groups * i + j - 1) + _lane(sums, 4 * groups * j + i) - 2 ** 63;
                    uint256 target = margins + 32 * (pairs / 4);
                    setWord(target, wordAt(target) | margin << (64 * (pairs % 4)));
                    ++pairs;
                }
            }
        }
    }

    function _lane(uint256 words, uint256 index) private pure returns (uint256) {
        unchecked {
            return uint64(wordAt(words + 32 * (index / 4)) >> (64 * (index % 4)));
        }
    }

    function _filled(uint256 words, uint256 value) private pure returns (uint256 pointer) {
        unchecked {
            pointer = reserve(words);
            for (uint256 i; i < words; ++i) {
                setWord(pointer + 32 * i, value);
            }
        }
    }
}
