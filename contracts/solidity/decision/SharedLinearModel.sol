// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {LinearModel} from "./LinearModel.sol";

/// @notice LinearModel as one engine behind many ERC-1167 clones, each of which carries its own parameters.
/// @dev A clone costs a sixth as much to deploy and about 3,000 gas more a prediction. Under DELEGATECALL the running
/// code is the engine's, so the parameters are read from the clone's by its address.
contract SharedLinearModel is LinearModel {
    function _loadInline(uint256 length) internal view override returns (uint256 parameters) {
        // parameters = this.code[-TRAILER - length : -TRAILER]
        assembly ("memory-safe") {
            parameters := mload(0x40)
            extcodecopy(address(), parameters, sub(extcodesize(address()), add(length, TRAILER)), length)
            mstore(0x40, add(parameters, length))
        }
    }

    function _fromEnd(uint256 distance) internal view override returns (bytes32 value) {
        // value = this.code[-distance:][:32], padded with zeros
        assembly ("memory-safe") {
            extcodecopy(address(), 0, sub(extcodesize(address()), distance), 32)
            value := mload(0)
        }
    }
}
