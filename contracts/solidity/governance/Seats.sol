// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// @notice A set of seats, in which bit n stands for seat n.
library Seats {
    function has(uint128 seats, uint256 seat) internal pure returns (bool) {
        return (seats >> seat) & 1 == 1;
    }

    function with(uint128 seats, uint256 seat) internal pure returns (uint128) {
        return seats | uint128(1 << seat);
    }

    function without(uint128 seats, uint256 seat) internal pure returns (uint128) {
        return seats & ~uint128(1 << seat);
    }

    function less(uint128 seats, uint128 others) internal pure returns (uint128) {
        return seats & ~others;
    }

    function count(uint128 seats) internal pure returns (uint8 total) {
        for (; seats != 0; seats >>= 1) {
            total += uint8(seats & 1);
        }
    }

    /// @dev Whether a loop over the seats has more to find.
    function reaches(uint128 seats, uint256 seat) internal pure returns (bool) {
        return seats >> seat != 0;
    }
}
