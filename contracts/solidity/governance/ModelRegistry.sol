// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";
import {Create2} from "@openzeppelin/contracts/utils/Create2.sol";

import {DecisionModel} from "../decision/DecisionModel.sol";
import {ModelStatus} from "../decision/IDecisionModel.sol";
import {Consortium} from "./Consortium.sol";
import "./Errors.sol";
import {Tasks} from "./Tasks.sol";
import {Phase, Progress, Role, Summary} from "./Types.sol";

/// @notice Deploys certified models, and nothing else under a task's name. It holds no money.
/// @dev A model's code lists its shards' addresses, which CREATE2 derives from their content. The one certified hash
/// therefore fixes the engine, the scaler and every weight.
contract ModelRegistry is ERC2771Context {
    Tasks public immutable tasks;
    Consortium private immutable _consortium;
    /// @notice The published model of a task, or zero.
    mapping(uint256 task => DecisionModel) public modelOf;
    /// @notice Whether a task's certificate stands, before its publication too.
    mapping(uint256 task => ModelStatus) public statusOf;

    event Published(uint256 indexed task, DecisionModel model);
    event StatusSet(uint256 indexed task, ModelStatus status, address auditor, string reason);
    event Monitored(uint256 indexed task, address auditor, uint16 quality, bytes32 report);
    event SuccessorNamed(uint256 indexed task, uint256 successor, address auditor);

    constructor(Tasks tasks_) ERC2771Context(tasks_.trustedForwarder()) {
        (tasks, _consortium) = (tasks_, tasks_.consortium());
    }

    /// @notice Stores part of a large model's parameters, as code that stops at once if it is called.
    function storeShard(bytes calldata data) external returns (address) {
        return Create2.deploy(0, 0, _creationCode(bytes.concat(hex"00", data)));
    }

    /// @notice Deploys a task's certified code. Only its owner decides whether the weights become public.
    function publish(uint256 task, bytes calldata code) external returns (DecisionModel model) {
        (address owner, Summary memory facts) = (_consortium.memberOf(_msgSender()), tasks.summary(task));
        require(owner == facts.owner, NotMember(owner, Role.Owner));
        require(_consortium.isAdmitted(owner, Role.Owner), NotAdmitted(owner, Role.Owner));
        require(keccak256(code) == facts.codeHash, NotCertified(task));
        require(statusOf[task] == ModelStatus.Active, CertificateWithdrawn(task));
        require(address(modelOf[task]) == address(0), AlreadyPublished(task));

        // A salt above zero, so that nobody can occupy the address through storeShard.
        model = modelOf[task] = DecisionModel(Create2.deploy(0, bytes32(task), _creationCode(code)));
        // A model obeys the registry that it names, so one that names another could never be revoked.
        (address registry, uint256 origin, bytes32 digest) = model.provenance();
        require(registry == address(this) && origin == task && digest == _progress(task).modelDigest, WrongProvenance());
        address[] memory shards = model.shards();
        for (uint256 i; i < shards.length; ++i) {
            require(shards[i].code.length != 0, MissingShard(shards[i]));
        }
        emit Published(task, model);
    }

    /// @notice Suspends a certificate and its model, lets them stand again, or revokes them for good.
    /// @dev Any auditor may suspend. The rest is for the task's own.
    function setStatus(uint256 task, ModelStatus status, string calldata reason) external {
        address auditor = status == ModelStatus.Suspended ? _auditor() : _auditorOf(task);
        require(_progress(task).phase == Phase.Certified, NotCertified(task));
        require(statusOf[task] != ModelStatus.Revoked, Revoked(task));
        statusOf[task] = status;
        emit StatusSet(task, status, auditor, reason);
        DecisionModel model = modelOf[task];
        if (address(model) != address(0)) model.govern(status, model.successor());
    }

    /// @notice Records how a published model did on new data.
    /// @param quality In ten-thousandths.
    /// @param report CID digest of the auditor's findings.
    function recordMonitoring(uint256 task, uint16 quality, bytes32 report) external {
        _published(task);
        emit Monitored(task, _auditor(), quality, report);
    }

    /// @notice Points a model's users to the model of a later task.
    function nameSuccessor(uint256 task, uint256 successor) external {
        emit SuccessorNamed(task, successor, _auditorOf(task));
        _published(task).govern(statusOf[task], address(_published(successor)));
    }

    function _auditor() private view returns (address account) {
        account = _consortium.memberOf(_msgSender());
        require(_consortium.isAuditor(account), NotAuditor(account));
    }

    function _auditorOf(uint256 task) private view returns (address account) {
        account = _auditor();
        require(account == tasks.summary(task).auditor, NotMember(account, Role.Auditor));
    }

    function _progress(uint256 task) private view returns (Progress memory current) {
        // slither-disable-next-line unused-return
        (current,,) = tasks.progress(task);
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
