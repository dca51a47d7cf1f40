// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Math} from "@openzeppelin/contracts/utils/math/Math.sol";
import {SignedMath} from "@openzeppelin/contracts/utils/math/SignedMath.sol";

import {Moments} from "./Moments.sol";

/// @notice Least squares on standardised columns, the label last. Numbers have 64 fractional bits.
library LeastSquares {
    int256 private constant ONE = 1 << 64;
    /// The least share of a column's variance that the columns before it must leave unexplained: about 1e-9.
    int256 private constant LEAST_PIVOT = 1 << 34;

    /// @notice Column {column} never varies.
    error ConstantColumn(uint256 column);
    /// @notice Column {column} is a combination of the columns before it.
    error CollinearColumn(uint256 column);

    /// @return r The features' correlations plus `ridge` on the diagonal; the last row holds those with the label.
    /// @return spread Each column's standard deviation times the number of rows.
    function correlations(Moments memory moments, uint256 rows, uint256 ridge)
        internal
        pure
        returns (int256[][] memory r, int256[] memory spread)
    {
        uint256 columns = moments.sums.length;
        (r, spread) = (new int256[][](columns), new int256[](columns));
        // With fewer than 2^32 rows of 28-bit numbers, a scatter is below 2^120.
        unchecked {
            for (uint256 i; i < columns; ++i) {
                int256[] memory row = r[i] = new int256[](columns - 1);
                uint256 first = i * (i + 1) / 2;
                uint256 sum = moments.sums[i];
                spread[i] = int256(Math.sqrt((rows * moments.products[first + i] - sum * sum) << 128));
                require(spread[i] != 0, ConstantColumn(i));
                for (uint256 j; j < i; ++j) {
                    int256 scatter = int256(rows * moments.products[first + j] - sum * moments.sums[j]);
                    row[j] = (((scatter << 128) / spread[i]) << 64) / spread[j];
                    if (i + 1 < columns) r[j][i] = row[j];
                }
                if (i + 1 < columns) row[i] = ONE + int256(ridge);
            }
        }
    }

    /// @notice The exact solution, by the factorisation L D L'.
    function solve(int256[][] memory r) internal pure returns (int256[] memory slopes) {
        uint256 features = r.length - 1;
        int256[][] memory lower = new int256[][](features + 1);
        int256[] memory pivots = new int256[](features);
        int256[] memory scaled = new int256[](features); // the current row of L D
        // An entry of L D is at most 1 + ridge, and one of L at most that over the least pivot.
        unchecked {
            for (uint256 i; i <= features; ++i) {
                int256[] memory row = lower[i] = new int256[](i);
                for (uint256 j; j < i; ++j) {
                    scaled[j] = r[i][j] - _dot(lower[j], scaled);
                    row[j] = (scaled[j] << 64) / pivots[j];
                }
                if (i == features) break;
                pivots[i] = r[i][i] - _dot(row, scaled);
                require(pivots[i] >= LEAST_PIVOT, CollinearColumn(i));
            }
        }
        slopes = lower[features];
        for (uint256 i = features; i > 1;) {
            --i;
            for (uint256 j; j < i; ++j) {
                slopes[j] -= (lower[i][j] * slopes[i]) >> 64;
            }
        }
    }

    /// @notice The result of so many steps of gradient descent from zero.
    /// @dev A step is the affine map u -> A u + b, and two steps are u -> A^2 u + (A b + b). Doubling it for each bit of
    /// `steps` gives the same iterate as stepping, at a cost that grows only with the logarithm. The rate keeps A's
    /// eigenvalues within (-1, 1), so A stays bounded and u below `steps`.
    function descend(int256[][] memory r, uint32 steps) internal pure returns (int256[] memory slopes) {
        (int256[][] memory a, int256[] memory b) = _step(r);
        slopes = new int256[](b.length);
        int256[][] memory spare = _square(b.length);
        while (true) {
            if (steps & 1 == 1) slopes = _apply(a, slopes, b);
            if ((steps >>= 1) == 0) return slopes;
            b = _apply(a, b, b);
            for (uint256 i; i < a.length; ++i) {
                (int256[] memory row, int256[] memory result) = (a[i], spare[i]);
                for (uint256 j; j <= i; ++j) {
                    result[j] = spare[j][i] = _dot(row, a[j]); // A is symmetric
                }
            }
            (a, spare) = (spare, a);
        }
    }

    /// @dev The rate is 1.9 over Gershgorin's bound on the largest eigenvalue.
    function _step(int256[][] memory r) private pure returns (int256[][] memory a, int256[] memory b) {
        uint256 features = r.length - 1;
        uint256 bound;
        for (uint256 i; i < features; ++i) {
            uint256 sum;
            for (uint256 j; j < features; ++j) {
                sum += SignedMath.abs(r[i][j]);
            }
            bound = Math.max(bound, sum);
        }
        int256 rate = int256((uint256(19) << 128) / (10 * bound));
        (a, b) = (_square(features), new int256[](features));
        for (uint256 i; i < features; ++i) {
            b[i] = (rate * r[features][i]) >> 64;
            for (uint256 j; j < features; ++j) {
                a[i][j] = (i == j ? ONE : int256(0)) - ((rate * r[i][j]) >> 64);
            }
        }
    }

    function _apply(int256[][] memory a, int256[] memory u, int256[] memory b)
        private
        pure
        returns (int256[] memory next)
    {
        next = new int256[](b.length);
        for (uint256 i; i < b.length; ++i) {
            next[i] = _dot(a[i], u) + b[i];
        }
    }

    function _square(uint256 size) private pure returns (int256[][] memory matrix) {
        matrix = new int256[][](size);
        for (uint256 i; i < size; ++i) {
            matrix[i] = new int256[](size);
        }
    }

    /// @dev (sum of a[k] * b[k] for k < a.length) >> 64
    function _dot(int256[] memory a, int256[] memory b) private pure returns (int256 sum) {
        assembly ("memory-safe") {
            for { let offset := shl(5, mload(a)) } offset { offset := sub(offset, 32) } {
                sum := add(sum, mul(mload(add(a, offset)), mload(add(b, offset))))
            }
            sum := sar(64, sum)
        }
    }
}
