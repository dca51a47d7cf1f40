// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {DecisionModel} from "../../contracts/solidity/decision/DecisionModel.sol";
import {ModelStatus} from "../../contracts/solidity/decision/IDecisionModel.sol";
import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {ModelRegistry} from "../../contracts/solidity/governance/ModelRegistry.sol";
import {Fixture} from "./Fixture.sol";
import {codeOf, vm} from "./Vm.sol";

contract RegistryTest is Fixture {
    ModelRegistry private registry;

    function setUp() public override {
        super.setUp();
        registry = ModelRegistry(_deploy("ModelRegistry", abi.encode(tasks)));
    }

    function test_onlyItsOwnerPublishesOnlyTheCertifiedCodeAndOnlyOnce() external {
        bytes memory code = _certified();
        _refuse(auditor, Errors.NotMember.selector);
        registry.publish(id, code);
        _refused(Errors.NotCertified.selector);
        _publish(bytes.concat(code, hex"00"));
        _setAdmitted(owner, false);
        _refused(Errors.NotAdmitted.selector);
        _publish(code);
        _setAdmitted(owner, true);

        DecisionModel model = _publish(code);
        require(address(registry.modelOf(id)) == address(model) && address(model).codehash == keccak256(code));
        require(_saw(ModelRegistry.Published.selector, abi.encode(model)));
        _refused(Errors.AlreadyPublished.selector);
        _publish(code);
    }

    function test_codeThatNamesAnotherRegistryTaskOrModelIsNotPublished() external {
        for (uint256 i; i < 3; ++i) {
            _propose(_terms());
            _toReview();
            bytes memory code =
                _code(i == 0 ? stranger : address(registry), i == 1 ? 99 : id, i == 2 ? bytes32(0) : DIGEST, "");
            _certify(keccak256(code));
            _refused(Errors.WrongProvenance.selector);
            _publish(code);
        }
    }

    function test_everyShardIsStoredFirst() external {
        uint256 before = vm.snapshotState();
        address shard = registry.storeShard("weights");
        require(keccak256(shard.code) == keccak256("\x00weights"));
        vm.revertToState(before);

        _toReview();
        bytes memory code = _code(address(registry), id, DIGEST, abi.encodePacked(shard));
        _certify(keccak256(code));
        _refused(Errors.MissingShard.selector);
        _publish(code);
        registry.storeShard("weights");
        _publish(code);
    }

    function test_aCertificateIsWithdrawnBeforePublication() external {
        _toReview();
        _refused(Errors.NotCertified.selector);
        _set(auditor, ModelStatus.Revoked);
        bytes memory code = _code(address(registry), id, DIGEST, "");
        _certify(keccak256(code));
        _set(auditor, ModelStatus.Revoked);
        require(_saw(ModelRegistry.StatusSet.selector, abi.encode(ModelStatus.Revoked, auditor, "why")));
        _refused(Errors.CertificateWithdrawn.selector);
        _publish(code);
        _refused(Errors.Revoked.selector);
        _set(auditor, ModelStatus.Active);
    }

    function test_anyAuditorSuspendsAndOnlyTheTasksOwnLiftsOrRevokes() external {
        (DecisionModel model, address other) = (_publish(_certified()), _secondAuditor());
        _refused(Errors.NotAuditor.selector);
        _set(owner, ModelStatus.Suspended);
        _set(other, ModelStatus.Suspended);
        require(model.status() == ModelStatus.Suspended);
        _refused(Errors.NotMember.selector);
        _set(other, ModelStatus.Active);
        _set(auditor, ModelStatus.Active);
        require(model.status() == ModelStatus.Active);
    }

    function test_auditorsMonitorAndSupersedeOnlyPublishedModels() external {
        (DecisionModel first, uint256 earlier) = (_publish(_certified()), id);
        _propose(_terms());
        _refuse(auditor, Errors.NotPublished.selector);
        registry.recordMonitoring(id, 1, 0);
        _refuse(auditor, Errors.NotPublished.selector);
        registry.nameSuccessor(earlier, id);
        DecisionModel second = _publish(_certified());

        _refuse(owner, Errors.NotAuditor.selector);
        registry.recordMonitoring(id, 1, 0);
        _by(auditor);
        registry.recordMonitoring(id, 1, 0);
        require(_saw(ModelRegistry.Monitored.selector, abi.encode(auditor, 1, 0)));
        _refuse(owner, Errors.NotAuditor.selector);
        registry.nameSuccessor(earlier, id);
        _by(auditor);
        registry.nameSuccessor(earlier, id);
        require(first.successor() == address(second));
    }

    function _code(address obeyed, uint256 task, bytes32 digest, bytes memory shards)
        private
        view
        returns (bytes memory)
    {
        bytes memory body = bytes.concat(codeOf("LinearModel"), abi.encode(1 | 1 << 16, 0, 1), shards);
        bytes memory footer = abi.encodePacked(hex"010000", uint8(shards.length / 20), hex"0060");
        return abi.encodePacked(body, obeyed, uint96(task), digest, footer);
    }

    function _certified() private returns (bytes memory code) {
        _toReview();
        _certify(keccak256(code = _code(address(registry), id, DIGEST, "")));
    }

    function _publish(bytes memory code) private returns (DecisionModel) {
        _by(owner);
        return registry.publish(id, code);
    }

    function _set(address sender, ModelStatus status) private {
        _by(sender);
        registry.setStatus(id, status, "why");
    }
}
