// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {
    Kind,
    Measures,
    Member,
    Model,
    Phase,
    Reason,
    Role,
    Scores,
    Standing
} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {Token} from "./Mocks.sol";
import {vm} from "./Vm.sol";

/// Members, and a stranger, try whatever they like in any order. Most tries fail, and that is no fault.
abstract contract Invariants is Fixture {
    struct Selectors {
        address target;
        bytes4[] selectors;
    }

    address[] private everyone;
    address[] private deadKeys;
    /// Calls that once settled a round or merged a model.
    bytes[] private spent;
    string private fault;

    function setUp() public virtual override {
        super.setUp();
        _start(4);
        everyone.push(owner);
        for (uint256 i; i < 4; ++i) {
            everyone.push(trainers[i]);
            if (i < 3) everyone.push(verifiers[i]);
        }
        deadKeys.push(stranger);
    }

    function targetSelectors() external view returns (Selectors[] memory all) {
        all = new Selectors[](1);
        all[0] = Selectors(address(this), new bytes4[](7));
        all[0].selectors[0] = this.sendResult.selector;
        all[0].selectors[1] = this.replayResult.selector;
        all[0].selectors[2] = this.actAsMember.selector;
        all[0].selectors[3] = this.actAsAuditor.selector;
        all[0].selectors[4] = this.actAsOutsider.selector;
        all[0].selectors[5] = this.replaceKey.selector;
        all[0].selectors[6] = this.wait.selector;
    }

    function targetContracts() external view returns (address[] memory) {
        return _only(address(this));
    }

    /* Actions */

    /// Any of the verifiers sign it, and dead keys too, which must never make up a majority.
    function sendResult(uint8 signers, uint8 seat, uint8 reason) external {
        (Kind kind, bytes memory body, Scores memory scores) = _result(seat, Reason(reason % 10));
        bytes[] memory signatures = new bytes[](3);
        uint256 genuine;
        for (uint256 i; i < 3; ++i) {
            bool signs = signers >> 2 * i & 3 != 0;
            signatures[i] = _sign(signs ? _keyOf(verifiers[i]) : deadKeys[(seat + i) % deadKeys.length], kind, body);
            if (signs && consortium.isAdmitted(verifiers[i], Role.Verifier)) ++genuine;
        }
        bytes memory data = _call(kind, scores, signatures);
        if (!_try(stranger, address(rounds), data)) return;
        if (genuine < 2) fault = "a result stood without a majority";
        spent.push(data);
    }

    function replayResult(uint256 which) external {
        if (spent.length == 0) return;
        if (_try(stranger, address(rounds), spent[which % spent.length])) fault = "a result counted twice";
    }

    function actAsMember(uint8 who, uint8 what) external {
        address account = everyone[who % everyone.length];
        _try(_keyOf(account), address(tasks), _membersCall(what, account));
    }

    function actAsAuditor(uint8 who, uint8 what) external {
        address account = everyone[who % everyone.length];
        if (what % 16 == 15) _setAdmitted(account, who < 192);
        else _try(auditor, address(tasks), _auditorsCall(what, account, who < 128));
    }

    function actAsOutsider(uint8 who, uint8 what) external {
        (address key, address account) = (deadKeys[who % deadKeys.length], everyone[who % everyone.length]);
        bool didIt = _try(key, address(tasks), _membersCall(what % 5, key))
            || _try(key, address(tasks), _auditorsCall(what, account, true))
            || _try(_keyOf(account), address(tasks), _auditorsCall(what, account, false));
        if (didIt) fault = "someone acted outside its role";
    }

    function replaceKey(uint8 who) external {
        address account = everyone[who % everyone.length];
        deadKeys.push(_keyOf(account));
        _rotate(account);
    }

    function wait(uint8 how) external {
        vm.warp(_time() + (how < 240 ? PHASE + 1 : how < 250 ? WAIT : REVIEW));
    }

    /* Invariants */

    function invariant_noResultIsForgedOrReplayedAndNobodyActsOutsideItsRole() external view {
        require(bytes(fault).length == 0, fault);
    }

    function invariant_theVaultHoldsWhatIsOwed() external view {
        uint256 owed = tasks.treasuryBalance() + tasks.summary(id).unspent;
        for (uint256 i; i < everyone.length; ++i) {
            owed += _earned(everyone[i]) + (_member(everyone[i]).staked ? _stake(everyone[i]) : 0);
        }
        require(_balance(address(vault)) == owed && vault.held() == owed);
    }

    /// From the state that a run ends in, each member leaves with its money, and nobody helps it.
    function afterInvariant() external {
        for (uint256 i; i < everyone.length; ++i) {
            uint256 before = vm.snapshotState();
            _leaveAlone(everyone[i], _keyOf(everyone[i]));
            vm.revertToState(before);
        }
    }

    function _leaveAlone(address account, address key) private {
        _try(key, address(tasks), abi.encodeCall(tasks.appeal, (id)));
        Member memory own = _member(account);
        uint256 due = own.earned + (own.staked && own.standing != Standing.Punished ? _stake(account) : 0);
        if (own.role == Role.Owner) due += tasks.summary(id).unspent;
        vm.warp(_time() + 2 * PHASE + WAIT + REVIEW + 1);
        for (uint256 i; i < 2; ++i) {
            _try(key, address(tasks), abi.encodeCall(tasks.advance, (id)));
        }
        _try(key, address(tasks), abi.encodeCall(tasks.lapse, (id, account)));
        _try(key, address(tasks), abi.encodeCall(tasks.withdraw, (id, address(0xD00D))));
        require(_balance(address(0xD00D)) == due);
    }

    function _result(uint8 seat, Reason reason) private view returns (Kind, bytes memory, Scores memory scores) {
        if (_now().phase == Phase.Aggregate) return (Kind.Model, abi.encode(Model(DIGEST, 0)), scores);
        scores = _even(_now().eligible);
        scores.near = _now().panel;
        if (seat % 8 < scores.packedEntries.length / 38) scores = _with(scores, seat % 8, reason);
        return (Kind.Scores, abi.encode(keccak256(abi.encode(scores))), scores);
    }

    function _call(Kind kind, Scores memory scores, bytes[] memory signatures) private view returns (bytes memory) {
        if (kind == Kind.Scores) return abi.encodeCall(rounds.settle, (_step(), scores, signatures));
        return abi.encodeCall(rounds.merge, (_step(), Model(DIGEST, 0), signatures, Model(0, 0), ""));
    }

    /// The first five need a role.
    function _membersCall(uint8 what, address account) private view returns (bytes memory) {
        what %= 8;
        if (what == 0) return abi.encodeCall(tasks.withdraw, (id, account));
        if (what == 1) return abi.encodeCall(tasks.join, (id, "file"));
        if (what == 2) return abi.encodeCall(tasks.optOut, (id));
        if (what == 3) return abi.encodeCall(tasks.appeal, (id));
        if (what == 4) return abi.encodeCall(tasks.endorse, (id, DIGEST));
        if (what == 5) return abi.encodeCall(tasks.advance, (id));
        if (what == 6) return abi.encodeCall(tasks.lapse, (id, account));
        return abi.encodeCall(tasks.payTreasury, ());
    }

    function _auditorsCall(uint8 what, address account, bool guilty) private view returns (bytes memory) {
        what %= 16;
        if (what == 0) return abi.encodeCall(tasks.halt, (id, ""));
        if (what == 1) return abi.encodeCall(tasks.expel, (id, account, ""));
        if (what == 2) return abi.encodeCall(tasks.reject, (id, "", 0));
        if (what < 6) return abi.encodeCall(tasks.certify, (id, DIGEST, 0, Measures(9000, 0, 9000, 0, 0), 0));
        if (what < 10) return abi.encodeCall(tasks.sanction, (id, account, ""));
        return abi.encodeCall(tasks.rule, (id, account, guilty));
    }

    function _try(address sender, address target, bytes memory data) private returns (bool done) {
        vm.prank(sender);
        (done,) = target.call(data);
    }

    function _keyOf(address account) private view returns (address) {
        return consortium.participant(account).key;
    }

    function _stake(address account) private view returns (uint256) {
        Role role = _member(account).role;
        return role == Role.Owner ? BOND : role == Role.Trainer ? STAKE : VERIFIER_STAKE;
    }
}

contract CoinInvariants is Invariants {}

contract TokenInvariants is Invariants {
    function setUp() public override {
        token = new Token();
        super.setUp();
    }
}
