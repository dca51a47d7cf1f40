// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Forwarder} from "@openzeppelin/contracts/metatx/ERC2771Forwarder.sol";

/// @notice Makes a call that a member has signed, at the expense of whoever sends it. So members need no coin for gas.
contract Forwarder is ERC2771Forwarder {
    constructor() ERC2771Forwarder("fedledger") {}
}
