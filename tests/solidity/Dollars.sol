// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20, ERC20Permit} from "@openzeppelin/contracts/token/ERC20/extensions/ERC20Permit.sol";

/// For the Python tests: a token with six decimals, which anyone can mint.
contract Dollar is ERC20("Dollar", "USD"), ERC20Permit("Dollar") {
    function mint(address account) external {
        _mint(account, 100e6);
    }

    function decimals() public pure override returns (uint8) {
        return 6;
    }
}

contract RebasingDollar is Dollar {
    function sharesOf(address account) external view returns (uint256) {
        return balanceOf(account);
    }
}
