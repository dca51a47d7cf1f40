// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Forwarder} from "@openzeppelin/contracts/metatx/ERC2771Forwarder.sol";

import {Consortium} from "../../contracts/solidity/governance/Consortium.sol";
import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import {Admission, Invitation, Participant, Phase, Role} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {vm} from "./Vm.sol";

contract AdmissionTest is Fixture {
    function test_aRequestIsAdmittedOnlyByAnAuditorAndOnlyInItsRoles() external {
        _ask(stranger, "Clinic");
        require(_saw(Events.Registered.selector, abi.encode("Clinic", 4)));
        require(_saw(Events.KeyChanged.selector, abi.encode(stranger, AGE)));
        require(_admission(stranger) == Admission.Requested && !consortium.isAdmitted(stranger, Role.Trainer));
        _refuse(owner, Errors.NotAuditor.selector);
        consortium.setAdmitted(stranger, true);

        uint32 revision = consortium.revision();
        _setAdmitted(stranger, true);
        require(_saw(Events.AdmissionSet.selector, abi.encode(Admission.Admitted, auditor)));
        require(consortium.isAdmitted(stranger, Role.Trainer) && !consortium.isAdmitted(stranger, Role.Verifier));
        (, uint256 told,) = tasks.progress(id);
        require(consortium.revision() == revision + 1 && told == revision + 1);
        _refused(Errors.AlreadyRegistered.selector);
        _ask(stranger, "Another");
    }

    function test_aRefusedRequestMayBeMadeAgain() external {
        _refused(Errors.WrongAdmission.selector);
        _setAdmitted(stranger, true);
        _ask(stranger, "Clinic");
        _refused(Errors.AlreadyRegistered.selector);
        _ask(stranger, "Changed behind the auditor's back");
        _setAdmitted(stranger, false);
        require(_admission(stranger) == Admission.Refused);
        _refused(Errors.WrongAdmission.selector);
        _setAdmitted(stranger, true);
        require(consortium.bearerOf(keccak256("clinic")) == address(0));
        _ask(stranger, "Clinic of Bern");
        require(_admission(stranger) == Admission.Requested);
    }

    function test_aSuspensionIsLiftedAndNeverFallsOnAnAuditor() external {
        _setAdmitted(owner, false);
        require(_admission(owner) == Admission.Suspended && !consortium.isAdmitted(owner, Role.Owner));
        _refused(Errors.AlreadyRegistered.selector);
        _ask(owner, "A fresh start");
        _setAdmitted(owner, true);
        require(consortium.isAdmitted(owner, Role.Owner));
        _admit(auditor, Role.Auditor);
        _refused(Errors.IsAuditor.selector);
        _setAdmitted(auditor, false);
    }

    function test_namesAreUniqueWhateverTheirCase() external {
        address rival = _newAccount();
        _ask(stranger, "Azure Zoo");
        _ask(rival, "aZURE zOO");
        _setAdmitted(stranger, true);
        require(consortium.bearerOf(keccak256("azure zoo")) == stranger);
        _refused(Errors.NameTaken.selector);
        _setAdmitted(rival, true);
        _refused(Errors.NameTaken.selector);
        _ask(auditor, "azure zoo");
        _refuse(auditor, Errors.NameTaken.selector);
        consortium.invite(rival, Invitation(4, type(uint40).max, "AZURE ZOO"));
        _ask(auditor, "@[`{");
        _setAdmitted(auditor, true);
        require(consortium.bearerOf(keccak256("@[`{")) == auditor);
    }

    function test_namesArePrintable() external {
        string[14] memory bad = [
            "",
            " a",
            "a ",
            "a\x1fb",
            "a\x7fb",
            "a\u0080",
            "a\u00a0b",
            "a\u200bb",
            "a\u200fb",
            "a\u2028b",
            "a\u202eb",
            "a\u2060b",
            "a\u206fb",
            string(_repeated(129))
        ];
        for (uint256 i; i < bad.length; ++i) {
            _refused(Errors.BadName.selector);
            _ask(stranger, bad[i]);
        }
        _ask(stranger, "Z\u00fcrich ~\u00a1\u200a\u2010\u2027\u202f\u205f\u2070 \u75c5\u9662");
        _ask(auditor, string(_repeated(128)));
    }

    function test_anEncryptionKeyHasTheLengthOfAnAgeRecipient() external {
        _refuse(stranger, Errors.BadEncryptionKey.selector);
        consortium.register("Clinic", 4, "short");
    }

    function test_anInvitationAdmitsOnceInTimeAndOnlyWhomItsHolderNames() external {
        (address key, address thief, uint40 expiry) = (_newAccount(), _newAccount(), uint40(_time() + 100));
        _refuse(owner, Errors.NotAuditor.selector);
        consortium.invite(key, Invitation(4, expiry, "Clinic"));
        _by(auditor);
        consortium.invite(key, Invitation(4, expiry, "Clinic"));
        require(_saw(Events.Invited.selector, abi.encode("Clinic", auditor)));
        require(consortium.invitation(key).expiry == expiry);

        bytes memory signature = _entry(key, stranger);
        _refuse(thief, Errors.BadInvitation.selector);
        consortium.enter(AGE, signature);
        vm.warp(expiry + 1);
        _refuse(stranger, Errors.BadInvitation.selector);
        consortium.enter(AGE, signature);
        vm.warp(expiry);
        _by(stranger);
        consortium.enter(AGE, signature);
        require(consortium.isAdmitted(stranger, Role.Trainer) && consortium.bearerOf(keccak256("clinic")) == stranger);

        signature = _entry(key, thief);
        _refuse(thief, Errors.BadInvitation.selector);
        consortium.enter(AGE, signature);
    }

    function test_onlyTasksChangeAReputationAndAnAuditorOnlyLiftsItToZero() external {
        _refuse(auditor, Errors.NotEntrusted.selector);
        consortium.changeReputation(owner, 5);
        _changeReputation(owner, -26);
        require(_saw(Events.ReputationChanged.selector, abi.encode(-26)));
        _refused(Errors.ReputationTooLow.selector);
        _propose(_terms());
        _changeReputation(owner, 1);
        _propose(_terms());

        _refuse(owner, Errors.NotAuditor.selector);
        consortium.restoreReputation(owner);
        for (int32 gain; gain < 2; ++gain) {
            _changeReputation(owner, gain);
            _by(auditor);
            consortium.restoreReputation(owner);
            require(_reputation(owner) == gain);
        }
    }

    function test_onlyTheFounderCarriesMembersOverAndBindsTheContractsOnce() external {
        Participant memory record = Participant(Admission.Suspended, 4, -7, address(0), address(0), "Old", AGE);
        _refuse(auditor, Errors.NotEntrusted.selector);
        consortium.carry(stranger, record, true);
        _refuse(auditor, Errors.NotEntrusted.selector);
        consortium.bindTasks(stranger);
        require(_tryToDeploy("Rounds", abi.encode(consortium, tasks)) == address(0));

        consortium = Consortium(_deploy("Consortium", abi.encode(forwarder, TREASURY, _policy())));
        tasks = Tasks(_deploy("Tasks", abi.encode(consortium, 0, 0, 41)));
        _refuse(stranger, Errors.NotEntrusted.selector);
        consortium.carry(stranger, record, true);
        _by(auditor);
        consortium.carry(stranger, record, false);
        record.admission = Admission.Unknown;
        _by(auditor);
        consortium.carry(owner, record, true);
        require(_admission(stranger) == Admission.Suspended && _reputation(stranger) == -7);
        require(consortium.holderOf(stranger) == stranger && consortium.holderOf(owner) == address(0));
        require(consortium.isAuditor(owner) && !consortium.isAuditor(stranger) && tasks.taskCount() == 41);
    }

    function test_aMemberWithNoCoinActsThroughTheForwarder() external {
        ERC2771Forwarder.ForwardRequestData memory request;
        (request.from, request.to, request.gas, request.deadline) = (owner, address(tasks), 1e6, type(uint48).max);
        request.data = abi.encodeCall(tasks.cancel, (id));
        bytes32 kind = keccak256(
            "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,uint48 deadline,bytes data)"
        );
        bytes memory fields = abi.encode(kind, owner, tasks, 0, 1e6, 0, type(uint48).max, keccak256(request.data));
        request.signature = _signTyped(owner, address(forwarder), "1", fields);
        forwarder.execute(request);
        require(_now().phase == Phase.Cancelled);
        _refuse(stranger, ERC2771Forwarder.ERC2771ForwarderInvalidSigner.selector);
        forwarder.execute(request);
    }

    function _ask(address account, string memory name) private {
        _by(account);
        consortium.register(name, 4, AGE);
    }

    function _entry(address key, address account) private view returns (bytes memory) {
        bytes32 kind = keccak256("Entry(address account,string encryptionKey)");
        return _signTyped(key, address(consortium), "2", abi.encode(kind, account, keccak256(bytes(AGE))));
    }

    function _admission(address account) private view returns (Admission) {
        return consortium.participant(account).admission;
    }

    function _changeReputation(address account, int32 change) private {
        _by(address(tasks));
        consortium.changeReputation(account, change);
    }

    function _repeated(uint256 length) private pure returns (bytes memory text) {
        for (uint256 i; i < length; ++i) {
            text = bytes.concat(text, "a");
        }
    }
}
