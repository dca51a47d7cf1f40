// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Role} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {Token, Wallet, Reentrant} from "./Mocks.sol";
import {vm} from "./Vm.sol";

abstract contract MoneyTest is Fixture {
    function test_everyoneLeavesWithItsDueAndTheVaultIsEmpty() external {
        _start(3);
        _play(1);
        require(_withdraw(trainers[0]) == REWARD / 5 && _reputation(trainers[0]) == 1);
        _refused(Errors.NothingToWithdraw.selector);
        _withdraw(owner);
        _play(ROUNDS - 1);
        _certify(0);
        for (uint256 i; i < 3; ++i) {
            _withdraw(trainers[i]);
            require(_balance(trainers[i]) == PURSE + ROUNDS * REWARD / 5 && _reputation(trainers[i]) == 4);
            require(_withdraw(verifiers[i]) == VERIFIER_STAKE + ROUNDS * FEE);
        }
        require(_saw(Events.Withdrawn.selector, abi.encode(verifiers[0], ROUNDS * FEE, VERIFIER_STAKE)));
        require(_withdraw(owner) == BOND + ROUNDS * REWARD * 2 / 5);
        require(_balance(address(vault)) == 0 && vault.held() == 0);
        _refused(Errors.NothingToWithdraw.selector);
        _withdraw(owner);
    }

    function test_noWithdrawalGoesWhereItWouldBeLost() external {
        _expire();
        address[4] memory pits = [address(0), address(vault), address(tasks), address(token)];
        for (uint256 i; i < 4; ++i) {
            _refuse(owner, Errors.BadRecipient.selector);
            tasks.withdraw(id, pits[i]);
        }
    }

    function test_onlyTheTaskContractMovesTheVaultsMoney() external {
        _refuse(auditor, Errors.NotEntrusted.selector);
        vault.release(auditor, 1);
        _refuse(auditor, Errors.NotEntrusted.selector);
        vault.collect(owner, 1);
    }
}

contract CoinTest is MoneyTest {
    function test_reentryAndARecipientThatRevertsChangeNothing() external {
        Reentrant thief = new Reentrant(tasks);
        trainers[0] = _admit(address(thief), Role.Trainer);
        vm.deal(address(thief), STAKE);
        _toReview();
        _certify(0);
        require(_withdraw(address(thief)) == STAKE + ROUNDS * REWARD / 5 && !thief.gotTwice());

        address wallet = address(new Wallet());
        _by(trainers[1]);
        (bool done,) = address(tasks).call(abi.encodeCall(tasks.withdraw, (id, wallet)));
        require(!done && _withdraw(trainers[1]) == STAKE + ROUNDS * REWARD / 5);
    }
}

contract TokenTest is MoneyTest {
    function setUp() public override {
        token = new Token();
        super.setUp();
    }

    function test_coinIsRefused() external {
        _refuse(owner, Errors.WrongPayment.selector);
        tasks.propose{value: ESCROW + BOND}(_terms(), verifiers);
    }

    function test_aTokenThatTakesAFeeIsRefusedEvenIfAGiftCoversIt() external {
        token.mint(address(vault), 5);
        token.setFee(1);
        _refused(Errors.UnfitToken.selector);
        _propose(_terms());
    }

    function test_aTokenThatHasShrunkIsRefused() external {
        token.shrink(address(vault), 1);
        _refused(Errors.UnfitToken.selector);
        _propose(_terms());
    }
}
