// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Hubs} from "../../contracts/solidity/governance/Hubs.sol";
import {Hub, Role} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";

contract HubsTest is Fixture {
    Hubs private hubs;

    function setUp() public override {
        _found();
        hubs = Hubs(_deploy("Hubs", abi.encode(consortium)));
    }

    function test_eachOperatorHasOneHubWhichASuspensionMakesUnusable() external {
        _refused(Errors.BadHub.selector);
        _announce(trainers[0], "a");
        _announce(auditor, "a");
        _announce(owner, "b");
        _announce(verifiers[0], "c");
        _announce(auditor, "d");
        require(_saw(Events.HubSet.selector, abi.encode("d")));
        _setAdmitted(owner, false);
        (Hub[] memory listed, bool[] memory usable) = hubs.all();
        require(listed.length == 3 && listed[0].operator == verifiers[0] && bytes(listed[2].url)[0] == "d");
        require(usable[0] && !usable[1] && usable[2]);
    }

    function test_itsOperatorOrAnAuditorUnlistsAHub() external {
        _announce(owner, "a");
        _announce(verifiers[0], "b");
        _refuse(verifiers[0], Errors.NotAuditor.selector);
        hubs.unlist(owner);
        _by(owner);
        hubs.unlist(owner);
        require(_saw(Events.HubSet.selector, abi.encode("")));
        _by(auditor);
        hubs.unlist(verifiers[0]);
        (Hub[] memory listed,) = hubs.all();
        require(listed.length == 0);
    }

    function test_theListIsBounded() external {
        _refused(Errors.BadHub.selector);
        _announce(owner, string(new bytes(257)));
        _refuse(owner, Errors.BadHub.selector);
        hubs.announce("a", new bytes(2049));
        _by(owner);
        hubs.announce(string(new bytes(256)), new bytes(2048));
        for (uint256 i = 1; i < 16; ++i) {
            _announce(_admit(_newAccount(), Role.Verifier), "a");
        }
        _refused(Errors.BadHub.selector);
        _announce(auditor, "a");
    }

    function _announce(address operator, string memory url) private {
        _by(operator);
        hubs.announce(url, "");
    }
}
