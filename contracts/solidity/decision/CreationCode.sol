// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// Code that deploys `code`. PUSH2 length, DUP1, PUSH1 10, PUSH0, CODECOPY, PUSH0, RETURN: returns all that follows.
function creationCode(bytes memory code) pure returns (bytes memory) {
    return abi.encodePacked(hex"61", uint16(code.length), hex"80600a5f395ff3", code);
}
