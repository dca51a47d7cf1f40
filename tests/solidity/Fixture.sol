// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Consortium} from "../../contracts/solidity/governance/Consortium.sol";
import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import "../../contracts/solidity/governance/Types.sol";

/// The cheat codes that these tests use.
interface Vm {
    function prank(address sender) external;
    function deal(address account, uint256 amount) external;
    function warp(uint256 time) external;
    function getBlockTimestamp() external view returns (uint256);
    function expectPartialRevert(bytes4 selector) external;
    function expectRevert() external;
    function snapshotState() external returns (uint256);
    function revertToState(uint256 id) external returns (bool);
}

Vm constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));

/// A consortium with an owner, four trainers, three verifiers and a stranger, and one proposed task.
abstract contract Fixture {
    uint256 internal constant ID = 1;
    uint96 internal constant STAKE = 1 ether;
    uint96 internal constant REWARD = 0.1 ether;
    uint96 internal constant FEE = 0.01 ether;
    uint16 internal constant ROUNDS = 4;
    uint96 internal constant DEPOSIT = ROUNDS * (REWARD + 3 * FEE) + STAKE;
    bytes32 internal constant DIGEST = keccak256("model");

    address internal constant AUDITOR = address(0xA0000);
    address internal constant TREASURY = address(0xB0000);
    address internal constant OWNER = address(0xC0000);
    address internal constant STRANGER = address(0xD0000);

    Consortium internal consortium;
    Tasks internal tasks;
    address[] internal trainers;
    address[] internal verifiers;

    function _found() internal {
        Policy memory policy = Policy(1, 1, STAKE, STAKE, STAKE, 3, 3, -25, 60, 7 days, 0, 5000, 10_000, 0, 0);
        vm.prank(AUDITOR);
        consortium = new Consortium(TREASURY, policy);
        tasks = new Tasks(consortium);
        vm.prank(AUDITOR);
        consortium.bindTasks(address(tasks));
        _admit(OWNER, Role.Owner);
        for (uint160 i; i < 4; ++i) {
            trainers.push(_admit(address(0xE0000 + i), Role.Trainer));
            if (i < 3) verifiers.push(_admit(address(0xF0000 + i), Role.Verifier));
        }
        vm.deal(STRANGER, 100 ether);
        vm.prank(OWNER);
        tasks.propose{value: DEPOSIT}(_terms());
    }

    function _terms() internal pure returns (Terms memory) {
        return Terms(0, REWARD, FEE, ROUNDS, 3, 3, 600, STAKE, STAKE, 1 days, 0, STAKE);
    }

    function _admit(address account, Role role) internal returns (address) {
        vm.deal(account, 100 ether);
        vm.prank(account);
        consortium.register("name", uint8(1 << uint8(role)), string(new bytes(62)));
        vm.prank(AUDITOR);
        consortium.setAdmitted(account, true);
        return account;
    }

    function _progress() internal view returns (Progress memory current) {
        (current,) = tasks.progress(ID);
    }

    function _commitment(address verifier, uint256[] memory verdict) internal view returns (bytes32) {
        return keccak256(abi.encode(block.chainid, tasks, ID, _progress().round, verifier, verdict, bytes32(0)));
    }

    /// Even scores for up to seven updates, but for the first, which gets `reason`.
    function _verdict(uint256 updates, Reason reason) internal pure returns (uint256[] memory verdict) {
        verdict = new uint256[](1);
        verdict[0] = 100;
        for (uint256 i = 1; i <= updates; ++i) {
            uint256 entry = i == 1 && reason != Reason.Accepted ? uint256(reason) << 28 : 2000 | 10_000 << 14;
            verdict[0] |= entry << (32 * i);
        }
    }
}
