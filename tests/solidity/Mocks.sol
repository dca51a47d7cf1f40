// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";

/// A token that can be made to take a fee or to shrink a balance.
contract Token is ERC20("Dollar", "USD") {
    uint256 public fee;

    function mint(address account, uint256 amount) external {
        _mint(account, amount);
    }

    function shrink(address account, uint256 amount) external {
        _burn(account, amount);
    }

    function setFee(uint256 fee_) external {
        fee = fee_;
    }

    function transferFrom(address from, address to, uint256 amount) public override returns (bool) {
        super.transferFrom(from, to, amount);
        _burn(to, fee);
        return true;
    }
}

/// Stands for a multi-signature wallet. It takes no coin.
contract Wallet {
    function run(address target, bytes calldata data) external {
        (bool done,) = target.call(data);
        require(done);
    }
}

/// Withdraws again while it is being paid.
contract Reentrant {
    Tasks private immutable _tasks;
    bool public gotTwice;

    constructor(Tasks tasks) {
        _tasks = tasks;
    }

    receive() external payable {
        (gotTwice,) = address(_tasks).call(abi.encodeCall(_tasks.withdraw, (1, address(0xBEEF))));
    }
}
