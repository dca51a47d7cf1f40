// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Reason} from "./Types.sol";

/// @notice Turns the verifiers' verdicts into one. fedledger/protocol/verdict.py states the same rule in Python.
/// @dev A verdict is a list of 32-bit entries, eight to a word, lowest first. Entry 0 scores keeping the model as it
/// is; the others follow the round's updates in seat order. An entry is reason (4 bits), clip (14), score (14).
library Verdicts {
    uint256 private constant FIELD = 0x3fff;
    uint256 private constant UNAVAILABLE = uint256(Reason.Unavailable);

    /// A column holds one 16-bit number from each ballot, first ballot lowest. This has a 1 in each of its 16 places.
    uint256 private constant ONES = type(uint256).max / 0xffff;

    /// A verifier whose scores differ from the agreed ones by more than this in all is not paid.
    uint256 private constant FAR = 2500;

    struct Tally {
        uint256[] verdict;
        uint256 totalScore;
        uint256 readable; // updates that the panel did not call unavailable
        uint256 distance; // a column: from the agreed scores, capped at FAR + 1
        uint256 disputed; // a column: updates on whose availability the ballot differs from the panel
        uint256 unread; // a column: those among them that it called unavailable
    }

    function wordsFor(uint256 updates) internal pure returns (uint256) {
        return updates / 8 + 1;
    }

    function entryAt(uint256[] memory verdict, uint256 index) internal pure returns (uint256) {
        return uint32(verdict[index >> 3] >> ((index & 7) << 5));
    }

    function score(uint256 entry) internal pure returns (uint256) {
        return entry & FIELD;
    }

    /// @dev Not a Reason, since a verifier may send any four bits.
    function reason(uint256 entry) internal pure returns (uint256) {
        return entry >> 28;
    }

    /// @notice Takes the lower median of each number, and the gravest reason that a majority of the panel reaches.
    /// @param ballots From `majority` to 15 verdicts of the right length.
    function tally(uint256[][] memory ballots, uint256 updates, uint256 majority)
        internal
        pure
        returns (Tally memory result)
    {
        // Sums stay below 129 * 2^14, and there are `majority` ballots or more.
        unchecked {
            uint256 count = ballots.length;
            uint256 middle = (count - 1) / 2;
            result.verdict = new uint256[](wordsFor(updates));
            for (uint256 i; i <= updates; ++i) {
                (uint256 scores, uint256 clips, uint256 reasons) = _columns(ballots, i);
                if (i == 0) (clips, reasons) = (0, 0);
                uint256 agreed = reasons == 0 ? 0 : _ranked(reasons, count, count - majority) << 28;
                if (agreed == 0) agreed = _ranked(scores, count, middle) | _ranked(clips, count, middle) << 14;

                result.verdict[i >> 3] |= agreed << ((i & 7) << 5);
                result.totalScore += score(agreed);
                result.distance = _withDistances(result.distance, scores, count, score(agreed));
                bool unavailable = reason(agreed) == UNAVAILABLE;
                if (i != 0 && !unavailable) ++result.readable;
                if (reasons != 0) _countDisputes(result, reasons, count, unavailable);
            }
        }
    }

    /// @notice Whether the nth ballot loses its fee.
    /// @dev Scores are shares, so one missing update moves them all: such a ballot cannot be judged by its distance.
    /// Calling most updates unavailable, though, would be a way to be paid for no work.
    function isFar(Tally memory result, uint256 n) internal pure returns (bool) {
        if (_at(result.disputed, n) == 0) return _at(result.distance, n) > FAR;
        return _at(result.unread, n) << 1 > result.readable;
    }

    function _columns(uint256[][] memory ballots, uint256 index)
        private
        pure
        returns (uint256 scores, uint256 clips, uint256 reasons)
    {
        for (uint256 n; n < ballots.length; ++n) {
            uint256 entry = entryAt(ballots[n], index);
            scores |= score(entry) << (n << 4);
            clips |= ((entry >> 14) & FIELD) << (n << 4);
            reasons |= reason(entry) << (n << 4);
        }
    }

    /// @dev The number at position `rank`, were the column sorted: the one that enough others reach and too few exceed.
    function _ranked(uint256 column, uint256 count, uint256 rank) private pure returns (uint256 value) {
        // rank < count, and one of the column's numbers always qualifies.
        unchecked {
            uint256 ones = ONES >> (256 - (count << 4));
            for (uint256 rest = column;; rest >>= 16) {
                value = uint16(rest);
                if (_atLeast(column, ones, value) >= count - rank && _atLeast(column, ones, value + 1) < count - rank) {
                    return value;
                }
            }
        }
    }

    /// @dev How many of the column's numbers are `value` or more.
    function _atLeast(uint256 column, uint256 ones, uint256 value) private pure returns (uint256) {
        // Each number is below 2^14, so bit 15 of its place outlives the subtraction exactly when it is `value` or more.
        // Multiplying by ONES adds up all the places in the highest one.
        unchecked {
            return ((((column + ones * (0x8000 - value)) >> 15) & ones) * ONES) >> 240;
        }
    }

    function _withDistances(uint256 distance, uint256 scores, uint256 count, uint256 agreed)
        private
        pure
        returns (uint256 next)
    {
        // Both terms are below 2^14.
        unchecked {
            for (uint256 n; n < count; ++n) {
                uint256 own = _at(scores, n);
                uint256 sum = _at(distance, n) + (own > agreed ? own - agreed : agreed - own);
                next |= (sum > FAR ? FAR + 1 : sum) << (n << 4);
            }
        }
    }

    function _countDisputes(Tally memory result, uint256 reasons, uint256 count, bool unavailable) private pure {
        for (uint256 n; n < count; ++n) {
            if ((_at(reasons, n) == UNAVAILABLE) == unavailable) continue;
            result.disputed += 1 << (n << 4);
            if (!unavailable) result.unread += 1 << (n << 4);
        }
    }

    function _at(uint256 column, uint256 n) private pure returns (uint256) {
        return uint16(column >> (n << 4));
    }
}
