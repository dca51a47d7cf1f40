// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "../../contracts/solidity/decision/DecisionModel.sol";
import {IDecisionModel, ModelStatus} from "../../contracts/solidity/decision/IDecisionModel.sol";
import {Referrals} from "../../examples/Referrals.sol";
import {codeOf, vm} from "./Vm.sol";

contract ReferralsTest {
    DecisionModel private model;
    Referrals private referrals;

    /// The model is 2x - y - 3, and this contract is its registry.
    function setUp() external {
        bytes memory parameters = abi.encode(2 | 1 << 16, -3e18, 2, -1);
        bytes memory code = abi.encodePacked(codeOf("LinearModel"), parameters, this, new bytes(44), hex"010000000080");
        bytes memory creation = abi.encodePacked(hex"61", uint16(code.length), hex"80600a5f395ff3", code);
        assembly ("memory-safe") {
            sstore(model.slot, create(0, add(creation, 32), mload(creation)))
        }
        referrals = new Referrals(model);
    }

    function testFuzz_followsTheModel(int128 x, int128 y) external {
        referrals.assess("case", _features(x, y));
        require(referrals.isReferred("case") == (2 * int256(x) - y > 3e18));
    }

    function test_getsNoAnswerOutOfRangeOrFromASuspendedModel() external {
        vm.expectPartialRevert(IDecisionModel.OutOfRange.selector);
        referrals.assess("case", _features(1 << 127, 0));
        vm.expectPartialRevert(IDecisionModel.WrongLength.selector);
        referrals.assess("case", new int256[](3));
        model.govern(ModelStatus.Suspended, address(0));
        vm.expectPartialRevert(IDecisionModel.NotActive.selector);
        referrals.assess("case", _features(1, 1));
    }

    function _features(int256 x, int256 y) private pure returns (int256[] memory features) {
        features = new int256[](2);
        (features[0], features[1]) = (x, y);
    }
}
