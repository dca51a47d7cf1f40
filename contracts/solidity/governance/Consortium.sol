// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import "./Errors.sol";
import "./Types.sol";

/// @notice Who may take part, under which policy, and with what reputation. It holds no money.
contract Consortium {
    uint256 public constant VERSION = CONTRACTS_VERSION;
    uint256 private constant AGE_RECIPIENT_LENGTH = 62;

    /// @notice Receives slashed stakes.
    address public immutable treasury;
    /// @notice The only contract that changes reputations.
    address public tasks;
    uint256 public auditorCount;
    mapping(address => bool) public isAuditor;

    mapping(address => Participant) private _participants;
    Policy[] private _policies;

    event Registered(address indexed account, string name, uint8 roles);
    event AdmissionSet(address indexed account, Admission admission, address auditor);
    event AuditorSet(address indexed account, bool appointed, address auditor);
    event PolicySet(uint256 version, address auditor);
    event ReputationChanged(address indexed account, int32 reputation);

    modifier onlyAuditor() {
        require(isAuditor[msg.sender], NotAuditor(msg.sender));
        _;
    }

    constructor(address treasury_, Policy memory firstPolicy) {
        require(treasury_ != address(0), BadTreasury());
        treasury = treasury_;
        _setAuditor(msg.sender, true);
        _setPolicy(firstPolicy);
    }

    /// @notice Names the task contract, which can only be deployed after this one.
    function bindTasks(address tasks_) external onlyAuditor {
        require(tasks == address(0), NotTasksContract());
        tasks = tasks_;
    }

    /// @notice Asks for admission. The record cannot change, so an auditor admits exactly what it has read.
    /// @param roles Bit n stands for Role(n).
    function register(string calldata name, uint8 roles, string calldata encryptionKey) external {
        require(_participants[msg.sender].admission == Admission.Unknown, AlreadyRegistered(msg.sender));
        require(bytes(name).length != 0 && bytes(name).length <= 128, BadRegistration());
        require(bytes(encryptionKey).length == AGE_RECIPIENT_LENGTH, BadRegistration());
        _participants[msg.sender] = Participant(Admission.Requested, roles, 0, name, encryptionKey);
        emit Registered(msg.sender, name, roles);
    }

    /// @notice Admits a participant, or suspends it from entering further tasks.
    function setAdmitted(address account, bool admitted) external onlyAuditor {
        require(_participants[account].admission != Admission.Unknown, NotRegistered(account));
        Admission admission = admitted ? Admission.Admitted : Admission.Suspended;
        _participants[account].admission = admission;
        emit AdmissionSet(account, admission, msg.sender);
    }

    /// @notice Adds or removes an auditor, but never the last.
    function setAuditor(address account, bool appointed) external onlyAuditor {
        _setAuditor(account, appointed);
    }

    /// @notice Adds a version of the policy. Approved tasks keep the version under which they were approved.
    function setPolicy(Policy calldata next) external onlyAuditor {
        _setPolicy(next);
    }

    /// @notice Records paid work or a punishment.
    function changeReputation(address account, int32 change) external {
        require(msg.sender == tasks, NotTasksContract());
        emit ReputationChanged(account, _participants[account].reputation += change);
    }

    /// @notice Reverts unless the account may enter a task in this role.
    function requireEligible(address account, Role role, uint256 version) external view {
        Participant storage entrant = _participants[account];
        require(
            entrant.admission == Admission.Admitted && (entrant.roles >> uint8(role)) & 1 == 1,
            NotAdmitted(account, role)
        );
        int32 required = _policies[version - 1].minReputation;
        require(entrant.reputation >= required, ReputationTooLow(account, entrant.reputation, required));
    }

    /// @notice An account's record; its admission is Unknown if it never registered.
    function participant(address account) external view returns (Participant memory) {
        return _participants[account];
    }

    /// @notice The version in force. Versions count from 1.
    function policyVersion() external view returns (uint256) {
        return _policies.length;
    }

    /// @notice One version of the policy.
    function policy(uint256 version) external view returns (Policy memory) {
        return _policies[version - 1];
    }

    function _setAuditor(address account, bool appointed) private {
        require(account != treasury, BadTreasury());
        if (isAuditor[account] == appointed) return;
        auditorCount = appointed ? auditorCount + 1 : auditorCount - 1;
        require(auditorCount != 0, LastAuditor());
        isAuditor[account] = appointed;
        emit AuditorSet(account, appointed, msg.sender);
    }

    function _setPolicy(Policy memory next) private {
        require(next.minTrainers != 0 && next.minTrainers <= MAX_TRAINERS, BadPolicy());
        require(next.minVerifiers != 0 && next.minVerifiers <= MAX_VERIFIERS, BadPolicy());
        require(next.minPhaseSeconds != 0 && next.reviewSeconds != 0, BadPolicy());
        _policies.push(next);
        emit PolicySet(_policies.length, msg.sender);
    }
}
