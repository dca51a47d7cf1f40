// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

enum ModelStatus {
    Active,
    Suspended,
    Revoked
}

/// @notice A model that decides on the chain. Nobody can alter its weights.
/// @dev Features are unscaled numbers times 1e18, categories one-hot. Scores are times 1e18: the value for a
/// regression, one score for two classes, and one per class for more. A task's scores for classes are log-odds.
/// A task's model takes a feature beyond its usual range as the nearer end of that range.
interface IDecisionModel {
    /// @param inputsHash keccak256(abi.encode(salt, features))
    event Decided(address indexed caller, bytes32 indexed inputsHash, int256[] scores);

    /// @notice The model takes {expected} features, and {given} were given.
    error WrongLength(uint256 given, uint256 expected);
    /// @notice A feature lies outside the range in which the model's arithmetic is proven.
    error OutOfRange();
    /// @notice Feature {feature}, counting from 0, lies outside the range that the task's schema calls possible.
    error Impossible(uint256 feature);
    /// @notice An auditor has stopped this model: its status is {status}.
    error NotActive(ModelStatus status);

    /// @notice Scores one row.
    function predict(int256[] calldata features) external view returns (int256[] memory scores);

    /// @notice Scores several rows, loading the weights once.
    function predictBatch(int256[][] calldata rows) external view returns (int256[][] memory scores);

    /// @notice Scores one row and logs the decision with a salted hash of the inputs.
    /// @dev The log holds no inputs, but a transaction's calldata is public: features and salt can be read there.
    function decide(int256[] calldata features, bytes32 salt) external returns (int256[] memory scores);

    /// @notice One for each score. Of two classes, the model chooses the second if the score is above its threshold; of
    /// more, the one whose score is furthest above its own. If there are none, each is zero.
    function thresholds() external view returns (int256[] memory);

    /// @notice Where the model claims to come from. The registry is zero if no task governs it; a copy of a model
    /// trained on another chain then gives that chain's id and the training transaction's hash in the other two.
    /// @dev Any contract can claim this. Trust it only if your consortium's registry.modelOf(task) is this address.
    function provenance() external view returns (address registry, uint256 task, bytes32 modelDigest);

    /// @notice Only an active model answers.
    function status() external view returns (ModelStatus);

    /// @notice The model that replaces this one, or zero.
    function successor() external view returns (address);
}
