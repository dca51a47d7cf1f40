// SPDX-License-Identifier: MIT
pragma solidity ^0.8.28;

import {ERC2771Context} from "@openzeppelin/contracts/metatx/ERC2771Context.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

import "./Errors.sol";
import {Events} from "./Events.sol";
import {Names} from "./Names.sol";
import {Policies} from "./Policies.sol";
import {
    Admission,
    CONTRACTS_VERSION,
    Change,
    Invitation,
    KeyOffer,
    Measures,
    Motion,
    Participant,
    Policy,
    Role,
    Terms
} from "./Types.sol";

interface IReassignable {
    function reassign(uint256 task, address auditor) external;
}

/// @notice Who may take part, with which keys and reputation, and under which auditors and policy. It holds no money.
contract Consortium is ERC2771Context, EIP712 {
    using Policies for Policy;

    uint256 public constant VERSION = CONTRACTS_VERSION;
    /// @notice How long others have to object, before one auditor's motion passes or a lost key is replaced.
    uint256 public constant DELAY = 7 days;
    uint256 private constant AGE_RECIPIENT_LENGTH = 62;
    bytes32 private constant ENTRY = keccak256("Entry(address account,string encryptionKey)");

    /// @notice The only contract that changes reputations.
    address public tasks;
    /// @notice Rises with each change of an admission or a key, so that others know when to read them again.
    uint32 public revision;
    /// @notice Receives slashed stakes.
    address public treasury;
    uint256 public auditorCount;
    mapping(address account => bool) public isAuditor;
    /// @notice The member whose key this is or was, or zero.
    mapping(address key => address) public holderOf;
    /// @notice The member that was admitted under a name.
    mapping(bytes32 fingerprint => address) public bearerOf;

    mapping(address account => Participant) private _participants;
    mapping(address account => KeyOffer) private _offers;
    mapping(address key => Invitation) private _invitations;
    mapping(bytes32 subject => Motion) private _motions;
    Policy[] private _policies;

    constructor(address forwarder, address treasury_, Policy memory firstPolicy)
        ERC2771Context(forwarder)
        EIP712("fedledger", "2")
    {
        _setTreasury(treasury_);
        _setAuditor(msg.sender, true);
        _setPolicy(firstPolicy, msg.sender);
    }

    /* Founding */

    /// @notice Carries a member of an earlier consortium over. It is possible only until `bindTasks`.
    function carry(address account, Participant calldata record, bool auditor) external {
        _requireFounding();
        if (record.admission != Admission.Unknown) {
            _register(account, record.name, record.roles, record.encryptionKey);
            _setAdmission(account, record.admission, msg.sender);
            _changeReputation(account, record.reputation);
        }
        if (auditor) _setAuditor(account, true);
    }

    /// @notice Names the task contract, which can only be deployed after this one.
    function bindTasks(address tasks_) external {
        _requireFounding();
        tasks = tasks_;
    }

    /* Admission */

    /// @notice Asks for admission. The record stays as it is unless it is refused, so an auditor admits what it has read.
    /// @param roles Bit n stands for Role(n).
    function register(string calldata name, uint8 roles, string calldata encryptionKey) external {
        _register(_msgSender(), name, roles, encryptionKey);
    }

    /// @notice Lets whoever holds a one-time key enter under this name. An expiry in the past withdraws it.
    function invite(address key, Invitation calldata offer) external {
        address auditor = _auditor();
        _requireFree(offer.name);
        _invitations[key] = offer;
        emit Events.Invited(key, offer.name, auditor);
    }

    /// @notice Registers the caller, admitted at once.
    /// @param signature By the invitation's key, of the caller and its encryption key; so nobody else can use it.
    function enter(string calldata encryptionKey, bytes calldata signature) external {
        address account = _msgSender();
        bytes32 entry = keccak256(abi.encode(ENTRY, account, keccak256(bytes(encryptionKey))));
        address key = ECDSA.recover(_hashTypedDataV4(entry), signature);
        Invitation memory offer = _invitations[key];
        require(block.timestamp <= offer.expiry, BadInvitation());
        delete _invitations[key];
        _register(account, offer.name, offer.roles, encryptionKey);
        _setAdmission(account, Admission.Admitted, key);
    }

    /// @notice Admits a participant. Otherwise it refuses a request, or suspends a member, also in its running tasks.
    function setAdmitted(address account, bool admitted) external {
        address auditor = _auditor();
        Admission current = _participants[account].admission;
        require(current != Admission.Unknown && current != Admission.Refused, WrongAdmission(account, current));
        require(admitted || !isAuditor[account], IsAuditor(account));
        Admission refusal = current == Admission.Requested ? Admission.Refused : Admission.Suspended;
        _setAdmission(account, admitted ? Admission.Admitted : refusal, auditor);
    }

    /// @notice Lifts a reputation that is below zero to zero.
    function restoreReputation(address account) external {
        _auditor();
        int32 reputation = _participants[account].reputation;
        if (reputation < 0) _changeReputation(account, -reputation);
    }

    /// @notice Records paid work or a punishment.
    function changeReputation(address account, int32 change) external {
        require(msg.sender == tasks, NotEntrusted());
        _changeReputation(account, change);
    }

    /* Keys */

    /// @notice Offers a member's place to a new key, which must take it. Zero withdraws the offer.
    /// @dev The member's own offer holds at once. Its recovery address, or for want of one an auditor, must wait.
    function offerKey(address account, address key) external {
        address caller = memberOf(_msgSender());
        Participant storage record = _participants[account];
        require(record.admission != Admission.Unknown, WrongAdmission(account, Admission.Unknown));
        uint256 readyAt = block.timestamp;
        if (caller != account) {
            bool isGuardian = record.recovery == address(0)
                ? isAuditor[caller] && !isAuditor[account]
                : _msgSender() == record.recovery;
            require(isGuardian, NotGuardian(caller));
            readyAt += DELAY;
        }
        _offers[account] = KeyOffer(key, uint40(readyAt));
        ++revision;
        emit Events.KeyOffered(account, key, caller, readyAt);
    }

    /// @notice Makes the caller a member's key. The member keeps its name, its reputation and its money.
    function takeKey(address account, string calldata encryptionKey) external {
        (address key, KeyOffer memory offer) = (_msgSender(), _offers[account]);
        require(offer.key == key, NotOffered(key));
        require(block.timestamp >= offer.readyAt, TooEarly(offer.readyAt));
        require(holderOf[key] == address(0) && !isAuditor[key], AlreadyRegistered(key));
        delete _offers[account];
        _setKeys(account, key, encryptionKey);
    }

    /// @notice Replaces the key for which others encrypt to the caller.
    function setEncryptionKey(string calldata encryptionKey) external {
        address account = _member();
        _setKeys(account, _participants[account].key, encryptionKey);
    }

    /// @notice Names the address that may replace the caller's key. While there is one, no auditor may.
    function setRecovery(address recovery) external {
        address account = _member();
        _participants[account].recovery = recovery;
        emit Events.RecoverySet(account, recovery);
    }

    /* Auditors and policy */

    /// @notice Backs a change. It passes once most auditors back it, or after DELAY if none has vetoed it.
    /// @param task Only for ReassignTask.
    function back(Change change, address account, uint256 task) external {
        address auditor = _votingAuditor();
        bytes32 subject = keccak256(abi.encode(change, account, task));
        Motion storage open = _motions[subject];
        if (block.timestamp > open.readyAt + DELAY) {
            delete _motions[subject];
            open.readyAt = uint40(block.timestamp + DELAY);
        }
        uint256 votes = 1;
        bool isNew = true;
        for (uint256 i; i < open.backers.length; ++i) {
            if (open.backers[i] == auditor) isNew = false;
            else if (isAuditor[open.backers[i]]) ++votes;
        }
        if (isNew) open.backers.push(auditor);
        emit Events.MotionBacked(change, account, task, auditor);
        if (2 * votes <= auditorCount && (open.vetoed || block.timestamp < open.readyAt)) return;

        delete _motions[subject];
        emit Events.MotionPassed(change, account, task);
        if (change == Change.SetTreasury) _setTreasury(account);
        else if (change == Change.ReassignTask) IReassignable(tasks).reassign(task, account);
        else _setAuditor(account, change == Change.AddAuditor);
    }

    /// @notice Objects to a change, which then needs most auditors.
    function veto(Change change, address account, uint256 task) external {
        address auditor = _votingAuditor();
        Motion storage open = _motions[keccak256(abi.encode(change, account, task))];
        require(open.readyAt != 0, NoMotion());
        open.vetoed = true;
        emit Events.MotionVetoed(change, account, task, auditor);
    }

    /// @notice Adds a version of the policy. Approved tasks keep the version under which they were approved.
    function setPolicy(Policy calldata next) external {
        _setPolicy(next, _auditor());
    }

    /* Views */

    /// @notice For whom a caller acts: the member whose key it is, or itself. It reverts for a key that was replaced.
    /// @dev A member that is a contract, such as a multi-signature wallet, still acts for itself beside its key.
    function memberOf(address caller) public view returns (address account) {
        account = holderOf[caller];
        if (account == address(0)) return caller;
        bool isWallet = account == caller && _isContract(caller);
        require(_participants[account].key == caller || isWallet, KeyReplaced(caller));
    }

    /// @notice For each account, its key, or zero unless it is admitted.
    function keysOf(address[] calldata accounts) external view returns (address[] memory keys) {
        keys = new address[](accounts.length);
        for (uint256 i; i < accounts.length; ++i) {
            Participant storage record = _participants[accounts[i]];
            if (record.admission == Admission.Admitted) keys[i] = record.key;
        }
    }

    /// @notice Whether an account is admitted in a role, and not suspended.
    function isAdmitted(address account, Role role) public view returns (bool) {
        Participant storage record = _participants[account];
        return record.admission == Admission.Admitted && (record.roles >> uint8(role)) & 1 == 1;
    }

    /// @notice Reverts unless the account may enter a task in this role.
    function requireEligible(address account, Role role, uint256 version) external view {
        require(isAdmitted(account, role), NotAdmitted(account, role));
        (int32 reputation, int32 required) = (_participants[account].reputation, _policies[version - 1].minReputation);
        require(reputation >= required, ReputationTooLow(account, reputation, required));
    }

    /// @notice Reverts unless the policy in force allows these terms. Returns what a task keeps of that policy.
    function requireAllowed(Terms calldata terms)
        external
        view
        returns (uint32 version, uint32 reviewSeconds, uint8 minTrainers, uint8 minVerifiers)
    {
        Policy storage current = _policies[_policies.length - 1];
        current.requireAllows(terms);
        return (uint32(_policies.length), current.reviewSeconds, current.minTrainers, current.minVerifiers);
    }

    /// @notice Reverts unless a model with these measures may be certified under a version of the policy.
    function requireCertifiable(Measures calldata measured, uint256 version) external view {
        _policies[version - 1].requireMetBy(measured);
    }

    /// @notice An account's record; its admission is Unknown if it never registered.
    function participant(address account) external view returns (Participant memory) {
        return _participants[account];
    }

    /// @notice The key that may take a member's place, if any.
    function keyOffer(address account) external view returns (KeyOffer memory) {
        return _offers[account];
    }

    /// @notice An invitation that has not been used.
    function invitation(address key) external view returns (Invitation memory) {
        return _invitations[key];
    }

    /// @notice A change that has not passed. It lapses DELAY after it was ready.
    function motion(Change change, address account, uint256 task) external view returns (Motion memory) {
        return _motions[keccak256(abi.encode(change, account, task))];
    }

    /// @notice The version in force. Versions count from 1.
    function policyVersion() external view returns (uint256) {
        return _policies.length;
    }

    /// @notice One version of the policy.
    function policy(uint256 version) external view returns (Policy memory) {
        return _policies[version - 1];
    }

    function _register(address account, string memory name, uint8 roles, string calldata encryptionKey) private {
        Participant storage record = _participants[account];
        bool mayAskAgain = record.admission == Admission.Refused && record.key == account;
        require(holderOf[account] == address(0) || mayAskAgain, AlreadyRegistered(account));
        _requireFree(name);
        (record.admission, record.roles, record.name) = (Admission.Requested, roles, name);
        emit Events.Registered(account, name, roles);
        _setKeys(account, account, encryptionKey);
    }

    function _setAdmission(address account, Admission admission, address by) private {
        // A name is taken only on admission, so that strangers cannot reserve names.
        if (admission == Admission.Admitted) {
            bytes32 name = Names.fingerprint(_participants[account].name);
            require(bearerOf[name] == address(0) || bearerOf[name] == account, NameTaken());
            bearerOf[name] = account;
        }
        _participants[account].admission = admission;
        ++revision;
        emit Events.AdmissionSet(account, admission, by);
    }

    function _setKeys(address account, address key, string calldata encryptionKey) private {
        require(bytes(encryptionKey).length == AGE_RECIPIENT_LENGTH, BadEncryptionKey());
        holderOf[key] = account;
        (_participants[account].key, _participants[account].encryptionKey) = (key, encryptionKey);
        ++revision;
        emit Events.KeyChanged(account, key, encryptionKey);
    }

    function _changeReputation(address account, int32 change) private {
        _participants[account].reputation += change;
        emit Events.ReputationChanged(account, _participants[account].reputation);
    }

    function _setAuditor(address account, bool appointed) private {
        require(account != treasury, BadTreasury());
        if (isAuditor[account] == appointed) return;
        auditorCount = appointed ? auditorCount + 1 : auditorCount - 1;
        require(auditorCount != 0, LastAuditor());
        isAuditor[account] = appointed;
    }

    function _setTreasury(address account) private {
        require(account != address(0) && !isAuditor[account], BadTreasury());
        treasury = account;
    }

    function _setPolicy(Policy memory next, address auditor) private {
        next.requireSound();
        _policies.push(next);
        emit Events.PolicySet(_policies.length, auditor);
    }

    function _member() private view returns (address account) {
        account = memberOf(_msgSender());
        require(holderOf[account] == account, WrongAdmission(account, Admission.Unknown));
    }

    function _auditor() private view returns (address account) {
        account = memberOf(_msgSender());
        require(isAuditor[account], NotAuditor(account));
    }

    /// @dev An auditor that is a multi-signature wallet votes itself, and its operator's key cannot.
    function _votingAuditor() private view returns (address account) {
        account = _auditor();
        require(account == _msgSender() || !_isContract(account), NotAuditor(_msgSender()));
    }

    function _requireFounding() private view {
        require(tasks == address(0) && isAuditor[msg.sender], NotEntrusted());
    }

    function _requireFree(string memory name) private view {
        require(bearerOf[Names.fingerprint(name)] == address(0), NameTaken());
    }

    /// @dev A plain key that delegates under EIP-7702 has 23 bytes of code, and a stolen one must not pass for a wallet.
    function _isContract(address account) private view returns (bool) {
        return account.code.length > 23;
    }
}
