// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {Clones} from "@openzeppelin/contracts/proxy/Clones.sol";
import {SignedMath} from "@openzeppelin/contracts/utils/math/SignedMath.sol";

import {SharedLinearModel} from "../decision/SharedLinearModel.sol";
import {Datasets} from "./Datasets.sol";
import {LeastSquares} from "./LeastSquares.sol";
import {Accumulator, Moments} from "./Moments.sol";

/// @notice Trains linear regression on a public dataset's own rows, and deploys the result as a decision contract.
/// @dev Moments pass between transactions in calldata, and only their hash is stored. It holds no money.
contract Regression {
    using Accumulator for Moments;

    /// A packed number n stands for (origin + n * step) / 1e18.
    struct Column {
        bytes32 head;
        int128 origin;
        uint128 step;
    }

    struct Problem {
        uint256 dataset;
        uint32 rows;
        Column[] columns; // keccak256(abi.encode(rows, columns)) is the dataset's commitment to its numbers
        uint256[] chosen; // the features' places among the columns, then the label's
        uint96 ridge; // times 1e18; the penalty on the slopes of standardised features
        uint32 steps; // of gradient descent; zero solves exactly
    }

    uint256 private constant MAX_COLUMNS = 51;
    uint256 private constant SHIFT = 80; // the fractional bits of the decision contract's weights

    Datasets public immutable datasets;
    /// @notice Runs every model that this contract deploys. Nobody can change it.
    address public immutable engine = address(new SharedLinearModel());

    mapping(bytes32 momentsHash => bool) private _accumulated;

    event Accumulated(bytes moments);
    event Fitted(uint256 indexed dataset, address model, uint256[] chosen, uint96 ridge, uint32 steps);

    /// @notice A regression takes 1 to 50 features and a label.
    error BadShape();
    /// @notice These moments were not accumulated by this contract.
    error UnknownMoments();
    /// @notice These are not the rows to which dataset {dataset} committed, or not all of it is on the chain.
    error WrongRows(uint256 dataset);
    /// @notice A coefficient is too large for a decision contract; change the units of the label or the features.
    error TooLarge();

    constructor(Datasets datasets_) {
        datasets = datasets_;
    }

    /// @notice Adds blocks of a table that is too large for one transaction.
    /// @param earlier What the previous call logged, or nothing.
    function accumulate(uint256 columns, bytes calldata earlier, bytes[] calldata blocks) external {
        bytes memory moments = abi.encode(_moments(columns, earlier, blocks));
        _accumulated[keccak256(moments)] = true;
        emit Accumulated(moments);
    }

    /// @notice Adds the last blocks, checks all against the dataset's commitment, solves, and deploys the model.
    function fit(Problem calldata problem, bytes calldata earlier, bytes[] calldata blocks)
        external
        returns (address model)
    {
        Moments memory moments = _moments(problem.chosen.length, earlier, blocks);
        bool bound = keccak256(abi.encode(problem.rows, problem.columns)) == datasets.numbersOf(problem.dataset);
        for (uint256 i; i < problem.chosen.length; ++i) {
            bound = bound && moments.heads[i] == problem.columns[problem.chosen[i]].head;
        }
        require(bound, WrongRows(problem.dataset));

        uint256 ridge = (uint256(problem.ridge) << 64) / (1e18 * uint256(problem.rows));
        (int256[][] memory r, int256[] memory spread) = LeastSquares.correlations(moments, problem.rows, ridge);
        // Descent solves too, since only that names a collinear column.
        int256[] memory slopes = LeastSquares.solve(r);
        if (problem.steps != 0) slopes = LeastSquares.descend(r, problem.steps);

        bytes memory parameters = _parameters(problem, moments.sums, spread, slopes);
        // DecisionModel's trailer: no provenance, format 1, engine 0, no votes, no shards.
        bytes memory trailer = abi.encodePacked(new bytes(64), hex"01000000", uint16(parameters.length));
        model = Clones.cloneWithImmutableArgs(engine, bytes.concat(parameters, trailer));
        emit Fitted(problem.dataset, model, problem.chosen, problem.ridge, problem.steps);
    }

    function _moments(uint256 columns, bytes calldata earlier, bytes[] calldata blocks)
        private
        view
        returns (Moments memory moments)
    {
        require(earlier.length == 0 || _accumulated[keccak256(earlier)], UnknownMoments());
        require(columns >= 2 && columns <= MAX_COLUMNS, BadShape());
        moments = earlier.length == 0 ? Accumulator.empty(columns) : abi.decode(earlier, (Moments));
        require(moments.sums.length == columns, BadShape());
        if (blocks.length != 0) moments.add(blocks);
    }

    /// @dev LinearModel's parameters, in the data's own units. The bounds keep its sum within int256.
    function _parameters(
        Problem calldata problem,
        uint256[] memory sums,
        int256[] memory spread,
        int256[] memory slopes
    ) private pure returns (bytes memory) {
        uint256 label = slopes.length;
        Column calldata target = problem.columns[problem.chosen[label]];
        int256 bias = _mean(target, sums[label], problem.rows) << SHIFT;
        for (uint256 i; i < label; ++i) {
            Column calldata feature = problem.columns[problem.chosen[i]];
            int256 packedSlope = slopes[i] * spread[label] / spread[i];
            slopes[i] = packedSlope * int256(uint256(target.step) << (SHIFT - 64)) / int256(uint256(feature.step));
            require(SignedMath.abs(slopes[i]) < 1 << 120, TooLarge());
            bias -= slopes[i] * _mean(feature, sums[i], problem.rows);
        }
        require(SignedMath.abs(bias) < 1 << 253, TooLarge());
        return abi.encodePacked(label | 1 << 16 | SHIFT << 32, bias, slopes);
    }

    function _mean(Column calldata column, uint256 sum, uint256 rows) private pure returns (int256) {
        return column.origin + int256(sum * column.step / rows);
    }
}
