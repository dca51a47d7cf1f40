// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

/// The cheat codes that these tests use.
interface Vm {
    struct Log {
        bytes32[] topics;
        bytes data;
        address emitter;
    }

    function addr(uint256 key) external pure returns (address);
    function computeCreateAddress(address sender, uint256 nonce) external pure returns (address);
    function deal(address account, uint256 amount) external;
    function envOr(string calldata name, bytes calldata fallbackValue) external view returns (bytes memory);
    function etch(address account, bytes calldata code) external;
    function expectPartialRevert(bytes4 selector) external;
    function getBlockTimestamp() external view returns (uint256);
    function getNonce(address account) external view returns (uint64);
    function getRecordedLogs() external returns (Log[] memory);
    function parseBytes(string calldata text) external pure returns (bytes memory);
    function parseJsonString(string calldata json, string calldata key) external pure returns (string memory);
    function prank(address sender) external;
    function readFile(string calldata path) external view returns (string memory);
    function recordLogs() external;
    function revertToState(uint256 id) external returns (bool);
    function sign(uint256 key, bytes32 digest) external pure returns (uint8 v, bytes32 r, bytes32 s);
    function snapshotState() external returns (uint256);
    function toString(address account) external pure returns (string memory);
    function warp(uint256 time) external;
}

Vm constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));

/// The very code that is shipped, unless tools/mutate.py puts a mutant in its place.
function codeOf(string memory name) view returns (bytes memory code) {
    code = vm.envOr(string.concat("CODE_OF_", name), "");
    if (code.length != 0) return code;
    return vm.parseBytes(vm.parseJsonString(vm.readFile(string.concat("contracts/artifacts/", name, ".json")), ".code"));
}
