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
/// Parameters: a header (16 bits each, lowest first: inputs, outputs, centres, fraction bits, readout shift; then the
/// squared reach), the table of powers, the scaler, each input's multiplier, the readout, then the centres. A centre is
/// its coordinate words, its squared norm (7 bytes) and its coefficients, four lanes to a word, the last word cut short.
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
        uint256 first; // the first centre
        uint256 end;
        uint256 table;
        uint256 input; // two words for each coordinate word of a centre
        uint256 inputEnd;
        uint256 base; // what every centre's exponent starts from
        uint256 shift; // leaves an exponent with 24 fraction bits
        uint256 sums;
        uint256 lastSum;
        uint256 cut; // bits missing from the last word of coefficients
    }

    function _evaluate(uint256 parameters, int256[] calldata features) internal pure override returns (int256[] memory) {
        // Sizes are 16-bit fields.
        unchecked {
            uint256 header = wordAt(parameters);
            requireLength(features, uint16(header));
            uint256 outputs = uint16(header >> 16);
            uint256 words = (features.length + 9) / 10;
            uint256 groups = (outputs + 3) / 4;
            uint256 readout = parameters + 32 + TABLE_BYTES + 64 * features.length;

            Pass memory pass;
            pass.table = parameters + 32;
            pass.input = _filled(2 * words, 0);
            pass.inputEnd = pass.input + 64 * words;
            pass.sums = _filled(groups, SIGNS);
            pass.lastSum = pass.sums + 32 * (groups - 1);
            uint256 norm = _pack(features, pass.table + TABLE_BYTES, pass.input);

            // Beyond its reach every kernel rounds to zero.
            if (norm <= header >> 80) {
                uint256 fractionBits = uint16(header >> 48);
                pass.base = ((norm + (KERNEL_SHIFT << (2 * fractionBits))) << 204) + GUARD;
                pass.shift = 180 + 2 * fractionBits;
                pass.cut = 32 + 64 * (4 * groups - outputs);
                pass.first = readout + 32 + 32 * outputs;
                pass.end = pass.first + uint16(header >> 32) * (32 * (words + groups) + 7 - pass.cut / 8);
                if (words + groups == 2) _sumNarrow(pass);
                else _sumWide(pass);
            }
            return readOut(pass.sums, outputs, readout, uint16(header >> 64));
        }
    }

    /// @dev Writes -2x, five coordinates to a word, highest field first.
    /// @return norm |x|^2
    function _pack(int256[] calldata features, uint256 scaler, uint256 input) private pure returns (uint256 norm) {
        // Coordinates stay below 2^INPUT_BITS. One too large for its field is beyond the reach, and is never used.
        unchecked {
            uint256 centred = reserve(features.length);
            require(centre(features, scaler, centred) >> INPUT_BITS == 0, OutOfRange());
            uint256 multipliers = scaler + 32 * features.length;
            for (uint256 i; i < features.length; ++i) {
                int256 x = (int256(wordAt(centred + 32 * i)) * int256(wordAt(multipliers + 32 * i))) >> 32;
                norm += uint256(x * x);
                uint256 target = input + 32 * (i / 5);
                setWord(target, wordAt(target) - (uint256(x) << (205 - 51 * (i % 5))));
            }
        }
    }

    /// @dev _sumWide for at most ten inputs and four outputs, where its inner loops would cost more than their work.
    /// It takes two centres at a time; the encoder pads their number to an even one.
    function _sumNarrow(Pass memory pass) private pure {
        unchecked {
            (uint256 low, uint256 high) = (wordAt(pass.input), wordAt(pass.input + 32));
            (uint256 table, uint256 base, uint256 shift, uint256 cut) = (pass.table, pass.base, pass.shift, pass.cut);
            uint256 stride = 71 - cut / 8;
            uint256 end = pass.end;
            uint256 sum = SIGNS;
            for (uint256 c = pass.first; c < end; c += stride) {
                sum += _kernel((_dot(wordAt(c), low, high) + wordAt(c + 32) + base) >> shift, table) * uint256(int256(wordAt(c + 39)) >> cut);
                c += stride;
                sum += _kernel((_dot(wordAt(c), low, high) + wordAt(c + 32) + base) >> shift, table) * uint256(int256(wordAt(c + 39)) >> cut);
            }
            setWord(pass.sums, sum);
        }
    }

    /// @dev Lanes wrap by design; see Lanes.sol.
    function _sumWide(Pass memory pass) private pure {
        unchecked {
            (uint256 inputEnd, uint256 lastSum, uint256 cut) = (pass.inputEnd, pass.lastSum, pass.cut);
            for (uint256 c = pass.first; c < pass.end; c += 32 - cut / 8) {
                uint256 exponent = pass.base;
                for (uint256 x = pass.input; x < inputEnd; x += 64) {
                    exponent += _dot(wordAt(c), wordAt(x), wordAt(x + 32));
                    c += 32;
                }
                // The bytes that follow the norm land below 2^200, which GUARD absorbs.
                uint256 kernel = _kernel((exponent + wordAt(c)) >> pass.shift, pass.table);
                c += 7;
                for (uint256 sum = pass.sums; sum < lastSum; sum += 32) {
                    setWord(sum, wordAt(sum) + kernel * wordAt(c));
                    c += 32;
                }
                setWord(lastSum, wordAt(lastSum) + kernel * uint256(int256(wordAt(c)) >> cut));
            }
        }
    }

    function _dot(uint256 coordinates, uint256 low, uint256 high) private pure returns (uint256) {
        unchecked {
            return (coordinates & FIELDS) * low + ((coordinates >> 25) & FIELDS) * high;
        }
    }

    /// @dev 2^(28 + KERNEL_SHIFT - exponent / 2^24): a shift for the whole part, the table's 4-byte entries for the next
    /// eight bits, and a division for the rest.
    function _kernel(uint256 exponent, uint256 table) private pure returns (uint256 value) {
        assembly ("memory-safe") {
            value := shr(shr(24, exponent), div(mload(add(table, and(shr(14, exponent), 0x3fc))), add(and(exponent, 0xffff), DIVISOR)))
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
