// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Consortium} from "../../contracts/solidity/governance/Consortium.sol";
import {Forwarder} from "../../contracts/solidity/governance/Forwarder.sol";
import {Rounds} from "../../contracts/solidity/governance/Rounds.sol";
import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import {
    Accusation,
    Approval,
    Change,
    Kind,
    Measures,
    Member,
    Model,
    Phase,
    Policy,
    Progress,
    Reason,
    Role,
    Scores,
    Terms
} from "../../contracts/solidity/governance/Types.sol";
import {Vault} from "../../contracts/solidity/governance/Vault.sol";
import {Token} from "./Mocks.sol";
import {Vm, codeOf, vm} from "./Vm.sol";

/// A consortium with an owner, four trainers, three verifiers and a stranger, and one proposed task.
abstract contract Fixture {
    uint96 internal constant STAKE = 1 ether;
    uint96 internal constant VERIFIER_STAKE = 2 ether;
    uint96 internal constant BOND = 3 ether;
    uint96 internal constant REWARD = 0.1 ether;
    uint96 internal constant FEE = 0.01 ether;
    uint16 internal constant ROUNDS = 4;
    uint96 internal constant ESCROW = ROUNDS * (REWARD + 3 * FEE);
    uint256 internal constant PURSE = 100 ether;
    uint32 internal constant PHASE = 600;
    uint32 internal constant WAIT = 2 hours;
    uint32 internal constant ENROL = 1 days;
    uint32 internal constant REVIEW = 5 days;
    uint256 internal constant DELAY = 7 days;
    bytes32 internal constant DIGEST = keccak256("model");
    string internal constant AGE = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq";
    address internal constant TREASURY = address(0xB0000);

    Forwarder internal forwarder;
    Consortium internal consortium;
    Tasks internal tasks;
    Rounds internal rounds;
    Vault internal vault;
    Token internal token;
    address internal auditor;
    address internal owner;
    address internal stranger;
    address[] internal trainers;
    address[] internal verifiers;
    uint256 internal id;
    /// The private key with which an account signs.
    mapping(address => uint256) internal keyOf;

    uint256 private _keys;
    bytes4 private _expected;
    mapping(bytes32 => bool) private _logged;

    function setUp() public virtual {
        _found();
        _propose(_terms());
    }

    /* Founding */

    function _found() internal {
        vm.warp(1_800_000_000);
        vm.recordLogs();
        (auditor, stranger) = (_newAccount(), _newAccount());
        forwarder = Forwarder(_deploy("Forwarder", ""));
        consortium = Consortium(_deploy("Consortium", abi.encode(forwarder, TREASURY, _policy())));
        address next = vm.computeCreateAddress(auditor, vm.getNonce(auditor) + 1);
        tasks = Tasks(_deploy("Tasks", abi.encode(consortium, next, token, 0)));
        rounds = Rounds(_deploy("Rounds", abi.encode(consortium, tasks)));
        vault = tasks.vault();
        vm.prank(auditor);
        consortium.bindTasks(address(tasks));
        owner = _admit(_newAccount(), Role.Owner);
        for (uint256 i; i < 4; ++i) {
            trainers.push(_admit(_newAccount(), Role.Trainer));
            if (i < 3) verifiers.push(_admit(_newAccount(), Role.Verifier));
        }
    }

    function _deploy(string memory name, bytes memory arguments) internal returns (address made) {
        made = _tryToDeploy(name, arguments);
        require(made != address(0));
    }

    function _tryToDeploy(string memory name, bytes memory arguments) internal returns (address made) {
        bytes memory code = bytes.concat(codeOf(name), arguments);
        vm.prank(auditor);
        assembly {
            made := create(0, add(code, 32), mload(code))
        }
    }

    function _policy() internal pure returns (Policy memory) {
        return
            Policy(
                REWARD, FEE, STAKE, VERIFIER_STAKE, BOND, 3, 3, -25, 60, REVIEW, 8000, 5000, 2000, 3000, 0, 1000, 1500
            );
    }

    function _terms() internal pure returns (Terms memory) {
        return Terms("spec", REWARD, FEE, ROUNDS, 3, 3, PHASE, STAKE, VERIFIER_STAKE, ENROL, 8000, BOND, WAIT, false);
    }

    function _newAccount() internal returns (address account) {
        account = vm.addr(++_keys);
        keyOf[account] = _keys;
        vm.deal(account, PURSE);
    }

    function _register(address account, uint8 roles) internal {
        string memory name = vm.toString(account);
        vm.prank(account);
        consortium.register(name, roles, AGE);
    }

    function _admit(address account, Role role) internal returns (address) {
        _register(account, uint8(1 << uint8(role)));
        _setAdmitted(account, true);
        if (address(token) != address(0)) {
            token.mint(account, PURSE);
            vm.prank(account);
            token.approve(address(vault), type(uint256).max);
        }
        return account;
    }

    function _setAdmitted(address account, bool admitted) internal {
        _by(auditor);
        consortium.setAdmitted(account, admitted);
    }

    function _setPolicy(Policy memory policy) internal {
        _by(auditor);
        consortium.setPolicy(policy);
    }

    function _back(address backer, Change change, address account) internal {
        _by(backer);
        consortium.back(change, account, change == Change.ReassignTask ? id : 0);
    }

    function _secondAuditor() internal returns (address account) {
        _back(auditor, Change.AddAuditor, account = _newAccount());
    }

    function _rotate(address account) internal returns (address key) {
        key = _newAccount();
        vm.prank(consortium.participant(account).key);
        consortium.offerKey(account, key);
        vm.prank(key);
        consortium.takeKey(account, AGE);
    }

    /* A task's course */

    function _coin(uint256 amount) internal view returns (uint256) {
        return address(token) == address(0) ? amount : 0;
    }

    function _propose(Terms memory terms) internal {
        uint256 due = terms.rounds * (terms.roundReward + uint256(terms.verifiers) * terms.verifierFee);
        bool isRefused = _expected != 0;
        _by(owner);
        uint256 made = tasks.propose{value: _coin(due + terms.ownerBond)}(terms, verifiers);
        if (!isRefused) id = made;
    }

    function _approve() internal {
        _by(auditor);
        tasks.approve(id, verifiers, Approval("key", 0, 0, "", 0));
    }

    function _accept(uint256 seat) internal {
        uint256 due = _coin(tasks.summary(id).terms.verifierStake);
        _by(verifiers[seat]);
        tasks.accept{value: due}(id);
    }

    function _join(uint256 seat) internal {
        uint256 due = _member(trainers[seat]).staked ? 0 : _coin(tasks.summary(id).terms.trainerStake);
        _by(trainers[seat]);
        tasks.join{value: due}(id, "file");
    }

    function _leave(uint256 seat) internal {
        _by(trainers[seat]);
        tasks.optOut(id);
    }

    /// Brings the task to round 0, with so many trainers.
    function _enrol(uint256 count) internal {
        _approve();
        for (uint256 i; i < count; ++i) {
            _join(i);
        }
        for (uint256 i; i < verifiers.length; ++i) {
            _accept(i);
        }
    }

    /// And on to round 1.
    function _start(uint256 count) internal {
        _enrol(count);
        _merge("untrained", 7);
    }

    function _play(uint256 count) internal {
        for (uint256 i; i < count; ++i) {
            _settle(_even(_now().enrolled), 3);
            _merge(DIGEST, 7);
        }
    }

    function _toReview() internal {
        _start(3);
        _play(ROUNDS);
    }

    function _certify(bytes32 codeHash) internal {
        _by(auditor);
        tasks.certify(id, DIGEST, codeHash, Measures(5000, 2000, 3000, 1000, 1500), "report");
    }

    function _expire() internal {
        vm.warp(tasks.endsAt(id) + 1);
        tasks.advance(id);
    }

    function _withdraw(address account) internal returns (uint256) {
        uint256 before = _balance(account);
        _by(account);
        tasks.withdraw(id, account);
        return _balance(account) - before;
    }

    /* Signed results. Sets of seats are bitmaps. */

    /// Each of these seats gets a fifth of the reward, however many they are.
    function _even(uint256 seats) internal pure returns (Scores memory scores) {
        (scores.total, scores.near, scores.messages) = (10_000, 7, "messages");
        for (uint8 seat; seat < 8; ++seat) {
            if (seats >> seat & 1 == 0) continue;
            scores.packedEntries = abi.encodePacked(scores.packedEntries, seat, hex"0007d007d0", bytes32("update"));
        }
    }

    function _edit(Scores memory scores, uint256 index, uint8 seat, Reason reason, uint16 score) internal pure {
        bytes memory head = abi.encodePacked(seat, reason, score);
        for (uint256 i; i < head.length; ++i) {
            scores.packedEntries[38 * index + i] = head[i];
        }
    }

    /// The same scores with another reason for one entry, and its trainer's signature if that takes one.
    function _with(Scores memory scores, uint256 index, Reason reason) internal view returns (Scores memory) {
        uint8 seat = uint8(scores.packedEntries[38 * index]);
        _edit(scores, index, seat, reason, 0);
        if (reason < Reason.Harmful) return scores;
        Accusation[] memory all = new Accusation[](scores.accusations.length + 1);
        for (uint256 i; i + 1 < all.length; ++i) {
            all[i] = scores.accusations[i];
        }
        address trainer = tasks.summary(id).trainers[seat];
        all[all.length - 1] = Accusation(99, _sign(trainer, Kind.Update, abi.encode(bytes32("update"), 99)));
        scores.accusations = all;
        return scores;
    }

    function _step() internal view returns (Rounds.Step memory) {
        Progress memory current = _now();
        bool isScored = current.phase == Phase.Aggregate;
        return Rounds.Step(id, current.round, isScored ? current.scoresHash : current.modelDigest);
    }

    function _sign(address signer, Kind kind, bytes memory body) internal view returns (bytes memory) {
        bytes32 message = keccak256("Message(uint8 kind,uint256 task,uint256 round,bytes32 basis,bytes body)");
        return _signTyped(signer, address(rounds), "2", abi.encode(message, kind, _step(), keccak256(body)));
    }

    function _signTyped(address signer, address verifier, bytes memory version, bytes memory fields)
        internal
        view
        returns (bytes memory)
    {
        bytes32 domain = keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
        domain = keccak256(abi.encode(domain, keccak256("fedledger"), keccak256(version), block.chainid, verifier));
        (uint8 v, bytes32 r, bytes32 s) =
            vm.sign(keyOf[signer], keccak256(abi.encodePacked(hex"1901", domain, keccak256(fields))));
        return abi.encodePacked(r, s, v);
    }

    function _signatures(uint256 seats, Kind kind, bytes memory body) internal view returns (bytes[] memory all) {
        all = new bytes[](verifiers.length);
        uint256 count;
        for (uint256 seat; seat < verifiers.length; ++seat) {
            if (seats >> seat & 1 == 1) all[count++] = _sign(verifiers[seat], kind, body);
        }
        assembly {
            mstore(all, count)
        }
    }

    function _signed(Scores memory scores, uint256 signers) internal view returns (bytes[] memory) {
        return _signatures(signers, Kind.Scores, abi.encode(keccak256(abi.encode(scores))));
    }

    function _settle(Scores memory scores, uint256 signers) internal {
        _send(_step(), scores, _signed(scores, signers));
    }

    function _send(Rounds.Step memory step, Scores memory scores, bytes[] memory signatures) internal {
        _by(stranger);
        rounds.settle(step, scores, signatures);
    }

    function _merge(bytes32 digest, uint256 signers) internal {
        _overrule(digest, signers, 0, "");
    }

    function _overrule(bytes32 digest, uint256 signers, bytes32 other, bytes memory ownersSignature) internal {
        Rounds.Step memory step = _step();
        bytes[] memory signatures = _signatures(signers, Kind.Model, abi.encode(Model(digest, "copy")));
        _by(stranger);
        rounds.merge(step, Model(digest, "copy"), signatures, Model(other, 0), ownersSignature);
    }

    /* Observing */

    /// The next call that is made through `_by` must revert with this error.
    function _refused(bytes4 selector) internal {
        _expected = selector;
    }

    function _by(address sender) internal {
        if (_expected != 0) vm.expectPartialRevert(_expected);
        _expected = 0;
        vm.prank(sender);
    }

    function _refuse(address sender, bytes4 selector) internal {
        _refused(selector);
        _by(sender);
    }

    /// Whether an event with these unindexed arguments has been emitted since this was last asked of it.
    function _saw(bytes32 topic, bytes memory data) internal returns (bool seen) {
        Vm.Log[] memory logs = vm.getRecordedLogs();
        for (uint256 i; i < logs.length; ++i) {
            _logged[keccak256(abi.encode(logs[i].topics[0], logs[i].data))] = true;
        }
        seen = _logged[keccak256(abi.encode(topic, data))];
        delete _logged[keccak256(abi.encode(topic, data))];
    }

    function _now() internal view returns (Progress memory current) {
        (current,,) = tasks.progress(id);
    }

    function _time() internal view returns (uint256) {
        return vm.getBlockTimestamp();
    }

    function _member(address account) internal view returns (Member memory) {
        return tasks.member(id, account);
    }

    function _earned(address account) internal view returns (uint256) {
        return _member(account).earned;
    }

    function _reputation(address account) internal view returns (int256) {
        return consortium.participant(account).reputation;
    }

    function _balance(address account) internal view returns (uint256) {
        return address(token) == address(0) ? account.balance : token.balanceOf(account);
    }

    function _only(address account) internal pure returns (address[] memory list) {
        list = new address[](1);
        list[0] = account;
    }
}
