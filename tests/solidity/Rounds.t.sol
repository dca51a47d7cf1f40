// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "../../contracts/solidity/governance/Errors.sol" as Errors;
import {Events} from "../../contracts/solidity/governance/Events.sol";
import {Rounds} from "../../contracts/solidity/governance/Rounds.sol";
import {Tasks} from "../../contracts/solidity/governance/Tasks.sol";
import {
    Accusation,
    Kind,
    Measures,
    Model,
    Phase,
    Progress,
    Reason,
    Role,
    Scores,
    Standing,
    Terms
} from "../../contracts/solidity/governance/Types.sol";
import {Fixture} from "./Fixture.sol";
import {vm} from "./Vm.sol";

contract RoundsTest is Fixture {
    function test_trainersPayVestsWithTheScoresAndFeesWithTheModel() external {
        _start(3);
        Scores memory scores = _even(7);
        scores.near = 5;
        _edit(scores, 0, 0, Reason.Accepted, 5000);
        bytes[] memory signatures = _signed(scores, 6);
        _send(_step(), scores, signatures);
        require(_saw(Events.Settled.selector, abi.encode(1, scores, signatures)));
        require(_earned(trainers[0]) == REWARD / 2 && _earned(trainers[2]) == REWARD / 5 && _earned(verifiers[0]) == 0);
        require(_now().accepted == 7 && _now().phase == Phase.Aggregate && _now().deadline == _time() + PHASE);

        signatures = _signatures(7, Kind.Model, abi.encode(Model(DIGEST, "copy")));
        _merge(DIGEST, 7);
        require(_saw(Events.Merged.selector, abi.encode(1, Model(DIGEST, "copy"), 7, signatures)));
        require(_saw(Events.FeesPaid.selector, abi.encode(1, 5)) && !_saw(Events.FeesPaid.selector, abi.encode(0, 0)));
        require(_saw(Events.RoundEnded.selector, abi.encode(1, DIGEST)) && _now().round == 2);
        require(_earned(verifiers[0]) == FEE && _earned(verifiers[1]) == 0 && _earned(verifiers[2]) == FEE);
        require(tasks.summary(id).unspent == ESCROW - REWARD * 9 / 10 - 2 * FEE);
        _play(ROUNDS - 1);
        require(_now().phase == Phase.Review && _now().deadline == _time() + REVIEW && _now().round == ROUNDS);
    }

    function test_oneVerifierOfThreeDecidesNothingWhileAnotherIsAbsent() external {
        _start(3);
        Scores memory scores = _even(7);
        vm.warp(_now().deadline + WAIT + 1);
        bytes[] memory signatures = _signed(scores, 3);
        address[3] memory helpers = [verifiers[0], trainers[1], stranger];
        for (uint256 i; i < 3; ++i) {
            signatures[1] = _sign(helpers[i], Kind.Scores, abi.encode(keccak256(abi.encode(scores))));
            _refused(Errors.NoMajority.selector);
            _send(_step(), scores, signatures);
        }
        _settle(scores, 3);
        _refused(Errors.NoMajority.selector);
        _merge(DIGEST, 4);
    }

    function test_aPanelOfFourNeedsThree() external {
        Terms memory terms = _terms();
        terms.verifiers = 4;
        verifiers.push(_admit(_newAccount(), Role.Verifier));
        _propose(terms);
        _start(3);
        _refused(Errors.NoMajority.selector);
        _settle(_even(7), 9);
        _settle(_even(7), 11);
    }

    function test_aSignatureCountsOnlyForItsOwnScoresRoundAndModel() external {
        _start(3);
        (Rounds.Step memory step, Scores memory scores) = (_step(), _even(7));
        bytes[] memory signatures = _signed(scores, 3);
        --scores.total;
        _refused(Errors.NoMajority.selector);
        _send(step, scores, signatures);
        _send(step, scores = _even(7), signatures);
        _refused(Errors.WrongPhase.selector);
        _send(step, scores, signatures);
        _merge("untrained", 7);
        _refused(Errors.WrongRound.selector);
        _send(step, scores, signatures);
        step = _step();
        step.basis = "another model";
        _refused(Errors.WrongRound.selector);
        _send(step, scores, signatures);
    }

    function test_onlyTheRoundsContractReportsResults() external {
        _enrol(3);
        Tasks.Result memory result = Tasks.Result(0, 0, DIGEST, 7, new address[](0));
        _refuse(verifiers[0], Errors.NotEntrusted.selector);
        tasks.recordModel(id, result);
    }

    function test_scoresMustBeWellFormed() external {
        _start(4);
        for (uint256 i; i < 8; ++i) {
            Scores memory scores = _even(15);
            if (i == 0) _edit(scores, 1, 0, Reason.Accepted, 2000);
            if (i == 1) _edit(scores, 3, 128, Reason.Accepted, 2000);
            if (i == 2) _edit(scores, 3, 4, Reason.Accepted, 2000);
            if (i == 3) _edit(scores, 0, 0, Reason.Unavailable, 2000);
            if (i == 4) scores.near = 15;
            if (i == 5) scores.accusations = new Accusation[](1);
            if (i == 6) scores.total = 7999;
            if (i == 7) _edit(scores, 0, 3, Reason.Accepted, 2000);
            _refused(Errors.BadScores.selector);
            _settle(scores, 3);
        }
        Scores memory whole = _even(15);
        whole.total = 8000;
        _settle(whole, 3);
    }

    function test_aVerifierThatNeverEndorsesGetsNoFeeAndALateOneDoes() external {
        _start(3);
        _settle(_even(7), 7);
        _refused(Errors.WrongPhase.selector);
        _endorse(2, "untrained");
        _merge(DIGEST, 3);
        _refused(Errors.NoFeeDue.selector);
        _endorse(2, "untrained");
        _setAdmitted(verifiers[2], false);
        _refused(Errors.NotAdmitted.selector);
        _endorse(2, DIGEST);
        _setAdmitted(verifiers[2], true);
        require(_earned(verifiers[2]) == 0);
        _endorse(2, DIGEST);
        require(_earned(verifiers[2]) == FEE && _saw(Events.FeesPaid.selector, abi.encode(1, 4)));
        _refused(Errors.NoFeeDue.selector);
        _endorse(2, DIGEST);

        _play(ROUNDS - 2);
        _settle(_even(7), 7);
        _merge(DIGEST, 6);
        _endorse(0, DIGEST);
        require(_saw(Events.FeesPaid.selector, abi.encode(ROUNDS, 1)));
    }

    function test_verifiersThatLetARoundDieEarnNothingAndUseUpNoRound() external {
        _start(3);
        _settle(_even(7), 7);
        uint256 end = _time() + PHASE + WAIT + PHASE;
        require(tasks.endsAt(id) == end);
        vm.warp(end + 100);
        tasks.advance(id);
        require(_now().phase == Phase.Review && _now().deadline == end + REVIEW && _now().round == 1);
        require(_saw(Events.Stalled.selector, "") && _earned(trainers[0]) == REWARD / 5);
        _refused(Errors.NoFeeDue.selector);
        _endorse(0, "untrained");
        _expire();
        require(_now().phase == Phase.Expired);
    }

    function test_aTaskThatNeverHadScoresExpires() external {
        _start(3);
        require(tasks.endsAt(id) == _time() + PHASE + WAIT + PHASE);
        _expire();
        require(_now().phase == Phase.Expired && _withdraw(trainers[0]) == STAKE);
    }

    function test_aVerifierThatIsAwayForAWholeTaskLosesNoReputation() external {
        _start(3);
        for (uint256 i; i < ROUNDS; ++i) {
            Scores memory scores = _even(7);
            scores.near = 3;
            _settle(scores, 3);
            _merge(DIGEST, 3);
        }
        _certify(0);
        require(_withdraw(verifiers[2]) == VERIFIER_STAKE && _reputation(verifiers[2]) == 0);
        _propose(_terms());
        _start(3);
    }

    function test_anAwaitedTrainerIsLeftOutOnlyAfterTheDeadline() external {
        _start(4);
        vm.warp(_now().deadline);
        _refused(Errors.TooEarly.selector);
        _settle(_even(11), 3);
        vm.warp(_time() + 1);
        _settle(_even(11), 3);
        require(_saw(Events.Missed.selector, abi.encode(1, 4)) && _now().awaited == 11 && _now().enrolled == 15);
        require(_member(trainers[2]).misses == 1 && _member(trainers[0]).misses == 0);
        _merge(DIGEST, 7);
        _settle(_even(15), 3);
        require(_earned(trainers[2]) == REWARD / 5 && _reputation(trainers[2]) == 0);
    }

    function test_anIdleTrainerCostsFewDeadlines() external {
        _longTask(40);
        uint256 missedIn;
        for (uint256 round = 1; round <= 40; ++round) {
            if (_now().awaited == 15) {
                missedIn |= 1 << round;
                vm.warp(_now().deadline + 1);
            }
            _settle(_even(7), 3);
            _join(3);
            _merge(DIGEST, 7);
        }
        require(missedIn == 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8 | 1 << 16 | 1 << 32);
    }

    function test_missesAreForgivenToATrainerThatTakesPart() external {
        _longTask(16);
        vm.warp(_now().deadline + 1);
        _settle(_even(7), 3);
        _join(3);
        _merge(DIGEST, 7);
        require(_now().awaited == 15 && _now().returning == 0);
        _join(3);
        require(_now().returning == 0);
        _play(6);
        require(_member(trainers[3]).misses == 1);
        _play(1);
        require(_member(trainers[3]).misses == 0);
    }

    function test_aTrainerThatLeavesIsNotWaitedForAndItsStakeStays() external {
        _start(4);
        _leave(3);
        _play(1);
        _refused(Errors.NothingToWithdraw.selector);
        _withdraw(trainers[3]);
    }

    function test_aTrainerReadsTheModelOnlyOnceAnUpdateOfItsOwnIsAccepted() external {
        _start(3);
        _play(ROUNDS - 1);
        _join(3);
        _settle(_with(_even(15), 3, Reason.NoWork), 3);
        require(_now().accepted == 7 && _member(trainers[3]).paidRounds == 0);
    }

    function test_tooFewReadableUpdatesArePaidAfterTheWaitButNeverMergedOrPunished() external {
        _start(4);
        Scores memory scores = _with(_with(_even(15), 2, Reason.Unavailable), 3, Reason.Malformed);
        vm.warp(_now().deadline + WAIT);
        _refused(Errors.TooEarly.selector);
        _settle(scores, 3);
        vm.warp(_time() + 1);
        _settle(scores, 3);
        require(_now().phase == Phase.Review && _now().modelDigest == "untrained");
        require(_earned(trainers[0]) == REWARD / 5 && _earned(verifiers[2]) == FEE);
        require(_member(trainers[3]).standing == Standing.Good);
        require(_saw(Events.RoundEnded.selector, abi.encode(1, bytes32("untrained"))));
    }

    function test_aSuspendedMemberNeitherVotesNorIsPaidNorWaitedFor() external {
        _start(4);
        _setAdmitted(verifiers[0], false);
        _setAdmitted(trainers[3], false);
        _refused(Errors.NoMajority.selector);
        _settle(_even(7), 3);
        _refused(Errors.BadScores.selector);
        _settle(_even(15), 6);
        _settle(_even(7), 6);
        _merge(DIGEST, 7);
        require(_earned(verifiers[0]) == 0 && _earned(verifiers[1]) == FEE);
        _setAdmitted(trainers[3], true);
        _settle(_even(15), 6);
    }

    function test_anExpelledMemberIsOutForGoodAndKeepsItsMoney() external {
        _start(4);
        _settle(_even(15), 3);
        _refuse(auditor, Errors.NotMember.selector);
        tasks.expel(id, owner, "why");
        _by(auditor);
        tasks.expel(id, trainers[3], "why");
        _by(auditor);
        tasks.expel(id, verifiers[0], "why");
        require(_saw(Events.ExpelledFrom.selector, abi.encode(trainers[3], auditor, "why")));
        Progress memory current = _now();
        require(current.eligible == 7 && current.accepted == 7 && current.awaited == 7 && current.enrolled == 7);
        require(current.panel == 6 && current.feesDue == 6 && current.majority == 2);
        _refused(Errors.Expelled.selector);
        _join(3);
        _refused(Errors.NoMajority.selector);
        _merge(DIGEST, 3);

        _by(auditor);
        tasks.halt(id, "why");
        require(_saw(Events.Halted.selector, abi.encode(auditor, "why")) && _now().deadline == _time() + REVIEW);
        _expire();
        require(_withdraw(trainers[3]) == STAKE + REWARD / 5);
    }

    function test_aModelThatNoRoundChangedIsNotCertified() external {
        _enrol(3);
        _merge(DIGEST, 7);
        _play(ROUNDS);
        _refused(Errors.WrongModel.selector);
        _certify(0);
    }

    function test_onlyTheFinalModelIsCertified() external {
        _toReview();
        _refuse(auditor, Errors.WrongModel.selector);
        tasks.certify(id, "untrained", 0, Measures(9000, 0, 9000, 0, 0), 0);
        _certify("code");
        Measures memory measured = Measures(5000, 2000, 3000, 1000, 1500);
        require(_saw(Events.Certified.selector, abi.encode(auditor, bytes32("code"), measured, bytes32("report"))));
        require(_now().phase == Phase.Certified && tasks.summary(id).codeHash == "code");
    }

    function test_noDeadlineLiesMoreThanTwoYearsAfterTheProposal() external {
        uint256 latest = _time() + 730 days;
        _start(3);
        vm.warp(latest - 1);
        _settle(_even(7), 3);
        require(_now().deadline == latest);
    }

    function test_anyonePostsAMessageAndOnlyJudgesShareKeys() external {
        _enrol(3);
        rounds.post(id, "message");
        require(_saw(Events.MessagePosted.selector, abi.encode("message")));
        _refuse(stranger, Errors.NotMember.selector);
        rounds.shareKeys(id, "keys");
        _refuse(trainers[0], Errors.NotMember.selector);
        rounds.shareKeys(id, "keys");
        _by(verifiers[0]);
        rounds.shareKeys(id, "keys");
        require(_saw(Events.KeysShared.selector, abi.encode(verifiers[0], bytes32("keys"))));
    }

    function _endorse(uint256 seat, bytes32 digest) private {
        _by(verifiers[seat]);
        tasks.endorse(id, digest);
    }

    function _longTask(uint16 count) private {
        Terms memory terms = _terms();
        terms.rounds = count;
        _propose(terms);
        _start(4);
    }
}
