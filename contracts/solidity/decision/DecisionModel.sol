// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {IDecisionModel, ModelStatus} from "./IDecisionModel.sol";
import {reserve, wordAt} from "./Lanes.sol";
import {hold, listBytes, padded} from "./Ranges.sol";

/// @notice What every engine shares: loading the parameters, the status flag and the entry points.
/// @dev Weights are code, which is far cheaper to read than storage. A deployed model's code is
///   engine | parameters, if they fit | shard addresses | registry (20) task (12) | model digest (32) | footer (6)
/// and the footer is format (1), engine (1), classes that vote (1), shards (1), length of the parameters here (2).
/// In format 2 the parameters start with the features' ranges, as Ranges.sol lays them out, and end with the
/// thresholds and their number.
abstract contract DecisionModel is IDecisionModel {
    uint256 private constant FOOTER = 6;
    uint256 private constant FORMAT_WITH_RANGES = 2;
    uint256 internal constant TRAILER = 70;

    /// @inheritdoc IDecisionModel
    ModelStatus public status;
    /// @inheritdoc IDecisionModel
    address public successor;

    /// @notice Only the model's registry may do this.
    error NotRegistry();

    /// @inheritdoc IDecisionModel
    function predict(int256[] calldata features) external view returns (int256[] memory scores) {
        (uint256 parameters, uint256 footer) = _load();
        scores = _answer(parameters, footer, features);
        // return scores, without copying them: the word before an array is all that its ABI encoding lacks
        assembly ("memory-safe") {
            mstore(sub(scores, 32), 32)
            return(sub(scores, 32), shl(5, add(mload(scores), 2)))
        }
    }

    /// @inheritdoc IDecisionModel
    function predictBatch(int256[][] calldata rows) external view returns (int256[][] memory scores) {
        (uint256 parameters, uint256 footer) = _load();
        scores = new int256[][](rows.length);
        for (uint256 i; i < rows.length; ++i) {
            scores[i] = _answer(parameters, footer, rows[i]);
        }
    }

    /// @inheritdoc IDecisionModel
    function decide(int256[] calldata features, bytes32 salt) external returns (int256[] memory scores) {
        (uint256 parameters, uint256 footer) = _load();
        scores = _answer(parameters, footer, features);
        emit Decided(msg.sender, keccak256(abi.encode(salt, features)), scores);
    }

    /// @inheritdoc IDecisionModel
    function thresholds() external view returns (int256[] memory list) {
        (, uint256 footer) = _load();
        if (footer >> 40 != FORMAT_WITH_RANGES) return list;
        uint256 last = reserve(0) - 32;
        list = new int256[](wordAt(last));
        for (uint256 i; i < list.length; ++i) {
            list[i] = int256(wordAt(last - 32 * (list.length - i)));
        }
    }

    /// @notice Sets the status and the successor on an auditor's word. Revocation is final.
    function govern(ModelStatus nextStatus, address nextSuccessor) external {
        require(msg.sender == address(bytes20(_fromEnd(TRAILER))), NotRegistry());
        require(status != ModelStatus.Revoked || nextStatus == status, NotActive(status));
        (status, successor) = (nextStatus, nextSuccessor);
    }

    /// @inheritdoc IDecisionModel
    function provenance() external view returns (address registry, uint256 task, bytes32 modelDigest) {
        bytes32 origin = _fromEnd(TRAILER);
        return (address(bytes20(origin)), uint96(uint256(origin)), _fromEnd(TRAILER - 32));
    }

    /// @notice The contracts whose code, after its first byte, holds the parameters of a large model.
    function shards() external view returns (address[] memory list) {
        list = new address[](uint8(_fromEnd(FOOTER)[3]));
        for (uint256 i; i < list.length; ++i) {
            list[i] = address(bytes20(_fromEnd(TRAILER + 20 * (list.length - i))));
        }
    }

    /// @param parameters Where the parameters start in memory. They must be left as they are, for the next row.
    function _evaluate(uint256 parameters, int256[] memory features) internal pure virtual returns (int256[] memory);

    function _answer(uint256 parameters, uint256 footer, int256[] calldata features)
        private
        pure
        returns (int256[] memory scores)
    {
        int256[] memory row = padded(features);
        if (footer >> 40 == FORMAT_WITH_RANGES) {
            hold(row, parameters);
            // Memory addresses are far below 2^255.
            unchecked {
                parameters += 32 + 2 * listBytes(parameters);
            }
        }
        scores = _evaluate(parameters, row);
        uint256 voters = uint8(footer >> 24);
        if (voters != 0) scores = _vote(scores, voters);
    }

    /// @dev scikit-learn's rule for turning one margin per pair of classes into one score per class: the votes won,
    /// plus the sum of the margins squashed into (-1/3, 1/3).
    function _vote(int256[] memory margins, uint256 classes) private pure returns (int256[] memory scores) {
        scores = new int256[](classes);
        int256[] memory sums = new int256[](classes);
        uint256 pair;
        for (uint256 i; i < classes; ++i) {
            for (uint256 j = i + 1; j < classes; ++j) {
                int256 margin = margins[pair++];
                scores[margin >= 0 ? i : j] += 1e18;
                sums[i] += margin;
                sums[j] -= margin;
            }
            int256 sum = sums[i];
            scores[i] += sum * 1e18 / (3 * ((sum < 0 ? -sum : sum) + 1e18));
        }
    }

    function _load() private view returns (uint256 parameters, uint256 footer) {
        if (status != ModelStatus.Active) revert NotActive(status);
        footer = uint256(_fromEnd(FOOTER)) >> 208;
        uint256 length = uint16(footer);
        parameters = length == 0 ? _loadShards(uint8(footer >> 16)) : _loadInline(length);
    }

    function _loadInline(uint256 length) internal view virtual returns (uint256 parameters) {
        // parameters = code[-TRAILER - length : -TRAILER]
        assembly ("memory-safe") {
            parameters := mload(0x40)
            codecopy(parameters, sub(codesize(), add(length, TRAILER)), length)
            mstore(0x40, add(parameters, length))
        }
    }

    function _loadShards(uint256 count) private view returns (uint256 parameters) {
        // parameters = the concatenation of shards()[i].code[1:]
        assembly ("memory-safe") {
            parameters := mload(0x40)
            let end := parameters
            for {} count { count := sub(count, 1) } {
                codecopy(0, sub(codesize(), add(TRAILER, mul(20, count))), 20)
                let shard := shr(96, mload(0))
                let length := sub(extcodesize(shard), 1)
                extcodecopy(shard, end, 1, length)
                end := add(end, length)
            }
            mstore(0x40, end)
        }
    }

    function _fromEnd(uint256 distance) internal view virtual returns (bytes32 value) {
        // value = code[-distance:][:32], padded with zeros
        assembly ("memory-safe") {
            codecopy(0, sub(codesize(), distance), 32)
            value := mload(0)
        }
    }
}
