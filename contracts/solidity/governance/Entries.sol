// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Reason} from "./Types.sol";

/// @notice Reads what the verifiers made of each update. As an array of structs, that would cost a third more gas.
/// @dev An entry is its trainer's seat (1 byte), the reason (1), the score (2), the weight (2) and the update's CID (32).
library Entries {
    uint256 internal constant SIZE = 38;

    /// @dev Each function takes the entries from the wanted one on.
    function head(bytes calldata entries) internal pure returns (uint8 seat, Reason reason, uint16 score) {
        bytes4 first = bytes4(entries);
        return (uint8(first[0]), Reason(uint8(first[1])), uint16(uint32(first)));
    }

    function cid(bytes calldata entries) internal pure returns (bytes32) {
        return bytes32(entries[SIZE - 32:]);
    }

    /// @dev It reverts if the first is cut short.
    function rest(bytes calldata entries) internal pure returns (bytes calldata) {
        return entries[SIZE:];
    }
}
