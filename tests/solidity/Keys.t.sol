// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Participant, Reason, Role, Scores, Standing} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {Wallet} from "./Mocks.sol";
import {vm} from "./Vm.sol";

contract KeysTest is Fixture {
    function test_aNewKeyKeepsTheNameReputationAndMoneyAndTheOldOneIsDead() external {
        _toReview();
        _certify(0);
        uint32 revision = consortium.revision();
        address key = _rotate(trainers[0]);
        require(_saw(Events.KeyOffered.selector, abi.encode(key, trainers[0], _time())));
        require(consortium.revision() == revision + 2 && consortium.keyOffer(trainers[0]).key == address(0));
        require(consortium.memberOf(key) == trainers[0] && consortium.keysOf(trainers)[0] == key);

        _refuse(trainers[0], Errors.KeyReplaced.selector);
        tasks.withdraw(id, trainers[0]);
        _by(key);
        tasks.withdraw(id, key);
        require(key.balance == PURSE + STAKE + ROUNDS * REWARD / 5 && _reputation(trainers[0]) == 4);
    }

    function test_aReplacedKeyNoLongerSignsForAVerifier() external {
        _start(3);
        address key = _rotate(verifiers[0]);
        _refused(Errors.NoMajority.selector);
        _settle(_even(7), 3);
        keyOf[verifiers[0]] = keyOf[key];
        _settle(_even(7), 3);
    }

    function test_aCheatCannotDisownItsUpdateByChangingKeys() external {
        _start(4);
        Scores memory scores = _with(_even(15), 0, Reason.Poisoned);
        _rotate(trainers[0]);
        _settle(scores, 3);
        require(_member(trainers[0]).standing == Standing.Punished);
    }

    function test_aLostKeyIsReplacedByAnAuditorOnlyAfterTheDelay() external {
        _refused(Errors.NotGuardian.selector);
        _offer(trainers[0], owner, stranger);
        _refused(Errors.WrongAdmission.selector);
        _offer(auditor, stranger, stranger);
        _offer(auditor, owner, stranger);
        uint256 readyAt = _time() + DELAY;
        require(consortium.keyOffer(owner).readyAt == readyAt);
        vm.warp(readyAt - 1);
        _refused(Errors.TooEarly.selector);
        _take(stranger, owner);
        vm.warp(readyAt);
        _refused(Errors.NotOffered.selector);
        _take(TREASURY, owner);
        _take(stranger, owner);
        require(consortium.memberOf(stranger) == owner);
    }

    function test_aMemberThatHasItsKeyWithdrawsTheOffer() external {
        _offer(auditor, owner, stranger);
        _offer(owner, owner, address(0));
        vm.warp(_time() + DELAY);
        _refused(Errors.NotOffered.selector);
        _take(stranger, owner);
    }

    function test_aRecoveryAddressShutsTheAuditorsOut() external {
        _refuse(stranger, Errors.WrongAdmission.selector);
        consortium.setRecovery(TREASURY);
        _by(owner);
        consortium.setRecovery(TREASURY);
        require(_saw(Events.RecoverySet.selector, abi.encode(TREASURY)));
        _refused(Errors.NotGuardian.selector);
        _offer(auditor, owner, stranger);
        _offer(TREASURY, owner, stranger);
        require(consortium.keyOffer(owner).readyAt == _time() + DELAY);
    }

    function test_noAuditorReplacesAnothersKey() external {
        address other = _admit(_secondAuditor(), Role.Auditor);
        _refused(Errors.NotGuardian.selector);
        _offer(auditor, other, stranger);
    }

    function test_aKeyServesOneMemberForEver() external {
        address[2] memory used = [trainers[0], auditor];
        for (uint256 i; i < 2; ++i) {
            _offer(owner, owner, used[i]);
            _refused(Errors.AlreadyRegistered.selector);
            _take(used[i], owner);
        }
        _register(stranger, 4);
        address key = _rotate(stranger);
        _setAdmitted(stranger, false);
        _refuse(stranger, Errors.AlreadyRegistered.selector);
        consortium.register("Again", 4, AGE);
        _refuse(key, Errors.AlreadyRegistered.selector);
        consortium.register("Again", 4, AGE);
    }

    function test_theEncryptionKeyIsReplacedAlone() external {
        address key = _rotate(owner);
        string memory next = string(new bytes(62));
        _by(key);
        consortium.setEncryptionKey(next);
        Participant memory record = consortium.participant(owner);
        require(record.key == key && keccak256(bytes(record.encryptionKey)) == keccak256(bytes(next)));
    }

    function test_aReplacedKeyCannotPassForAWalletByDelegating() external {
        _rotate(owner);
        vm.etch(owner, abi.encodePacked(hex"ef0100", address(new Wallet())));
        _refuse(owner, Errors.KeyReplaced.selector);
        tasks.cancel(id);
    }

    function _offer(address sender, address account, address key) private {
        _by(sender);
        consortium.offerKey(account, key);
    }

    function _take(address key, address account) private {
        _by(key);
        consortium.takeKey(account, AGE);
    }
}
