// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Create2} from "@openzeppelin/contracts/utils/Create2.sol";

import {DecisionModel} from "../decision/DecisionModel.sol";
import {ModelStatus} from "../decision/IDecisionModel.sol";
import "./Errors.sol";
import {Tasks} from "./Tasks.sol";

/// @notice Deploys certified models, and nothing else under a task's name. It holds no money.
/// @dev A model's code lists its shards' addresses, which CREATE2 derives from their content. The one certified hash
/// therefore fixes the engine, the scaler and every weight.
contract ModelRegistry {
    Tasks public immutable tasks;
    /// @notice The published model of a task, or zero.
    mapping(uint256 task => DecisionModel) public modelOf;

    event Published(uint256 indexed task, DecisionModel model);
    event StatusSet(uint256 indexed task, ModelStatus status, address auditor, string reason);
    event Monitored(uint256 indexed task, address auditor, uint16 quality, bytes32 report);
    event SuccessorNamed(uint256 indexed task, uint256 successor, address auditor);

    modifier onlyAuditor() {
        require(tasks.consortium().isAuditor(msg.sender), NotAuditor(msg.sender));
        _;
    }

    constructor(Tasks tasks_) {
        tasks = tasks_;
    }

    /// @notice Stores part of a large model's parameters, as code that stops at once if it is called.
    function storeShard(bytes calldata data) external returns (address) {
        return Create2.deploy(0, 0, _creationCode(bytes.concat(hex"00", data)));
    }

    /// @notice Deploys a task's certified code. Only its owner decides whether the weights become public.
    function publish(uint256 task, bytes calldata code) external returns (DecisionModel model) {
        require(tasks.member(task, msg.sender).role == Role.Owner, NotMember(msg.sender, Role.Owner));
        require(keccak256(code) == tasks.certifiedCode(task), NotCertified(task));
        require(address(modelOf[task]) == address(0), AlreadyPublished(task));

        // A salt above zero, so that nobody can occupy the address through storeShard.
        model = modelOf[task] = DecisionModel(Create2.deploy(0, bytes32(task), _creationCode(code)));
        address[] memory shards = model.shards();
        for (uint256 i; i < shards.length; ++i) {
            require(shards[i].code.length != 0, MissingShard(shards[i]));
        }
        emit Published(task, model);
    }

    /// @notice Suspends a model, lets it answer again, or revokes it for good.
    function setStatus(uint256 task, ModelStatus status, string calldata reason) external onlyAuditor {
        emit StatusSet(task, status, msg.sender, reason);
        DecisionModel model = _published(task);
        model.govern(status, model.successor());
    }

    /// @notice Records how a published model did on new data.
    /// @param quality In ten-thousandths.
    /// @param report CID digest of the auditor's findings.
    function recordMonitoring(uint256 task, uint16 quality, bytes32 report) external onlyAuditor {
        _published(task);
        emit Monitored(task, msg.sender, quality, report);
    }

    /// @notice Points a model's users to the model of a later task.
    function nameSuccessor(uint256 task, uint256 successor) external onlyAuditor {
        emit SuccessorNamed(task, successor, msg.sender);
        DecisionModel model = _published(task);
        model.govern(model.status(), address(_published(successor)));
    }

    function _published(uint256 task) private view returns (DecisionModel model) {
        model = modelOf[task];
        require(address(model) != address(0), NotPublished(task));
    }

    /// @dev PUSH2 length, DUP1, PUSH1 10, PUSH0, CODECOPY, PUSH0, RETURN: returns all that follows these ten bytes.
    function _creationCode(bytes memory code) private pure returns (bytes memory) {
        return abi.encodePacked(hex"61", uint16(code.length), hex"80600a5f395ff3", code);
    }
}
