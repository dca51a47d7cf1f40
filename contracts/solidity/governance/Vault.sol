// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Address} from "@openzeppelin/contracts/utils/Address.sol";

import "./Errors.sol";

/// @notice Holds a consortium's money, in the chain's coin or in one token. Only the task contract moves it.
contract Vault {
    using SafeERC20 for IERC20;

    address public immutable tasks;
    /// @notice Zero for the chain's coin.
    IERC20 public immutable token;
    /// @notice All that has come in and not gone out.
    uint256 public held;

    constructor(address token_) {
        (tasks, token) = (msg.sender, IERC20(token_));
    }

    /// @notice Takes exactly `amount`. A token that gives less, or whose balance here has shrunk, is refused.
    function collect(address from, uint256 amount) external payable {
        require(msg.sender == tasks, NotEntrusted());
        uint256 coin = address(token) == address(0) ? amount : 0;
        require(msg.value == coin, WrongPayment(msg.value, coin));
        held += amount;
        if (coin == amount) return;
        uint256 expected = token.balanceOf(address(this)) + amount;
        // slither-disable-next-line arbitrary-send-erc20
        token.safeTransferFrom(from, address(this), amount);
        // slither-disable-next-line incorrect-equality
        require(token.balanceOf(address(this)) == expected && expected >= held, UnfitToken());
    }

    /// @notice Pays out.
    function release(address recipient, uint256 amount) external {
        require(msg.sender == tasks, NotEntrusted());
        require(recipient != address(0) && recipient != address(token), BadRecipient(recipient));
        require(recipient != address(this) && recipient != tasks, BadRecipient(recipient));
        held -= amount;
        if (address(token) == address(0)) Address.sendValue(payable(recipient), amount);
        else token.safeTransfer(recipient, amount);
    }
}
