// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";

import {Consortium} from "./Consortium.sol";
import "./Errors.sol";
import {Events} from "./Events.sol";
import {Hub, Role} from "./Types.sol";

/// @notice Where members find the consortium's hubs.
contract Hubs is ERC2771Context {
    uint256 private constant MAX_HUBS = 16;

    Consortium public immutable consortium;
    Hub[] private _hubs;

    constructor(Consortium consortium_) ERC2771Context(consortium_.trustedForwarder()) {
        consortium = consortium_;
    }

    /// @notice Lists the caller's hub, in place of any that it had.
    function announce(string calldata url, bytes calldata certificate) external {
        address operator = consortium.memberOf(_msgSender());
        _remove(operator);
        require(mayOperate(operator) && _hubs.length < MAX_HUBS, BadHub());
        require(bytes(url).length <= 256 && certificate.length <= 2048, BadHub());
        _hubs.push(Hub(operator, url, certificate));
        emit Events.HubSet(operator, url);
    }

    /// @notice Takes a hub off the list. Its operator or an auditor may.
    function unlist(address operator) external {
        address caller = consortium.memberOf(_msgSender());
        require(caller == operator || consortium.isAuditor(caller), NotAuditor(caller));
        _remove(operator);
        emit Events.HubSet(operator, "");
    }

    /// @notice Every listed hub. Members pass over those whose operators may no longer run one.
    function all() external view returns (Hub[] memory hubs, bool[] memory usable) {
        hubs = _hubs;
        usable = new bool[](hubs.length);
        for (uint256 i; i < hubs.length; ++i) {
            usable[i] = mayOperate(hubs[i].operator);
        }
    }

    /// @notice Whether a member may run a hub, and so hold the key of the IPFS swarm.
    function mayOperate(address account) public view returns (bool) {
        return consortium.isAuditor(account) || consortium.isAdmitted(account, Role.Verifier)
            || consortium.isAdmitted(account, Role.Owner);
    }

    function _remove(address operator) private {
        for (uint256 i; i < _hubs.length; ++i) {
            if (_hubs[i].operator != operator) continue;
            _hubs[i] = _hubs[_hubs.length - 1];
            _hubs.pop();
        }
    }
}
