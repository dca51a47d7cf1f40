// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// All that least squares needs of a table, however many rows it has. Every sum is exact.
struct Moments {
    bytes32[] heads; // for each column, head = keccak256(head, keccak256(block))
    uint256[] sums;
    uint256[] products; // of columns i and j <= i, row by row of the lower triangle
}

/// @dev A block holds up to 256 rows, column after column, as 28-bit numbers in 32-bit fields padded with zeros to
/// whole words. 256 products of such numbers fit a 64-bit lane. Larger numbers give nonsense, but only under a
/// commitment that disagrees with its file, which anyone can check.
library Accumulator {
    uint256 private constant EVEN_FIELDS = 0x00000000ffffffff00000000ffffffff00000000ffffffff00000000ffffffff;
    uint256 private constant EVEN_LANES = 0x0000000000000000ffffffffffffffff0000000000000000ffffffffffffffff;
    uint256 private constant ONES = 0x0000000000000001000000000000000100000000000000010000000000000001;
    uint256 private constant COLUMN_BYTES = 1024;

    /// @notice A block must hold 1 to 32 whole words of each column.
    error BadBlock();

    function empty(uint256 columns) internal pure returns (Moments memory) {
        return Moments(new bytes32[](columns), new uint256[](columns), new uint256[](columns * (columns + 1) / 2));
    }

    function add(Moments memory moments, bytes[] calldata blocks) internal pure {
        uint256 columns = moments.sums.length;
        // Each column spread to four numbers a word, and after them the current column with its lanes reversed.
        bytes memory scratch = new bytes(2 * COLUMN_BYTES * (columns + 1));
        // The sums stay far below 2^256, and the offsets within the block and the scratch space.
        unchecked {
            for (uint256 b; b < blocks.length; ++b) {
                uint256 size = blocks[b].length / columns;
                require(size * columns == blocks[b].length && size % 32 == 0 && size - 1 < COLUMN_BYTES, BadBlock());
                uint256 pair;
                for (uint256 i; i < columns; ++i) {
                    bytes calldata column = blocks[b][i * size:(i + 1) * size];
                    moments.heads[i] = keccak256(abi.encode(moments.heads[i], keccak256(column)));
                    moments.sums[i] += _spread(column, scratch, 2 * i * size, 2 * columns * size);
                    for (uint256 j; j <= i; ++j) {
                        moments.products[pair++] += _dot(scratch, 2 * j * size, 2 * columns * size, 2 * size);
                    }
                }
            }
        }
    }

    /// @dev Writes the column to scratch[plain:] and scratch[reversed:], and returns its sum.
    function _spread(bytes calldata column, bytes memory scratch, uint256 plain, uint256 reversed)
        private
        pure
        returns (uint256 sum)
    {
        assembly ("memory-safe") {
            function reverse(word) -> result {
                result := or(shl(128, word), shr(128, word))
                result := or(shl(64, and(result, EVEN_LANES)), and(shr(64, result), EVEN_LANES))
            }
            plain := add(add(scratch, 32), plain)
            reversed := add(add(scratch, 32), reversed)
            let end := add(column.offset, column.length)
            for { let source := column.offset } lt(source, end) { source := add(source, 32) } {
                let even := and(calldataload(source), EVEN_FIELDS)
                let odd := and(shr(32, calldataload(source)), EVEN_FIELDS)
                sum := add(sum, add(even, odd))
                mstore(plain, even)
                mstore(add(plain, 32), odd)
                mstore(reversed, reverse(even))
                mstore(add(reversed, 32), reverse(odd))
                plain := add(plain, 64)
                reversed := add(reversed, 64)
            }
            sum := shr(192, mul(sum, ONES))
        }
    }

    /// @dev The sum of a[k] * b[k]: the top lane of a word times a reversed word is the sum of their four products.
    function _dot(bytes memory scratch, uint256 plain, uint256 reversed, uint256 length)
        private
        pure
        returns (uint256 sum)
    {
        assembly ("memory-safe") {
            let a := add(add(scratch, 32), plain)
            let b := add(add(scratch, 32), reversed)
            for { let end := add(a, length) } lt(a, end) {
                a := add(a, 64)
                b := add(b, 64)
            } { sum := add(add(sum, mul(mload(a), mload(b))), mul(mload(add(a, 32)), mload(add(b, 32)))) }
            sum := shr(192, sum)
        }
    }
}
