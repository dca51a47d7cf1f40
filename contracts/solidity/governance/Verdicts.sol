// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Reason} from "./Types.sol";

/// @notice Turns the verifiers' verdicts into one. fedledger/protocol/verdict.py states the same rule in Python.
/// @dev A verdict is a list of 32-bit entries, eight to a word, lowest first. Entry 0 scores keeping the model as it
/// is; the others follow the round's updates in seat order. An entry is reason (4 bits), clip (14), score (14).
library Verdicts {
    uint256 private constant SCORE = 0x00003fff;
    uint256 private constant CLIP = 0x0fffc000;
    uint256 private constant REASON = 0xf0000000;
    uint256 private constant UNAVAILABLE = uint256(Reason.Unavailable) << 28;

    /// A verifier whose scores differ from the agreed ones by more than this in all is not paid.
    uint256 private constant FAR = 2500;

    struct Tally {
        uint256[] verdict;
        uint256 totalScore;
        uint256 far; // bit n stands for the nth ballot
    }

    function wordsFor(uint256 updates) internal pure returns (uint256) {
        return updates / 8 + 1;
    }

    function entryAt(uint256[] memory verdict, uint256 index) internal pure returns (uint256) {
        return uint32(verdict[index >> 3] >> ((index & 7) << 5));
    }

    function score(uint256 entry) internal pure returns (uint256) {
        return entry & SCORE;
    }

    /// @dev Not a Reason, since a verifier may send any four bits.
    function reason(uint256 entry) internal pure returns (uint256) {
        return entry >> 28;
    }

    /// @notice Takes the lower median of each number, and the gravest reason that a majority of the panel reaches.
    /// @param ballots At least `majority` verdicts of the right length.
    function tally(uint256[][] memory ballots, uint256 updates, uint256 majority) internal pure returns (Tally memory result) {
        // Sums stay below 129 * 2^14, and there are `majority` ballots or more.
        unchecked {
            uint256 count = ballots.length;
            uint256[] memory entries = new uint256[](count);
            uint256[] memory distance = new uint256[](count);
            uint256[] memory unread = new uint256[](count);
            uint256 readable;
            uint256 sawOtherUpdates;
            result.verdict = new uint256[](wordsFor(updates));

            for (uint256 i; i <= updates; ++i) {
                for (uint256 v; v < count; ++v) {
                    entries[v] = entryAt(ballots[v], i);
                }
                uint256 agreed = _agree(entries, majority, i == 0);
                result.verdict[i >> 3] |= agreed << ((i & 7) << 5);
                result.totalScore += agreed & SCORE;

                bool unavailable = agreed & REASON == UNAVAILABLE;
                if (i != 0 && !unavailable) ++readable;
                for (uint256 v; v < count; ++v) {
                    uint256 entry = entries[v];
                    if (entry == agreed) continue;
                    (uint256 own, uint256 common) = (entry & SCORE, agreed & SCORE);
                    distance[v] += own > common ? own - common : common - own;
                    if (i == 0 || (entry & REASON == UNAVAILABLE) == unavailable) continue;
                    sawOtherUpdates |= 1 << v;
                    if (!unavailable) ++unread[v];
                }
            }

            // Scores are shares, so one missing update moves them all: such a ballot cannot be judged by its distance.
            // Calling most updates unavailable, though, would be a way to be paid for no work.
            for (uint256 v; v < count; ++v) {
                bool far = (sawOtherUpdates >> v) & 1 == 1 ? 2 * unread[v] > readable : distance[v] > FAR;
                if (far) result.far |= 1 << v;
            }
        }
    }

    function _agree(uint256[] memory entries, uint256 majority, bool isKeep) private pure returns (uint256) {
        unchecked {
            uint256 middle = (entries.length - 1) / 2;
            if (isKeep) return _ranked(entries, SCORE, middle);
            uint256 refusal = _ranked(entries, REASON, entries.length - majority);
            return refusal != 0 ? refusal : _ranked(entries, SCORE, middle) | _ranked(entries, CLIP, middle);
        }
    }

    /// @dev The field's value at position `rank`, were the entries sorted by it.
    function _ranked(uint256[] memory entries, uint256 field, uint256 rank) private pure returns (uint256 value) {
        // Counts stay below the number of entries.
        unchecked {
            for (uint256 i;; ++i) {
                value = entries[i] & field;
                uint256 below;
                uint256 above;
                for (uint256 j; j < entries.length; ++j) {
                    uint256 other = entries[j] & field;
                    if (other == value) continue;
                    if (other < value) ++below;
                    else ++above;
                }
                if (below <= rank && rank < entries.length - above) return value;
            }
        }
    }
}
